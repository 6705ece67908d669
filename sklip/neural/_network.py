"""The network, and the loop that trains it. Only this file imports PyTorch."""

from collections.abc import Iterator

import numpy as np

from sklip._utils import Array, with_progress
from sklip.neural._config import NetworkConfig

try:
    import torch
    from torch import Tensor, nn
    from torch.nn import functional
except ImportError as error:
    raise ImportError(
        "The neural readers need PyTorch. Install it with `pip install torch`, or with the"
        ' extra: `pip install ".[torch]"` in a checkout of sklip.'
    ) from error

_WIDTH = 128  # features a frame
_DROPOUT, _WEIGHT_DECAY, _LABEL_SMOOTHING = 0.15, 0.05, 0.1
_LEAST_WARM_UP = 20  # batches; a very short run that rose faster would be unstable
_SLACK = 4  # outputs each way within which a state still counts as right

#: Clips ``(batch, time, values)``, and their classes ``(batch,)`` or ``(batch, steps)``.
Batch = tuple[Array, Array]


def _stage(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _dense(inputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, _WIDTH, bias=False), nn.BatchNorm1d(_WIDTH), nn.ReLU()]


class _Dropout(nn.Module):
    """Dropout from a fit's own generator. PyTorch's draws from one that all threads share."""

    generator: torch.Generator | None = None

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = torch.empty_like(values).bernoulli_(1 - _DROPOUT, generator=self.generator)
        return values * kept.div_(1 - _DROPOUT)


class LipNetwork(nn.Module):
    """Layers on each frame's pixels and features, then residual dilated convolutions over time."""

    def __init__(self, n_outputs: int, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.frame = self.features = None
        if config.size[0]:
            self.frame = nn.Sequential(
                *_stage(3, 32, 6, 4),
                *_stage(32, 48, 4, 2),
                nn.Flatten(),
                _Dropout(),
                *_dense(48 * config.size[0] * config.size[1] // 64),
            )
        if config.n_features:
            self.features = nn.Sequential(_Dropout(), _Dropout(), *_dense(config.n_features))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(_WIDTH),
                nn.ReLU(),
                _Dropout(),
            )
            for dilation in config.dilations
        )
        self.head = nn.Linear(_WIDTH, n_outputs * max(1, config.steps))

    def forward(self, rows: Tensor, matrices: Array) -> Tensor:
        """Score ``(n, T, pixels + features)``, with each clip's pixels cut by its affine map."""
        (n, t), split, parts = rows.shape[:2], rows.shape[2] - self.config.n_features, []
        if self.frame is not None:
            clips = _views(
                rows[..., :split].unflatten(2, self.config.source), matrices, self.config.size
            )
            change = torch.diff(clips, dim=1, prepend=clips[:, :1], append=clips[:, -1:])
            pixels = torch.stack([clips, change[:, :-1], change[:, 1:]], dim=-1).flatten(0, 1)
            pixels = 2 * functional.softsign(pixels)  # Teeth and shadows must not drown the lips.
            parts.append(self.frame(pixels.permute(0, 3, 1, 2)))
        if self.features is not None:
            parts.append(self.features(rows[..., split:].flatten(0, 1)))
        hidden = sum(parts[1:], parts[0]).view(n, t, -1).transpose(1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        if not self.config.steps:
            return self.head(hidden.mean(dim=2))
        return self.head(hidden.transpose(1, 2)).view(n, t * self.config.steps, -1)


def _views(clips: Tensor, matrices: Array, size: tuple[int, int]) -> Tensor:
    """Cut each clip through its own affine map, to the network's size."""
    theta = torch.as_tensor(matrices, dtype=clips.dtype, device=clips.device)
    grid = functional.affine_grid(theta, [len(clips), 1, *size], align_corners=False)
    return functional.grid_sample(clips, grid, padding_mode="border", align_corners=False)


def _random_views(n: int, mirror: bool, rng: np.random.Generator) -> Array:
    """Return affine maps that zoom, turn and shift a little, and perhaps mirror."""
    linear = np.exp(rng.normal(0, 0.05, (n, 1, 1)) + rng.normal(0, 0.03, (n, 2, 1))) * np.eye(2)
    linear += rng.normal(0, 0.04, (n, 1, 1)) * [[0, -1], [1, 0]]
    linear[:, :, 0] *= rng.choice([-1, 1] if mirror else [1], (n, 1))
    return np.concatenate([linear, rng.normal(0, 0.05, (n, 2, 1))], axis=2)


def _loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Return the cross-entropy. For states, add that of hitting any state that is near in time."""
    loss = functional.cross_entropy(
        logits.flatten(0, -2), classes.ravel(), label_smoothing=_LABEL_SMOOTHING
    )
    if classes.ndim == 1:
        return loss
    # An alignment is sure of its words but not of their states, and only words are scored.
    near = torch.arange(classes.shape[1])[:, None] + torch.arange(-_SLACK, _SLACK + 1)
    right = torch.zeros_like(logits).scatter_(2, classes[:, near.clamp(0, len(near) - 1)], 1.0)
    return loss - torch.log((logits.softmax(-1) * right).sum(-1) + 1e-4).mean()


def _blank(n_outputs: int, config: NetworkConfig) -> LipNetwork:
    """Return a network whose weights are not set, without a draw from the user's random state."""
    with torch.device("meta"):
        network = LipNetwork(n_outputs, config)
    return network.to_empty(device="cpu")


def _drawn(n_outputs: int, config: NetworkConfig, generator: torch.Generator) -> LipNetwork:
    """Return a new network, with weights drawn as PyTorch's layers draw their own."""
    network = _blank(n_outputs, config)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.reset_parameters()
        elif isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
            bound = layer.weight[0].numel() ** -0.5
            for values in layer.parameters():
                nn.init.uniform_(values, -bound, bound, generator)
    return network


def build(
    weights: dict[str, Array], n_outputs: int, config: NetworkConfig, device: str
) -> LipNetwork:
    """Return a trained network on ``device``, or on the CPU of a machine that lacks it."""
    network = _blank(n_outputs, config)
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.to(device if _is_present(device) else "cpu").eval()


def _is_present(device: str) -> bool:
    """Tell whether this machine has a device."""
    wanted = torch.device(device)
    return (wanted.index or 0) < torch.get_device_module(wanted).device_count()


def train(
    start: dict[str, Array] | None,
    n_outputs: int,
    config: NetworkConfig,
    batches: Iterator[Batch],
    n_batches: int,
    *,
    learning_rate: float,
    mirror: bool,
    seed: int,
    device: str,
    verbose: int,
) -> dict[str, Array]:
    """Train a network on randomly moved clips, from the weights ``start`` or from new ones."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    if start is not None:
        network = build(start, n_outputs, config, device)
    elif _is_present(device):
        network = _drawn(n_outputs, config, generator).to(device)
    else:
        raise ValueError(f"device is {device!r}, which this machine lacks. Use device='cpu'.")
    place = network.head.weight.device
    if place.type != "cpu":
        generator = torch.Generator(place).manual_seed(seed)
    for layer in network.train().modules():
        if isinstance(layer, _Dropout):
            layer.generator = generator
    with torch.enable_grad():
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        for step in with_progress(range(n_batches), n_batches, "Training" if verbose else None):
            # The rate rises over the first seventh, and falls in a straight line to nothing.
            done = (step + 0.5) / n_batches
            share = min(7 * done, (1 - done) * 7 / 6, (step + 0.5) / _LEAST_WARM_UP)
            optimiser.param_groups[0]["lr"] = learning_rate * share
            clips, classes = (torch.as_tensor(part, device=place) for part in next(batches))
            gains = torch.randn(len(clips), 1, 1, generator=generator, device=place)
            views = _random_views(len(clips), mirror, rng)
            loss = _loss(network(clips * torch.exp(0.15 * gains), views), classes)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    weights = {
        name: value.cpu().contiguous().numpy().copy()
        for name, value in network.state_dict().items()
    }
    if not all(np.isfinite(value).all() for value in weights.values()):
        raise ValueError("Training diverged. Lower learning_rate.")
    return weights


def log_probabilities(network: LipNetwork, clip: Array, mirror: bool) -> Array:
    """Return the outputs for one clip, averaged with those for its mirror image if asked."""
    matrices = np.array([[[side, 0, 0], [0, 1, 0]] for side in (1, -1)[: 1 + mirror]])
    with torch.inference_mode():
        pixels = torch.tensor(clip, device=network.head.weight.device)
        return (
            network(pixels.expand(len(matrices), *clip.shape), matrices)
            .log_softmax(-1)
            .mean(dim=0)
            .cpu()
            .numpy()
        )
