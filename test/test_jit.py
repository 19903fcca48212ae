import math
from math import cos

import numpy as np
import pytest

from ros_rl import jit


def wave(x):
    return 0.5 * math.sin(x) + cos(x)


def test_single_precision_stays_float32_and_close_while_double_is_exact():
    single, double = jit.kernel(wave, single=True), jit.kernel(wave)
    for x in np.linspace(-20, 20, 401, dtype=np.float32):
        assert single(x) == pytest.approx(wave(float(x)), abs=1e-5)
        assert double(float(x)) == pytest.approx(wave(float(x)), abs=1e-15)
    assert str(single.nopython_signatures[0].return_type) == "float32"


def test_a_change_in_a_callee_is_never_served_from_the_cache():
    def caller_of(callee):
        def caller(x):
            return callee(x)

        return jit.kernel(caller)

    assert caller_of(lambda x: x + 1.0)(1.0) == 2.0
    assert caller_of(lambda x: x + 2.0)(1.0) == 3.0
