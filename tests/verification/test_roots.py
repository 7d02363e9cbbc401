"""Real algebraic numbers."""

import math

from flint import fmpq, fmpz_poly

from pathtrace.verification.roots import UnitInterval, slabs

x = fmpz_poly([0, 1])


def test_roots_of_a_chebyshev_polynomial():
    roots = UnitInterval().roots([fmpz_poly.chebyshev_t(15)])
    for root in roots:
        for _ in range(40):
            root.narrow()
    expected = sorted(math.cos((2 * k + 1) * math.pi / 30) for k in range(7))
    assert all(abs(float(root.lo) - value) < 1e-11 for root, value in zip(roots, expected, strict=True))


def test_a_shared_root_is_one_object_and_close_roots_are_two():
    interval, half = UnitInterval(), 2 * x**2 - 1
    (root,) = interval.roots([half**2 * (x + 1), -3 * half * x * (x - 1), fmpz_poly()])
    below, same, above = interval.roots([2**300 * half - 1, half, 2**300 * half + 1])
    assert same is root
    assert [number.sign_of(half) for number in (below, root, above)] == [-1, 0, 1]


def test_slabs_end_at_the_roots_even_where_a_sample_hits_one():
    roots = UnitInterval().roots([2 * x - 1, 4 * x - 1, 2 * x**2 - 1])
    found = slabs(lambda y: ((y > fmpq(1, 4)) + (y > fmpq(1, 2)) + (2 * y**2 > 1), [roots]))
    assert [slab.finding for slab in found] == [0, 1, 2, 3]
    assert [slab.start for slab in found[1:]] == roots
