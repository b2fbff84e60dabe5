"""From the cues of a fit to one score in [0, 1].

There are three ways to be convincing. By *shape*: the outline fits as it is, whatever
the light. By *look*: a detailed surface fits once it is bent a little, as after a turn
in depth. By *edges*: a plain crop's few edges fit in every direction. Each is a
logistic model, and the best counts. Its odds are multiplied by the chance, from a
fourth, that the *inside* is the model's and not a look-alike's.

`benchmarks/fit_pose_score.py` fits and prints `CALIBRATION`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from sklilp._core import FloatArray, Table

DEFAULT_THRESHOLD = 0.5
EQUAL_WEIGHTS = np.full(4, 0.25)
_TEMPERATURE = 4.0  # spreads the scores, which would otherwise crowd at 0 and 1
SHARPNESS = 2.0  # of the smooth maximum over the ways


class Calibration(NamedTuple):
    """The fitted numbers of the score."""

    # What each cue adds to the log-odds of shape, look, edges and the inside.
    gains: dict[str, tuple[float, ...]]
    # Each constraint's similarity in a fit that only just convinces. Counting from
    # there keeps the threshold's meaning under any weights.
    borderline: tuple[float, ...]


# Fitted on 3236 cases.
CALIBRATION = Calibration(
    gains={
        "bias": (-26.5, -65.8, -5.7, 11.1),
        "has_outline": (0, 4.4, -25.0, -6.6),
        "rigid_support": (19.3, 0, 0, 0),
        "rigid_weakest": (4.5, 0, 18.7, 0),
        "support": (4.3, 7.3, 4.1, 0),
        "weakest": (0, 11.1, 0, 0),
        "agreement": (0, 9.6, 0.3, 0),
        "detail": (0, 7.2, 0, 0),
        "figure": (3.0, 0, 0, 0),
        "standout": (8.0, 0, 0, 0),
        "hidden": (-6.8, -7.5, -14.0, 0),
        "bend": (-3.8, -18.5, -30.7, 0),
        "smallness": (-0.3, -5.1, -9.6, 0),
        "inverted": (0, -5.2, -7.1, 0),
        "lacking": (0, 0, 0, -22.7),
        "stray": (0, 0, -11.3, 0),
        "lacking_in_full_view": (0, 0, 0, -123.3),
        "stray_in_full_view": (0, 0, 0, -86.3),
        "surplus": (-22.0, 0, 0, -8.8),
        "overhang": (-35.7, 0, 0, 0),
        "shortfall": (-20.4, 0, 0, -1.8),
        "statistics": (13.8, 37.3, 6.8, 0),
    },
    borderline=(0.88, 0.8, 0.77, 0.65),
)
CUES = list(CALIBRATION.gains)[:-1]  # The statistics wait for the user's weights.


def log_odds(
    candidates: Table,
    calibration: Calibration,
    weights: FloatArray = EQUAL_WEIGHTS,
    without: tuple[str, ...] = (),
) -> FloatArray:
    """Return the candidates' log-odds, given the four constraints' `weights`.

    A candidate has two readings of its cues, in the open and behind its neighbours,
    and the better counts. The cues named in `without` are left out.
    """
    gains = np.array(list(calibration.gains.values())).T
    gains[:, [CUES.index(name) for name in without]] = 0
    lead = np.nansum((candidates["similarity"] - calibration.borderline) * weights, 1)
    sums = np.vecdot(candidates["cues"][:, :, None], gains[:, :-1])
    return np.asarray(combine(sums + gains[:, -1] * lead[:, None, None]).max(axis=1))


def combine(sums: FloatArray) -> FloatArray:
    """Return log-odds from (..., 4) sums of the gains: three ways, then the inside."""
    best = np.logaddexp.reduce(SHARPNESS * sums[..., :-1], axis=-1) / SHARPNESS
    return np.asarray(best + log_expit(sums[..., -1]))


def to_score(odds: FloatArray) -> FloatArray:
    """Turn log-odds into scores."""
    return np.asarray(expit(odds / _TEMPERATURE))
