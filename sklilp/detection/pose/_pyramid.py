"""Upright windows, read from a picture at any place, angle and size."""

import math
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
)
from sklilp.detection.pose._warp import Warps

_BLUR_CENTRE = 6  # [1, 6, 1] is just enough against aliasing over half an octave
_SMALLEST_SIDE = 4  # of the coarsest level, in pixels
_BORDER = 1  # pixels at a picture's border, whose gradients are not to be trusted
_RUN = 2048  # pixels that are sampled at once, to stay in the cache
_ALL_KNOWN = np.empty((0, 0), bool)


class Grid(NamedTuple):
    """A window's pixels: (i, j) is the point ``corner + pitch * (j + 1j * i)``."""

    corner: complex
    pitch: float
    shape: tuple[int, int]

    def points(self) -> ComplexArray:
        """Return the points of all pixels, row by row."""
        rows, cols = (np.arange(side) * self.pitch for side in self.shape)
        return (self.corner + 1j * rows[:, None] + cols).ravel()

    def typed(self) -> "Grid":
        """Return it in the one combination of types that kernels are compiled for."""
        return Grid(complex(self.corner), float(self.pitch), self.shape)


class Pyramid(NamedTuple):
    """Smoothed copies of a picture, half an octave apart."""

    pixels: FloatArray  # (planes, n): all levels of a plane, end to end
    layout: IntArray  # per level: its start in `pixels`, its height and its width
    grid: Grid  # where the finest level's pixels lie in the picture
    known: BoolArray  # false at that level's missing pixels; empty if none is

    def sample(self, warps: Warps, grid: Grid) -> FloatArray:
        """Return (n, planes, h, w) windows, each from the level that suits its warp.

        The picture's border pixels repeat outside it.
        """
        windows = np.empty((len(warps), len(self.pixels), *grid.shape), np.float32)
        sample_into(self, warps.coefficients, grid.typed(), windows)
        return windows

    def sees(self, warps: Warps, points: ComplexArray) -> FloatArray:
        """Return (n, n_points): 1 where a point lands on a known pixel, else 0."""
        seen = np.empty((len(warps), len(points)), np.float32)
        see_into(self, warps.coefficients, points, seen)
        return seen

    def sample_at(self, places: ComplexArray, pitches: FloatArray) -> FloatArray:
        """Return (n, planes, n_points) values, each row as if sampled at its pitch."""
        values = np.empty((len(places), len(self.pixels), places.shape[1]), np.float32)
        _sample_at(self, places.astype(complex, "C"), pitches.astype(float), values)
        return values

    def sees_at(self, places: ComplexArray) -> FloatArray:
        """Return 1 where a place in the picture is on a known pixel, else 0."""
        flat = places.astype(complex).ravel()
        return self.sees(Warps.rigid(0j, 1), flat).reshape(places.shape)

    def holds(self, places: ComplexArray) -> FloatArray:
        """Do as `sees_at`, but as if no pixel were missing."""
        return self._replace(known=_ALL_KNOWN).sees_at(places)

    def grey(self) -> "Pyramid":
        """Return the luminance alone."""
        return self._replace(pixels=self.pixels[:1])


def build_pyramid(
    planes: FloatArray,
    corner: complex = 0j,
    pitch: float = 1.0,
    *,
    known: BoolArray = _ALL_KNOWN,
    coarsest: float = math.inf,
) -> Pyramid:
    """Build the pyramid of (planes, h, w) float32 pixels that lie `pitch` apart.

    It serves windows up to the `coarsest` pitch.
    """
    _, height, width = planes.shape
    shrinkage = min(max(height, width) / _SMALLEST_SIDE, coarsest / pitch)
    n_levels = 1 + max(0, round(2 * math.log2(shrinkage)))
    zooms = 2 ** (-np.arange(n_levels)[:, None] / 2)
    shapes = np.ceil((np.array([height, width]) - 1) * zooms).astype(np.int64) + 1
    ends = np.cumsum(shapes.prod(axis=1))
    layout = np.column_stack([np.append(0, ends[:-1]), shapes])
    pixels = np.empty((len(planes), ends[-1]), np.float32)
    grid = Grid(corner, pitch, (height, width)).typed()
    for level, (start, rows, cols) in enumerate(layout.tolist()):
        if level:
            finer = Pyramid(pixels, layout[:level], grid, known)
            zoom = Warps.rigid(corner, pitch * 2 ** (level / 2))
            planes = finer.sample(zoom, Grid(0j, 1.0, (rows, cols)))[0]
        for plane, out in zip(planes, pixels[:, start : ends[level]], strict=True):
            blur(plane, _BLUR_CENTRE, out=out.reshape(rows, cols))
    return Pyramid(pixels, layout, grid, known)


@inlined
def choose_level(pyramid: Pyramid, pitch: float) -> tuple[int, float]:
    """Return the level for samples `pitch` pixels apart, and its own pixels' pitch."""
    level = int(2 * math.log2(max(pitch / pyramid.grid.pitch, 1.0)) + 0.5)
    level = min(level, len(pyramid.layout) - 1)
    return level, pyramid.grid.pitch * 2.0 ** (level / 2)


@kernel
def sample_into(
    pyramid: Pyramid, coefficients: ComplexArray, grid: Grid, windows: FloatArray
) -> None:
    """Fill the windows of `Pyramid.sample`."""
    n, n_planes, height, width = windows.shape
    flat = windows.reshape(n, n_planes, height * width)
    # Several rows make one run, since short loops do not vectorise well.
    n_rows = min(height, max(1, _RUN // width))
    work = np.empty((4, n_rows * width), np.float32)
    xs, ys, cols, rows = work[0], work[1], work[2], work[3]
    for i in range(n_rows):
        for j in range(width):
            xs[i * width + j] = grid.corner.real + grid.pitch * j
            ys[i * width + j] = grid.pitch * i
    c = np.empty(coefficients.shape[1], np.complex64)
    for k in range(n):
        level, pitch = choose_level(pyramid, abs(coefficients[k, 1]) * grid.pitch)
        for term in range(len(c)):
            origin = 0j if term else pyramid.grid.corner
            c[term] = (coefficients[k, term] - origin) * (1 / pitch)
        # The terms of `warp_terms`, as a polynomial in x and y.
        one, x1, y1 = c[0], c[1] + c[2], np.complex64(1j) * (c[1] - c[2])
        x2, xy, y2, x3, x2y, xy2, y3 = c[3], c[4], c[5], c[6], c[7], c[8], c[9]
        for first in range(0, height, n_rows):
            count = min(n_rows, height - first) * width
            top = np.float32(grid.corner.imag + grid.pitch * first)
            for i in range(count):
                x, y = xs[i], top + ys[i]
                cols[i] = (
                    one.real
                    + x * (x1.real + x * (x2.real + x * x3.real + y * x2y.real))
                    + y * (y1.real + y * (y2.real + y * y3.real + x * xy2.real))
                    + x * y * xy.real
                )
                rows[i] = (
                    one.imag
                    + x * (x1.imag + x * (x2.imag + x * x3.imag + y * x2y.imag))
                    + y * (y1.imag + y * (y2.imag + y * y3.imag + x * xy2.imag))
                    + x * y * xy.imag
                )
            interpolate(pyramid, level, rows[:count], cols, flat[k], first * width)


@kernel
def _sample_at(
    pyramid: Pyramid, places: ComplexArray, pitches: FloatArray, values: FloatArray
) -> None:
    n, n_points = places.shape
    rows, cols = np.empty(n_points, np.float32), np.empty(n_points, np.float32)
    for k in range(n):
        level, pitch = choose_level(pyramid, pitches[k])
        for p in range(n_points):
            rows[p] = (places[k, p].imag - pyramid.grid.corner.imag) / pitch
            cols[p] = (places[k, p].real - pyramid.grid.corner.real) / pitch
        interpolate(pyramid, level, rows, cols, values[k], np.int64(0))


@kernel
def interpolate(
    pyramid: Pyramid,
    level: int,
    rows: FloatArray,
    cols: FloatArray,
    out: FloatArray,
    first: int,
) -> None:
    """Write a level's planes at places in its own pixels to `out[:, first:]`.

    The places are overwritten.
    """
    start, height, width = pyramid.layout[level]
    # Just short of the last pixel, so that its neighbour exists.
    last_row = np.float32((height - 1) * (1 - 1e-6))
    last_col = np.float32((width - 1) * (1 - 1e-6))
    index, stride = np.empty(len(rows), np.uint32), np.uint32(width)
    for i in range(len(rows)):
        row = min(max(np.float32(0), rows[i]), last_row)
        col = min(max(np.float32(0), cols[i]), last_col)
        top, left = np.floor(row), np.floor(col)
        index[i] = np.int32(top) * stride + np.int32(left)
        rows[i], cols[i] = row - top, col - left
    for p in range(len(out)):
        above, values = pyramid.pixels[p, start:], out[p, first:]
        below = above[width:]
        for i in range(len(rows)):
            at = np.uint64(index[i])
            upper, lower, beside = above[at], below[at], at + np.uint64(1)
            upper += cols[i] * (above[beside] - upper)
            lower += cols[i] * (below[beside] - lower)
            values[i] = upper + rows[i] * (lower - upper)


@inlined
def is_seen(pyramid: Pyramid, place: complex) -> bool:
    """Tell whether a place in the picture is on a known pixel."""
    height, width = pyramid.grid.shape
    at = (place - pyramid.grid.corner) * (1 / pyramid.grid.pitch)
    if not (
        _BORDER < at.real < width - 1 - _BORDER
        and _BORDER < at.imag < height - 1 - _BORDER
    ):
        return False
    known = pyramid.known
    return known.size == 0 or known[int(at.imag + 0.5), int(at.real + 0.5)]


@kernel
def see_into(
    pyramid: Pyramid, coefficients: ComplexArray, points: ComplexArray, seen: FloatArray
) -> None:
    """Fill the result of `Pyramid.sees`."""
    for k in range(len(coefficients)):
        shift, turn = coefficients[k, 0], coefficients[k, 1]
        for p in range(len(points)):
            seen[k, p] = is_seen(pyramid, shift + turn * points[p])
