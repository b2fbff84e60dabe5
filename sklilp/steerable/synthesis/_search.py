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
_COLOR_WARM_UP = 15  # in each of two stages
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
    warm_ups = [(Loss(target, names), n) for names, n in _warm_ups(target, constraints)]
    size = target.model.n_planes * math.prod(shape)
    for index in range(1 + min(_RESTARTS, _RESTART_PIXELS // size)):
        gathered = index % 2 == 1
        image = colored_noise(target.octaves, shape, rng, gathered, target.tiles)
        # Without the marginals, gathered noise would spread out again.
        for cheap_loss, n_steps in warm_ups[-1:] if gathered else warm_ups:
            image = Descent(cheap_loss, image).step(n_steps).image
        yield Descent(loss, image)


def _warm_ups(
    target: Target, constraints: Collection[str]
) -> list[tuple[list[str], int]]:
    """List the constraints that need no bands, and the steps to take on them first."""
    cheap = [name for name in ("marginal", "raw_correlation") if name in constraints]
    if target.model.pairs and len(cheap) == 2:
        # A pixel seldom leaves one of a few distinct colours, so spacing comes first.
        return [(["raw_correlation"], _COLOR_WARM_UP), (cheap, _COLOR_WARM_UP)]
    return [(cheap, _WARM_UP)] if cheap else []


def _best_descent(starts: Iterator[Descent], rounds: Iterator[int]) -> Descent:
    """Run one descent after another, until one is close enough or the rounds end."""
    best = first = next(starts)
    for descent in chain([first], starts):
        descent.run(rounds)
        if descent.is_close:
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
        if best.is_close or best.mismatch >= _HOPELESS:
            break
        image = descent.point.image
        descent = Descent(
            descent.loss.with_emphasis(image, best.goals.enough / 1.5), image
        )
        descent.run(islice(rounds, 3))
        best = min(best, descent, key=lambda candidate: candidate.mismatch)
    return best.image
