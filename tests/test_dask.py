"""Dask's workers give what one process gives."""

import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_predict

import sklip
from sklip.datasets import make_talking_faces

distributed = pytest.importorskip("dask.distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, cluster.get_client() as made:
        yield made


@pytest.mark.parametrize("length", [1, 2], ids=["words", "sentences"])
def test_readers_fit_and_transcribe_alike(length, client):
    said = make_talking_faces(
        n_words=3, n_speakers=1, n_takes=4, sentence_length=length, mouths=True, random_state=0
    )
    make = sklip.make_word_reader if length == 1 else sklip.make_sentence_reader
    reader, folds = make(cropped=True, reject=True), KFold(4, shuffle=True, random_state=1)
    padded = [np.pad(clip.frames, ((0, 20), (0, 0), (0, 0)), "edge") for clip in said.data]
    recordings = [np.vstack(padded[first::3]) for first in range(3)]
    plain, reader = make(cropped=True), reader.fit(said.data, said.target)

    def results(n_jobs):
        read = cross_val_predict(plain, said.data, said.target, cv=folds, n_jobs=n_jobs)
        return read.tolist(), sklip.transcribe(reader, recordings, n_jobs=n_jobs)

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    alone, before = results(1), executed()
    with joblib.parallel_config(backend="dask"):
        assert results(-1) == alone
    assert executed() >= before + 7 and all(alone[1])
