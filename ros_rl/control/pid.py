"""A PID on each joint, with feed-forward from the reference and anti-windup."""

from ros_rl.control.catalog import Choice
from ros_rl.control.controller import Controller
from ros_rl.estimation.sample import Sample
from ros_rl.geometry.reference import Reference, rate_at
from ros_rl.geometry.rotation import relative, rotate
from ros_rl.geometry.vector import ZERO, Vec3, clip, scale, subtract, vec3
from ros_rl.link.wiring import travels
from ros_rl.plants.chain import free_direction, joint_motion, reachable_error
from ros_rl.safety.mode import Applied, Mode
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig


def servo_law(
    gains: Vec3, integral: float, error: float, rate_error: float, fed: float, dt: float
) -> tuple[float, float]:
    """The command, and the new integral. `fed` is the rate at which the joint should move."""
    kp, ki, kd = gains
    integral += (ki * error + fed) * dt
    return integral + kp * error + kd * rate_error, integral


def wheel_law(
    gains: Vec3,
    integral: float,
    error: float,
    rate_error: float,
    fed: float,
    limit: float,
    dt: float,
) -> tuple[float, float]:
    """The angular acceleration, and the new integral, which rests while the wheel is flat out."""
    kp, ki, kd = gains
    wanted = kp * error + integral + kd * rate_error + fed
    if abs(wanted) < limit:
        integral += ki * error * dt
    return clip(wanted, -limit, limit), integral


class Pid(Controller):
    def __init__(self, rig: Rig, model: Model) -> None:
        super().__init__(rig, model)
        self._gains = [model.pid[joint.axis] for joint in rig.joints]
        self._axes, self._travels = rig.axes, travels(rig)
        self._integrals = [0.0] * len(rig.joints)
        self._asked: tuple[float, ...] = ()

    def restart(self, sample: Sample, applied: Applied) -> None:
        self._integrals = [0.0] * len(self._gains)
        self._asked = (0.0,) * len(self._gains)

    def decide(
        self, sample: Sample, interval: float, reference: Reference, applied: Applied
    ) -> tuple[float, ...]:
        target = reference.at(sample.time)
        error = reachable_error(self._axes, sample.attitude, target)
        to_body = relative(sample.attitude, target)

        def wanted_rate(ahead: float) -> Vec3:
            if not reference.is_moving(sample.time):
                return ZERO
            time = sample.time + ahead
            return rotate(to_body, rate_at(reference.times, reference.attitudes, time, interval))

        rate_error = subtract(wanted_rate(0.0), sample.rate)
        angles, free = vec3(applied.setpoints + ZERO), free_direction(self._axes, sample.attitude)
        if self.rig.servos:
            error = joint_motion(self._axes, angles, error, free)
            rate_error = joint_motion(self._axes, angles, rate_error, free)
        values = []
        for joint, gains in enumerate(self._gains):
            integral, travel = self._integrals[joint], self._travels[joint]
            terms, ahead = (gains.kp, gains.ki, gains.kd), gains.preview_s
            if self.model.body is None:
                # Whatever the arbiter took off the last command comes off the integral too.
                integral += applied.values[joint] - self._asked[joint]
                fed = (
                    gains.feed_forward
                    * joint_motion(self._axes, angles, wanted_rate(ahead), free)[joint]
                )
                value, integral = servo_law(
                    terms, integral, error[joint], rate_error[joint], fed, interval
                )
            else:
                axis = self._axes[joint]
                inertia = self.model.body.inertia_kg_m2[axis]
                change = subtract(wanted_rate(ahead + interval), wanted_rate(ahead - interval))
                fed = scale(change, gains.feed_forward / (2 * interval))[axis]
                limit = travel.slew / self.rig.period_s / inertia
                value, moved = wheel_law(
                    terms, integral, error[axis], rate_error[axis], fed, limit, interval
                )
                saturated = abs(applied.setpoints[joint]) >= travel.high
                integral = (
                    0.0 if applied.mode is not Mode.AUTO else integral if saturated else moved
                )
                value *= inertia
            self._integrals[joint] = integral
            values.append(float(value))
        self._asked = tuple(values)
        return self._asked


def build(rig: Rig, model: Model, choice: Choice) -> Controller:
    return Pid(rig, model)
