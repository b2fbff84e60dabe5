"""One descent of the loss: small steps, and a jump when an object is out of place."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import scipy.fft

from sklilp._core import FloatArray
from sklilp.steerable.synthesis._lbfgs import Point, descend
from sklilp.steerable.synthesis._loss import Loss
from sklilp.steerable.synthesis._noise import amplitudes
from sklilp.steerable.synthesis._placement import align, center, is_lone_object

_GOAL = 0.02  # the mismatch at which to stop: a similarity of 0.99
_OBJECT_GOAL = 0.007  # Errors that a texture hides show on a smooth surface.
_PATIENCE = 3  # rounds
_PROGRESS = 0.85  # the share to which the loss must fall within them


class Descent:
    """The way down from one starting image, until it arrives or gets stuck."""

    def __init__(self, loss: Loss, image: FloatArray) -> None:
        self.loss = loss
        self._amplitudes = amplitudes(loss.target.octaves, image.shape)
        self._history: list[float] = []  # the loss after each round
        self._steps: Iterator[Point]
        self.mismatch, self._goal = math.inf, _GOAL
        self._begin(loss.evaluate(image))

    @property
    def is_over(self) -> bool:
        recent = self._history[-_PATIENCE - 1 :]
        is_stuck = len(recent) > _PATIENCE and recent[-1] >= _PROGRESS * recent[0]
        return is_stuck or self.mismatch < self._goal

    @property
    def image(self) -> FloatArray:
        return self.loss.clip(self.point.image)

    def run(self, rounds: Iterator[int]) -> None:
        """Take rounds of so many steps each, and leave the rest once it is over."""
        while not self.is_over and (n_steps := next(rounds, 0)):
            self._do_round(n_steps)

    def step(self, count: int) -> Point:
        for point in islice(self._steps, count):
            self.point = point
        return self.point

    def _do_round(self, n_steps: int) -> None:
        self._history.append(self.step(n_steps).loss)
        target = self.loss.target
        is_object = is_lone_object(self.point.image)
        self._goal = _OBJECT_GOAL if is_object else _GOAL
        if is_object:
            if len(self._history) % _PATIENCE == 0:
                self._consider(align(self.point.image, target), tolerance=0.98)
            self._consider(center(self.point.image, target.model.n_scales), tolerance=2)
        self.mismatch = self.loss.mismatch(self.image)

    def _consider(self, image: FloatArray, tolerance: float) -> None:
        """Go on from another image, unless its loss is `tolerance` times as high."""
        if not np.array_equal(image, self.point.image):
            point = self.loss.evaluate(image)
            if point.loss < tolerance * self.point.loss:
                self._begin(point)

    def _begin(self, point: Point) -> None:
        self.point = point
        precondition = partial(_filter, self._amplitudes)
        self._steps = descend(self.loss.evaluate, precondition, point)


def _filter(gains: FloatArray, gradient: FloatArray) -> FloatArray:
    """Let each frequency move in proportion to its amplitude in the target."""
    return scipy.fft.irfft2(scipy.fft.rfft2(gradient) * gains, gradient.shape)
