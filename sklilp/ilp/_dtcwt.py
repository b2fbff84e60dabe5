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
# The filters (down, across) for subbands k and 5 - k.
SUBBAND_FILTERS = ((HIGH, LOW), (BAND, BAND), (LOW, HIGH))

TAPS_PER_PASS = 7  # Their weights and addresses all stay in registers.
RUN_LENGTH = 1024  # Samples filtered at a time, so that they stay in the L1 cache.
RUN_MULTIPLE = 32  # Runs are rounded up to whole vector iterations.


class FilterBank(NamedTuple):
    """One level's filters, as ``y[i] = sum(weights * x[step * i + positions])``.

    Both arrays are indexed [filter, tree, tap], and zeros fill up the weights.
    Positions count from the start of the border, which is ``margin`` groups wide.
    """

    weights: FloatArray
    positions: IntArray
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
        bank = _filter_bank(level == 1, stack.dtype)
        rows = _reflect(images.shape[1], height, bank.step * bank.margin)
        cols = _reflect(images.shape[2], width, bank.step * bank.margin)
        h, w = height // bank.step, width // bank.step
        height, width = 2 * h, 2 * w
        lowpasses.append(np.empty((len(stack), height, width), stack.dtype))
        bands = np.empty((len(stack), 6 if level in levels else 0, h, w), complex_dtype)
        _analyse(images, rows, cols, *bank, lowpasses[-1], bands.view(stack.dtype))
        if level in levels:
            subbands[level] = bands
    return subbands, lowpasses


@cache
def _filter_bank(first_level: bool, dtype: np.dtype[Any]) -> FilterBank:
    """Lay out dtcwt's band-pass-modified filters for level 1 or for the others."""
    if first_level:
        step, margin = 2, 5
        trees = [
            [(h, tree + len(h) // 2 - np.arange(len(h))) for tree in (0, 1)]
            for h in NEAR_SYMMETRIC[::2]
        ]
    else:
        step, margin = 4, 3
        trees = []
        for a, b in zip(QUARTER_SHIFT[::4], QUARTER_SHIFT[1::4], strict=True):
            even = len(a) - 2 * np.arange(len(a))
            pair = [(b, even), (a, even + 1)]
            trees.append(pair if a @ b > 0 else pair[::-1])

    weights = np.zeros((3, 2, 3 * TAPS_PER_PASS), dtype)
    positions = np.zeros(weights.shape, np.int64)
    for kind, tree in np.ndindex(3, 2):
        h, where = trees[kind][tree]
        taps = np.flatnonzero(h)
        weights[kind, tree, : len(taps)] = h[taps]
        positions[kind, tree, : len(taps)] = where[taps] + step * margin
    return FilterBank(weights, positions, step, margin)


@lru_cache(maxsize=64)
def _reflect(size: int, padded_size: int, border: int) -> IntArray:
    """Return the index of each sample of an axis, padded and then given borders."""
    padded = np.pad(np.arange(size), (0, padded_size - size), "symmetric")
    return np.pad(padded, border, "symmetric")


@kernel
def _analyse(
    stack: FloatArray,
    rows: IntArray,
    cols: IntArray,
    weights: FloatArray,
    positions: IntArray,
    step: int,
    margin: int,
    lowpass: FloatArray,
    bands: FloatArray,
) -> None:
    """Fill one level's `lowpass` images and, unless it is empty, `bands`."""
    pitch = len(cols) // step
    plane = len(rows) // step * pitch
    h = len(rows) // step - 2 * margin
    strip = min(h, max(1, RUN_LENGTH // pitch))
    run = -(-strip * pitch // RUN_MULTIPLE) * RUN_MULTIPLE
    n_pairs = bands.shape[1] // 2

    planes = np.zeros(step * step * plane + run, stack.dtype)
    filtered = np.zeros((3 * 2 * step + 1) * run, stack.dtype)  # [filter, tree, phase]
    quads = np.zeros(2 * 2 * run, stack.dtype)  # [tree down, tree across]
    down = _tap_starts(positions, step, step * plane, pitch)
    across = _tap_starts(positions, step, run, 1)

    for n in range(len(stack)):
        _split(stack[n], rows, cols, step, planes)
        for top in range(0, h, strip):
            bottom = min(top + strip, h)
            for kind in range(3 if n_pairs else 1):
                for tree in range(2):
                    for phase in range(step):
                        _filter(
                            planes[phase * plane + top * pitch :],
                            down[kind, tree],
                            weights[kind, tree],
                            filtered[((kind * 2 + tree) * step + phase) * run :][:run],
                        )
            for pair in range(-1, n_pairs):
                first, second = (LOW, LOW) if pair < 0 else SUBBAND_FILTERS[pair]
                for tree in range(2):
                    for other in range(2):
                        _filter(
                            filtered[(first * 2 + tree) * step * run :],
                            across[second, other],
                            weights[second, other],
                            quads[(tree * 2 + other) * run :][:run],
                        )
                if pair < 0:
                    _interleave(quads, pitch, lowpass[n, 2 * top : 2 * bottom])
                else:
                    _to_complex(quads, pitch, -1, bands[n, pair, top:bottom])
                    _to_complex(quads, pitch, 1, bands[n, 5 - pair, top:bottom])


@kernel
def _tap_starts(
    positions: IntArray, step: int, phase_stride: int, group_stride: int
) -> IntArray:
    """Return where the run that each tap reads begins among polyphase planes."""
    starts = np.empty_like(positions)
    for k in range(positions.size):
        group, phase = divmod(positions.flat[k], step)
        starts.flat[k] = phase * phase_stride + group * group_stride
    return starts


@kernel
def _split(
    image: FloatArray,
    rows: IntArray,
    cols: IntArray,
    step: int,
    planes: FloatArray,
) -> None:
    """Copy ``image[rows][:, cols]`` into its polyphase planes."""
    height, pitch = len(rows) // step, len(cols) // step
    for r in range(len(rows)):
        row = image[rows[r]]
        for phase in range(step):
            out = planes[((r % step * step + phase) * height + r // step) * pitch :]
            sources = cols[phase::step]
            for j in range(pitch):
                out[j] = row[np.uint64(sources[j])]


@kernel
def _filter(
    samples: FloatArray, starts: IntArray, weights: FloatArray, out: FloatArray
) -> None:
    """Set ``out[j] = sum(weights * samples[starts + j])``."""
    for k in range(0, len(weights), TAPS_PER_PASS):
        if weights[k] == 0:
            break
        w0, w1, w2, w3, w4, w5, w6 = weights[k : k + TAPS_PER_PASS]
        s0, s1, s2, s3, s4, s5, s6 = starts[k : k + TAPS_PER_PASS]
        x0, x1, x2, x3 = samples[s0:], samples[s1:], samples[s2:], samples[s3:]
        x4, x5, x6 = samples[s4:], samples[s5:], samples[s6:]
        for j in range(len(out)):
            total = w0 * x0[j] + w1 * x1[j] + w2 * x2[j] + w3 * x3[j]
            total += w4 * x4[j] + w5 * x5[j] + w6 * x6[j]
            out[j] = out[j] + total if k else total


@kernel
def _interleave(quads: FloatArray, pitch: int, out: FloatArray) -> None:
    """Merge the four trees' outputs into rows of one image."""
    run = len(quads) // 4
    for r in range(len(out)):
        left = quads[r % 2 * 2 * run + r // 2 * pitch :]
        right = left[run:]
        for j in range(out.shape[1] // 2):
            out[r, 2 * j] = left[j]
            out[r, 2 * j + 1] = right[j]


@kernel
def _to_complex(quads: FloatArray, pitch: int, sign: int, out: FloatArray) -> None:
    """Combine the four trees' outputs into rows of (real, imaginary) pairs."""
    run = len(quads) // 4
    gain = out.dtype.type(np.sqrt(0.5))
    signed_gain = out.dtype.type(sign) * gain
    for r in range(len(out)):
        a = quads[r * pitch :]
        b, c, d = a[run:], a[2 * run :], a[3 * run :]
        for j in range(out.shape[1] // 2):
            real = gain * a[j] + signed_gain * d[j]
            imag = gain * b[j] - signed_gain * c[j]
            out[r, 2 * j] = real
            out[r, 2 * j + 1] = imag
