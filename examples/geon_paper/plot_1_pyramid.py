"""
The steerable pyramid of a cylinder
===================================

Figure 1 of the geon paper, drawn by pyrtools' ``pyrshow``. Each band answers to one
direction at one scale. Its real part swings with the sign of an edge, while its
magnitude marks only where the edge is.
"""

import matplotlib.pyplot as plt
from pyrtools import pyrshow

from sklilp.datasets import make_geons
from sklilp.steerable import steerable_pyramid

(cylinder,), _ = make_geons(["cylinder"], size=192, angle=-20)
pyramid = steerable_pyramid(cylinder, n_scales=3, n_orientations=4)

# %%
# The real parts, and what lies above and below the bands.
parts = pyramid.to_pyrtools()
pyrshow({key: part.real for key, part in parts.items()})

# %%
# The magnitudes.
pyrshow({key: abs(part) for key, part in parts.items()}, show_residuals=False)
plt.show()
