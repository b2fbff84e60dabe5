"""Kingsbury's dual-tree complex wavelet transform (DT-CWT), forward only.

Each level reads its input in groups of ``step`` samples (2 at level 1, then 4) and
gives two outputs a group, one for each tree. We split the input into its ``step`` by
``step`` polyphase planes, borders included. Any filter, down or across, is then a
weighted sum of shifted runs of contiguous memory, and one vector loop does it all.
"""

from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from dtcwt.coeffs import biort, qshift

from sklilp._jit import kernel
from sklilp._typing import ComplexArray, FloatArray, IntArray

# Read once, since dtcwt's open archives are not safe to share between threads.
NEAR_SYMMETRIC = [h.ravel() for h in biort("near_sym_b_bp")]
QUARTER_SHIFT = [h.ravel() for h in qshift("qshift_b_bp")]

LOW, HIGH, BAND = range(3)
# The filters (down, across) that make subbands k and 5 - k.
SUBBAND_FILTERS = ((HIGH, LOW), (BAND, BAND), (LOW, HIGH))

TAPS_PER_PASS = 7  # Their addresses and both trees' weights about fill the registers.
RUN_LENGTH = 2048  # Samples filtered at a time, so that they stay in the cache.
RUN_MULTIPLE = 16  # Runs are rounded up to whole turns of the vector loop.


class FilterBank(NamedTuple):
    """One level's filters, as ``y[i] = sum(weights * x[step * i + positions])``.

    `weights` is indexed [filter, tree, tap] and `positions` [filter, tap]; a filter
    uses its first `lengths` taps. The input x begins with `margin` groups of border.
    """

    weights: FloatArray
    positions: IntArray
    lengths: IntArray
    step: int
    margin: int


def dual_tree(
    stack: FloatArray, levels: Collection[int], multiple: int
) -> tuple[dict[int, ComplexArray], list[FloatArray]]:
    """Transform (n, height, width) images, padded to a `multiple` of pixels.

    Returns the (n, 6, h, w) subbands of `levels`, and each level's (n, 2h, 2w)
    lowpass images, with the stack as level 0. ``2 ** max(levels)`` must divide
    `multiple`. The filters leak a little of a constant, so centre the images first.
    """
    height, width = (-(-side // multiple) * multiple for side in stack.shape[1:])
    complex_dtype = np.result_type(stack.dtype, np.complex64)
    subbands, lowpasses = {}, [stack]
    for level in range(1, max(levels) + 1):
        images = lowpasses[-1]
        *filters, step, margin = _filter_bank(level == 1, stack.dtype)
        rows = _polyphase_indices(images.shape[1], height, step, margin)
        cols = _polyphase_indices(images.shape[2], width, step, margin)
        h, w = height // step, width // step
        height, width = 2 * h, 2 * w
        lowpasses.append(np.empty((len(stack), height, width), stack.dtype))
        bands = np.empty((len(stack), 6 if level in levels else 0, h, w), complex_dtype)
        _analyse(images, rows, cols, *filters, lowpasses[-1], bands.view(stack.dtype))
        if level in levels:
            subbands[level] = bands
    return subbands, lowpasses


@cache
def _filter_bank(first_level: bool, dtype: np.dtype[Any]) -> FilterBank:
    """Lay out dtcwt's band-pass-modified filters for level 1 or for the others."""
    taps = np.arange(4 * TAPS_PER_PASS)
    weights = np.zeros((3, 2, len(taps)), dtype)
    if first_level:
        # Both trees use one symmetric filter, a sample apart.
        step, margin = 2, 5
        for trees, h in zip(weights, NEAR_SYMMETRIC[::2], strict=True):
            trees[0, : len(h)] = trees[1, 1 : len(h) + 1] = h
        lengths = np.array([len(h) + 1 for h in NEAR_SYMMETRIC[::2]])
    else:
        # One tree filters the even samples and the other the odd ones.
        step, margin = 4, 3
        pairs = zip(QUARTER_SHIFT[::4], QUARTER_SHIFT[1::4], strict=True)
        for trees, (a, b) in zip(weights, pairs, strict=True):
            even, odd = trees if a @ b > 0 else trees[::-1]
            even[::2], odd[1::2] = b[::-1], a[::-1]
        lengths = np.full(3, len(taps))
    centred = step * margin + (step - lengths) // 2
    return FilterBank(weights, centred[:, None] + taps, lengths, step, margin)


@lru_cache(maxsize=64)
def _polyphase_indices(size: int, padded_size: int, step: int, margin: int) -> IntArray:
    """Return [phase, group] indices into an axis, padded and then given borders."""
    indices = np.arange(-step * margin, padded_size + step * margin)
    for length in (padded_size, size):
        indices %= 2 * length
        indices = np.minimum(indices, 2 * length - 1 - indices)
    return indices.reshape(-1, step).T.astype(np.uint32, order="C")


@kernel
def _analyse(
    stack: FloatArray,
    rows: IntArray,
    cols: IntArray,
    weights: FloatArray,
    positions: IntArray,
    lengths: IntArray,
    lowpass: FloatArray,
    bands: FloatArray,
) -> None:
    """Fill one level's `lowpass` images and, unless it is empty, `bands`."""
    step, pitch = cols.shape
    plane = rows.shape[1] * pitch
    n_pairs, h = bands.shape[1] // 2, bands.shape[2]
    n_strips = -(-h * pitch // RUN_LENGTH)
    strip = -(-h // n_strips)
    run = -(-strip * pitch // RUN_MULTIPLE) * RUN_MULTIPLE

    # A run may pass the last row, so these two buffers end in spare zeros.
    planes = np.zeros(step * step * plane + 2 * run, stack.dtype)
    filtered = np.zeros((3 * 2 * step + 1) * run, stack.dtype)  # [filter, tree, phase]
    quads = np.zeros(2 * 2 * run, stack.dtype)  # [tree down, tree across]
    down = _tap_starts(positions, step, step * plane, pitch)
    across = _tap_starts(positions, step, run, 1)

    for n in range(len(stack)):
        _split(stack[n], rows, cols, planes)
        for top in range(0, h, strip):
            for f in range(3 if n_pairs else 1):
                for phase in range(step):
                    x = planes[phase * plane + top * pitch :]
                    y = filtered[(2 * f * step + phase) * run :]
                    _filter(
                        x, down[f], weights[f], lengths[f], y[:run], y[step * run :]
                    )
            for pair in range(-1, n_pairs):
                first, f = (LOW, LOW) if pair < 0 else SUBBAND_FILTERS[pair]
                for tree in range(2):
                    x = filtered[(2 * first + tree) * step * run :]
                    y = quads[2 * tree * run :]
                    _filter(x, across[f], weights[f], lengths[f], y[:run], y[run:])
                if pair < 0:
                    _interleave(quads, pitch, lowpass[n, 2 * top : 2 * (top + strip)])
                else:
                    rising = bands[n, pair, top : top + strip]
                    falling = bands[n, 5 - pair, top : top + strip]
                    _to_complex(quads, pitch, rising, falling)


@kernel
def _tap_starts(
    positions: IntArray, step: int, phase_stride: int, group_stride: int
) -> IntArray:
    """Return where the run that each tap reads begins among polyphase planes."""
    # Unsigned indices spare the vector loop a test for negative ones.
    starts = np.empty(positions.shape, np.uint64)
    for f in range(len(positions)):
        for k in range(positions.shape[1]):
            group, phase = divmod(positions[f, k], step)
            starts[f, k] = phase * phase_stride + group * group_stride
    return starts


@kernel
def _split(image: FloatArray, rows: IntArray, cols: IntArray, out: FloatArray) -> None:
    """Copy an image to flat planes, [row phase, column phase, row, column]."""
    step, pitch = cols.shape
    for p in range(step):
        for i in range(rows.shape[1]):
            for q in range(step):
                start = np.uint64(((p * step + q) * rows.shape[1] + i) * pitch)
                row = rows[p, i]
                for j in range(pitch):
                    out[start + np.uint64(j)] = image[row, cols[q, j]]


@kernel
def _filter(
    x: FloatArray,
    starts: IntArray,
    weights: FloatArray,
    length: int,
    tree_a: FloatArray,
    tree_b: FloatArray,
) -> None:
    """Set ``tree[j] = sum(weights[tree] * x[starts + j])``, as far as `tree_a` goes."""
    for k in range(0, length, TAPS_PER_PASS):
        a0, a1, a2, a3, a4, a5, a6 = weights[0, k : k + TAPS_PER_PASS]
        b0, b1, b2, b3, b4, b5, b6 = weights[1, k : k + TAPS_PER_PASS]
        s0, s1, s2, s3, s4, s5, s6 = starts[k : k + TAPS_PER_PASS]
        for j in range(np.uint64(len(tree_a))):
            x0, x1, x2, x3 = x[s0 + j], x[s1 + j], x[s2 + j], x[s3 + j]
            x4, x5, x6 = x[s4 + j], x[s5 + j], x[s6 + j]
            a = a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3 + a4 * x4 + a5 * x5 + a6 * x6
            b = b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3 + b4 * x4 + b5 * x5 + b6 * x6
            if k:
                a, b = a + tree_a[j], b + tree_b[j]
            tree_a[j], tree_b[j] = a, b


@kernel
def _interleave(quads: FloatArray, pitch: int, out: FloatArray) -> None:
    """Merge the four trees' outputs into rows of one image."""
    run = len(quads) // 4
    for r in range(len(out)):
        left = quads[r % 2 * 2 * run + r // 2 * pitch :]
        right = left[run:]
        for j in range(out.shape[1] // 2):
            out[r, 2 * j], out[r, 2 * j + 1] = left[j], right[j]


@kernel
def _to_complex(
    quads: FloatArray, pitch: int, rising: FloatArray, falling: FloatArray
) -> None:
    """Combine the four trees into two mirrored subbands, as (real, imaginary) pairs."""
    run = len(quads) // 4
    gain = quads.dtype.type(np.sqrt(0.5))
    for r in range(len(rising)):
        aa = quads[r * pitch :]
        ab, ba, bb = aa[run:], aa[2 * run :], aa[3 * run :]
        for j in range(rising.shape[1] // 2):
            a, b, c, d = gain * aa[j], gain * ab[j], gain * ba[j], gain * bb[j]
            rising[r, 2 * j], rising[r, 2 * j + 1] = a - d, b + c
            falling[r, 2 * j], falling[r, 2 * j + 1] = a + d, b - c
