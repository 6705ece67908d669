"""What a file may hold, and checks of what was built from it."""

import functools
import re
from collections.abc import Iterator
from types import MethodType
from typing import Any

import numpy as np

# Beside what skops trusts by itself. All of it only holds data, or computes on what it is given.
ALLOWED = re.compile(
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
    | sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)""",
    re.VERBOSE,
)


def contents(model: Any) -> Iterator[Any]:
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


@functools.cache
def _tree_type() -> Any:
    """Return the class of a fitted ``tree_``, which has no public name."""
    from sklearn.tree import DecisionTreeRegressor

    return type(DecisionTreeRegressor(random_state=0).fit([[0]], [0]).tree_)


def has_unsound_tree(item: Any) -> bool:
    """Check the indices that scikit-learn's compiled code follows without checking them."""
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
    from sklearn.tree import BaseDecisionTree

    boosted = GradientBoostingClassifier, GradientBoostingRegressor
    if isinstance(item, _tree_type()):
        return not _is_sound(item)
    if isinstance(item, BaseDecisionTree) and hasattr(item, "tree_"):
        members = [item]
    elif isinstance(item, boosted) and hasattr(item, "estimators_"):
        members = list(np.ravel(item.estimators_))
        if np.shape(item.estimators_)[1:] != (getattr(item, "n_trees_per_iteration_", None),):
            return True
    else:
        return False
    # Input is checked against an estimator's width, and then indexed by each tree's.
    return not all(
        isinstance(getattr(member, "tree_", None), _tree_type())
        and member.tree_.n_features
        == getattr(member, "n_features_in_", None)
        == getattr(item, "n_features_in_", None)
        for member in members
    )
