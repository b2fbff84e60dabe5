"""Upright windows read from a picture at any place, angle and size.

A point is the complex number ``col + 1j * row``. A *warp* is a row of complex
coefficients that takes a point q of a model's frame to ``warp @ warp_terms(q)`` in
the picture. The first coefficient is a shift, the second a turn and a zoom, and
the others bend the model as a turn in depth does.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sklilp._core import (
    BoolArray,
    ComplexArray,
    FloatArray,
    IntArray,
    blur,
    fill_missing,
    kernel,
)

N_TERMS = 10


class Pyramid(NamedTuple):
    """Smoothed copies of a picture, half an octave apart, in one flat buffer."""

    pixels: FloatArray
    layout: IntArray  # per level: its start in `pixels`, its height and its width
    known: BoolArray  # (h, w) false at and beside missing pixels; empty if none is


class Grid(NamedTuple):
    """A window's pixels: (i, j) is the point ``corner + pitch * (j + 1j * i)``."""

    corner: complex
    pitch: float
    shape: tuple[int, int]

    def points(self) -> ComplexArray:
        """Return the points of all pixels, row by row."""
        rows, cols = (np.arange(side) * self.pitch for side in self.shape)
        return (self.corner + 1j * rows[:, None] + cols).ravel()


def warp_terms(points: ComplexArray) -> ComplexArray:
    """Return the (n, N_TERMS) polynomial terms of n points."""
    x, y = points.real, points.imag
    bends = [x * x, x * y, y * y, x**3, x * x * y, x * y * y, y**3]
    return np.stack([np.ones_like(points), points, points.conj(), *bends], axis=-1)


def rigid_warps(
    shift: ComplexArray | complex, turn: ComplexArray | complex
) -> ComplexArray:
    """Return the warps that only shift, turn and zoom."""
    warps = np.zeros((np.size(shift), N_TERMS), np.complex128)
    warps[:, 0], warps[:, 1] = shift, turn
    return warps


def build_pyramid(picture: FloatArray) -> Pyramid:
    """Build the pyramid of a float32 picture, down to a few pixels.

    NaN marks a missing pixel. Gaps are filled smoothly, so their rims are no edges.
    """
    known, missing = np.empty((0, 0), bool), np.isnan(picture)
    if missing.any():
        known = ~ndimage.maximum_filter(missing, 3)
        picture = picture.copy()
        fill_missing(picture[None])
    n_levels = max(1, int(2 * math.log2(max(picture.shape) / 4)))
    zooms = 2 ** (-np.arange(n_levels)[:, None] / 2)
    shapes = np.ceil((np.array(picture.shape) - 1) * zooms).astype(np.int64) + 1
    ends = np.cumsum(shapes.prod(axis=1))
    layout = np.column_stack([np.append(0, ends[:-1]), shapes])
    pyramid = Pyramid(np.empty(ends[-1], np.float32), layout, known)
    for level, (start, height, width) in enumerate(layout):
        if level:
            warp = rigid_warps(0j, 2 ** (level / 2))
            above = pyramid._replace(layout=layout[:level])
            picture = sample(above, warp, Grid(0j, 1.0, (height, width)))[0]
        blur(picture, 6, out=pyramid.pixels[start : ends[level]].reshape(height, width))
    return pyramid


def sample(pyramid: Pyramid, warps: ComplexArray, grid: Grid) -> FloatArray:
    """Return one window per warp, as (n, h, w), each from the level that suits it.

    The picture's border pixels repeat outside it.
    """
    windows = np.empty((len(warps), *grid.shape), np.float32)
    warps = np.ascontiguousarray(warps)
    _sample(pyramid.pixels, pyramid.layout, warps, grid.corner, grid.pitch, windows)
    return windows


@kernel
def _sample(
    pixels: FloatArray,
    layout: IntArray,
    warps: ComplexArray,
    corner: complex,
    pitch: float,
    windows: FloatArray,
) -> None:
    n, height, width = windows.shape
    xs = np.empty(width, np.float32)
    for j in range(width):
        xs[j] = pitch * j + corner.real
    index = np.empty(width, np.uint32)
    down, right = np.empty(width, np.float32), np.empty(width, np.float32)
    for k in range(n):
        c = warps[k]
        level = int(2 * math.log2(max(abs(c[1]) * pitch, 1.0)) + 0.5)
        level = min(level, len(layout) - 1)
        zoom = 2.0 ** (-level / 2)
        source, stride = pixels[layout[level, 0] :], np.uint32(layout[level, 2])
        # Just short of the last pixel, so that its neighbour exists.
        last_row = np.float32((layout[level, 1] - 1) * (1 - 1e-6))
        last_col = np.float32((layout[level, 2] - 1) * (1 - 1e-6))
        for i in range(height):
            # Along a row of the window the warp is a cubic in x.
            y = corner.imag + pitch * i
            p0 = c[0] + y * (1j * (c[1] - c[2]) + y * (c[5] + y * c[9]))
            p1 = c[1] + c[2] + y * (c[4] + y * c[8])
            a0, a1 = np.complex64(zoom * p0), np.complex64(zoom * p1)
            a2, a3 = np.complex64(zoom * (c[3] + y * c[7])), np.complex64(zoom * c[6])
            for j in range(width):
                x = xs[j]
                row = a0.imag + x * (a1.imag + x * (a2.imag + x * a3.imag))
                col = a0.real + x * (a1.real + x * (a2.real + x * a3.real))
                row = min(max(row, np.float32(0)), last_row)
                col = min(max(col, np.float32(0)), last_col)
                top, left = np.floor(row), np.floor(col)
                index[j] = np.int32(top) * stride + np.int32(left)
                down[j], right[j] = row - top, col - left
            for j in range(width):
                at, one = index[j], np.uint32(1)
                upper, lower = source[at], source[at + stride]
                upper += right[j] * (source[at + one] - upper)
                lower += right[j] * (source[at + stride + one] - lower)
                windows[k, i, j] = upper + down[j] * (lower - upper)


def gradients(windows: FloatArray) -> FloatArray:
    """Return Scharr's derivatives along x and y, as (n, 2, h, w); 0 on the rim."""
    out = np.zeros((len(windows), 2, *windows.shape[1:]), np.float32)
    _gradients(windows, out)
    return out


@kernel
def _gradients(windows: FloatArray, out: FloatArray) -> None:
    n, height, width = windows.shape
    side, middle = np.float32(3 / 32), np.float32(10 / 32)
    for k in range(n):
        for i in range(1, height - 1):
            a, b, c = windows[k, i - 1], windows[k, i], windows[k, i + 1]
            gx, gy = out[k, 0, i], out[k, 1, i]
            for j in range(width - 2):
                falling, rising = c[j + 2] - a[j], a[j + 2] - c[j]
                gx[j + 1] = side * (falling + rising) + middle * (b[j + 2] - b[j])
                gy[j + 1] = side * (falling - rising) + middle * (c[j + 1] - a[j + 1])


def box_mean(planes: FloatArray, stride: int) -> FloatArray:
    """Average (n, h, w) planes over 3x3 pixels, at the last of each `stride`."""
    rows, cols = (np.arange(stride - 1, side, stride) for side in planes.shape[1:])
    return blur(planes, 1, rows=rows, cols=cols)
