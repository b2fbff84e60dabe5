"""Means of products of pyramid coefficients: the loops under the joint statistics.

Sums run in the images' precision over short blocks, and in double between blocks.
"""

import numpy as np

from sklilp._jit import kernel
from sklilp._typing import ComplexArray, FloatArray

_BLOCK = 2048  # pixels


def autocorrelate(planes: FloatArray, neighborhood: int) -> FloatArray:
    """Return the mean of ``x[row, col] * x[row + dy, col + dx]``, wrapping around.

    `planes` is (..., h, w), and the result (..., n_lags) in the order of `lags`.
    """
    reach = neighborhood // 2
    stack = planes.reshape(-1, *planes.shape[-2:])
    sums = np.zeros((len(stack), reach + 1, neighborhood))
    _add_lagged_products(stack, sums)
    return sums.reshape(*planes.shape[:-2], -1)[..., reach:] / stack[0].size


def correlate(planes: FloatArray) -> FloatArray:
    """Return the mean product (n, k, k) of each pair of flat planes (n, k, pixels)."""
    n, k, size = planes.shape
    sums = np.zeros((n, k, k))
    _add_pair_products(planes.reshape(n, -1), sums)
    return sums / size


@kernel
def standardize(images: FloatArray, mean: FloatArray, gain: FloatArray) -> FloatArray:
    """Return ``(image - mean) * gain`` for flat images (n, pixels)."""
    out = np.empty_like(images)
    for i in range(len(images)):
        centre, factor = mean[i], gain[i]
        for p in range(images.shape[1]):
            out[i, p] = (images[i, p] - centre) * factor
    return out


@kernel
def moments_of(planes: FloatArray, floor: FloatArray, ddof: int) -> FloatArray:
    """Return the variance, skew and kurtosis (3, n) of flat planes with mean 0."""
    n, size = planes.shape
    zero = planes.dtype.type(0)
    out = np.empty((3, n))
    for i in range(n):
        second = third = fourth = 0.0
        for start in range(0, size, _BLOCK):
            two = three = four = zero
            for p in range(np.uintp(start), np.uintp(min(start + _BLOCK, size))):
                square = planes[i, p] * planes[i, p]
                two += square
                three += square * planes[i, p]
                four += square * square
            second, third, fourth = (
                second + float(two),
                third + float(three),
                fourth + float(four),
            )
        variance = second / (size - ddof)
        has_content = variance > floor[i]
        out[0, i] = variance
        out[1, i] = third / size / (variance * np.sqrt(variance)) if has_content else 0
        out[2, i] = fourth / size / (variance * variance) if has_content else 3
    return out


@kernel
def add_highpass_power(
    spectra: ComplexArray, lowpass: FloatArray, sums: FloatArray
) -> None:
    """Add to `sums` (n,) the power of spectra (n, h, w) that `lowpass` takes away."""
    one = lowpass.dtype.type(1)
    for i in range(len(spectra)):
        for row in range(spectra.shape[1]):
            total = one - one
            for col in range(spectra.shape[2]):
                z = spectra[i, row, col]
                total += (z.real * z.real + z.imag * z.imag) * (one - lowpass[row, col])
            sums[i] += total


@kernel
def split_bands(
    bands: ComplexArray, first: int, magnitudes: FloatArray, reals: FloatArray
) -> None:
    """Write flat bands' mean-removed magnitudes and real parts, from `first` on."""
    n, n_bands, size = bands.shape
    precision = reals.dtype.type
    for i in range(n):
        for k in range(n_bands):
            band = bands[i, k]
            magnitude, real = magnitudes[i, first + k], reals[i, first + k]
            total = 0.0
            for start in range(0, size, _BLOCK):
                part = precision(0)
                for p in range(np.uintp(start), np.uintp(min(start + _BLOCK, size))):
                    z = band[p]
                    length = np.sqrt(z.real * z.real + z.imag * z.imag)
                    magnitude[p], real[p] = length, z.real
                    part += length
                total += float(part)
            mean = precision(total / size)
            for p in range(size):
                magnitude[p] -= mean


@kernel
def add_parent_products(
    magnitudes: FloatArray,
    reals: FloatArray,
    parents: ComplexArray,
    first: int,
    sums: FloatArray,
) -> None:
    """Add up children (n, k, pixels) times the parents from orientation `first` on.

    ``sums[i, k, :, j]`` gets magnitude k times that of parent j, and real part k times
    the real and the imaginary part of ``-conj(p)**2 / |p|``, parent j's phase doubled.
    """
    n, n_bands, size = reals.shape
    zero, tiny = reals.dtype.type(0), reals.dtype.type(1e-30)
    for i in range(n):
        for start in range(0, size, _BLOCK):
            for j in range(parents.shape[1]):
                for k0 in range(0, n_bands, 4):  # Four children share one square root.
                    k1, k2, k3 = _next_three(k0, n_bands)
                    m0 = m1 = m2 = m3 = x0 = x1 = x2 = x3 = y0 = y1 = y2 = y3 = zero
                    for p in range(
                        np.uintp(start), np.uintp(min(start + _BLOCK, size))
                    ):
                        re, im = parents[i, j, p].real, parents[i, j, p].imag
                        length = np.sqrt(re * re + im * im)
                        x = (im * im - re * re) / (length + tiny)
                        y = (re + re) * im / (length + tiny)
                        m0 += magnitudes[i, k0, p] * length
                        m1 += magnitudes[i, k1, p] * length
                        m2 += magnitudes[i, k2, p] * length
                        m3 += magnitudes[i, k3, p] * length
                        a, b = reals[i, k0, p], reals[i, k1, p]
                        c, d = reals[i, k2, p], reals[i, k3, p]
                        x0, x1, x2, x3 = x0 + a * x, x1 + b * x, x2 + c * x, x3 + d * x
                        y0, y1, y2, y3 = y0 + a * y, y1 + b * y, y2 + c * y, y3 + d * y
                    found = (m0, m1, m2, m3), (x0, x1, x2, x3), (y0, y1, y2, y3)
                    for k in range(min(4, n_bands - k0)):
                        for kind in range(3):
                            sums[i, k0 + k, kind, first + j] += found[kind][k]


@kernel
def _add_pair_products(planes: FloatArray, sums: FloatArray) -> None:
    size = planes.shape[1] // sums.shape[1]
    for i in range(len(planes)):
        for start in range(0, size, _BLOCK):
            length = min(_BLOCK, size - start)
            _add_products(planes[i], size, planes[i], size, start, length, sums[i])


@kernel
def _add_lagged_products(planes: FloatArray, sums: FloatArray) -> None:
    """Add to `sums` (n, dy, dx), a strip of rows at a time.

    With a margin on each row, a lag is one offset in a flat array. `above` gives the
    pixel dy higher and has zeros in its margins; `beside` wraps around into its own.
    """
    n, height, width = planes.shape
    reach = sums.shape[1] - 1
    pitch = width + 2 * reach
    strip = min(height, max(16, 3 * _BLOCK // pitch))
    above = np.zeros((strip + reach) * pitch, planes.dtype)
    beside = np.zeros((strip + reach + 1) * pitch, planes.dtype)
    for i in range(n):
        for top in range(0, height, strip):
            rows = min(strip, height - top)
            source = (top - reach) % height
            for row in range(rows + reach):
                at, inside = np.uintp(row * pitch), np.uintp(row * pitch + reach)
                for col in range(np.uintp(width)):
                    above[at + col] = beside[inside + col] = planes[i, source, col]
                source = source + 1 if source + 1 < height else 0
            for j in range(reach):
                left, right = reach - 1 - j, reach + width + j
                for line in range(reach * pitch, (rows + reach) * pitch, pitch):
                    beside[np.uintp(line + left)] = beside[
                        np.uintp(line + left + width)
                    ]
                    beside[np.uintp(line + right)] = beside[
                        np.uintp(line + right - width)
                    ]
            _add_products(
                above, -pitch, beside, 1, reach * pitch, rows * pitch, sums[i]
            )


@kernel
def _add_products(
    a: FloatArray,
    a_step: int,
    b: FloatArray,
    b_step: int,
    start: int,
    length: int,
    sums: FloatArray,
) -> None:
    """Add ``a[p + i * a_step] * b[p + j * b_step]`` over a run of p to ``sums[i, j]``.

    Four i and two j at a time keep the multipliers busier than the memory.
    """
    n_a, n_b = sums.shape
    zero = a.dtype.type(0)
    for i in range(0, n_a, 4):
        i1, i2, i3 = _next_three(i, n_a)
        a0, a1 = np.uintp(start + i * a_step), np.uintp(start + i1 * a_step)
        a2, a3 = np.uintp(start + i2 * a_step), np.uintp(start + i3 * a_step)
        for j in range(0, n_b, 2):
            b0 = np.uintp(start + j * b_step)
            b1 = np.uintp(start + min(j + 1, n_b - 1) * b_step)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = zero
            for p in range(np.uintp(length)):
                w, x, y, z = a[a0 + p], a[a1 + p], a[a2 + p], a[a3 + p]
                u, v = b[b0 + p], b[b1 + p]
                s0, s1, s2, s3 = s0 + w * u, s1 + x * u, s2 + y * u, s3 + z * u
                t0, t1, t2, t3 = t0 + w * v, t1 + x * v, t2 + y * v, t3 + z * v
            found = (s0, t0), (s1, t1), (s2, t2), (s3, t3)
            for row in range(min(4, n_a - i)):
                for col in range(min(2, n_b - j)):
                    sums[i + row, j + col] += found[row][col]


@kernel(inline="always")
def _next_three(index: int, count: int) -> tuple[int, int, int]:
    """Return the three indices after `index`, repeating the last valid one."""
    last = count - 1
    return min(index + 1, last), min(index + 2, last), min(index + 3, last)
