"""
Synthesis with each constraint left out
=======================================

The paper's Figure 2. From noise, the four constraints together bring back a cylinder,
and something like print. Without the marginals, the grey levels are wrong. Without the
raw correlations, the lines of print break up; the cylinder, which the other three
determine, is unharmed. Without the magnitudes, edges fray. Without the phases, nothing
tells an image from itself turned upside down, so the light may change sides.
"""

import matplotlib.pyplot as plt
from skimage import data

from sklilp import JointStatsTransformer
from sklilp.datasets import make_geons
from sklilp.steerable import CONSTRAINTS

sources = [make_geons(["cylinder"])[0][0], data.page()[45:141, 200:296] / 255]
choices = {"All four": CONSTRAINTS} | {
    f"No {name.replace('_', ' ')}": [other for other in CONSTRAINTS if other != name]
    for name in CONSTRAINTS
}

stats = JointStatsTransformer(output="raw", seamless=True, random_state=2)
figure, axes = plt.subplots(2, 6, figsize=(12, 4.4), layout="constrained")
for row, source in zip(axes, sources, strict=True):
    images = [source]
    for constraints in choices.values():
        stats.set_params(constraints=constraints)
        image = stats.inverse_transform(stats.fit_transform([source]))[0]
        images.append(image - image.mean() + source.mean())  # only marginals set it
    for ax, image in zip(row, images, strict=True):
        ax.imshow(image, cmap="gray", vmin=0, vmax=1)
        ax.set_axis_off()
for ax, title in zip(axes[0], ["Source", *choices], strict=True):
    ax.set_title(title)
plt.show()
