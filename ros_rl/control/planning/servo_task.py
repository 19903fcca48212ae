"""Planning for a servo rig: each joint follows the angles that will cancel the base's motion."""

import numpy as np

from ros_rl import jit
from ros_rl.control.planning.task import Problem, Task
from ros_rl.estimation.history import History, replayer
from ros_rl.estimation.sample import Sample
from ros_rl.geometry.reference import Reference, attitude_at
from ros_rl.geometry.rotation import Quat, from_rotvec, inverse, multiply, rotate
from ros_rl.geometry.vector import Array, Vec3, add, scale, subtract, vec3
from ros_rl.link.wiring import travels
from ros_rl.plants import servo
from ros_rl.plants.chain import Axes, platform_in_base, rate_in_body, toward_target
from ros_rl.plants.servo import Floats
from ros_rl.safety.mode import Applied
from ros_rl.settings.control import CostWeights
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig

BASE_RATE_FILTER_S = 0.05
BASE_RATE_TRUST = 0.7


def cost(
    state: Floats,
    action: Floats,
    previous: Floats,
    goal: Floats,
    constants: Floats,
    weights: Floats,
) -> float:
    error, rate_error, move = state[2] - goal[0], state[1] - goal[1], abs(action[0] - previous[0])
    return weights[0] * error * error + weights[1] * rate_error * rate_error + weights[2] * move


def law(state: Floats, previous: Floats, goal: Floats, constants: Floats) -> Floats:
    """Cancels the servo's lag, and makes its loop faster and better damped."""
    frequency, damping = constants[0], constants[1]
    correction = 0.8 * (goal[0] - state[2]) + 1.4 * (goal[1] - state[1]) / frequency
    return (goal[0] + 2.0 * damping * goal[1] / frequency + correction,)


TASK = Task(servo.step, cost, servo.STATES, 1, goals=2, constants=6, weights=3, substeps=4, law=law)
_replay = replayer(servo.step, 1)


class ServoPlanning:
    """Keeps a problem up to date. The joints' angles come from running the model."""

    task = TASK

    def __init__(self, rig: Rig, model: Model) -> None:
        count, settings = len(rig.servos), rig.planner
        self.problem = Problem.empty(TASK, count, settings.horizon, settings.step_s)
        self._axes, self._delay = rig.axes, model.delay_s(rig)
        self._constants = np.array([model.servos[each.axis].parameters() for each in rig.servos])
        self.problem.constants[:] = self._constants
        self.problem.low[:, 0], self.problem.high[:, 0] = np.transpose(travels(rig))[:2]
        self._joints, self._base_rate = np.zeros((3, servo.STATES)), np.zeros(3)
        self._prepare = jit.kernel(_prepare)

    def weigh(self, weights: CostWeights) -> None:
        self.problem.weights[:] = weights.attitude, weights.rate, weights.move

    def restart(self, applied: Applied) -> None:
        self._base_rate[:] = 0.0
        for row, angle in zip(self._joints, applied.values, strict=False):
            row[:] = angle, 0.0, angle

    def update(
        self, sample: Sample, interval: float, reference: Reference, history: History
    ) -> None:
        self._prepare(
            self.problem,
            self._joints,
            self._base_rate,
            self._constants,
            history.rows,
            reference.times,
            reference.attitudes,
            self._axes,
            sample.attitude,
            sample.rate,
            sample.time,
            interval,
            self._delay,
        )

    def command(self, action: list[list[float]]) -> Floats:
        return tuple(part[0] for part in action)


def _prepare(
    problem: Problem,
    joints: Array,
    base_rate: Array,
    constants: Array,
    history: Array,
    times: Array,
    attitudes: Array,
    axes: Axes,
    attitude: Quat,
    rate: Vec3,
    now: float,
    interval: float,
    delay: float,
) -> None:
    parts, horizon = problem.goals.shape[:2]
    for j in range(parts):
        parameters = jit.load(constants, 6 * j, 6, 1)
        state = jit.load(joints, 3 * j, 3, 1)
        state = _replay(state, parameters, history, j, now - interval - delay, now - delay)
        jit.store(joints, 3 * j, state, 1)
        # The commands in flight act before any new one can.
        jit.store(problem.state, 3 * j, _replay(state, parameters, history, j, now - delay, now), 1)
        problem.previous[j, 0] = history[-1, 1 + j]

    angles = vec3(jit.load(joints, 2, 3, 3))
    platform = platform_in_base(axes, angles)
    base = multiply(attitude, inverse(platform))
    seen = rotate(platform, subtract(rate, rate_in_body(axes, angles, jit.load(joints, 1, 3, 3))))
    share = interval / (interval + BASE_RATE_FILTER_S)
    smooth = add(vec3(base_rate), scale(subtract(seen, vec3(base_rate)), share))
    jit.store(base_rate, 0, smooth, 1)

    for t in range(-1, horizon):
        ahead = delay + (t + 1) * problem.dt
        predicted = multiply(base, from_rotvec(scale(smooth, BASE_RATE_TRUST * ahead)))
        target = attitude_at(times, attitudes, now + ahead)
        before = angles
        for _ in range(4 if t < 0 else 1):
            angles = toward_target(axes, predicted, target, angles)
        for j in range(parts if t >= 0 else 0):
            problem.goals[j, t, 0] = angles[j]
            problem.goals[j, t, 1] = (angles[j] - before[j]) / problem.dt
