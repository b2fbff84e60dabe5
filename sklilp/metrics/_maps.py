"""Scores for maps, where a count of pixels would hide what matters.

For the plain counts, ravel the maps and use scikit-learn: `roc_auc_score`,
`accuracy_score` and `jaccard_score`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sklilp import _input
from sklilp._core import ImagesLike, check_real


def per_region_overlap(
    true_masks: ImagesLike,
    anomaly_maps: Sequence[ArrayLike],
    *,
    max_fpr: float = 0.3,
) -> float:
    """Compute the area under the per-region overlap (PRO) curve.

    It is the area under a ROC curve of pixels in which each flaw counts the same,
    however large it is (Bergmann et al., CVPR 2020).

    Parameters
    ----------
    true_masks : label images
        Arrays or files, not 0 on the flaws. Each connected area is one flaw.
    anomaly_maps : list of ndarray of shape (height, width)
        Higher is worse. Masked pixels and NaN do not count.
    max_fpr : float, default=0.3
        The share of the good pixels that are flagged where the curve ends.

    Returns
    -------
    float
        From 0 to 1. Chance gives half of `max_fpr`.

    Examples
    --------
    A small flaw that is missed costs as much as a large one would:

    >>> import numpy as np
    >>> from sklilp.metrics import per_region_overlap
    >>> mask, heat = np.zeros((2, 32, 32))
    >>> mask[:9, :9] = heat[:9, :9] = mask[20, 20] = 1
    >>> heat[20, 20] = -1
    >>> round(per_region_overlap([mask], [heat]), 3)
    0.5
    """
    if check_real("max_fpr", max_fpr, 0, 1) == 0:
        raise ValueError("max_fpr must be above 0.")
    good, flawed, weights = [], [], []
    for mask, heat in _pairs(true_masks, anomaly_maps, "true_masks"):
        heat = np.ma.masked_invalid(heat)
        counts = ~np.ma.getmaskarray(heat)
        regions, _ = ndimage.label(mask, np.ones((3, 3)))
        regions, values = regions[counts], heat.compressed()
        good.append(values[regions == 0])
        flawed.append(values[regions > 0])
        weights.append(1 / np.bincount(regions)[regions[regions > 0]])
    good_values, scores = np.sort(np.concatenate(good)), np.concatenate(flawed)
    if len(good_values) == 0 or len(scores) == 0:
        raise ValueError("true_masks must have both flawed pixels and good ones.")

    # A flawed pixel is found from the rate at which good ones beat it, up to the end
    # of the curve. Among good pixels that tie with it, it is found by degrees.
    first, last = (
        1 - np.searchsorted(good_values, scores, side) / len(good_values)
        for side in ("right", "left")
    )
    before, after = (np.maximum(max_fpr - rate, 0) for rate in (first, last))
    ties = np.where(last > first, last - first, 1)
    areas = np.where(last > first, (before**2 - after**2) / (2 * ties), before)
    return float(np.average(areas, weights=np.concatenate(weights)) / max_fpr)


def border_accuracy(
    true_labels: ImagesLike,
    predicted_labels: Sequence[ArrayLike],
    *,
    distance: float = 8,
) -> float:
    """Compute the share of the pixels near a true border that are named rightly.

    Parameters
    ----------
    true_labels : label images
        Arrays or files. 0 is unlabelled: it does not count, and makes no border.
    predicted_labels : list of ndarray of shape (height, width)
        As from `TextureSegmenter.predict`.
    distance : float, default=8
        A pixel is near a border if one with another label lies within this many.

    Returns
    -------
    float

    Examples
    --------
    A border that is 2 pixels off costs 2 of the 16 columns about it:

    >>> import numpy as np
    >>> from sklilp.metrics import border_accuracy
    >>> cols = np.indices((32, 64))[1]
    >>> border_accuracy([1 + (cols >= 30)], [1 + (cols >= 32)])
    0.875
    """
    distance = check_real("distance", distance, 1)
    right = total = 0
    for truth, labels in _pairs(true_labels, predicted_labels, "true_labels"):
        is_near = np.zeros(truth.shape, bool)
        for label in np.unique(truth[truth != 0]):
            is_close = ndimage.distance_transform_edt(truth != label) <= distance
            is_near |= is_close & (truth != label) & (truth != 0)
        right += int(np.sum(is_near & (labels == truth)))
        total += int(np.sum(is_near))
    if total == 0:
        raise ValueError("true_labels has no border between two labels besides 0.")
    return right / total


def _pairs(
    truths: ImagesLike, maps: Sequence[ArrayLike], name: str
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield each label image with its map, of the same shape."""
    samples = _input.check_label_images(truths, len(maps), name)
    for index, (sample, each) in enumerate(zip(samples, maps, strict=True)):
        values = np.asanyarray(each)
        if values.ndim != 2:
            raise ValueError(f"Map {index} has shape {values.shape}, and not two axes.")
        with _input.blaming(f"Sample {index}"):
            truth = _input.read_labels(sample, values.shape)
        yield truth, values
