"""
Describe regions, and leave out missing pixels
==============================================

`transform_regions` gives a row for each superpixel, and k-means groups the rows. The
masked pixels take no part: neither their values nor their rim shows in the groups.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, segmentation
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from sklilp import JointStatsTransformer

photo = data.coffee()
labels = segmentation.slic(photo, n_segments=500, compactness=20)

rows, cols = np.indices(labels.shape)
gap = abs(rows + cols / 2 - 480) < 22  # as a failed scan line leaves it
image = np.ma.masked_array(photo, np.dstack([gap] * 3))

transformer = JointStatsTransformer(n_scales=2, color=True).fit([image])
(features,) = transformer.transform_regions([image], [labels])

# Rows come by rising label, and that of a region wholly in the gap is masked.
is_seen = ~features.mask.all(axis=1)
groups = np.full(len(features), np.nan)
groups[is_seen] = KMeans(5, n_init=10, random_state=0).fit_predict(
    StandardScaler().fit_transform(features.data[is_seen])
)
painted = np.ma.masked_array(groups[np.unique(labels).searchsorted(labels)], gap)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.7), layout="constrained")
axes[0].imshow(segmentation.mark_boundaries(image.filled(255), labels, (1, 1, 1)))
axes[1].imshow(painted, cmap="tab10", vmin=0, vmax=10, interpolation="nearest")
for ax, title in zip(axes, ["Superpixels and a gap", "Five groups"], strict=True):
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
