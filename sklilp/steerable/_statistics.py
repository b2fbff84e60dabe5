"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections.abc import Collection, Iterator

import numpy as np

from sklilp._core import FloatArray, ImagesLike
from sklilp._input import check_images
from sklilp.steerable._fft import aligned_empty, spectra_of
from sklilp.steerable._layout import CONSTRAINTS, check_layout, lags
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
from sklilp.steerable._pyramid import Scale, flatten, pad_images, runs

FLAT = 4e-7  # A range under this share of the largest pixel is rounding, not content.
EMPTY_LOWPASS = 1e-6  # of the pixels' variance

_CACHED_PIXELS = 2**17  # few enough that their bands stay in the processor's cache


def joint_statistics(
    images: ImagesLike,
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
) -> FloatArray:
    """Compute Portilla and Simoncelli's joint statistics of some images.

    Parameters
    ----------
    images : array of shape (n, h, w[, channels]), or list of arrays, images or paths
        As for the estimators: see :doc:`/guide/input`. The bottom and right are
        padded by reflection to a multiple of ``2**n_scales``.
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
    parameters = n_scales, n_orientations, neighborhood, constraints
    stacks = check_images(images).stacks()
    return np.concatenate([raw_statistics(stack, *parameters) for stack in stacks])


def raw_statistics(
    images: FloatArray,
    /,
    n_scales: int,
    n_orientations: int,
    neighborhood: int,
    wanted: Collection[str] = CONSTRAINTS,
) -> FloatArray:
    """Do as `joint_statistics` for checked parameters and one checked stack."""
    unit, mean, low, high = normalize(pad_images(images, n_scales))
    scales = [Scale(spectra_of(unit), n_orientations)]
    variance, skew, kurtosis = moments(unit, 0, ddof=1)
    del unit
    for _ in range(n_scales):
        scales.append(scales[-1].coarser())

    squared_range = (high - low) ** 2
    marginals, covariances = [], []
    if "marginal" in wanted or "raw_correlation" in wanted:
        higher, lagged = _of_lowpasses(scales, variance, neighborhood, wanted)
    if "marginal" in wanted:
        marginals = [mean, variance * squared_range, skew, kurtosis, low, high, *higher]
        covariances.append(_highpass_variance(scales[0]))
    if "raw_correlation" in wanted:
        covariances += lagged
    if "magnitude" in wanted or "phase" in wanted:
        of_bands = _of_bands(scales[:-1], neighborhood, wanted)
        covariances += (x for owner, x in of_bands if owner in wanted)
    at_unit_range = np.hstack([x.reshape(len(images), -1) for x in covariances])
    rows = np.column_stack([*marginals, at_unit_range * squared_range[:, None]])
    return rows.astype(images.dtype)


def _of_lowpasses(
    scales: list[Scale],
    variance: FloatArray,
    neighborhood: int,
    wanted: Collection[str],
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Return the lowpass images' skews and kurtoses, and their autocovariances."""
    skews, kurtoses, autocovariances = [], [], []
    for scale in scales:
        lowpass = scale.lowpass()
        _, skew, kurtosis = moments(lowpass, EMPTY_LOWPASS * variance)
        skews.append(skew)
        kurtoses.append(kurtosis)
        if "raw_correlation" in wanted:
            autocovariances.append(autocorrelate(lowpass, neighborhood))
    return skews + kurtoses, autocovariances


def _of_bands(
    scales: list[Scale], neighborhood: int, wanted: Collection[str]
) -> Iterator[tuple[str, FloatArray]]:
    """Yield the covariances (n, scale, ...) of the bands, each after its constraint.

    Parents are bands interpolated to the next finer grid. Their even samples are those
    bands again, so every scale is transformed only once.
    """
    n, k, n_scales = len(scales[0].spectra), scales[0].n_orientations, len(scales)
    auto = np.empty((n, n_scales, k, len(lags(neighborhood))))
    cross = np.empty((n, n_scales, k, k))
    parent = np.empty((n, n_scales - 1, k, k))
    phase = np.empty((n, n_scales - 1, k, 2, k))

    planes = [_empty_planes(scale, n) for scale in scales[1:]]
    for s, scale in enumerate(scales):
        for part in runs(n, scale.shape, _CACHED_PIXELS):
            children = planes[s - 1][:, part] if s else _finest_planes(scale, part)
            magnitudes, reals = children
            if "magnitude" in wanted:
                unflattened = magnitudes.reshape(-1, k, *scale.shape)
                auto[part, s] = autocorrelate(unflattened, neighborhood)
                cross[part, s] = correlate(magnitudes)
            if s == n_scales - 1:
                continue
            # The gain makes up for a grid with four times the samples.
            for some, parents in scales[s + 1].band_groups(part, scale.shape, gain=4):
                means = parent_products(magnitudes, reals, flatten(parents))
                parent[part, s, :, some], phase[part, s, :, :, some] = means
                bands = flatten(every_second(parents))
                split_bands(bands, some.start, *planes[s][:, part])
                del parents

    yield "magnitude", auto
    yield "magnitude", cross[..., np.arange(k)[:, None] < np.arange(k)]
    yield "magnitude", parent / 4
    yield "phase", phase / 4


def _finest_planes(scale: Scale, part: slice) -> FloatArray:
    """Fill `_empty_planes` for the one scale whose bands are nobody's parents."""
    planes = _empty_planes(scale, len(scale.spectra[part]))
    for some, bands in scale.band_groups(part, scale.shape):
        split_bands(flatten(bands), some.start, *planes)
        del bands
    return planes


def _empty_planes(scale: Scale, n: int) -> FloatArray:
    """Return (2, n, k, pixels), for bands' mean-removed magnitudes and real parts."""
    shape = 2, n, scale.n_orientations, scale.spectra[0].size
    return aligned_empty(shape, scale.masks.dtype)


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
