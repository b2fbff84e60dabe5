"""Where clusters start: at the peaks of a subband's coherent magnitude."""

import math

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp.ilp.clusters._gaussians import descending

_VARIANCE_ALONG, _VARIANCE_ACROSS = 1.7, 0.7
_RADIUS = 2
_NEAR_TIE = 0.9999  # both of two equal neighbours are peaks, whatever the rounding
# On an axis of symmetry, rounding errors would decide which way a cluster slides. So
# seeds start a little off it, in a swirl that a quarter turn leaves as it is.
_NUDGE, _SWIRL = 0.05, 0.93  # coefficients, and radians from the outward direction


def find_seeds(values: ComplexArray, angle: float, floor: float) -> FloatArray:
    """Return a short Gaussian along `angle` at each peak, the highest first.

    The peaks are those of `values` smoothed by that same Gaussian, so a run of
    coefficients of one phase beats a single large one.
    """
    seeds, heights, radii = _seeds(values.view(np.float32), math.radians(angle), floor)
    order = descending(heights, ties=radii)  # which a quarter turn does not change
    return seeds.take(order, axis=0)


@kernel
def _seeds(
    pairs: FloatArray, angle: float, floor: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    down, right = -math.sin(angle), math.cos(angle)
    stretch = _VARIANCE_ALONG - _VARIANCE_ACROSS
    strength = _smoothed_magnitude(pairs, down, right)
    n_rows, n_cols = strength.shape
    peaks = _peaks(strength, floor)

    seeds, heights = np.empty((len(peaks), 5)), np.empty(len(peaks))
    radii = np.empty(len(peaks))
    for s in range(len(peaks)):
        row, col = divmod(peaks[s], n_cols)
        y, x = row - (n_rows - 1) / 2, col - (n_cols - 1) / 2
        radii[s] = math.sqrt(y * y + x * x) / (n_rows + n_cols)
        swirl = math.atan2(x, y) + _SWIRL
        seeds[s, 0] = row + _NUDGE * math.cos(swirl)
        seeds[s, 1] = col + _NUDGE * math.sin(swirl)
        seeds[s, 2] = _VARIANCE_ACROSS + stretch * down * down
        seeds[s, 3] = stretch * down * right
        seeds[s, 4] = _VARIANCE_ACROSS + stretch * right * right
        heights[s] = strength[row, col]
    return seeds, heights, radii


@kernel
def _smoothed_magnitude(pairs: FloatArray, down: float, right: float) -> FloatArray:
    """Smooth rows of interleaved real and imaginary parts, with zeros outside."""
    height, width = pairs.shape[0], pairs.shape[1] // 2
    taps = np.empty((2 * _RADIUS + 1, 2 * _RADIUS + 1), np.float32)
    total = 0.0
    for dr in range(-_RADIUS, _RADIUS + 1):
        for dc in range(-_RADIUS, _RADIUS + 1):
            along, across = dr * down + dc * right, dr * right - dc * down
            distance = along**2 / _VARIANCE_ALONG + across**2 / _VARIANCE_ACROSS
            taps[dr, dc] = math.exp(-distance / 2)
            total += taps[dr, dc]

    magnitude = np.empty((height, width), np.float32)
    sums = np.empty(2 * width, np.float32)
    for r in range(height):
        sums[:] = 0
        for dr in range(max(-_RADIUS, -r), min(_RADIUS + 1, height - r)):
            for dc in range(-_RADIUS, _RADIUS + 1):
                source = pairs[r + dr, max(2 * dc, 0) :]
                target = sums[max(-2 * dc, 0) :]
                tap = taps[dr, dc]
                for i in range(min(len(source), len(target))):
                    target[i] += tap * source[i]
        for c in range(width):
            magnitude[r, c] = math.sqrt(sums[2 * c] ** 2 + sums[2 * c + 1] ** 2) / total
    return magnitude


@kernel
def _peaks(strength: FloatArray, floor: float) -> IntArray:
    """List the flat indices of the local maxima that exceed `floor`."""
    height, width = strength.shape
    peaks = np.empty(strength.size, np.int64)
    count = 0
    for r in range(height):
        above, below = max(r - 1, 0), min(r + 1, height - 1)
        for c in range(width):
            highest = strength[r, c]
            for k in (max(c - 1, 0), c, min(c + 1, width - 1)):
                highest = max(highest, strength[above, k], strength[r, k])
                highest = max(highest, strength[below, k])
            if strength[r, c] > max(_NEAR_TIE * highest, floor):
                peaks[count] = r * width + c
                count += 1
    return peaks[:count]
