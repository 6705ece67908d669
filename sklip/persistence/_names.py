"""The names under which classes are saved. They are public ones, so that any module can move."""

import importlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

_PUBLIC = ("sklip", "sklip.hmm", "sklip.roi", "sklip.metrics")

#: One value in the description that skops writes of a model.
Node = dict[str, Any]


def nodes(tree: Any) -> Iterator[Node]:
    """Yield every node of a description, parents first. A node may be changed as it is yielded."""
    if isinstance(tree, dict) and isinstance(tree.get("__module__"), str):
        yield tree
    if isinstance(tree, dict | list):
        for part in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(part)


def edited(payload: bytes, edit: Callable[[Node], None]) -> bytes:
    """Return a skops file with ``edit`` applied to each node."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(payload)) as old, zipfile.ZipFile(out, "w") as new:
        schema = json.loads(old.read("schema.json"))
        for node in nodes(schema):
            edit(node)
        for name in old.namelist():
            new.writestr(name, json.dumps(schema) if name == "schema.json" else old.read(name))
    return out.getvalue()


def name_publicly(node: Node) -> None:
    """Name one of our classes or functions by the place from which users import it."""
    if node["__module__"].startswith("sklip."):
        homes = (m for m in _PUBLIC if node["__class__"] in importlib.import_module(m).__all__)
        node["__module__"] = next(homes, node["__module__"])


def is_ours(name: str) -> bool:
    """Tell our public classes from all else, such as our functions, which may write files."""
    module, _, attribute = name.rpartition(".")
    if module not in _PUBLIC or attribute not in (home := importlib.import_module(module)).__all__:
        return False
    return isinstance(getattr(home, attribute), type) or attribute == "word_error_rate"
