"""
Segment textures from strokes
=============================

`TextureSegmenter` learns from a stroke on each texture, and then labels every pixel
of that image and of others like it.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklilp import TextureSegmenter
from sklilp.metrics import border_accuracy
from sklilp.plot import plot_segmentation

# The textures get one brightness and contrast, so that only their patterns differ.
names = {1: "brick", 2: "grass", 3: "gravel"}
textures = np.array([getattr(data, name)() for name in names.values()], np.float32)
textures -= textures.mean(axis=(1, 2), keepdims=True)
textures /= textures.std(axis=(1, 2), keepdims=True)
rows, cols = np.indices((256, 512))

painted = np.choose(3 * cols // 512, textures[:, :256])
strokes = np.zeros(painted.shape, int)
for label in names:
    across = cols - (label - 0.5) * 512 / 3
    strokes[(abs(across - 40 * np.sin(rows / 30)) < 4) & (abs(rows - 128) < 100)] = (
        label
    )

truth = 1 + (rows + 40 * np.sin(cols / 60) > 128)
truth[np.hypot(rows - 128, cols - 340) < 85] = 3
unseen = np.choose(truth - 1, textures[:, 256:])

segmenter = TextureSegmenter().fit([painted], [strokes])
own, labels = segmenter.predict([painted, unseen])
print(f"{segmenter.score([unseen], [truth]):.0%} of the new image is right,")
print(f"and {border_accuracy([truth], [labels]):.0%} within 8 pixels of a border.")

figure, axes = plt.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
plot_segmentation(own, painted, strokes=strokes, names=names, ax=axes[0])
plot_segmentation(labels, unseen, names=names, ax=axes[1])
axes[0].set_title("The image with the strokes")
axes[1].set_title("Another image")
plt.show()
