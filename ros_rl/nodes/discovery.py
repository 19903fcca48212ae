"""Keeps ROS discovery on this machine, unless the user asks for the network."""

import os

NETWORK_FLAG = "--network"


def limit_discovery(network: bool) -> None:
    """Call before `rclpy.init`. A sourced ROS exports subnet discovery, so that is overridden."""
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    if network:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        return
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
