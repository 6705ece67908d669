"""What the Displays share."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class Display:
    """A picture that keeps its data, and its ``ax_`` and ``figure_`` once it is plotted."""

    def _axes(self, ax: Any, size: tuple[float, float], grid: tuple[int, int] = (1, 1)) -> Any:
        """Return ``ax``, or the axes of a new figure."""
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError("Pictures need matplotlib: `pip install matplotlib`.") from error
            ax = plt.subplots(*grid, figsize=size, layout="constrained")[1]
        self.ax_, self.figure_ = ax, np.ravel(ax)[0].figure
        return ax


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def legend(owner: Any, lines: Sequence[Any], **options: Any) -> None:
    """Give axes or a figure a legend that shows the label of each of ``lines``."""
    # matplotlib leaves out an entry whose label starts with "_", so labels are filled in after.
    texts = owner.legend(lines, [""] * len(lines), **options).get_texts()
    for text, line in zip(texts, lines):
        text.set_text(line.get_label())
