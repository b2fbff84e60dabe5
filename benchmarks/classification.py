"""Accuracy of the features with few labelled images, beside training-free peers.

Run as ``python -m benchmarks.classification DATA``, where DATA holds the folders
``kth_tips`` and ``aerial``, each with one subfolder of images for each class.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

TRAINING_SIZES = (5, 40)


def load(folder, color=False):
    """Return the uint8 images in a folder's class subfolders, and their labels."""
    paths = sorted(Path(folder).glob("*/*"))
    images = [np.asarray(Image.open(p).convert("RGB" if color else "L")) for p in paths]
    return images, np.array([path.parent.name for path in paths])


def accuracy(rows, labels, per_class, test_rows=None, n_splits=10):
    """Return the mean accuracy, in percent, with `per_class` training images a class.

    Test images are described by `test_rows`, if given. No extractor here learns from
    the images, so each image's row is computed once for all the splits.
    """
    test_rows = rows if test_rows is None else test_rows
    n_train = per_class * len(set(labels))
    splits = StratifiedShuffleSplit(n_splits, train_size=n_train, random_state=0)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    scores = [
        model.fit(rows[train], labels[train]).score(test_rows[test], labels[test])
        for train, test in splits.split(rows, labels)
    ]
    return 100 * np.mean(scores)


def upright_and_turned(images, order=3):
    """Return each image's central square, as it is and after a turn by a random angle.

    The square is the largest that stays inside the image at any angle, and `order`
    is that of the spline that interpolates it.
    """
    angles = np.random.default_rng(0).uniform(0, 360, len(images))
    upright, turned = [], []
    for image, angle in zip(images, angles, strict=True):
        side = int(min(image.shape) / np.sqrt(2))
        top, left = ((size - side) // 2 for size in image.shape)
        square = np.s_[top : top + side, left : left + side]
        pixels = image / np.float32(255)
        upright.append(pixels[square])
        pixels = ndimage.rotate(
            pixels, angle, reshape=False, order=order, mode="reflect"
        )
        turned.append(pixels[square])
    return upright, turned
