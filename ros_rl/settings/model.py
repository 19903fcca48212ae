"""The model file: what a controller believes about a rig's dynamics."""

from pathlib import Path

from ros_rl.errors import UserError
from ros_rl.plants.chain import AXIS_NAMES
from ros_rl.plants.registry import body_plant
from ros_rl.settings.control import PidGains
from ros_rl.settings.files import read_settings
from ros_rl.settings.joints import BodyDynamics, ServoDynamics
from ros_rl.settings.rig import Rig, check_parameters
from ros_rl.settings.section import Axis, Section, option, setting

MODEL_FORMAT = 1
PULSE_MS = 1.5


class Model(Section):
    version: int = setting(MODEL_FORMAT, 1, MODEL_FORMAT, "The format of this file.")
    rig: str = option(..., "The name of the rig that it describes.")
    delay_ms: float = setting(..., -60.0, 250.0, "The loop's delay beyond link.lead_ms.")
    servos: dict[Axis, ServoDynamics] = option({}, "Each servo's dynamics.")
    body: BodyDynamics | None = option(None, "The dynamics of a body with wheels.")
    pid: dict[Axis, PidGains] = option(..., "Each joint's PID gains.")

    @classmethod
    def nominal(cls, rig: Rig) -> "Model":
        """The rig file's own figures."""
        return cls(
            rig=rig.name,
            delay_ms=rig.imu.delay_ms + PULSE_MS,
            servos={servo.axis: servo.dynamics for servo in rig.servos},
            body=rig.body,
            pid={joint.axis: rig.pid for joint in rig.joints},
        )

    def delay_s(self, rig: Rig) -> float:
        """From a sample's stamp until the command that answers it acts."""
        return max(rig.link.lead_ms + self.delay_ms, 0.0) / 1000

    def body_constants(self, rig: Rig) -> tuple[float, ...]:
        """The constants that plants.body.body_step takes."""
        assert self.body is not None
        capacity = {wheel.axis: wheel.capacity_nms for wheel in rig.wheels}
        return (
            *(capacity.get(axis, 0.0) for axis in AXIS_NAMES),  # type: ignore[call-overload]
            *self.body.inertia_kg_m2,
            *(self.body.parameters[name] for name in body_plant(rig.plant).PARAMETERS),
        )


def load_model(rig: Rig, path: str | Path | None) -> Model:
    """Reads a model file for this rig; without a file, the nominal model."""
    if not path:
        return Model.nominal(rig)
    model = read_settings(Path(path), Model)
    try:
        joints, servos = set(rig.joint_names), {servo.axis for servo in rig.servos}
        if (
            set(model.pid) != joints
            or set(model.servos) != servos
            or bool(model.body) == bool(servos)
        ):
            raise ValueError("the joints differ")
        if model.body:
            check_parameters(rig.plant, model.body)
    except ValueError as error:
        raise UserError(
            f"{path} is a model of '{model.rig}' and does not fit '{rig.name}': {error}"
        ) from None
    return model
