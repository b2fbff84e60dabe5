"""Compiled means over positions, from which the features are made.

Each kernel takes one level of n images. Positions are flattened, so that every loop
is long enough to vectorise, and ``real(...)`` keeps Python's doubles out of
single-precision sums.
"""

import numpy as np

from sklilp._core import FloatArray, kernel


@kernel
def means_and_variances(planes: FloatArray) -> FloatArray:
    """Return (2, n) in double precision, without a copy of the (n, size) planes."""
    moments = np.empty((2, len(planes)))
    size = planes.shape[1]
    for n in range(len(planes)):
        origin = np.float64(planes[n, 0])  # A large offset would swamp the variance.
        first = second = 0.0
        for k in range(size):
            deviation = planes[n, k] - origin
            first += deviation
            second += deviation * deviation
        moments[0, n] = origin + first / size
        moments[1, n] = (second - first * first / size) / size
    return moments


@kernel
def to_polar(
    pairs: FloatArray, h: int, w: int, gain: float, floor: float
) -> FloatArray:
    """Return the magnitude, cosine and sine (3, n, 6, h * w) of cropped subbands.

    `pairs` holds (real, imaginary) pairs. Below `floor`, magnitudes level out and
    cosines and sines fade to 0, so that rounding noise has no phase.
    """
    real = pairs.dtype.type
    polar = np.empty((3, len(pairs), 6, h * w), pairs.dtype)
    for n in range(len(pairs)):
        for b in range(6):
            magnitude, cos, sin = polar[0, n, b], polar[1, n, b], polar[2, n, b]
            for i in range(h):
                row, xs, ys = pairs[n, b, i], cos[i * w :], sin[i * w :]
                for j in range(w):
                    xs[j], ys[j] = row[2 * j], row[2 * j + 1]
            for k in range(h * w):
                x, y = real(gain) * cos[k], real(gain) * sin[k]
                m = np.sqrt(x * x + y * y + real(floor * floor))
                magnitude[k], cos[k], sin[k] = m, x / m, y / m
    return polar


@kernel
def contrast_means(contrast: FloatArray, product: FloatArray) -> FloatArray:
    """Return (5, n): the means of 1 / c, c, c^4, f and f^2.

    c is the local `contrast` and f = c^2 / (c^2 + `product`), which is about the
    child's share of the child's and the parent's magnitudes.
    """
    real = contrast.dtype.type
    size = contrast.shape[1]
    means = np.empty((5, len(contrast)))
    for n in range(len(contrast)):
        inverse = first = fourth = share = share_squared = 0.0
        for k in range(size):
            c = contrast[n, k]
            f = c * c / (c * c + product[n, k])
            inverse += real(1) / c
            first += c
            fourth += (c * c) * (c * c)
            share += f
            share_squared += np.float64(f) * f
        for k, total in enumerate((inverse, first, fourth, share, share_squared)):
            means[k, n] = total / size
    return means


@kernel
def orientation_means(magnitudes: FloatArray, contrast: FloatArray) -> FloatArray:
    """Return (6, n, 6): each subband's means of m, m / `contrast` and m m'.

    m is its magnitude, and m' is that of the subband 0, 30, 60 or 90 degrees on.
    """
    real = contrast.dtype.type
    size = contrast.shape[1]
    means = np.empty((6, len(contrast), 6))
    for n in range(len(contrast)):
        for b in range(6):
            m, m30 = magnitudes[n, b], magnitudes[n, (b + 1) % 6]
            m60, m90 = magnitudes[n, (b + 2) % 6], magnitudes[n, (b + 3) % 6]
            first = share = by0 = by30 = by60 = by90 = real(0)
            for k in range(size):
                first += m[k]
                share += m[k] / contrast[n, k]
                by0 += m[k] * m[k]
                by30 += m[k] * m30[k]
                by60 += m[k] * m60[k]
                by90 += m[k] * m90[k]
            for k, total in enumerate((first, share, by0, by30, by60, by90)):
                means[k, n, b] = total / size
    return means


@kernel
def phase_step_means(cos: FloatArray, sin: FloatArray, w: int) -> FloatArray:
    """Return (4, n, 6): the mean cosine and sine of the phase step down, then across.

    Each is 0 where no coefficient has a neighbour that way.
    """
    real = cos.dtype.type
    size = cos.shape[2]
    means = np.empty((4, len(cos), 6))
    for n in range(len(cos)):
        for b in range(6):
            x, y = cos[n, b], sin[n, b]
            for axis, lag in enumerate((w, 1)):
                u, v = x[lag:], y[lag:]
                step_cos = step_sin = real(0)
                count = size - lag
                for k in range(count):
                    step_cos += u[k] * x[k] + v[k] * y[k]
                    step_sin += v[k] * x[k] - u[k] * y[k]
                if axis == 1:  # Take back the steps from one row's end to the next row.
                    for k in range(w - 1, size - 1, w):
                        step_cos -= u[k] * x[k] + v[k] * y[k]
                        step_sin -= v[k] * x[k] - u[k] * y[k]
                        count -= 1
                means[2 * axis, n, b] = step_cos / max(count, 1)
                means[2 * axis + 1, n, b] = step_sin / max(count, 1)
    return means


@kernel
def product_means(
    magnitudes: FloatArray, cos: FloatArray, sin: FloatArray
) -> FloatArray:
    """Return (4, n, 6): the means of |chi|, |chi|^2, Im chi and cos 2 phase."""
    real = cos.dtype.type
    size = cos.shape[2]
    means = np.empty((4, len(cos), 6))
    for n in range(len(cos)):
        for b in range(6):
            m, x, y = magnitudes[n, b], cos[n, b], sin[n, b]
            first = second = ridge = doubled = real(0)
            for k in range(size):
                first += m[k]
                second += m[k] * m[k]
                ridge += m[k] * y[k]
                doubled += x[k] * x[k] - y[k] * y[k]
            for k, total in enumerate((first, second, ridge, doubled)):
                means[k, n, b] = total / size
    return means


@kernel
def shape_means(images: FloatArray, h: int, w: int, softness: FloatArray) -> FloatArray:
    """Return (9, n): the means of s^2, g, t, s, s^3, s g, s t, s^2 g and s^2 t.

    Each 3x3 patch of the top left `h` by `w` pixels is a mixture of a spot s (signed),
    a slope g and a saddle t (both squared). They are scaled so that s^2 + g + t nears
    1 where the patch's contrast is well above its image's `softness`.
    """
    real = images.dtype.type
    means = np.zeros((9, len(images)))
    for n in range(len(images)):
        floor = real(softness[n] ** 2)
        for i in range(h - 2):
            above, row, below = images[n, i], images[n, i + 1], images[n, i + 2]
            ss = g = t = s = sss = sg = st = ssg = sst = real(0)
            for j in range(w - 2):
                north, south, west, east = (
                    above[j + 1],
                    below[j + 1],
                    row[j],
                    row[j + 2],
                )
                plus = real(0.25) * (north + south - west - east)
                cross = real(0.125) * (
                    above[j] - above[j + 2] - below[j] + below[j + 2]
                )
                spot = row[j + 1] - real(0.25) * (north + south + west + east)
                slope = real(0.125) * ((south - north) ** 2 + (east - west) ** 2)
                saddle = real(0.5) * (plus**2 + cross**2)
                scale = real(1) / np.sqrt(spot**2 + slope + saddle + floor)
                spot, slope, saddle = spot * scale, slope * scale**2, saddle * scale**2
                ss += spot**2
                g += slope
                t += saddle
                s += spot
                sss += spot**2 * spot
                sg += spot * slope
                st += spot * saddle
                ssg += spot**2 * slope
                sst += spot**2 * saddle
            for k, total in enumerate((ss, g, t, s, sss, sg, st, ssg, sst)):
                means[k, n] += total * (1 / ((h - 2) * (w - 2)))
    return means
