"""
Phase tells the type of a feature
=================================

Figure 1 of the ILP paper. Along an edge or a ridge the coefficients share one phase,
wherever it lies on the grid: 0° and 180° for the two edges, 90° for a bright ridge and
-90° for a dark one. Each arrow is a coefficient of the 15° subband.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklilp.datasets import make_segments
from sklilp.ilp import interlevel_product
from sklilp.plot import plot_ilp

types = {0: "edge", 90: "bright ridge", 180: "opposite edge", -90: "dark ridge"}

figure, axes = plt.subplots(2, 2, figsize=(8, 5.8), layout="constrained")
for ax, (phase, name) in zip(axes.flat, types.items(), strict=True):
    (image,), _ = make_segments(
        n_segments=1,
        shape=(44, 66),
        angle_range=(15, 15),
        length_range=(40, 40),
        phases=[phase],
        noise=0.01,
        random_state=0,
    )
    pyramid = interlevel_product(image, n_levels=2)
    measured = np.angle(pyramid[2][..., 0].sum(), deg=True)
    plot_ilp(pyramid, image, subband=0, style="arrows", colorbar=False, axes=ax)
    ax.set_title(f"{name}: the sum has phase {measured:.1f}°")
plt.show()
