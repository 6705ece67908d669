"""Spread tracking and a search over a Dask cluster. The videos are synthetic.

Here the cluster is two local workers. On other machines, each needs sklip, the face models if
any are used, and the clips under the same paths.
"""

import tempfile

import joblib
from dask.distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

import sklip
from sklip.datasets import make_talking_faces

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        faces = make_talking_faces(
            n_words=3, n_speakers=2, n_takes=2, folder=scratch, random_state=0
        )
        crops = sklip.MouthROITransformer(n_jobs=-1).fit_transform(faces.data)

        reader, grid = sklip.make_word_reader("graph"), {"lbpfeatures__blocks": [(4, 4), (5, 5)]}
        search = GridSearchCV(reader, grid, cv=LeaveOneGroupOut(), n_jobs=-1, error_score="raise")
        search.fit(faces.data, faces.target, groups=faces.groups)

        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        print(f"Tracked {len(crops)} synthetic clips. Best: {search.best_params_}.")
        print(f"{sum(n > 0 for n in done.values())} workers took part.")
