"""
Find a part from its mesh
=========================

Any triangle mesh can be a model. Here an angle bracket is built from its profile, and
found among other solids. A mesh from a CAD file works the same way.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklilp import GeonDetector, Solid
from sklilp.datasets import make_solid_scenes, make_solids
from sklilp.plot import plot_detections, plot_models

profile = [(0, 0), (50, 0), (50, 8), (8, 8), (8, 35), (0, 35)]  # millimetres
vertices = [(x, y, z) for z in (0, 30) for x, y in profile]
end = np.array([(0, k, k + 1) for k in range(1, 5)])
sides = np.array([(k, (k + 1) % 6, k + 6) for k in range(6)])
faces = [*end, *(end + 6), *sides, *[(b, b + 6, c) for _, b, c in sides]]
bracket = Solid(vertices, faces)

detector = GeonDetector().fit([bracket], ["bracket"])

(cone,), _ = make_solids(["cone"])
parts = {"bracket": bracket, "another": bracket, "a third": bracket, "cone": cone}
(scene,), _ = make_solid_scenes(1, parts, size_range=(130, 160), random_state=0)
(table,) = detector.predict([scene])
columns = ["row", "col", "angle", "tilt", "spin", "score"]
print(pd.DataFrame(table)[columns].round(2).to_string())

figure, (left, right) = plt.subplots(
    1, 2, width_ratios=[1, 2.6], figsize=(8, 4.4), layout="constrained"
)
plot_models(detector, axes=[left])
plot_detections(detector, scene, table, ax=right)
plt.show()
