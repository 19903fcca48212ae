import re
import warnings
from math import nan, radians
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import ros_rl.envs  # noqa: F401
from ros_rl.api import Pilot, UserError, from_euler
from ros_rl.geometry.reference import Reference
from ros_rl.settings.reference import page
from ros_rl.sim.evaluation import error_deg
from ros_rl.sim.lockstep import Simulation

DOCS = Path(__file__).parents[1] / "docs"
ENVS = ["Gimbal", "PanTilt", "Leveller", "Pendulum", "Wheels", "Flyer"]


def test_the_documented_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)
    assert len(examples) == 3
    for example in examples:
        exec(example, {})


def test_the_settings_page_is_up_to_date():
    assert (DOCS / "settings.md").read_text() == page(), "run `make docs`"


@pytest.mark.parametrize(
    ("rig", "controller"), [("gimbal", "cem"), ("wheels", "pid"), ("leveller", "gaussian")]
)
def test_a_pilot_reaches_a_target_in_a_loop_of_the_users_own(rig, controller):
    pilot, target = Pilot(rig, controller), from_euler(radians(-10), radians(15), 0)
    pilot.hold(target)
    simulation = Simulation.of(pilot.rig.changed(safety={"takeover_s": 0}), 0)
    simulation.supervisor.follow(Reference.hold(target))
    sample = simulation.arm()
    for _ in range(250):
        simulation.command(sample, list(pilot.step(*sample[:3]).values()))
        sample = simulation.next_sample()
    assert error_deg(pilot.rig.axes, simulation.truth()[1], target) < 2


def test_a_pilot_refuses_nonsense():
    pilot = Pilot("gimbal", "pid")
    with pytest.raises(UserError, match="finite"):
        pilot.step(0.0, (1, 0, 0, 0), (nan, 0, 0))
    with pytest.raises(UserError, match="unit quaternion"):
        pilot.hold((0, 0, 0, 0))
    with pytest.raises(UserError, match="a quaternion for each"):
        pilot.follow([0, 1], [(1, 0, 0, 0)])


@pytest.mark.parametrize("name", ENVS)
def test_each_preset_has_an_environment_that_passes_check_env(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(gymnasium.make(f"ros_rl/{name}-v0").unwrapped)


def test_steering_by_the_observation_earns_more_than_doing_nothing():
    env, totals = gymnasium.make("ros_rl/Leveller-v0", seconds=4), []
    for gain in (0.0, 1.0):
        (observation, _), total, over = env.reset(seed=1), 0.0, False
        while not over:
            observation, reward, stopped, over, info = env.step(
                (gain * observation[[1, 0]]).clip(-1, 1)
            )
            total += reward
            assert not stopped
        totals.append(total)
    assert totals[1] > 2 * totals[0]
    assert info["error_deg"] < 2
