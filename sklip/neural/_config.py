"""The shape of a network, which is known without PyTorch."""

from typing import NamedTuple


class NetworkConfig(NamedTuple):
    """What a network sees, how far it looks in time, and how often it answers."""

    size: tuple[int, int]  # pixels, each a multiple of 8; (0, 0) for none
    dilations: tuple[int, ...]
    steps: int  # outputs a frame, or 0 for one a clip
    n_features: int  # a frame, which follow the pixels in its row

    @property
    def source(self) -> tuple[int, int]:
        """The pixels at which clips are held. The network's views are cut from these."""
        return self.size[0] * 3 // 2, self.size[1] * 3 // 2
