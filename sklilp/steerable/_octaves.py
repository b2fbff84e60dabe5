"""Measures each octave of a stack of images, for `_features` to make columns from.

The octaves are the highpass, split by orientation like any scale, and then the scales.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from sklilp._core import FloatArray, IntArray
from sklilp.steerable import _local
from sklilp.steerable._fft import filter_spectra
from sklilp.steerable._masks import octave_masks
from sklilp.steerable._periodic import periodic_spectra
from sklilp.steerable._pyramid import Scale, flatten

FLOOR = 1e-3  # under every magnitude, as a share of the image's standard deviation
_TILE = 512  # pixels a side


def measure_octaves(
    images: FloatArray,
    gain: FloatArray,
    n_scales: int,
    n_orientations: int,
    neighborhood: int,
    wanted: Set[str],
) -> dict[str, FloatArray]:
    """Return named measures (n, octave, ...) of each image times its `gain`.

    `wanted` chooses among those of the "spectra" and of the bands' "totals",
    "envelopes" and "phases". All are means over positions, so a large image can be
    measured in tiles, which bounds the memory and keeps the work in the cache.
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
    scale: Scale, n_scales: int, neighborhood: int, wanted: Set[str]
) -> Iterator[tuple[str, FloatArray]]:
    """Yield each octave's measures by name. The first has no "interlevel"."""
    dtype = scale.spectra.real.dtype
    normals, doubled = _directions(scale.n_orientations, dtype)
    children = None
    for s in range(-1, n_scales):
        scale = scale.coarser() if s > 0 else scale
        gain = 4.0 ** -max(s, 0)  # Cropping a spectrum multiplies its image by 4.
        masks = octave_masks(scale.shape, scale.n_orientations, dtype, s < 0)
        if "spectra" in wanted:
            waves = _waves(scale.shape, neighborhood, dtype)
            sums = _local.autocovariances(scale.spectra, masks.power, *waves)
            yield "autocovariance", sums * (gain**2 / masks.power.size)
        if wanted == {"spectra"}:
            continue

        bands = filter_spectra(scale.spectra, masks.bands, gain=gain)
        magnitudes, means = _local.combine_bands(flatten(bands), doubled, FLOOR)
        yield "totals", means
        if "envelopes" in wanted:
            near = _halve(magnitudes.reshape(bands.shape))
            wide = _halve(near)
            yield "near_slopes", _local.slope_means(near, normals)
            yield "wide_slopes", _local.slope_means(wide, normals)
            yield "wide_resultant", _local.resultant_means(flatten(wide), doubled)
        if "phases" in wanted:
            if children is not None:
                planes = flatten(children), flatten(bands), magnitudes
                yield "interlevel", _local.interlevel_means(*planes)
            # The highpass already lies on the next octave's grid.
            children = _local.every_second(bands) if s >= 0 else bands


def _halve(planes: FloatArray) -> FloatArray:
    return _local.blur_and_pick(planes, *map(_even_places, planes.shape[2:]))


@lru_cache(maxsize=128)
def _even_places(size: int) -> IntArray:
    """Count by two from 0 both ways round a circle, as a mirror image would too."""
    index = np.arange(size)
    return index[np.minimum(index, size - index) % 2 == 0]


@lru_cache(maxsize=32)
def _directions(n_orientations: int, dtype: Any) -> tuple[FloatArray, ...]:
    """Return the cosine and sine (2, k) of each band's angle, and of twice that."""
    angles = np.pi / n_orientations * np.arange(n_orientations)
    return tuple(np.array([np.cos(a), np.sin(a)], dtype) for a in (angles, 2 * angles))


@lru_cache(maxsize=64)
def _waves(shape: tuple[int, ...], reach: int, dtype: Any) -> tuple[FloatArray, ...]:
    """Return the cosines and sines of 0 <= dy < `reach`, and of |dx| < `reach`."""
    lags = np.arange(reach), np.arange(1 - reach, reach)
    angles = (
        2 * np.pi * np.outer(lag, np.fft.fftfreq(size))
        for lag, size in zip(lags, shape, strict=True)
    )
    return tuple(np.array([np.cos(a), np.sin(a)], dtype) for a in angles)
