"""Gradients of grey or colour windows, a model's edge points, and their matches."""

from typing import NamedTuple

import numpy as np

from sklilp._core import (
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    blur,
    kernel,
    opponent,
    scratch,
)
from sklilp.detection.pose._pyramid import Grid
from sklilp.detection.pose._warp import warp_terms

REACH = 3  # steps over which an edge is sought on either side of its place
TINY = 1e-20  # keeps a flat window from dividing by 0, and is far below any contrast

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
    n, n_planes, height, width = windows.shape
    each = scratch((n * n_planes, 2, height, width), np.float32)
    _scharr(windows.reshape(-1, height, width), each)
    if n_planes == 1:
        return each
    merged = scratch((n, 2, height * width), np.float32)
    _merge_planes(each.reshape(n, 3, 2, height * width), merged)
    return merged.reshape(n, 2, height, width)


@kernel
def _scharr(planes: FloatArray, out: FloatArray) -> None:
    n, height, width = planes.shape
    side, middle = np.float32(3 / 32), np.float32(10 / 32)
    for k in range(n):
        for j in range(width):
            out[k, 0, 0, j] = out[k, 1, 0, j] = out[k, 0, -1, j] = out[k, 1, -1, j] = 0
        for i in range(1, height - 1):
            a, b, c = planes[k, i - 1], planes[k, i], planes[k, i + 1]
            gx, gy = out[k, 0, i], out[k, 1, i]
            gx[0] = gy[0] = gx[-1] = gy[-1] = 0
            for j in range(width - 2):
                falling, rising = c[j + 2] - a[j], a[j + 2] - c[j]
                gx[j + 1] = side * (falling + rising) + middle * (b[j + 2] - b[j])
                gy[j + 1] = side * (falling - rising) + middle * (c[j + 1] - a[j + 1])


@kernel
def _merge_planes(each: FloatArray, out: FloatArray) -> None:
    """Take the structure tensor's main axis by one power iteration, which signs it."""
    red, yellow = np.float32(_WARMTH[0]), np.float32(_WARMTH[1])
    for k in range(len(each)):
        xs, ys = each[k, :, 0], each[k, :, 1]
        for i in range(each.shape[3]):
            x0, x1, x2 = xs[0, i], xs[1, i], xs[2, i]
            y0, y1, y2 = ys[0, i], ys[1, i], ys[2, i]
            x, y = x0 + red * x1 + yellow * x2, y0 + red * y1 + yellow * y2
            a0, a1, a2 = x0 * x + y0 * y, x1 * x + y1 * y, x2 * x + y2 * y
            norm = np.sqrt(a0 * a0 + a1 * a1 + a2 * a2) + np.float32(TINY)
            out[k, 0, i] = (a0 * x0 + a1 * x1 + a2 * x2) / norm
            out[k, 1, i] = (a0 * y0 + a1 * y1 + a2 * y2) / norm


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
    n, _, height, width = gradient.shape
    found = np.empty((3, n, len(edges.pixels)), np.float32)
    contrast = np.empty(n, np.float32)
    flat = gradient.reshape(n, 2, height * width)
    lines = edges.pixels, edges.steps, edges.strides, edges.crests
    _match(flat, *lines, edges.normals, edges.inner, tolerance, found, contrast)
    return Matches(found[0], found[1], found[2], contrast)


@kernel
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
def _match(
    gradient: FloatArray,
    pixels: IntArray,
    steps: IntArray,
    strides: FloatArray,
    crests: FloatArray,
    normals: ComplexArray,
    inner: FloatArray,
    tolerance: float,
    found: FloatArray,
    contrast: FloatArray,
) -> None:
    n = 2 * REACH + 1
    along, nearness = np.empty(n, np.float32), np.empty(n, np.float32)
    powers = np.empty(len(pixels), np.float32)
    for t in range(n):
        nearness[t] = 1 / (1 + ((t - REACH) / (_SEARCH_WIDTH * tolerance)) ** 2)
    for k in range(len(gradient)):
        gx, gy = gradient[k, 0], gradient[k, 1]
        inner_sign = 0.0  # negative if the object is inverted as a whole
        for p in range(len(pixels)):
            x, y = gx[pixels[p]], gy[pixels[p]]
            powers[p] = x * x + y * y
            rise = x * normals[p].real + y * normals[p].imag
            inner_sign += inner[p] * rise * abs(rise) / (powers[p] + TINY)
        contrast[k] = _typical(powers)
        floor = _CONTRAST_SHARE * contrast[k] + TINY
        sign = np.float32(-1 if inner_sign < 0 else 1)
        for p in range(len(pixels)):
            nx, ny = np.float32(normals[p].real), np.float32(normals[p].imag)
            # The ground may change along an outline; inside, a reversal counts half.
            opposed = np.float32(0.5 * inner[p] - 1)
            energy, best, top = np.float32(0), REACH, np.float32(0)
            for t in range(n):
                at = np.uint64(pixels[p] + (t - REACH) * steps[p])
                a, b = sign * (gx[at] * nx + gy[at] * ny), gy[at] * nx - gx[at] * ny
                along[t] = max(a, opposed * a)
                energy += a * a + b * b
                merit = (along[t] - abs(b)) * nearness[t]
                best = t if merit > top else best
                top = max(top, merit)
            if 0 < best < n - 1:  # nearness may have stopped short of the crest
                if along[best + 1] > along[best]:
                    best += 1
                elif along[best - 1] > along[best]:
                    best -= 1
            shift = 0.0
            if 0 < best < n - 1:
                curve = 2 * along[best] - along[best - 1] - along[best + 1]
                shift = 0.5 * (along[best + 1] - along[best - 1]) / max(curve, TINY)
            at = np.uint64(pixels[p] + (best - REACH) * steps[p])
            power = gx[at] ** 2 + gy[at] ** 2
            parallel = (along[best] ** 2 / (power + TINY)) ** 4
            prominence = power / (power + _CLUTTER_SHARE * energy / n + floor)
            crest = best - REACH + min(max(shift, -1.0), 1.0)
            found[0, k, p] = (crest - crests[p]) * strides[p]
            found[1, k, p] = parallel * min(1.0, _PROMINENCE_GAIN * prominence)
            found[2, k, p] = 1 if gx[at] * nx + gy[at] * ny > 0 else -1
