"""The raw vector of joint statistics, cut into arrays of one kind each."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._core import FloatArray
from sklilp.steerable._layout import CONSTRAINTS, PIXEL_STATISTICS, constraint_slices
from sklilp.steerable._statistics import joint_statistics


class Groups(NamedTuple):
    """Views of one row, in its order. N counts the scales and K the orientations."""

    pixel: NDArray[Any]  # as in PIXEL_STATISTICS
    skew: NDArray[Any]  # (N + 1,)
    kurtosis: NDArray[Any]  # (N + 1,)
    highpass: NDArray[Any]  # (1,)
    lowpass: NDArray[Any]  # (N + 1, n_lags)
    auto: NDArray[Any]  # (N, K, n_lags)
    cross: NDArray[Any]  # (N, n_pairs)
    parent: NDArray[Any]  # (N - 1, K, K)
    phase: NDArray[Any]  # (N - 1, K, 2 K)


class Model(NamedTuple):
    """The three sizes that define a raw vector."""

    n_scales: int
    n_orientations: int
    neighborhood: int

    def measure(
        self, image: FloatArray, constraints: Collection[str] = CONSTRAINTS
    ) -> FloatArray:
        return joint_statistics(image[None], *self, constraints)[0].astype(float)

    def owners(self) -> NDArray[np.str_]:
        """Name the constraint of each column."""
        widths = [part.stop - part.start for part in constraint_slices(*self).values()]
        return np.repeat(CONSTRAINTS, widths)

    def gains(self) -> FloatArray:
        """Return how much the pyramid multiplies a variance at scales 0 to N."""
        return 16.0 ** np.arange(self.n_scales + 1)

    def split(self, row: NDArray[Any]) -> Groups:
        n, k, n_lags = self.n_scales, self.n_orientations, self.neighborhood**2 // 2 + 1
        marginal = (len(PIXEL_STATISTICS),), (n + 1,), (n + 1,), (1,)
        magnitude = (n, k, n_lags), (n, math.comb(k, 2)), (n - 1, k, k)
        views = []
        for shape in (*marginal, (n + 1, n_lags), *magnitude, (n - 1, k, 2 * k)):
            size = math.prod(shape)
            views.append(row[:size].reshape(shape))
            row = row[size:]
        return Groups(*views)
