"""
A photograph as a list of edges and ridges
==========================================

Figures 4 and 5 of the ILP paper, with the number of clusters chosen automatically.
Level 2 tells the tripod's highlights from its shadows; level 3 keeps the outlines.
"""

import matplotlib.pyplot as plt
import pandas as pd
from skimage.data import camera
from sklearn.pipeline import make_pipeline

from sklilp import ILPTransformer, PhaseGMM
from sklilp.plot import plot_clusters

image = camera()
gmm = PhaseGMM(n_components="auto", levels=(2, 3))
make_pipeline(ILPTransformer(output="coefficients"), gmm).fit([image])
table = pd.DataFrame(gmm.clusters_[0])

figure, axes = plt.subplots(1, 2, figsize=(11, 6.3), layout="constrained")
for ax, (level, clusters) in zip(axes, table.groupby("level"), strict=True):
    plot_clusters(clusters, image, ax=ax)
    ax.set_title(f"level {level}: {clusters['dominant'].sum()} features")
plt.show()

# %%
# The most massive features of level 2. Each names its parent's row at level 3.

columns = ["kind", "row", "col", "angle", "length", "phase", "parent"]
print(table.query("dominant and level == 2")[columns].head(10).round(1))
