"""Gradients of grey or colour windows, a model's edge points, and their matches."""

from typing import NamedTuple

import numpy as np

from sklilp._core import (
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    blur,
    inlined,
    kernel,
    opponent,
    scratch,
)
from sklilp.detection.pose._pyramid import Grid
from sklilp.detection.pose._warp import warp_terms

REACH = 3  # steps over which an edge is sought on either side of its place
N_STEPS = 2 * REACH + 1
TINY = 1e-20  # keeps a flat window from dividing by 0, and is far below any contrast
_RUN = 1024  # pixels whose gradients are merged at once, to stay in the cache

CHROMA_GAIN = 0.7  # An opponent plane spans twice the luminance's range.
# An edge rises towards the brighter side or, at equal brightness, the warmer one.
_WARMTH = (0.3, 0.2)  # of the two opponent planes

_FAINTEST_EDGE = 0.12  # as a share of the model's strong edges
_HALF_SALIENT = 0.3  # the share of them at which a point counts half
_NEIGHBOURHOOD = 0.15  # the radius over which support is pooled, in sizes of the model
_N_DIRECTIONS = 6

# An edge is prominent if its power stands out from the mean along the search line,
# and from this share of the typical power on the model's edges.
_CLUTTER_SHARE, _CONTRAST_SHARE = 0.7, 0.01
_PROMINENCE_GAIN = 1.35  # brings a clean step to 1
_SEARCH_WIDTH = 1.5  # tolerances, at which a distant edge appeals half as much
_GLINT = 8  # times the typical power, from which a value counts no higher


class EdgePoints(NamedTuple):
    """Points on the edges of a view. The last axis of each field counts them."""

    points: ComplexArray  # in the frame
    pixels: IntArray  # flat indices in the view
    steps: IntArray  # flat offsets to the next pixel across the edge
    strides: FloatArray  # how far that step goes along the normal, in pixels
    crests: FloatArray  # where the edge is steepest, in steps from its pixel
    normals: ComplexArray  # unit gradients
    inner: FloatArray  # 0 on the outline and 1 elsewhere
    weights: FloatArray  # they sum to 1
    jacobian: FloatArray  # how far each real number of a warp moves the edge, in pixels
    neighbours: FloatArray  # how much it belongs to the neighbourhood of each point
    directions: FloatArray  # how much it belongs to each of six directions


class Matches(NamedTuple):
    """The best edge on each point's normal, in each of n windows."""

    offsets: FloatArray  # (n, n_points), in pixels
    likeness: FloatArray  # (n, n_points), up to 1 if it is parallel and prominent
    rising: FloatArray  # (n, n_points): 1 if it rises as the model's does, else -1
    contrast: FloatArray  # (n,): the typical squared gradient at the points


def to_planes(channels: FloatArray) -> FloatArray:
    """Turn (1 or 3, h, w) grey or RGB into luminance and weighted opponent colours."""
    if len(channels) == 1:
        return channels
    planes = np.stack(opponent(*channels))
    planes[1:] *= CHROMA_GAIN
    return planes


def gradients(windows: FloatArray) -> FloatArray:
    """Return the (n, 2, h, w) x and y derivatives of (n, planes, h, w) windows.

    They are Scharr's, and 0 on the rim. In colour they point where the planes
    together change fastest (Di Zenzo, 1986), so that an edge of hue alone counts.
    """
    n, _, height, width = windows.shape
    gradient = scratch((n, 2, height, width), np.float32)
    gradients_into(np.ascontiguousarray(windows), gradient)
    return gradient


@kernel
def gradients_into(windows: FloatArray, gradient: FloatArray) -> None:
    """Fill the result of `gradients`."""
    n, n_planes, height, width = windows.shape
    planes = windows.reshape(n, n_planes, height * width)
    flat = gradient.reshape(n, 2, height * width)
    each = np.empty((6, _RUN), np.float32)
    # Runs cross the ends of rows, since short loops do not vectorise well.
    stop = (height - 1) * width - 1
    for k in range(n):
        for first in range(width + 1, stop, _RUN):
            last = min(first + _RUN, stop)
            gx, gy = flat[k, 0, first:last], flat[k, 1, first:last]
            for p in range(n_planes):
                xs = gx if n_planes == 1 else each[p, : len(gx)]
                ys = gy if n_planes == 1 else each[3 + p, : len(gx)]
                _scharr(planes[k, p, first - width - 1 :], width, xs, ys)
            if n_planes > 1:
                _merge_planes(each, gx, gy)
        for axis in range(2):
            for j in range(width):
                gradient[k, axis, 0, j] = gradient[k, axis, height - 1, j] = 0
            for i in range(height):
                gradient[k, axis, i, 0] = gradient[k, axis, i, width - 1] = 0


@inlined
def _scharr(above: FloatArray, width: int, gx: FloatArray, gy: FloatArray) -> None:
    side, middle = np.float32(3 / 32), np.float32(10 / 32)
    here, below = above[width:], above[2 * width :]
    for j in range(len(gx)):
        falling, rising = below[j + 2] - above[j], above[j + 2] - below[j]
        gx[j] = side * (falling + rising) + middle * (here[j + 2] - here[j])
        gy[j] = side * (falling - rising) + middle * (below[j + 1] - above[j + 1])


@inlined
def _merge_planes(each: FloatArray, gx: FloatArray, gy: FloatArray) -> None:
    """Take the structure tensor's main axis by one power iteration, which signs it."""
    red, yellow = np.float32(_WARMTH[0]), np.float32(_WARMTH[1])
    for i in range(len(gx)):
        x0, x1, x2 = each[0, i], each[1, i], each[2, i]
        y0, y1, y2 = each[3, i], each[4, i], each[5, i]
        x, y = x0 + red * x1 + yellow * x2, y0 + red * y1 + yellow * y2
        a0, a1, a2 = x0 * x + y0 * y, x1 * x + y1 * y, x2 * x + y2 * y
        norm = np.sqrt(a0 * a0 + a1 * a1 + a2 * a2) + np.float32(TINY)
        gx[i] = (a0 * x0 + a1 * x1 + a2 * x2) / norm
        gy[i] = (a0 * y0 + a1 * y1 + a2 * y2) / norm


def box_mean(planes: FloatArray) -> FloatArray:
    """Average (n, h, w) planes over 3x3 pixels."""
    return blur(planes, 1)


def find_edge_points(
    grid: Grid, planes: FloatArray, allowed: BoolArray, inner: BoolArray, count: int
) -> EdgePoints:
    """Pick up to `count` points on the crests of a view's gradient."""
    gx, gy = gradients(planes[None]).reshape(2, -1).astype(np.float64)
    gradient, pixels = gx + 1j * gy, np.flatnonzero(allowed)
    normals = np.exp(1j * np.angle(gradient[pixels]))
    across = np.round(normals / (2 * np.sin(np.pi / 8)))  # the nearest of 8 neighbours
    steps = (across.imag * grid.shape[1] + across.real).astype(np.int64)
    before, here, after = (
        np.abs((gradient[pixels + t * steps] * normals.conj()).real) + 1e-9
        for t in (-1, 0, 1)
    )
    is_crest = (here >= before) & (here > after) | (here == here.max())
    strong = np.quantile(here[is_crest], 0.9)
    salience = here / (here + _HALF_SALIENT * strong)
    points = grid.points()[pixels]
    keep = np.flatnonzero(is_crest & (here > _FAINTEST_EDGE * strong))
    keep = keep[spread_out(points[keep], salience[keep], count)]

    crests = 0.5 * (after - before) / np.maximum(2 * here - before - after, 1e-9)
    jacobian = warp_terms(points[keep]).conj() * normals[keep, None] / grid.pitch
    apart = np.abs(points[keep, None] - points[keep]) / _NEIGHBOURHOOD
    doubled = 2 * np.pi * np.arange(_N_DIRECTIONS)[:, None] / _N_DIRECTIONS
    turned = np.angle(normals[keep] ** 2) - doubled
    return EdgePoints(
        points=points[keep],
        pixels=pixels[keep],
        steps=steps[keep],
        strides=(across * normals.conj()).real[keep],
        crests=crests[keep].clip(-0.5, 0.5),
        normals=normals[keep],
        inner=inner.ravel()[pixels[keep]].astype(np.float64),
        weights=salience[keep] / salience[keep].sum(),
        jacobian=jacobian.view(np.float64).T.astype(np.float32, order="C"),
        neighbours=np.exp(-0.5 * apart.clip(max=8) ** 2).astype(np.float32),
        directions=((1 + np.cos(turned)) ** 3).astype(np.float32),
    )


def spread_out(points: ComplexArray, merit: FloatArray, count: int) -> IntArray:
    """Return the indices of up to `count` points that are both good and far apart."""
    chosen = []
    room = np.full(len(points), 1e3)
    for _ in range(min(count, len(points))):
        chosen.append(int(np.argmax(room * (merit + 1e-9))))
        room = np.minimum(room, np.abs(points - points[chosen[-1]]))
    return np.sort(chosen)


def match_edges(gradient: FloatArray, edges: EdgePoints, tolerance: float) -> Matches:
    """Seek each edge point along its normal, in the (n, 2, h, w) gradients of windows.

    Edges within about `tolerance` pixels are preferred. Either side may be bright.
    """
    found = np.empty((len(gradient), 3, len(edges.pixels)), np.float32)
    contrast = np.empty(len(gradient), np.float32)
    match_into(gradient, edges, float(tolerance), found, contrast)
    return Matches(found[:, 0], found[:, 1], found[:, 2], contrast)


@inlined
def _typical(powers: FloatArray) -> float:
    """Return the mean of values, each cut at `_GLINT` times that mean."""
    mean = np.float32(np.inf)
    for _ in range(32):
        ceiling, total = np.float32(_GLINT) * mean, np.float32(0)
        for i in range(len(powers)):
            total += min(powers[i], ceiling)
        previous, mean = mean, total / np.float32(len(powers))
        if mean >= 0.9 * previous:
            break
    return float(mean)


@kernel
def match_into(
    gradient: FloatArray,
    edges: EdgePoints,
    tolerance: float,
    found: FloatArray,
    contrast: FloatArray,
) -> None:
    """Fill the (n, 3, n_points) offsets, likeness and rising of `match_edges`."""
    n, _, height, width = gradient.shape
    flat, n_points = gradient.reshape(n, 2, height * width), len(edges.pixels)
    lines = np.empty((2, N_STEPS, n_points), np.float32)
    work = np.empty((5, n_points), np.float32)
    nx, ny, opposed, powers, floors = work[0], work[1], work[2], work[3], work[4]
    for p in range(n_points):
        nx[p], ny[p] = edges.normals[p].real, edges.normals[p].imag
        # The ground may change along an outline; inside, a reversal counts half.
        opposed[p] = 0.5 * edges.inner[p] - 1
    for k in range(n):
        gx, gy = flat[k, 0], flat[k, 1]
        for p in range(n_points):
            centre, step = edges.pixels[p], edges.steps[p]
            for t in range(N_STEPS):
                at = np.uint64(centre + (t - REACH) * step)
                lines[0, t, p], lines[1, t, p] = gx[at], gy[at]
        inner_sign = 0.0  # negative if the object is inverted as a whole
        for p in range(n_points):
            x, y = lines[0, REACH, p], lines[1, REACH, p]
            powers[p], rise = x * x + y * y, x * nx[p] + y * ny[p]
            sureness = rise * abs(rise) / (powers[p] + np.float32(TINY))
            inner_sign += edges.inner[p] * sureness
        contrast[k] = _typical(powers)
        for p in range(n_points):
            floors[p] = _CONTRAST_SHARE * contrast[k]
        sign = -1.0 if inner_sign < 0 else 1.0
        match_lines(lines, nx, ny, opposed, sign, tolerance, floors, found[k])
        for p in range(n_points):
            found[k, 0, p] = (found[k, 0, p] - edges.crests[p]) * edges.strides[p]


@kernel
def match_lines(
    lines: FloatArray,
    nx: FloatArray,
    ny: FloatArray,
    opposed: FloatArray,
    sign: float,
    tolerance: float,
    floors: FloatArray,
    found: FloatArray,
) -> None:
    """Find the best edge in the (2, N_STEPS, n) gradients along n normals.

    An edge should rise along its normal times `sign`, and if it falls, its steepness
    is multiplied by `opposed`. `floors` are squared gradients of noise. `found` is
    filled with each edge's offset in steps, its likeness and its rising.
    """
    n, one, tiny = len(nx), np.float32(1), np.float32(TINY)
    steep = np.empty((N_STEPS, n), np.float32)
    work = np.empty((7, n), np.float32)
    energy, top, best = work[0], work[1], work[2]
    before, crest, after, power = work[3], work[4], work[5], work[6]
    offsets, likeness, rising = found[0], found[1], found[2]
    for p in range(n):
        energy[p], top[p], best[p] = 0, 0, REACH
    for t in range(N_STEPS):
        nearness = np.float32(
            1 / (1 + ((t - REACH) / (_SEARCH_WIDTH * tolerance)) ** 2)
        )
        gx, gy, along = lines[0, t], lines[1, t], steep[t]
        for p in range(n):
            a = np.float32(sign) * (gx[p] * nx[p] + gy[p] * ny[p])
            b = gy[p] * nx[p] - gx[p] * ny[p]
            along[p] = max(a, opposed[p] * a)
            power[p] = (along[p] - abs(b)) * nearness
        for p in range(n):
            energy[p] += gx[p] * gx[p] + gy[p] * gy[p]
            best[p] = np.float32(t) if power[p] > top[p] else best[p]
            top[p] = max(top[p], power[p])
    for p in range(n):
        t = int(best[p])
        if 0 < t < N_STEPS - 1:  # nearness may have stopped short of the crest
            here = steep[np.uint32(t), p]
            goes_on = steep[np.uint32(t + 1), p] > here
            goes_back = steep[np.uint32(t - 1), p] > here
            t += int(goes_on) - int(goes_back & ~goes_on)
        at, reach = np.uint32(t), np.uint32(0 < t < N_STEPS - 1)
        before[p], crest[p] = steep[at - reach, p], steep[at, p]
        after[p], best[p] = steep[at + reach, p], t - REACH
        x, y = lines[0, at, p], lines[1, at, p]
        power[p], rising[p] = x * x + y * y, np.copysign(one, x * nx[p] + y * ny[p])
    for p in range(n):
        curve = max(crest[p] + crest[p] - before[p] - after[p], tiny)
        shift = (after[p] - before[p]) / (curve + curve)
        offsets[p] = best[p] + min(max(shift, -one), one)
    clutter = np.float32(_CLUTTER_SHARE / N_STEPS)
    for p in range(n):
        parallel = crest[p] * crest[p] / (power[p] + tiny)
        parallel *= parallel
        prominence = power[p] / (power[p] + clutter * energy[p] + floors[p] + tiny)
        prominence = min(one, np.float32(_PROMINENCE_GAIN) * prominence)
        likeness[p] = parallel * parallel * prominence
