"""Keeps every test, doctests included, off the network."""

import importlib.util
import os
import tempfile

import pytest

os.environ["MPLBACKEND"] = "agg"
os.environ["OMP_NUM_THREADS"] = "1"  # The tests are spread over the cores.
if not os.environ.get("SKLIP_MODELS"):
    os.environ["SKLIP_MODELS"] = tempfile.mkdtemp()
collect_ignore = [] if importlib.util.find_spec("torch") else ["sklip/neural/_network.py"]


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
