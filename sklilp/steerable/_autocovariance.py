"""An octave's autocovariance at short lags, in each pool.

It is the mean of a local measure like any other. Over a whole image it is also the
inverse transform of the power spectrum, which costs a tenth as much.
"""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp._pooling import Grid, Pooling
from sklilp.steerable._bands import wrapped
from sklilp.steerable._fft import filter_to_real
from sklilp.steerable._local import Product, lagged_product
from sklilp.steerable._periodic import with_real_nyquist


@lru_cache(maxsize=16)
def short_lags(limit: int) -> IntArray:
    """List the (dy, dx) shorter than `limit`: one of each opposite pair, 0 first."""
    half_plane = product(range(limit), range(1 - limit, limit))
    return np.array([x for x in half_plane if x >= (0, 0) and np.hypot(*x) < limit])


def autocovariance(
    spectra: ComplexArray, power: FloatArray, limit: int, grid: Grid, pooling: Pooling
) -> Product:
    """Return (lags, pools) at `short_lags`, wrapping around.

    The octave has the (n, h, w) `spectra`, filtered by the root of a `power` mask.
    """
    lags = short_lags(limit)
    if pooling.is_uniform:
        waves = _waves(spectra.shape[1:], limit, power.dtype)
        every_lag = _inverse_of_power(spectra, power, *waves) / power.size
        return Product(every_lag[:, lags[:, 0], lags[:, 1] + limit - 1].T)

    rim = limit // 2
    octave = wrapped(
        filter_to_real(with_real_nyquist(spectra), np.sqrt(power)[None]), rim, rim
    )
    # A position lies midway between the two samples that it multiplies.
    ends = np.stack([rim - lags // 2, rim + lags - lags // 2], axis=1)
    offsets = (ends @ [octave.shape[2], 1]).astype(np.uintp)
    weights = pooling.weights(grid.stored_in(octave.shape[1:]))
    flat = octave.reshape(len(octave), -1)
    return weights.mean(lagged_product, flat, offsets, channels=len(lags))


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
    spectra: ComplexArray, weights: FloatArray, down: FloatArray, across: FloatArray
) -> FloatArray:
    """Return (n, dy, dx): a few lags of the inverse DFT of ``weights * |spectra|^2``.

    `down` (2, n_dy, h) and `across` (2, n_dx, w) hold each lag's cosine and sine. The
    power is even, so half its rows are enough.
    """
    n, height, width = spectra.shape
    precision = weights.dtype.type
    power = np.empty(width, precision)
    sums = np.empty((2, down.shape[1], width), precision)
    out = np.empty((n, down.shape[1], across.shape[1]))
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
        for dy in range(down.shape[1]):
            for dx in range(across.shape[1]):
                total = precision(0)
                for col in range(width):
                    total += sums[0, dy, col] * across[0, dx, col]
                    total -= sums[1, dy, col] * across[1, dx, col]
                out[i, dy, dx] = total / (height * width)
    return out
