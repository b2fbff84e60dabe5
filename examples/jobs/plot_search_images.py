"""
Find where a crop came from
===========================

A photograph is cut into overlapping tiles, as a map would be, and indexed with some
other pictures. A crop of it is then turned, enlarged, darkened, partly covered and
noisy. The index names each tile that holds it, and finds nothing for a stranger.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skimage import data, transform
from sklearn.datasets import load_sample_image

from sklilp import ImageIndex
from sklilp.plot import plot_matches

temple = load_sample_image("china.jpg")
tiles = [temple[:, left : left + 320] for left in (0, 160, 320)]
images = [data.astronaut(), data.coffee(), *tiles, data.brick(), data.grass()]
index = ImageIndex().fit(images)

piece = transform.rotate(temple[140:300, 160:320], 50)[36:124, 28:132]
crop = 0.8 * transform.rescale(piece, 1.2, channel_axis=-1) ** 1.3
crop[70:, 90:] = 0.9
crop = np.clip(crop + np.random.default_rng(0).normal(0, 0.04, crop.shape), 0, 1)

table, nothing = index.query([crop, data.chelsea()[100:200, 150:250]])
print(pd.DataFrame(table).round(2).to_string())
print(len(nothing), "matches for a cat that is not in the index")

plot_matches(index, crop, table, images=images)
plt.show()
