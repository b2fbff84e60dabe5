"""
See what a classifier relies on
===============================

`TextureEncoder` learns words for the local patterns in the training images. This shows
some of them, and which groups of columns the classifier needs. The test images are out
of focus by varying amounts, so blurred copies join the training images.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklilp import TextureEncoder
from sklilp.metrics import group_importance
from sklilp.plot import plot_words

rng = np.random.default_rng(0)
photographs = {name: getattr(data, name)() for name in ["brick", "grass", "gravel"]}


def crops(count, first_row):
    """Cut squares out of one half of each photograph."""
    labels = list(photographs) * count
    corners = rng.integers((first_row, 0), (first_row + 160, 416), (len(labels), 2))
    pairs = zip(labels, corners, strict=True)
    return [photographs[x][r : r + 96, c : c + 96] for x, (r, c) in pairs], labels


def out_of_focus(images):
    return [gaussian_filter(image, rng.uniform(0.5, 2)) for image in images]


train, train_labels = crops(5, first_row=0)
test, test_labels = crops(15, first_row=256)
test = out_of_focus(test)

model = make_pipeline(
    TextureEncoder(random_state=0), StandardScaler(), LogisticRegression()
)
model.fit(train + out_of_focus(train), train_labels * 2)
print(f"{model.score(test, test_labels):.0%} of the blurred images are named rightly.")

# %%
# Each group of columns is shuffled among the test images in turn. Where nearly all are
# named rightly, the log loss shows more than the accuracy does.

table = group_importance(
    model, test, test_labels, scoring="neg_log_loss", random_state=0
)

figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 3.8), width_ratios=(2, 1), layout="constrained"
)
plot_words(model[0], train, "layout", n_patches=7, ax=left)
left.set_title("Typical patches of each layout word")
right.barh(table["group"], table["importance"], xerr=table["std"])
right.set(title="Rise in log loss when shuffled")
right.invert_yaxis()
plt.show()
