"""
Choose what counts as the object
================================

By default a model is found at any angle and in any colour, but not mirrored. Here a red
horse is lifted off its ground, and sought among others under four settings.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, transform

from sklilp import GeonDetector
from sklilp.plot import plot_detections, plot_models

horse = transform.resize(1.0 - data.horse(), (82, 100))
red, blue = (0.75, 0.15, 0.1), (0.1, 0.25, 0.7)


def paint(shape, horses):
    """Paint horses, each (colour, x, y, degrees, is_mirrored), on a sandy ground."""
    image = (0.8 + data.gravel()[: shape[0], : shape[1], None] / 1600) * [1, 0.95, 0.8]
    for colour, x, y, degrees, is_mirrored in horses:
        move = transform.EuclideanTransform(translation=(-49.5, -40.5))
        move += transform.EuclideanTransform(
            rotation=-np.radians(degrees), translation=(x, y)
        )
        mask = horse[:, ::-1] if is_mirrored else horse
        cover = transform.warp(mask, move.inverse, output_shape=shape)
        image += cover[..., None] * (colour - image)
    return image


model = paint((110, 128), [(red, 63.5, 54.5, 0, False)])
herd = [(red, 70, 85, 5, False), (blue, 195, 85, 0, False)]
herd += [(red, 70, 205, 60, False), (red, 195, 205, 0, True)]
scene = paint((270, 270), herd)

settings = [{}, {"mirror": True}, {"color": True}, {"angle_range": (-10, 10)}]
figure, axes = plt.subplots(
    1, 5, figsize=(12, 3), width_ratios=[1, 2, 2, 2, 2], layout="constrained"
)
for ax, parameters in zip(axes[1:], settings, strict=True):
    detector = GeonDetector(**parameters).fit([model], ["horse"])
    plot_detections(detector, scene, ax=ax)
    ax.set_title(", ".join(f"{k}={v}" for k, v in parameters.items()) or "by default")
plot_models(detector, axes=axes[:1])
plt.show()
