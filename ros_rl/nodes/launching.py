"""Turns the graph's description into a `ros2 launch` description."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from ros_rl.errors import UserError
from ros_rl.nodes.entry import REFUSED
from ros_rl.nodes.graph import GraphOptions, NodeSpec, describe

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def launch_description(
    base: GraphOptions,
    without: tuple[str, ...],
    nodes: Callable[[GraphOptions], list[NodeSpec]] = describe,
) -> LaunchDescription:
    """Each of the graph's options is a launch argument, but for `sim` and those in `without`."""
    offered = [each for each in fields(base) if each.name not in ("sim", *without)]

    def start(context: LaunchContext) -> list[Node]:
        texts = context.launch_configurations
        values = {each.name: _parse(each.name, texts[each.name], each.default) for each in offered}
        return [_action(spec) for spec in nodes(replace(base, **values))]

    arguments = [
        DeclareLaunchArgument(
            each.name,
            default_value=str(getattr(base, each.name)).lower(),
            description=each.metadata["description"],
        )
        for each in offered
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _parse(name: str, text: str, default: Any) -> Any:
    try:
        return _BOOLEANS[text.lower()] if isinstance(default, bool) else type(default)(text)
    except (KeyError, ValueError):
        raise UserError(f"{name}:={text} is not a valid {type(default).__name__}") from None


def _action(spec: NodeSpec) -> Node:
    def on_exit(event: Any, context: LaunchContext) -> list[Shutdown]:
        ends = spec.essential or event.returncode == REFUSED
        return (
            [Shutdown(reason=f"{spec.executable} ended")]
            if ends and not context.is_shutdown
            else []
        )

    return Node(
        package="ros_rl",
        executable=spec.executable,
        arguments=spec.arguments,
        output="screen",
        on_exit=on_exit,
    )
