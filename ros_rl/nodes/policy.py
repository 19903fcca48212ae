"""The `policy` node: the PID and the learned policies."""

from ros_rl.nodes.controller_node import ControllerNode


def create() -> ControllerNode:
    return ControllerNode("policy", "pid", ("pid", "envelope", "gaussian", "srl"))
