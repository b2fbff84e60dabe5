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
    solid_gains: dict[str, tuple[float, ...]]  # the same for a solid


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
    solid_gains={
        "bias": (-10.34, -99.0, -99.0, 20.0),
        "support": (-8.85, 0, 0, 0),
        "tight": (23.32, 0, 0, 0),
        "offset": (-0.21, 0, 0, 0),
        "weakest": (3.67, 0, 0, 0),
        "weakest_tight": (-5.08, 0, 0, 0),
        "polarity": (-0.5, 0, 0, 0),
        "creases": (3.64, 0, 0, 0),
        "creases_lacking": (5.42, 0, 0, 0),
        "crease_support": (7.17, 0, 0, 0),
        "smooth": (0.66, 0, 0, 0),
        "hidden": (-5.38, 0, 0, 0),
        "much_hidden": (-1.31, 0, 0, 0),
        "freedom": (-1.28, 0, 0, 0),
        "unlit": (-6.98, 0, 0, 0),
        "lit": (4.01, 0, 0, 0),
        "mesh_colour": (2.92, 0, 0, 0),
        "contrast": (-1.99, 0, 0, 0),
        "uneven": (-0.27, 0, 0, 0),
        "crease_contrast": (-0.15, 0, 0, 0),
        "area": (0.56, 0, 0, 0),
        "separation": (-2.41, 0, 0, 0),
        "weakest_separation": (3.08, 0, 0, 0),
        "hue_separation": (2.68, 0, 0, 0),
        "weakest_hue": (0.37, 0, 0, 0),
        "step": (-1.58, 0, 0, 0),
        "mottling": (1.54, 0, 0, 0),
        "spread": (-0.44, 0, 0, 0),
        "spill": (3.81, 0, 0, 0),
        "repeats": (-6.61, 0, 0, 0),
        "has_colour": (-13.28, 0, 0, 0),
        "stray": (2.41, 0, 0, 0),
        "grain": (-0.13, 0, 0, 0),
        "clutter": (5.25, 0, 0, 0),
        "shading": (1.66, 0, 0, 0),
        "unshaded": (-2.51, 0, 0, 0),
        "relief": (1.12, 0, 0, 0),
        "flatness": (3.6, 0, 0, 0),
        "overrun": (-15.85, 0, 0, 0),
        "deformation": (-33.73, 0, 0, 0),
        "perspective": (-4.61, 0, 0, 0),
        "smallness": (-5.31, 0, 0, 0),
    },
)
CUES = list(CALIBRATION.gains)[:-1]  # The statistics wait for the user's weights.
SOLID_CUES = list(CALIBRATION.solid_gains)


def log_odds(
    candidates: Table,
    calibration: Calibration,
    weights: FloatArray = EQUAL_WEIGHTS,
    without: tuple[str, ...] = (),
) -> FloatArray:
    """Return the candidates' log-odds, given the four constraints' `weights`.

    A candidate has two readings of its cues, in the open and behind its neighbours,
    and the better counts. A picture's cues that are named in `without` are left out.
    """
    cues, is_solid = candidates["cues"][:, :, None], candidates["is_solid"]
    gains = np.array(list(calibration.gains.values())).T
    gains[:, [CUES.index(name) for name in without]] = 0
    leads = (candidates["similarity"] - calibration.borderline) * weights
    lead = leads.sum(axis=1, where=leads == leads)  # without NaN
    sums = np.vecdot(cues[..., : len(CUES)], gains[:, :-1])
    sums += gains[:, -1] * lead[:, None, None]
    if is_solid.any():
        gains = np.array(list(calibration.solid_gains.values())).T
        sums[is_solid] = np.vecdot(cues[is_solid, ..., : len(SOLID_CUES)], gains)
    return np.asarray(combine(sums).max(axis=1))


def combine(sums: FloatArray) -> FloatArray:
    """Return log-odds from (..., 4) sums of the gains: three ways, then the inside."""
    best = np.logaddexp.reduce(SHARPNESS * sums[..., :-1], axis=-1) / SHARPNESS
    return np.asarray(best + log_expit(sums[..., -1]))


def to_score(odds: FloatArray) -> FloatArray:
    """Turn log-odds into scores."""
    return np.asarray(expit(odds / _TEMPERATURE))
