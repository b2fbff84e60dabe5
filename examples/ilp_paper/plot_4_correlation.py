"""
How many clusters?
==================

The ILP paper judges clusters by the correlation of the coefficients regenerated from
them with the true ones. That always rises with their number, so it cannot choose one.
``PhaseGMM.score`` can: it peaks at the number of segments drawn.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import camera

from sklilp import ILPTransformer, PhaseGMM
from sklilp.datasets import make_segments
from sklilp.metrics import ilp_correlation

ilp = ILPTransformer(n_levels=2, output="coefficients")
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

X = ilp.fit_transform([camera()[64:320, 128:384]])
counts = [1, 2, 3, 5, 7, 10, 15, 20, 30, 40]
regenerated = [PhaseGMM(count).fit(X).reconstruct(X) for count in counts]
curves = np.array([ilp_correlation(X, each, per_subband=True) for each in regenerated])
left.fill_between(
    counts, curves.min(axis=1), curves.max(axis=1), alpha=0.2, label="range of subbands"
)
left.plot(counts, curves.mean(axis=1), "o-", label="mean")
left.set(title="A photograph", ylabel="correlation", ylim=(0, 1))

counts = range(1, 10)
for drawn in (2, 4, 6):
    images, _ = make_segments(4, drawn, angle_range=(35, 55), random_state=drawn)
    X = ilp.fit_transform(images)
    scores = [PhaseGMM(count).fit(X).score(X) for count in counts]
    right.plot(counts, scores, "o-", label=f"{drawn} segments")
right.set(title="Drawn segments", ylabel="score")

for ax in (left, right):
    ax.set_xlabel("clusters in each subband")
    ax.legend(frameon=False)
plt.show()
