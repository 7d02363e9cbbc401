"""Time pathtrace beside its peers, checking the counts in the same run, and print a Markdown table.

    pip install ".[benchmark]"
    python scripts/benchmark.py [SECTION ...] [--data FOLDER]

The sections are the modules of scripts/benchmarks that define `rows`. All run by default but `largest`.
Keep the machine quiet while it runs.
"""

import argparse
import os
from importlib import import_module

SECTIONS = (
    "boxes",
    "counts",
    "planes",
    "paths",
    "structured",
    "general",
    "published",
    "rational",
    "changes",
    "proofs",
    "tuning",
    "local",
    "startup",
    "scaling",
)
LONG = ("largest",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS + LONG)}")
    parser.add_argument("--data", metavar="FOLDER", help="the folder of mpqp.json and biobjective.json")
    options = parser.parse_args()
    sections = options.sections or SECTIONS
    if unknown := set(sections) - {*SECTIONS, *LONG}:
        parser.error(f"there is no section {', '.join(unknown)}")
    # One thread for every library, which each reads when it is first imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    import_module("warm").warm()
    print("| workload | measured | target |\n|---|---|---|")
    for section in sections:
        arguments = [options.data] if section in ("published", "rational") else []
        for row in import_module(f"benchmarks.{section}").rows(*arguments):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
