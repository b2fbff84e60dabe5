"""The search for one image: noise, descent, and fresh noise where that gets stuck."""

import math
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

import numpy as np
import scipy.fft

from sklilp._parallel import with_progress
from sklilp._typing import FloatArray
from sklilp.steerable.synthesis._lbfgs import Point, descend
from sklilp.steerable.synthesis._loss import Loss
from sklilp.steerable.synthesis._noise import amplitudes, colored_noise
from sklilp.steerable.synthesis._placement import align, center, is_lone_object
from sklilp.steerable.synthesis._target import Target

_GOAL = 0.02  # the mismatch at which to stop: a similarity of 0.99
_ENOUGH = 0.07  # a mismatch that is not worth a fresh start
_WARM_UP = 25  # steps on the constraints that need no bands, before each descent
_ROUND = 10  # steps between looks at the mismatch
_PATIENCE = 3  # rounds
_PROGRESS = 0.85  # the share to which the loss must fall within them
_RESTARTS = 8
_RESTART_PIXELS = 2**16  # Larger images have the room to escape a local minimum.
_CLEAR_GAIN = 0.7  # the share of the best loss that a fresh start must get under


def search(
    target: Target,
    constraints: Collection[str],
    shape: tuple[int, int],
    rng: np.random.Generator,
    max_iter: int,
    verbose: int,
) -> FloatArray:
    """Return the best image that at most `max_iter` steps in all can find."""
    loss = Loss(target, constraints)
    cheap = [name for name in ("marginal", "raw_correlation") if name in constraints]

    def start(gathered: bool) -> _Descent:
        noise = colored_noise(target.octaves, shape, rng, gathered)
        if cheap:
            noise = _Descent(Loss(target, cheap), noise).step(_WARM_UP).image
        return _Descent(loss, noise)

    best = current = start(gathered=False)
    restarts = iter(range(min(_RESTARTS, _RESTART_PIXELS // math.prod(shape))))
    rounds = range(0, max_iter, _ROUND)
    for done in with_progress(rounds, len(rounds), verbose):
        if current.is_over:
            restart = next(restarts, None)
            if best.mismatch < _ENOUGH or restart is None:
                continue  # and let the progress bar finish
            current = start(gathered=restart % 2 == 0)
        current.do_round(min(_ROUND, max_iter - done))
        has_arrived = current.mismatch < _ENOUGH <= best.mismatch
        if has_arrived or current.point.loss < _CLEAR_GAIN * best.point.loss:
            best = current
    return loss.clip(best.point.image)


class _Descent:
    """The way down from one starting image."""

    def __init__(self, loss: Loss, image: FloatArray) -> None:
        self._loss = loss
        self._amplitudes = amplitudes(loss.target.octaves, image.shape)
        self._history: list[float] = []  # the loss after each round
        self._steps: Iterator[Point]
        self.mismatch = math.inf
        self._begin(loss.evaluate(image))

    @property
    def is_over(self) -> bool:
        recent = self._history[-_PATIENCE - 1 :]
        is_stuck = len(recent) > _PATIENCE and recent[-1] >= _PROGRESS * recent[0]
        return is_stuck or self.mismatch < _GOAL

    def step(self, count: int) -> Point:
        for point in islice(self._steps, count):
            self.point = point
        return self.point

    def do_round(self, n_steps: int) -> None:
        self._history.append(self.step(n_steps).loss)
        target = self._loss.target
        if is_lone_object(self.point.image):
            if len(self._history) % _PATIENCE == 0:
                self._consider(align(self.point.image, target), tolerance=0.98)
            self._consider(center(self.point.image, target.model.n_scales), tolerance=2)
        self.mismatch = self._loss.mismatch(self._loss.clip(self.point.image))

    def _consider(self, image: FloatArray, tolerance: float) -> None:
        """Go on from another image, unless its loss is `tolerance` times as high."""
        if not np.array_equal(image, self.point.image):
            point = self._loss.evaluate(image)
            if point.loss < tolerance * self.point.loss:
                self._begin(point)

    def _begin(self, point: Point) -> None:
        self.point = point
        precondition = partial(_filter, self._amplitudes)
        self._steps = descend(self._loss.evaluate, precondition, point)


def _filter(gains: FloatArray, gradient: FloatArray) -> FloatArray:
    """Let each frequency move in proportion to its amplitude in the target."""
    return scipy.fft.irfft2(scipy.fft.rfft2(gradient) * gains, gradient.shape)
