import math

import pytest

from pathtrace import bounds
from pathtrace.errors import InputError


def test_sample_size():
    size = bounds.sample_size(1, 0.1, 0.05, 10)
    assert (round(size.order, 4), size.N) == (1432.1928, 24_725)
    assert bounds.excess_risk(1, size.N, 0.05, 10) <= 0.1 < bounds.excess_risk(1, size.N - 1, 0.05, 10)
    assert bounds.sample_size(8, 0.8, 0.05, 10).N == size.N


def test_excess_risk():
    formula = 3 * (math.sqrt(2 * 7 * math.log(math.e * 5000 / 7) / 5000) + math.sqrt(2 * math.log(100) / 5000))
    assert bounds.excess_risk(3, 5000, 0.01, 7) == pytest.approx(formula, rel=1e-14)


def test_measured_gap():
    everything = bounds.measured_gap(1, 10**4, 0.05, 2, 20, 200)
    assert round(everything, 5) == 0.10158
    some = bounds.measured_gap(1, 10**4, 0.05, 2, 20, 200, n=100)
    assert some - everything == pytest.approx(math.log(40) * (1e-2 - 1e-4))


def test_too_few_instances_promise_only_the_range():
    assert [bounds.excess_risk(2, N, 0.5, 100) for N in (1, 37, 100, 200)] == [2] * 4
    assert bounds.measured_gap(2, 3, 0.05, 2, 20, 200) == 2
    assert bounds.sample_size(2, 2, 0.05, 100).N == 1


def test_sizes_past_the_range_of_floats():
    size = bounds.sample_size(1, 2.0**-520, 0.5, 1)
    assert size.order == 2**1041
    assert pytest.approx((math.sqrt(2 + 2 * math.log(size.N)) + math.sqrt(2 * math.log(2))) ** 2) == size.N / 2**1040
    assert bounds.measured_gap(1, 10**9, 0.05, 2, 20, 3**5000) < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.sample_size(0, 0.1, 0.05, 1), "H must be positive"),
        (lambda: bounds.sample_size(1, 0.1, 1, 1), "delta must be strictly between"),
        (lambda: bounds.sample_size(1, 0.1, 0.05, None), "pdim must"),
        (lambda: bounds.measured_gap(1, 10, 0.05, 2, 2, 2, n=11), "cannot be larger"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
