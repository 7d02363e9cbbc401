"""What a venue asks of a figure: its width, its fonts, and that it survives greyscale."""

import io
import pickle
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages

import pathtrace as pt
from pathtrace.cli import main
from pathtrace.plotting import paper, save
from pathtrace.plotting.style import FILLS, new_figure, plain

SIGNAL = pt.FusedLasso(None, [0, 5, 4], None, [1, 4, 4])


@pytest.fixture(scope="module")
def part():
    return pt.trace(SIGNAL, pt.Box(0, [4, 1.5]))


@pytest.fixture(autouse=True)
def settings_are_left_alone():
    plt.switch_backend("agg")
    before = dict(dict.items(mpl.rcParams))
    assert before["pdf.fonttype"] == 3
    yield
    plt.close("all")
    assert dict(dict.items(mpl.rcParams)) == before


def families(pdf):
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    return set(re.findall(rb"/BaseFont /(?:[A-Z]{6}\+)?(STIX|\w+)", pdf))


def written(savefig):
    savefig(file := io.BytesIO(), format="pdf")
    return file.getvalue()


def test_a_plain_savefig_embeds_one_truetype_family(part):
    assert families(written(part.plot(labels=True, equations=True).ax.figure.savefig)) == {b"STIX"}


def test_own_axes_keep_their_font_and_get_truetype(part):
    figure = plt.figure()
    part.plot(figure.subfigures(1, 2)[0].add_subplot(), "support", labels=True)
    assert families(written(plt.savefig)) == {b"DejaVuSans"}
    assert families(written(pickle.loads(pickle.dumps(figure)).savefig)) == {b"DejaVuSans"}


def test_pdf_pages_are_truetype_in_the_style_and_consistent_outside_it(part):
    def pages(figure, save_page):
        with PdfPages(file := io.BytesIO(), metadata={"CreationDate": None}) as book:
            save_page(figure, book)
        return file.getvalue()

    def as_usual(figure, book):
        book.savefig(figure)

    with paper():
        assert families(pages(part.plot().figure, as_usual)) == {b"STIX"}
    unhooked = pages(part.plot().figure, lambda figure, book: type(figure).savefig(figure, book, format="pdf"))
    assert pages(part.plot().figure, as_usual) == unhooked


@pytest.mark.slow
def test_the_command_and_the_committed_figures(part, tmp_path):
    part.save(tmp_path / "saved")
    for name in ("map.pdf", "map.tex"):
        assert main(["plot", str(tmp_path / "saved"), str(tmp_path / name)]) == 0
    assert (tmp_path / "map.tex").read_text().startswith(r"\begin{tikzpicture}")
    for path in [tmp_path / "map.pdf", *(Path(__file__).parents[2] / "figures").glob("*.pdf")]:
        assert families(path.read_bytes()) == {b"STIX"}, path.name


@pytest.mark.parametrize(("size", "inches"), [((), (3.25, 2.8)), (("page", 2), (6.75, 2)), ((4,), (4, 3))])
def test_widths(part, size, inches):
    with paper(*size):
        figures = [part.plot().figure, plt.figure()]
    assert [tuple(figure.get_size_inches()) for figure in figures] == [inches] * 2


@pytest.mark.parametrize("size", [("poster",), (0,), (np.nan,), ([3],), ("page", -1)])
def test_bad_sizes(size):
    with pytest.raises(pt.InputError, match="inches"):
        paper(*size)


def test_fills_stay_apart_in_greyscale():
    rgb = mpl.colors.to_rgba_array(FILLS)[:, :3]
    luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)
    for lightness in (116 * np.cbrt(luminance) - 16, rgb @ (29.9, 58.7, 11.4)):
        assert min(abs(a - b) for a, b in combinations(lightness, 2)) > 6.5


def test_tikz_has_each_region_where_the_map_has_it(part, tmp_path):
    with paper():
        display = part.plot(labels=True)
    save(display.figure, tmp_path / "map.tex")
    text = (tmp_path / "map.tex").read_text(encoding="ascii")
    assert "rectangle (234.00,201.60);" in text and r"{$\alpha_{1}$}" in text and "{($+$, $-$)}" in text
    assert text.count("{") == text.count("}") and "mathdefault" not in text
    fills = re.findall(r"\\path\[fill=.*width=0.10bp.*\]([^;]*);", text)
    for region, fill in zip(part.regions, fills, strict=True):
        points = np.array(re.findall(r"\((.*?),(.*?)\)", fill), dtype=float) * display.figure.dpi / 72
        corners = display.ax.transData.inverted().transform(points)
        assert np.abs(region.polygons()[0][:, None] - corners).max(axis=2).min(axis=1).max() < 1e-3


def test_tikz_escapes_names_and_refuses_what_it_cannot_draw(tmp_path):
    figure = new_figure()
    figure.text(0, 0, plain(r"a_1 & 5% $x$ \input"))
    save(figure, tmp_path / "a.tex")
    assert r"{a\_1 \& 5\% $\$$x$\$$ \textbackslash{}input}" in (tmp_path / "a.tex").read_text()
    figure.add_subplot().imshow([[0, 1]])
    with pytest.raises(pt.InputError, match="save it as PDF"):
        save(figure, tmp_path / "a.tex")


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdffonts")), reason="needs TeX and poppler")
def test_latex_sets_the_picture_with_no_type_3_font(part, tmp_path):
    figure = part.plot(labels=True, equations=True).figure
    figure.suptitle(plain('âge_1 & "λ ≥ Δ" 5% $µ° <a|b> \\ ^~#'))
    save(figure, tmp_path / "map.tex")
    source = r"\documentclass{article}\usepackage{tikz}\begin{document}\input{map.tex}\end{document}"
    (tmp_path / "paper.tex").write_text(source)
    for command in (["pdflatex", "-halt-on-error", "paper.tex"], ["pdffonts", "paper.pdf"]):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60)
        assert done.returncode == 0, done.stdout
    assert "Type 1" in done.stdout and "Type 3" not in done.stdout
