"""Missing pixels, which travel through the package as NaN."""

import numpy as np

from sklilp._core._jit import kernel
from sklilp._core._typing import BoolArray, FloatArray

_SWEEPS = 3  # of relaxation at each size, after which the fill shows no blocks


def present_pixels(planes: FloatArray) -> BoolArray | None:
    """Return where an image (..., h, w) has pixels, or None if none is missing."""
    plane = planes[(0,) * (planes.ndim - 2)]  # A pixel is missing from all or none.
    return ~np.isnan(plane) if np.isnan(plane.max()) else None


def fill_missing(planes: FloatArray) -> None:
    """Replace the NaNs of (planes, h, w) in place, by a membrane across each gap.

    Filters can then run over the gaps, and meet no edge at their rims. A plane
    with no pixel at all becomes 0.
    """
    for plane in planes:
        _fill(plane)


def _fill(plane: FloatArray) -> None:
    """Solve Laplace's equation roughly, from the solution at half the size."""
    missing = np.isnan(plane)
    if missing.all():
        plane[:] = 0
    elif missing.any():
        coarse = _halve(plane)
        _fill(coarse)
        _relax(plane, missing, coarse)


@kernel
def _halve(plane: FloatArray) -> FloatArray:
    """Average the pixels that are present in each square of four."""
    height, width = plane.shape
    coarse = np.empty(((height + 1) // 2, (width + 1) // 2), plane.dtype)
    for i in range(coarse.shape[0]):
        upper, lower = plane[2 * i], plane[min(2 * i + 1, height - 1)]
        for j in range(coarse.shape[1]):
            left, right = 2 * j, min(2 * j + 1, width - 1)
            total = count = 0.0
            for value in (upper[left], upper[right], lower[left], lower[right]):
                if not np.isnan(value):
                    total += value
                    count += 1
            coarse[i, j] = total / count
    return coarse


@kernel
def _relax(plane: FloatArray, missing: BoolArray, coarse: FloatArray) -> None:
    """Start the missing pixels at `coarse`, and move each to its neighbours' mean."""
    height, width = plane.shape
    for i in range(height):
        for j in range(width):
            if missing[i, j]:
                plane[i, j] = coarse[i // 2, j // 2]
    quarter = plane.dtype.type(0.25)
    for half_sweep in range(2 * _SWEEPS):  # the two colours of a chessboard by turns
        for i in range(height):
            above, below = plane[max(i - 1, 0)], plane[min(i + 1, height - 1)]
            for j in range((i + half_sweep) % 2, width, 2):
                if missing[i, j]:
                    beside = plane[i, max(j - 1, 0)] + plane[i, min(j + 1, width - 1)]
                    plane[i, j] = quarter * (above[j] + below[j] + beside)
