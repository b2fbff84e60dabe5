"""Where the clusters of "auto" start: on the crests of the strongest subband."""

import math

import numpy as np

from sklilp._core import ComplexArray, FloatArray, inlined, kernel
from sklilp.ilp.clusters._field import BORDER, Field, block_of
from sklilp.ilp.clusters._gaussians import descending

# A seed exceeds these shares of the noise, of the texture and of the peak nearby.
_SEED_OF_NOISE, _SEED_OF_TEXTURE, _SEED_OF_PEAK = 2.1, 1.2, 0.23
# Each subband's own direction as a step on the grid, and the step across it.
_ALONG = ((0, 1), (-1, 1), (1, 0), (1, 0), (1, 1), (0, 1))
_ACROSS = ((1, 0), (1, 1), (0, 1), (0, 1), (-1, 1), (1, 0))
_BEST_ANGLES = (19.0, 45.0, 71.0, 109.0, 135.0, 161.0)  # at which they answer most
_NEAR_TIE = 0.9999  # Both of two equal neighbours are crests, whatever the rounding.
_LEAN = 18.0  # degrees towards a neighbouring subband that answers as strongly


def find_crests(field: Field) -> FloatArray:
    """Return seeds as rows of ``row, col, radians, strength``, the strongest first."""
    ground = np.maximum(_SEED_OF_NOISE * field.noise, _SEED_OF_TEXTURE * field.texture)
    seeds = _crests(field.values, field.peak, np.maximum(ground, field.least))
    # Ties fall by the distance from the centre, which a quarter turn does not change.
    centre = np.subtract(field.peak.shape, 1) / 2
    radii = np.hypot(*(seeds[:, :2] - centre).T) / (2 * centre.sum())
    return seeds[descending(np.ascontiguousarray(seeds[:, 3]), ties=radii)]


@kernel
def _crests(values: ComplexArray, peak: FloatArray, floors: FloatArray) -> FloatArray:
    height, width = peak.shape
    seeds, count = np.empty((peak.size, 4)), 0
    strengths = np.empty(6)
    for i in range(BORDER, height - BORDER):
        for j in range(BORDER, width - BORDER):
            floor = max(
                floors[block_of(i, j, floors.shape)], _SEED_OF_PEAK * peak[i, j]
            )
            top = 0.0
            for b in range(6):
                strengths[b] = _coherent_power(values, i, j, b)
                top = max(top, strengths[b])
            if top <= floor**2:
                continue
            best = 0
            while strengths[best] < top:
                best += 1
            down, right = _ACROSS[best]
            if top >= _NEAR_TIE * max(
                _coherent_power(values, i + down, j + right, best),
                _coherent_power(values, i - down, j - right, best),
            ):
                before, after = strengths[(best + 5) % 6], strengths[(best + 1) % 6]
                lean = _LEAN * (math.sqrt(after / top) - math.sqrt(before / top))
                seeds[count, 0], seeds[count, 1] = i, j
                seeds[count, 2] = math.radians(_BEST_ANGLES[best] + lean)
                seeds[count, 3] = math.sqrt(top)
                count += 1
    return seeds[:count]


@inlined
def _coherent_power(values: ComplexArray, i: int, j: int, subband: int) -> float:
    """Square the mean of three coefficients in their subband's direction."""
    down, right = _ALONG[subband]
    at = 6 * j + subband
    total = values[np.uintp(i), np.uintp(at)]
    total += values[np.uintp(i + down), np.uintp(at + 6 * right)]
    total += values[np.uintp(i - down), np.uintp(at - 6 * right)]
    return (total.real * total.real + total.imag * total.imag) * np.float32(1 / 9)
