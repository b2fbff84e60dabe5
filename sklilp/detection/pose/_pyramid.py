"""Upright windows, read from a picture at any place, angle and size."""

import math
from typing import NamedTuple

import numpy as np

from sklilp._core import BoolArray, ComplexArray, FloatArray, IntArray, blur, kernel
from sklilp.detection.pose._warp import Warps

_BLUR_CENTRE = 6  # [1, 6, 1] is just enough against aliasing over half an octave
_SMALLEST_SIDE = 4  # of the coarsest level, in pixels
_BORDER = 1  # pixels at a picture's border, whose gradients are not to be trusted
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
        corner, pitch = complex(grid.corner), float(grid.pitch)
        _sample(self.pixels, self.layout, self._own(warps), corner, pitch, windows)
        return windows

    def sees(self, warps: Warps, points: ComplexArray) -> FloatArray:
        """Return (n, n_points): 1 where a point lands on a known pixel, else 0."""
        seen = np.empty((len(warps), len(points)), np.float32)
        _see(self._own(warps), points, *self.grid.shape, self.known, seen)
        return seen

    def grey(self) -> "Pyramid":
        """Return the luminance alone."""
        return self._replace(pixels=self.pixels[:1])

    def _own(self, warps: Warps) -> ComplexArray:
        """Return coefficients that lead to the finest level's pixels."""
        if self.grid[:2] == (0, 1):
            return warps.coefficients
        coefficients = warps.coefficients / self.grid.pitch
        coefficients[:, 0] -= self.grid.corner / self.grid.pitch
        return coefficients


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
    for level, (start, *shape) in enumerate(layout.tolist()):
        if level:
            zoom = Warps.rigid(0j, 2 ** (level / 2)).coefficients
            smaller = np.empty((1, len(planes), *shape), np.float32)
            _sample(pixels, layout[:level], zoom, 0j, 1.0, smaller)
            planes = smaller[0]
        for plane, out in zip(planes, pixels[:, start : ends[level]], strict=True):
            blur(plane, _BLUR_CENTRE, out=out.reshape(shape))
    return Pyramid(pixels, layout, Grid(corner, pitch, (height, width)), known)


@kernel
def _sample(
    pixels: FloatArray,
    layout: IntArray,
    coefficients: ComplexArray,
    corner: complex,
    pitch: float,
    windows: FloatArray,
) -> None:
    n, n_planes, height, width = windows.shape
    xs = np.empty(width, np.float32)
    for j in range(width):
        xs[j] = pitch * j + corner.real
    index = np.empty(width, np.uint32)
    down, right = np.empty(width, np.float32), np.empty(width, np.float32)
    for k in range(n):
        c = coefficients[k]
        level = int(2 * math.log2(max(abs(c[1]) * pitch, 1.0)) + 0.5)
        level = min(level, len(layout) - 1)
        zoom = 2.0 ** (-level / 2)
        start, stride = np.uint32(layout[level, 0]), np.uint32(layout[level, 2])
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
                index[j] = start + np.int32(top) * stride + np.int32(left)
                down[j], right[j] = row - top, col - left
            for p in range(n_planes):
                for j in range(width):
                    at, one = index[j], np.uint32(1)
                    upper, lower = pixels[p, at], pixels[p, at + stride]
                    upper += right[j] * (pixels[p, at + one] - upper)
                    lower += right[j] * (pixels[p, at + stride + one] - lower)
                    windows[k, p, i, j] = upper + down[j] * (lower - upper)


@kernel
def _see(
    coefficients: ComplexArray,
    points: ComplexArray,
    height: int,
    width: int,
    known: BoolArray,
    seen: FloatArray,
) -> None:
    for k in range(len(coefficients)):
        for p in range(len(points)):
            at = coefficients[k, 0] + coefficients[k, 1] * points[p]
            room = min(at.real, at.imag, width - 1 - at.real, height - 1 - at.imag)
            seen[k, p] = room > _BORDER
            if known.size and room > _BORDER:
                seen[k, p] = known[int(at.imag + 0.5), int(at.real + 0.5)]
