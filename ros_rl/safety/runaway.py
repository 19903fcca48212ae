"""Notices a loop whose joints obey, but which swings or spins far beyond what it is asked."""

from math import exp, radians

from ros_rl.geometry.rotation import Quat, angle_between
from ros_rl.safety.motion import JointRates
from ros_rl.settings.rig import Rig

SWING_S, SPIN_S = 2.0, 10.0
# Following a target takes more motion than the target's own: there is overshoot.
ALLOWANCE = 2.0


class Runaway:
    def __init__(self, rig: Rig) -> None:
        self._wheels = bool(rig.wheels)
        self._memory_s = SPIN_S if rig.wheels else SWING_S
        self._limit = radians(rig.safety.max_swing_deg_s) * self._memory_s
        self._turned = [0.0] * len(rig.joints)
        self._asked = 0.0
        self._target: Quat | None = None

    def add(self, interval: float, rates: JointRates) -> None:
        for joint, (expected, seen) in enumerate(zip(rates.expected, rates.seen, strict=True)):
            # A pendulum must swing, so only its net turn counts. For a servo, it counts only
            # when both move: a shaken base or a busy servo alone is no fault.
            rate = seen if self._wheels else min(abs(expected), abs(seen))
            self._turned[joint] += rate * interval

    def judge(self, elapsed: float, target: Quat) -> int | None:
        """The joint that has run away, if any."""
        fading = exp(-elapsed / self._memory_s)
        self._asked = self._asked * fading + angle_between(self._target or target, target)
        self._target = target
        self._turned = [turned * fading for turned in self._turned]
        sizes = [abs(turned) for turned in self._turned]
        if self._limit and max(sizes) > self._limit + ALLOWANCE * self._asked:
            return sizes.index(max(sizes))
        return None
