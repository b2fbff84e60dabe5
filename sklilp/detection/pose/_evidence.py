"""What the windows of a fit say about it: the cues of shape and of look."""

from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray
from sklilp.detection.pose._align import match_edges
from sklilp.detection.pose._sampling import box_mean, gradients
from sklilp.detection.pose._views import View


class EdgeCues(NamedTuple):
    """How much of a model's edges the scene shows. Each field is in [0, 1]."""

    support: FloatArray  # over all of them; an even spread counts for more
    weakest: FloatArray  # over those of the least supported direction
    hidden: FloatArray  # the share that is out of sight, and so left out


class AreaCues(NamedTuple):
    """How a window compares with the model, pixel by pixel."""

    agreement: FloatArray  # the correlation of signed gradients inside the outline
    detail: FloatArray  # the log of how many of the model's edge pixels are in sight
    # The rest set an object against its ground, so a crop has none.
    figure: FloatArray | float = 0.0  # the correlation of grey levels and silhouette
    standout: FloatArray | float = 0.5  # the object's share of the edge power
    calm: FloatArray | float = 0.0  # how much smoother its even parts are


class Surface(NamedTuple):
    """The model's side of `read_area`, with an entry for each pixel of a view."""

    points: ComplexArray
    depth: FloatArray
    body: FloatArray  # 1 on the object and its outline
    slopes: FloatArray  # (2, n_pixels), softened
    power: FloatArray  # of those
    has_outline: bool


def build_surface(view: View, has_outline: bool) -> Surface:
    """Return what `read_area` needs of a model."""
    depth = view.depth.ravel()
    body = (depth > (-1.6 if has_outline else 1.5)).astype(np.float32)
    slopes = _soften(gradients(view.grey[None]), body[None])[0][0]
    power = (slopes**2).sum(axis=0)
    return Surface(view.grid.points(), depth, body, slopes, power, has_outline)


def read_edges(slopes: FloatArray, view: View, visible: FloatArray) -> EdgeCues:
    """Return the cues of (n, 2, h, w) gradients, given (n, n_points) visibilities."""
    edges = view.edges
    offsets, likeness = match_edges(slopes, edges, 1.0)
    weights = (edges.weights * visible + 1e-9).astype(np.float32)
    found = weights * likeness * np.exp(-0.5 * offsets**2)
    local = _pool(found, edges.patches) / _pool(weights, edges.patches)
    by_direction = _pool(found, edges.directions) / (
        _pool(weights, edges.directions) + 0.03
    )
    seen = weights.sum(axis=1)
    return EdgeCues(
        np.vecdot(np.sqrt(local), weights) / seen, by_direction.min(axis=1), 1 - seen
    )


def _pool(values: FloatArray, groups: FloatArray) -> FloatArray:
    return np.vecdot(values[:, None], groups)  # `@` could start BLAS threads


def read_area(
    windows: FloatArray, slopes: FloatArray, surface: Surface, visible: FloatArray
) -> AreaCues:
    """Return the cues of (n, h, w) windows, given their (n, h * w) visibilities."""
    _, depth, body, own, ours, has_outline = surface
    seen = body * visible
    inside = seen * (depth > 2) if has_outline else seen
    soft, power, mean_power = _soften(slopes, seen)
    both, theirs = (soft * own).sum(1), (soft**2).sum(1)
    mass = np.vecdot(seen, ours)
    agreement = np.vecdot(inside, both) / np.sqrt(mass * np.vecdot(seen, theirs) + 1e-6)
    cues = AreaCues(agreement, np.log1p(mass))
    if not has_outline:
        return cues

    surround = _mean(power, ((depth < -2) & (depth > -6)) * visible)
    even_parts = _mean(power, inside / (1 + 20 * ours) ** 2 + 1e-4 * seen)
    rim = (np.abs(depth) < 4.5) * visible
    figure = _correlate(windows.reshape(rim.shape), depth.clip(-1.5, 1.5), rim)
    return cues._replace(
        figure=np.abs(figure),
        standout=np.minimum(mean_power / (mean_power + surround + 1e-12), 0.85),
        calm=surround / (surround + even_parts + 0.02 * mean_power + 1e-12),
    )


def _soften(slopes: FloatArray, body: FloatArray) -> tuple[FloatArray, ...]:
    """Return flat gradients of about unit length on edges, their power and its mean."""
    power = (slopes**2).sum(axis=1)
    around = box_mean(box_mean(box_mean(power, 1), 1), 1).reshape(body.shape)
    power = power.reshape(body.shape)
    mean = _mean(power, body)
    scale = np.sqrt(power + 0.7 * around + (0.1 * mean[:, None] + 1e-12))
    return slopes.reshape(len(body), 2, -1) / scale[:, None], power, mean


def _mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    return np.vecdot(values, weights) / (weights.sum(axis=1) + 1e-6)


def _correlate(a: FloatArray, b: FloatArray, weights: FloatArray) -> FloatArray:
    a, b = (x - _mean(x, weights)[:, None] for x in (a, b))
    spread = _mean(a**2, weights) * _mean(b**2, weights)
    return _mean(a * b, weights) / np.sqrt(spread + 1e-14)
