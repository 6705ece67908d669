"""Models in one file that runs no code when it is opened.

It is a zip file of ``sklip.json``, which holds the format's number, and ``model.skops``.
"""

import functools
import importlib
import json
import os
import stat
import sys
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning

from sklip import __version__
from sklip.exceptions import MissingFileError, ReadError, SklipError
from sklip.persistence._audit import ALLOWED, contents, has_unsound_tree
from sklip.persistence._migrations import FORMAT, upgrade_node, upgrade_state
from sklip.persistence._names import edited, is_ours, name_publicly

# The presets hold these. Tests open them as older versions of scikit-learn saved them.
_PORTABLE = "FeatureUnion|LabelBinarizer|Pipeline|RidgeClassifier"


def _skops() -> Any:
    """Import skops, without PyTorch and Dask.

    To list scikit-learn's estimators, skops imports every module of it that it can. Those that
    wrap other array libraries hold none, and take seconds.
    """
    wrappers = {f"sklearn.externals.array_api_compat.{name}" for name in ("cupy", "dask", "torch")}
    hidden: dict[str, Any] = dict.fromkeys(wrappers - set(sys.modules))
    sys.modules.update(hidden)
    try:
        return importlib.import_module("skops.io")
    finally:
        for name in hidden:
            sys.modules.pop(name, None)


def _copy_access(old: os.stat_result, file: Path) -> None:
    """Give a file the mode and the group of the one that it will replace."""
    mode = stat.S_IMODE(old.st_mode)
    if file.stat().st_gid != old.st_gid:
        try:
            os.chown(file, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # What one group was allowed must not pass to another.
    file.chmod(mode)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator, a Pipeline or a search to one file.

    The file is replaced only once the new one is whole, and keeps its permissions. It holds no
    training video or audio.

    Parameters
    ----------
    model : estimator
    path : str or path
    """
    try:
        payload, target = edited(_skops().dumps(model), name_publicly), Path(os.path.realpath(path))
    except (RecursionError, TypeError) as error:
        raise SklipError(
            "the model holds something that skops cannot write, such as a generator for"
            " cv, or a request for metadata routing.",
            "Take that out, or use joblib.dump.",
            source=path,
        ) from error
    if not target.parent.is_dir():
        raise MissingFileError("its folder does not exist.", "Make it first.", source=path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    old = target.stat() if target.exists() else None
    mode = 0o600 if old else 0o666
    try:
        with open(partial, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr("sklip.json", json.dumps({"format": FORMAT, "sklip": __version__}))
                archive.writestr("model.skops", payload)
            file.flush()
            os.fsync(file.fileno())
        if old:
            _copy_access(old, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> Any:
    """Open a file that `save` wrote. No code in it is run.

    Parameters
    ----------
    path : str or path
    trusted : list of classes, functions or their full names
        What the model may hold beside sklip's, scikit-learn's and numpy's own types.

    Returns
    -------
    estimator
        Any ``memory`` in it is set to None, because a cache folder holds pickles.
    """
    if not os.path.isfile(path):
        raise MissingFileError("there is no such file.", "Check the path.", source=path)
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("sklip.json"))
            newer = header["format"] > FORMAT
            payload = b"" if newer else archive.read("model.skops")
        if header["format"] < 3:
            payload = edited(payload, upgrade_node)
        types = [] if newer else _skops().get_untrusted_types(data=payload)
    except zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError:
        raise ReadError(
            "it is damaged, or was not written by sklip.save.",
            "Copy or save it again.",
            source=path,
        ) from None
    if newer:
        raise ReadError(
            f"its format, {header['format']}, is newer than this sklip.", "Upgrade.", source=path
        )
    named = {t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in trusted}
    if refused := [t for t in types if not (t in named or ALLOWED.fullmatch(t) or is_ours(t))]:
        raise ReadError(
            "it holds types that are not known to be safe.",
            f"If you trust them, open it with sklip.load(path, trusted={refused}).",
            source=path,
        )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", rf".* ({_PORTABLE}) ", InconsistentVersionWarning)
            model = _skops().loads(payload, trusted=types)
    except (KeyError, TypeError, ValueError) as error:
        raise ReadError(
            "it is damaged, or holds a part that this version of scikit-learn cannot"
            f" rebuild ({error}).",
            "Open it with the version that saved it, or train it again.",
            source=path,
        ) from error
    for item in list(contents(model)):
        upgrade_state(item, header["format"])
        if has_unsound_tree(item):
            raise ReadError(
                "it holds a decision tree with impossible indices, which could crash Python.",
                "It was damaged or tampered with. Get another copy, or train it again.",
                source=path,
            )
        if hasattr(item, "get_params") and "memory" in getattr(item, "__dict__", ()):
            item.memory = None
    return model
