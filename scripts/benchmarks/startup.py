"""Small jobs in a new process, from an empty cache of kernels and from a full one."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_diabetes

import pathtrace
from benchmarks.timing import Row, duration, race

DIABETES = "trace elastic-net diabetes.csv --target target --standardize"
JOBS = {
    "diabetes command": f"{DIABETES} --alpha1 0.01:50 --alpha2 1e-4:10 --plot map.png",
    "diabetes lasso path": f"{DIABETES} --l1-ratio 1",
    "box of 5 weights": "trace fused-lasso --synthetic 6 --seed 5",
    "signal of 100 points": "trace fused-lasso wave.csv --signal y --uniform",
    "trend of 60 points": "trace fused-lasso short.csv --signal y --uniform --order 2",
}
IMPORTS = [sys.executable, "-c", "import numba, pandas, matplotlib.pyplot"]
TURNS = 5


def rows() -> Iterator[Row]:
    compileall.compile_dir(pathtrace.__path__[0], quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as folder:
        load_diabetes(as_frame=True, scaled=False).frame.to_csv(Path(folder, "diabetes.csv"), index=False)
        wave = np.sin(np.arange(100) / 8) + 0.3 * np.random.default_rng(0).standard_normal(100)
        for name, values in (("wave.csv", wave), ("short.csv", wave[:60])):
            np.savetxt(Path(folder, name), values, header="y", comments="")

        def run(command: str, *, is_first: bool) -> None:
            """The usual cache is full, since the benchmark starts by warming it."""
            with tempfile.TemporaryDirectory() as empty:
                environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if is_first else {})
                words = [sys.executable, "-m", "pathtrace", *command.split()]
                subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True)

        for name, command in JOBS.items():
            jobs = [partial(run, command, is_first=way) for way in (True, False)]
            turns = [race(*jobs, partial(subprocess.run, IMPORTS, check=True), budget=1e-9) for _ in range(TURNS)]
            first, cached, floor = (statistics.median(time for time, _ in runs) for runs in zip(*turns, strict=True))
            times = f"({duration(first)}, {duration(cached)})"
            yield f"{name}, first run", f"**{first / cached:.1f} times** as long as cached {times}", "at most 3 times"
            if name == "diabetes command":
                imports = f"importing numba, pandas and pyplot ({duration(floor)})"
                yield f"{name}, cached", f"**{cached / floor:.1f} times** as long as {imports}", "at most 3 times"
