"""The local measures of pixels and of one octave, whose means the features are made of.

Each is a function of one `image`, channel and position (`at`), for `sklilp._pooling`
to average. Arrays are (n, positions), or (n, orientations, positions).
"""

from typing import Any, NamedTuple

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, inlined
from sklilp._pooling import pooled_at


class Powers(NamedTuple):
    value: Any
    square: Any


@inlined
def powers(image: int, _: int, at: int, pixels: FloatArray) -> Powers:
    value = np.float64(pixels[image, at])  # or a smooth window would have no variance
    return Powers(value, value * value)


class Deviations(NamedTuple):
    """Powers of a pixel's distance from the mean."""

    absolute: Any
    square: Any
    eighth_above: Any  # 0 below the mean
    eighth_below: Any


@inlined
def deviations(
    image: int, _: int, at: int, pixels: FloatArray, means: FloatArray
) -> Deviations:
    deviation = np.float64(pixels[image, at]) - pooled_at(means, image, at)
    square = deviation * deviation
    eighth = (square * square) * (square * square)
    above = eighth if deviation > 0 else 0.0
    return Deviations(abs(deviation), square, above, eighth - above)


class Product(NamedTuple):
    value: Any


@inlined
def plane_product(
    image: int, _: int, at: int, first: FloatArray, second: FloatArray
) -> Product:
    return Product(np.float64(first[image, at]) * second[image, at])


class LaggedProducts(NamedTuple):
    """A pixel times four neighbours in a row, which share its load from memory."""

    first: Any
    second: Any
    third: Any
    fourth: Any


@inlined
def lagged_products(
    image: int, group: int, at: int, pixels: FloatArray, offsets: IntArray
) -> LaggedProducts:
    """`offsets` (groups, 2) lead to the one pixel, and to the first of the four."""
    pixel, other = pixels[image, at + offsets[group, 0]], at + offsets[group, 1]
    return LaggedProducts(
        pixel * pixels[image, other],
        pixel * pixels[image, other + np.uintp(1)],
        pixel * pixels[image, other + np.uintp(2)],
        pixel * pixels[image, other + np.uintp(3)],
    )


class Hues(NamedTuple):
    """By how much R, G or B tops both the others, and by how much it trails both."""

    red: Any
    green: Any
    blue: Any
    cyan: Any
    magenta: Any
    yellow: Any


@inlined
def hues(image: int, _: int, at: int, rgb: FloatArray) -> Hues:
    red, green, blue = rgb[image, 0, at], rgb[image, 1, at], rgb[image, 2, at]
    zero = rgb.dtype.type(0)
    return Hues(
        red=max(red - max(green, blue), zero),
        green=max(green - max(red, blue), zero),
        blue=max(blue - max(red, green), zero),
        cyan=max(min(green, blue) - red, zero),
        magenta=max(min(red, blue) - green, zero),
        yellow=max(min(red, green) - blue, zero),
    )


class Strength(NamedTuple):
    """What an octave's bands hold together: see `BandSums`."""

    total: Any
    total_squared: Any
    resultant: Any
    coherence: Any  # the resultant's share of the total
    ridge: Any  # the even filters' response, times the total


@inlined
def strength(
    image: int,
    _: int,
    at: int,
    totals: FloatArray,
    resultants: FloatArray,
    evens: FloatArray,
) -> Strength:
    total, resultant = totals[image, at], resultants[image, at]
    return Strength(
        total=total,
        total_squared=total * total,
        resultant=resultant,
        coherence=resultant / total,
        ridge=evens[image, at] * total,
    )


class Spread(NamedTuple):
    deviation: Any  # absolute, from the mean


@inlined
def spread(
    image: int, _: int, at: int, totals: FloatArray, means: FloatArray
) -> Spread:
    return Spread(abs(totals[image, at] - pooled_at(means, image, at)))


class Resultant(NamedTuple):
    length: Any


@inlined
def resultant(
    image: int, _: int, at: int, envelopes: FloatArray, doubled: FloatArray
) -> Resultant:
    """Add the bands' envelopes as `BandSums` adds their magnitudes."""
    x = y = envelopes.dtype.type(0)
    for band in range(envelopes.shape[1]):
        x += envelopes[image, band, at] * doubled[0, band]
        y += envelopes[image, band, at] * doubled[1, band]
    return Resultant(np.sqrt(x * x + y * y))


class Gradients(NamedTuple):
    """An envelope, and the size of its gradient along and across its band's lines."""

    height: Any
    along: Any
    across: Any


@inlined
def gradients(
    image: int,
    band: int,
    at: int,
    envelopes: FloatArray,
    width: int,
    normals: FloatArray,
) -> Gradients:
    """Measure the 2x2 square whose top left is `at`, in flat rows of `width`.

    `normals` (2, k) holds the cosine and sine of the angle across each band's lines.
    """
    right, half = np.uintp(1), envelopes.dtype.type(0.5)
    height = envelopes[image, band, at]
    falling = envelopes[image, band, at + width + right] - height
    rising = envelopes[image, band, at + right] - envelopes[image, band, at + width]
    dx, dy = half * (falling + rising), half * (falling - rising)
    cos, sin = normals[0, band], normals[1, band]
    return Gradients(
        height, along=abs(dy * cos - dx * sin), across=abs(dx * cos + dy * sin)
    )


class Interlevel(NamedTuple):
    """A band times its parent z with the phase doubled: child * conj(z)^2 / |z|."""

    real: Any
    imag: Any
    magnitude: Any
    power: Any


@inlined
def interlevel(
    image: int,
    band: int,
    at: int,
    children: ComplexArray,
    parents: ComplexArray,
    parent_magnitudes: FloatArray,
) -> Interlevel:
    child, parent = children[image, band, at], parents[image, band, at]
    length = parent_magnitudes[image, band, at]
    x = (parent.real * parent.real - parent.imag * parent.imag) / length
    y = (parent.real + parent.real) * parent.imag / length
    power = (child.real * child.real + child.imag * child.imag) * length * length
    return Interlevel(
        real=child.real * x + child.imag * y,
        imag=child.imag * x - child.real * y,
        magnitude=np.sqrt(power),
        power=power,
    )
