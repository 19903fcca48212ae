"""Planning for a body with reaction wheels."""

from functools import cache
from typing import Any

from ros_rl import jit
from ros_rl.control.planning.task import Problem, Task
from ros_rl.estimation.history import History, replayer
from ros_rl.estimation.sample import Sample
from ros_rl.geometry.reference import Reference, attitude_at, rate_at
from ros_rl.geometry.rotation import relative
from ros_rl.geometry.vector import ZERO, Array, Vec3, add, dot, over, scale, subtract, times
from ros_rl.plants import body
from ros_rl.plants.registry import body_plant
from ros_rl.plants.servo import Floats
from ros_rl.safety.mode import Applied
from ros_rl.settings.control import CostWeights
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig


def cost(
    state: Any, action: Vec3, previous: Vec3, goal: Any, constants: Any, weights: Any
) -> float:
    inertia = constants[3:6]
    half_error = relative(state[:4], goal[:4])[1:]
    rate_error = subtract(state[4:7], goal[4:7])
    move, effort = over(subtract(action, previous), inertia), over(action, inertia)
    momentum = over(state[7:10], inertia)
    total: float = (
        weights[0] * 4.0 * dot(half_error, half_error)
        + weights[1] * dot(rate_error, rate_error)
        + weights[2] * (abs(move[0]) + abs(move[1]) + abs(move[2]))
        + weights[3] * dot(effort, effort)
        + weights[4] * dot(momentum, momentum)
    )
    return total


@cache
def body_task(plant: body.BodyPlant) -> Task:
    acceleration = plant.acceleration

    def law(state: Any, previous: Vec3, goal: Any, constants: Any) -> Vec3:
        """A PD on top of cancelling what the body would do by itself."""
        error = relative(state[:4], goal[:4])
        pull = scale(error[1:], 160.0 if error[0] >= 0.0 else -160.0)
        wanted = add(pull, scale(subtract(goal[4:7], state[4:7]), 16.0))
        free = acceleration(state[:4], state[4:7], state[7:10], ZERO, constants[3:6], constants[6:])
        return times(subtract(wanted, free), constants[3:6])

    constants = 6 + len(plant.PARAMETERS)
    return Task(body.body_step(plant), cost, body.STATES, 3, 7, constants, weights=5, law=law)


class BodyPlanning:
    """Keeps a problem up to date. The wheels' momentum comes from the applied setpoints."""

    def __init__(self, rig: Rig, model: Model) -> None:
        plant, settings = body_plant(rig.plant), rig.planner
        self.task = body_task(plant)
        self.problem = Problem.empty(self.task, 1, settings.horizon, settings.step_s)
        self._axes = rig.axes[: len(rig.wheels)]
        self._delay, self._period = model.delay_s(rig), rig.period_s
        self._constants = model.body_constants(rig)
        self.problem.constants[0] = self._constants
        self.problem.high[0, self._axes] = [wheel.max_torque_nm for wheel in rig.wheels]
        self.problem.low[:] = -self.problem.high
        self._prepare = _prepare_kernel(plant)

    def weigh(self, weights: CostWeights) -> None:
        self.problem.weights[:] = (
            weights.attitude,
            weights.rate,
            weights.move,
            weights.effort,
            weights.momentum,
        )

    def restart(self, applied: Applied) -> None:
        pass

    def update(
        self, sample: Sample, interval: float, reference: Reference, history: History
    ) -> None:
        self._prepare(
            self.problem,
            self._constants,
            history.rows,
            reference.times,
            reference.attitudes,
            sample.attitude + sample.rate,
            sample.time,
            self._period,
            self._delay,
        )

    def command(self, action: list[list[float]]) -> Floats:
        return tuple(action[0][axis] for axis in self._axes)


@cache
def _prepare_kernel(plant: body.BodyPlant) -> Any:
    replay = replayer(body.body_step(plant), 3)

    def prepare(
        problem: Problem,
        constants: Floats,
        history: Array,
        times: Array,
        attitudes: Array,
        measured: Floats,
        now: float,
        period: float,
        delay: float,
    ) -> None:
        # The momentum at the sample: that after the newest command, less what is still in flight.
        last = jit.load(history, history.size - 7, 7, 1)
        stored = last[4:]
        for row in range(len(history) - 1, -1, -1):
            in_flight = min(history[row, 0] + period - (now - delay), period)
            if in_flight <= 0.0:
                break
            stored = subtract(stored, scale(jit.load(history, 7 * row + 1, 3, 1), in_flight))
        jit.store(
            problem.state, 0, replay(measured + stored, constants, history, 0, now - delay, now), 1
        )
        jit.store(problem.previous, 0, last[1:4], 1)
        for t in range(problem.goals.shape[1]):
            time = now + delay + (t + 1) * problem.dt
            goal = attitude_at(times, attitudes, time) + rate_at(times, attitudes, time, problem.dt)
            jit.store(problem.goals, 7 * t, goal, 1)

    return jit.kernel(prepare)
