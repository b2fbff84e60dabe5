"""From candidates to detections: the best explanation of each place."""

import numpy as np
from scipy.spatial import KDTree

from sklilp._typing import ComplexArray, FloatArray, IntArray, Table
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._sampling import rigid_warps
from sklilp.detection.pose._score import score

POSE = [("model", np.int32)] + [
    (name, np.float64) for name in ("row", "col", "angle", "scale")
]
SAME_PLACE = 0.5  # the overlap from which two candidates explain the same thing
_PART_RATIO = 3.0  # an object this many times smaller may lie on another


def select(
    candidates: Table, bank: Bank, threshold: float, weights: FloatArray
) -> Table:
    """Return the detections, best first: model, row, col, angle, scale and score."""
    scores = score(candidates, weights)
    chosen = best_explanations(candidates, scores, bank, threshold)
    table = np.empty(len(chosen), [*POSE, ("score", np.float64)])
    for name, _ in POSE:
        table[name] = candidates[name][chosen]
    table["scale"] = table["scale"].clip(*bank.scale_range)
    table["score"] = scores[chosen]
    return table


def best_explanations(
    candidates: Table, scores: FloatArray, bank: Bank, threshold: float
) -> IntArray:
    """Return, best first, the candidates that pass and that no better one displaces."""
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= threshold]
    first, second, shares = overlaps(candidates[order], bank)
    rivals = (shares > SAME_PLACE) & (first < second)
    alive = np.ones(len(order), bool)
    for better, worse in zip(first[rivals], second[rivals], strict=True):
        alive[worse] &= not alive[better]
    return order[alive]


def overlaps(candidates: Table, bank: Bank) -> tuple[IntArray, IntArray, FloatArray]:
    """List the ordered pairs of neighbours of like size, sorted by their first member.

    The third array is the larger share of either object that the other covers.
    """
    if len(candidates) < 2:
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    models, (shifts, turns) = candidates["model"], to_warps(candidates, bank).T[:2]
    bodies = np.array([model.body for model in bank.models])
    reach = 2 * np.abs(bodies).max(axis=1)[models] * np.abs(turns)
    places = np.column_stack([shifts.real, shifts.imag])
    near = KDTree(places).query_ball_point(places, reach)
    pairs = np.stack(
        [np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)]
    )
    first, second = np.unique(np.hstack([pairs, pairs[::-1]]), axis=1)
    alike = np.abs(np.log(np.abs(turns[first] / turns[second]))) < np.log(_PART_RATIO)
    first, second = (x[alike & (first != second)] for x in (first, second))

    shares = np.empty(len(first))
    for index, model in enumerate(bank.models):
        which = np.flatnonzero(models[second] == index)
        a, b = first[which, None], second[which, None]
        points = (shifts[a] - shifts[b] + turns[a] * bodies[models[a[:, 0]]]) / turns[b]
        shares[which] = (model.bold.depth_at(points) > -1.5).mean(axis=1)
    return first, second, np.maximum(shares, shares[np.lexsort((first, second))])


def to_warps(candidates: Table, bank: Bank) -> ComplexArray:
    """Return the rigid warps of the candidates' poses."""
    sizes = np.array([model.size for model in bank.models])[candidates["model"]]
    centres = np.array([model.centre for model in bank.models])[candidates["model"]]
    turns = sizes * candidates["scale"] * np.exp(-1j * np.radians(candidates["angle"]))
    return rigid_warps(
        candidates["col"] + 1j * candidates["row"] - turns * centres, turns
    )
