"""The cascade that narrows a tile's proposals down to a few well-aligned fits."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp.detection.pose._align import CUBIC, QUADRATIC, RIGID, align
from sklilp.detection.pose._bank import Model
from sklilp.detection.pose._sampling import Pyramid, rigid_warps

# A stage passes on the fits whose promise is sure, as many as its tile has room for,
# and its quota of the others.
SURE = 0.72
_QUOTAS = (32, 20, 10, 4)
_SURE_PER_PLACE = 8  # round and periodic objects fit in countless ways
_SURE_PER_OBJECT = (6, 4, 3, 2)  # for each object that the tile has room for
_HOPELESS = 0.35
_SCALE_SLACK = 1.15  # a turn in depth can make an object seem out of range


class Fits(NamedTuple):
    """Two warps for each fit of one model, and how promising it is."""

    rigid: ComplexArray
    bent: ComplexArray
    promise: FloatArray

    def take(self, which: NDArray[Any]) -> "Fits":
        return Fits(self.rigid[which], self.bent[which], self.promise[which])


def sift(
    pyramid: Pyramid,
    model: Model,
    proposals: tuple[ComplexArray, ComplexArray, FloatArray],
    scale_range: tuple[float, float],
    effort: float,
    room: float,
) -> Fits:
    """Align the best (shifts, turns, responses) roughly, and keep the most promising.

    `effort` multiplies the quotas. The tile has `room` for that many objects.
    """
    quotas = [
        (math.ceil(effort * quota), math.ceil(room * n_sure) + _SURE_PER_PLACE)
        for quota, n_sure in zip(_QUOTAS, _SURE_PER_OBJECT, strict=True)
    ]
    shifts, turns, responses = proposals
    keep = _shortlist(shifts, turns, responses, 0.15, quotas[0])
    rigid, responses = rigid_warps(shifts[keep], turns[keep]), responses[keep]
    for tolerance, quota in zip((2.0, 1.5), quotas[1:3], strict=True):
        rigid, share = align(pyramid, model.rough, rigid, RIGID, tolerance)
        keep = _shortlist(
            rigid[:, 0], rigid[:, 1], _promise(share, responses), 0.08, quota
        )
        rigid, responses = rigid[keep], responses[keep]

    bent = align(pyramid, model.rough, rigid, QUADRATIC, 1.5)[0]
    bent, bent_share = align(pyramid, model.rough, bent, QUADRATIC, 1.0)
    rigid, share = align(pyramid, model.rough, rigid, RIGID, 1.0)
    promise = _promise(np.maximum(share + 0.03, bent_share), responses)
    promise *= in_range(rigid, model, scale_range)
    keep = _shortlist(bent[:, 0], bent[:, 1], promise, 0.06, quotas[3])
    return Fits(rigid, bent, promise).take(keep[promise[keep] > _HOPELESS])


def polish(pyramid: Pyramid, model: Model, fits: Fits) -> Fits:
    """Align both warps of each fit at full detail."""
    rigid, bent, promise = fits
    rigid, shares = _settle(pyramid, model, rigid)
    doubtful = np.flatnonzero((promise > 0.5) & (shares > 0.35) & (shares < 0.85))
    if model.has_outline and len(doubtful):
        grown, grown_shares = _regrow(pyramid, model, fits.rigid[doubtful])
        better = grown_shares > shares[doubtful] + 0.01
        rigid[doubtful[better]] = grown[better]
    rigid = align(pyramid, model.bold, rigid, RIGID, 0.7)[0]
    bent = align(pyramid, model.fine, bent, QUADRATIC, 2.0)[0]
    for tolerance in (1.5, 1.0, 1.0):
        bent = align(pyramid, model.fine, bent, CUBIC, tolerance)[0]
    return Fits(rigid, bent, promise)


def _settle(
    pyramid: Pyramid, model: Model, rigid: ComplexArray
) -> tuple[ComplexArray, FloatArray]:
    for tolerance in (2.0, 1.0, 0.7):
        rigid, shares = align(pyramid, model.bold, rigid, RIGID, tolerance)
    return rigid, shares


def _regrow(
    pyramid: Pyramid, model: Model, rigid: ComplexArray
) -> tuple[ComplexArray, FloatArray]:
    """Return the best of four fits that start larger, each towards one side.

    Where a face lies in shade, a fit stops short at the lit face's stronger edge.
    """
    sides = np.array([1, 1j, -1, -1j])
    shifts, turns = rigid[:, :1], rigid[:, 1:2]
    starts = rigid_warps(
        (shifts + 0.1 * turns * sides).ravel(), np.repeat(1.18 * turns, 4)
    )
    grown, shares = _settle(pyramid, model, starts)
    best = 4 * np.arange(len(rigid)) + shares.reshape(-1, 4).argmax(axis=1)
    return grown[best], shares[best]


def in_range(
    warps: ComplexArray, model: Model, scale_range: tuple[float, float]
) -> NDArray[np.bool_]:
    """Tell which warps have a scale that was asked for."""
    scales, (low, high) = np.abs(warps[:, 1]) / model.size, scale_range
    return (scales > low / _SCALE_SLACK) & (scales < high * _SCALE_SLACK)


def _promise(share: FloatArray, responses: FloatArray) -> FloatArray:
    # Alignment finds edges in any clutter; the coarse response does not.
    return 0.6 * share + 0.4 * responses


def _shortlist(
    shifts: ComplexArray,
    turns: ComplexArray,
    promise: FloatArray,
    gap: float,
    quotas: tuple[int, int],
) -> IntArray:
    """Return, best first, the poses that pass and lie `gap` sizes from better ones.

    `quotas` limits those that are not sure, and those that are.
    """
    order = np.argsort(-promise, kind="stable")
    kept, n_better = _distinct(
        shifts[order], turns[order], promise[order], gap, quotas[0]
    )
    n_sure = np.count_nonzero(promise[order[kept]] >= SURE)
    # Every place of a crowd keeps its best pose before any keeps its second.
    surplus = np.argsort(n_better[:n_sure], kind="stable")[quotas[1] :]
    return order[np.delete(kept, surplus)]


@kernel
def _distinct(
    shifts: ComplexArray,
    turns: ComplexArray,
    promise: FloatArray,
    gap: float,
    quota: int,
) -> tuple[IntArray, IntArray]:
    kept, n_better = np.empty((2, len(promise)), np.int64)
    n = 0
    for i in range(len(promise)):
        if quota == 0:
            break
        size = turns[i].real ** 2 + turns[i].imag ** 2  # distances are squared
        n_near, is_new = 0, True
        for j in kept[:n]:
            a, b = shifts[i] - shifts[j], (turns[i] - turns[j]) * (2 / 3)
            apart, unlike = a.real**2 + a.imag**2, b.real**2 + b.imag**2
            n_near += apart < size / 4
            is_new &= max(apart, unlike) >= gap**2 * size
        if is_new and (n_near < _SURE_PER_PLACE or promise[i] < SURE):
            kept[n], n_better[n] = i, n_near
            n += 1
            quota -= promise[i] < SURE
    return kept[:n], n_better[:n]
