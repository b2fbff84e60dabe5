"""Refinement: move each warp until the model's edges lie on the scene's."""

import numpy as np

from sklilp._core import BoolArray, ComplexArray, FloatArray, IntArray, kernel
from sklilp.detection.pose._sampling import (
    Pyramid,
    gradients,
    rigid_warps,
    sample,
    warp_terms,
)
from sklilp.detection.pose._views import REACH, Edges, View

RIGID, QUADRATIC, CUBIC = 2, 6, 10  # how many of a warp's coefficients may change

# The price of each coefficient of a warp: shifts and turns are free.
_STIFFNESS = np.array([0, 0, 4e-3, 1e-3, 1e-3, 1e-3, 3e-4, 3e-4, 3e-4, 3e-4])
_DAMPING = 5e-4
_BORDER = 1  # pixels at the scene's border, whose gradients are not to be trusted


def align(
    pyramid: Pyramid, view: View, warps: ComplexArray, n_terms: int, tolerance: float
) -> tuple[ComplexArray, FloatArray]:
    """Take one Gauss-Newton step on the first `n_terms` coefficients of each warp.

    Returns the new warps, and the share of the model's edges that the old ones laid
    within about `tolerance` pixels of like edges.
    """
    edges = view.edges
    slopes = gradients(sample(pyramid, warps, view.grid))
    offsets, likeness = match_edges(slopes, edges, tolerance)
    pulls, shares = np.empty_like(offsets), np.empty(len(warps), np.float32)
    seen = in_scene(pyramid, warps, edges.points)
    _weigh_matches(offsets, likeness, seen, edges.weights, tolerance, pulls, shares)
    warps = warps.copy()
    _step(warps, n_terms, edges.slopes, pulls, offsets, view.grid.pitch)
    return warps, shares


def in_scene(pyramid: Pyramid, warps: ComplexArray, points: ComplexArray) -> FloatArray:
    """Return 1 where a warp, bending aside, lays a point on known pixels, else 0."""
    inside = np.empty((len(warps), len(points)), np.float32)
    _in_scene(warps, points, pyramid.layout, pyramid.known, inside)
    return inside


def straighten(warps: ComplexArray, points: ComplexArray) -> ComplexArray:
    """Return the rigid warps that move `points` most nearly as `warps` do."""
    terms = warp_terms(points)
    centred = points - points.mean()
    turn = (centred.conj() @ terms) / (np.vdot(centred, centred) + 1e-9)
    turn[1] = 1
    shift = terms.mean(axis=0) - turn * points.mean()
    return rigid_warps((warps * shift).sum(axis=1), (warps * turn).sum(axis=1))


def match_edges(
    slopes: FloatArray, edges: Edges, tolerance: float
) -> tuple[FloatArray, FloatArray]:
    """Seek each edge point along its normal, in (n, 2, h, w) gradients of windows.

    Returns two (n, n_points) arrays: the offset in pixels of the best edge, and its
    likeness in [0, 1], which is high if it is parallel and stands out.
    """
    n, _, height, width = slopes.shape
    out = np.empty((2, n, len(edges.pixels)), np.float32)
    flat = slopes.reshape(n, 2, height * width)
    lines = edges.pixels, edges.steps, edges.strides, edges.crests
    _match(flat, *lines, edges.normals, edges.inner, tolerance, out)
    return out[0], out[1]


@kernel
def _in_scene(
    warps: ComplexArray,
    points: ComplexArray,
    layout: IntArray,
    known: BoolArray,
    out: FloatArray,
) -> None:
    height, width = layout[0, 1], layout[0, 2]
    for k in range(len(warps)):
        for p in range(len(points)):
            at = warps[k, 0] + warps[k, 1] * points[p]
            room = min(at.real, at.imag, width - 1 - at.real, height - 1 - at.imag)
            out[k, p] = room > _BORDER
            if known.size and room > _BORDER:
                out[k, p] = known[int(at.imag + 0.5), int(at.real + 0.5)]


@kernel
def _match(
    slopes: FloatArray,
    pixels: IntArray,
    steps: IntArray,
    strides: FloatArray,
    crests: FloatArray,
    normals: ComplexArray,
    inner: FloatArray,
    tolerance: float,
    out: FloatArray,
) -> None:
    n = 2 * REACH + 1
    along, nearness = np.empty(n, np.float32), np.empty(n, np.float32)
    for t in range(n):
        nearness[t] = 1 / (1 + ((t - REACH) / (1.5 * tolerance)) ** 2)
    for k in range(len(slopes)):
        gx, gy = slopes[k, 0], slopes[k, 1]
        floor = 1e-12
        for pixel in pixels:
            floor += 0.01 * (gx[pixel] ** 2 + gy[pixel] ** 2) / len(pixels)
        for p in range(len(pixels)):
            nx, ny = np.float32(normals[p].real), np.float32(normals[p].imag)
            # Either side of an outline may be the bright one; inside, that counts half.
            reversed_ = np.float32(0.5 * inner[p] - 1)
            energy, best, top = np.float32(0), REACH, np.float32(0)
            for t in range(n):
                at = np.uint64(pixels[p] + (t - REACH) * steps[p])
                a, b = gx[at] * nx + gy[at] * ny, gy[at] * nx - gx[at] * ny
                along[t] = max(a, reversed_ * a)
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
                shift = 0.5 * (along[best + 1] - along[best - 1]) / max(curve, 1e-12)
            at = np.uint64(pixels[p] + (best - REACH) * steps[p])
            power = gx[at] ** 2 + gy[at] ** 2
            parallel = (along[best] ** 2 / (power + 1e-20)) ** 4
            prominent = 1.35 * power / (power + 0.7 * energy / n + floor)
            crest = best - REACH + min(max(shift, -1.0), 1.0)
            out[0, k, p] = (crest - crests[p]) * strides[p]
            out[1, k, p] = parallel * min(1.0, prominent)


@kernel
def _weigh_matches(
    offsets: FloatArray,
    likeness: FloatArray,
    seen: FloatArray,
    weights: FloatArray,
    tolerance: float,
    pulls: FloatArray,
    shares: FloatArray,
) -> None:
    """Fill in each match's robust weight, and each window's share of close matches."""
    n, n_points = offsets.shape
    for k in range(n):
        found, in_sight = 0.0, 0.0
        for p in range(n_points):
            weight, miss = weights[p] * seen[k, p], (offsets[k, p] / tolerance) ** 2
            pulls[k, p] = weight * likeness[k, p] / (1 + 0.4 * miss)
            found += weight * likeness[k, p] / (1 + miss / 16) ** 8  # nearly Gaussian
            in_sight += weight
        shares[k] = found / (0.3 + 0.7 * in_sight)


@kernel
def _step(
    warps: ComplexArray,
    n_terms: int,
    slopes: FloatArray,
    pulls: FloatArray,
    offsets: FloatArray,
    pitch: float,
) -> None:
    """Minimise sum(pull (slope . step - offset)^2) + sum(stiffness (bend + step)^2).

    Steps and bends are in the model's frame, as pairs of real numbers.
    """
    n, n_points = 2 * n_terms, slopes.shape[1]
    system, pulled = np.empty((n, n + 1)), np.empty(n_points, np.float32)
    for k in range(len(warps)):
        turn = warps[k, 1]
        for a in range(n):
            total = np.float32(0)
            for p in range(n_points):
                pulled[p] = pulls[k, p] * slopes[a, p]
                total += pulled[p] * offsets[k, p]
            bend = warps[k, a // 2] * turn.conjugate() * abs(turn) ** -2.0
            stiffness = _STIFFNESS[a // 2] / pitch**2
            system[a, n] = total - stiffness * (bend.imag if a % 2 else bend.real)
            for b in range(a + 1):
                total = np.float32(0)
                for p in range(n_points):
                    total += pulled[p] * slopes[b, p]
                system[a, b] = system[b, a] = total
            system[a, a] += stiffness + _DAMPING / pitch**2
        for a in range(n):  # Gauss-Jordan: the system is positive definite
            for b in range(n):
                ratio = system[b, a] / system[a, a] if b != a else 0.0
                for c in range(n + 1):
                    system[b, c] -= ratio * system[a, c]
        for a in range(n):
            warps[k, a // 2] += (
                turn * (1j if a % 2 else 1) * (system[a, n] / system[a, a])
            )
