"""Compile every kernel into numba's cache, by tracing one small problem of each kind.

    python scripts/warm.py

The tests and the benchmarks start with this, so that they run machine code and no process compiles it again.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import pathtrace as pt
from pathtrace.arithmetic.compiling import Kernel
from tests.oracle.thresholds import as_if_large


def warm() -> None:
    Kernel.patience = 0
    net, fused = pt.datasets.elastic_net_gaussian(4, 0), pt.datasets.fused_gaussian(4, 0)
    pt.trace(net, net.ray())
    pt.tune(net, net.ray(0.5), loss="absolute")
    pt.tune(net, pt.Box(1e-3, 10))
    with as_if_large():
        pt.trace(net, pt.Box(1e-3, 10))
    pt.trace(fused)
    pt.count(fused)
    pt.trace(fused, pt.Slice(1, [[1, 0, 1], [0, 1, 0]], 0, 10))
    noise = np.random.default_rng(0).standard_normal(20)
    for signal in (noise, noise.round(1)):
        for D in (None, pt.penalties.differences(len(signal), 2)):
            problem = pt.FusedLasso(None, signal, D=D)
            pt.trace(problem, problem.ray())
    pt.change_points(noise, method="least-squares", count=2)


if __name__ == "__main__":
    warm()
