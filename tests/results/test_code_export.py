"""Exported code gives the partition's own θ."""

import ctypes
import runpy
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest

import pathtrace as pt
from tests.reference import random_alphas
from tests.tuning.loss_instances import draw

NET, SIGNAL = pt.datasets.elastic_net_gaussian(6, 0), pt.FusedLasso(None, [0, 3, 1, 1, 5])
PARTS = {
    "box": lambda: pt.trace(pt.datasets.fused_gaussian(5, 0), pt.Box(0.01, 1000)),
    "slice": lambda: pt.trace(SIGNAL, pt.Slice(0.5, [[1, 0, 2, 0], [0, 1, 1, 3]], 0, 2)),
    "lasso": lambda: pt.trace(NET, NET.ray()),
    "signal": lambda: pt.trace(SIGNAL, SIGNAL.ray()),
    "one region": lambda: pt.trace(SIGNAL, pt.Box(50, 60)),
    "jumps and walls": lambda: pt.trace(
        *(lambda found, domain: (found[0], domain))(*draw("program plane", np.random.default_rng(1)))
    ),
}


def in_python(part, folder):
    part.export(folder / "law.py")
    module = runpy.run_path(folder / "law.py")

    def solve(alpha):
        with suppress(ValueError):
            return module["locate"](alpha), module["theta"](alpha)
        return -1, None

    return solve


def in_c(part, folder):
    if not (compiler := shutil.which("cc")):
        pytest.skip("there is no C compiler")
    part.export(folder / "law.c")
    flags = "-std=c99 -Wall -Wextra -Werror -pedantic -shared -fPIC -o law.so law.c"
    subprocess.run([compiler, *flags.split()], cwd=folder, check=True)
    function, theta = ctypes.CDLL(folder / "law.so").pathtrace_theta, np.empty(part.problem.theta_size)
    function.argtypes = [np.ctypeslib.ndpointer(float, flags="C")] * 2
    return lambda alpha: (function(np.array(alpha), theta), theta.copy())


@pytest.mark.parametrize("language", [in_c, in_python])
@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize("count", [1_000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_many_points(name, language, count, tmp_path):
    part = PARTS[name]()
    solve, alphas = language(part, tmp_path), random_alphas(part, count)
    feasible = part.geometry.covers(alphas) if part.geometry.wall_count else np.ones(len(alphas), dtype=bool)
    regions, thetas = zip(*map(solve, alphas), strict=True)
    assert np.array_equal(np.array(regions) >= 0, feasible)
    assert np.array_equal(np.array(regions)[feasible], part.locate(alphas[feasible].squeeze()))
    true = part.theta(alphas[feasible].squeeze())
    assert (
        np.abs([theta for theta, kept in zip(thetas, feasible, strict=True) if kept] - true).max()
        <= 1e-11 * np.abs(true).max()
    )
    assert solve(alphas[0] + 2000)[0] == solve(alphas[0] * np.nan)[0] == -1


@pytest.mark.slow
def test_the_tree_leaves_few_cells_to_try(tmp_path):
    part = pt.trace(pt.datasets.fused_gaussian(21, 0), pt.Slice(0, np.tile(np.eye(2), 10), 0, 60))
    part.export(tmp_path / "law.py")
    module, tried = runpy.run_path(tmp_path / "law.py")["theta"].__globals__, []
    deepest = module["_deepest"]
    module["_deepest"] = lambda cells, x: tried.append(len(cells)) or deepest(cells, x)
    for alpha in np.random.default_rng(0).uniform(0, 60, (500, 2)) @ np.tile(np.eye(2), 10):
        module["theta"](alpha)
    assert len(tried) == 500 and max(tried) <= 3 < len(part) / 10


def test_what_cannot_be_exported(tmp_path):
    with pytest.raises(pt.InputError, match="affine"):
        pt.trace(NET, NET.ray(0.5)).export(tmp_path / "law.c")
    with pytest.raises(pt.InputError, match=r"\.c or \.py"):
        PARTS["signal"]().export(tmp_path / "law.m")
    assert not list(tmp_path.iterdir())
