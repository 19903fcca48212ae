"""What a controller knows of the rig at one instant."""

from typing import NamedTuple

from ros_rl.geometry.rotation import Quat
from ros_rl.geometry.vector import Vec3


class Sample(NamedTuple):
    time: float
    """When the rig had this attitude: the link's and the sensor's delays are taken off."""
    attitude: Quat
    rate: Vec3
    """rad/s, in the body's frame, less the gyro's bias."""
    acceleration: Vec3
    """m/s², in the body's frame, +g upwards at rest."""
