"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from sklilp._typing import FloatArray
from sklilp.steerable._fft import aligned_empty, spectra_of
from sklilp.steerable._layout import CONSTRAINTS, check_layout
from sklilp.steerable._local import every_second
from sklilp.steerable._products import (
    add_highpass_power,
    autocorrelate,
    correlate,
    moments_of,
    parent_products,
    split_bands,
    standardize,
)
from sklilp.steerable._pyramid import Scale, as_floats, flatten, in_chunks, pad_images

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
_Found = dict[str, list[FloatArray]]  # by group, then by scale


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

    found: _Found = {group: [] for group in _GROUPS}
    found["pixels"].append(pixels.T)
    if "marginal" in wanted:
        found["highpass"].append(_highpass_variance(scale))
    bands = np.empty(0)  # those of the last scale visited
    for s in range(n_scales + 1):
        if "marginal" in wanted or "raw_correlation" in wanted:
            lowpass = scale.lowpass()
            _, skew, kurtosis = moments(lowpass, EMPTY_LOWPASS * variance)
            found["skew"].append(skew)
            found["kurtosis"].append(kurtosis)
            if "raw_correlation" in wanted:
                found["lowpass"].append(autocorrelate(lowpass, neighborhood))
            del lowpass
        if s == n_scales:
            break
        if "magnitude" in wanted or "phase" in wanted:
            bands = _as_parents(scale, bands, found) if s else _finest_bands(scale)
        if "magnitude" in wanted:
            found["auto"].append(autocorrelate(bands[0], neighborhood))
            found["cross"].append(correlate(bands[0]))
        scale = scale.coarser()

    groups = (found[group] for group, owner in _GROUPS.items() if owner in wanted)
    parts = [part.reshape(len(images), -1) for group in groups for part in group]
    rows = np.concatenate(parts, axis=1)
    # All but the moments at the front are covariances, which were taken at range 1.
    n_moments = len(pixels) + 2 * (n_scales + 1) if "marginal" in wanted else 0
    rows[:, n_moments:] *= squared_range[:, None]
    return rows


def _finest_bands(scale: Scale) -> FloatArray:
    """Return (2, n, k, h, w): the bands' mean-removed magnitudes, and real parts."""
    planes = _empty_planes(scale)
    for first, bands in scale.band_groups(scale.shape):
        split_bands(flatten(bands), first, *flatten(planes))
        del bands
    return planes


def _as_parents(scale: Scale, children: FloatArray, found: _Found) -> FloatArray:
    """Do as `_finest_bands`, and add the products with the `children` to `found`.

    Parents are the bands interpolated to the finer grid, so one transform gives both.
    That grid has four times the samples, and `gain` makes up for them.
    """
    _, n, k, height, width = children.shape
    planes, by_length, by_phase = _empty_planes(scale), [], []
    for first, parents in scale.band_groups((height, width), gain=4):
        sums = parent_products(*flatten(children), flatten(parents))
        by_length.append(sums[0])
        by_phase.append(sums[1].reshape(n, k, 2, -1))
        split_bands(flatten(every_second(parents)), first, *flatten(planes))
        del parents
    found["parent"].append(np.concatenate(by_length, axis=-1) / (4 * height * width))
    found["phase"].append(np.concatenate(by_phase, axis=-1) / (4 * height * width))
    return planes


def _empty_planes(scale: Scale) -> FloatArray:
    shape = 2, len(scale.spectra), scale.n_orientations, *scale.shape
    return aligned_empty(shape, scale.spectra.real.dtype)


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
