"""Figures' files, and users' text in them."""

import matplotlib as mpl
import pytest

from pathtrace.errors import InputError
from pathtrace.plotting.style import new_figure, plain, save, styled


def figure_with(text):
    with styled():
        figure = new_figure(2, 1)
        figure.text(0.1, 0.5, text)
    return figure


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")])
def test_same_figure_is_the_same_file_and_settings_are_untouched(tmp_path, name, start):
    before, contents = mpl.rcParams.copy(), []
    for _ in range(2):
        save(figure_with(r"$\alpha$"), tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    assert contents[0].startswith(start)
    assert contents[0] == contents[1]
    assert b"/Type3" not in contents[0]
    assert dict.items(mpl.rcParams) == dict.items(before)


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.pdf or \.svg"):
        save(new_figure(), tmp_path / "map")


@pytest.mark.parametrize("name", ["cost ($) per $1k", r"$\nonsense{$", r"a\$b", "[bold]x_1^2", "=A1"])
def test_names_are_drawn_letter_for_letter(tmp_path, name):
    with mpl.rc_context({"svg.fonttype": "none"}):
        save(figure_with(plain(name)), tmp_path / "a.svg")
    assert f">{name}</text>" in (tmp_path / "a.svg").read_text()
