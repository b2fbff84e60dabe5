"""Stage 5, select: from candidates to detections, the best account of each place."""

import numpy as np

from sklilp._core import FloatArray, IntArray, Table
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._overlap import Objects, Overlaps, find_overlaps, unrivalled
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
    first, second, share = find_overlaps(objects_of(ranked, bank))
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


def objects_of(candidates: Table, bank: Bank) -> Objects:
    """Return the areas of the scene that candidates cover."""
    poses = candidates["shift"].copy(), candidates["turn"].copy()
    return Objects(bank.footprints, candidates["model"].astype(np.int64), *poses)
