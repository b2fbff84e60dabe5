"""
Find solids from any side
=========================

No picture of a cube, a cylinder or a ball is needed: their shapes are the models. Each
is drawn as it was fitted, and the table tells how it is turned in depth.
"""

import matplotlib.pyplot as plt
import pandas as pd

from sklilp import GeonDetector
from sklilp.datasets import make_solid_scenes, make_solids
from sklilp.plot import plot_detections

detector = GeonDetector().fit(*make_solids(["cube", "cylinder", "sphere"]))
piles, truth = make_solid_scenes(
    2, n_objects=6, size_range=(110, 150), occlusion=0.25, random_state=1
)
tables = detector.predict(piles)
columns = ["label", "row", "col", "angle", "tilt", "stretch", "score"]
print(pd.DataFrame(tables[0])[columns].round(2).to_string())
print(f"F1: {detector.score(piles, truth):.2f}")

figure, axes = plt.subplots(1, 2, figsize=(10, 3.9), layout="constrained")
for pile, table, ax in zip(piles, tables, axes, strict=True):
    plot_detections(detector, pile, table, ax=ax)
plt.show()
