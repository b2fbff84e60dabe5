"""
A map of the 24 geons
=====================

The geon paper's other question: how far apart do the geons lie? Their distance here is
one less the mean similarity of the four constraints, each compared scale by scale. The
map keeps those distances as well as a plane can, and a line joins each geon to its
nearest. They gather by their outline: even, tapering or swelling.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from sklearn.manifold import smacof

from sklilp import JointStatsTransformer
from sklilp.datasets import make_geons
from sklilp.metrics import constraint_similarity

geons, names = make_geons()
rows = JointStatsTransformer(output="raw").fit_transform(geons)
scores = constraint_similarity(rows[:, None], rows, per_scale=True)
distances = 1 - np.mean([score.mean(axis=-1) for score in scores.values()], axis=0)
places, _ = smacof(distances, n_init=8, eps=1e-6, random_state=0)

figure, ax = plt.subplots(figsize=(10, 8), layout="constrained")
cutouts, _ = make_geons(alpha=True)
nearest = distances.argsort(axis=1)[:, 1]
for place, other, cutout, name in zip(places, nearest, cutouts, names, strict=True):
    ax.plot(*np.transpose([place, places[other]]), color="tab:blue", linewidth=1)
    ax.add_artist(AnnotationBbox(OffsetImage(cutout, zoom=0.7), place, frameon=False))
    ax.annotate(
        name.replace("_", " "),
        place,
        (0, -26),
        textcoords="offset points",
        ha="center",
        color="white",
        fontsize="x-small",
    )
ax.set(facecolor="0.1", xticks=[], yticks=[])
ax.set_aspect("equal", "datalim")
ax.margins(0.08)
plt.show()
