"""The steerable pyramid's filters, as functions of frequency, and their cache."""

import math
from typing import Any, NamedTuple

import numpy as np

from sklilp._typing import FloatArray

_CACHE_BYTES = 128 * 2**20
_CACHE_ENTRIES = 256


class Masks(NamedTuple):
    """One scale's filters on its own grid, in the order of `numpy.fft`. Do not write."""

    lowpass: FloatArray  # (1, h, w): L(r)^2, down and up again; H(r)^2 is 1 minus it
    bands: FloatArray  # (n_orientations, h, w), without the factor `band_phase`


_cache: dict[tuple[Any, ...], Masks] = {}  # the least recently used first


def band_phase(n_orientations: int) -> complex:
    """Return the constant that makes a band's real part a directional derivative."""
    return (1, -1j, -1, 1j)[(n_orientations - 1) % 4]


def masks_for(shape: tuple[int, ...], n_orientations: int, dtype: Any) -> Masks:
    """Return the filters for a grid, from a cache of the most recently used."""
    key = (*shape, n_orientations, np.dtype(dtype))
    masks = _cache.pop(key, None)
    if masks is not None:
        _cache[key] = masks
        return masks
    masks = _make_masks(shape, n_orientations, dtype)
    if _size(masks) <= _CACHE_BYTES:
        _cache[key] = masks
        _evict()
    return masks


def _size(masks: Masks) -> int:
    return masks.lowpass.nbytes + masks.bands.nbytes


def _evict() -> None:
    # Only atomic steps touch the cache: a lock could be left held in a forked child.
    kept = 0
    for age, (key, masks) in enumerate(reversed(_cache.copy().items())):
        kept += _size(masks)
        if kept > _CACHE_BYTES or age >= _CACHE_ENTRIES:
            _cache.pop(key, None)


def _make_masks(shape: tuple[int, ...], n_orientations: int, dtype: Any) -> Masks:
    rows, cols = (2 * np.fft.fftfreq(size).astype(dtype) for size in shape)
    radius = np.sqrt(np.maximum(rows[:, None] ** 2 + cols**2, 1 / 64))  # 1 at Nyquist
    octave = np.log2(radius)
    lowpass = _ramp(-octave) ** 2

    order = n_orientations - 1
    alpha = 2**order / math.sqrt(n_orientations * math.comb(2 * order, order))
    ring = 2 * alpha * _ramp(1 - np.abs(octave + 1))  # L(r) H(2r)
    bands = np.empty((n_orientations, *shape), dtype)
    for k, band in enumerate(bands):
        theta = math.pi * k / n_orientations
        along = math.sin(theta) * rows[:, None] + math.cos(theta) * cols
        cosine = np.maximum(along, 0, out=along) / radius
        band[:] = ring
        for _ in range(order):  # many times faster than a power
            band *= cosine
    return Masks(lowpass[None], bands)


def _ramp(octaves: FloatArray) -> FloatArray:
    """Rise from 0 to 1 over one octave, so that opposite ramps' squares sum to 1."""
    return np.sin(math.pi / 2 * np.clip(octaves, 0, 1))
