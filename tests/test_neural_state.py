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


def test_weights_and_dropout_are_drawn_as_pytorch_draws_them():
    from sklip.neural import _network

    design = _network.NetworkConfig((24, 32), (1, 2, 4, 1), 0, 8)
    with torch.random.fork_rng([]):
        torch.manual_seed(3)
        expected = _network.LipNetwork(5, design).state_dict()
        dropped = torch.nn.functional.dropout(torch.ones(99), _network._DROPOUT)
    dropout = _network._Dropout()
    dropout.generator = torch.Generator().manual_seed(3)
    torch.testing.assert_close(_network._drawn(5, design, dropout.generator).state_dict(), expected)
    torch.testing.assert_close(dropout(torch.ones(99)), dropped)


def test_a_network_from_a_gpu_predicts_on_a_machine_without_it(mouths, tmp_path):
    model = NeuralClassifier(n_epochs=2).fit(mouths.data, mouths.target)
    expected = model.predict_proba(mouths.data[:3])
    sklip.save(model.set_params(device=ABSENT), tmp_path / "m")
    loaded = sklip.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(mouths.data[:3]), expected)
    with pytest.raises(ValueError, match=r"this machine lacks\. Use device='cpu'"):
        loaded.fit(mouths.data, mouths.target)
