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


@cache
def depths():
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
    rows = [re.findall(r"`(\w+)[/.]", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    return {name: place for place, names in enumerate(rows) for name in names} | {"__main__": 0, "": 0}


def depth(module):
    return depths()[[*module.split("."), ""][1]]


def upward_imports(sources):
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


def engines_named_above_methods(sources):
    """Of `geometry/`, the layers above may know the interface, and what is written on top of it."""
    allowed = {f"pathtrace.geometry.{name}" for name in ("base", "formulas", "search_tree")}
    return [
        (module, to)
        for module, targets in imports(sources).items()
        if depth(module) < depth("pathtrace.methods")
        for to in targets - allowed
        if to.startswith(("pathtrace.engines", "pathtrace.geometry"))
    ]


def annotations(body):
    """Those of all that a module or a class offers to others, with the names that they belong to."""
    for node in body:
        if isinstance(node, ast.AnnAssign) and not is_private(name := ast.unparse(node.target)):
            yield name, node.annotation
        elif isinstance(node, ast.ClassDef) and not is_private(node.name):
            yield from annotations(node.body)
        elif isinstance(node, ast.FunctionDef) and not is_private(node.name):
            arguments = [child for child in ast.walk(node.args) if isinstance(child, ast.arg)]
            yield from ((node.name, argument.annotation) for argument in arguments if argument.annotation)
            yield node.name, node.returns


def vague_interfaces(sources):
    """`Any`, or an array that does not say what it holds, in a module that another package imports."""
    graph = imports(sources)
    shared = {to for module, targets in graph.items() for to in targets if to.split(".")[:2] != module.split(".")[:2]}
    vague = re.compile(r"\b(Any|ndarray|NDArray(?!\[))\b")
    return [
        (module, name)
        for module in sorted(shared)
        for name, annotation in annotations(all_nodes(sources[module])[0].body)
        if annotation is None or vague.search(ast.unparse(annotation))
    ]


@cache
def glossary():
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Glossary")[1].split("\n## ")[0]
    return re.findall(r"^\| \*\*([^*]+)\*\*", table, re.MULTILINE)


def terms_outside_the_glossary(sources):
    """A docstring brings a term in by setting it between stars."""
    known = {form for term in glossary() for form in (term, f"{term}s")}
    return [
        (module, term)
        for module, source in sources.items()
        for node in nodes(source, ast.Constant)
        for term in re.findall(r"(?<![\w*)])\*([a-z][a-z -]*[a-z])\*(?![\w*])", str(node.value))
        if term not in known
    ]


def files_with(word):
    return [module for module, source in PACKAGE.items() if word in source]


RULES = [
    upward_imports,
    circle,
    foreign_underscores,
    shared_class_names,
    engines_named_above_methods,
    vague_interfaces,
    terms_outside_the_glossary,
]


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
        (terms_outside_the_glossary, '"""A *tessera* is a polygon."""', ""),
    ],
)
def test_a_breach_is_noticed(rule, first, second):
    assert rule({"pathtrace.io.first": first, "pathtrace.io.second": second, "pathtrace.cli.app": ""})


@pytest.mark.parametrize("below", ["pathtrace.engines.line.homotopy", "pathtrace.geometry.paths"])
def test_a_reach_past_the_methods_is_noticed(below):
    assert engines_named_above_methods({"pathtrace.problems.new": f"from {below} import f", below: ""})
    assert not engines_named_above_methods({"pathtrace.methods": f"from {below} import f", below: ""})


@pytest.mark.parametrize(
    ("source", "is_vague"),
    [
        ("def f(x: FloatArray) -> NDArray[np.bytes_]: ...", False),
        ("def f(x: dict[str, Any]) -> None: ...", True),
        ("def f(*rows: np.ndarray) -> None: ...", True),
        ("class Thing:\n    def f(self) -> NDArray: ...", True),
        ("class Thing:\n    values: Any", True),
    ],
)
def test_a_vague_interface_is_noticed(source, is_vague):
    sources = {"pathtrace.io.first": source, "pathtrace.cli.app": "from pathtrace.io import first"}
    assert bool(vague_interfaces(sources)) == is_vague


def test_each_term_has_one_entry():
    assert len(glossary()) == len(set(glossary())) > 0


def test_few_files_ask_which_kind_of_law_they_have():
    assert len(files_with("is_curved")) <= 4
    assert len(files_with(".numerical")) <= 6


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
