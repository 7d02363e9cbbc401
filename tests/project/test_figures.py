import runpy
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from pathtrace import bounds

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "scripts" / "figures.py"


def test_every_recipe_has_its_three_files(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    names = runpy.run_path(str(SCRIPT))["recipes"]()
    assert {f"{name}.{kind}" for name in names for kind in ("pdf", "png", "csv")} <= {
        path.name for path in (ROOT / "figures").iterdir()
    }


@pytest.mark.slow
def test_a_rebuilt_figure_has_the_committed_numbers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    monkeypatch.setattr("sys.argv", [SCRIPT.name, "small-partition", "--folder", str(tmp_path)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    rebuilt, committed = (pd.read_csv(folder / "small-partition.csv") for folder in (tmp_path, ROOT / "figures"))
    assert set(rebuilt.itertuples(index=False)) == set(committed.itertuples(index=False))
    assert (tmp_path / "small-partition.pdf").read_bytes().startswith(b"%PDF")


def test_the_findings_state_what_the_figures_measured():
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    counts, limits = (pd.read_csv(ROOT / "figures" / name) for name in ("counts.csv", "bounds.csv"))
    for problem, d in [("elastic-net", 40), ("fused-lasso", 12)]:
        row = limits[(limits.problem == problem) & (limits.d == d)].iloc[0]
        for columns in (["order_6.1", "order_4.1", "order_7.2_worst"], ["pdim_worst", "pdim_measured", "pdim_lower"]):
            assert " | ".join([f"d = {d}", *(f"{value:,.0f}" for value in row[columns])]) in page
        sample, ceilings = counts[counts.family.str.startswith(problem) & (counts.d == d)], bounds.ceilings(problem, d)
        gap = partial(bounds.measured_gap, 1, 10**5, 0.05, ceilings.p, 2 * ceilings.sharp.Delta_path)
        Lambda, n = (sample.M_path_max + sample.T_path_max).max(), sample.instances.sum()
        assert f"{gap(sum(ceilings.sharp[:2])):#.3g} | {n} | {gap(Lambda, n):#.3g} | {gap(Lambda):#.3g} |" in page


def test_the_findings_state_what_was_learned_for_each_edge():
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    table = pd.read_csv(ROOT / "figures" / "spatial-weights.csv")
    assert set(table.nsmallest(3, "weight").edge) == {10, 25, 40}
    assert (table.tuned < table.common)[table.N >= 8].all()
    assert f"reach {table.tuned[table.N == 64].mean():.2f} at N = 64" in page
    assert f"stays at {table.common[table.N >= 16].mean():.2f}" in page
    for bound in (bounds.fused_lasso(50), bounds.denoising(50)):
        assert f"by {bound.pdim:,}" in page and f"{bounds.sample_size(1, 0.1, 0.05, bound).N:,}" in page
