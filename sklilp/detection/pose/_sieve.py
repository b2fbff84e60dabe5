"""Which of many poses are worth the next step of their refinement."""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel
from sklilp.detection.pose._warp import Warps

_SURE = 0.72  # merit
_SURE_PER_PLACE = 8  # Round and periodic objects fit in countless ways.


class Sieve(NamedTuple):
    """Which poses pass from one step of a cascade to the next."""

    gap: float  # sizes by which a pose must differ from better ones
    n_doubtful: int  # for each unit of effort
    n_sure: float  # for each object that the tile has room for
    n_alike: int = 1  # that may pass without so differing


class Budget(NamedTuple):
    """How many poses of one model a tile may refine."""

    effort: float  # multiplies the quotas of doubtful poses
    room: float  # for so many objects, which limits the sure ones


def smallness(warps: Warps, usual: float) -> FloatArray:
    """Return the log of how much smaller than `usual` pixels the objects are, or 0."""
    return np.maximum(np.log(usual / warps.size), 0)


def shortlist(
    shifts: ComplexArray,
    turns: ComplexArray,
    merit: FloatArray,
    sieve: Sieve,
    budget: Budget,
) -> IntArray:
    """Return the indices of the poses that pass a sieve, best first."""
    order = np.argsort(-merit, kind="stable")
    n_doubtful = math.ceil(budget.effort * sieve.n_doubtful)
    poses = shifts[order], turns[order], merit[order]
    kept, n_better = distinct(*poses, sieve.gap, sieve.n_alike, n_doubtful)
    n_sure = np.count_nonzero(merit[order[kept]] >= _SURE)
    most = math.ceil(budget.room * sieve.n_sure) + _SURE_PER_PLACE
    if n_sure > most:
        # Every place of a crowd keeps its best pose before any keeps its second.
        kept = np.delete(kept, np.argsort(n_better[:n_sure], kind="stable")[most:])
    return order[kept]


@kernel
def distinct(
    shifts: ComplexArray,
    turns: ComplexArray,
    merit: FloatArray,
    gap: float,
    n_alike: int,
    quota: int,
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
        if n_same < n_alike and (
            n_near < _SURE_PER_PLACE + n_alike - 1 or merit[i] < _SURE
        ):
            poses[0, n], poses[1, n], poses[2, n], poses[3, n] = x, y, u, v
            kept[n], n_better[n] = i, n_near
            n += 1
            quota -= merit[i] < _SURE
    return kept[:n], n_better[:n]
