"""Keeps the rim of a mask from looking like a flaw.

A texture that stops at a gap leaks into subbands where it has no power of its own, as
far as their filters reach. There, each level takes the values from further inside, so
that the fine levels still see flaws close to the rim.
"""

import numpy as np
from scipy.ndimage import binary_opening

from sklilp._core import BoolArray, FloatArray
from sklilp._pooling import smooth_cells
from sklilp.ilp import SUBBAND_ANGLES, SubbandMeans

_REACH = 1.2  # the sigma of a level's filters, in spacings of its coefficients
_MOST_MISSING = 0.05  # of what lies under those filters: at this, nothing is trusted
_FILL_WINDOW = 3.0  # sigma in cells, over which trusted values are averaged
_LEAST_WEIGHT = 1e-3  # Where that window has less, the whole image's mean takes over.


def find_gaps(missing: BoolArray) -> BoolArray:
    """Return the missing pixels, less scattered ones, which are filled in well."""
    return binary_opening(missing, np.ones((3, 3), bool))


def mend_rims(
    planes: list[SubbandMeans], gaps: FloatArray, step: int
) -> list[SubbandMeans]:
    """Replace what gaps have spoilt. `gaps` (rows, cols) is their share of a cell."""
    n_levels = planes[0].power.shape[2] // len(SUBBAND_ANGLES)
    sigmas = _REACH * 2.0 ** np.arange(1, n_levels + 1) / step
    under = np.dstack([smooth_cells(gaps, sigma) for sigma in sigmas])
    trust = np.maximum(1 - under / _MOST_MISSING, 0)
    return [
        means._replace(
            power=_mend(means.power, trust, gaps),
            ridge=_mend(means.ridge, trust, gaps),
            spots=_mend(means.spots, trust, gaps),
        )
        for means in planes
    ]


def _mend(values: FloatArray, trust: FloatArray, gaps: FloatArray) -> FloatArray:
    """Take (rows, cols, levels * k) values, and (rows, cols, levels) from 0 to 1."""
    by_level, trust = values.reshape(*trust.shape, -1), trust[..., None]
    # If a level is trusted nowhere, all the cells that have pixels make its mean.
    weights = trust + _LEAST_WEIGHT * (1 - gaps[..., None, None])
    overall = np.sum(weights * by_level, axis=(0, 1)) / np.sum(weights, axis=(0, 1))
    nearby = smooth_cells(trust * by_level, _FILL_WINDOW) + _LEAST_WEIGHT * overall
    nearby /= smooth_cells(trust, _FILL_WINDOW) + _LEAST_WEIGHT
    return (nearby + trust * (by_level - nearby)).reshape(values.shape)
