"""Means of local measures of one octave's bands: the loops under the features.

Planes are flat, (n, k, pixels), unless a kernel needs neighbours. Sums run in the
images' precision over short blocks, and in double between blocks.
"""

import numpy as np

from sklilp._jit import kernel
from sklilp._typing import ComplexArray, FloatArray, IntArray

_BLOCK = 2048  # pixels


@kernel(inline="always")
def _block(start: int, size: int) -> range:
    # Unsigned indices spare numba the test for negative ones, which stops SIMD.
    return range(np.uintp(start), np.uintp(min(start + _BLOCK, size)))


@kernel
def power_spectra(spectra: ComplexArray) -> ComplexArray:
    """Return ``spectra * conj(spectra)``."""
    out = np.empty_like(spectra)
    source, target = spectra.ravel(), out.ravel()
    for p in range(len(source)):
        z = source[p]
        target[p] = z.real * z.real + z.imag * z.imag
    return out


@kernel
def floored_magnitudes(bands: ComplexArray, floor: float) -> FloatArray:
    """Return ``hypot(abs(bands), floor)``."""
    out = np.empty(bands.shape, bands.real.dtype)
    least, source, target = out.dtype.type(floor * floor), bands.ravel(), out.ravel()
    for p in range(len(source)):
        z = source[p]
        target[p] = np.sqrt(z.real * z.real + z.imag * z.imag + least)
    return out


@kernel
def orientation_field(magnitudes: FloatArray, doubled: FloatArray) -> FloatArray:
    """Return (n, 3, pixels): the magnitudes' total, and their resultant's x and y.

    In the resultant each band points at twice its angle, whose cosine and sine are
    `doubled` (2, k), so that crossing bands cancel.
    """
    n, n_bands, size = magnitudes.shape
    field = np.empty((n, 3, size), magnitudes.dtype)
    for i in range(n):
        for start in range(0, size, _BLOCK):
            for p in _block(start, size):
                field[i, 0, p] = field[i, 1, p] = magnitudes[i, 0, p]
                field[i, 2, p] = 0
            for k in range(1, n_bands):
                cos, sin = doubled[0, k], doubled[1, k]
                for p in _block(start, size):
                    length = magnitudes[i, k, p]
                    field[i, 0, p] += length
                    field[i, 1, p] += length * cos
                    field[i, 2, p] += length * sin
    return field


@kernel
def field_means(field: FloatArray) -> FloatArray:
    """Return (n, 5): means of the total t, |t - mean|, t^2, the resultant r and r/t."""
    n, _, size = field.shape
    precision = field.dtype.type
    means = np.zeros((n, 5))
    for i in range(n):
        for start in range(0, size, _BLOCK):
            total = precision(0)
            for p in _block(start, size):
                total += field[i, 0, p]
            means[i, 0] += total / size
        mean = precision(means[i, 0])
        for start in range(0, size, _BLOCK):
            deviation = square = resultant = share = precision(0)
            for p in _block(start, size):
                t, x, y = field[i, 0, p], field[i, 1, p], field[i, 2, p]
                r = np.sqrt(x * x + y * y)
                deviation += abs(t - mean)
                square += t * t
                resultant += r
                share += r / t
            for j, part in enumerate((deviation, square, resultant, share)):
                means[i, j + 1] += part / size
    return means


@kernel
def ridge_means(bands: ComplexArray, field: FloatArray) -> FloatArray:
    """Return (n,): the mean of the even responses' sum times the magnitudes' total."""
    n, n_bands, size = bands.shape
    means = np.zeros(n)
    for i in range(n):
        for start in range(0, size, _BLOCK):
            for k in range(n_bands):
                total = field.dtype.type(0)
                for p in _block(start, size):
                    total += bands[i, k, p].real * field[i, 0, p]
                means[i] += total / size
    return means


@kernel
def blur_and_pick(planes: FloatArray, rows: IntArray, cols: IntArray) -> FloatArray:
    """Blur planes (n, k, h, w) by [1, 2, 1] / 4 both ways, at some rows and columns."""
    n, n_bands, height, width = planes.shape
    out = np.empty((n, n_bands, len(rows), len(cols)), planes.dtype)
    line = np.empty(width + 2, planes.dtype)
    two, sixteenth = planes.dtype.type(2), planes.dtype.type(1 / 16)
    for i in range(n):
        for k in range(n_bands):
            for r, row in enumerate(rows):
                above, below = row - 1, row + 1 - height  # Negative indices wrap.
                for col in range(width):
                    sides = planes[i, k, above, col] + planes[i, k, below, col]
                    line[col + 1] = (sides + two * planes[i, k, row, col]) * sixteenth
                line[0], line[width + 1] = line[width], line[1]
                for c in range(len(cols)):
                    left, centre = np.uintp(cols[c]), np.uintp(cols[c] + 1)
                    sides = line[left] + line[np.uintp(cols[c] + 2)]
                    out[i, k, r, c] = sides + two * line[centre]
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
                    falling, rising = (
                        right[q + down] - here[q],
                        right[q] - here[q + down],
                    )
                    dx, dy = falling + rising, falling - rising
                    total += here[q]
                    along += abs(dy * cos - dx * sin)
                    across += abs(dx * cos + dy * sin)
                means[i, 0, k] += total / size
                means[i, 1, k] += along / (2 * size)
                means[i, 2, k] += across / (2 * size)
    return means


@kernel
def alignment_means(child: FloatArray, parent: FloatArray) -> FloatArray:
    """Return (n, 2): the mean dot product of two resultants, and of their lengths."""
    n, _, size = parent.shape
    means = np.zeros((n, 2))
    for i in range(n):
        for start in range(0, size, _BLOCK):
            dot = lengths = parent.dtype.type(0)
            for p in _block(start, size):
                x, y = child[i, 1, p], child[i, 2, p]
                u, v = parent[i, 1, p], parent[i, 2, p]
                dot += x * u + y * v
                lengths += np.sqrt((x * x + y * y) * (u * u + v * v))
            means[i, 0] += dot / size
            means[i, 1] += lengths / size
    return means


@kernel
def interlevel_means(
    children: ComplexArray, parents: ComplexArray, lengths: FloatArray
) -> FloatArray:
    """Return (n, 3, k): the means of Re, Im and abs of ``child * conj(z)**2 / |z|``.

    `lengths` are the floored magnitudes of the parents z.
    """
    n, n_bands, size = parents.shape
    means = np.zeros((n, 3, n_bands))
    for i in range(n):
        for k in range(n_bands):
            for start in range(0, size, _BLOCK):
                real = imag = weight = lengths.dtype.type(0)
                for p in _block(start, size):
                    c, z, length = children[i, k, p], parents[i, k, p], lengths[i, k, p]
                    x = (z.real * z.real - z.imag * z.imag) / length
                    y = (z.real + z.real) * z.imag / length
                    real += c.real * x + c.imag * y
                    imag += c.imag * x - c.real * y
                    weight += np.sqrt(c.real * c.real + c.imag * c.imag) * length
                for j, part in enumerate((real, imag, weight)):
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
