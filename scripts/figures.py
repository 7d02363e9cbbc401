"""Rebuild figures/ from seeds: each figure as PDF and PNG, with the numbers that it plots as CSV.

Every module of `figure_parts` has a dict `FIGURES`, from a file's stem to a function that returns a figure and a table.
"""

import argparse
import pkgutil
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure
from pandas import DataFrame

from pathtrace.plotting.style import save, styled

Recipe = Callable[[], tuple[Figure, DataFrame]]

HERE = Path(__file__).resolve().parent


def recipes() -> dict[str, Recipe]:
    modules = (
        import_module(f"figure_parts.{part.name}") for part in pkgutil.iter_modules([str(HERE / "figure_parts")])
    )
    return {name: recipe for module in modules for name, recipe in module.FIGURES.items()}


def build(recipe: Recipe, stem: Path) -> None:
    with styled():
        figure, table = recipe()
    for suffix in (".pdf", ".png"):
        save(figure, stem.with_suffix(suffix))
    table.to_csv(stem.with_suffix(".csv"), index=False, float_format="%.8g", lineterminator="\n")


def main() -> None:
    known = recipes()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "figures", help="where to write")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no figure {min(unknown)!r}: choose from {', '.join(known)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or known:
        start = time.perf_counter()
        build(known[name], options.folder / name)
        print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
