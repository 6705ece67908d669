"""Arrays."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]


def frozen(array: Array) -> Array:
    """Return a read-only view, which a Stream takes without copying."""
    view = array.view()
    view.flags.writeable = False
    return view
