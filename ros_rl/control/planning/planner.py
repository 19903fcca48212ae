"""Model-predictive control: apply a plan's first action, then plan again."""

from ros_rl.control.catalog import Choice
from ros_rl.control.controller import Controller
from ros_rl.control.planning.body_task import BodyPlanning
from ros_rl.control.planning.cem import Cem
from ros_rl.control.planning.servo_task import ServoPlanning
from ros_rl.estimation.history import History
from ros_rl.estimation.sample import Sample
from ros_rl.geometry.reference import Reference
from ros_rl.geometry.rotation import IDENTITY
from ros_rl.geometry.vector import ZERO
from ros_rl.safety.mode import Applied, Mode
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig


class Planner(Controller):
    def __init__(self, rig: Rig, model: Model, seed: int) -> None:
        super().__init__(rig, model)
        self._planning = ServoPlanning(rig, model) if rig.servos else BodyPlanning(rig, model)
        self._optimiser = Cem(self._planning.task, self._planning.problem, rig.planner, seed)
        self._history = History(range(len(rig.servos)) or rig.axes[: len(rig.wheels)])
        self._steps_behind = 0.0
        self.retune(rig)
        self._warm_up()

    def retune(self, rig: Rig) -> None:
        super().retune(rig)
        self._planning.weigh(rig.planner.weights)

    def note(self, applied: Applied) -> None:
        super().note(applied)
        self._history.add(applied.time, applied.values, applied.setpoints)

    def restart(self, sample: Sample, applied: Applied) -> None:
        self._history.fill(applied.time, applied.values, applied.setpoints)
        self._planning.restart(applied)
        self._planning.update(sample, 0.0, Reference.hold(sample.attitude), self._history)
        self._optimiser.reset()

    def decide(
        self, sample: Sample, interval: float, reference: Reference, applied: Applied
    ) -> tuple[float, ...]:
        self._planning.update(sample, interval, reference, self._history)
        self._steps_behind += interval / self.rig.planner.step_s
        shift = round(self._steps_behind)
        self._steps_behind -= shift
        return self._planning.command(self._optimiser.plan(shift)[:, 0].tolist())

    def _warm_up(self) -> None:
        zeros = (0.0,) * len(self.rig.joints)
        sample, applied = Sample(0.0, IDENTITY, ZERO, ZERO), Applied(0.0, Mode.AUTO, zeros, zeros)
        self.restart(sample, applied)
        self.decide(sample, self.rig.period_s, Reference.hold(IDENTITY), applied)


def build(rig: Rig, model: Model, choice: Choice) -> Controller:
    return Planner(rig, model, choice.seed)
