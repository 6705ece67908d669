"""Train the two networks that ship with sklip: `python training/train.py locator encoder`.

SKLIP_TEST_DATA names the folder of corpora, and SKLIP_MODELS that of the face models. It needs
PyTorch, and one core.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import faces
import views

WEIGHTS = Path(__file__).parents[1] / "sklip/roi/weights"
NEAR = (-2, 0, 2)  # frames from each one, whose phones it must tell
LIPS = 0.8  # the weight of the lips' shape and look, beside the phones
SHARES = {"s1": 0.15, "others": 0.4, "driven": 0.45, "still": 0.0}


def layers(*specs):
    """Return convolutions of (inputs, outputs, window, stride), each with its normalisation."""
    return nn.ModuleList(
        nn.Sequential(
            nn.Conv2d(a, b, k, s, (k[0] // 2, k[1] // 2), bias=False), nn.BatchNorm2d(b), nn.ReLU()
        )
        for a, b, k, s in specs
    )


class Locator(nn.Module):
    def __init__(self):
        super().__init__()
        self.frame = layers(
            (1, 16, (5, 5), 2), (16, 32, (3, 3), 2), (32, 32, (3, 3), 1), (32, 48, (3, 3), 2)
        )
        self.dense = layers((48 * 24, 96, (1, 1), 1))
        self.head = nn.Linear(96, 5)

    def forward(self, x):
        x = x[:, None]
        for layer in self.frame:
            x = layer(x)
        x = self.dense[0](x.permute(0, 2, 3, 1).reshape(len(x), -1, 1, 1)).flatten(1)
        return self.head(x).float() * 0.1


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.frame = layers(
            (3, 24, (5, 5), 2),
            (24, 48, (3, 3), 2),
            (48, 48, (3, 3), 1),
            (48, 80, (3, 3), 2),
            (80, 96, (3, 3), 1),
        )
        self.dense = layers((96 * 4, 160, (1, 1), 1))
        self.time = layers((160, 160, (1, 3), 1), (160, 160, (1, 3), 1))
        self.phones, self.lips = (
            nn.Linear(160, len(NEAR) * len(faces.PHONES)),
            nn.Linear(160, 12 + 96),
        )

    def forward(self, x):
        n, t = x.shape[:2]
        change = torch.diff(x, dim=1, prepend=x[:, :1], append=x[:, -1:])
        x = (
            torch.stack([x, 2 * change[:, :-1], 2 * change[:, 1:]], -1)
            .flatten(0, 1)
            .permute(0, 3, 1, 2)
        )
        for layer in self.frame:
            x = layer(x)
        x = x.mean(dim=3).permute(0, 2, 1).reshape(n, 1, t, -1).permute(0, 3, 1, 2)
        x = self.dense[0](functional.dropout(x, 0.1, self.training))
        for layer in self.time:
            x = x + layer(functional.dropout(x, 0.1, self.training))
        x = x[:, :, 0].transpose(1, 2)
        return self.phones(x).float(), self.lips(x).float()


def tensors(examples):
    return [torch.tensor(np.array(part)) for part in zip(*examples)]


def locator_loss(network, takes, rng):
    frames, poses = tensors(views.misplaced(take, rng, 4) for take in takes(48))
    error = (network(frames.flatten(0, 1)) - poses.flatten(0, 1)) * torch.tensor(
        [4, 4, 2, 1.5, 0.7]
    )
    return functional.smooth_l1_loss(error, 0 * error, beta=0.05)


def encoder_loss(network, takes, rng):
    frames, phones, shape, look = tensors(views.piece(take, rng, 14) for take in takes(20))
    logits, lips = network(frames)
    phones = phones[:, (torch.arange(14)[:, None] + torch.tensor(NEAR)).clamp(0, 13)]
    # A speaker's own look is taken out later, by a clip's mean, so only changes are asked for.
    error = lips - torch.cat([shape / 2, look], -1).float()
    error = (error - error.mean(dim=1, keepdim=True)).square()
    heard = functional.cross_entropy(
        logits.reshape(phones.numel(), -1), phones.ravel(), ignore_index=-1, label_smoothing=0.1
    )
    return heard + LIPS * (error[..., :12].mean() + error[..., 12:].mean())


def train(network, loss_of, clips, n_steps):
    rng, start, recent = np.random.default_rng(0), time.perf_counter(), []
    groups = [take.group for take in clips]
    chances = np.array([SHARES[group] / groups.count(group) for group in groups])

    def takes(n):
        return [clips[i] for i in rng.choice(len(clips), n, p=chances)]

    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    for step in range(n_steps):
        optimiser.param_groups[0]["lr"] = 0.006 * min((step + 1) / 100, 1 - step / n_steps)
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(network, takes, rng)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        recent.append(loss.item())
        if step % 250 == 249:
            print(
                f"{step + 1} {np.mean(recent[-250:]):.4f} {time.perf_counter() - start:.0f} s",
                flush=True,
            )
    return network.eval()


def arrays(network):
    """Return the weights, channels last, with each normalisation folded into its convolution."""
    out = {}
    for name, part in network.named_children():
        if isinstance(part, nn.Linear):
            out |= {f"{name}.weights": part.weight.T, f"{name}.bias": part.bias}
            continue
        for i, (convolution, norm, _) in enumerate(part):
            fused = nn.utils.fuse_conv_bn_eval(convolution, norm)
            out |= {
                f"{name}{i}.weights": fused.weight.permute(2, 3, 1, 0),
                f"{name}{i}.bias": fused.bias,
            }
    return {name: value.detach().numpy().astype(np.float16) for name, value in out.items()}


JOBS = {"locator": (Locator, locator_loss, 6000), "encoder": (Encoder, encoder_loss, 11000)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+", choices=JOBS)
    parser.add_argument("--without", nargs="+", default=(), help="speakers to leave out, as s2")
    parser.add_argument("--output", type=Path, default=WEIGHTS, help="the folder to write to")
    options = parser.parse_args()
    torch.set_num_threads(1)
    clips = faces.takes(options.without)
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.networks:
        kind, loss_of, n_steps = JOBS[name]
        torch.manual_seed(0)
        weights = arrays(train(kind(), loss_of, clips, n_steps))
        np.savez_compressed(options.output / f"{name}.npz", **weights)
