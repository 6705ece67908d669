"""The network, and the loop that trains it. Only this file imports PyTorch."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np

from sklip._utils import Array
from sklip.neural._config import (
    LABEL_SMOOTHING,
    SLACK,
    WIDTH,
    NetworkConfig,
    dropout,
    random_views,
    with_gains,
)

try:
    import torch
    from torch import Tensor, nn
    from torch.nn import functional
except ImportError as error:
    raise ImportError(
        "The neural readers need PyTorch. Install it with `pip install torch`, or with the"
        ' extra: `pip install ".[torch]"` in a checkout of sklip.'
    ) from error

_DROPOUT, _WEIGHT_DECAY = 0.15, 0.05

#: Clips ``(batch, time, values)``, and their classes ``(batch,)`` or ``(batch, steps)``.
Batch = tuple[Array, Array]


def _stage(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _dense(inputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, WIDTH, bias=False), nn.BatchNorm1d(WIDTH), nn.ReLU()]


class _Dropout(nn.Module):
    """Dropout from a fit's own generator. PyTorch's draws from one that all threads share."""

    rng: np.random.Generator

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * torch.from_numpy(dropout(values.shape, _DROPOUT, self.rng)).to(values)


class LipNetwork(nn.Module):
    """Layers on each frame's pixels and features, then residual dilated convolutions over time."""

    def __init__(self, n_outputs: int, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.frame = self.features = None
        if config.size[0]:
            self.frame = nn.Sequential(
                *_stage(3, 32, 6, 4),
                *_stage(32, 48, 4, 2)[:2],
                nn.Flatten(),
                nn.ReLU(),
                _Dropout(),
                *_dense(48 * config.size[0] * config.size[1] // 64),
            )
        if config.n_features:
            self.features = nn.Sequential(_Dropout(), _Dropout(), *_dense(config.n_features))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(WIDTH),
                nn.ReLU(),
                _Dropout(),
            )
            for dilation in config.dilations
        )
        self.head = nn.Linear(WIDTH, n_outputs * max(1, config.steps))

    def forward(self, rows: Tensor, matrices: Array) -> Tensor:
        """Score ``(n, T, pixels + features)``, with each clip's pixels cut by its affine map."""
        (n, t), split, parts = rows.shape[:2], rows.shape[2] - self.config.n_features, []
        if self.frame is not None:
            clips = _views(
                rows[..., :split].unflatten(2, self.config.source), matrices, self.config.size
            )
            change = torch.diff(clips, dim=1, prepend=clips[:, :1], append=clips[:, -1:])
            # Teeth and shadows must not drown the lips.
            clips, change = (_squashed(values) for values in (clips, change))
            pixels = torch.stack([clips, change[:, :-1], change[:, 1:]], dim=-1).flatten(0, 1)
            parts.append(self.frame(pixels.permute(0, 3, 1, 2)))
        if self.features is not None:
            parts.append(self.features(rows[..., split:].flatten(0, 1)))
        hidden = sum(parts[1:], parts[0]).view(n, t, -1)
        for block in self.blocks:
            convolution, *rest = cast(Iterable[Any], block)
            # As a matrix product it is quicker, and the features stay last.
            reach = convolution.dilation[0]
            padded = functional.pad(hidden, (0, 0, reach, reach))
            around = torch.cat([padded[:, :t], hidden, padded[:, -t:]], dim=2).flatten(0, 1)
            change = functional.linear(around, convolution.weight.transpose(1, 2).flatten(1))
            for layer in rest:
                change = layer(change)
            hidden = hidden + change.view_as(hidden)
        if not self.config.steps:
            return self.head(hidden.mean(dim=1))
        return self.head(hidden).view(n, t * self.config.steps, -1)


def _squashed(values: Tensor) -> Tensor:
    """Return twice the soft sign, in the precision in which the next layer will take it."""
    values = values.to(torch.bfloat16 if torch.is_autocast_enabled("cpu") else values.dtype)
    return values / values.abs().add_(1).mul_(0.5)


def _views(clips: Tensor, matrices: Array, size: tuple[int, int]) -> Tensor:
    """Cut each clip through its own affine map, to the network's size."""
    theta = torch.as_tensor(matrices, dtype=clips.dtype, device=clips.device)
    grid = functional.affine_grid(theta, [len(clips), 1, *size], align_corners=False)
    return functional.grid_sample(clips, grid, padding_mode="border", align_corners=False)


def _loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Return the cross-entropy. For states, add that of hitting any state that is near in time."""
    logits = logits.log_softmax(-1)
    own = logits.gather(-1, classes[..., None]).mean()
    loss = -(1 - LABEL_SMOOTHING) * own - LABEL_SMOOTHING * logits.mean()
    if classes.ndim == 1:
        return loss
    # An alignment is sure of its words but not of their states, and only words are scored.
    near = torch.arange(classes.shape[1])[:, None] + torch.arange(-SLACK, SLACK + 1)
    around = classes[:, near.clamp(0, len(near) - 1)].sort().values
    distinct = torch.diff(around, prepend=around[..., :1] - 1) != 0
    hit = (logits.gather(2, around).exp() * distinct).sum(-1)
    return loss - torch.log(hit + 1e-4).mean()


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


def _has_bfloat16() -> bool:
    """Tell whether the processor multiplies in half precision. Emulating it would be slower."""
    able: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(able.get("avx512_bf16") or able.get("amx_bf16"))


def train(
    start: dict[str, Array] | None,
    n_outputs: int,
    config: NetworkConfig,
    batches: Iterator[Batch],
    rates: Iterator[float],
    *,
    mirror: bool,
    seed: int,
    device: str,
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
    for layer in network.train().modules():
        if isinstance(layer, _Dropout):
            layer.rng = rng
    halved = place.type == "cpu" and _has_bfloat16()
    with torch.enable_grad():
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        for rate, (clips, classes) in zip(rates, batches):
            optimiser.param_groups[0]["lr"] = rate
            rows = torch.as_tensor(with_gains(clips, rng), device=place)
            views = random_views(len(clips), mirror, rng)
            with torch.autocast("cpu", torch.bfloat16, enabled=halved):
                logits = network(rows, views)
            loss = _loss(logits.float(), torch.as_tensor(classes, device=place))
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
