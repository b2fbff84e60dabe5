"""From candidates to detections: the best explanation of each place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sklilp._core import ComplexArray, FloatArray, IntArray, Table, batches
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._score import score

POSE = [("model", np.int32)] + [
    (name, np.float64) for name in ("row", "col", "angle", "scale")
]
SAME_PLACE = 0.5  # the overlap from which two candidates explain the same thing
_BATCH = 2**18  # points that are compared at once
_PART_RATIO = 3.0  # an object this many times smaller may lie on another


class Overlaps(NamedTuple):
    """Ordered pairs of candidates that touch, sorted by their first member."""

    first: IntArray
    second: IntArray
    share: FloatArray  # the larger share of either object that the other covers


def select(
    candidates: Table, bank: Bank, threshold: float, weights: FloatArray
) -> Table:
    """Return the detections, best first: model, row, col, angle, scale and score."""
    order, scores = rank(candidates, weights, threshold)
    best = unrivalled(find_overlaps(candidates[order], bank), len(order))
    table = np.empty(best.sum(), [*POSE, ("score", np.float64)])
    for name, _ in POSE:
        table[name] = candidates[name][order[best]]
    table["scale"] = table["scale"].clip(*bank.scale_range)
    table["score"] = scores[best]
    return table


def rank(
    candidates: Table, weights: FloatArray, threshold: float
) -> tuple[IntArray, FloatArray]:
    """Return the indices and scores of the candidates that pass, best first."""
    scores = score(candidates, weights)
    order = np.argsort(-scores, kind="stable")[: np.sum(scores >= threshold)]
    return order, scores[order]


def unrivalled(overlaps: Overlaps, n_candidates: int) -> NDArray[np.bool_]:
    """Tell which of the ranked candidates no better survivor displaces."""
    first, second, share = overlaps
    rivals = (share > SAME_PLACE) & (first < second)
    alive = np.ones(n_candidates, bool)
    for better, worse in zip(first[rivals], second[rivals], strict=True):
        if alive[better]:
            alive[worse] = False
    return alive


def find_overlaps(candidates: Table, bank: Bank) -> Overlaps:
    """Return the pairs of candidates of like size whose silhouettes touch."""
    n, models = len(candidates), candidates["model"]
    if n < 2:
        return Overlaps(np.empty(0, int), np.empty(0, int), np.empty(0))
    shifts, turns = _place(candidates, bank)
    bodies, sizes = np.array([model.body for model in bank.models]), np.abs(turns)
    reach = 2 * np.abs(bodies).max(axis=1)[models] * sizes
    places = np.column_stack([shifts.real, shifts.imag])
    near = KDTree(places).query_ball_point(places, reach)
    a, b = np.repeat(np.arange(n), list(map(len, near))), np.concatenate(near)
    alike = (a != b) & (np.abs(np.log(sizes[a] / sizes[b])) < np.log(_PART_RATIO))
    a, b = a[alike], b[alike]
    first, second = np.divmod(np.union1d(a * n + b, b * n + a), n)

    share = np.empty(len(first))
    for index in np.unique(models[second]):
        view, pairs = bank.models[index].bold, np.flatnonzero(models[second] == index)
        for batch in batches(len(pairs), bodies.shape[1:], _BATCH):
            a, b = first[pairs[batch]], second[pairs[batch]]
            shift, turn = (shifts[a] - shifts[b]) / turns[b], turns[a] / turns[b]
            points = shift[:, None] + turn[:, None] * bodies[models[a]]
            share[pairs[batch]] = (view.depth_at(points) > -1.5).mean(axis=1)
    share = np.maximum(share, share[np.lexsort((first, second))])  # each pair reversed
    return Overlaps(first[share > 0], second[share > 0], share[share > 0])


def _place(candidates: Table, bank: Bank) -> tuple[ComplexArray, ComplexArray]:
    """Return the first two coefficients of the candidates' warps."""
    sizes = np.array([model.size for model in bank.models])[candidates["model"]]
    centres = np.array([model.centre for model in bank.models])[candidates["model"]]
    turns = sizes * candidates["scale"] * np.exp(-1j * np.radians(candidates["angle"]))
    return candidates["col"] + 1j * candidates["row"] - turns * centres, turns
