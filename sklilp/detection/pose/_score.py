"""From the cues of a fit to one score in [0, 1].

There are two ways to be convincing. By *shape*: the outline fits as it is, whatever
the light. By *look*: the surface's pattern fits once it is bent a little, as after
a turn in depth. Each is a logistic model, and the score is that of the better.
The guide to the pose method says how the coefficients were fitted.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from sklilp._typing import ComplexArray, FloatArray, Table
from sklilp.detection.pose._align import in_scene
from sklilp.detection.pose._bank import Model
from sklilp.detection.pose._evidence import read_area, read_edges
from sklilp.detection.pose._sampling import Pyramid, gradients, sample

DEFAULT_THRESHOLD = 0.5
EQUAL_WEIGHTS = np.full(4, 0.25)

# Each constraint's similarity for a fit that only just convinces. Counting from
# there keeps the threshold's meaning under any weights.
_PAR = np.array([0.89, 0.8, 0.77, 0.66])
_STATISTICS_GAIN = np.array([23.9, 19.7])  # for shape and for look
_TEMPERATURE = 4.0  # spreads the scores, which would otherwise crowd at 0 and 1
_HALO = 2.1  # pixels of a view around an object in front that it also spoils

Cover = tuple[Model, ComplexArray]  # a model, and the rigid warp that places it


def weigh(
    pyramid: Pyramid,
    model: Model,
    rigid: ComplexArray,
    bent: ComplexArray,
    covers: Sequence[Cover] = (),
) -> tuple[FloatArray, FloatArray]:
    """Return the (n, 2) log-odds of shape and look, and what bending adds to support.

    What lies outside the scene or behind `covers` is left out, at a price.
    """
    slopes = gradients(sample(pyramid, rigid, model.bold.grid))
    visible = _visibility(pyramid, rigid, model.bold.edges.points, covers)
    stiff = read_edges(slopes, model.bold, visible)

    view = model.fine
    windows = sample(pyramid, bent, view.grid)
    slopes = gradients(windows)
    visible = _visibility(pyramid, bent, view.grid.points(), covers)
    edges = read_edges(slopes, view, visible[:, view.edges.pixels])
    area = read_area(windows, slopes, view, visible, model.has_outline)
    resolution = np.log(np.minimum(np.abs(bent[:, 1]), 1 / view.grid.pitch) / 32)

    shape = (
        -48.6
        + 24.6 * stiff.support
        + 7.9 * stiff.weakest
        + 5.3 * edges.support
        + 10.5 * area.figure
        + 14.0 * area.standout
        + 2.7 * area.calm
        + 8.2 * area.orientation
        + 0.6 * resolution
        - 10.0 * edges.hidden
    )
    look = (
        -78.9
        + 31.4 * area.agreement
        + 6.3 * area.detail
        + 19.6 * edges.support
        + 10.3 * edges.weakest
        + 6.9 * model.has_outline
        - 10.0 * edges.hidden
    )
    return np.column_stack([shape, look]), edges.support - stiff.support


def score(candidates: Table, weights: FloatArray) -> FloatArray:
    """Return the candidates' scores, given the four constraints' `weights`."""
    surplus = np.nansum((candidates["similarity"] - _PAR) * weights, axis=1)
    odds = candidates["odds"] + _STATISTICS_GAIN * surplus[:, None]
    return expit(np.logaddexp(2 * odds[:, 0], 2 * odds[:, 1]) / (2 * _TEMPERATURE))


def _visibility(
    pyramid: Pyramid, warps: ComplexArray, points: ComplexArray, covers: Sequence[Cover]
) -> FloatArray:
    visible = in_scene(pyramid, warps, points)
    for model, warp in covers:
        places = warps[:, :1] + warps[:, 1:2] * points
        visible *= model.bold.depth_at((places - warp[0]) / warp[1]) <= -_HALO
    return visible
