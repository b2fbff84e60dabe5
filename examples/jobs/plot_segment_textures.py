"""
Segment textures
================

`transform_windows` gives a row of features for each window of a grid. A classifier
that has seen one sample of each texture turns those rows into a map.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from skimage import data
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklilp import ILPTransformer

WINDOW, STEP = 40, 6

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

transformer = ILPTransformer(n_levels=3).fit(samples)
sample_grids = np.array(transformer.transform_windows(samples, WINDOW, step=12))
X = sample_grids.reshape(-1, sample_grids.shape[-1])
y = np.repeat(range(len(names)), len(X) // len(names))
classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)

(grid,) = transformer.transform_windows([scene], WINDOW, STEP)
predicted = classifier.predict(grid.reshape(-1, grid.shape[-1])).reshape(grid.shape[:2])

# Window [i, j] has its top left corner at (i * STEP, j * STEP).
ys, xs = (STEP * np.arange(count) + WINDOW // 2 for count in predicted.shape)
print(f"{np.mean(predicted == truth[np.ix_(ys, xs)]):.0%} of the windows are right.")

figure, axes = plt.subplots(1, 2, figsize=(10, 3.7), layout="constrained")
for ax, title in zip(axes, ["Scene", "Predicted, with the true borders"], strict=True):
    ax.imshow(scene, cmap="gray", vmin=-3, vmax=3)
    ax.set(title=title, xticks=[], yticks=[])
colors = ListedColormap(["tab:orange", "tab:green", "tab:blue"])
mesh = axes[1].pcolormesh(
    xs, ys, predicted, cmap=colors, vmin=-0.5, vmax=2.5, alpha=0.5
)
axes[1].contour(truth, [0.5, 1.5], colors="white", linewidths=1)
figure.colorbar(mesh, shrink=0.6).set_ticks(range(len(names)), labels=names)
plt.show()
