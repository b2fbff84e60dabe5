"""
New textures from their statistics
==================================

Each image below is made from noise and the statistics of the photograph above it: 710
in grey and 2504 in colour. The number is the lowest similarity of any constraint at any
scale. What the statistics do not hold, such as whole stones, does not come back.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklilp import JointStatsTransformer
from sklilp.metrics import constraint_similarity

sources = {
    "Brick": data.brick()[:192, :192],
    "Gravel": data.gravel()[:192, :192],
    "Tissue": data.immunohistochemistry()[:192, 160:352],
    "Galaxies": data.hubble_deep_field()[300:492, 300:492],
}

figure, axes = plt.subplots(2, 4, figsize=(11, 6), layout="constrained")
for (above, below), (name, source) in zip(axes.T, sources.items(), strict=True):
    stats = JointStatsTransformer(
        output="raw", color=source.ndim == 3, seamless=True, random_state=0
    )
    rows = stats.fit_transform([source])
    images = stats.inverse_transform(rows)

    scores = constraint_similarity(stats.transform(images), rows, per_scale=True)
    above.imshow(source, cmap="gray", vmin=0, vmax=255)
    below.imshow(images[0], cmap="gray", vmin=0, vmax=1)
    above.set_title(name)
    below.set_title(f"Synthesis, {np.hstack(list(scores.values())).min():.3f}")
plt.setp(axes, xticks=[], yticks=[])
plt.show()
