"""
The six subbands of a photograph
================================

Figure 2 of the ILP paper. Each subband answers to one direction. An edge or a ridge
shows as a run of large coefficients of one colour, and texture as a scatter of colours.
"""

import matplotlib.pyplot as plt
from skimage.data import camera

from sklilp import ILPTransformer
from sklilp.plot import plot_ilp

image = camera()[64:320, 128:384]
(pyramid,) = ILPTransformer(output="coefficients").fit_transform([image])

plot_ilp(pyramid, image, level=2)
plt.show()
