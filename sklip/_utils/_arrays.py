"""Arrays."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(array: Array) -> Array:
    """Return a read-only view, which a Stream takes without copying."""
    view = array.view()
    view.flags.writeable = False
    return view
