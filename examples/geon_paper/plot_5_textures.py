"""
New textures from their statistics
==================================

Each image below is made from noise and the 710 statistics of the photograph above it.
The number is the lowest similarity of any constraint at any scale. What the statistics
do not hold, such as whole stones and straight blades, does not come back.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklilp import JointStatsTransformer
from sklilp.metrics import constraint_similarity

names = ["brick", "grass", "gravel"]
sources = [getattr(data, name)()[:256, :256] for name in names]

stats = JointStatsTransformer(output="raw", random_state=0)
rows = stats.fit_transform(sources)
images = stats.inverse_transform(rows)

scores = constraint_similarity(stats.transform(images), rows, per_scale=True)
lowest = np.hstack(list(scores.values())).min(axis=1)

figure, axes = plt.subplots(2, 3, figsize=(9, 6.5), layout="constrained")
for i, (above, below) in enumerate(axes.T):
    above.imshow(sources[i], cmap="gray", vmin=0, vmax=255)
    below.imshow(images[i], cmap="gray", vmin=0, vmax=1)
    above.set_title(names[i].capitalize())
    below.set_title(f"Synthesis, {lowest[i]:.3f}")
    above.set_axis_off()
    below.set_axis_off()
plt.show()
