"""Check the programs of an mpqp.json that have no known counts, beside a pointwise solver and in exact arithmetic.

    pip install ".[benchmark]"
    python scripts/check_published.py FOLDER [NAME ...]

Each is compared with quadprog at 200 α. Half of those are drawn from the box, where many are infeasible, and half lie
between regions' points. A program with few regions is also traced with exact=True. The exit status is 1 on any
disagreement.
"""

import argparse
import sys
from typing import Any

import numpy as np
from benchmarks.published import arrays_of, read, traced
from quadprog import solve_qp

import pathtrace as pt

_POINTS, _MOST_EXACT_REGIONS = 200, 500
# quadprog works in floats, and some of these programs are ill-conditioned.
_AGREEMENT = 1e-6


def differences(part: pt.Partition, qp: dict[str, np.ndarray], alphas: np.ndarray) -> list[float]:
    """At each feasible α, the difference in θ over its size. It is infinite if only one of the two finds a θ."""
    found = []
    for alpha in alphas:
        try:
            ours = part.theta(alpha)
        except pt.InputError:
            ours = None
        try:
            sizes = np.abs(qp["G"]).max(axis=1)
            limits = (qp["h"] + qp["h_alpha"] @ alpha) / sizes
            peer, *_ = solve_qp(qp["P"], -qp["q"] - qp["q_alpha"] @ alpha, -qp["G"].T / sizes, -limits)
        except ValueError:
            peer = None
        if ours is not None or peer is not None:
            found.append(np.inf if ours is None or peer is None else np.abs(ours - peer).max() / np.abs(peer).max())
    return found


def agrees(entry: dict[str, Any]) -> bool:
    try:
        part, rng = traced(entry), np.random.default_rng(0)
    except pt.BudgetError as error:
        print(f"{entry['name']}: not checked, as it has over {error.count:,} regions")
        return True
    inside = np.array([part.regions[index].point for index in rng.integers(len(part), size=_POINTS // 2)])
    between = inside + rng.uniform(0, 0.1, (len(inside), 1)) * (rng.permutation(inside) - inside)
    alphas = np.vstack([rng.uniform(*entry["domain"]["box"], inside.shape), between])
    found = differences(part, arrays_of(entry), alphas)
    is_same = len(part) > _MOST_EXACT_REGIONS or traced(entry, exact=True).complexity() == part.complexity()
    exactly = "not tried" if len(part) > _MOST_EXACT_REGIONS else "the same" if is_same else "DIFFERENT"
    print(
        f"{entry['name']}: {part.complexity()}; exact=True: {exactly}; {len(found)} feasible α, off by {max(found):.0e}"
    )
    return is_same and max(found) < _AGREEMENT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these programs, such as 'pop 16'")
    options = parser.parse_args()
    entries = [
        entry
        for entry in read(options.folder)
        if (entry["name"] in options.names if options.names else "T_path" not in entry)
    ]
    return int(not all([agrees(entry) for entry in entries]))  # noqa: C419 (all of them are reported)


if __name__ == "__main__":
    sys.exit(main())
