"""
The four similarities under rotation, shift and size
====================================================

Figures 3 to 5 of the geon paper: each picture's joint statistics are compared with the
first one's. They ignore a shift and bear about 10% in size, as the paper says. They do
not bear rotation, which is why the default detector searches for the pose.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklilp import JointStatsTransformer
from sklilp.datasets import make_geons
from sklilp.metrics import constraint_similarity


def geon(name, **pose):
    return make_geons([name], **pose)[0][0]


angles, shifts, sizes = (
    np.arange(0, 91, 15),
    np.arange(0, 13, 2),
    np.arange(100, 69, -5),
)
series = {
    "rotation (degrees)": (angles, [geon("cone", angle=a) for a in angles]),
    "shift (pixels)": (shifts, [np.roll(geon("cone"), s, axis=1) for s in shifts]),
    "size (%)": (sizes, [geon("cylinder", scale=s / 100) for s in sizes]),
}

figure, axes = plt.subplots(
    2, 3, figsize=(11, 4), height_ratios=[1, 5], sharey="row", layout="constrained"
)
for (strip, ax), (change, (values, images)) in zip(axes.T, series.items(), strict=True):
    rows = JointStatsTransformer(output="raw").fit_transform(images)
    similarities = constraint_similarity(rows, rows[0])
    for name, curve in similarities.items():
        ax.plot(curve, "o-", markersize=4, linewidth=1, label=name.replace("_", " "))
    ax.plot(
        np.mean(list(similarities.values()), axis=0), "k", linewidth=2.5, label="mean"
    )
    ax.axhline(0.85, color="grey", linestyle=":", label="the paper's threshold")
    ax.set(xlabel=change, xlim=(-0.5, 6.5), xticks=range(7), xticklabels=values)
    strip.imshow(np.hstack(images), cmap="gray")
    strip.set_axis_off()

axes[1, 0].set(ylabel="similarity to the first", ylim=(0.5, 1.02))
axes[1, 1].legend(loc="lower center", frameon=False)
plt.show()
