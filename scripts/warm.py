"""Compile every kernel into numba's cache, by tracing one small problem of each kind.

    python scripts/warm.py

The tests and the benchmarks start with this, so that they run machine code and no process compiles it again.

The work is shared between processes. Each runs all the problems, and compiles the kernels of the modules that it is the
first to need. It interprets the others, so nothing is compiled twice, and no two processes write one file.
"""

import gc
import math
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import pathtrace as pt
from pathtrace.arithmetic.compiling import Kernel
from tests.oracle.thresholds import as_if_large

# More would only wait for the slowest module.
MOST_PROCESSES = 4


def warm() -> None:
    """Compile or load every kernel in this process."""
    Kernel.patience = 0
    solve_one_of_each()


def warm_in_parallel() -> None:
    processes = min(os.cpu_count() or 1, MOST_PROCESSES)
    with tempfile.TemporaryDirectory() as claims, ProcessPoolExecutor(processes) as pool:
        list(pool.map(compile_a_share, [Path(claims)] * processes))


def compile_a_share(claims: Path) -> None:
    gc.disable()  # numba makes millions of objects that last, and the collector would keep searching them
    Kernel.patience = property(lambda kernel: 0 if claim(claims / kernel.function.__module__) else math.inf)
    solve_one_of_each()


@cache
def claim(file: Path) -> bool:
    """Whether this process was the one that made the file."""
    try:
        file.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def solve_one_of_each() -> None:
    net, fused = pt.datasets.elastic_net_gaussian(4, 0), pt.datasets.fused_gaussian(4, 0)
    pt.trace(net, net.ray())
    pt.tune(net, net.ray(0.5), loss="absolute")
    pt.tune(net, pt.Box(1e-3, 10))
    with as_if_large():
        pt.trace(net, pt.Box(1e-3, 10))
        wide = pt.ElasticNet([[1, 2, 4]], [1])
        pt.trace(wide, wide.ray())
    pt.trace(fused)
    pt.count(fused)
    pt.trace(fused, pt.Slice(1, [[1, 0, 1], [0, 1, 0]], 0, 10))
    program = pt.QP(np.eye(2), [0, 0], [[1, 0], [0, 1], [1, 1]], [1, 1, 1], q_alpha=np.eye(2))
    pt.trace(program, pt.Box(-3, 3))
    pt.trace(program, pt.Segment([-3, -2], [3, 1]))
    noise = np.random.default_rng(0).standard_normal(20)
    for signal in (noise, noise.round(1)):
        for D in (None, pt.penalties.differences(len(signal), 2)):
            problem = pt.FusedLasso(None, signal, D=D)
            pt.trace(problem, problem.ray())
    pt.change_points(noise, method="fused-lasso")
    pt.change_points(noise, method="least-squares", count=2)


if __name__ == "__main__":
    warm_in_parallel()
