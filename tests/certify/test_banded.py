"""Lemmas 11.2 and 11.3 of docs/error-analysis.md."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.banded import band_dual_error, band_energy, band_primal_error, pair_error
from pathtrace.programs import band_kernels as kernels
from pathtrace.programs.band import Band, BandLaws
from pathtrace.programs.band_duals import BandDuals, BandFloats
from tests.certify.enclosure import U, assert_encloses

THIRD = 1 / 3, float(Fraction(1, 3) - Fraction(1 / 3))


@pytest.mark.parametrize(
    ("load", "a", "x"),
    [
        ((1.0, U / 2), (0.0, 0.0), (0.0, 0.0)),
        ((1.0, 0.0), (3.0, 0.0), THIRD),
        ((0.0, 0.0), (2.0**-200, 0), (2.0**-900, 0)),
    ],
    ids=["a low part", "cancellation", "underflow"],
)
def test_a_residual(load, a, x):
    out, band = np.empty((2, 3, 1)), np.reshape(a, (2, 1, 1))
    kernels.subtract(band, np.reshape(load, (2, 1)), np.reshape([x, x], (2, 2, 1)), out)
    true = sum(fractions(load)) - sum(fractions(a)) * (Fraction(1, 3) if x is THIRD else sum(fractions(x)))
    assert_encloses(true, out[0, kernels.HIGH], pair_error(out[0, kernels.HIGH], out[0, kernels.SIZE], 1))


def test_a_residual_that_is_truly_zero():
    def pair(value):
        return float(value), float(value - Fraction(float(value)))

    for k in range(3, 30):
        out, band, x = np.empty((2, 3, 1)), np.reshape(pair(Fraction(1, 7)), (2, 1, 1)), pair(Fraction(1, k))
        kernels.subtract(band, np.reshape(pair(Fraction(1, 7 * k)), (2, 1)), np.reshape([x, x], (2, 2, 1)), out)
        assert_encloses(0, out[0, kernels.HIGH], pair_error(out[0, kernels.HIGH], out[0, kernels.SIZE], 1))


def test_the_error_along_the_least_eigenvector():
    D = np.array([[1, 1, 0], [0, 1, 1]])
    error, least, norms = np.array([1, -1]), 0.5, np.sqrt([2, 2])
    energy = band_energy(np.abs(D @ D.T @ error / norms).max(), 2, least)
    assert_encloses(error, 0, band_dual_error(np.zeros(2), energy, least, norms))
    assert_encloses(D.T @ error, 0, band_primal_error(0, energy, 1.0))
    assert_encloses(D @ D.T @ error, 0, band_primal_error(0, energy, norms))


def test_what_is_already_lost_is_carried_along():
    assert_encloses(Fraction(1, 3), 1 / 3, band_dual_error(1 / 3, 0, 1, 1))
    assert_encloses(1, 0, band_primal_error(1.0, 0, 1))


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_duals_of_a_trend(order):
    rng = np.random.default_rng(order)
    band = Band.of(rng.standard_normal(60), pt.penalties.differences(60, order))
    states = band.states(rng.choice([-1, 0, 1], 60, p=[0.03, 0.94, 0.03]))
    (duals := BandDuals(data := BandFloats(band))).solve(states)
    found, true = duals.duals(), fractions(BandLaws(band).duals(states))
    assert_encloses(true / np.array([[data.unit], [1]]), found.centre, found.radius)
    assert (found.radius <= 1e-12 * np.abs(found.centre).max()).all()
