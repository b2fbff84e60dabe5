"""The last refinement of a detection's pose, at the scene's full resolution.

Small patches along the model's edges are registered together, as by Lucas and Kanade.
Each has a gain and an offset of its own, so light, ground and polarity play no part.
"""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray
from sklilp.detection.pose._edges import TINY, gradients, spread_out
from sklilp.detection.pose._model import Frame, View
from sklilp.detection.pose._pyramid import Grid, Pyramid
from sklilp.detection.pose._warp import Warps

_SIDE = 7  # of a patch, in its own pixels
_N_PATCHES = 32, 96  # the fewest and most; between them, one for a pixel of size
_SHRINKAGE = 3  # from one set of patches to the next; a patch draws in from that far
_MOST_STEPS = 5  # for each set
_SETTLED = 0.04  # pixels of a patch, under which a step is the last
_SELECTIVITY = 4  # A patch weighs as this power of the variance that it explains.
_LEAST_LIKENESS = 0.2  # the mean of that, under which the edges' pose is the safer
_DAMPING = 1e-3  # of the patches' total pull: it holds still what they leave open


class Patches(NamedTuple):
    """Patches of a model at one resolution. Each array's first axis counts them."""

    grid: Grid  # around a patch's centre
    centres: ComplexArray
    shown: FloatArray  # (n, n_pixels): 1 where the model's picture is known, else 0
    pattern: FloatArray  # (n, n_pixels), of mean 0 and length 1
    jacobian: FloatArray  # (n, 4, n_pixels): its change with a warp's shift and turn
    hessian: FloatArray  # (n, 4, 4)
    weights: FloatArray


def build_patches(frame: Frame, view: View) -> list[Patches]:
    """Return sets of patches, from finer than the view down to the picture's pixels."""
    coarsest = max(view.grid.pitch * frame.size / 2, 1)
    n_sets = 1 + math.ceil(math.log(coarsest, _SHRINKAGE) - 0.3)  # none for a trifle
    edges, count = view.edges, int(np.clip(frame.size, *_N_PATCHES))
    keep = spread_out(edges.points, edges.weights, count)
    return [
        _cut_patches(frame, _on_crests(frame, view, keep, pitch), pitch)
        for pitch in np.geomspace(1, coarsest, n_sets)[::-1] / frame.size
    ]


def _on_crests(frame: Frame, view: View, keep: IntArray, pitch: float) -> ComplexArray:
    """Move a view's edge points to the steepest pixels on their normals."""
    points, normals = view.edges.points[keep], view.edges.normals[keep]
    reach = math.ceil(view.grid.pitch / pitch)
    lines = Warps.rigid(frame.warp.place(points)[0], frame.size * normals)
    line = Grid(-(reach + 1) * pitch, pitch, (1, 2 * reach + 3))
    profiles = frame.planes.sample(lines, line)[:, :, 0]
    steepness = ((profiles[..., 2:] - profiles[..., :-2]) ** 2).sum(axis=1)
    crests = points + normals * pitch * (steepness.argmax(axis=1) - reach)
    # On whole pixels of the picture, so that a patch is not blurred by interpolation.
    return frame.warp.trace_back(np.round(frame.warp.place(crests)))[0]


def _cut_patches(frame: Frame, centres: ComplexArray, pitch: float) -> Patches:
    radius, n = _SIDE // 2, len(centres)
    grid = Grid(-radius * pitch * (1 + 1j), pitch, (_SIDE, _SIDE))
    wider = Grid(grid.corner - pitch * (1 + 1j), pitch, (_SIDE + 2, _SIDE + 2))
    warps = _around(frame.warp, centres)
    shares = frame.masks.sample(warps, grid)[:, 1].reshape(n, -1)
    shown = (shares > 0.99).astype(np.float32)  # the blur reaches beyond the picture
    planes = frame.planes.sample(warps, wider)

    # One plane for each patch: the mix of colours that varies most in it.
    inner = _centre(planes[..., 1:-1, 1:-1], shown)
    mix = np.linalg.eigh(np.vecdot(inner[:, None], inner[:, :, None]))[1][..., -1]
    plane = np.einsum("np,npij->nij", mix, planes)[:, None]
    pattern = _centre(plane[..., 1:-1, 1:-1], shown)
    length = np.linalg.norm(pattern, axis=-1, keepdims=True) + 1e-9
    pattern /= length
    slope = _centre(gradients(plane)[..., 1:-1, 1:-1], shown) / (length * pitch)
    slope -= pattern * np.vecdot(slope, pattern)[..., None]  # A gain absorbs that part.

    gx, gy = slope[:, 0], slope[:, 1]
    x, y = centres.real[:, None], centres.imag[:, None]
    jacobian = np.stack([gx, gy, gx * x + gy * y, gy * x - gx * y], axis=1)
    weights = length.ravel() / (length.ravel() + np.median(length))
    return Patches(
        grid=grid,
        centres=centres,
        shown=shown,
        pattern=pattern[:, 0],
        jacobian=jacobian.astype(np.float32),
        hessian=np.vecdot(jacobian[:, None], jacobian[:, :, None]),
        weights=weights / (weights.sum() + TINY),
    )


def locate(pyramid: Pyramid, sets: list[Patches], warps: Warps) -> Warps:
    """Register rigid warps finely, or leave them where the patches match poorly."""
    current = warps.coefficients.copy()
    likeness = np.zeros(len(warps))
    for patches in sets:
        active = np.arange(len(warps))
        for _ in range(_MOST_STEPS):
            moving = Warps(current[active])
            shift, turn, likeness[active] = _step(pyramid, patches, moving)
            current[active, 0] += moving.turn * shift
            current[active, 1] += moving.turn * turn
            is_far = np.abs(shift) + np.abs(turn) / 2 > _SETTLED * patches.grid.pitch
            active = active[is_far & (likeness[active] > _LEAST_LIKENESS)]
            if not len(active):
                break
    located = Warps(current)
    moved = np.abs(located.shift - warps.shift) + np.abs(located.turn - warps.turn) / 2
    is_near = moved < _SHRINKAGE * sets[0].grid.pitch * warps.size
    return located.where(is_near & (likeness > _LEAST_LIKENESS), warps)


def _step(
    pyramid: Pyramid, patches: Patches, warps: Warps
) -> tuple[ComplexArray, ComplexArray, FloatArray]:
    """Return a Gauss-Newton step in the model's frame, and the patches' likeness."""
    windows = pyramid.sample(_around(warps, patches.centres), patches.grid)
    windows = windows.reshape(len(warps), -1, *windows.shape[1:])
    planes = _centre(windows, patches.shown)  # (n, n_patches, n_planes, n_pixels)
    gains = np.vecdot(planes, patches.pattern[:, None])
    explained = (gains**2).sum(axis=-1)
    likeness = (explained / (np.vecdot(planes, planes).sum(-1) + TINY)) ** _SELECTIVITY
    weights = likeness * patches.weights * pyramid.sees(warps, patches.centres)

    seen = np.einsum("nkp,nkpi->nki", gains / (explained[..., None] + TINY), planes)
    pulls = np.vecdot(seen[:, :, None], patches.jacobian)
    hessian = np.einsum("nk,kab->nab", weights, patches.hessian)
    damping = _DAMPING * np.trace(hessian, axis1=1, axis2=2) + 1e-9
    hessian += damping[:, None, None] * np.eye(4)
    step = -np.linalg.solve(hessian, np.einsum("nk,nka->na", weights, pulls)[..., None])
    shift, turn = (step[:, ::2, 0] + 1j * step[:, 1::2, 0]).T
    return shift, turn, weights.sum(axis=1)


def _around(warps: Warps, centres: ComplexArray) -> Warps:
    """Return a warp for each centre under each warp, with that centre as its origin."""
    turns = np.repeat(warps.turn, len(centres))
    return Warps.rigid(warps.place(centres).ravel(), turns)


def _centre(patches: FloatArray, shown: FloatArray) -> FloatArray:
    """Flatten (..., n, planes, h, w) patches, at mean 0 where shown and else 0."""
    flat, shown = patches.reshape(*patches.shape[:-2], -1), shown[:, None]
    means = np.vecdot(flat, shown) / np.maximum(shown.sum(axis=-1), 1)
    return (flat - means[..., None]) * shown
