"""Measures each octave of a stack of images, for `_features` to make columns from.

The octaves are the highpass, split by orientation like any scale, and then the scales.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from sklilp._typing import FloatArray, IntArray
from sklilp.steerable import _local
from sklilp.steerable._fft import filter_spectra
from sklilp.steerable._masks import octave_masks
from sklilp.steerable._periodic import periodic_spectra
from sklilp.steerable._pyramid import Scale

FLOOR = 1e-3  # under every magnitude, as a share of the image's standard deviation
_TILE = 512  # pixels a side


def measure_octaves(
    images: FloatArray,
    gain: FloatArray,
    n_scales: int,
    n_orientations: int,
    neighborhood: int,
    wanted: Collection[str],
) -> dict[str, FloatArray]:
    """Return the `wanted` measures (n, octave, ...) of each image times its `gain`.

    All are means over positions, so a large image can be measured in tiles, which
    bounds the memory and keeps the work in the processor's cache.
    """
    tiles = list(_tiles(images.shape[1:], max(_TILE, 32 * 2**n_scales)))
    means: dict[str, Any] = defaultdict(float)
    for rows, cols in tiles:
        spectra = periodic_spectra(images[:, rows, cols], gain, 2 ** (n_scales - 1))
        found = defaultdict(list)
        finest = Scale(spectra, n_orientations)
        for name, values in _measure(finest, n_scales, neighborhood, wanted):
            found[name].append(values)
        for name, octaves in found.items():
            means[name] += np.array(octaves, float).swapaxes(0, 1) / len(tiles)
    return dict(means)


def _tiles(shape: tuple[int, ...], longest: int) -> Iterator[tuple[slice, ...]]:
    """Cover an image evenly with the fewest tiles of one size."""
    spans = []
    for size in shape:
        count = math.ceil(size / longest)
        side = math.ceil(size / count)
        starts = np.linspace(0, size - side, count).round().astype(int)
        spans.append([slice(start, start + side) for start in starts])
    return product(*spans)


def _measure(
    scale: Scale, n_scales: int, neighborhood: int, wanted: Collection[str]
) -> Iterator[tuple[str, FloatArray]]:
    """Yield each octave's measures by name. Those of two octaves skip the first."""
    dtype = scale.spectra.real.dtype
    normals, doubled = _directions(scale.n_orientations, dtype)
    finer: tuple[Any, Any] | None = None
    for s in range(-1, n_scales):
        scale = scale.coarser() if s > 0 else scale
        gain = 4.0 ** -max(s, 0)  # Cropping a spectrum multiplies its image by 4.
        masks = octave_masks(scale.shape, scale.n_orientations, dtype, s < 0)
        if "autocovariance" in wanted:
            power = _local.power_spectra(scale.spectra)
            planes = filter_spectra(power, masks.power, gain=gain**2 / power[0].size)
            rows, cols = lags_within(neighborhood)
            lagged = planes[:, 0, rows % scale.shape[0], cols % scale.shape[1]]
            yield "autocovariance", lagged.real
        if "field" not in wanted:
            continue

        bands = filter_spectra(scale.spectra, masks.bands, gain=gain)
        magnitudes = _local.floored_magnitudes(bands, FLOOR)
        field = _local.orientation_field(_flat(magnitudes), doubled)
        yield "field", _local.field_means(field)
        if "envelopes" in wanted:
            near = _halve(magnitudes)
            wide = _halve(near)
            yield "near_slopes", _local.slope_means(near, normals)
            yield "wide_slopes", _local.slope_means(wide, normals)
            wide_field = _local.orientation_field(_flat(wide), doubled)
            yield "wide_field", _local.field_means(wide_field)
            if finer is not None:
                child = _on_grid(finer[1], scale.shape)
                yield "alignment", _local.alignment_means(child, field)
        if "phases" in wanted:
            yield "ridge", _local.ridge_means(_flat(bands), field)
            if finer is not None:
                planes = (
                    _on_grid(finer[0], scale.shape),
                    _flat(bands),
                    _flat(magnitudes),
                )
                yield "interlevel", _local.interlevel_means(*planes)
        finer = bands, field.reshape(-1, 3, *scale.shape)


def _flat(planes: Any) -> Any:
    return planes.reshape(*planes.shape[:2], -1)


def _on_grid(planes: Any, shape: tuple[int, ...]) -> Any:
    """Keep the samples of a finer octave that lie on a coarser one's grid."""
    step = planes.shape[2] // shape[0]
    return _flat(np.ascontiguousarray(planes[:, :, ::step, ::step]))


def _halve(planes: FloatArray) -> FloatArray:
    return _local.blur_and_pick(planes, *map(_every_second, planes.shape[2:]))


@lru_cache(maxsize=128)
def _every_second(size: int) -> IntArray:
    """Count by two from 0 both ways round a circle, as a mirror image would too."""
    index = np.arange(size)
    return index[np.minimum(index, size - index) % 2 == 0]


@lru_cache(maxsize=32)
def _directions(n_orientations: int, dtype: Any) -> tuple[FloatArray, ...]:
    """Return the cosine and sine (2, k) of each band's angle, and of twice that."""
    angles = np.pi / n_orientations * np.arange(n_orientations)
    return tuple(np.array([np.cos(a), np.sin(a)], dtype) for a in (angles, 2 * angles))


@lru_cache(maxsize=16)
def lags_within(neighborhood: int) -> IntArray:
    """Return (dy, dx): lag 0, then those that are from half a neighborhood to one long."""
    lags = np.mgrid[-neighborhood:neighborhood, -neighborhood:neighborhood]
    length = np.hypot(*lags)
    is_far = (neighborhood / 2 < length) & (length < neighborhood)
    return np.column_stack([[0, 0], lags[:, is_far]])
