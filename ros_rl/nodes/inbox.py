"""Subscriptions on the control path.

rclpy's executor rebuilds a wait set of every service and timer for each message, which costs
more than planning does. An inbox waits on its few subscriptions alone, in the way that
`rclpy.wait_for_message` does.
"""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from ros_rl.nodes.shell import WAKE_S


class _HiddenFromExecutor(CallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    def __init__(self, node: Node) -> None:
        self.info: dict[str, Any] = {}
        """rmw's facts about the message being handled, such as `received_timestamp`."""
        self._node = node
        self._group = _HiddenFromExecutor()
        self._subscriptions: list[Any] = []
        self._wait_set: Any = None

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        *,
        raw: bool = False,
    ) -> None:
        """Topics that are ready together are handled in the order of these calls."""
        self._subscriptions.append(
            self._node.create_subscription(
                kind, topic, callback, qos, callback_group=self._group, raw=raw
            )
        )
        self._wait_set = rclpy_implementation.WaitSet(
            len(self._subscriptions), 0, 0, 0, 0, 0, self._node.context.handle
        )

    def handle(self, timeout: float = WAKE_S) -> None:
        """Waits for messages, then handles those that each topic's queue can hold."""
        self._wait_set.clear_entities()
        for subscription in self._subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(timeout * 1e9))
        for index, subscription in enumerate(self._subscriptions):
            ready = self._wait_set.is_ready("subscription", index)
            for _ in range(subscription.qos_profile.depth if ready else 0):
                taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
                if not taken:
                    break
                self.info = taken[1]
                subscription.callback(taken[0])
