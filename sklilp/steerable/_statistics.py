"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from sklilp._core import (
    BoolArray,
    FloatArray,
    ImagesLike,
    batches,
    is_flat,
    moments_of,
    round_up,
    scratch,
    standardize,
)
from sklilp._input import STACK_PIXELS, BadImageError, check_images
from sklilp.steerable._fft import spectra_of
from sklilp.steerable._layout import CONSTRAINTS, Layout, Statistics, check_layout
from sklilp.steerable._products import (
    add_highpass_power,
    autocorrelate,
    central_moments,
    correlate,
    parent_products,
    split_bands,
)
from sklilp.steerable._pyramid import (
    Scale,
    every_second,
    flatten,
    pad_images,
    refuse_missing,
)

EMPTY_LOWPASS = 1e-6  # of the pixels' variance

_CACHED_PIXELS = 2**17  # few enough that their bands stay in the processor's cache
_PARENT_GAIN = 4  # makes up for interpolation to a grid with four times the samples


def joint_statistics(
    images: ImagesLike,
    n_scales: int = 4,
    n_orientations: int = 4,
    neighborhood: int = 7,
    constraints: Collection[str] = CONSTRAINTS,
    *,
    channels: str = "auto",
    data_range: float | None = None,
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
    channels, data_range
        As in :class:`~sklilp.JointStatsTransformer`.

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
    layout = check_layout(n_scales, n_orientations, neighborhood, constraints)
    measure = partial(raw_statistics, layout=layout, wanted=constraints)
    checked = check_images(images, channels=channels, data_range=data_range)
    return np.array(checked.apply(lambda raster: measure(raster.read())))


def raw_statistics(
    images: FloatArray, /, layout: Layout, wanted: Collection[str] = CONSTRAINTS
) -> FloatArray:
    """Do as `joint_statistics` for checked parameters, and (n[, 1], h, w) floats."""
    refuse_missing(images)
    stack = images.reshape(-1, *images.shape[-2:])
    padded = tuple(round_up(side, 2**layout.n_scales) for side in stack.shape[1:])
    is_wanted = _wanted_columns(layout, tuple(wanted))
    rows = np.zeros((len(stack), len(is_wanted)))
    for batch in batches(len(stack), padded, 2 * STACK_PIXELS):
        _measure(stack[batch], layout, wanted, out=layout.split(rows[batch]))
    rows = rows if is_wanted.all() else rows[:, is_wanted]
    if not np.abs(rows).max() < np.finfo(images.dtype).max:
        raise BadImageError(
            f"has values up to {np.abs(images).max():.3g}, too high for its statistics "
            f"to fit in {images.dtype}. Scale the image down."
        )
    return rows.astype(images.dtype)


@lru_cache(maxsize=16)
def _wanted_columns(layout: Layout, wanted: tuple[str, ...]) -> BoolArray:
    return np.isin(layout.owners(), wanted)


def _measure(
    images: FloatArray, layout: Layout, wanted: Collection[str], out: Statistics
) -> None:
    """Fill in the `wanted` statistics of (n, h, w), whose first axis `out` shares."""
    padded = pad_images(images, layout.n_scales)
    pixels = moments_of(padded)
    extent = pixels.high - pixels.low
    # At mean 0 and range 1 no power overflows, whatever the gain.
    unit = scratch(padded.shape, padded.dtype)
    unit[:] = padded
    gain = 1 / np.where(is_flat(pixels.low, pixels.high), np.inf, extent)
    standardize(unit, pixels.mean, gain)
    scales = [Scale(spectra_of(unit), layout.n_orientations)]
    variance, skew, kurtosis = moments(unit, 0, ddof=1)
    del padded, unit
    for _ in range(layout.n_scales):
        scales.append(scales[-1].coarser())

    if "marginal" in wanted:
        marginals = pixels.mean, variance * extent**2, skew, kurtosis
        out.pixel.T[:] = *marginals, pixels.low, pixels.high
        out.highpass[:, 0] = _highpass_variance(scales[0])
    if "marginal" in wanted or "raw_correlation" in wanted:
        for s, scale in enumerate(scales):
            lowpass = scale.lowpass()
            _, skew, kurtosis = moments(lowpass, EMPTY_LOWPASS * variance)
            out.skew[:, s], out.kurtosis[:, s] = skew, kurtosis
            if "raw_correlation" in wanted:
                out.lowpass[:, s] = autocorrelate(lowpass, layout.neighborhood)
    if "magnitude" in wanted or "phase" in wanted:
        _measure_bands(scales[:-1], layout.neighborhood, wanted, out)
    for covariances in (
        out.highpass,
        out.lowpass,
        out.auto,
        out.cross,
        out.parent,
        out.phase,
    ):
        covariances.T[:] *= extent**2


def _measure_bands(
    scales: list[Scale], neighborhood: int, wanted: Collection[str], out: Statistics
) -> None:
    """Fill in the covariances of the bands' magnitudes and phases.

    Parents are bands interpolated to the next finer grid. Their even samples are those
    bands again, so every scale is transformed only once.
    """
    n, k = len(scales[0].spectra), scales[0].n_orientations
    is_pair = np.arange(k)[:, None] < np.arange(k)
    phase = out.phase.reshape(*out.phase.shape[:-1], 2, k)

    planes = [_empty_planes(scale, n) for scale in scales[1:]]
    for s, scale in enumerate(scales):
        for part in batches(n, scale.shape, _CACHED_PIXELS):
            children = planes[s - 1][:, part] if s else _finest_planes(scale, part)
            magnitudes, reals = children
            if "magnitude" in wanted:
                unflattened = magnitudes.reshape(-1, k, *scale.shape)
                out.auto[part, s] = autocorrelate(unflattened, neighborhood)
                out.cross[part, s] = correlate(magnitudes)[:, is_pair]
            if s == len(scales) - 1:
                continue
            groups = scales[s + 1].band_groups(part, scale.shape, _PARENT_GAIN)
            for some, parents in groups:
                by_length, by_phase = parent_products(
                    magnitudes, reals, flatten(parents)
                )
                out.parent[part, s, :, some] = by_length / _PARENT_GAIN
                phase[part, s, :, :, some] = by_phase / _PARENT_GAIN
                bands = flatten(every_second(parents))
                split_bands(bands, some.start, *planes[s][:, part])
                del parents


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
    return scratch(shape, scale.masks.dtype)


def moments(planes: FloatArray, floor: FloatArray | float, ddof: int = 0) -> FloatArray:
    """Return the variance, skew and kurtosis (3, n) of planes (n, h, w) with mean 0.

    Up to a variance of `floor`, skew and kurtosis are those of a Gaussian.
    """
    n = len(planes)
    return central_moments(planes.reshape(n, -1), np.zeros(n) + floor, ddof)


def _highpass_variance(finest: Scale) -> FloatArray:
    """Return the variance (n,) of what lies above the bands, by Parseval's theorem."""
    sums = np.zeros(len(finest.spectra))
    add_highpass_power(finest.spectra, finest.masks.lowpass[0], sums)
    return sums / finest.spectra[0].size ** 2
