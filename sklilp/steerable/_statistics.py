"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import ArrayLike

from sklilp._typing import FloatArray
from sklilp.steerable._fft import spectra_of
from sklilp.steerable._layout import CONSTRAINTS, check_layout
from sklilp.steerable._products import (
    add_highpass_power,
    autocorrelate,
    correlate,
    moments_of,
    parent_products,
    split_bands,
    standardize,
)
from sklilp.steerable._pyramid import Scale, as_floats, in_chunks, pad_images

FLAT = 4e-7  # A range under this share of the largest pixel is rounding, not content.
EMPTY_LOWPASS = 1e-6  # of the pixels' variance

# The groups of the raw vector, in order, and the constraint that each belongs to.
_GROUPS = {
    "pixels": "marginal",
    "skew": "marginal",
    "kurtosis": "marginal",
    "highpass": "marginal",
    "lowpass": "raw_correlation",
    "auto": "magnitude",
    "cross": "magnitude",
    "parent": "magnitude",
    "phase": "phase",
}


def joint_statistics(
    images: ArrayLike,
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
) -> FloatArray:
    """Compute Portilla and Simoncelli's joint statistics of a stack of images.

    Parameters
    ----------
    images : array-like of shape (n, h, w)
        Values are taken as they are. The bottom and right are padded by reflection
        to a multiple of ``2**n_scales``.
    n_scales : int, default=4
        From 1 to 10.
    n_orientations : int, default=4
        From 2 to 16.
    neighborhood : int, default=7
        The side of the square of lags in each autocovariance: odd, from 3 to 31.
    constraints : list of str, default=all four
        Among "marginal", "raw_correlation", "magnitude" and "phase". The columns keep
        this order, however they are listed.

    Returns
    -------
    ndarray of shape (n, n_statistics)
        In single precision, unless the images have double. :func:`statistic_names`
        names the columns.

    Examples
    --------
    >>> import numpy as np
    >>> from sklilp.steerable import joint_statistics
    >>> joint_statistics(np.random.default_rng(0).random((3, 64, 64))).shape
    (3, 710)
    """
    check_layout(n_scales, n_orientations, neighborhood, constraints)
    stack = as_floats("images", images, ("n", "h", "w"))
    parameters = n_scales, n_orientations, neighborhood, constraints
    rows = [_rows(stack[part], *parameters) for part in in_chunks(stack)]
    return np.concatenate(rows, dtype=stack.dtype)


def _rows(
    images: FloatArray,
    n_scales: int,
    n_orientations: int,
    neighborhood: int,
    wanted: Collection[str],
) -> FloatArray:
    unit, mean, low, high = normalize(pad_images(images, n_scales))
    squared_range = (high - low) ** 2
    variance, skew, kurtosis = moments(unit, 0, ddof=1)
    pixels = np.array([mean, variance * squared_range, skew, kurtosis, low, high])
    scale = Scale(spectra_of(unit), n_orientations)
    del unit

    found: dict[str, list[FloatArray]] = {group: [] for group in _GROUPS}
    found["pixels"].append(pixels.T)
    if "marginal" in wanted:
        found["highpass"].append(_highpass_variance(scale) * squared_range)
    for s in range(n_scales + 1):
        if "marginal" in wanted or "raw_correlation" in wanted:
            lowpass = scale.lowpass()
            _, skew, kurtosis = moments(lowpass, EMPTY_LOWPASS * variance)
            found["skew"].append(skew)
            found["kurtosis"].append(kurtosis)
            if "raw_correlation" in wanted:
                covariance = autocorrelate(lowpass, neighborhood)
                found["lowpass"].append(covariance * squared_range[:, None])
            del lowpass
        if s < n_scales:
            coarser = scale.coarser()
            parent = coarser if s + 1 < n_scales else None
            for group, covariance in _of_bands(scale, parent, neighborhood, wanted):
                covariance = covariance.reshape(len(images), -1)
                found[group].append(covariance * squared_range[:, None])
            scale = coarser

    groups = (found[group] for group, owner in _GROUPS.items() if owner in wanted)
    return np.column_stack([part for group in groups for part in group])


def _of_bands(
    scale: Scale, parent: Scale | None, neighborhood: int, wanted: Collection[str]
) -> Iterator[tuple[str, FloatArray]]:
    """Yield one scale's share of the magnitude and phase constraints, by group."""
    if "magnitude" not in wanted and ("phase" not in wanted or parent is None):
        return
    n, k, shape = len(scale.spectra), scale.n_orientations, scale.shape
    size = scale.spectra[0].size
    magnitudes, reals = np.empty((2, n, k, size), scale.spectra.real.dtype)
    for first, bands in scale.band_groups():
        split_bands(bands.reshape(n, -1, size), first, magnitudes, reals)
        del bands

    if "magnitude" in wanted:
        yield "auto", autocorrelate(magnitudes.reshape(n, k, *shape), neighborhood)
        yield "cross", correlate(magnitudes)[:, np.arange(k)[:, None] < np.arange(k)]

    if parent is not None:
        by_length, by_phase = [], []
        for _, bands in parent.band_groups(shape):
            sums = parent_products(magnitudes, reals, bands.reshape(n, -1, size))
            by_length.append(sums[0])
            by_phase.append(sums[1].reshape(n, k, 2, -1))
            del bands
        yield "parent", np.concatenate(by_length, axis=-1) / size
        yield "phase", np.concatenate(by_phase, axis=-1) / size


def normalize(
    images: FloatArray, largest: FloatArray | float = 0
) -> tuple[FloatArray, ...]:
    """Return the images at mean 0 and range 1, with their mean, min and max.

    At that size no power overflows, whatever the gain. An image becomes all zero if it
    is flat beside its largest pixel, or beside the `largest` that it was made from.
    """
    pixels = images.reshape(len(images), -1)
    low, high = pixels.min(axis=1).astype(float), pixels.max(axis=1).astype(float)
    largest = np.maximum(np.maximum(high, -low), largest)
    if not np.isfinite(largest).all():
        raise ValueError("images hold NaN or infinity.")
    gain = 1 / np.where(high - low > FLAT * largest, high - low, np.inf)
    unit, mean = standardize(pixels, gain)
    return unit.reshape(images.shape), mean, low, high


def moments(planes: FloatArray, floor: FloatArray | float, ddof: int = 0) -> FloatArray:
    """Return the variance, skew and kurtosis (3, n) of planes (n, h, w) with mean 0.

    Up to a variance of `floor`, skew and kurtosis are those of a Gaussian.
    """
    n = len(planes)
    return moments_of(planes.reshape(n, -1), np.zeros(n) + floor, ddof)


def _highpass_variance(finest: Scale) -> FloatArray:
    """Return the variance (n,) of what lies above the bands, by Parseval's theorem."""
    sums = np.zeros(len(finest.spectra))
    add_highpass_power(finest.spectra, finest.masks.lowpass[0], sums)
    return sums / finest.spectra[0].size ** 2
