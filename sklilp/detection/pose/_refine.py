"""Stage 3, refine: a cascade that narrows proposals down to a few well-aligned fits."""

import math
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import BoolArray, ComplexArray, FloatArray, IntArray, kernel
from sklilp.detection.pose._align import align
from sklilp.detection.pose._bank import Bank, Model
from sklilp.detection.pose._limits import Limits
from sklilp.detection.pose._propose import Proposals
from sklilp.detection.pose._pyramid import Pyramid
from sklilp.detection.pose._warp import AFFINE, CUBIC, QUADRATIC, RIGID, Warps


class _Sieve(NamedTuple):
    """Which poses pass from one step of the cascade to the next."""

    gap: float  # sizes by which a pose must differ from every better one
    n_doubtful: int  # for each unit of effort
    n_sure: float  # for each object that the tile has room for


_SIEVES = (
    _Sieve(0.15, 32, 4.0),
    _Sieve(0.08, 20, 2.5),
    _Sieve(0.08, 10, 1.5),
    _Sieve(0.06, 4, 1.0),
)
_SAME_FIT = 0.02  # sizes, within which two polished fits are one
_SURE_PER_PLACE = 8  # Round and periodic objects fit in countless ways.

# A pose's merit mixes the share of its edges that align with its coarse response:
# alignment finds edges in any clutter, and the response does not.
_RESPONSE_WEIGHT = 0.4
_SURE, _HOPELESS = 0.72, 0.35  # merits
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


class Budget(NamedTuple):
    """How many poses of one model a tile may refine."""

    effort: float  # multiplies the quotas of doubtful poses
    room: float  # for so many objects, which limits the sure ones


class Fits(NamedTuple):
    """Two warps for each fit of one model, and its merit."""

    rigid: Warps
    bent: Warps
    merit: FloatArray

    def take(self, which: Any) -> "Fits":
        return Fits(self.rigid[which], self.bent[which], self.merit[which])


def refine(
    pyramid: Pyramid, bank: Bank, proposals: Proposals, budgets: dict[int, Budget]
) -> dict[int, Fits]:
    """Return the fits of each model that has a budget and anything worth verifying."""
    sifted = {
        index: _sift(pyramid, bank.models[index], own, bank.limits, budget)
        for index, budget in budgets.items()
        if (own := proposals.take(proposals.models == index)).models.size
    }
    if not sifted:
        return {}
    rivals = Warps.concatenate(fits.rigid for fits in sifted.values())
    merits = np.concatenate([fits.merit for fits in sifted.values()])
    return {
        index: _polish(pyramid, bank.models[index], fits.take(keep))
        for index, fits in sifted.items()
        if (keep := ~_is_beaten(fits, rivals, merits)).any()
    }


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
    keep = _shortlist(shifts, turns, merit, _SIEVES[0], early)
    warps, responses = rigid[keep], responses[keep]
    for tolerance, sieve in zip((2.0, 1.5), _SIEVES[1:3], strict=True):
        warps, share = align(pyramid, model.rough, warps, n_terms, tolerance)
        merit = _merit(share, responses, warps)
        keep = _shortlist(warps.shift, warps.turn, merit, sieve, early)
        warps, responses = warps[keep], responses[keep]

    bent, bent_share = align(pyramid, model.rough, warps, QUADRATIC, (1.5, 1.0))
    rigid = Warps.rigid(warps.shift, warps.turn)
    rigid, share = align(pyramid, model.rough, rigid, RIGID, 1.0)
    merit = _merit(np.maximum(share + _BENDING_PRICE, bent_share), responses, rigid)
    merit *= limits.allow_scales(rigid.size / model.size, _SCALE_SLACK)
    merit *= limits.allow_angles(rigid.angle, _ANGLE_SLACK)
    keep = _shortlist(bent.shift, bent.turn, merit, _SIEVES[3], budget)
    return Fits(rigid, bent, merit).take(keep[merit[keep] > _HOPELESS])


def _merit(share: FloatArray, responses: FloatArray, warps: Warps) -> FloatArray:
    mixed = share + _RESPONSE_WEIGHT * (responses - share)
    return mixed - _SMALLNESS_PRICE * smallness(warps, _SMALL)


def smallness(warps: Warps, usual: float) -> FloatArray:
    """Return the log of how much smaller than `usual` pixels the objects are, or 0."""
    return np.maximum(np.log(usual / warps.size), 0)


def _is_beaten(fits: Fits, rivals: Warps, merits: FloatArray) -> BoolArray:
    """Tell which fits have a much better rival of about their place and size."""
    ours, theirs = np.nonzero(merits > fits.merit[:, None] + _DECISIVE_LEAD)
    sizes = fits.rigid.size[ours]
    close = np.abs(fits.rigid.shift[ours] - rivals.shift[theirs]) < _SAME_PLACE * sizes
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
    return Fits(rigid, bent, fits.merit).take(_distinct(*ends, _SAME_FIT, len(bent))[0])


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


def _shortlist(
    shifts: ComplexArray,
    turns: ComplexArray,
    merit: FloatArray,
    sieve: _Sieve,
    budget: Budget,
) -> IntArray:
    """Return the indices of the poses that pass a sieve, best first."""
    order = np.argsort(-merit, kind="stable")
    n_doubtful = math.ceil(budget.effort * sieve.n_doubtful)
    poses = shifts[order], turns[order], merit[order]
    kept, n_better = _distinct(*poses, sieve.gap, n_doubtful)
    n_sure = np.count_nonzero(merit[order[kept]] >= _SURE)
    most = math.ceil(budget.room * sieve.n_sure) + _SURE_PER_PLACE
    if n_sure > most:
        # Every place of a crowd keeps its best pose before any keeps its second.
        kept = np.delete(kept, np.argsort(n_better[:n_sure], kind="stable")[most:])
    return order[kept]


@kernel
def _distinct(
    shifts: ComplexArray, turns: ComplexArray, merit: FloatArray, gap: float, quota: int
) -> tuple[IntArray, IntArray]:
    """Return the ranked poses that differ enough, and how many better ones are near."""
    kept, n_better = np.empty(len(merit), np.int64), np.empty(len(merit), np.int64)
    poses = np.empty((4, len(merit)), np.float32)  # of those kept, for a SIMD loop
    n = 0
    for i in range(len(merit)):
        if quota == 0:
            break
        x, y = np.float32(shifts[i].real), np.float32(shifts[i].imag)
        # A change of the turn moves a typical point by two thirds as much.
        u, v = np.float32(turns[i].real * 2 / 3), np.float32(turns[i].imag * 2 / 3)
        size = abs(turns[i])
        near, same = np.float32((size / 2) ** 2), np.float32((gap * size) ** 2)
        n_near = n_same = 0
        for j in range(n):
            apart = (poses[0, j] - x) ** 2 + (poses[1, j] - y) ** 2
            unlike = (poses[2, j] - u) ** 2 + (poses[3, j] - v) ** 2
            n_near += apart < near
            n_same += (apart < same) & (unlike < same)
        if n_same == 0 and (n_near < _SURE_PER_PLACE or merit[i] < _SURE):
            poses[0, n], poses[1, n], poses[2, n], poses[3, n] = x, y, u, v
            kept[n], n_better[n] = i, n_near
            n += 1
            quota -= merit[i] < _SURE
    return kept[:n], n_better[:n]
