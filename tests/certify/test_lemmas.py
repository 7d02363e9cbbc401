"""The bounds are all in one package, the manual proves each, and the compiler keeps to their hypotheses."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "pathtrace").rglob("*.py")}
FUNCTIONS = [
    (path, node) for path, text in SOURCES.items() for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)
]


def test_each_bound_is_named_by_its_lemma_and_each_lemma_has_a_bound():
    sections = (ROOT / "docs" / "error-analysis.md").read_text(encoding="utf-8").split("### Lemma ")[1:]
    lemmas = {section.partition(":")[0]: section for section in sections}
    cited = [(re.match(r"Lemma (\d+\.\d+)\.", ast.get_docstring(node) or ""), node.name) for _, node in FUNCTIONS]
    assert {match[1] for match, _ in cited if match} == set(lemmas)
    assert [name for match, name in cited if match and f"`{name}`" not in lemmas[match[1]]] == []


def test_no_safety_constant_is_left_outside_the_package():
    constant = re.compile(r"\bUNIT\b|\bUNDERFLOW\b|\bgamma\(|\.(eps|tiny)\b(?<!self\.eps)|5e-324|\b0\.99 \*|\b1\.01 \*")
    outside = (path for path, text in SOURCES.items() if path.parent.name != "certify" and constant.search(text))
    assert [path.name for path in outside] == []


def test_only_sums_of_products_may_be_reassociated():
    summations = [node for _, node in FUNCTIONS if "summation" in map(ast.unparse, node.decorator_list)]
    allowed = {"range", "len", "abs", "_combine", *(node.name for node in summations)}  # which is compiled as one
    assert summations
    for summation in summations:
        parts = list(ast.walk(summation))
        assert not any(isinstance(part, ast.Div | ast.Pow) for part in parts), summation.name
        assert {ast.unparse(part.func) for part in parts if isinstance(part, ast.Call)} <= allowed, summation.name
