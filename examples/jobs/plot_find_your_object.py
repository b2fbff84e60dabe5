"""
Find your own object in a photograph
====================================

A crop is enough for a model. Here three are cut from a photograph, and found again in
a copy that is turned, shrunk, dimmed and noisy. Paths to files work as the arrays do.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skimage import data, transform

from sklilp import GeonDetector
from sklilp.plot import plot_detections

photograph = data.astronaut()
models = {
    "face": photograph[60:180, 170:280],
    "badge": photograph[340:430, 125:215],
    "shuttle": photograph[115:290, 355:470],
}
detector = GeonDetector().fit(list(models.values()), list(models))

scene = transform.rescale(photograph, 0.8, anti_aliasing=True, channel_axis=-1)
scene = transform.rotate(scene, 35, mode="edge")
noise = np.random.default_rng(0).normal(0, 0.03, scene.shape)
scene = np.clip(0.7 * scene + noise, 0, 1)

(table,) = detector.predict([scene])
print(pd.DataFrame(table).round(2).to_string())

layout = [[name, "scene"] for name in models]
figure, axes = plt.subplot_mosaic(
    layout, width_ratios=[1, 3.6], figsize=(7.5, 5.8), layout="constrained"
)
for name, model in models.items():
    axes[name].imshow(model)
    axes[name].set(title=name, xticks=[], yticks=[])
plot_detections(detector, scene, table, ax=axes["scene"])
plt.show()
