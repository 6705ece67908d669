"""The package keeps to the layout that its docs give."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_imports_run_one_way():
    page = (ROOT / "docs/development.md").read_text().split("## Layout")[1].split("##")[0]
    cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    order = re.findall(r"`(\w+)/?`", " ".join(cells))
    upward = set()
    for file in (ROOT / "sklip").rglob("*.py"):
        place = file.relative_to(ROOT / "sklip").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sklip."):
                other = node.module.split(".")[1]
                if not place.startswith("__") and order.index(other) > order.index(place):
                    upward.add((place, node.module))
    assert upward == {("io", "sklip.roi._check")}
