"""The manual's examples work, its links lead somewhere, and its flags are the command's.

Each page is run from top to bottom in an empty folder: its Python blocks in one namespace, and the `pathtrace` and
`scripts/run` lines of its shell blocks through the command. A command is only parsed if its block
follows the comment `<!-- slow -->`, or if it reads one of two public tables that the repository does not hold.
No PDF that a page writes has a Type 3 font.
"""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer
from sklearn.datasets import load_diabetes

from pathtrace.cli import main
from pathtrace.cli.app import commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC_DATA = ROOT.parent / "shared" / "data"
PUBLIC_TABLES = {"nile.csv", "prostate.csv"}
BLOCK = re.compile(r"^(<!-- slow -->\s*)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?(?:pathtrace|scripts/run) +([^#\s].*)", re.MULTILINE)
LINK = re.compile(r"""(?:\]\(|src="|href="|^\[[^]]+\]: +)(?!\w+:)([^)"\s]+)""", re.MULTILINE)
FLAG = re.compile(r"--\w[\w-]*")
OUTPUT_FLAGS = {"--out", "--output", "--rows", "--export", "--save", "--plot", "--coefficients"}


def find_table(name):
    """Put the table in the working folder, if it is one that the tests can get."""
    if name == "diabetes.csv" and not Path(name).exists():
        load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "y"}).to_csv(name, index=False)
    if not Path(name).exists() and (PUBLIC_DATA / name).is_file():
        shutil.copyfile(PUBLIC_DATA / name, name)
    assert Path(name).exists() or name in PUBLIC_TABLES, f"no reader of the manual has {name}"
    return Path(name).exists()


def run_command(line, slow):
    words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
    inputs = [word for flag, word in pairwise(words) if word.endswith(".csv") and flag not in OUTPUT_FLAGS]
    if slow or not all(map(find_table, inputs)):
        # Unlike --help, this checks the arguments and the flags' values as a run would.
        commands().commands[words[0]].make_context(words[0], words[1:])
        return
    assert main(words) == 0, line
    assert all(Path(word).stat().st_size for flag, word in pairwise(words) if flag in OUTPUT_FLAGS), line


@pytest.mark.parametrize("line", ["trace", "trace lasso a.csv", "trace fused-lasso a.csv --jobs two", "survey --nope"])
def test_a_command_that_is_not_run_must_still_be_well_formed(line):
    with pytest.raises(typer.TyperException):
        run_command(line, slow=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    blocks = list(BLOCK.finditer(text))
    assert 2 * len(blocks) == text.count("```"), "a block is indented or left open, and so would not be run"
    for block in blocks:
        slow, language, code = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))  # so that a traceback gives the page's own line
            exec(compile(padding + code, page, "exec"), namespace)
        elif language in ("sh", "bash", "shell", "console", ""):
            for line in COMMAND.findall(code.replace("\\\n", " ")):
                run_command(line, slow)
    plt.close("all")
    assert [path.name for path in tmp_path.glob("*.pdf") if b"/Type3" in path.read_bytes()] == []


def headings(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def broken_links(page):
    """The relative links and images that lead to no file, or to no heading, or to a heading that the page has twice."""
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target in LINK.findall(prose):
        name, _, heading = target.partition("#")
        file = page.parent / name if name else page
        if not file.exists() or (heading and headings(file).count(heading) != 1):
            yield target


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Once\n## Twice\n## Twice\n[good](#once) [`good`](page.md#once) [outside](https://example.org)\n"
        '[a](gone.md) [`b`](page.md#gone) [c](#twice) <img src="gone.png"> <a href="gone.pdf">\n[d]: gone.csv\n'
    )
    assert list(broken_links(page)) == ["gone.md", "page.md#gone", "#twice", "gone.png", "gone.pdf", "gone.csv"]


def test_the_pages_that_the_code_names_exist():
    sources = [file for folder in ("pathtrace", "scripts", "tests") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in sources for name in re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8"))}
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_readme_lists_every_page():
    index = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in index] == []


def flags_of_the_command():
    parsers = [commands(), *commands().commands.values()]
    return {flag for parser in parsers for one in parser.params for flag in one.opts if flag.startswith("--")}


def test_every_flag_is_in_the_manual():
    manual = set(FLAG.findall("".join(page.read_text(encoding="utf-8") for page in PAGES)))
    assert flags_of_the_command() - manual == set()


def test_every_flag_in_a_table_of_the_manual_exists():
    lines = [line for page in PAGES for line in page.read_text(encoding="utf-8").splitlines()]
    tabled = {flag for line in lines if line.startswith("|") for flag in FLAG.findall(line)}
    assert tabled - flags_of_the_command() == set()
