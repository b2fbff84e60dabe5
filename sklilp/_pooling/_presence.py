"""How much each position of a grid counts, given which pixels are present."""

import numpy as np

from sklilp._core import BoolArray, FloatArray, IntArray, kernel
from sklilp._pooling._grid import Grid

# A sample whose filters see some of the fill is too calm. Its weight is this power of
# the share that they see of the image, so the samples at a rim count only where there
# are no others.
_RIM_EXPONENT = 4
# Keeps the means finite in a pool with no pixels, whose result is masked.
LEAST_WEIGHT = 1e-12


def summed_area(present: BoolArray) -> IntArray:
    """Count the pixels present above and to the left of each corner of (h, w)."""
    table = np.zeros(np.add(present.shape, 1), np.int32)
    np.cumsum(present, axis=1, out=table[1:, 1:])
    return np.cumsum(table, axis=0, out=table)


def presence(grid: Grid, counts: IntArray | None) -> FloatArray:
    """Weigh a grid by a `summed_area`, or evenly. An unused position has weight 0."""
    weights = np.zeros(grid.shape, np.float32)
    weights[grid.used] = 1
    if counts is None or grid.is_empty:
        return weights
    shape = counts.shape[0] - 1, counts.shape[1] - 1
    down, across = grid.rows.footprints(shape[0]), grid.cols.footprints(shape[1])
    _multiply_by_share(counts, *down, *across, 0, 1, weights)
    if reach := round(grid.reach):
        _multiply_by_share(counts, *down, *across, reach, _RIM_EXPONENT, weights)
    return weights


@kernel
def _multiply_by_share(
    counts: IntArray,
    tops: IntArray,
    bottoms: IntArray,
    lefts: IntArray,
    rights: IntArray,
    reach: int,
    exponent: int,
    weights: FloatArray,
) -> None:
    """Apply a power of the share of pixels present within `reach` of each footprint."""
    height, width = counts.shape[0] - 1, counts.shape[1] - 1
    for i in range(len(tops)):
        top, bottom = max(tops[i] - reach, 0), min(bottoms[i] + reach, height)
        above, below = counts[top], counts[bottom]
        if below[width] - above[width] == (bottom - top) * width:
            continue
        for j in range(len(lefts)):
            left, right = max(lefts[j] - reach, 0), min(rights[j] + reach, width)
            count = below[right] - below[left] - above[right] + above[left]
            area = (bottom - top) * (right - left)
            if count < area:
                share = (count / area) ** exponent if count else 0.0
                weights[i, j] = max(weights[i, j] * share, LEAST_WEIGHT)
