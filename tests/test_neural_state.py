"""Networks keep their random state, and their device, to themselves."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import sklip
from sklip.neural import NeuralClassifier

torch = pytest.importorskip("torch")
ABSENT = f"cuda:{torch.cuda.device_count()}" if torch.cuda.is_available() else "cuda"


def test_fits_in_threads_equal_serial_ones_and_leave_the_users_random_state(mouths):
    def fit(seed):
        model = NeuralClassifier(n_epochs=8, random_state=seed).fit(mouths.data, mouths.target)
        return model.predict_proba(mouths.data[:3])

    torch.manual_seed(5)
    serial = [fit(0), fit(1)]
    with ThreadPoolExecutor(2) as pool:
        fits, drawn = [pool.submit(fit, seed) for seed in (0, 1)], []
        while not drawn or wait(fits, 0.002).not_done:
            drawn.append(torch.rand(1).item())
    np.testing.assert_array_equal([done.result() for done in fits], serial)
    assert not np.array_equal(*serial)
    alone = torch.Generator().manual_seed(5)
    assert drawn == [torch.rand(1, generator=alone).item() for _ in drawn]


def test_weights_are_drawn_as_pytorch_draws_them():
    from sklip.neural import _network

    design = _network.NetworkConfig((24, 32), (1, 2, 4, 1), 0, 8)
    with torch.random.fork_rng([]):
        torch.manual_seed(3)
        expected = _network.LipNetwork(5, design).state_dict()
    drawn = _network._drawn(5, design, torch.Generator().manual_seed(3))
    torch.testing.assert_close(drawn.state_dict(), expected)


def test_the_layers_over_time_are_pytorchs_convolutions():
    from sklip.neural import _network

    design = _network.NetworkConfig((0, 0), (1, 2, 4), 2, 8)
    network, rows = _network._drawn(5, design, torch.Generator()).eval(), torch.randn(2, 9, 8)
    hidden = network.features(rows.flatten(0, 1)).view(2, 9, -1).transpose(1, 2)
    for block in network.blocks:
        hidden = hidden + block(hidden)
    expected = network.head(hidden.transpose(1, 2)).view(2, 18, 5)
    torch.testing.assert_close(network(rows, None), expected)


def test_the_perceptron_learns_as_pytorch_would_teach_it():
    from sklip.neural import _config, _network, _perceptron

    rng, rates = np.random.default_rng(0), [0.01, 0.02, 0.005]
    start = _perceptron.drawn(6, 2 * 7, rng)
    batches = [(rng.standard_normal((3, 5, 6), "f"), rng.integers(7, size=(3, 10))) for _ in rates]
    ours = _perceptron.train(start, iter(batches), iter(rates), np.random.default_rng(1))

    weights, rng = [torch.tensor(m, requires_grad=True) for m in start], np.random.default_rng(1)
    optimiser = torch.optim.AdamW(weights, weight_decay=0.1)
    for rate, (clips, states) in zip(rates, batches):
        hidden = (torch.tensor(clips) @ weights[0][:-1] + weights[0][-1]).relu()
        for matrix, mask in zip(weights[1:], _config.dropout((3, 3, 5, 128), 0.15, rng)):
            kernel = matrix[:-1].view(3, 128, 128).permute(2, 1, 0)
            change = torch.conv1d(hidden.transpose(1, 2), kernel, matrix[-1], padding=1)
            hidden = hidden + change.transpose(1, 2).relu() * torch.tensor(mask)
        logits = (hidden @ weights[-1][:-1] + weights[-1][-1]).view(3, 10, 7)
        optimiser.zero_grad()
        _network._loss(logits, torch.tensor(states)).backward()
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
    for found, expected, first in zip(ours, weights, start):
        assert (
            np.abs(found - expected.detach().numpy()).mean() < 0.01 * np.abs(found - first).mean()
        )


def test_a_network_from_a_gpu_predicts_on_a_machine_without_it(mouths, tmp_path):
    model = NeuralClassifier(n_epochs=2).fit(mouths.data, mouths.target)
    expected = model.predict_proba(mouths.data[:3])
    sklip.save(model.set_params(device=ABSENT), tmp_path / "m")
    loaded = sklip.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(mouths.data[:3]), expected)
    with pytest.raises(ValueError, match=r"this machine lacks\. Use device='cpu'"):
        loaded.fit(mouths.data, mouths.target)
