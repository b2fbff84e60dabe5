"""What the windows of a fit say about it, edge by edge and pixel by pixel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklilp._core import BoolArray, ComplexArray, FloatArray
from sklilp.detection.pose._edges import (
    TINY,
    EdgePoints,
    Matches,
    box_mean,
    gradients,
    match_edges,
)
from sklilp.detection.pose._model import RIM, Frame, View

_RARE_DIRECTION = 0.03  # the weight of edges under which a direction proves little
_LEAST_SEEN = 0.1  # An object of which less is in sight is lost either way.
_CUT_OUT_SAY = 0.2  # of a cut-out's outline on polarity, as its ground was made up

# A gradient is softened by dividing it by the root of its own power, this share of
# its neighbours', and this share of the typical power on the model's edges.
_NEIGHBOUR_SHARE, _CONTRAST_SHARE = 0.7, 0.03
_ON_EDGE = 0.4  # the softened power from which a pixel is fully on an edge
_STRONG, _GLINT = 1.5, 25  # times the typical power

_CROP_BORDER, _RAMP = 1.5, 1.5  # pixels of a view
_SURROUND = 6  # pixels of a view outside the outline that are the object's ground
_MOST_STANDOUT = 0.85  # An empty ground proves no more than a quiet one.
_NEAR_GREY = 0.15  # the saturation under which hues mean little


class EdgeCues(NamedTuple):
    """How much of a model's edges the scene shows, as (n,) shares."""

    support: FloatArray  # over all of them; an even spread counts for more
    weakest: FloatArray  # over those of the least supported direction
    hidden: FloatArray  # minus the log of the share in sight; the rest is left out
    polarity: FloatArray  # from 1 if they all rise as the model's do, to -1


class AreaCues(NamedTuple):
    """How n windows compare with the model, pixel by pixel."""

    agreement: FloatArray  # the correlation of gradients, summed inside the outline
    inverted: FloatArray  # the same, but 0 unless dark and bright have changed places
    lacking: FloatArray  # the model's strong inner edges that the scene does not have
    stray: FloatArray  # the scene's strong edges on the object that the model has not
    detail: FloatArray  # the log of how many of the model's edge pixels are in sight
    # The rest set an object against its ground, so a crop has none.
    figure: FloatArray | float = 0.0  # the correlation of the planes and silhouette
    standout: FloatArray | float = 0.0  # the object's share of the edge power


class _Gradients(NamedTuple):
    """The gradients of n windows. The last axis of each field counts the pixels."""

    soft: FloatArray  # (n, 2, n_pixels), of about unit length on any clear edge
    soft_power: FloatArray
    power: FloatArray  # as they were, in units of the typical power on the edges
    strength: FloatArray  # near 1 on edges as strong as those, and near 0 on the rest
    is_glint: BoolArray  # or beside one


class Surface(NamedTuple):
    """The model's side of `read_area`, with an entry for each pixel of a view."""

    points: ComplexArray
    gradients: _Gradients
    hues: FloatArray  # (2, n_pixels)
    ramp: FloatArray  # rises across the outline
    # Regions, as weights of 0 or 1.
    body: FloatArray  # the object with its outline
    inside: FloatArray  # and without
    core: FloatArray  # and beyond the reach of its blur
    rim: FloatArray
    surround: FloatArray
    has_outline: bool
    is_cut_out: bool


def build_surface(frame: Frame, view: View) -> Surface:
    """Return what `read_area` needs of a model."""
    depth, windows = view.depth.ravel(), view.drawing.planes[None]
    gradient = gradients(windows)
    # A crop has no outline, but its border is unknown.
    depths = (-RIM, RIM, RIM + 1) if frame.has_outline else (_CROP_BORDER,) * 3
    body, inside, core = ((depth > least).astype(np.float32) for least in depths)
    return Surface(
        points=view.grid.points(),
        gradients=_weigh(gradient, match_edges(gradient, view.edges, 1.0).contrast),
        hues=_hues(windows, frame.black, depth > 0)[0],
        ramp=depth.clip(-_RAMP, _RAMP),
        body=body,
        inside=inside,
        core=core,
        rim=(np.abs(depth) <= 2 * RIM).astype(np.float32),
        surround=((depth < -RIM) & (depth > -_SURROUND)).astype(np.float32),
        has_outline=frame.has_outline,
        is_cut_out=frame.is_cut_out,
    )


def read_edges(
    matches: Matches, edges: EdgePoints, visible: FloatArray, is_cut_out: bool
) -> EdgeCues:
    """Return the cues of some matches, given their (n, n_points) visibilities."""
    weights = (edges.weights * visible + 1e-9).astype(np.float32)
    found = weights * matches.likeness * np.exp(-0.5 * matches.offsets**2)
    local = _pool(found, edges.neighbours) / _pool(weights, edges.neighbours)
    by_direction = _pool(found, edges.directions) / (
        _pool(weights, edges.directions) + _RARE_DIRECTION
    )
    say = np.maximum(edges.inner, _CUT_OUT_SAY) if is_cut_out else 1
    seen = weights.sum(axis=1)
    return EdgeCues(
        support=np.vecdot(np.sqrt(local), weights) / seen,
        weakest=by_direction.min(axis=1),
        hidden=-np.log(np.maximum(seen, _LEAST_SEEN)),
        polarity=weighted_mean(matches.rising, found * say),
    )


def _pool(values: FloatArray, groups: FloatArray) -> FloatArray:
    return np.vecdot(values[:, None], groups)  # `@` could start BLAS threads


def read_area(
    windows: FloatArray,
    gradient: FloatArray,
    contrast: FloatArray,
    surface: Surface,
    visible: FloatArray,
) -> AreaCues:
    """Return the cues of (n, planes, h, w) windows, given (n, h * w) visibilities."""
    ours, theirs = surface.gradients, _weigh(gradient, contrast)
    # A glint hides what lies under it, and is no edge of the object.
    visible = visible * ~theirs.is_glint
    body, core = surface.body * visible, surface.core * visible
    products = (theirs.soft * ours.soft).sum(axis=1)
    detail = np.vecdot(body, ours.soft_power)
    norm = np.sqrt(detail * np.vecdot(body, theirs.soft_power) + 1e-6)
    signed = np.vecdot(surface.inside * visible, products) / norm

    def unmatched(side: _Gradients) -> FloatArray:
        # A faint edge of either sign matches a strong one: light moves on a crease.
        matched = np.minimum(products**2 / (_ON_EDGE * side.soft_power + 1e-9), 1)
        return np.vecdot(side.strength * (1 - matched), core)

    stray = unmatched(theirs)
    expected = np.vecdot(body - core if surface.has_outline else body, theirs.strength)
    cues = AreaCues(
        agreement=np.abs(signed),
        inverted=np.maximum(-signed, 0),
        lacking=unmatched(ours) / (np.vecdot(body, ours.strength) + 1e-6),
        stray=stray / (stray + expected + 1e-6),
        detail=np.log1p(detail),
    )
    if not surface.has_outline:
        return cues
    planes = windows.reshape(*windows.shape[:2], -1)
    on_body = weighted_mean(theirs.power, body)
    around = weighted_mean(theirs.power, surface.surround * visible)
    return cues._replace(
        figure=_correlate(planes, surface.ramp, surface.rim * visible),
        standout=np.minimum(on_body / (on_body + around + TINY), _MOST_STANDOUT),
    )


def hue_distance(
    windows: FloatArray, black: float, surface: Surface, visible: FloatArray
) -> FloatArray:
    """Return how unlike the model's the colours of n windows are, from 0 to 1."""
    if windows.shape[1] == 1 and not surface.hues.any():
        return np.zeros(len(windows), np.float32)
    on_object = (surface.ramp > 0) * visible
    hues = _hues(windows, black, surface.ramp > 0)
    apart, ours, theirs = (
        weighted_mean(np.sqrt((x**2).sum(axis=1)), on_object)
        for x in (hues - surface.hues, surface.hues[None], hues)
    )
    return apart / (ours + theirs + _NEAR_GREY)


def _hues(windows: FloatArray, black: float, weights: BoolArray) -> FloatArray:
    """Return (n, 2, h * w) opponent colours, per unit of the object's brightness."""
    planes = windows.reshape(*windows.shape[:2], -1)
    if planes.shape[1] == 1:
        return np.zeros((len(planes), 2, planes.shape[2]), np.float32)
    # Luminance alone would make a pure blue seem six times as vivid as a yellow.
    brightness = np.abs(planes[:, 0] - black) + np.sqrt((planes[:, 1:] ** 2).sum(1))
    unit = np.maximum(weighted_mean(brightness, weights)[:, None], brightness / 2)
    return planes[:, 1:] / (unit[:, None] + TINY)


def _weigh(gradient: FloatArray, contrast: FloatArray) -> _Gradients:
    """Set (n, 2, h, w) gradients against their neighbours and the edges' contrast."""
    n = len(gradient)
    raw = (gradient**2).sum(axis=1)
    around = box_mean(box_mean(box_mean(raw))).reshape(n, -1)
    raw, contrast = raw.reshape(n, -1), contrast[:, None] + TINY
    scale = raw + _NEIGHBOUR_SHARE * around + _CONTRAST_SHARE * contrast
    power = np.minimum(raw, _GLINT * contrast) / contrast
    return _Gradients(
        soft=gradient.reshape(n, 2, -1) / np.sqrt(scale)[:, None],
        soft_power=raw / scale,
        power=power,
        strength=(power / (power + _STRONG)) ** 2,
        is_glint=around > _GLINT * contrast,
    )


def weighted_mean(values: NDArray[Any], weights: NDArray[Any]) -> FloatArray:
    """Average over the last axis; 0 where there is no weight."""
    total = weights.sum(axis=-1, dtype=np.float32)
    return np.vecdot(values, weights) / (total + 1e-6)


def _correlate(planes: FloatArray, ours: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the unsigned correlation of (n, planes, n_pixels) with one plane."""
    ours = ours - weighted_mean(ours, weights)[:, None]
    each = weights[:, None]
    planes = planes - weighted_mean(planes, each)[..., None]
    shared = (np.vecdot(planes, (ours * weights)[:, None]) ** 2).sum(axis=1)
    spreads = np.vecdot(planes**2, each).sum(axis=1) * np.vecdot(ours**2, weights)
    return np.sqrt(shared / (spreads + TINY))
