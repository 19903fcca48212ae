"""`ros-rl eval`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from ros_rl.cli.options import ModelOption, PolicyOption, RigOption, SeedOption


def evaluate(
    rig_name: RigOption = "gimbal",
    controller: Annotated[str, Option(help="The controller, or `none`.")] = "cem",
    scenario: Annotated[str, Option(help="What happens to the rig.")] = "sway",
    seed: SeedOption = 0,
    model_path: ModelOption = "",
    policy: PolicyOption = "",
    trace: Annotated[
        Path | None, Option(help="Write the true attitude and more to this CSV.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a controller on a simulated rig, faster than real time and without ROS."""
    from ros_rl.control.catalog import NO_CONTROLLER, Choice, build_controller
    from ros_rl.settings.model import load_model
    from ros_rl.settings.rig import load_rig
    from ros_rl.settings.table import write_table
    from ros_rl.sim.evaluation import run
    from ros_rl.sim.lockstep import Simulation
    from ros_rl.sim.scenarios import make_scenario

    rig = load_rig(rig_name)
    model = load_model(rig, model_path)
    situation = make_scenario(scenario, rig, seed)
    choice = Choice(controller.lower(), policy, seed=seed)
    built = None if choice.name == NO_CONTROLLER else build_controller(rig, model, choice)
    result = run(Simulation.of(rig, seed, situation), built)
    if trace:
        write_table(trace, *result.trace())
    scores = result.scores()
    print(json.dumps(scores) if as_json else scores)
