import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm
from scipy.spatial.transform import Rotation

from ros_rl.errors import UserError
from ros_rl.geometry.frames import tangent_frames, tangents
from ros_rl.geometry.rotation import IDENTITY, angle_between, from_euler, multiply
from ros_rl.geometry.trajectory import (
    Trajectory,
    about_axes,
    distance,
    from_eulers,
    pose_at,
    step_angles,
    threshold,
)

angles = st.tuples(*[st.floats(-3, 3)] * 3)
points = st.tuples(*[st.floats(-10, 10)] * 3)
poses = st.builds(lambda turn, place: from_euler(*turn) + place, angles, points)
# Whole numbers make parallel, opposite, vertical and zero steps common.
paths = st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=2, max_size=12).filter(
    lambda path: path[0] != path[1]
)


def matrices(attitudes):
    return Rotation.from_quat(np.roll(attitudes, -1, axis=-1)).as_matrix()


def test_distance_is_the_squared_frobenius_norm_of_the_logarithm_plus_position():
    a, b = from_euler(0.3, -0.5, 1.0), from_euler(-0.4, 0.2, 0.1)
    turn = np.sum(logm(matrices(a).T @ matrices(b)).real ** 2)
    assert distance(a + (1, 2, 3), b + (1, 0, 4), 0.1) == pytest.approx(turn + 0.5)


@given(poses, poses, angles)
def test_distance_is_symmetric_and_the_same_in_any_frame(a, b, turn):
    d = distance(a, b, 0.3)
    assert distance(b, a, 0.3) == pytest.approx(d, abs=1e-9)
    turned = [multiply(from_euler(*turn), each[:4]) + each[4:] for each in (a, b)]
    assert distance(*turned, 0.3) == pytest.approx(d, abs=1e-9)
    negated = tuple(-part for part in a[:4]) + a[4:]
    assert distance(a, negated, 0.3) == pytest.approx(0, abs=1e-12)


@given(paths)
def test_frames_point_along_the_path_and_turn_no_more_than_it_does(path):
    positions = np.array(path, float)
    frames, along = tangent_frames(positions), tangents(positions)
    assert matrices(frames)[:, :, 0] == pytest.approx(along, abs=1e-7)
    bends = np.arccos(np.clip(np.sum(along[1:] * along[:-1], axis=1), -1, 1))
    assert step_angles(frames) == pytest.approx(bends, abs=1e-6)
    assert matrices(frames[0])[2, 1] == pytest.approx(0, abs=1e-9), "y starts level"
    assert matrices(frames[0])[2, 2] >= -1e-9, "z starts upwards"


@pytest.mark.parametrize(
    ("step", "frame"),
    [
        ((1, 0, 0), IDENTITY),
        ((0, 1, 0), from_euler(0, 0, math.pi / 2)),
        ((0, 0, 1), from_euler(0, -math.pi / 2, 0)),
        ((0, 0, -1), from_euler(0, math.pi / 2, 0)),
    ],
)
def test_a_straight_path_keeps_one_rep_103_frame(step, frame):
    frames = tangent_frames(np.outer(np.arange(4.0), step))
    assert max(angle_between(each, frame) for each in frames) < 1e-9


def test_a_loop_is_flown_inverted_at_its_top():
    around = np.linspace(0, 2 * np.pi, 201)
    frames = tangent_frames(np.column_stack([np.sin(around), 0 * around, 1 - np.cos(around)]))
    assert matrices(frames[100])[:, 2] == pytest.approx((0, 0, -1), abs=1e-6)


@pytest.mark.parametrize("positions", [np.ones((3, 3)), np.zeros((3, 3)), np.ones((1, 3))])
def test_a_path_that_stands_still_has_no_frames(positions):
    with pytest.raises(UserError, match="does not move"):
        tangent_frames(positions)


@given(angles)
def test_rows_of_angles_agree_with_single_ones(turn):
    assert from_eulers(np.array([turn]))[0] == pytest.approx(from_euler(*turn))


def test_zero_to_360_is_a_full_turn():
    line = Trajectory.from_angles(np.array([5.0, 7.0]), np.radians([[0, 0, 0], [0, 0, 360]]))
    assert line.duration_s == 2
    assert step_angles(line.poses).sum() == pytest.approx(2 * math.pi)
    quarter = pose_at(line.times, line.poses, 0.5)[:4]
    assert angle_between(quarter, from_euler(0, 0, math.pi / 2)) < 1e-9


def test_axes_without_a_joint_are_left_out():
    kept = about_axes(np.array([from_euler(0.3, 0.4, 0.5) + (0, 0, 0)]), (2, 1, -1))
    assert kept[0, :4] == pytest.approx(from_euler(0, 0.4, 0.5))


def test_thresholds_relax_with_acceleration():
    assert (threshold(0.2, 0.5, 0.0), threshold(0.2, 0.5, 4.0)) == pytest.approx((0.2, 0.6))
