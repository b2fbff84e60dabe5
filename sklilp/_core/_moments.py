"""The mean and spread of whole planes, by which they are brought to one scale."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from sklilp._core._jit import kernel
from sklilp._core._typing import FloatArray


class Moments(NamedTuple):
    """Of the pixels that are present. Each field has a double for each plane."""

    size: FloatArray
    mean: FloatArray
    variance: FloatArray
    low: FloatArray
    high: FloatArray


def moments_of(planes: FloatArray) -> Moments:
    """Measure planes (..., h, w), leaving out NaN."""
    size = planes.shape[-2] * planes.shape[-1]
    pixels = np.ascontiguousarray(planes).reshape(-1, size)
    found = np.empty((len(Moments._fields), len(pixels)))
    found[3], found[4] = np.fmin.reduce(pixels, axis=1), np.fmax.reduce(pixels, axis=1)
    _size_mean_and_variance(pixels, found[3], found)
    return Moments(*found.reshape(-1, *planes.shape[:-2]))


def merge_moments(parts: Iterable[Moments]) -> Moments:
    """Return the moments of whole planes from those of their tiles."""
    return reduce(_merge, parts)


def _merge(a: Moments, b: Moments) -> Moments:
    size = a.size + b.size
    share, gap = b.size / np.maximum(size, 1), b.mean - a.mean
    variance = (1 - share) * (a.variance + share * gap**2) + share * b.variance
    low, high = np.fmin(a.low, b.low), np.fmax(a.high, b.high)
    return Moments(size, a.mean + share * gap, variance, low, high)


@kernel
def _size_mean_and_variance(
    pixels: FloatArray, origins: FloatArray, out: FloatArray
) -> None:
    for i in range(len(pixels)):
        origin = origins[i]  # A large offset would swamp the variance.
        size = first = second = 0.0
        for p in range(pixels.shape[1]):
            deviation = pixels[i, p] - origin
            is_present = not np.isnan(deviation)
            deviation = deviation if is_present else 0.0
            size += 1.0 if is_present else 0.0
            first += deviation
            second += deviation * deviation
        out[0, i] = size
        out[1, i] = origin + first / size if size else 0.0
        out[2, i] = max(second - first * first / size, 0.0) / size if size else 0.0


def standardize(planes: FloatArray, means: FloatArray, gains: FloatArray) -> None:
    """Make contiguous (..., h, w) planes ``(planes - means) * gains``, in place."""
    assert planes.flags.c_contiguous
    _standardize(planes.reshape(means.size, -1), means.ravel(), gains.ravel())


@kernel
def _standardize(pixels: FloatArray, means: FloatArray, gains: FloatArray) -> None:
    for i in range(len(pixels)):
        mean, gain, plane = means[i], gains[i], pixels[i]
        for p in range(len(plane)):
            plane[p] = (plane[p] - mean) * gain
