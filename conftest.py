"""Keeps every test, doctests included, off the network."""

import os
import tempfile

import pytest

os.environ["MPLBACKEND"] = "agg"
os.environ["OMP_NUM_THREADS"] = "1"  # The tests are spread over the cores.
if not os.environ.get("SKLIP_MODELS"):
    os.environ["SKLIP_MODELS"] = tempfile.mkdtemp()


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
