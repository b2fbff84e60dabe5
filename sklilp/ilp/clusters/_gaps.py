"""Cuts apart features that lie in one line.

A growing window reaches well past its feature's ends, and may swallow the next one.
"""

import math

import numpy as np

from sklilp._core import BoolArray, FloatArray, IntArray, kernel
from sklilp.ilp.clusters._gaussians import DEVIATIONS_PER_LENGTH, segments

_STEP = 0.5  # coefficients between the samples along an axis
_FAINT = 0.45  # of the axis's mean contrast
_SHORTEST_GAP, _SHORTEST_PIECE = 3, 6  # samples


def split_at_gaps(gaussians: FloatArray, contrast: FloatArray) -> FloatArray:
    """Replace each Gaussian whose axis crosses faint ground with its pieces."""
    return _split(gaussians, *segments(gaussians), contrast)


def keep_off_missing(gaussians: FloatArray, present: BoolArray) -> FloatArray:
    """Cut the Gaussians that cross missing positions, and drop any centred on them."""
    pieces = split_at_gaps(gaussians, present.astype(np.float32))
    centres = np.rint(pieces[:, :2]).astype(int).clip(0, np.subtract(present.shape, 1))
    return pieces[present[*centres.T]]


@kernel
def _split(
    gaussians: FloatArray,
    angles: FloatArray,
    lengths: FloatArray,
    widths: FloatArray,
    contrast: FloatArray,
) -> FloatArray:
    room = 0
    for length in lengths:
        room += 1 + int(length / _STEP / _SHORTEST_PIECE)
    pieces, count = np.empty((room, 5)), 0
    for c in range(len(gaussians)):
        row, col, angle = gaussians[c, 0], gaussians[c, 1], math.radians(angles[c])
        down, right = -math.sin(angle), math.cos(angle)
        half = int(lengths[c] / 2 / _STEP)
        profile = np.empty(2 * half + 1)
        for i in range(len(profile)):
            along = (i - half) * _STEP
            profile[i] = _sample(contrast, row + along * down, col + along * right)
        runs = _runs(profile)
        if len(runs) < 2:
            for k in range(5):
                pieces[count, k] = gaussians[c, k]
            count += 1
            continue
        across = (widths[c] / DEVIATIONS_PER_LENGTH) ** 2
        for r in range(len(runs)):
            along = ((runs[r, 0] + runs[r, 1]) / 2 - half) * _STEP
            stretch = ((runs[r, 1] - runs[r, 0]) * _STEP / DEVIATIONS_PER_LENGTH) ** 2
            pieces[count, 0], pieces[count, 1] = row + along * down, col + along * right
            pieces[count, 2] = across + stretch * down * down
            pieces[count, 3] = stretch * down * right
            pieces[count, 4] = across + stretch * right * right
            count += 1
    return pieces[:count]


@kernel
def _runs(profile: FloatArray) -> IntArray:
    """Return the first and last sample of each long stretch between gaps, as (n, 2)."""
    floor = 0.0
    for value in profile:
        floor += _FAINT * value / len(profile)
    runs, count = np.empty((len(profile), 2), np.int64), 0
    first = last = -1
    for i in range(len(profile) + _SHORTEST_GAP):
        if i < len(profile) and profile[i] > floor:
            first, last = (i if first < 0 else first), i
        elif first >= 0 and i - last == _SHORTEST_GAP:
            if last - first >= _SHORTEST_PIECE:
                runs[count, 0], runs[count, 1] = first, last
                count += 1
            first = -1
    return runs[:count]


@kernel
def _sample(values: FloatArray, row: float, col: float) -> float:
    """Interpolate linearly, with zeros outside."""
    total = 0.0
    for r in (math.floor(row), math.floor(row) + 1):
        for c in (math.floor(col), math.floor(col) + 1):
            if 0 <= r < values.shape[0] and 0 <= c < values.shape[1]:
                total += (1 - abs(row - r)) * (1 - abs(col - c)) * values[r, c]
    return total
