import runpy
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "scripts" / "figures.py"


def test_every_recipe_has_its_three_files(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    names = runpy.run_path(str(SCRIPT))["recipes"]()
    assert {f"{name}.{kind}" for name in names for kind in ("pdf", "png", "csv")} <= {
        path.name for path in (ROOT / "figures").iterdir()
    }


def test_a_rebuilt_figure_has_the_committed_numbers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    monkeypatch.setattr("sys.argv", [SCRIPT.name, "small-partition", "--folder", str(tmp_path)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    rebuilt, committed = (pd.read_csv(folder / "small-partition.csv") for folder in (tmp_path, ROOT / "figures"))
    assert set(rebuilt.itertuples(index=False)) == set(committed.itertuples(index=False))
    assert (tmp_path / "small-partition.pdf").read_bytes().startswith(b"%PDF")
