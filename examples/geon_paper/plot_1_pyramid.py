"""
The steerable pyramid of a cylinder
===================================

Figure 1 of the geon paper. Each band answers to one direction at one scale. Its real
part swings with the sign of an edge, while its magnitude marks only where the edge is.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklilp.datasets import make_geons
from sklilp.steerable import steerable_pyramid

(cylinder,), _ = make_geons(["cylinder"], size=128, angle=-20)
pyramid = steerable_pyramid(cylinder, n_scales=3, n_orientations=4)

figure = plt.figure(figsize=(11, 3.9), layout="constrained")
source, reals, magnitudes = figure.subfigures(1, 3, width_ratios=[1.6, 4, 4])
source.subplots().imshow(cylinder, cmap="gray")
reals.suptitle("real part")
magnitudes.suptitle("magnitude")

for panel, part, cmap, low in [
    (reals, np.real, "RdBu_r", -1),
    (magnitudes, abs, "magma", 0),
]:
    axes = panel.subplots(3, 4)
    for scale, bands in enumerate(pyramid.bands):
        top = abs(bands).max()
        axes[scale, 0].set_ylabel(f"scale {scale}")
        for orientation, band in enumerate(bands):
            axes[scale, orientation].imshow(part(band), cmap, vmin=low * top, vmax=top)
            axes[-1, orientation].set_xlabel(f"band {orientation}")

plt.setp(figure.axes, xticks=[], yticks=[])
plt.show()
