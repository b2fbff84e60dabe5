"""Portilla and Simoncelli's joint statistics, in the order of `_layout`."""

from collections.abc import Collection
from functools import partial

import numpy as np

from sklilp._core import (
    FloatArray,
    ImagesLike,
    batches,
    check_flag,
    is_flat,
    moments_of,
    round_up,
    scratch,
    standardize,
)
from sklilp._input import STACK_PIXELS, BadImageError, Form, check_images
from sklilp.steerable._color import decorrelate, gamut_of
from sklilp.steerable._fft import spectra_of
from sklilp.steerable._layout import (
    CONSTRAINTS,
    Layout,
    Relations,
    Statistics,
    check_layout,
)
from sklilp.steerable._products import (
    add_highpass_power,
    autocorrelate,
    central_moments,
    correlate,
    cross_correlate,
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
from sklilp.steerable._relations import relate_pixels, relate_spectra
from sklilp.steerable._seams import without_seams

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
    color: bool = False,
    seamless: bool = False,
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
    color : bool, default=False
        Whether to describe three decorrelated colour planes and their relations, in
        place of the luminance alone.
    seamless : bool, default=False
        Whether to remove the step between opposite borders first, which would otherwise
        count as an edge, and come back as a seam in a synthesis. The images are then
        cut to the multiple, and not padded.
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
    >>> joint_statistics(np.zeros((1, 64, 64, 3)), color=True).shape
    (1, 2504)
    """
    layout = check_layout(n_scales, n_orientations, neighborhood, constraints, color)
    check_flag("seamless", seamless)
    measure = partial(
        raw_statistics, layout=layout, wanted=constraints, seamless=seamless
    )
    form: Form = "rgb" if color else "grey"
    checked = check_images(images, None, form, channels=channels, data_range=data_range)
    return np.array(checked.apply(lambda raster: measure(raster.read())))


def raw_statistics(
    images: FloatArray,
    /,
    layout: Layout,
    wanted: Collection[str] = CONSTRAINTS,
    seamless: bool = False,
) -> FloatArray:
    """Do as `joint_statistics` for checked parameters, and (n[, channels], h, w)."""
    refuse_missing(images)
    stack = images.reshape(-1, layout.n_planes, *images.shape[-2:])
    padded = tuple(round_up(side, 2**layout.n_scales) for side in stack.shape[2:])
    prepare = without_seams if seamless else pad_images
    measure = _color_rows if layout.n_planes > 1 else full_rows
    columns = layout.columns(wanted)
    rows = np.empty((len(stack), len(columns)))
    for batch in batches(len(stack), (layout.n_planes, *padded), 2 * STACK_PIXELS):
        pixels = prepare(stack[batch], layout.n_scales)
        rows[batch] = measure(pixels, layout, wanted)[:, columns]
    if not np.abs(rows).max() < np.finfo(images.dtype).max:
        raise BadImageError(
            f"has values up to {np.abs(images).max():.3g}, too high for its statistics "
            f"to fit in {images.dtype}. Scale the image down."
        )
    return rows.astype(images.dtype)


def _color_rows(rgb: FloatArray, layout: Layout, wanted: Collection[str]) -> FloatArray:
    """Return the full rows of padded images (n, 3, h, w)."""
    planes, covariances = decorrelate(rgb)
    rows = full_rows(planes, layout, wanted)
    # The planes' own covariances are now 0. Those taken out tell the way back to RGB.
    relations = layout.relations(rows)
    relations.covariance[:], relations.gamut[:] = covariances, gamut_of(rgb)
    return rows


def full_rows(
    planes: FloatArray, layout: Layout, wanted: Collection[str]
) -> FloatArray:
    """Measure padded (n, n_planes, h, w). The gamut, and what is not wanted, are 0."""
    n, n_planes, *shape = planes.shape
    rows = np.zeros((n, layout.width))
    own, relations = (
        np.zeros((n * n_planes, layout.plane_width)),
        layout.relations(rows),
    )
    _measure(planes.reshape(-1, *shape), layout, wanted, layout.split(own), relations)
    layout.planes(rows)[:] = own.reshape(n, n_planes, -1)
    return rows


def _measure(
    padded: FloatArray,
    layout: Layout,
    wanted: Collection[str],
    out: Statistics,
    relations: Relations,
) -> None:
    """Fill in the `wanted` statistics of n images' planes, (n * n_planes, h, w).

    `out` has an entry for each plane, and `relations` one for each image.
    """
    pixels = moments_of(padded)
    extent = pixels.high - pixels.low
    # At mean 0 and range 1 no power overflows, whatever the gain.
    unit = scratch(padded.shape, padded.dtype)
    unit[:] = padded
    gain = 1 / np.where(is_flat(pixels.low, pixels.high), np.inf, extent)
    standardize(unit, pixels.mean, gain)
    scales = [Scale(spectra_of(unit), layout.n_orientations)]
    variance, skew, kurtosis = moments(unit, 0, ddof=1)
    if layout.pairs and "marginal" in wanted:
        relate_pixels(unit, layout, relations)
    del unit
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
        _measure_bands(scales[:-1], layout, wanted, out, relations)
    for covariances in (
        out.highpass,
        out.lowpass,
        out.auto,
        out.cross,
        out.parent,
        out.phase,
    ):
        covariances.T[:] *= extent**2
    if layout.pairs:
        relate_spectra(scales[:-1], layout, wanted, relations)
        products = layout.pair_products(extent.reshape(-1, layout.n_planes))
        for covariances in relations.covariances:
            covariances.T[:] *= products.T


def _measure_bands(
    scales: list[Scale],
    layout: Layout,
    wanted: Collection[str],
    out: Statistics,
    relations: Relations,
) -> None:
    """Fill in the covariances of the bands' magnitudes and phases.

    Parents are bands interpolated to the next finer grid. Their even samples are those
    bands again, so every scale is transformed only once.
    """
    n, k = len(scales[0].spectra), scales[0].n_orientations
    n_planes = layout.n_planes
    is_pair = np.arange(k)[:, None] < np.arange(k)
    phase = out.phase.reshape(*out.phase.shape[:-1], 2, k)

    planes = [_empty_planes(scale, n) for scale in scales[1:]]
    for s, scale in enumerate(scales):
        for images in batches(n // n_planes, (n_planes, *scale.shape), _CACHED_PIXELS):
            part = slice(images.start * n_planes, images.stop * n_planes)
            children = planes[s - 1][:, part] if s else _finest_planes(scale, part)
            magnitudes, reals = children
            if "magnitude" in wanted:
                unflattened = magnitudes.reshape(-1, k, *scale.shape)
                out.auto[part, s] = autocorrelate(unflattened, layout.neighborhood)
                out.cross[part, s] = correlate(magnitudes)[:, is_pair]
                if layout.pairs:
                    by_plane = magnitudes.reshape(-1, n_planes, *magnitudes.shape[1:])
                    between = cross_correlate(by_plane, layout.pairs)
                    relations.magnitudes[images, :, s] = between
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
