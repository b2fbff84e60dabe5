"""Weights of any shape, as runs of neighbouring positions."""

from functools import cache
from typing import Any

import numpy as np

from sklilp._core import FloatArray, IntArray
from sklilp._pooling._base import Weights
from sklilp._pooling._measures import Measure, add_weighted, compile_for


class RunWeights(Weights):
    """The same pools in each of `count` images. See `_sum_over_runs` for the runs."""

    def __init__(
        self, count: int, runs: IntArray, weights: FloatArray, totals: FloatArray
    ) -> None:
        self.runs, self.weights = runs, weights
        self._gains = 1 / np.where(totals > 0, totals, 1)
        self._n_pools = count * len(totals)

    def _means(
        self,
        measure: Measure,
        inputs: tuple[Any, ...],
        zeros: tuple[Any, ...],
        channels: int,
    ) -> FloatArray:
        means = np.zeros((len(zeros), channels, self._n_pools))
        _sum_over_runs(measure)(
            inputs, zeros, self.runs, self.weights, self._gains, means
        )
        return means


@cache
def _sum_over_runs(measure: Measure) -> Any:
    """Make the kernel for pools of any shape, given as runs of positions."""

    def sum_runs(
        inputs: tuple[Any, ...],
        zeros: tuple[float, ...],
        runs: IntArray,
        weights: FloatArray,
        gains: FloatArray,
        sums: FloatArray,
    ) -> None:
        """Add to `sums` (values, channels, images * pools), times each pool's gain.

        A run is (pool, first position, first weight, length).
        """
        for image in range(sums.shape[2] // len(gains)):
            for channel in range(sums.shape[1]):
                for run in range(len(runs)):
                    first, offset = np.uintp(runs[run, 1]), np.uintp(runs[run, 2])
                    totals = zeros
                    for p in range(np.uintp(runs[run, 3])):
                        values = measure(image, channel, first + p, *inputs)
                        totals = add_weighted(totals, weights[offset + p], values)
                    gain, pool = gains[runs[run, 0]], image * len(gains) + runs[run, 0]
                    for v in range(len(zeros)):
                        sums[v, channel, pool] += gain * totals[v]

    return compile_for(measure, sum_runs)
