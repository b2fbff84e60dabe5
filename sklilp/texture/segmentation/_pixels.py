"""Says of each pixel how well it fits each class, which windows are too wide to do.

The models are learnt from the image at hand, where its cells are sure of their class.
A class has a histogram for each plane, and a linear prediction of a grey pixel from
its neighbours (an autoregressive texture model).
"""

from typing import NamedTuple

import numpy as np

from sklilp._core import FloatArray, IntArray, kernel

_NEIGHBOURS = (0, -1), (-1, -1), (-1, 0), (-1, 1)  # More gained nothing.
_MOST_SAMPLES = 10_000  # pixels of an image, from which the models are learnt
_LEAST_SAMPLES = 16  # A class with fewer has the model of the whole image.
_N_BINS = 32
_BIN_PRIOR = 0.03  # the share of a histogram that is spread evenly
_HISTOGRAM_WEIGHT = 0.5  # Neighbours repeat what a pixel's value says.
_MOST_PENALTY = 1.5  # in log-likelihood, so that no single pixel decides
_LEAST_ERROR = 1e-3  # of a prediction, as a share of the image's range
_LEAST_RANGE = 0.25  # as a share of grey's, or the noise of a flat colour would count
_TAIL = 0.1  # percent of the pixels at each end, such as glints, that set no range


class PixelModels(NamedTuple):
    """What the pixels of k classes are like. Planes are scaled to run from 0 to 1."""

    lows: FloatArray  # (planes,)
    gains: FloatArray  # (planes,)
    weights: FloatArray  # (k, neighbours + 1), of which the last is a constant
    errors: FloatArray  # (k,): the mean size of what the prediction leaves
    log_shares: FloatArray  # (planes, bins, k), weighted


def fit_pixel_models(
    planes: FloatArray, sure: IntArray, step: int, n_classes: int
) -> PixelModels:
    """Learn from (planes, h, w), and the class of each cell, or -1 if it is unsure."""
    height, width = planes.shape[1:]
    # The generator's seed is fixed: a regular grid could fall in step with a weave.
    count = min(_MOST_SAMPLES, height * width)
    random = np.random.default_rng(0)
    rows, cols = (random.integers(1, side, count) for side in (height, width - 1))
    places, labels = rows * width + cols, sure[rows // step, cols // step]
    values = planes.reshape(len(planes), -1).take(places, axis=1)
    lows, highs = np.percentile(values, [_TAIL, 100 - _TAIL], axis=1).astype(np.float32)
    spans = np.maximum(highs - lows, _LEAST_RANGE * (highs[0] - lows[0]))
    gains = 1 / np.where(spans > 0, spans, np.float32(1))
    values = ((values - lows[:, None]) * gains[:, None]).clip(0, 1)
    around = np.array([planes[0].take(places + i * width + j) for i, j in _NEIGHBOURS])
    around = np.vstack([((around - lows[0]) * gains[0]).clip(0, 1), np.ones(count)])
    bins = np.minimum(values * _N_BINS, _N_BINS - 1).astype(np.intp)

    weights, errors, shares = [], [], []
    for label in range(n_classes):
        (own,) = np.nonzero(labels == label)
        own = own if len(own) >= _LEAST_SAMPLES else np.arange(count)
        x, y = around.take(own, axis=1), values[0, own]
        ridge = _LEAST_ERROR**2 * len(own) * np.eye(len(x))
        weights.append(np.linalg.solve(x @ x.T + ridge, x @ y))
        errors.append(np.abs(y - weights[-1] @ x).mean() + _LEAST_ERROR)
        shares.append([np.bincount(b[own], minlength=_N_BINS) / len(own) for b in bins])
    log_shares = np.log(np.moveaxis(np.array(shares), 0, -1) + _BIN_PRIOR / _N_BINS)
    log_shares *= _HISTOGRAM_WEIGHT
    log_shares[1:] *= min(1, 2 / max(len(planes) - 1, 1))  # Bands count as two colours.
    arrays = (np.array(x, np.float32, order="C") for x in (weights, errors, log_shares))
    return PixelModels(lows, gains, *arrays)


def pixel_evidence(planes: FloatArray, models: PixelModels) -> FloatArray:
    """Return (h / 2, w / 2, k): how far each class's log-likelihood is under the best.

    The values are means over squares of four pixels.
    """
    scaled = (planes - models.lows[:, None, None]) * models.gains[:, None, None]
    height, width = planes.shape[1:]
    padding = (0, 0), (1, height % 2), (1, 1 + width % 2)
    padded = np.pad(scaled.clip(0, 1, out=scaled), padding, mode="symmetric")
    return _evidence(padded, models.weights, models.errors, models.log_shares)


@kernel
def _evidence(
    planes: FloatArray, weights: FloatArray, errors: FloatArray, log_shares: FloatArray
) -> FloatArray:
    """Take planes with a border of one pixel above, and on either side."""
    height, width, n_classes = planes.shape[1] - 1, planes.shape[2] - 2, len(errors)
    means = np.zeros((height // 2, width // 2, n_classes), np.float32)
    fits, best = np.empty((n_classes, width), np.float32), np.empty(width, np.float32)
    for row in range(height):
        above, line = planes[0, row], planes[0, row + 1]
        for k in range(n_classes):  # Errors have a Laplace distribution.
            west, north_west, north, north_east, constant = weights[k]
            inverse, log_error = 1 / errors[k], np.log(errors[k])
            for col in range(width):
                predicted = west * line[col] + north_west * above[col] + constant
                predicted += north * above[col + 1] + north_east * above[col + 2]
                fits[k, col] = -abs(line[col + 1] - predicted) * inverse - log_error
        for plane in range(len(planes)):
            for col in range(width):
                at = min(int(planes[plane, row + 1, col + 1] * _N_BINS), _N_BINS - 1)
                for k in range(n_classes):
                    fits[k, col] += log_shares[plane, at, k]
        for k in range(n_classes):
            for col in range(width):
                best[col] = max(best[col], fits[k, col]) if k else fits[k, col]
        for k in range(n_classes):
            for col in range(width):
                penalty = min(best[col] - fits[k, col], np.float32(_MOST_PENALTY))
                means[row // 2, col // 2, k] -= np.float32(0.25) * penalty
    return means
