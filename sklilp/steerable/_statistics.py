"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from sklilp._typing import FloatArray
from sklilp.steerable._layout import CONSTRAINTS, check_layout
from sklilp.steerable._products import (
    add_highpass_power,
    add_parent_products,
    add_powers,
    autocorrelate,
    correlate,
    split_bands,
    standardize,
)
from sklilp.steerable._pyramid import Scale, as_floats, pad_images

FLAT = 1e-7  # A range under this share of the largest pixel is rounding, not content.
EMPTY_LOWPASS = 1e-6  # of the pixels' variance
_CHUNK_PIXELS = 2**17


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
    step = max(1, _CHUNK_PIXELS // stack[0].size)  # to stay in the processor's cache
    chunks = (
        pad_images(stack[i : i + step], n_scales) for i in range(0, len(stack), step)
    )
    rows = [
        _statistics(chunk, n_scales, n_orientations, neighborhood, constraints)
        for chunk in chunks
    ]
    return np.concatenate(rows, dtype=stack.dtype)


def _statistics(
    images: FloatArray,
    n_scales: int,
    n_orientations: int,
    neighborhood: int,
    wanted: Collection[str],
) -> FloatArray:
    n = len(images)
    unit, mean, low, high = normalize(images)
    squared_range = (high - low)[:, None] ** 2
    variance, skew, kurtosis = moments(unit, 0, ddof=1)
    scale = Scale(scipy.fft.fft2(unit), n_orientations)
    del unit

    found: dict[str, list[FloatArray]] = defaultdict(list)
    if "marginal" in wanted:
        found["pixels"] = [
            mean,
            variance * squared_range[:, 0],
            skew,
            kurtosis,
            low,
            high,
        ]
        found["highpass"] = [highpass_variance(scale)]
    for s in range(n_scales + 1):
        if "marginal" in wanted or "raw_correlation" in wanted:
            lowpass = scale.lowpass()
            if "marginal" in wanted:
                _, skew, kurtosis = moments(lowpass, EMPTY_LOWPASS * variance)
                found["skew"].append(skew)
                found["kurtosis"].append(kurtosis)
            if "raw_correlation" in wanted:
                found["lowpass"].append(autocorrelate(lowpass, neighborhood))
            del lowpass
        if s == n_scales:
            break
        coarser = scale.coarser()
        has_parent = s < n_scales - 1
        if "magnitude" in wanted or ("phase" in wanted and has_parent):
            magnitudes, reals = magnitudes_and_reals(scale)
            if "magnitude" in wanted:
                found["auto"].append(autocorrelate(magnitudes, neighborhood))
                first, second = np.triu_indices(n_orientations, 1)
                found["cross"].append(correlate(magnitudes)[:, first, second])
            if has_parent:
                products = parent_products(magnitudes, reals, coarser)
                if "magnitude" in wanted:
                    found["parent"].append(products[:, :, 0])
                if "phase" in wanted:
                    found["phase"].append(products[:, :, 1:])
        scale = coarser

    def join(*groups: str) -> FloatArray:
        parts = [part.reshape(n, -1) for group in groups for part in found[group]]
        return np.concatenate([np.empty((n, 0)), *parts], axis=1)

    covariances = join("highpass", "lowpass", "auto", "cross", "parent", "phase")
    return np.hstack([join("pixels", "skew", "kurtosis"), covariances * squared_range])


def normalize(images: FloatArray) -> tuple[FloatArray, ...]:
    """Return the images at mean 0 and range 1, with their mean, min and max.

    At that size no power overflows, whatever the gain. A flat image becomes all zero.
    """
    pixels = images.reshape(len(images), -1)
    low, high = pixels.min(axis=1).astype(float), pixels.max(axis=1).astype(float)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise ValueError("images hold NaN or infinity.")
    mean = pixels.mean(axis=1, dtype=float)
    has_content = high - low > FLAT * np.maximum(high, -low)
    gain = 1 / np.where(has_content, high - low, np.inf)
    return standardize(pixels, mean, gain).reshape(images.shape), mean, low, high


def moments(
    planes: FloatArray, floor: FloatArray | float, ddof: int = 0
) -> tuple[FloatArray, ...]:
    """Return the variance, skew and kurtosis of planes (n, h, w) with mean 0.

    Up to a variance of `floor`, skew and kurtosis are those of a Gaussian.
    """
    size, sums = planes[0].size, np.zeros((len(planes), 3))
    add_powers(planes.reshape(-1, size), sums)
    variance = sums[:, 0] / (size - ddof)
    has_content = variance > floor
    divisor = np.where(has_content, variance, np.inf)
    skew = sums[:, 1] / size / divisor**1.5
    kurtosis = np.where(has_content, sums[:, 2] / size / divisor**2, 3)
    return variance, skew, kurtosis


def highpass_variance(finest: Scale) -> FloatArray:
    """Return the variance (n,) of what lies above the bands, by Parseval's theorem."""
    sums = np.zeros(len(finest.spectra))
    add_highpass_power(finest.spectra, finest.masks.lowpass[0], sums)
    return sums / finest.spectra[0].size ** 2


def magnitudes_and_reals(scale: Scale) -> tuple[FloatArray, FloatArray]:
    """Return the bands' mean-removed magnitudes and real parts, each (n, k, h, w)."""
    flat = len(scale.spectra), scale.n_orientations, scale.spectra[0].size
    magnitudes, reals = np.empty((2, *flat), scale.spectra.real.dtype)
    for first, bands in scale.band_groups():
        split_bands(bands.reshape(*bands.shape[:2], -1), first, magnitudes, reals)
    return magnitudes.reshape(*flat[:2], *scale.shape), reals.reshape(
        *flat[:2], *scale.shape
    )


def parent_products(
    magnitudes: FloatArray, reals: FloatArray, coarser: Scale
) -> FloatArray:
    """Return the means (n, k, 3, k) that `add_parent_products` describes."""
    n, k, height, width = reals.shape
    children = magnitudes.reshape(n, k, -1), reals.reshape(n, k, -1)
    sums = np.zeros((n, k, 3, k))
    for first, parents in coarser.band_groups((height, width)):
        add_parent_products(
            *children, parents.reshape(n, -1, height * width), first, sums
        )
    return sums / (height * width)
