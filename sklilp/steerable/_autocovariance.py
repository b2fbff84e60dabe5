"""An octave's autocovariance at short lags, in each pool.

It is the mean of a local measure like any other. Over a whole image it is also the
inverse transform of the power spectrum, which costs far less.
"""

import math
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel, scratch
from sklilp._pooling import Grid, Pooling
from sklilp.steerable._bands import wrapped
from sklilp.steerable._fft import filter_to_real
from sklilp.steerable._local import Product, lagged_products


@lru_cache(maxsize=16)
def short_lags(limit: int) -> IntArray:
    """List the (dy, dx) shorter than `limit` by length, one of each opposite pair."""
    half_plane = product(range(limit), range(1 - limit, limit))
    lags = [lag for lag in half_plane if lag >= (0, 0) and math.hypot(*lag) < limit]
    return np.array(sorted(lags, key=lambda lag: math.hypot(*lag)))


def autocovariance(
    spectra: ComplexArray, power: FloatArray, limit: int, grid: Grid, pooling: Pooling
) -> Product:
    """Return (lags, pools) at `short_lags`, wrapping around.

    The octave has the (n, h, w) `spectra`, filtered by the root of a `power` mask.
    """
    lags = short_lags(limit)
    if pooling.is_uniform:
        waves = _waves(spectra.shape[1:], limit, power.dtype)
        return Product(_inverse_of_power(spectra, power, *waves, lags))

    groups = _in_fours(limit)
    before, after = -int(groups.ends.min()), int(groups.ends.max()) + 3
    mask = np.sqrt(power, out=scratch(power.shape, power.dtype))
    octave = wrapped(filter_to_real(spectra, mask[None]), before, after)
    offsets = ((before + groups.ends) @ [octave.shape[2], 1]).astype(np.uintp)
    weights = pooling.weights(grid.stored_in(octave.shape[1:]))
    flat = octave.reshape(len(octave), -1)
    means = weights.mean(lagged_products, flat, offsets, channels=len(offsets))
    by_lag = scratch((len(lags), means.first.shape[1]), means.first.dtype)
    for lag, (group, place) in enumerate(groups.places):
        by_lag[lag] = means[place][group]
    return Product(by_lag)


class _Fours(NamedTuple):
    """The `short_lags`, in groups of four that lie side by side."""

    ends: IntArray  # (groups, 2, 2): from a position to the two pixels of the first lag
    places: list[tuple[int, int]]  # each lag's group, and its place in that


@lru_cache(maxsize=16)
def _in_fours(limit: int) -> _Fours:
    lags = short_lags(limit).tolist()
    leftmost = {dy: min(x for y, x in lags if y == dy) for dy, _ in lags}
    firsts = [(dy, dx - (dx - leftmost[dy]) % 4) for dy, dx in lags]
    groups = sorted(set(firsts))
    places = [
        (groups.index(x), lag[1] - x[1]) for x, lag in zip(firsts, lags, strict=True)
    ]
    # A position lies about midway between the pixels that it multiplies.
    back = -((np.array(groups) + np.array([0, 1])) // 2)
    return _Fours(np.stack([back, back + groups], axis=1), places)


@lru_cache(maxsize=64)
def _waves(shape: tuple[int, ...], limit: int, dtype: Any) -> tuple[FloatArray, ...]:
    """Return the cosines and sines of 0 <= dy < `limit`, and of |dx| < `limit`."""
    lags = np.arange(limit), np.arange(1 - limit, limit)
    angles = (
        2 * np.pi * np.outer(lag, np.fft.fftfreq(size))
        for lag, size in zip(lags, shape, strict=True)
    )
    return tuple(np.array([np.cos(a), np.sin(a)], dtype) for a in angles)


@kernel
def _inverse_of_power(
    spectra: ComplexArray,
    weights: FloatArray,
    down: FloatArray,
    across: FloatArray,
    lags: IntArray,
) -> FloatArray:
    """Return (lags, n) of the inverse DFT of ``weights * |spectra|^2``, as means.

    `down` (2, n_dy, h) and `across` (2, n_dx, w) hold the `_waves`. The power is even,
    so half its rows are enough.
    """
    n, height, width = spectra.shape
    precision = weights.dtype.type
    power = np.empty(width, precision)
    sums = np.empty((2, down.shape[1], width), precision)
    out = np.empty((len(lags), n))
    for i in range(n):
        sums.fill(0)
        for row in range(height // 2 + 1):
            twins = precision(2 if 0 < 2 * row < height else 1)
            for col in range(width):
                z = spectra[i, row, col]
                power[col] = (z.real * z.real + z.imag * z.imag) * weights[row, col]
            for dy in range(down.shape[1]):
                cos, sin = twins * down[0, dy, row], twins * down[1, dy, row]
                for col in range(width):
                    sums[0, dy, col] += cos * power[col]
                    sums[1, dy, col] += sin * power[col]
        for lag in range(len(lags)):
            dy, dx = lags[lag, 0], lags[lag, 1] + across.shape[1] // 2
            total = precision(0)
            for col in range(width):
                total += sums[0, dy, col] * across[0, dx, col]
                total -= sums[1, dy, col] * across[1, dx, col]
            out[lag, i] = total / (height * width) ** 2
    return out
