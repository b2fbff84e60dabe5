"""From the cues of a fit to one score in [0, 1].

There are two ways to be convincing. By *shape*: the outline fits as it is, whatever
the light. By *look*: the surface's pattern fits once it is bent a little, as after
a turn in depth. Each is a logistic model, and the score is that of the better.
`benchmarks/fit_pose_score.py` fits and prints `COEFFICIENTS` and `PAR`.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from sklilp._core import ComplexArray, FloatArray, Table
from sklilp.detection.pose._align import in_scene
from sklilp.detection.pose._bank import Model
from sklilp.detection.pose._evidence import read_area, read_edges
from sklilp.detection.pose._sampling import Pyramid, gradients, sample

DEFAULT_THRESHOLD = 0.5
EQUAL_WEIGHTS = np.full(4, 0.25)

# What each cue adds to the log-odds of shape and of look; 0 where it is not asked.
COEFFICIENTS = {
    "bias": (-43.3, -85.8),
    "rigid_support": (27.6, 0),
    "rigid_weakest": (8.9, 0),
    "support": (3.0, 20.3),
    "weakest": (0, 9.5),
    "hidden": (-14.0, -14.0),
    "agreement": (0, 24.2),
    "detail": (0, 7.2),
    "figure": (7.7, 0),
    "standout": (15.0, 0),
    "calm": (3.9, 0),
    "has_outline": (0, 10.7),
    "statistics": (21.7, 21.3),
}
# Each constraint's similarity for a fit that only just convinces. Counting from
# there keeps the threshold's meaning under any weights.
PAR = np.array([0.88, 0.77, 0.75, 0.63])

CUES = list(COEFFICIENTS)[:-1]  # the statistics wait for the user's weights
GAINS = np.array(list(COEFFICIENTS.values())).T
_TEMPERATURE = 4.0  # spreads the scores, which would otherwise crowd at 0 and 1
_HALO = 2.1  # pixels of a view around an object in front that it also spoils

Cover = tuple[Model, ComplexArray]  # a model, and the rigid warp that places it


def read_cues(
    pyramid: Pyramid,
    model: Model,
    rigid: ComplexArray,
    bent: ComplexArray,
    covers: Sequence[Cover] = (),
) -> tuple[FloatArray, FloatArray]:
    """Return the (n, n_cues) values of `CUES`, and what bending adds to support.

    What lies outside the scene or behind `covers` is left out, at a price.
    """
    slopes = gradients(sample(pyramid, rigid, model.bold.grid))
    visible = _visibility(pyramid, rigid, model.bold.edges.points, covers)
    stiff = read_edges(slopes, model.bold, visible)

    view = model.fine
    windows = sample(pyramid, bent, view.grid)
    slopes = gradients(windows)
    visible = _visibility(pyramid, bent, model.surface.points, covers)
    edges = read_edges(slopes, view, visible[:, view.edges.pixels])
    area = read_area(windows, slopes, model.surface, visible)

    named = edges._asdict() | area._asdict()
    named |= {
        "bias": 1,
        "rigid_support": stiff.support,
        "rigid_weakest": stiff.weakest,
        "has_outline": model.has_outline,
    }
    cues = np.empty((len(bent), len(CUES)), np.float32)
    for column, name in enumerate(CUES):
        cues[:, column] = named[name]
    return cues, edges.support - stiff.support


def score(candidates: Table, weights: FloatArray) -> FloatArray:
    """Return the candidates' scores, given the four constraints' `weights`.

    A candidate has two readings of its cues, in the open and behind its neighbours.
    """
    odds = np.vecdot(candidates["cues"][:, :, None], GAINS[:, :-1]).max(axis=1)
    surplus = np.nansum((candidates["similarity"] - PAR) * weights, axis=1)
    shape, look = (odds + GAINS[:, -1] * surplus[:, None]).T
    better = np.logaddexp(2 * shape, 2 * look) / 2  # a smooth maximum
    return expit(better / _TEMPERATURE)


def _visibility(
    pyramid: Pyramid, warps: ComplexArray, points: ComplexArray, covers: Sequence[Cover]
) -> FloatArray:
    visible = in_scene(pyramid, warps, points)
    for model, warp in covers:
        places = warps[:, :1] + warps[:, 1:2] * points
        visible *= model.bold.depth_at((places - warp[0]) / warp[1]) <= -_HALO
    return visible
