"""`ros-rl train`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from ros_rl.cli.options import ModelOption, RigOption, SeedOption
from ros_rl.errors import UserError


class Learner(str, Enum):
    GAUSSIAN = "gaussian"
    SRL = "srl"


class Progress(str, Enum):
    SRL = "srl"
    FIXED = "fixed"
    CLOSEST = "closest"


def train(
    learner: Annotated[Learner, Option(case_sensitive=False, help="The method.")],
    out: Annotated[Path, Option(help="The policy file to write.")],
    rig_name: RigOption = "gimbal",
    trajectory: Annotated[
        str, Option(help="For srl: a CSV of keyframes, or a preset's name.")
    ] = "",
    progress: Annotated[
        Progress | None,
        Option(case_sensitive=False, help="For srl: what moves the subgoal on. Default: srl."),
    ] = None,
    model_path: ModelOption = "",
    seed: SeedOption = 0,
    minutes: Annotated[
        float | None,
        Option(help="For gaussian, minutes of rig time (default 4). For srl, the most to take."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Carry on from what --out already holds.")
    ] = False,
) -> None:
    """Learn a policy on a simulated rig, faster than real time and without ROS."""
    from ros_rl.settings.model import load_model
    from ros_rl.settings.rig import load_rig

    if minutes is not None and not 0 < minutes <= 24 * 60:
        raise UserError(f"--minutes must be above 0 and at most {24 * 60}, not {minutes:g}")
    rig = load_rig(rig_name)
    model = load_model(rig, model_path)
    out = out.expanduser()
    if learner is Learner.SRL:
        from ros_rl.cli.train_srl import train_srl

        train_srl(
            rig,
            model,
            out,
            trajectory=trajectory,
            progress=(progress or Progress.SRL).value,
            seed=seed,
            minutes=minutes,
            resume=resume,
        )
