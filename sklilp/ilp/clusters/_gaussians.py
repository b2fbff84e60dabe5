"""The geometry of Gaussians, as rows of ``row, col, cov_rr, cov_rc, cov_cc``."""

import math

import numpy as np

from sklilp._core import FloatArray, IntArray, kernel

# The Gaussian that best fits a uniform segment has a deviation of its length over this.
DEVIATIONS_PER_LENGTH = 2.8
_NEAR_TIE = 2.5e-4


def segments(gaussians: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each one's angle in degrees from 0 up to 180, its length and its width."""
    _, _, rr, rc, cc = gaussians.T
    mean, radius = (rr + cc) / 2, np.hypot((rr - cc) / 2, rc)
    angle = (np.degrees(np.arctan2(-2 * rc, cc - rr)) / 2 + 180) % 180
    length, width = DEVIATIONS_PER_LENGTH * np.sqrt([mean + radius, mean - radius])
    return angle, length, width


def areas(gaussians: FloatArray) -> FloatArray:
    """Integrate each Gaussian of height 1."""
    rr, rc, cc = gaussians[:, 2], gaussians[:, 3], gaussians[:, 4]
    return 2 * np.pi * np.sqrt(rr * cc - rc**2)


def descending(values: FloatArray, ties: FloatArray | float = 0.0) -> IntArray:
    """Order positive values from the largest, and near ties by `ties`, in [0, 1).

    Symmetric pictures are full of ties, which rounding errors must not decide. Those
    that remain stay as they stand.
    """
    return (_steps_below_top(values) + ties).argsort(kind="stable")


@kernel
def _steps_below_top(values: FloatArray) -> IntArray:
    top = 0.0
    for value in values:
        top = max(top, value)
    steps = np.empty(len(values), np.int64)
    for i in range(len(values)):
        share = max(values[i] / top, 1e-30) if top > 0 else 1.0
        steps[i] = round(-math.log(share) / _NEAR_TIE)
    return steps
