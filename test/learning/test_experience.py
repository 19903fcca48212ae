import numpy as np
import pytest

from ros_rl.control.srl.task import FAILED
from ros_rl.learning.experience import Experience


def step(time, seen, episode=8, version=0, reward=0.5):
    return [time, episode, version, seen, 0.25, reward]


def transitions(*steps):
    experience = Experience(1, 1, 0.1)
    for each in steps:
        experience.add(each)
    return experience.replay.rows().tolist()


def test_successive_steps_make_a_transition():
    assert transitions(step(0, 1), step(0.1, 2)) == [[1, 0.25, 0.5, 1, 2]]


@pytest.mark.parametrize(
    "following",
    [
        [step(0.2, 2)],
        [step(0.0, 2)],
        [step(0.1, 2, episode=16)],
        [step(0.1, 2, version=1)],
        [step(0.1, np.nan)],
        [step(0.1, 1e9)],
        [[0.1, 8, 0], step(0.1, 2)],
    ],
)
def test_none_is_made_across_a_gap_an_episode_or_a_bad_step(following):
    assert transitions(step(0, 1), *following) == []


def test_a_failure_ends_its_episode():
    rows = transitions(step(0, 1, reward=FAILED), step(0.1, 2))
    assert rows == [[1, 0.25, FAILED, 0, 1]]


def test_policies_are_compared_on_the_practice_that_both_flew():
    experience = Experience(1, 1, 0.1)
    flown = [(0, 1, 0.5), (0, 2, 0.9), (0, 0, 0.1), (1, 1, 0.6), (1, 3, 0.0), (1, 0, 1.0)]
    for version, manoeuvre, reward in flown:
        experience.add(step(0, 0, 8 + manoeuvre, version, reward))
    assert experience.compare(1, 0) == pytest.approx((0.6, 0.5, 0.1))
