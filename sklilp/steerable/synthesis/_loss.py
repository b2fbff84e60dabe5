"""How far an image is from the wanted statistics."""

from collections.abc import Collection
from copy import copy
from typing import Self

import numpy as np

from sklilp._core import FloatArray
from sklilp.steerable._layout import statistic_scales
from sklilp.steerable.synthesis._gradient import statistics_gradient
from sklilp.steerable.synthesis._lbfgs import Point
from sklilp.steerable.synthesis._target import Target
from sklilp.steerable.synthesis._weights import natural_sizes, whiteners

_EXTREMES = slice(4, 6)  # the pixels' minimum and maximum, which act as bounds
_BOUNDS_WEIGHT = 10


class Loss:
    """A weighted sum of squared errors in some of the constraints.

    Each error counts relative to the natural size of its statistic, and again relative
    to the norm of its *part*: the statistics of one constraint at one scale.
    """

    def __init__(self, target: Target, constraints: Collection[str]) -> None:
        model, row, _ = target
        self.target, self._constraints = target, constraints
        self._bounds = row[_EXTREMES].tolist() if "marginal" in constraints else None
        owners, scales = model.owners(), statistic_scales(*model)
        self._measured = np.isin(owners, list(constraints))
        self._parts = (
            np.unique(owners, return_inverse=True)[1] * (scales.max() + 1) + scales
        )

        sizes = natural_sizes(target)
        norms, natural = (np.bincount(self._parts, x**2) for x in (row, sizes))
        # A part can be all zeros, as a grating's phase statistics are.
        self._relative = 1 / (norms + 1e-2 * natural)[self._parts]
        self._exactly_relative = 1 / (norms + 1e-6 * natural)[self._parts]
        # Coarse scales have few coefficients, and would otherwise limit every step.
        self._gains = 1 / sizes / 2 ** (scales / 2)
        scaled = model.split(row / sizes)
        self._whiteners = [
            whiteners(group, model.neighborhood)
            for group in (scaled.lowpass, scaled.auto)
        ]

    def evaluate(self, image: FloatArray) -> Point:
        errors = self._errors(image)
        slopes = self._weigh(errors)
        excess, pull = self._excess(image), _BOUNDS_WEIGHT / image.size
        loss = (slopes * errors).sum() + pull * np.square(excess).sum(dtype=float)

        def gradient() -> FloatArray:
            return statistics_gradient(image, slopes, self.target.model) + pull * excess

        return Point(image, float(loss) / 2, gradient)

    def clip(self, image: FloatArray) -> FloatArray:
        return image.clip(*self._bounds) if self._bounds else image

    def mismatch(self, image: FloatArray) -> float:
        """Return the largest relative error of any part."""
        return float(self._part_errors(image).max())

    def with_emphasis(self, image: FloatArray, limit: float) -> Self:
        """Return a loss with more weight on the parts whose error is over `limit`."""
        loss, excess = copy(self), np.clip(self._part_errors(image) / limit, 1, 2)
        loss._relative = self._relative * excess[self._parts] ** 2
        return loss

    def _part_errors(self, image: FloatArray) -> FloatArray:
        squares = self._exactly_relative * self._errors(image) ** 2
        return np.sqrt(np.bincount(self._parts, squares))

    def _errors(self, image: FloatArray) -> FloatArray:
        model, row, _ = self.target
        found = row.copy()
        found[self._measured] = model.measure(image, self._constraints)
        found[_EXTREMES] = row[_EXTREMES]
        return found - row

    def _weigh(self, errors: FloatArray) -> FloatArray:
        scaled = self._gains * errors
        groups = self.target.model.split(scaled)
        for group, matrices in zip(
            (groups.lowpass, groups.auto), self._whiteners, strict=True
        ):
            group[:] = np.einsum("...ij,...j", matrices, group)
        return self._gains * scaled + self._relative * errors

    def _excess(self, image: FloatArray) -> FloatArray:
        """Return how far pixels pass the bounds, or the two extremes fall short."""
        excess = image - self.clip(image)
        if self._bounds:
            extremes = [int(image.argmin()), int(image.argmax())]
            excess.flat[extremes] = image.flat[extremes] - self._bounds
        return excess
