"""Keeps ROS on this machine, unless the user asks for the network, and off shared memory.

Fast DDS's shared memory stalls a publisher for a third of a second when another process joins, and
for longer behind a lock that a starved process holds. Either is a failsafe.
"""

import os
import re
from pathlib import Path

NETWORK_FLAG = "--network"
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_LOOPBACK = Path(__file__).with_name("loopback.xml")


def limit_discovery(network: bool) -> None:
    """Call before `rclpy.init`. A sourced ROS exports subnet discovery, so that is overridden."""
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    if network:
        os.environ[_RANGE] = "SUBNET"
        os.environ.setdefault(_TRANSPORTS, "UDPv4")
        return
    os.environ[_RANGE] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    elif variable := _profile_variable():
        # The LOCALHOST range always adds shared memory, so a profile does its job instead.
        os.environ |= {_RANGE: "SYSTEM_DEFAULT", variable: str(_LOOPBACK), "SKIP_DEFAULT_XML": "1"}
        # Used only if the profile does not load. The default would then be the whole subnet.
        os.environ[_TRANSPORTS] = "SHM"


def _profile_variable() -> str:
    """It is named for the library: fastrtps until Jazzy, then fastdds. Empty for another DDS."""
    from rclpy.utilities import get_rmw_implementation_identifier

    get_rmw_implementation_identifier()  # Loads the library.
    library = re.search(r"/lib(fastrtps|fastdds)\.so", Path("/proc/self/maps").read_text())
    return f"{library[1].upper()}_DEFAULT_PROFILES_FILE" if library else ""
