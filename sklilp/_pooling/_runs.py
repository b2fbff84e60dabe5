"""Weights of any shape, as runs of neighbouring positions."""

from typing import Any

import numpy as np

from sklilp._core import FloatArray, IntArray
from sklilp._pooling._base import Weights
from sklilp._pooling._sums import Measure, sum_over_runs


class RunWeights(Weights):
    """The same pools in each of `count` images. See `sum_over_runs` for the runs."""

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
        sum_over_runs(measure)(
            inputs, zeros, self.runs, self.weights, self._gains, means
        )
        return means
