"""Hold pathtrace against the brute-force oracle on many small instances that are full of ties.

    python scripts/fuzz.py 20000 --jobs 2
    python scripts/fuzz.py 10000 --jobs 2 --general
    python scripts/fuzz.py 5000 --jobs 2 --rational

Each instance is traced by default and with exact=True, compared with the oracle, and verified. Then it is queried at,
and one float to each side of, its knots. All of that runs in shadow mode. Every other instance of a family has nearly
dependent columns, units up to 2^±1000, or all the options at once. Instance i depends on the seed, the families and i
alone. A disagreement is printed as a line of Python, and makes the exit status 1.
"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from joblib import Parallel, delayed

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from pathtrace.certify.shadow import shadowed
from tests.oracle import FAMILIES, draw
from tests.oracle.comparison import assert_agreement
from tests.oracle.general_instances import GENERAL_FAMILIES, compare_general
from tests.oracle.rational_instances import RATIONAL_FAMILIES, compare_rational
from tests.oracle.thresholds import as_if_large


def attempt(family: str, seed: int, number: int, turn: int) -> tuple[str, str, str]:
    """The family, the outcome, and a report if the outcome is a disagreement."""
    general_seed = seed * 10**9 + turn
    compare = compare_rational if family in RATIONAL_FAMILIES else compare_general
    instance = None if family not in FAMILIES else draw(family, random.Random(f"{seed}/{number}"), hard=turn % 2)
    try:
        with shadowed(), as_if_large() if turn % 4 > 1 else nullcontext():
            if instance is None:
                return family, compare(family, general_seed), ""
            return family, "traced" if assert_agreement(instance) else "refused", ""
    except Exception:
        call = instance or f"{compare.__name__}({family!r}, {general_seed})"
        return family, "DISAGREED", f"{call}\n{traceback.format_exc(limit=-2)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int, help="how many instances, shared evenly between the families")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument(
        "--family", action="append", choices=[*FAMILIES, *GENERAL_FAMILIES, *RATIONAL_FAMILIES], help="only this family"
    )
    parser.add_argument(
        "--general", action="store_true", help="the families of general programs, in place of the others"
    )
    parser.add_argument("--rational", action="store_true", help="the families with weights in the Hessian")
    options = parser.parse_args()
    families = options.family or list(
        RATIONAL_FAMILIES if options.rational else GENERAL_FAMILIES if options.general else FAMILIES
    )

    start = time.perf_counter()
    tasks = (
        delayed(attempt)(families[i % len(families)], options.seed, i, i // len(families)) for i in range(options.count)
    )
    tally = {family: Counter() for family in families}
    for family, outcome, report in Parallel(options.jobs, return_as="generator")(tasks):
        tally[family][outcome] += 1
        if report:
            print(report, flush=True)
    for family, outcomes in tally.items():
        print(f"{family:22}", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    failures = sum(outcomes["DISAGREED"] for outcomes in tally.values())
    print(f"{options.count} instances, {failures} disagreements, {time.perf_counter() - start:.0f} s")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
