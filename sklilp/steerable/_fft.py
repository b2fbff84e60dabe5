"""Masks a spectrum, pads it with zeros and inverts it, in one step.

Most of the pyramid's time goes here. A general FFT must be handed the product in full,
and transforms its zeros too. This one applies the mask as it reads, skips empty
columns, and takes eight lines through each butterfly together. The algorithm is Cooley
and Tukey's mixed-radix decimation in time.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from sklilp._jit import kernel
from sklilp._lanes import LANES, load, store, times, times_j, transpose, weigh
from sklilp._typing import ComplexArray, FloatArray, IntArray

# How to transform along one axis: the radix of each stage, the slot in which each given
# frequency waits for the first stage, and the roots of unity.
_Plan = tuple[IntArray, IntArray, ComplexArray]


def filter_spectra(
    spectra: ComplexArray,
    masks: FloatArray,
    shape: tuple[int, ...] | None = None,
    gain: complex = 1,
) -> ComplexArray:
    """Return ``gain * ifft2(spectrum * mask)`` for every spectrum and every mask.

    `spectra` is (n, h, w) and `masks` is real and (k, h, w), both in the order of
    `numpy.fft`. The result is (n, k, h, w), or (n, k, *shape) for a larger `shape`,
    to which the products are padded with zeros at the high frequencies.
    """
    n, height, width = spectra.shape
    rows, cols = shape or (height, width)
    dtype = spectra.dtype
    out = np.empty((n, len(masks), rows, cols), dtype)
    strips = np.empty((-(-rows // LANES) * -(-width // LANES) * LANES, LANES), dtype)
    _filter(
        np.ascontiguousarray(spectra),
        np.ascontiguousarray(masks, spectra.real.dtype),
        dtype.type(gain / (rows * cols)),
        _plan(height, rows, dtype),
        _plan(width, cols, dtype),
        strips,
        out,
    )
    return out


@lru_cache(maxsize=128)
def _plan(given: int, size: int, dtype: np.dtype[Any]) -> _Plan:
    radices, rest = [], size
    for radix in (4, 2, *range(3, size + 1, 2)):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    slots = np.arange(size).reshape(radices).T.ravel()
    frequencies = np.fft.ifftshift(np.arange(given) - given // 2)
    roots = np.exp(2j * np.pi / size * np.arange(size)).astype(dtype)
    # The first stage needs no twiddles, which saves the most for a large radix.
    return np.array(radices[::-1], np.intp), slots[frequencies], roots


@kernel
def _filter(
    spectra: ComplexArray,
    masks: FloatArray,
    gain: complex,
    down: _Plan,
    across: _Plan,
    strips: ComplexArray,
    out: ComplexArray,
) -> None:
    """Transform down the columns into `strips` of LANES rows, then along each strip."""
    height, width = spectra.shape[1:]
    rows, cols = out.shape[2:]
    pitch = -(-width // LANES) * LANES
    down_radices, down_slots, down_roots = down
    across_radices, across_slots, across_roots = across
    work = np.zeros((max(rows, cols) + LANES, LANES), out.dtype)
    spare = np.zeros((max(rows, cols) + LANES, LANES), out.dtype)
    for k in range(len(masks)):
        mask = masks[k]
        live = _live_columns(mask)
        for i in range(len(spectra)):
            spectrum, image = spectra[i], out[i, k]
            for col in live[::LANES]:
                if rows > height or col + LANES > width:
                    _clear(work, rows)
                if col + LANES <= width:
                    for row in range(height):
                        masked = weigh(load(spectrum, row, col), mask, row, col)
                        store(work, down_slots[row], 0, times(masked, gain))
                else:
                    for row in range(height):
                        for j in range(col, width):
                            value = spectrum[row, j] * mask[row, j] * gain
                            work[down_slots[row], j - col] = value
                _transform(work, down_radices, down_roots, spare)
                for row in range(0, rows, LANES):
                    transpose(work, row, strips, row // LANES * pitch + col, 0)

            for row in range(0, rows, LANES):
                if len(live) < cols:
                    _clear(work, cols)
                for col in live:
                    line = load(strips, row // LANES * pitch + col, 0)
                    store(work, across_slots[col], 0, line)
                _transform(work, across_radices, across_roots, spare)
                in_blocks = cols - cols % LANES if row + LANES <= rows else 0
                for col in range(0, in_blocks, LANES):
                    transpose(work, col, image, row, col)
                if in_blocks < cols:
                    for lane in range(min(LANES, rows - row)):
                        for col in range(in_blocks, cols):
                            image[row + lane, col] = work[col, lane]


@kernel
def _live_columns(mask: FloatArray) -> IntArray:
    """List the columns of every group of LANES in which the mask is not all zero."""
    height, width = mask.shape
    weights = np.zeros(width, mask.dtype)
    for row in range(height):
        for col in range(width):
            weights[col] += abs(mask[row, col])
    live, count = np.empty(width, np.intp), 0
    for start in range(0, width, LANES):
        total, size = 0.0, min(LANES, width - start)
        for lane in range(size):
            total += weights[start + lane]
            live[count + lane] = start + lane
        count += size if total else 0
    return live[:count]


@kernel(inline="always")
def _clear(work: ComplexArray, size: int) -> None:
    for row in range(size):
        for lane in range(LANES):
            work[row, lane] = 0


@kernel
def _transform(
    work: ComplexArray, radices: IntArray, roots: ComplexArray, spare: ComplexArray
) -> None:
    """Invert in place the columns of `work`, whose rows are digit-reversed."""
    span = 1
    for radix in radices:
        if radix == 4:
            _radix_four(work, span, roots)
        elif radix == 2:
            _radix_two(work, span, roots)
        else:
            _radix_odd(work, span, roots, radix, spare)
        span *= radix


@kernel(inline="always")
def _radix_two(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks = len(roots) // (2 * span)
    for block in range(blocks):
        for j in range(span):
            i = 2 * span * block + j
            a, b = load(work, i, 0), times(load(work, i + span, 0), roots[j * blocks])
            store(work, i, 0, a + b)
            store(work, i + span, 0, a - b)


@kernel(inline="always")
def _radix_four(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks = len(roots) // (4 * span)
    for block in range(blocks):
        for j in range(span):
            i = 4 * span * block + j
            a, b = load(work, i, 0), load(work, i + span, 0)
            c, d = load(work, i + 2 * span, 0), load(work, i + 3 * span, 0)
            if j:
                b = times(b, roots[np.uintp(j * blocks)])
                c = times(c, roots[np.uintp(2 * j * blocks)])
                d = times(d, roots[np.uintp(3 * j * blocks)])
            a, b, c, d = a + c, b + d, a - c, times_j(b - d)
            store(work, i, 0, a + b)
            store(work, i + span, 0, c + d)
            store(work, i + 2 * span, 0, a - b)
            store(work, i + 3 * span, 0, c - d)


@kernel(inline="always")
def _radix_odd(
    work: ComplexArray, span: int, roots: ComplexArray, radix: int, spare: ComplexArray
) -> None:
    """Do a direct DFT, in which inputs q and -q share a cosine and a sine."""
    size = len(roots)
    blocks, turn = size // (radix * span), size // radix
    for block in range(blocks):
        for j in range(span):
            i = radix * span * block + j
            first = total = load(work, i, 0)
            for q in range(1, radix // 2 + 1):
                a = load(work, i + q * span, 0)
                b = load(work, i + (radix - q) * span, 0)
                if j:
                    a = times(a, roots[q * j * blocks])
                    b = times(b, roots[(radix - q) * j * blocks])
                store(spare, 2 * q - 1, 0, a + b)
                store(spare, 2 * q, 0, times_j(a - b))
                total = total + a + b
            store(work, i, 0, total)
            for k in range(1, radix // 2 + 1):
                even, odd, angle = first, first - first, 0
                for q in range(1, radix // 2 + 1):
                    angle += k * turn
                    angle -= size * (angle >= size)
                    root = roots[np.uintp(angle)]
                    even = even + times(load(spare, 2 * q - 1, 0), root.real)
                    odd = odd + times(load(spare, 2 * q, 0), root.imag)
                store(work, i + k * span, 0, even + odd)
                store(work, i + (radix - k) * span, 0, even - odd)
