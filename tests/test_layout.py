"""The package keeps to the layout that its docs give."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imports():
    """Yield the parts of each module's name, and of each of ours that it imports."""
    for file in (ROOT / "sklip").rglob("*.py"):
        here = file.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sklip."):
                for name in node.names:
                    module = name.name.startswith("_")
                    yield here, (*node.module.split("."), *[name.name] * module)


def test_imports_run_one_way():
    page = (ROOT / "docs/development.md").read_text().split("## Layout")[1].split("##")[0]
    cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    order = re.findall(r"`(\w+)/?`", " ".join(cells))
    ours = [(a, b) for a, b in imports() if not a[1].startswith("__")]
    assert len(ours) > 200
    assert [(a, b) for a, b in ours if order.index(b[1]) > order.index(a[1])] == []


def test_a_package_is_entered_by_its_init():
    private = [(a, b) for a, b in imports() if len(b) > 2 and b[-1].startswith("_")]
    assert [(a, b) for a, b in private if a[: len(b) - 1] != b[:-1]] == []
