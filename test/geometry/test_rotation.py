from math import nan, pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from ros_rl.errors import UserError
from ros_rl.geometry import rotation
from ros_rl.geometry.reference import Reference, rate_at
from ros_rl.geometry.rotation import IDENTITY, from_euler
from ros_rl.geometry.vector import UP, scale

eulers = st.tuples(st.floats(-3.1, 3.1), st.floats(-1.5, 1.5), st.floats(-3.1, 3.1))


@given(eulers, eulers)
def test_rotations_agree_with_scipy(first, second):
    a, b = from_euler(*first), from_euler(*second)
    their_a, their_b = Rotation.from_euler("xyz", first), Rotation.from_euler("xyz", second)
    assert rotation.to_euler(a) == pytest.approx(first, abs=1e-9)
    assert rotation.rotate(a, second) == pytest.approx(their_a.apply(second), abs=1e-9)
    assert rotation.up_in_body(a) == pytest.approx(their_a.inv().apply(UP), abs=1e-9)
    between = rotation.to_rotvec(rotation.relative(a, b))
    assert between == pytest.approx((their_a.inv() * their_b).as_rotvec(), abs=1e-7)
    assert rotation.angle_between(rotation.multiply(a, rotation.from_rotvec(between)), b) < 1e-7


@given(eulers, st.sampled_from([1.0, -1.0, None]))
def test_swing_takes_one_direction_to_another_even_when_parallel_or_opposite(euler, sign):
    a = rotation.rotate(from_euler(*euler), UP)
    b = scale(a, sign) if sign else UP
    assert rotation.rotate(rotation.from_rotvec(rotation.swing(a, b)), a) == pytest.approx(
        b, abs=1e-7
    )


def test_a_reference_takes_the_short_way_and_holds_its_ends():
    reference = Reference.checked([1, 3], [from_euler(0, 0, 3), from_euler(0, 0, -3)])
    yaws = [rotation.to_euler(reference.at(time))[2] for time in (0, 1.5, 9)]
    assert yaws == pytest.approx([3, 3 + (pi - 3) / 2, -3])
    assert rate_at(reference.times, reference.attitudes, 2.0, 0.1) == pytest.approx((0, 0, pi - 3))


@pytest.mark.parametrize(
    ("times", "attitudes", "cause"),
    [
        ([], [], "0 poses"),
        ([0], [(0, 0, 0, 0)], "unit quaternion"),
        ([0], [(1e200, 0, 0, 0)], "unit quaternion"),
        ([0], [(nan, 0, 0, 1)], "NaN"),
        ([1, 1], [IDENTITY] * 2, "must increase"),
        (np.arange(200_001), [IDENTITY] * 200_001, "200000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reference_is_refused_with_its_cause(times, attitudes, cause):
    with pytest.raises(UserError, match=cause):
        Reference.checked(times, attitudes)
