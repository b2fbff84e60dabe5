"""Means of local measures of one octave's bands: the loops under the features.

Planes are flat, (n, k, pixels), unless a kernel needs neighbours. Sums run in the
images' precision over short blocks, and in double between blocks.
"""

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel

_BLOCK = 2048  # pixels
_SHORT_BLOCK = 256


@kernel(inline="always")
def _block(start: int, size: int) -> range:
    # Unsigned indices spare numba the test for negative ones, which stops SIMD.
    return range(np.uintp(start), np.uintp(min(start + _BLOCK, size)))


@kernel
def autocovariances(
    spectra: ComplexArray, weights: FloatArray, down: FloatArray, across: FloatArray
) -> FloatArray:
    """Return (n, dy, dx): a few lags of the inverse DFT of ``weights * |spectra|^2``.

    `down` (2, n_dy, h) and `across` (2, n_dx, w) hold each lag's cosine and sine. The
    power is even, so half its rows are enough.
    """
    n, height, width = spectra.shape
    precision = weights.dtype.type
    power = np.empty(width, precision)
    sums = np.empty((2, down.shape[1], width), precision)
    out = np.empty((n, down.shape[1], across.shape[1]))
    for i in range(n):
        sums.fill(0)
        for row in range(height // 2 + 1):
            twins = precision(2 if 0 < 2 * row < height else 1)
            for col in range(width):
                z = spectra[i, row, col]
                power[col] = (z.real * z.real + z.imag * z.imag) * weights[row, col]
            for dy in range(down.shape[1]):
                cos, sin = twins * down[0, dy, row], twins * down[1, dy, row]
                for col in range(width):
                    sums[0, dy, col] += cos * power[col]
                    sums[1, dy, col] += sin * power[col]
        for dy in range(down.shape[1]):
            for dx in range(across.shape[1]):
                total = precision(0)
                for col in range(width):
                    total += sums[0, dy, col] * across[0, dx, col]
                    total -= sums[1, dy, col] * across[1, dx, col]
                out[i, dy, dx] = total / (height * width)
    return out


@kernel
def combine_bands(
    bands: ComplexArray, doubled: FloatArray, floor: float
) -> tuple[FloatArray, FloatArray]:
    """Return the magnitudes ``hypot(abs(bands), floor)``, and six means (n, 6).

    They are of t, t^2, r, r / t, e t and |t - mean t|. At each pixel, t is the total of
    the magnitudes, e that of the even filters' responses, and r the length of the
    magnitudes' resultant. In it each band points at twice its angle, whose cosine and
    sine are `doubled` (2, k), so that crossing bands cancel.
    """
    n, n_bands, size = bands.shape
    precision = doubled.dtype.type
    least = precision(floor * floor)
    magnitudes, totals = np.empty(bands.shape, precision), np.empty(size, precision)
    sums = np.empty((4, _SHORT_BLOCK), precision)  # stays in the fastest cache
    means = np.zeros((n, 6))
    for i in range(n):
        for start in range(0, size, _SHORT_BLOCK):
            at, count = np.uintp(start), np.uintp(min(_SHORT_BLOCK, size - start))
            sums.fill(0)
            for k in range(n_bands):
                for p in range(count):
                    re, im = bands[i, k, at + p].real, bands[i, k, at + p].imag
                    magnitudes[i, k, at + p] = np.sqrt(re * re + im * im + least)
                    sums[3, p] += re
                cos, sin = doubled[0, k], doubled[1, k]
                for p in range(count):
                    length = magnitudes[i, k, at + p]
                    sums[0, p] += length
                    sums[1, p] += length * cos
                    sums[2, p] += length * sin

            total = square = resultant = share = ridge = precision(0)
            for p in range(count):
                t, x, y, e = sums[0, p], sums[1, p], sums[2, p], sums[3, p]
                r = np.sqrt(x * x + y * y)
                totals[at + p] = t
                total += t
                square += t * t
                resultant += r
                share += r / t
                ridge += e * t
            for j, part in enumerate((total, square, resultant, share, ridge)):
                means[i, j] += part / size

        mean = precision(means[i, 0])
        for start in range(0, size, _BLOCK):
            deviation = precision(0)
            for p in _block(start, size):
                deviation += abs(totals[p] - mean)
            means[i, 5] += deviation / size
    return magnitudes, means


@kernel
def resultant_means(magnitudes: FloatArray, doubled: FloatArray) -> FloatArray:
    """Return (n,): the mean length of the resultant that `combine_bands` describes."""
    n, n_bands, size = magnitudes.shape
    means = np.zeros(n)
    for i in range(n):
        for p in range(size):
            x = y = doubled.dtype.type(0)
            for k in range(n_bands):
                x += magnitudes[i, k, p] * doubled[0, k]
                y += magnitudes[i, k, p] * doubled[1, k]
            means[i] += np.sqrt(x * x + y * y) / size
    return means


@kernel
def every_second(planes: ComplexArray) -> ComplexArray:
    """Return a copy of ``planes[:, :, ::2, ::2]``, for even sides."""
    n, count, height, width = planes.shape
    out = np.empty((n, count, height // 2, width // 2), planes.dtype)
    for i in range(n):
        for k in range(count):
            for row in range(height // 2):
                for col in range(np.uintp(width // 2)):
                    out[i, k, row, col] = planes[i, k, 2 * row, col + col]
    return out


@kernel
def blur_and_pick(planes: FloatArray, rows: IntArray, cols: IntArray) -> FloatArray:
    """Blur planes (n, k, h, w) by [1, 2, 1] / 4 both ways, at some rows and columns."""
    n, n_bands, height, width = planes.shape
    out = np.empty((n, n_bands, len(rows), len(cols)), planes.dtype)
    line, blurred = np.empty(width + 2, planes.dtype), np.empty(width, planes.dtype)
    two, sixteenth = planes.dtype.type(2), planes.dtype.type(1 / 16)
    for i in range(n):
        for k in range(n_bands):
            for r, row in enumerate(rows):
                above, below = row - 1, row + 1 - height  # Negative indices wrap.
                for col in range(width):
                    sides = planes[i, k, above, col] + planes[i, k, below, col]
                    line[col + 1] = (sides + two * planes[i, k, row, col]) * sixteenth
                line[0], line[width + 1] = line[width], line[1]
                for col in range(width):
                    blurred[col] = line[col] + two * line[col + 1] + line[col + 2]
                for c in range(len(cols)):
                    out[i, k, r, c] = blurred[np.uintp(cols[c])]
    return out


@kernel
def slope_means(planes: FloatArray, normals: FloatArray) -> FloatArray:
    """Return (n, 3, k): the mean of each plane, and of its |slope| along and across.

    `normals` (2, k) holds the cosine and sine of the direction across each band's
    lines. Slopes are taken over squares of 2x2 pixels, which wrap around.
    """
    n, n_bands, height, width = planes.shape
    size, precision = height * width, planes.dtype.type
    here, right = np.empty(size + width, precision), np.empty(size + width, precision)
    down = np.uintp(width)
    means = np.zeros((n, 3, n_bands))
    for i in range(n):
        for k in range(n_bands):
            plane = planes[i, k].ravel()
            for p in range(size):
                here[p] = plane[p]
            for p in range(size - 1):
                right[p] = plane[p + 1]
            for p in range(0, size, width):
                right[p + width - 1] = plane[p]
            for p in range(width):
                here[size + p], right[size + p] = here[p], right[p]

            cos, sin = normals[0, k], normals[1, k]
            for start in range(0, size, _BLOCK):
                total = along = across = precision(0)
                for q in _block(start, size):
                    falling = right[q + down] - here[q]
                    rising = right[q] - here[q + down]
                    dx, dy = falling + rising, falling - rising
                    total += here[q]
                    along += abs(dy * cos - dx * sin)
                    across += abs(dx * cos + dy * sin)
                means[i, 0, k] += total / size
                means[i, 1, k] += along / (2 * size)
                means[i, 2, k] += across / (2 * size)
    return means


@kernel
def interlevel_means(
    children: ComplexArray, parents: ComplexArray, lengths: FloatArray
) -> FloatArray:
    """Return (n, 4, k): the means of Re, Im, abs and abs^2 of an interlevel product.

    It is ``child * conj(z)**2 / |z|``, for parents z with the floored `lengths`.
    """
    n, n_bands, size = parents.shape
    means = np.zeros((n, 4, n_bands))
    for i in range(n):
        for k in range(n_bands):
            for start in range(0, size, _BLOCK):
                real = imag = weight = square = lengths.dtype.type(0)
                for p in _block(start, size):
                    c, z, length = children[i, k, p], parents[i, k, p], lengths[i, k, p]
                    x = (z.real * z.real - z.imag * z.imag) / length
                    y = (z.real + z.real) * z.imag / length
                    real += c.real * x + c.imag * y
                    imag += c.imag * x - c.real * y
                    power = (c.real * c.real + c.imag * c.imag) * length * length
                    weight += np.sqrt(power)
                    square += power
                for j, part in enumerate((real, imag, weight, square)):
                    means[i, j, k] += part / size
    return means


@kernel
def tail_means(pixels: FloatArray) -> FloatArray:
    """Return (n, 4): the means of |x| and x^2, and of x^8 above and below 0."""
    n, size = pixels.shape
    zero = pixels.dtype.type(0)
    means = np.zeros((n, 4))
    for i in range(n):
        for start in range(0, size, _BLOCK):
            first = second = above = below = zero
            for p in _block(start, size):
                x = pixels[i, p]
                # The floor keeps out subnormal numbers, which are very slow.
                square = max(x * x, pixels.dtype.type(1e-9))
                eighth = (square * square) * (square * square)
                first += abs(x)
                second += x * x
                above += eighth if x > zero else zero
                below += eighth if x < zero else zero
            for j, part in enumerate((first, second, above, below)):
                means[i, j] += part / size
    return means
