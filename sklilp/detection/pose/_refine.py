"""Stage 3, refine: a cascade that narrows proposals down to a few well-aligned fits."""

from typing import Any, NamedTuple

import numpy as np

from sklilp._core import BoolArray, FloatArray
from sklilp.detection.pose._align import align
from sklilp.detection.pose._bank import Bank, Model
from sklilp.detection.pose._limits import Limits
from sklilp.detection.pose._propose import Proposals
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._scene import Pyramids
from sklilp.detection.pose._sieve import Budget, Sieve, distinct, shortlist, smallness
from sklilp.detection.pose._warp import AFFINE, CUBIC, QUADRATIC, RIGID, Warps
from sklilp.detection.pose.solid._cascade import SolidFits, polish_solid, sift_solid

_SIEVES = (
    Sieve(0.15, 32, 4.0),
    Sieve(0.08, 20, 2.5),
    Sieve(0.08, 10, 1.5),
    Sieve(0.06, 4, 1.0),
)
_SAME_FIT = 0.02  # sizes, within which two polished fits are one

# A pose's merit mixes the share of its edges that align with its coarse response:
# alignment finds edges in any clutter, and the response does not.
_RESPONSE_WEIGHT = 0.4
_HOPELESS = 0.35  # merit
_SMALL, _SMALLNESS_PRICE = 24, 0.15  # Under so many pixels, anything fits more easily.
_BENDING_PRICE = 0.03  # in share of edges
_DECISIVE_LEAD = 0.2  # in merit, by which a fit ends the rivals of its place and size
_SAME_PLACE, _SAME_SIZE = 0.3, 0.4  # in sizes, and in their logarithm
_SCALE_SLACK, _ANGLE_SLACK = 1.15, 10  # by which a rough fit may stray out of range

# Where a face lies in shade, a fit stops short at the lit face's stronger edge. Fits
# of some merit whose share of edges is middling start again, larger and to one side,
# unless the object is plain.
_RESTART_MERIT, _RESTART_SHARES = 0.5, (0.35, 0.85)
_RESTART_ZOOM, _RESTART_SHIFTS = 1.18, 0.1 * np.array([1, 1j, -1, -1j])
_RESTART_GAIN = 0.01  # in share, for which the restart is preferred

_ASKEW_EFFORT, _ASKEW_STEPS = 2, 3  # for a crop, to follow its foreshortening


class Fits(NamedTuple):
    """Two warps for each fit of one model, and its merit."""

    rigid: Warps
    bent: Warps
    merit: FloatArray

    def take(self, which: Any) -> "Fits":
        return Fits(self.rigid[which], self.bent[which], self.merit[which])


def refine(
    pyramids: Pyramids, bank: Bank, proposals: Proposals, budgets: dict[int, Budget]
) -> dict[int, Fits | SolidFits]:
    """Return the fits of each model that has a budget and anything worth verifying."""
    sifted: dict[int, Any] = {}
    for index, budget in budgets.items():
        model, own = bank.models[index], proposals.take(proposals.models == index)
        if not own.models.size:
            continue
        if isinstance(model, Model):
            sifted[index] = _sift(pyramids.planes, model, own, bank.limits, budget)
        else:
            sifted[index] = sift_solid(pyramids, model, own, bank.limits, budget)

    polished: dict[int, Fits | SolidFits] = {}
    for index, fits in _unbeaten(sifted).items():
        model = bank.models[index]
        if isinstance(model, Model):
            polished[index] = _polish(pyramids.planes, model, fits)
        else:
            polished[index] = polish_solid(pyramids, model, fits, budgets[index])
    return polished


def _unbeaten(sifted: dict[int, Any]) -> dict[int, Any]:
    """Drop the fits that have a much better rival of their own kind."""
    left = {}
    for kind in Fits, SolidFits:
        alike = {k: fits for k, fits in sifted.items() if isinstance(fits, kind)}
        if alike:
            rivals = Warps.concatenate(fits.rigid for fits in alike.values())
            merits = np.concatenate([fits.merit for fits in alike.values()])
            for index, fits in alike.items():
                if (keep := ~_is_beaten(fits, rivals, merits)).any():
                    left[index] = fits.take(keep)
    return left


def _sift(
    pyramid: Pyramid, model: Model, proposals: Proposals, limits: Limits, budget: Budget
) -> Fits:
    """Align the best proposals roughly, keeping fewer at each step."""
    *_, shifts, turns, responses = proposals
    rigid = Warps.rigid(shifts, turns)
    merit = _merit(responses, responses, rigid)
    # A flat patch may be seen so far askew that no rigid fit comes near it. Its
    # proposal is then a weak one, and more are tried.
    n_terms, early = RIGID, budget
    if not model.has_outline:
        n_terms, early = AFFINE, budget._replace(effort=_ASKEW_EFFORT * budget.effort)
    keep = shortlist(shifts, turns, merit, _SIEVES[0], early)
    warps, responses = rigid[keep], responses[keep]
    for tolerance, sieve in zip((2.0, 1.5), _SIEVES[1:3], strict=True):
        warps, share = align(pyramid, model.rough, warps, n_terms, tolerance)
        merit = _merit(share, responses, warps)
        keep = shortlist(warps.shift, warps.turn, merit, sieve, early)
        warps, responses = warps[keep], responses[keep]

    bent, bent_share = align(pyramid, model.rough, warps, QUADRATIC, (1.5, 1.0))
    rigid = Warps.rigid(warps.shift, warps.turn)
    rigid, share = align(pyramid, model.rough, rigid, RIGID, 1.0)
    merit = _merit(np.maximum(share + _BENDING_PRICE, bent_share), responses, rigid)
    merit *= limits.allow_scales(rigid.size / model.size, _SCALE_SLACK)
    merit *= limits.allow_angles(rigid.angle, _ANGLE_SLACK)
    keep = shortlist(bent.shift, bent.turn, merit, _SIEVES[3], budget)
    return Fits(rigid, bent, merit).take(keep[merit[keep] > _HOPELESS])


def _merit(share: FloatArray, responses: FloatArray, warps: Warps) -> FloatArray:
    mixed = share + _RESPONSE_WEIGHT * (responses - share)
    return mixed - _SMALLNESS_PRICE * smallness(warps, _SMALL)


def _is_beaten(fits: Fits | SolidFits, rivals: Warps, merits: FloatArray) -> BoolArray:
    """Tell which fits have a much better rival of about their place and size."""
    ours, theirs = np.nonzero(merits > fits.merit[:, None] + _DECISIVE_LEAD)
    rigid = fits.rigid
    sizes = rigid.size[ours]
    close = np.abs(rigid.shift[ours] - rivals.shift[theirs]) < _SAME_PLACE * sizes
    close &= np.abs(np.log(rivals.size[theirs] / sizes)) < _SAME_SIZE
    return np.bincount(ours[close], minlength=len(fits.merit)) > 0


def _polish(pyramid: Pyramid, model: Model, fits: Fits) -> Fits:
    """Align both warps of each fit on the larger views."""
    rigid, shares = _settle(pyramid, model, fits.rigid)
    low, high = _RESTART_SHARES
    again = (fits.merit > _RESTART_MERIT) & (shares > low) & (shares < high)
    if model.has_outline and model.tones is None and again.any():
        others, other_shares = _restart(pyramid, model, fits.rigid[again])
        is_better = other_shares > shares[again] + _RESTART_GAIN
        rigid.coefficients[again] = others.where(is_better, rigid[again]).coefficients
    rigid = align(pyramid, model.outline, rigid, RIGID, 0.7)[0]
    bent = fits.bent
    if not model.has_outline:
        bent = align(pyramid, model.rough, bent, AFFINE, _ASKEW_STEPS * [2.0])[0]
    bent = align(pyramid, model.fine, bent, QUADRATIC, 2.0)[0]
    bent = align(pyramid, model.fine, bent, CUBIC, (1.5, 1.0, 1.0))[0]
    # Many starts end in one fit.
    ends = bent.shift.copy(), bent.turn.copy(), fits.merit
    return Fits(rigid, bent, fits.merit).take(
        distinct(*ends, _SAME_FIT, 1, len(bent))[0]
    )


def _settle(pyramid: Pyramid, model: Model, rigid: Warps) -> tuple[Warps, FloatArray]:
    return align(pyramid, model.outline, rigid, RIGID, (2.0, 1.0, 0.7))


def _restart(pyramid: Pyramid, model: Model, rigid: Warps) -> tuple[Warps, FloatArray]:
    """Return for each warp the best of the fits that start larger, and its share."""
    n_starts = len(_RESTART_SHIFTS)
    turns = np.repeat(_RESTART_ZOOM * rigid.turn, n_starts)
    starts = Warps.rigid(rigid.place(_RESTART_SHIFTS).ravel(), turns)
    settled, shares = _settle(pyramid, model, starts)
    best = n_starts * np.arange(len(rigid)) + shares.reshape(-1, n_starts).argmax(1)
    return settled[best], shares[best]
