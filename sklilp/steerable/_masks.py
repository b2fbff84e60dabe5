"""The steerable pyramid's filters, as functions of frequency, and their cache.

Masks are real, lie on their scale's own grid in the order of `numpy.fft`, and are
shared between callers, who must not write to them.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sklilp._core import FloatArray

Arrays = TypeVar("Arrays", bound=Iterable[FloatArray])

_CACHE_BYTES = 128 * 2**20
_CACHE_ENTRIES = 256
_cache: dict[Hashable, Any] = {}  # the least recently used first


def _cached(make: Callable[..., Arrays]) -> Callable[..., Arrays]:
    # Only atomic steps touch the cache: a lock could be left held in a forked child.
    @wraps(make)
    def look_up(*args: Hashable) -> Arrays:
        key = make, *args
        if (masks := _cache.pop(key, None)) is not None:
            _cache[key] = masks
        elif _size(masks := make(*args)) <= _CACHE_BYTES:
            _cache[key] = masks
            _evict()
        return masks

    return look_up


def _size(masks: Iterable[FloatArray]) -> int:
    return sum(mask.nbytes for mask in masks)


def _evict() -> None:
    kept = 0
    for age, (key, masks) in enumerate(reversed(_cache.copy().items())):
        kept += _size(masks)
        if kept > _CACHE_BYTES or age >= _CACHE_ENTRIES:
            _cache.pop(key, None)


class Masks(NamedTuple):
    """One scale's filters. Each is made when asked for, as they can be very large."""

    shape: tuple[int, ...]
    n_orientations: int
    dtype: Any

    @property
    def lowpass(self) -> FloatArray:
        """(1, h, w): L(r)^2, down and up again."""
        return _lowpass_mask(self.shape, self.dtype)

    @property
    def highpass(self) -> FloatArray:
        """(1, h, w): H(r)."""
        return _highpass_mask(self.shape, self.dtype)

    @property
    def bands(self) -> FloatArray:
        """(n_orientations, h, w), without the factor `band_phase`."""
        return _band_masks(*self)


class OctaveMasks(NamedTuple):
    power: FloatArray  # (h, w): the squared radial part that the bands share
    bands: FloatArray  # as in `Masks`


def band_phase(n_orientations: int) -> complex:
    """Return the constant that makes a band's real part a directional derivative."""
    return (1, -1j, -1, 1j)[(n_orientations - 1) % 4]


@_cached
def _lowpass_mask(shape: tuple[int, ...], dtype: Any) -> FloatArray:
    return _Grid(shape, dtype).lowpass()[None] ** 2


@_cached
def _highpass_mask(shape: tuple[int, ...], dtype: Any) -> FloatArray:
    return _Grid(shape, dtype).highpass()[None]


@_cached
def _band_masks(shape: tuple[int, ...], n_orientations: int, dtype: Any) -> FloatArray:
    grid = _Grid(shape, dtype)
    return grid.orient(grid.ring(), n_orientations)


@_cached
def octave_masks(
    shape: tuple[int, ...], n_orientations: int, dtype: Any, is_highpass: bool
) -> OctaveMasks:
    """Return the filters of one scale, or of the highpass split by orientation too."""
    grid = _Grid(shape, dtype)
    radial = grid.highpass() if is_highpass else grid.ring()
    bands = grid.orient(radial, n_orientations)
    # The Nyquist frequency has no sign, and so no one orientation.
    bands[:, grid.rows[:, 0] == -1] = bands[:, :, grid.cols == -1] = 0
    return OctaveMasks(radial**2, bands)


class _Grid:
    """Frequencies, with a radius r of 1 at Nyquist."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        rows, self.cols = (2 * np.fft.fftfreq(size).astype(dtype) for size in shape)
        self.rows = rows[:, None]
        # Every mask is constant inside r = 1/4, so the floor changes none.
        self.radius = np.sqrt(np.maximum(self.rows**2 + self.cols**2, 1 / 64))

    def highpass(self) -> FloatArray:
        """Return H(r)."""
        return _ramp(1 + np.log2(self.radius))

    def lowpass(self) -> FloatArray:
        """Return L(r)."""
        return _ramp(-np.log2(self.radius))

    def ring(self) -> FloatArray:
        """Return L(r) H(2r)."""
        return _ramp(1 - np.abs(1 + np.log2(self.radius)))

    def orient(self, radial: FloatArray, n_orientations: int) -> FloatArray:
        """Multiply by 2 alpha max(cos(theta - pi k / K), 0)^(K - 1), for each k."""
        order = n_orientations - 1
        alpha = 2**order / math.sqrt(n_orientations * math.comb(2 * order, order))
        bands = np.empty((n_orientations, *radial.shape), radial.dtype)
        for k, band in enumerate(bands):
            theta = math.pi * k / n_orientations
            # Rounded so that cos(pi / 2) is 0, and the empty columns are truly empty.
            down, across = round(math.sin(theta), 15), round(math.cos(theta), 15)
            cosine = down * self.rows + across * self.cols
            cosine /= self.radius
            np.maximum(cosine, 0, out=cosine)
            np.multiply(radial, 2 * alpha, out=band)
            for _ in range(order):  # many times faster than a power
                band *= cosine
        return bands


def _ramp(octaves: FloatArray) -> FloatArray:
    """Rise from 0 to 1 over one octave, so that opposite ramps' squares sum to 1."""
    return np.sin(math.pi / 2 * np.clip(octaves, 0, 1))
