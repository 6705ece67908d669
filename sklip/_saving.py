"""Models in one file that runs no code when it is opened.

It is a zip file of ``sklip.json``, which holds the format's number, and ``model.skops``. The
module and attribute names of what is saved are part of the format. Adding an attribute needs a
new number, and a class attribute that stands in for it in older models. Renaming one needs a new
number, and a migration here.
"""

import functools
import importlib
import json
import os
import re
import stat
import sys
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np

from sklip import __version__
from sklip.exceptions import MissingFileError, ReadError, SklipError

FORMAT = 2
# Beside what skops trusts by itself. All of it only holds data, or computes on what it is given.
_ALLOWED = re.compile(
    r"""builtins\.range
    | numpy\.dtype
    | numpy\.ma\.(core\.)?MaskedArray
    | pathlib\.(_local\.)?(Posix|Windows)Path
    | sklearn\.model_selection\._split\.[A-Z]\w+
    | sklearn\.metrics\._scorer\._(Passthrough|Multimetric)?Scorer
    | sklearn\.metrics\._(classification|ranking)\.[a-z]\w+_(score|loss)
    | sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest
    | sklearn\.utils\._bunch\.Bunch
    | sklearn\.tree\._tree\.Tree
    | sklearn\._loss\.(loss|link)\.[A-Z]\w+
    | (sklearn\._loss\.)?_loss\.Cy\w+
    | sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)
    | sklip\.metrics\.word_error_rate""",
    re.VERBOSE,
)
_OUR_DATA = {"Face", "Mixtures", "Stream", "Topology", "Word"}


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


def _is_ours(name: str) -> bool:
    """Tell our estimators, detectors and data from our functions, which may write files."""
    from sklearn.base import BaseEstimator

    from sklip.roi import FaceDetector

    module, _, attribute = name.rpartition(".")
    if not module.startswith("sklip.") or module == "sklip.__main__":
        return False
    try:
        found = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    if not isinstance(found, type) or found.__module__ != module:
        return False
    return issubclass(found, BaseEstimator | FaceDetector) or attribute in _OUR_DATA


def _contents(model: Any) -> Iterator[Any]:
    """Yield everything that a loaded model holds, at any depth and inside objects of any type."""
    waiting, seen = [model], {}  # Holding what is seen keeps its id from being used again.
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type):
            continue
        seen[id(item)] = item
        yield item
        if isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple | set | frozenset):
            waiting += item
        elif isinstance(item, np.ndarray) and item.dtype.hasobject:
            waiting.append(np.asarray(item).tolist())
        elif isinstance(item, functools.partial):
            waiting += [item.func, item.args, item.keywords]
        elif isinstance(item, MethodType):
            waiting.append(item.__self__)
        waiting.append(getattr(item, "__dict__", None))


def _is_sound(tree: Any) -> bool:
    """Tell whether every walk down a scikit-learn Tree ends, inside its nodes and features."""
    if not 0 < tree.node_count == tree.capacity:  # Its arrays are cut to the count that it claims.
        return False
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.array([tree.children_left[inner], tree.children_right[inner]])
    features = tree.feature[inner]
    return bool(
        (children > inner).all()
        and np.array_equal(np.sort(children, axis=None), np.arange(1, tree.node_count))
        and ((features >= 0) & (features < tree.n_features)).all()
        and tree.max_depth >= tree.compute_node_depths().max() - 1  # It sizes decision_path.
    )


def _has_unsound_tree(item: Any) -> bool:
    """Check the indices that scikit-learn's compiled code follows without checking them."""
    from sklearn.ensemble._gb import BaseGradientBoosting
    from sklearn.tree import BaseDecisionTree
    from sklearn.tree._tree import Tree

    if isinstance(item, Tree):
        return not _is_sound(item)
    if isinstance(item, BaseDecisionTree) and hasattr(item, "tree_"):
        members = [item]
    elif isinstance(item, BaseGradientBoosting) and hasattr(item, "estimators_"):
        members = list(np.ravel(item.estimators_))
        if np.shape(item.estimators_)[1:] != (getattr(item, "n_trees_per_iteration_", None),):
            return True
    else:
        return False
    # Input is checked against an estimator's width, and then indexed by each tree's.
    return not all(
        isinstance(getattr(member, "tree_", None), Tree)
        and member.tree_.n_features
        == getattr(member, "n_features_in_", None)
        == getattr(item, "n_features_in_", None)
        for member in members
    )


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
        payload, target = _skops().dumps(model), Path(os.path.realpath(path))
    except (RecursionError, TypeError) as error:
        raise SklipError(
            f"{path}: the model holds something that skops cannot write, such as a generator for"
            " cv, or a request for metadata routing. Take that out, or use joblib.dump."
        ) from error
    if not target.parent.is_dir():
        raise MissingFileError(f"{path}: its folder does not exist. Make it first.")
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
        raise MissingFileError(f"{path}: there is no such file. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("sklip.json"))
            newer = header["format"] > FORMAT
            payload = b"" if newer else archive.read("model.skops")
        types = [] if newer else _skops().get_untrusted_types(data=payload)
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        raise ReadError(
            f"{path}: it is damaged, or was not written by sklip.save. Copy or save it again."
        ) from None
    if newer:
        raise ReadError(
            f"{path}: its format, {header['format']}, is newer than this sklip. Upgrade."
        )
    named = {t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in trusted}
    if refused := [t for t in types if not (t in named or _ALLOWED.fullmatch(t) or _is_ours(t))]:
        raise ReadError(
            f"{path}: it holds types that are not known to be safe. If you trust them, open it"
            f" with sklip.load(path, trusted={refused})."
        )
    try:
        model = _skops().loads(payload, trusted=types)
    except (KeyError, TypeError, ValueError) as error:
        raise ReadError(
            f"{path}: it is damaged, or holds a part that this version of scikit-learn cannot"
            f" rebuild ({error}). Open it with the version that saved it, or train it again."
        ) from error
    for item in _contents(model):
        if _has_unsound_tree(item):
            raise ReadError(
                f"{path}: it holds a decision tree with impossible indices, which could crash"
                " Python. It was damaged or tampered with. Get another copy, or train it again."
            )
        if hasattr(item, "get_params") and "memory" in getattr(item, "__dict__", ()):
            item.memory = None
    return model
