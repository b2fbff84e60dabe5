"""
Detection in separate, occluded and noisy scenes
================================================

Figures 8 to 10 of the geon paper: its sliding window's saliency maps and detections,
with the default method beside them. The geons are nearly upright, as the window needs.
It also needs a lower threshold where a window holds more than one object on black.
"""

import matplotlib.pyplot as plt

from sklilp import GeonDetector
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.plot import plot_detections, plot_saliency

names = ["cylinder", "cone", "bent_cuboid"]
window = GeonDetector(method="window").fit(*make_geons(names))
pose = GeonDetector().fit(*make_geons(names))

conditions = {
    "separate": (0.85, {"shape": (200, 200), "gap": 32}),
    "occluded": (0.75, {"shape": (128, 128), "occlusion": 0.2, "max_tilt": 10}),
    "noisy": (0.7, {"shape": (200, 200), "gap": 32, "texture": 0.4, "noise": 0.25}),
}

figure, axes = plt.subplots(3, 5, figsize=(13, 7.8), layout="constrained")
for row, (condition, (threshold, options)) in zip(
    axes, conditions.items(), strict=True
):
    (scene,), _ = make_geon_scenes(1, names, max_angle=12, random_state=1, **options)
    window.set_params(threshold=threshold)
    plot_saliency(window, scene, axes=row[:3])
    plot_detections(window, scene, ax=row[3]).set_title(f"window, at {threshold}")
    plot_detections(pose, scene, ax=row[4]).set_title("pose")
    row[0].set_ylabel(condition, fontsize="large")
plt.show()
