"""One level's coefficients, readable at any place and angle, and their surroundings.

Here a place is ``(row, col)`` in coefficients, counted from the corner of a border of
zeros, and an angle runs through a whole turn, since an edge has two sides.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import (
    LANES,
    ComplexArray,
    FloatArray,
    blur,
    inlined,
    kernel,
    load,
    scratch,
    store,
    times,
)
from sklilp.ilp._pyramid import SUBBAND_ANGLES, ILPPyramid

_HALF = np.float32(0.5)
BORDER = 2
BLOCK = 8  # coefficients a side, over which noise and texture are averaged
_MOST_SAMPLES = 24  # along one axis
_PEAK_REACH = 3  # coefficients to which the wavelets ring around a feature
# Features fainter than these are rounding, of the arithmetic and of the grey levels.
_LEAST_OF_PEAK, _LEAST_OF_STEP = 1e-5, 1.4
_STEP_RESPONSE = 0.21  # of a subband to an edge of contrast 1, over 2**level
_SMALLEST_PEAK = 1e-18  # Single precision can still divide by its square.

# How subbands 0 and 1 answer to a straight feature, by its angle. Measured on a step at
# level 2; other levels and profiles differ by a factor alone.
_SHALLOW_TUNING = (
    (-30, -22, -15, -8, 0, 8, 15, 22, 30, 38, 45, 52, 60),
    (0, 0.1, 0.36, 0.55, 0.65, 0.76, 0.82, 0.85, 0.76, 0.53, 0.31, 0.12, 0),
)
_DIAGONAL_TUNING = (
    (7, 15, 22, 30, 38, 45, 52, 60, 68, 75, 83),
    (0, 0.18, 0.44, 0.72, 0.91, 0.97, 0.91, 0.72, 0.44, 0.18, 0),
)


class Field(NamedTuple):
    """A level's ILP with its magnitudes rooted, so that they go as contrast.

    All is in single precision, and in units of `unit`.
    """

    values: ComplexArray  # (H, 6 * W + 2): one vector loads a position's subbands
    peak: FloatArray  # (H, W): the highest magnitude nearby
    noise: (
        FloatArray  # for each block, the usual magnitude of the two quietest subbands
    )
    texture: FloatArray  # and that of all six
    least: float  # the magnitude that rounding can reach
    unit: float


class Means(NamedTuple):
    """What lies along each of n axes."""

    amplitude: ComplexArray  # steered to the axis, looking from its start to its end
    across: FloatArray  # the magnitude of the response steered across it
    noise: FloatArray
    texture: FloatArray
    peak: FloatArray


def tuning(angles: FloatArray) -> FloatArray:
    """Return the (n, 6) responses of the subbands to features at n angles."""
    mirrored = [angles, angles, 90 - angles, angles - 90, -angles, -angles]
    curves = [_SHALLOW_TUNING, _DIAGONAL_TUNING, _SHALLOW_TUNING] * 2
    pairs = zip(mirrored, curves, strict=True)
    return np.stack([np.interp(x, *curve, period=180) for x, curve in pairs], axis=1)


def _steering() -> FloatArray:
    """Return each degree's matched filter, for six real and imaginary parts in turn."""
    angles = np.arange(360.0)
    gains = tuning(angles)
    gains /= np.sum(gains**2, axis=1, keepdims=True)
    # Seen from the other end an edge has the opposite sign, and a ridge the same.
    sides = np.sign(np.cos(np.radians(angles[:, np.newaxis] - SUBBAND_ANGLES)))
    return np.stack([gains * sides, gains], axis=2).reshape(360, 12).astype(np.float32)


STEERING = _steering()


def make_field(pyramid: ILPPyramid, level: int) -> Field:
    """Prepare one level of a pyramid."""
    chi = pyramid[level].transpose(2, 0, 1)
    _, h, w = chi.shape
    highest = pyramid.image_peak or max(
        math.sqrt(np.abs(pyramid[n]).max()) for n in pyramid.levels
    )
    unit = max(highest, _SMALLEST_PEAK)
    bands = np.multiply(chi, unit**-2, out=scratch(chi.shape, np.complex64))
    values = scratch((h + 2 * BORDER, 6 * (w + 2 * BORDER) + LANES - 6), np.complex64)
    values.fill(0)
    strongest = np.zeros((h + 2 * BORDER, w + 2 * BORDER), np.float32)
    sums = np.zeros((7, -(-h // BLOCK), -(-w // BLOCK)), np.float32)
    present = pyramid.present(level)
    counts = np.ones((h, w), np.float32) if present is None else present.astype("f")
    _root(bands.view(np.float32), counts, values.view(np.float32), strongest, sums)

    # A mean of roots is raised little by the lines that run through a block.
    # Quiet blocks count for less, or noise would stand out beside a flat area.
    sums = blur(sums * (sums[:6].min(axis=0) / np.maximum(sums[6], 1)), 1)
    usual = np.sort(sums[:6] / np.maximum(sums[6], 1e-30), axis=0) ** 2
    rounding = max(_LEAST_OF_PEAK, _LEAST_OF_STEP * pyramid.image_step / unit)
    return Field(
        values,
        _dilate(strongest),
        noise=usual[:2].mean(axis=0),
        texture=usual.mean(axis=0),
        least=_STEP_RESPONSE * 2**level * rounding,
        unit=unit,
    )


def to_pixels(places: FloatArray, level: int) -> FloatArray:
    return (places - BORDER + 0.5) * 2.0**level - 0.5


def means_along(field: Field, level: int, ends: FloatArray) -> Means:
    """Average along (n, 4) axes, which are in pixels."""
    places = np.ascontiguousarray((ends + 0.5) / 2**level - 0.5 + BORDER)
    means, lanes = np.empty((6, len(ends))), np.zeros((2, LANES), np.complex64)
    _average(field, STEERING, places, lanes, lanes.view(np.float32), means)
    return Means(means[0] + 1j * means[1], *means[2:])


def _dilate(plane: FloatArray) -> FloatArray:
    """Spread maxima in place. What wraps from row to row is lost in the two borders."""
    flat = plane.ravel()
    for step in (1, plane.shape[1]) * _PEAK_REACH:
        pairs = np.maximum(flat[step:], flat[:-step])
        flat[:step], flat[-step:] = pairs[:step], pairs[-step:]
        np.maximum(pairs[step:], pairs[:-step], out=flat[step:-step])
    return plane


@kernel
def _root(
    bands: FloatArray,
    counts: FloatArray,
    values: FloatArray,
    strongest: FloatArray,
    sums: FloatArray,
) -> None:
    """Fill the last three from (6, h, 2w) `bands`; complex numbers come as pairs.

    `sums` gets each block's summed roots of the new magnitudes, and last its count.
    """
    h, w = counts.shape
    gains, columns = np.empty(w, np.float32), np.zeros((7, w), np.float32)
    for r in range(h):
        row, top = values[r + BORDER, 12 * BORDER :], strongest[r + BORDER, BORDER:]
        for b in range(6):
            band = bands[b, r]
            for c in range(w):
                magnitude = np.sqrt(np.sqrt(band[2 * c] ** 2 + band[2 * c + 1] ** 2))
                gains[c] = np.float32(1) / (magnitude + np.float32(1e-10))
                columns[b, c] += np.sqrt(magnitude)
                top[c] = magnitude if magnitude > top[c] else top[c]
            part = row[2 * b :]
            for c in range(w):
                part[12 * c] = gains[c] * band[2 * c]
                part[12 * c + 1] = gains[c] * band[2 * c + 1]
        for c in range(w):
            columns[6, c] += counts[r, c]
        if r % BLOCK == BLOCK - 1 or r == h - 1:
            for b in range(7):
                for c in range(w):
                    sums[b, r // BLOCK, c // BLOCK] += columns[b, c]
                    columns[b, c] = 0


@kernel(_nrt=False)
def _average(
    field: Field,
    steering: FloatArray,
    ends: FloatArray,
    lanes: ComplexArray,
    numbers: FloatArray,
    means: FloatArray,
) -> None:
    height, width = field.peak.shape
    for n in range(len(ends)):
        down, right = ends[n, 2] - ends[n, 0], ends[n, 3] - ends[n, 1]
        count = min(int(math.sqrt(down**2 + right**2)) + 1, _MOST_SAMPLES)
        degree = whole_degree(math.atan2(-down, right))
        amplitude, across, noise, texture, peak = 0j, 0.0, 0.0, 0.0, 0.0
        for t in range(count):
            row = min(max(ends[n, 0] + down * (t + 0.5) / count, 1.0), height - 2.0)
            col = min(max(ends[n, 1] + right * (t + 0.5) / count, 1.0), width - 2.0)
            sample(field.values, row, col, 0.0, 0.0, lanes)
            amplitude += steer(numbers, 0, steering, degree)
            across += size(steer(numbers, 0, steering, (degree + 90) % 360))
            i, j = int(row + 0.5), int(col + 0.5)
            block = block_of(i, j, field.noise.shape)
            noise += field.noise[block]
            texture += field.texture[block]
            peak += field.peak[i, j]
        sums = amplitude.real, amplitude.imag, across, noise, texture, peak
        for k in range(6):
            means[k, n] = sums[k] / count


@inlined
def sample(
    values: ComplexArray,
    row: float,
    col: float,
    down: float,
    right: float,
    lanes: ComplexArray,
) -> None:
    """Write the subbands at a place, and their derivative along (`down`, `right`).

    The window is a quadratic B-spline, which is near a Gaussian of deviation 1/2.
    """
    i, j = int(row + 0.5), int(col + 0.5)
    y, x = np.float32(row - i), np.float32(col - j)
    above, d_above = _sample_row(values, i - 1, j, x)
    level, d_level = _sample_row(values, i, j, x)
    below, d_below = _sample_row(values, i + 1, j, x)
    store(lanes, 0, 0, _spline(above, level, below, y))
    along_rows = times(_spline(d_above, d_level, d_below, y), right)
    store(lanes, 1, 0, along_rows + times(_slope(above, level, below, y), down))


@inlined
def _sample_row(values: ComplexArray, i: int, j: int, x: Any) -> Any:
    a, b = load(values, i, 6 * j - 6), load(values, i, 6 * j)
    c = load(values, i, 6 * j + 6)
    return _spline(a, b, c, x), _slope(a, b, c, x)


@inlined
def _spline(a: Any, b: Any, c: Any, x: Any) -> Any:
    sides = times(a, (x - _HALF) ** 2 * _HALF) + times(c, (x + _HALF) ** 2 * _HALF)
    return sides + times(b, np.float32(0.75) - x * x)


@inlined
def _slope(a: Any, b: Any, c: Any, x: Any) -> Any:
    return times(a, x - _HALF) + times(b, -(x + x)) + times(c, x + _HALF)


@inlined
def steer(numbers: FloatArray, k: int, steering: FloatArray, degree: int) -> complex:
    """Combine row `k` of what `sample` wrote into the response at one angle."""
    real = imag = np.float32(0)
    weights = np.uintp(degree)
    for b in range(6):
        real += steering[weights, 2 * b] * numbers[k, 2 * b]
        imag += steering[weights, 2 * b + 1] * numbers[k, 2 * b + 1]
    return complex(np.float64(real), np.float64(imag))


@inlined
def whole_degree(radians: float) -> int:
    return math.floor(math.degrees(radians) + 0.5) % 360


@inlined
def block_of(i: int, j: int, shape: tuple[int, ...]) -> tuple[int, int]:
    return (
        min(max(i - BORDER, 0) // BLOCK, shape[0] - 1),
        min(max(j - BORDER, 0) // BLOCK, shape[1] - 1),
    )


@inlined
def size(value: complex) -> float:
    """Do as `abs`, whose care for overflow is slow."""
    return math.sqrt(value.real * value.real + value.imag * value.imag)
