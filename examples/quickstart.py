"""The three jobs of sklilp, on a photograph that scikit-learn ships."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.datasets import load_sample_image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklilp import GeonDetector, ILPTransformer, JointStatsTransformer, PhaseGMM
from sklilp.plot import plot_clusters, plot_detections

print("The first run compiles the kernels; later runs take a few seconds.", flush=True)
temple = load_sample_image("china.jpg")
figure, axes = plt.subplots(1, 3, figsize=(14, 5), layout="constrained")

# 1. Learn four textures from five small patches of each, then name every patch.
SIDE = 24
regions = {  # in patches
    "temple": np.s_[5:17, 5:10],
    "lake": np.s_[10:12, 15:22],
    "trees": np.s_[14:17, 15:26],
    "sky": np.s_[0:5, 12:24],
}
grid = sliding_window_view(temple, (SIDE, SIDE, 3))[::SIDE, ::SIDE, 0]
truth, train = np.full(grid.shape[:2], -1), np.zeros(grid.shape[:2], bool)
for label, region in enumerate(regions.values()):
    truth[region] = label
    chosen = np.random.default_rng(0).choice(np.argwhere(truth == label), 5, False)
    train[*chosen.T] = True

features = make_union(  # two scales are all that such small patches hold
    JointStatsTransformer(n_scales=2, color=True),
    ILPTransformer(n_levels=2, color=True),
)
classifier = make_pipeline(features, StandardScaler(), LogisticRegression())
classifier.fit(grid[train], truth[train])
predicted = classifier.predict(np.concatenate(grid)).reshape(truth.shape)
right = (predicted == truth)[(truth >= 0) & ~train]
print(f"\nTextures: {right.sum()} of {right.size} unseen patches are named rightly.")

colors = ListedColormap(["tab:red", "tab:blue", "tab:green", "gold"])
axes[0].imshow(temple)
axes[0].imshow(np.kron(predicted, np.ones((SIDE, SIDE))), colors, alpha=0.4)
keys = [Patch(color=colors(label), label=name) for label, name in enumerate(regions)]
below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
axes[0].legend(handles=keys, ncols=4, **below)
axes[0].set(title="Classify textures from five patches each", xticks=[], yticks=[])

# 2. List the edges and ridges of the roofs.
roofs = temple[20:260, 20:380]
edges = make_pipeline(ILPTransformer(output="coefficients"), PhaseGMM("auto"))
table = edges.fit([roofs])[-1].clusters_[0]
dominant = table[table["dominant"]]
print(f"\nEdges and ridges: {len(dominant)}, of which the strongest are")
for one in dominant[:4]:
    print(
        f"  {one['kind']:5} at ({one['row']:.0f}, {one['col']:.0f}), "
        f"{one['length']:.0f} pixels long at {one['angle']:.0f} degrees"
    )
plot_clusters(table, roofs, ax=axes[1]).set_title("List edges and ridges")

# 3. Find two crops again, in a copy that is shrunk to 0.8 and turned by 25 degrees.
models = {"spire": temple[20:110, 130:230], "gallery": temple[220:310, 200:310]}
scene = Image.fromarray(temple).resize((512, 342))
scene = scene.rotate(25, Image.Resampling.BICUBIC, fillcolor="white")
detector = GeonDetector().fit(list(models.values()), list(models))
(found,) = detector.predict([scene])
print("\nDetections:")
for one in found:
    print(
        f"  {one['label']:7} at ({one['row']:.0f}, {one['col']:.0f}), angle "
        f"{one['angle']:.1f}, scale {one['scale']:.2f}, score {one['score']:.2f}"
    )
plot_detections(detector, scene, found, ax=axes[2])
axes[2].set_title("Find objects from one picture each")

figure.savefig("quickstart.png", dpi=100, bbox_inches="tight")
print("\nSaved quickstart.png")
