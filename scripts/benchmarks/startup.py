"""The diabetes command in a new process, from an empty cache of kernels and from a full one."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sklearn.datasets import load_diabetes

from benchmarks.timing import Row, duration, race

COMMAND = (
    "trace elastic-net diabetes.csv --target target --standardize --alpha1 0.01:50 --alpha2 1e-4:10 --plot map.png"
)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        load_diabetes(as_frame=True, scaled=False).frame.to_csv(Path(folder, "diabetes.csv"), index=False)

        def run() -> str:
            words, environment = (
                [sys.executable, "-m", "pathtrace", *COMMAND.split()],
                os.environ | {"NUMBA_CACHE_DIR": folder},
            )
            return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=True).stderr

        (first, said), *later = (race(run, budget=1e-9)[0] for _ in range(8))
    if "Compiling" not in said:
        raise AssertionError("the first run did not say that it was compiling")
    yield "diabetes command, first run", f"**{duration(first)}**, and says that it is compiling", "45 s"
    yield "diabetes command, cached", f"**{duration(statistics.median(t for t, _ in later))}**, the median of 7", "3 s"
