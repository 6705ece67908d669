"""Any scikit-learn classifier on sklip's features. The mouths are synthetic."""

from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklip import FrameTransformer, LBPFeatures, LBPTOPFeatures, StreamVectorizer
from sklip.datasets import make_talking_faces

clips = make_talking_faces(mouths=True, random_state=0)
readers = {
    "LBP-TOP": make_pipeline(LBPTOPFeatures(mirror=True), SVC()),
    "LBP, PCA": make_pipeline(LBPFeatures(), FrameTransformer(PCA(20)), StreamVectorizer(), SVC()),
}
for name, reader in readers.items():
    scores = cross_val_score(
        reader, clips.data, clips.target, groups=clips.groups, cv=LeaveOneGroupOut()
    )
    print(f"{name}: {scores.mean():.0%} of synthetic words right")
