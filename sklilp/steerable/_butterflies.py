"""The loops under `_fft`: Cooley and Tukey's mixed-radix decimation in time.

A *line* is one row of a scratch array: the same sample of eight transforms, in planar
order, which go through each butterfly together.
"""

from typing import Any

import numpy as np

from sklilp._core import (
    LANES,
    ComplexArray,
    FloatArray,
    IntArray,
    kernel,
    load,
    quarter_turn,
    store,
    times,
    to_planar,
    transpose_real,
    turn,
    weigh,
)

# How to transform along one axis: the input that each place of the first stage reads
# (or -1 for padding), the radix of each stage, and the roots of unity.
Plan = tuple[IntArray, IntArray, ComplexArray]
# For a first stage of large radix: a chirp, its spectrum, and that spectrum's plan.
Chirp = tuple[ComplexArray, ComplexArray, Plan]

# For the steps of `masked_inverse`, which allocate nothing. Counting references to
# their arrays would take as long as a transform of 16 points.
_step = kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True)


@kernel
def masked_inverse(
    spectra: ComplexArray,
    masks: FloatArray,
    gain: complex,
    down: Plan,
    down_chirp: Chirp | None,
    across: Plan,
    across_chirp: Chirp | None,
    strips: ComplexArray,
    out: FloatArray,
) -> None:
    """Transform down the columns into `strips` of LANES rows, then along each strip.

    The input of each transform follows a line of zeros, which is its frequency -1.
    """
    height, width = spectra.shape[1:]
    rows, cols, out_width = len(down[0]), len(across[0]), out.shape[3]
    n_strips = -(-rows // LANES)
    pitch = len(strips) // n_strips
    masked = np.zeros((1 + height, LANES), strips.dtype)
    work = np.zeros((max(rows, cols) + LANES, LANES), strips.dtype)
    spare = np.zeros((max(rows, cols) + LANES, LANES), strips.dtype)
    # The same memory as real numbers. Row x of `results` is for column x of `out`.
    work_parts, strip_parts = work.view(out.dtype), strips.view(out.dtype)
    results = work_parts.reshape(-1, 2 * LANES * cols // out_width)
    for strip in range(n_strips):
        store(strips, strip * pitch, 0, load(masked, 0, 0))

    for k in range(len(masks)):
        mask = masks[k]
        is_live = _live_groups(mask)
        live_order = across[0].copy()
        for place, col in enumerate(live_order):
            live_order[place] = col if is_live[col // LANES] else -1
        live = live_order, across[1], across[2]

        for i in range(len(spectra)):
            spectrum, image = spectra[i], out[i, k]
            for col in range(0, width, LANES):
                if not is_live[col // LANES]:
                    continue
                _read_columns(spectrum, mask, gain, col, masked)
                if down_chirp is None:
                    _transform(masked, np.intp(1), down, work, spare)
                else:
                    _transform_prime(masked, np.intp(1), down, down_chirp, work, spare)
                for strip in range(n_strips):
                    at, line = strip * LANES * 2 * LANES, strip * pitch + 1 + col
                    transpose_real(work_parts, at, strip_parts, line, 0)
                    transpose_real(work_parts, at + LANES, strip_parts, line, LANES)

            for strip in range(n_strips):
                first = strip * pitch + 1
                if across_chirp is None:
                    _transform(strips, first, live, work, spare)
                else:
                    _transform_prime(strips, first, live, across_chirp, work, spare)
                _write_rows(results, strip * LANES, image)


@_step
def _read_columns(
    spectrum: ComplexArray,
    mask: FloatArray,
    gain: complex,
    col: int,
    masked: ComplexArray,
) -> None:
    """Write LANES columns of the product, from `col` on, below line 0 of `masked`."""
    height, width = spectrum.shape
    if col + LANES <= width:
        for row in range(height):
            line = to_planar(weigh(load(spectrum, row, col), mask, row, col))
            store(masked, 1 + row, 0, turn(line, gain))
        return
    for row in range(height):
        for j in range(col, width):
            masked[1 + row, j - col] = spectrum[row, j] * mask[row, j] * gain
    for row in range(1, 1 + height):
        store(masked, row, 0, to_planar(load(masked, row, 0)))


@_step
def _write_rows(results: FloatArray, top: int, image: FloatArray) -> None:
    """Transpose the first LANES columns of `results` into the rows from `top` on."""
    height, width = image.shape
    in_blocks = width - width % LANES if top + LANES <= height else 0
    for col in range(0, in_blocks, LANES):
        transpose_real(results, col * results.shape[1], image, top, col)
    if in_blocks < width:
        for lane in range(min(LANES, height - top)):
            for col in range(in_blocks, width):
                image[top + lane, col] = results[col, lane]


@kernel
def _live_groups(mask: FloatArray) -> IntArray:
    """Tell for each group of LANES columns whether the mask has anything there."""
    height, width = mask.shape
    weights = np.zeros(width, mask.dtype)
    for row in range(height):
        for col in range(width):
            weights[col] += abs(mask[row, col])
    is_live = np.zeros(width // LANES + 1, np.intp)
    for col in range(width):
        is_live[col // LANES] |= weights[col] != 0
    return is_live


@kernel(_nrt=False, no_cpython_wrapper=True)
def _transform(
    source: ComplexArray,
    first: int,
    plan: Plan,
    work: ComplexArray,
    spare: ComplexArray,
) -> None:
    """Write to `work` the inverse DFT down the lines of `source` from `first` on."""
    order, radices, roots = plan
    size = len(roots)
    span = 4 if size % 4 == 0 else 1
    if span == 4:  # The first stage needs no twiddles, and is done on the way.
        for i in range(0, size, 4):
            a, b = _line(source, first, order, i), _line(source, first, order, i + 1)
            c = _line(source, first, order, i + 2)
            d = _line(source, first, order, i + 3)
            _butterfly(work, i, 1, a, b, c, d)
    else:
        for i in range(size):
            store(work, i, 0, _line(source, first, order, i))
    _later_stages(work, span, radices, roots, spare)


@kernel
def _transform_prime(
    source: ComplexArray,
    first: int,
    plan: Plan,
    chirps: Chirp,
    work: ComplexArray,
    spare: ComplexArray,
) -> None:
    """Do as `_transform`, with Bluestein's chirp convolution as the first stage."""
    (order, radices, roots), (chirp, spectrum, inner) = plan, chirps
    prime, length, start = len(chirp), len(spectrum), np.intp(0)
    padded = np.zeros((length, LANES), work.dtype)
    once, twice = np.empty_like(padded), np.empty_like(padded)
    for block in range(0, len(roots), prime):
        for q in range(prime):
            store(padded, q, 0, turn(_line(source, first, order, block + q), chirp[q]))
        _transform(padded, start, inner, once, spare)
        for q in range(length):
            store(once, q, 0, turn(load(once, q, 0), spectrum[q]))
        _transform(once, start, inner, twice, spare)
        for q in range(prime):  # Two inverse transforms leave the lines reversed.
            line = load(twice, length - q if q else 0, 0)
            store(work, block + q, 0, turn(line, chirp[q]))
    _later_stages(work, prime, radices, roots, spare)


@_step
def _later_stages(
    work: ComplexArray,
    span: int,
    radices: IntArray,
    roots: ComplexArray,
    spare: ComplexArray,
) -> None:
    """Join the transforms of length `span` in `work`, in place, until one is left."""
    for stage in range(int(span > 1), len(radices)):
        radix = radices[stage]
        if radix == 4:
            _radix_four(work, span, roots)
        elif radix == 2:
            _radix_two(work, span, roots)
        elif radix == 3:
            _radix_three(work, span, roots)
        elif radix == 5:
            _radix_five(work, span, roots)
        else:
            _radix_odd(work, span, roots, radix, spare)
        span *= radix


@_step
def _line(source: ComplexArray, first: int, order: IntArray, place: int) -> Any:
    return load(source, 0, (first + order[np.uintp(place)]) * LANES)


@_step
def _butterfly(
    work: ComplexArray, i: int, span: int, a: Any, b: Any, c: Any, d: Any
) -> None:
    # Lines are addressed from row 0, since a constant stride is cheaper than a shape.
    a, b, c, d = a + c, b + d, a - c, quarter_turn(b - d)
    store(work, 0, i * LANES, a + b)
    store(work, 0, (i + span) * LANES, c + d)
    store(work, 0, (i + 2 * span) * LANES, a - b)
    store(work, 0, (i + 3 * span) * LANES, c - d)


@_step
def _radix_four(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks = len(roots) // (4 * span)
    for block in range(blocks):
        for j in range(span):
            i = 4 * span * block + j
            at, step, root = i * LANES, span * LANES, j * blocks
            a = load(work, 0, at)
            b = turn(load(work, 0, at + step), roots[np.uintp(root)])
            c = turn(load(work, 0, at + 2 * step), roots[np.uintp(2 * root)])
            d = turn(load(work, 0, at + 3 * step), roots[np.uintp(3 * root)])
            _butterfly(work, i, span, a, b, c, d)


@_step
def _radix_two(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks = len(roots) // (2 * span)
    for block in range(blocks):
        for j in range(span):
            i = 2 * span * block + j
            a, b = load(work, i, 0), turn(load(work, i + span, 0), roots[j * blocks])
            store(work, i, 0, a + b)
            store(work, i + span, 0, a - b)


@_step
def _radix_three(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks, third = len(roots) // (3 * span), roots[len(roots) // 3]
    for block in range(blocks):
        for j in range(span):
            at, step, root = (3 * span * block + j) * LANES, span * LANES, j * blocks
            a = load(work, 0, at)
            b = turn(load(work, 0, at + step), roots[np.uintp(root)])
            c = turn(load(work, 0, at + 2 * step), roots[np.uintp(2 * root)])
            even = a + times(b + c, third.real)
            odd = times(quarter_turn(b - c), third.imag)
            store(work, 0, at, a + (b + c))
            store(work, 0, at + step, even + odd)
            store(work, 0, at + 2 * step, even - odd)


@_step
def _radix_five(work: ComplexArray, span: int, roots: ComplexArray) -> None:
    blocks = len(roots) // (5 * span)
    one, two = roots[len(roots) // 5], roots[2 * len(roots) // 5]  # fifths of a turn
    for block in range(blocks):
        for j in range(span):
            at, step, root = (5 * span * block + j) * LANES, span * LANES, j * blocks
            a = load(work, 0, at)
            b = turn(load(work, 0, at + step), roots[np.uintp(root)])
            c = turn(load(work, 0, at + 2 * step), roots[np.uintp(2 * root)])
            d = turn(load(work, 0, at + 3 * step), roots[np.uintp(3 * root)])
            e = turn(load(work, 0, at + 4 * step), roots[np.uintp(4 * root)])
            b, c, d, e = b + e, c + d, quarter_turn(c - d), quarter_turn(b - e)
            store(work, 0, at, a + b + c)
            even = a + times(b, one.real) + times(c, two.real)
            odd = times(e, one.imag) + times(d, two.imag)
            store(work, 0, at + step, even + odd)
            store(work, 0, at + 4 * step, even - odd)
            even = a + times(b, two.real) + times(c, one.real)
            odd = times(e, two.imag) - times(d, one.imag)
            store(work, 0, at + 2 * step, even + odd)
            store(work, 0, at + 3 * step, even - odd)


@_step
def _radix_odd(
    work: ComplexArray, span: int, roots: ComplexArray, radix: int, spare: ComplexArray
) -> None:
    """Do a direct DFT, in which inputs q and -q share a cosine and a sine."""
    size = len(roots)
    blocks, stride = size // (radix * span), size // radix
    for block in range(blocks):
        for j in range(span):
            i = radix * span * block + j
            first = total = load(work, i, 0)
            for q in range(1, radix // 2 + 1):
                a = load(work, i + q * span, 0)
                b = load(work, i + (radix - q) * span, 0)
                if j:
                    a = turn(a, roots[q * j * blocks])
                    b = turn(b, roots[(radix - q) * j * blocks])
                store(spare, 2 * q - 1, 0, a + b)
                store(spare, 2 * q, 0, quarter_turn(a - b))
                total = total + a + b
            store(work, i, 0, total)
            for k in range(1, radix // 2 + 1):
                even, odd, angle = first, first - first, 0
                for q in range(1, radix // 2 + 1):
                    angle += k * stride
                    angle -= size * (angle >= size)
                    root = roots[np.uintp(angle)]
                    even = even + times(load(spare, 2 * q - 1, 0), root.real)
                    odd = odd + times(load(spare, 2 * q, 0), root.imag)
                store(work, i + k * span, 0, even + odd)
                store(work, i + (radix - k) * span, 0, even - odd)
