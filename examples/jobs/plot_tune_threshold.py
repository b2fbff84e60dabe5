"""
Tune a detector's threshold
===========================

Given some scenes with known objects, a grid search finds the threshold with the best
F1. `freeze` scans each scene once, so trying another threshold costs almost nothing.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from sklilp import GeonDetector
from sklilp.datasets import make_geon_scenes, make_geons
from sklilp.metrics import detection_precision, detection_recall
from sklilp.plot import plot_detections

names = ["cylinder", "cone", "bent_cuboid"]
detector = GeonDetector().fit(*make_geons(names))

# Hard scenes. Your own truth can be a list of (label, row, col) for each scene.
scenes, truth = make_geon_scenes(
    31, names, n_distractors=2, max_tilt=20, texture=0.4, noise=0.15, random_state=0
)
new_scene, scenes, truth = scenes[0], scenes[1:], truth[1:]

thresholds = np.arange(1, 20) / 20
frozen = detector.freeze(scenes)
search = GridSearchCV(frozen, {"threshold": thresholds}, cv=3).fit(scenes, truth)
best = search.best_params_["threshold"]
print(f"F1 is {search.best_score_:.2f} at a threshold of {best}")

tables = [frozen.set_params(threshold=t).predict(scenes) for t in thresholds]
figure, (ax, picture) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
ax.plot(thresholds, [detection_precision(truth, t) for t in tables], label="precision")
ax.plot(thresholds, [detection_recall(truth, t) for t in tables], label="recall")
ax.plot(thresholds, search.cv_results_["mean_test_score"], "k", linewidth=2, label="F1")
ax.axvline(best, color="grey", linestyle=":")
ax.set_xlabel("threshold")
ax.legend(frameon=False)
plot_detections(search.best_estimator_, new_scene, ax=picture)
picture.set_title(f"a new scene, at {best}")
plt.show()
