"""Tune each loss on many small random instances, and hold the result against a fine grid.

    python scripts/fuzz_losses.py 100

For each loss, so many instances are spread over paths, curves, planes and boxes of every kind of problem. Every other
one is clipped. The minimum must be at most the grid's, and the lower bound must not be above it.
"""

import argparse
import sys
from collections import Counter
from itertools import cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.tuning.loss_instances import LOSSES, SHAPES, assert_tuned


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int, help="instances for each loss")
    parser.add_argument("--loss", action="append", choices=LOSSES, help="only this loss")
    options = parser.parse_args()
    count, failures = options.count, 0
    for loss in options.loss or LOSSES:
        outcomes = Counter[str]()
        for seed, shape in zip(range(100, 100 + count), cycle(SHAPES), strict=False):
            try:
                outcomes["closed" if assert_tuned(shape, loss, seed) else f"open ({shape})"] += 1
            except AssertionError as error:
                print(f"assert_tuned({shape!r}, {loss!r}, {seed}): {error}")
                outcomes["FAILED"] += 1
        print(f"{loss:14}", ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common()), flush=True)
        failures += outcomes["FAILED"]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
