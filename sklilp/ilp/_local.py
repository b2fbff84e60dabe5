"""The local measures of one level, whose means the features are made of.

Each is a function of one `image`, subband (`band`) and position (`at`), for
`sklilp._pooling` to average. Arrays are (n, 6, positions), or (n, positions) where
the subbands have been averaged. Constants are cast, lest they make a loop double.
"""

from typing import Any, NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, inlined, kernel, scratch
from sklilp._pooling import pooled_at


class Polar(NamedTuple):
    """A level's coefficients, by magnitude and by the cosine and sine of the phase."""

    magnitude: FloatArray
    cos: FloatArray
    sin: FloatArray
    mean: FloatArray  # of the six magnitudes: for the DT-CWT, the local contrast


def to_polar(
    subbands: ComplexArray, shape: tuple[int, int], gain: float, floor: float
) -> Polar:
    """Convert the top left `shape` of (n, 6, h, w) subbands, times a `gain`.

    Below `floor`, magnitudes level out and cosines and sines fade to 0, so that
    rounding noise has no phase.
    """
    real, size = subbands.real.dtype, shape[0] * shape[1]
    parts = scratch((3, len(subbands), 6, size), real)
    polar = Polar(parts[0], parts[1], parts[2], scratch((len(subbands), size), real))
    pairs, width = subbands.view(real), shape[1]
    if width == subbands.shape[3]:  # Rows without padding make one long, quick loop.
        pairs, width = pairs.reshape(len(pairs), 6, 1, -1), size
    _fill_polar(pairs, width, real.type(gain), real.type(floor), *polar)
    return polar


@kernel(_nrt=False, fastmath=True)  # for the quick reciprocal square root
def _fill_polar(
    pairs: FloatArray,
    width: int,
    gain: float,
    floor: float,
    magnitudes: FloatArray,
    cosines: FloatArray,
    sines: FloatArray,
    means: FloatArray,
) -> None:
    real, size = pairs.dtype.type, means.shape[1]
    for image in range(len(pairs)):
        mean = means[image]
        for p in range(size):
            mean[p] = 0
        for band in range(6):
            magnitude = magnitudes[image, band]
            cos, sin = cosines[image, band], sines[image, band]
            for row in range(size // width):
                pair, first = pairs[image, band, row], np.uintp(row * width)
                for col in range(np.uintp(width)):
                    at, twice = first + col, col + col
                    x, y = gain * pair[twice], gain * pair[twice + np.uintp(1)]
                    power = x * x + y * y + floor * floor
                    inverse = real(1) / np.sqrt(power)
                    magnitude[at] = power * inverse
                    cos[at], sin[at] = x * inverse, y * inverse
                    mean[at] += real(1 / 6) * power * inverse


def block_means(lowpass: FloatArray, shape: tuple[int, int], gain: float) -> FloatArray:
    """Average the four trees' lowpass samples at each position, times a `gain`."""
    means = scratch((len(lowpass), *shape), lowpass.dtype)
    _fill_block_means(lowpass, lowpass.dtype.type(gain / 4), means)
    return means.reshape(len(means), -1)


@kernel(_nrt=False)
def _fill_block_means(lowpass: FloatArray, gain: float, means: FloatArray) -> None:
    for image in range(len(means)):
        for row in range(means.shape[1]):
            upper, lower = lowpass[image, 2 * row], lowpass[image, 2 * row + 1]
            for col in range(means.shape[2]):
                left, right = 2 * col, 2 * col + 1
                total = (upper[left] + lower[left]) + (upper[right] + lower[right])
                means[image, row, col] = gain * total


class Contrast(NamedTuple):
    """Powers of the local contrast, and the share of it that is fine."""

    inverse: Any
    plain: Any
    fourth_power: Any
    fineness: Any  # about the child's share of the child's and the parent's magnitudes
    fineness_squared: Any


@inlined
def contrast(
    image: int, band: int, at: int, contrasts: FloatArray, products: FloatArray
) -> Contrast:
    plain = contrasts[image, at]
    square = plain * plain
    fineness = square / (square + products[image, at])
    inverse = contrasts.dtype.type(1) / plain
    return Contrast(inverse, plain, square * square, fineness, fineness * fineness)


class Orientation(NamedTuple):
    """A subband's magnitude, and its products with those some degrees further on."""

    magnitude: Any
    share: Any  # of the local contrast
    times_0: Any
    times_30: Any
    times_60: Any
    times_90: Any


@inlined
def orientation(
    image: int, band: int, at: int, magnitudes: FloatArray, contrasts: FloatArray
) -> Orientation:
    magnitude = magnitudes[image, band, at]
    return Orientation(
        magnitude=magnitude,
        share=magnitude / contrasts[image, at],
        times_0=magnitude * magnitude,
        times_30=magnitude * magnitudes[image, (band + 1) % 6, at],
        times_60=magnitude * magnitudes[image, (band + 2) % 6, at],
        times_90=magnitude * magnitudes[image, (band + 3) % 6, at],
    )


class Product(NamedTuple):
    """The interlevel product, chi."""

    magnitude: Any
    power: Any
    ridge: Any  # Im chi: positive on bright ridges, and negative on dark ones
    edginess: Any  # the cosine of twice the phase: 1 on edges, and -1 on ridges


@inlined
def product(
    image: int,
    band: int,
    at: int,
    magnitudes: FloatArray,
    cosines: FloatArray,
    sines: FloatArray,
) -> Product:
    magnitude = magnitudes[image, band, at]
    cos, sin = cosines[image, band, at], sines[image, band, at]
    return Product(
        magnitude=magnitude,
        power=magnitude * magnitude,
        ridge=magnitude * sin,
        edginess=cos * cos - sin * sin,
    )


class PhaseStep(NamedTuple):
    """By how much the phase turns from a coefficient to its neighbour."""

    cos: Any
    sin: Any


@inlined
def phase_step(
    image: int, band: int, at: int, cosines: FloatArray, sines: FloatArray, lag: int
) -> PhaseStep:
    cos, sin = cosines[image, band, at], sines[image, band, at]
    next_cos, next_sin = cosines[image, band, at + lag], sines[image, band, at + lag]
    return PhaseStep(next_cos * cos + next_sin * sin, next_sin * cos - next_cos * sin)


class Shape(NamedTuple):
    """A 3x3 patch as a mixture of a spot (signed), a slope and a saddle (squared).

    They are scaled so that spot^2 + slope + saddle nears 1 where the patch's contrast
    is well above that of its surroundings.
    """

    spot: Any
    spot_squared: Any
    spot_cubed: Any
    slope: Any
    saddle: Any
    spot_on_slope: Any
    spot_on_saddle: Any
    spot_squared_on_slope: Any
    spot_squared_on_saddle: Any


@inlined
def shape(
    image: int,
    band: int,
    at: int,
    pixels: FloatArray,
    width: int,
    surroundings: FloatArray,
) -> Shape:
    """Measure the patch whose top left corner is `at`, in flat rows of `width`."""
    real = pixels.dtype.type
    north_west, north, north_east = _three(pixels, image, at)
    west, centre, east = _three(pixels, image, at + width)
    south_west, south, south_east = _three(pixels, image, at + width + width)

    spot = centre - real(1 / 4) * (north + south + west + east)
    slope = real(1 / 8) * ((south - north) ** 2 + (east - west) ** 2)
    upright = real(1 / 4) * (north + south - west - east)
    diagonal = real(1 / 8) * (north_west - north_east - south_west + south_east)
    saddle = real(1 / 2) * (upright**2 + diagonal**2)

    floor = real(pooled_at(surroundings, image, at))
    scale = real(1) / np.sqrt(spot**2 + slope + saddle + floor**2)
    spot, slope, saddle = spot * scale, slope * scale**2, saddle * scale**2
    return Shape(
        spot=spot,
        spot_squared=spot**2,
        spot_cubed=spot**2 * spot,
        slope=slope,
        saddle=saddle,
        spot_on_slope=spot * slope,
        spot_on_saddle=spot * saddle,
        spot_squared_on_slope=spot**2 * slope,
        spot_squared_on_saddle=spot**2 * saddle,
    )


@inlined
def _three(pixels: FloatArray, image: int, at: int) -> tuple[Any, Any, Any]:
    second, third = at + np.uintp(1), at + np.uintp(2)
    return pixels[image, at], pixels[image, second], pixels[image, third]


class Tint(NamedTuple):
    """A colour plane or a band, beside the grey image's local contrast."""

    contrast: Any  # its own
    where_textured: Any  # its value times that contrast
    where_smooth: Any  # and over it


@inlined
def tint(
    image: int,
    band: int,
    at: int,
    values: FloatArray,
    own_contrasts: FloatArray,
    grey_contrasts: FloatArray,
) -> Tint:
    value, grey = values[image, at], grey_contrasts[image, at]
    return Tint(own_contrasts[image, at], value * grey, value / grey)


class Agreement(NamedTuple):
    """The cosine of the phase difference between two planes, over the subbands."""

    cos: Any


@inlined
def agreement(
    image: int,
    band: int,
    at: int,
    cosines: FloatArray,
    sines: FloatArray,
    other_cosines: FloatArray,
    other_sines: FloatArray,
) -> Agreement:
    total = cosines.dtype.type(0)
    for each in range(6):
        total += cosines[image, each, at] * other_cosines[image, each, at]
        total += sines[image, each, at] * other_sines[image, each, at]
    return Agreement(cosines.dtype.type(1 / 6) * total)
