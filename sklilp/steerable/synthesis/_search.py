"""The search for one image: noise, descent, and fresh noise where that gets stuck."""

import math
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np

from sklilp._core import FloatArray, with_progress
from sklilp.steerable.synthesis._descent import Descent
from sklilp.steerable.synthesis._loss import Loss
from sklilp.steerable.synthesis._noise import colored_noise
from sklilp.steerable.synthesis._target import Target

_ROUND = 10  # steps between looks at the mismatch
_WARM_UP = 25  # steps on the constraints that need no bands, before each descent
_ENOUGH = 0.07  # a mismatch that is not worth a fresh start
_RESTARTS = 8
_RESTART_PIXELS = 2**16  # Larger images have the room to escape a local minimum.
_CLEAR_GAIN = 0.7  # the share of the best loss that a fresh start must get under
_EARLY = 0.85  # the share of the steps that fresh starts may use
_REWEIGHTINGS = 5
_HOPELESS = 0.3  # a mismatch that could be forced down only by spoiling the image


def search(
    target: Target,
    constraints: Collection[str],
    shape: tuple[int, int],
    rng: np.random.Generator,
    max_iter: int,
    verbose: int,
) -> FloatArray:
    """Return the best image that at most `max_iter` steps in all can find."""
    lengths = [min(_ROUND, max_iter - done) for done in range(0, max_iter, _ROUND)]
    rounds = with_progress(lengths, len(lengths), verbose)
    early_rounds = islice(rounds, math.ceil(_EARLY * len(lengths)))
    best = _best_descent(_starts(target, constraints, shape, rng), early_rounds)
    best.run(rounds)
    image = _even_out(best, rounds)
    list(rounds)  # so that the progress bar ends
    return image


def _starts(
    target: Target,
    constraints: Collection[str],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Iterator[Descent]:
    """Yield descents from fresh noise, of which every second suits a lone object."""
    loss = Loss(target, constraints)
    cheap = [name for name in ("marginal", "raw_correlation") if name in constraints]
    for index in range(1 + min(_RESTARTS, _RESTART_PIXELS // math.prod(shape))):
        image = colored_noise(target.octaves, shape, rng, gathered=index % 2 == 1)
        if cheap:
            image = Descent(Loss(target, cheap), image).step(_WARM_UP).image
        yield Descent(loss, image)


def _best_descent(starts: Iterator[Descent], rounds: Iterator[int]) -> Descent:
    """Run one descent after another, until one is close enough or the rounds end."""
    best = first = next(starts)
    for descent in chain([first], starts):
        descent.run(rounds)
        if descent.mismatch < _ENOUGH:
            return descent
        if descent.point.loss < _CLEAR_GAIN * best.point.loss:
            best = descent
        if not descent.is_over:
            break
    return best


def _even_out(descent: Descent, rounds: Iterator[int]) -> FloatArray:
    """Where no exact match was found, let the good parts give way to the worst."""
    best = descent
    for _ in range(_REWEIGHTINGS):
        if not _ENOUGH < best.mismatch < _HOPELESS:
            break
        image = descent.point.image
        descent = Descent(descent.loss.with_emphasis(image, _ENOUGH / 1.5), image)
        descent.run(islice(rounds, 3))
        best = min(best, descent, key=lambda candidate: candidate.mismatch)
    return best.image
