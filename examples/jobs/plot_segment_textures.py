"""
Segment textures
================

`transform_maps` gives a row of features for each cell of a grid. A classifier
that has seen one sample of each texture turns those rows into a map.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from skimage import data
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklilp import ILPTransformer, JointStatsTransformer, transform_maps

WINDOW, STEP = 32, 4

# The textures get one brightness and contrast, so that only their patterns differ.
names = ["brick", "grass", "gravel"]
textures = np.array([getattr(data, name)() for name in names], np.float32)
textures -= textures.mean(axis=(1, 2), keepdims=True)
textures /= textures.std(axis=(1, 2), keepdims=True)
samples, unseen = textures[:, :128], textures[:, 128:]

rows, cols = np.indices(unseen.shape[1:])
truth = (rows + 50 * np.sin(cols / 70) > 190).astype(int)
truth[np.hypot(rows - 190, cols - 330) < 105] = 2
scene = np.choose(truth, unseen)

features = make_union(JointStatsTransformer(n_scales=2), ILPTransformer(n_levels=2))
sample_grids = np.array(transform_maps(features.fit(samples), samples, WINDOW, step=12))
X = sample_grids.reshape(-1, sample_grids.shape[-1])
y = np.repeat(range(len(names)), len(X) // len(names))
classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)

(grid,) = transform_maps(features, [scene], WINDOW, STEP)
cells = classifier.predict(np.concatenate(grid)).reshape(grid.shape[:2])
predicted = cells[rows // STEP, cols // STEP]
print(f"{np.mean(predicted == truth):.0%} of the pixels are right.")

figure, axes = plt.subplots(1, 2, figsize=(10, 3.7), layout="constrained")
for ax, title in zip(axes, ["Scene", "Predicted, with the true borders"], strict=True):
    ax.imshow(scene, cmap="gray", vmin=-3, vmax=3)
    ax.set(title=title, xticks=[], yticks=[])
colors = ListedColormap(["tab:orange", "tab:green", "tab:blue"])
mesh = axes[1].imshow(predicted, colors, vmin=-0.5, vmax=2.5, alpha=0.5)
axes[1].contour(truth, [0.5, 1.5], colors="white", linewidths=1)
figure.colorbar(mesh, shrink=0.6).set_ticks(range(len(names)), labels=names)
plt.show()
