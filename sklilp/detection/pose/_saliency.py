"""A picture of where each model was considered, and how well it did."""

import math

import numpy as np

from sklilp._core import FloatArray
from sklilp.detection.pose._bank import Bank
from sklilp.detection.pose._scan import scan
from sklilp.detection.pose._score import score

_CELL = 4  # pixels
_WIDTH = 0.25  # of a bump, in sizes of its object


def saliency(
    scene: FloatArray,
    bank: Bank,
    weights: FloatArray,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Return (n_models, h', w') maps, with a bump as high as each candidate's score.

    The cells divide the scene evenly, and are at most 4 pixels wide.
    """
    candidates = scan(scene, bank, n_jobs, verbose)
    shape = [math.ceil(side / _CELL) for side in scene.shape]
    maps = np.zeros((len(bank.models), *shape), np.float32)
    for candidate, height in zip(candidates, score(candidates, weights), strict=True):
        width = (
            _WIDTH * candidate["scale"] * bank.models[candidate["model"]].size / _CELL
        )
        (rows, down), (cols, across) = (
            _bump(int((candidate[axis] + 0.5) * n / side), width, n)
            for axis, n, side in zip(("row", "col"), shape, scene.shape, strict=True)
        )
        patch = maps[candidate["model"], rows, cols]
        np.maximum(patch, height * np.outer(down, across), out=patch)
    return maps


def _bump(centre: int, width: float, n: int) -> tuple[slice, FloatArray]:
    centre, reach = min(max(centre, 0), n - 1), math.ceil(4 * width)
    start, stop = max(centre - reach, 0), min(centre + reach + 1, n)
    return slice(start, stop), np.exp(
        -0.5 * ((np.arange(start, stop) - centre) / width) ** 2
    )
