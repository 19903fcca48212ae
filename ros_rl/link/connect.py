"""Opens the link that a rig file describes."""

from ros_rl.link.base import Link
from ros_rl.link.native import NativeLink
from ros_rl.link.port import SerialPort
from ros_rl.link.wiring import Wiring
from ros_rl.settings.rig import Rig


def open_link(rig: Rig, port: str) -> Link:
    return NativeLink(SerialPort(port, rig.link.baud), Wiring(rig).configuration())
