"""Imports point down the table of layers in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_down():
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
    rows = [re.findall(r"`(\w+)[/.]", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    depth = {name: place for place, names in enumerate(rows) for name in names}
    upward = []
    for path in (ROOT / "pathtrace").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pathtrace") and not layer.startswith("__"):
                targets = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(path.name, target) for target in targets if depth[target] < depth[layer]]
    assert upward == []
