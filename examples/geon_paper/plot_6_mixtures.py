"""
Mixtures of two textures
========================

A weighted mean of two rows of statistics is a row too, and can be synthesised. The
photographs stand at the ends. Every row starts from the same noise, so the layout
changes gradually between them.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from sklearn.datasets import load_sample_image

from sklilp import JointStatsTransformer
from sklilp.steerable import synthesize

pairs = [
    (data.brick()[:128, :128], data.gravel()[:128, :128]),
    (
        data.immunohistochemistry()[:128, 160:288],
        load_sample_image("china.jpg")[-128:, -128:],
    ),
]
shares = np.array([0.25, 0.5, 0.75])

figure, axes = plt.subplots(2, 5, figsize=(11, 4.8), layout="constrained")
for row, (first, second) in zip(axes, pairs, strict=True):
    options = {"n_scales": 3, "color": first.ndim == 3, "seamless": True}
    a, b = JointStatsTransformer(output="raw", **options).fit_transform([first, second])
    # As inverse_transform does, but with a limit: no image may fit a mixture exactly.
    rows = a + shares[:, None] * (b - a)
    mixtures = synthesize(rows, (128, 128), max_iter=60, random_state=0, **options)

    for ax, image in zip(row, [first / 255, *mixtures, second / 255], strict=True):
        ax.imshow(image, cmap="gray", vmin=0, vmax=1)
for ax, share in zip(axes[0, 1:], shares, strict=False):
    ax.set_title(f"{share:.0%} of the second")
plt.setp(axes, xticks=[], yticks=[])
plt.show()
