"""
From a cylinder to a cone
=========================

The geon paper asks how the statistics behave when one geon morphs into another. The
upper pictures change the shape. Their statistics leave one geon and reach the other
smoothly, but along a curve. The lower pictures are synthesised from the straight line
between the two rows, and are no clean solids.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

from sklilp import JointStatsTransformer
from sklilp.datasets import make_geons
from sklilp.metrics import constraint_similarity
from sklilp.steerable import constraint_slices, synthesize

SIZE, FINER = 64, 4
geons, _ = make_geons(["cylinder", "cone"], size=FINER * SIZE, alpha=True)


def morph(share):
    """Stretch each geon's lines of pixels to a width between theirs, and blend them."""
    weights, cols = np.array([1 - share, share]), np.arange(FINER * SIZE)
    shading, cover = geons[..., 0] * geons[..., 3], geons[..., 3]
    widths, middle = cover.sum(axis=2) + 1e-6, cols.mean()
    image = np.zeros_like(shading[0])
    for row, width in enumerate(weights @ widths):
        shown = weights * (widths[:, row] > 1)
        for geon in np.flatnonzero(shown):
            places = middle + (cols - middle) * widths[geon, row] / width
            line = np.interp(places, cols, shading[geon, row])
            image[row] += shown[geon] / shown.sum() * line
    return image.reshape(SIZE, FINER, SIZE, FINER).mean(axis=(1, 3))


shares = np.linspace(0, 1, 21)
shapes = [morph(share) for share in shares]
path = JointStatsTransformer(output="raw").fit_transform(shapes)
line = path[0] + shares[::5, None] * (path[-1] - path[0])
mixtures = synthesize(line, (SIZE, SIZE), max_iter=300, random_state=0)

figure, (pictures, curves, plane) = plt.subplots(
    1, 3, figsize=(13, 3.6), width_ratios=[5, 3, 3], layout="constrained"
)
pictures.imshow(np.block([shapes[::5], list(mixtures)]), cmap="gray")
pictures.set(xticks=[], yticks=[SIZE / 2, 1.5 * SIZE], yticklabels=["morph", "line"])

for name, (to_cylinder, to_cone) in constraint_similarity(
    path[[0, -1], None], path
).items():
    (curve,) = curves.plot(shares, to_cylinder, label=name.replace("_", " "))
    curves.plot(shares, to_cone, "--", color=curve.get_color())
curves.set(xlabel="share of the cone", ylabel="similarity to cylinder (-), cone (--)")
curves.legend(frameon=False, fontsize="small", loc="lower center", ncols=2)
curves.set_ylim(0.55, 1.01)

# Each constraint is scaled by its own norm, so that all four count alike.
norms = np.empty(path.shape[1])
for columns in constraint_slices().values():
    norms[columns] = np.linalg.norm(path[:, columns], axis=1).mean()
pca = PCA(2).fit(path / norms)
plane.plot(*pca.transform(path / norms).T, "o-", markersize=3, label="morph")
plane.plot(*pca.transform(line / norms).T, "s:", markersize=4, label="line")
for name, row in zip(["cylinder", "cone"], path[[0, -1]], strict=True):
    plane.annotate(
        name, pca.transform([row / norms])[0], (-12, 7), textcoords="offset points"
    )
plane.set(xlabel="principal component 1", ylabel="principal component 2")
plane.margins(0.15)
plane.legend(frameon=False, fontsize="small")
plt.show()
