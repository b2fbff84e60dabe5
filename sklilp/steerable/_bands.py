"""The planes that an octave's measures read: magnitudes, their sums and envelopes."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import (
    ComplexArray,
    FloatArray,
    IntArray,
    blur,
    kernel,
    lines_on_stack,
    scratch,
)

FLOOR = 1e-3  # under every magnitude, as a share of the image's standard deviation
_BLOCK = 1024  # positions whose sums stay in the fastest cache


class Directions(NamedTuple):
    """The cosine and sine (2, k) of the angle across each band's lines."""

    normals: FloatArray
    doubled: FloatArray  # of twice the angle, at which crossing bands cancel


@lru_cache(maxsize=32)
def directions(n_orientations: int, dtype: Any) -> Directions:
    angles = np.pi / n_orientations * np.arange(n_orientations)
    pairs = (np.array([np.cos(a), np.sin(a)], dtype) for a in (angles, 2 * angles))
    return Directions(*pairs)


class BandSums(NamedTuple):
    """An octave's magnitudes (n, k, positions), and sums over its bands."""

    magnitudes: FloatArray  # hypot(abs(band), FLOOR)
    totals: FloatArray  # (n, positions), of the magnitudes
    resultants: FloatArray  # the length of their sum, each at its doubled angle
    evens: FloatArray  # the total of the even filters' responses


def sum_bands(bands: ComplexArray) -> BandSums:
    """Take the magnitudes of (n, k, positions) bands, and sum over k."""
    (n, k, size), real = bands.shape, bands.real.dtype
    sums = BandSums(scratch(bands.shape, real), *scratch((3, n, size), real))
    _sum_bands(bands, directions(k, real).doubled, *sums)
    return sums


@kernel(_nrt=False, fastmath=True)  # for the quick square root
def _sum_bands(
    bands: ComplexArray,
    doubled: FloatArray,
    magnitudes: FloatArray,
    totals: FloatArray,
    resultants: FloatArray,
    evens: FloatArray,
) -> None:
    n, n_bands, size = bands.shape
    zero, least = doubled.dtype.type(0), doubled.dtype.type(FLOOR**2)
    total, even = lines_on_stack((zero,), _BLOCK), lines_on_stack((zero,), _BLOCK)
    x, y = lines_on_stack((zero,), _BLOCK), lines_on_stack((zero,), _BLOCK)
    for i in range(n):
        for start in range(0, size, _BLOCK):
            at, count = np.uintp(start), np.uintp(min(_BLOCK, size - start))
            for p in range(count):
                total[p] = even[p] = x[p] = y[p] = zero
            for k in range(n_bands):
                cos, sin = doubled[0, k], doubled[1, k]
                for p in range(count):
                    re, im = bands[i, k, at + p].real, bands[i, k, at + p].imag
                    length = np.sqrt(re * re + im * im + least)
                    magnitudes[i, k, at + p] = length
                    total[p] += length
                    even[p] += re
                    x[p] += length * cos
                    y[p] += length * sin
            for p in range(count):
                totals[i, at + p], evens[i, at + p] = total[p], even[p]
                resultants[i, at + p] = np.sqrt(x[p] * x[p] + y[p] * y[p])


def halve(envelopes: FloatArray) -> FloatArray:
    """Blur (n, k, h, w) planes, which wrap around, and keep every second sample."""
    rows, cols = map(_even_places, envelopes.shape[2:])
    out = scratch((*envelopes.shape[:2], len(rows), len(cols)), envelopes.dtype)
    return blur(envelopes, 2, rows=rows, cols=cols, wrap=True, out=out)


@lru_cache(maxsize=128)
def _even_places(size: int) -> IntArray:
    """Count by two from 0 both ways round a circle, as a mirror image would too."""
    index = np.arange(size)
    return index[np.minimum(index, size - index) % 2 == 0]


def wrapped(planes: FloatArray, before: int, after: int) -> FloatArray:
    """Extend (..., h, w) planes on all sides with what lies at the opposite one."""
    *leading, height, width = planes.shape
    sides = before + height + after, before + width + after
    out = scratch((*leading, *sides), planes.dtype)
    _wrap(planes.reshape(-1, height, width), before, out.reshape(-1, *sides))
    return out


@kernel
def _wrap(planes: FloatArray, before: int, out: FloatArray) -> None:
    n, height, width = planes.shape
    for i in range(n):
        row = -before % height
        for target in out[i]:
            for col in range(np.uintp(width)):
                target[np.uintp(before) + col] = planes[i, row, col]
            for col in range(before - 1, -1, -1):
                target[col] = target[col + width]
            for col in range(before + width, len(target)):
                target[col] = target[col - width]
            row = row + 1 if row + 1 < height else 0
