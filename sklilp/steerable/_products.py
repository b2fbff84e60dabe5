"""Means of products of pyramid coefficients: the loops under the joint statistics.

Sums run in the images' precision over short blocks, and in double between blocks.
"""

import numpy as np

from sklilp._core import ComplexArray, FloatArray, IntArray, kernel

_BLOCK = 2048  # pixels
_SHORT_BLOCK = 1024
_STRIP = 2304  # Two of these fit the fastest cache, and one holds 32 rows of 64 pixels.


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


def cross_correlate(planes: FloatArray, pairs: list[tuple[int, int]]) -> FloatArray:
    """Return mean products (n, pairs, k, k) of pairs of groups (n, g, k, pixels)."""
    n, n_groups, k, size = planes.shape
    sums = np.zeros((n, len(pairs), k, k))
    _add_group_products(planes.reshape(n, n_groups, -1), np.array(pairs), sums)
    return sums / size


@kernel
def central_moments(planes: FloatArray, floor: FloatArray, ddof: int) -> FloatArray:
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
            second += float(two)
            third += float(three)
            fourth += float(four)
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


def parent_products(
    magnitudes: FloatArray, reals: FloatArray, parents: ComplexArray
) -> tuple[FloatArray, FloatArray]:
    """Return mean products of children (n, k, pixels) and parents p (n, j, pixels).

    The first, (n, k, j), are of the magnitudes times |p|. The second, (n, k, 2, j), are
    of the real parts times the real and the imaginary parts of ``-conj(p)**2 / |p|``.
    """
    n, k, size = reals.shape
    by_length = np.zeros((n, k, parents.shape[1]))
    by_phase = np.zeros((n, k, 2 * parents.shape[1]))
    _add_parent_products(magnitudes, reals, parents, by_length, by_phase)
    return by_length / size, by_phase.reshape(n, k, 2, -1) / size


@kernel(fastmath=True)  # for the processor's quick reciprocal square root
def _add_parent_products(
    magnitudes: FloatArray,
    reals: FloatArray,
    parents: ComplexArray,
    by_length: FloatArray,
    by_phase: FloatArray,
) -> None:
    n, n_parents, size = parents.shape
    one, tiny = reals.dtype.type(1), reals.dtype.type(1e-30)
    pitch = _SHORT_BLOCK + 16  # Rows a power of two apart would share cache sets.
    lengths = np.empty(n_parents * pitch, reals.dtype)
    doubled = np.empty(2 * n_parents * pitch, reals.dtype)
    for i in range(n):
        for start in range(0, size, _SHORT_BLOCK):
            at, count = np.uintp(start), min(_SHORT_BLOCK, size - start)
            for j in range(n_parents):
                x, y = np.uintp(j * pitch), np.uintp((n_parents + j) * pitch)
                for p in range(np.uintp(count)):
                    re, im = parents[i, j, at + p].real, parents[i, j, at + p].imag
                    power = re * re + im * im
                    inverse = one / np.sqrt(power + tiny)
                    lengths[x + p] = power * inverse
                    doubled[x + p] = (im * im - re * re) * inverse
                    doubled[y + p] = (re + re) * im * inverse
            children = magnitudes[i].ravel()[start:], reals[i].ravel()[start:]
            _add_products(
                children[0], size, lengths, pitch, np.intp(0), count, by_length[i]
            )
            _add_products(
                children[1], size, doubled, pitch, np.intp(0), count, by_phase[i]
            )


@kernel
def _add_pair_products(planes: FloatArray, sums: FloatArray) -> None:
    size = planes.shape[1] // sums.shape[1]
    for i in range(len(planes)):
        for start in range(0, size, _BLOCK):
            length = min(_BLOCK, size - start)
            _add_products(planes[i], size, planes[i], size, start, length, sums[i])


@kernel
def _add_group_products(groups: FloatArray, pairs: IntArray, sums: FloatArray) -> None:
    size = groups.shape[2] // sums.shape[2]
    for i in range(len(groups)):
        for start in range(0, size, _BLOCK):
            length = min(_BLOCK, size - start)
            for pair in range(len(pairs)):
                a, b = groups[i, pairs[pair, 0]], groups[i, pairs[pair, 1]]
                _add_products(a, size, b, size, start, length, sums[i, pair])


@kernel
def _add_lagged_products(planes: FloatArray, sums: FloatArray) -> None:
    """Add to `sums` (n, dy, dx), a strip of rows at a time.

    With a margin on each row, a lag is one offset in a flat array. `above` gives the
    pixel dy higher and has zeros in its margins; `beside` wraps around into its own.
    """
    n, height, width = planes.shape
    reach = sums.shape[1] - 1
    pitch = (width + 2 * reach + 7) // 8 * 8  # keeps the reads of `above` aligned
    strip = min(height, max(16, _STRIP // pitch))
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
            for j in range(reach):  # outwards, as a margin can be wider than the plane
                for line in range(reach * pitch, (rows + reach) * pitch, pitch):
                    left, right = line + reach - 1 - j, line + reach + width + j
                    beside[np.uintp(left)] = beside[np.uintp(left + width)]
                    beside[np.uintp(right)] = beside[np.uintp(right - width)]
            _add_products(
                above, -pitch, beside, np.intp(1), reach * pitch, rows * pitch, sums[i]
            )


@kernel(_nrt=False, no_cpython_wrapper=True)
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

    Four i and two or three j at a time keep the multipliers busier than the memory.
    """
    n_a, n_b = sums.shape
    zero = a.dtype.type(0)
    for i in range(0, n_a, 4):
        i1, i2, i3 = _next_three(i, n_a)
        a0, a1 = np.uintp(start + i * a_step), np.uintp(start + i1 * a_step)
        a2, a3 = np.uintp(start + i2 * a_step), np.uintp(start + i3 * a_step)
        j = 0
        while j < n_b:
            b0 = np.uintp(start + j * b_step)
            b1 = np.uintp(start + min(j + 1, n_b - 1) * b_step)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = r0 = r1 = r2 = r3 = zero
            taken = 3 if n_b - j == 3 or n_b - j > 4 else 2
            if taken == 2:
                for p in range(np.uintp(length)):
                    w, x, y, z = a[a0 + p], a[a1 + p], a[a2 + p], a[a3 + p]
                    u, v = b[b0 + p], b[b1 + p]
                    s0, s1, s2, s3 = s0 + w * u, s1 + x * u, s2 + y * u, s3 + z * u
                    t0, t1, t2, t3 = t0 + w * v, t1 + x * v, t2 + y * v, t3 + z * v
            else:
                b2 = np.uintp(start + (j + 2) * b_step)
                for p in range(np.uintp(length)):
                    u, v, q = b[b0 + p], b[b1 + p], b[b2 + p]
                    w = a[a0 + p]
                    s0, t0, r0 = s0 + w * u, t0 + w * v, r0 + w * q
                    w = a[a1 + p]
                    s1, t1, r1 = s1 + w * u, t1 + w * v, r1 + w * q
                    w = a[a2 + p]
                    s2, t2, r2 = s2 + w * u, t2 + w * v, r2 + w * q
                    w = a[a3 + p]
                    s3, t3, r3 = s3 + w * u, t3 + w * v, r3 + w * q
            found = (s0, t0, r0), (s1, t1, r1), (s2, t2, r2), (s3, t3, r3)
            for row in range(min(4, n_a - i)):
                for col in range(min(taken, n_b - j)):
                    sums[i + row, j + col] += found[row][col]
            j += taken


@kernel(inline="always")
def _next_three(index: int, count: int) -> tuple[int, int, int]:
    """Return the three indices after `index`, repeating the last valid one."""
    last = count - 1
    return min(index + 1, last), min(index + 2, last), min(index + 3, last)
