"""The `planner` node: the model-predictive controllers."""

from ros_rl.nodes.controller_node import ControllerNode


def create() -> ControllerNode:
    return ControllerNode("planner", "cem", ("planner",))
