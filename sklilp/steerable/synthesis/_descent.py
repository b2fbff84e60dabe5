"""One descent of the loss: small steps, and a jump when an object is out of place."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.fft

from sklilp._core import FloatArray
from sklilp.steerable.synthesis._lbfgs import Point, descend
from sklilp.steerable.synthesis._loss import Loss
from sklilp.steerable.synthesis._noise import amplitudes
from sklilp.steerable.synthesis._placement import align, center, is_lone_object

_PATIENCE = 3  # rounds
_PROGRESS = 0.85  # the share to which the loss must fall within them


class Goals(NamedTuple):
    """Mismatches at which to stop. One of 0.02 is a similarity of 0.99."""

    texture: float
    lone_object: float  # Errors that a texture hides show on a smooth surface.
    enough: float  # not worth a fresh start
    rounds: float  # after which `enough` will do


_GREY = Goals(texture=0.02, lone_object=0.007, enough=0.07, rounds=math.inf)
# Colour closes the last few percent slowly, with little change that the eye can see.
_COLOR = Goals(texture=0.05, lone_object=0.02, enough=0.09, rounds=8)


class Descent:
    """The way down from one starting image, until it arrives or gets stuck."""

    def __init__(self, loss: Loss, image: FloatArray) -> None:
        self.loss = loss
        self._amplitudes = np.stack(
            [amplitudes(x, image.shape[1:]) for x in loss.target.octaves]
        )
        self._history: list[float] = []  # the loss after each round
        self._steps: Iterator[Point]
        self.goals = _COLOR if loss.target.model.pairs else _GREY
        self.mismatch, self._goal = math.inf, self.goals.texture
        self._begin(loss.evaluate(image))

    @property
    def is_over(self) -> bool:
        recent = self._history[-_PATIENCE - 1 :]
        is_stuck = len(recent) > _PATIENCE and recent[-1] >= _PROGRESS * recent[0]
        will_do = self.is_close and len(self._history) >= self.goals.rounds
        return is_stuck or will_do or self.mismatch < self._goal

    @property
    def is_close(self) -> bool:
        return self.mismatch < self.goals.enough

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
        self._goal = self.goals.lone_object if is_object else self.goals.texture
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
    return scipy.fft.irfft2(scipy.fft.rfft2(gradient) * gains, gradient.shape[1:])
