"""Stage 5, select: from candidates to detections, the best account of each place."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sklilp._core import BoolArray, FloatArray, IntArray, Table, batches
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._score import CUES, log_odds, to_score
from sklilp.detection.pose._warp import Warps

CANDIDATE = np.dtype(
    [
        ("model", np.int32),  # in the bank
        ("shift", np.complex128),  # these two as in its warp
        ("turn", np.complex128),
        ("cues", np.float32, (2, len(CUES))),
        ("similarity", np.float32, 4),  # NaN where it was not worth measuring
        ("preference", np.float32),  # log-odds that count in a rivalry only
        ("is_excluded", bool),  # as out of range in size, or centred on a gap
    ]
)
_DETECTION = np.dtype(
    [
        ("model", np.int64),  # among the user's
        ("mirrored", bool),
        *((name, np.float64) for name in ("row", "col", "angle", "scale", "score")),
    ]
)

MAX_OVERLAP = 0.5  # by default
SAME_OBJECT = 0.9  # the overlap from which two candidates are one, whatever is asked
_PART_RATIO = 3.0  # An object this many times smaller may lie on another.
_TOUCHING = -1.5  # the depth, in pixels of a view, from which a point is on an object
_BATCH = 2**12  # points that are compared at once


class Overlaps(NamedTuple):
    """Ordered pairs of candidates that touch, sorted by their first member."""

    first: IntArray
    second: IntArray
    share: FloatArray  # the larger share of either object that the other covers


def select(
    candidates: Table,
    bank: Bank,
    threshold: float,
    weights: FloatArray,
    max_overlap: float = MAX_OVERLAP,
) -> Table:
    """Return the detections: model, mirrored, row, col, angle, scale and score."""
    chosen, scores = choose(candidates, bank, threshold, weights, max_overlap)
    return describe(candidates[chosen], scores, bank)


def choose(
    candidates: Table,
    bank: Bank,
    threshold: float,
    weights: FloatArray,
    max_overlap: float,
) -> tuple[IntArray, FloatArray]:
    """Return the indices and scores of the candidates that pass and have no rival."""
    odds = log_odds(candidates, bank.calibration, weights)
    scores = to_score(odds)
    order = np.argsort(-odds - candidates["preference"], kind="stable")
    order = order[scores[order] >= threshold]
    ranked = candidates[order]
    first, second, share = find_overlaps(ranked, bank)
    # An excluded object takes its own model's worse fits with it, and no other's.
    is_excluded, models = ranked["is_excluded"], ranked["model"]
    counts = ~is_excluded[first] | (models[first] == models[second])
    overlaps = Overlaps(first[counts], second[counts], share[counts])
    best = unrivalled(overlaps, len(order), min(max_overlap, SAME_OBJECT))
    order = order[best & ~is_excluded]
    return order, scores[order]


def describe(candidates: Table, scores: FloatArray, bank: Bank) -> Table:
    """Return the poses of candidates in the user's terms."""
    models = [bank.models[index] for index in candidates["model"]]
    warps = warps_of(candidates)
    centres = warps.shift + warps.turn * np.array([model.centre for model in models])
    table = np.empty(len(models), _DETECTION)
    table["model"] = [model.picture for model in models]
    table["mirrored"] = [model.is_mirrored for model in models]
    table["row"], table["col"] = centres.imag, centres.real
    table["angle"] = warps.angle.round(2) % 360  # so that upright is 0, not 359.999
    table["scale"] = warps.size / [model.size for model in models]
    table["score"] = scores
    return table


def warps_of(candidates: Table) -> Warps:
    return Warps.rigid(candidates["shift"], candidates["turn"])


def unrivalled(overlaps: Overlaps, n_candidates: int, max_overlap: float) -> BoolArray:
    """Tell which of the ranked candidates no better survivor displaces."""
    first, second, share = overlaps
    rivals = (share > max_overlap) & (first < second)
    alive = [True] * n_candidates
    for better, worse in np.column_stack([first, second])[rivals].tolist():
        if alive[better]:
            alive[worse] = False
    return np.array(alive, bool)


def find_overlaps(candidates: Table, bank: Bank) -> Overlaps:
    """Return the pairs of candidates of like size whose silhouettes touch."""
    n, models = len(candidates), candidates["model"]
    if n < 2:
        return Overlaps(np.empty(0, int), np.empty(0, int), np.empty(0))
    warps = warps_of(candidates)
    shifts, turns, sizes = warps.shift, warps.turn, warps.size
    bodies = np.array([model.body for model in bank.models])
    radii = np.abs(bodies).max(axis=1)[models] * sizes
    places = np.column_stack([shifts.real, shifts.imag])
    near = KDTree(places).query_ball_point(places, 2 * radii)
    a, b = np.repeat(np.arange(n), list(map(len, near))), np.concatenate(near)
    alike = (a != b) & (np.abs(np.log(sizes[a] / sizes[b])) < np.log(_PART_RATIO))
    alike &= np.abs(shifts[a] - shifts[b]) < radii[a] + radii[b]
    a, b = a[alike], b[alike]
    first, second = np.divmod(np.union1d(a * n + b, b * n + a), n)

    # Each first member's pose in the frame of the second.
    shift = (shifts[first] - shifts[second]) / turns[second]
    turn = turns[first] / turns[second]
    share = np.empty(len(first))
    for index in np.unique(models[second]):
        view, own = bank.models[index].outline, np.flatnonzero(models[second] == index)
        for batch in batches(len(own), bodies.shape[1:], _BATCH):
            pairs = own[batch]
            points = (
                shift[pairs, None] + turn[pairs, None] * bodies[models[first[pairs]]]
            )
            share[pairs] = (view.depth_at(points) > _TOUCHING).mean(axis=1)
    share = np.maximum(share, share[np.lexsort((first, second))])  # each pair reversed
    return Overlaps(first[share > 0], second[share > 0], share[share > 0])
