"""Lanes mean the same to Python and to numba."""

import numba
import numpy as np
import pytest

from pathtrace.arithmetic import jit  # noqa: F401 (it registers them)
from pathtrace.arithmetic.lanes import (
    LANES,
    add_product,
    at_most,
    counting_from,
    filled,
    lane,
    least,
    load,
    pad,
    padded,
    store,
    total,
    where_less,
    with_entry,
)


def use_each(given, found):
    a, b = load(given[0]), load(given[1], LANES)
    a += 1
    store(found[0], 0, add_product(a, 2.0, b) - abs(-b) / 4 * counting_from(3))
    store(found[1], 0, where_less(a, b, filled(7.0), load(given[2])))
    store(found[2], 0, at_most(load(given[2]), a))
    store(found[3], 0, with_entry(with_entry(where_less(load(given[2]), 1.0, 1.0, 0.0), 7, 5.0), -8, 9.0))
    found[4, 0], found[4, 1], found[4, 2], found[4, 3] = total(a), least(b), lane(b, 5), at_most(given[2, 0], 1.0)


def test_compiled_and_interpreted_agree_and_keep_a_nan():
    given = pad(np.random.default_rng(0).integers(-9, 9, (3, 2 * LANES)).astype(float))
    given[2, 0] = np.nan
    interpreted, compiled = padded(2, 5, LANES)
    use_each(given, interpreted)
    numba.njit(use_each)(given, compiled)
    np.testing.assert_array_equal(compiled, interpreted)
    assert np.isnan(compiled[2, 0]) and np.isnan(compiled[4, 3]) and compiled[3, [0, 7]].tolist() == [0, 5]


@pytest.mark.parametrize(("length", "expected"), [(0, 0), (1, 8), (8, 8), (9, 16)])
def test_rows_are_whole_vectors(length, expected):
    array = pad(np.ones((3, length)))
    assert array.shape == (3, expected) and array.sum() == 3 * length
    assert array.flags.c_contiguous and (not length or array.ctypes.data % 64 == 0)
