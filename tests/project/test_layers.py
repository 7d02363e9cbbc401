"""The package keeps the shape that docs/architecture.md gives it."""

import ast
import inspect
import re
from collections import Counter
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import pytest

import pathtrace as pt
from pathtrace import estimators, experiments

ROOT = Path(__file__).parents[2]
PACKAGE = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text(encoding="utf-8")
    for path in (ROOT / "pathtrace").rglob("*.py")
}


@cache
def all_nodes(source):
    return list(ast.walk(ast.parse(source)))


def nodes(source, kind):
    return [node for node in all_nodes(source) if isinstance(node, kind)]


def imports(sources):
    """The modules that each one imports: at its top, inside a function, or only for types."""
    graph = {}
    for module, source in sources.items():
        named = [(node.module, alias.name) for node in nodes(source, ast.ImportFrom) for alias in node.names]
        targets = {f"{home}.{name}" if f"{home}.{name}" in sources else home for home, name in named}
        targets |= {alias.name for node in nodes(source, ast.Import) for alias in node.names}
        graph[module] = targets & set(sources)
    return graph


def upward_imports(sources):
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
    rows = [re.findall(r"`(\w+)[/.]", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    depths = {name: place for place, names in enumerate(rows) for name in names} | {"__main__": 0, "": 0}

    def depth(module):
        return depths[[*module.split("."), ""][1]]

    return [(module, to) for module, targets in imports(sources).items() for to in targets if depth(to) < depth(module)]


def circle(sources):
    try:
        TopologicalSorter(imports(sources)).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in ("_asdict", "_replace", "_fields", "_make")


def foreign_underscores(sources):
    """Private names that a module imports, or uses without defining. A subclass may not use its parent's either."""
    defined, used = {}, {}
    for module, source in sources.items():
        stored = [node for node in nodes(source, ast.Attribute | ast.Name) if isinstance(node.ctx, ast.Store)]
        defined[module] = {getattr(node, "attr", None) or node.id for node in stored}
        defined[module] |= {node.name for node in nodes(source, ast.FunctionDef | ast.ClassDef)}
        used[module] = {node.attr for node in nodes(source, ast.Attribute)} - defined[module]
        used[module] |= {alias.name for node in nodes(source, ast.ImportFrom) for alias in node.names}
    ours = set().union(*defined.values())
    return [(module, name) for module, names in used.items() for name in sorted(names & ours) if is_private(name)]


def shared_class_names(sources):
    counts = Counter(node.name for source in sources.values() for node in nodes(source, ast.ClassDef))
    return [name for name, count in counts.items() if count > 1]


RULES = [upward_imports, circle, foreign_underscores, shared_class_names]


@pytest.mark.parametrize("rule", RULES)
def test_the_package_keeps_the_rule(rule):
    assert rule(PACKAGE) == []


@pytest.mark.parametrize(
    ("rule", "first", "second"),
    [
        (upward_imports, "from pathtrace.cli import app", ""),
        (circle, "from pathtrace.io.second import g", "def f():\n    from pathtrace.io import first"),
        (foreign_underscores, "from pathtrace.io.second import _f", "def _f(): ..."),
        (foreign_underscores, "thing._hidden", "class Thing:\n    def f(self):\n        self._hidden = 1"),
        (shared_class_names, "class Thing: ...", "class Thing: ..."),
    ],
)
def test_a_breach_is_noticed(rule, first, second):
    assert rule({"pathtrace.io.first": first, "pathtrace.io.second": second, "pathtrace.cli.app": ""})


def test_the_tests_mirror_the_package():
    """The exceptions are tests of the whole product, of the project's files, and of the tests' own oracle."""
    for path in (ROOT / "tests").rglob("test_*.py"):
        folders = path.relative_to(ROOT / "tests").parts[:-1]
        home = ".".join(["pathtrace", *(folders or [path.stem.removeprefix("test_")])])
        assert home in PACKAGE or folders in (("whole",), ("project",), ("oracle",)), path


def test_no_public_signature_says_any():
    public = [getattr(home, name) for home in (pt, pt.bounds, experiments) for name in home.__all__]
    public += [estimators.ExactElasticNetCV, *(f for _, f in inspect.getmembers(pt.datasets, inspect.isfunction))]
    manual = (Path(pt.__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    functions = [
        function
        for thing in public
        for name, function in (inspect.getmembers(thing) if inspect.isclass(thing) else [("", thing)])
        if inspect.isfunction(function) and function.__module__.startswith("pathtrace")
        if name in ("", "__init__") or re.search(rf"\.{name}\b", manual)
    ]
    vague = {f.__qualname__ for f in functions if any(t is Any for t in f.__annotations__.values())}
    assert len(functions) > 50 and vague == set()
