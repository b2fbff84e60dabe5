"""The loops under `_windows`: from a measure to blocks, and from blocks to windows."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sklilp._core import (
    LANES,
    ComplexArray,
    FloatArray,
    IntArray,
    kernel,
    lines_on_stack,
    load,
    round_up,
    store,
    times,
    transpose_real,
)
from sklilp._pooling._measures import Measure, add_weighted, compile_for

CHUNK = 592  # columns summed at once; a power of two would alias in the cache
VECTOR = 2 * LANES  # real numbers, to a multiple of which the depth is padded


class Workspace(NamedTuple):
    """Memory for `sum_over_blocks`. SIMD operations take reals in complex pairs."""

    lines: FloatArray  # (depth, CHUNK): sums down the columns
    turned: ComplexArray  # LANES columns of VECTOR lines, as rows
    turned_reals: FloatArray  # the same

    @classmethod
    def of(cls, depth: int, dtype: np.dtype[Any]) -> "Workspace":
        lines = np.zeros((round_up(depth, VECTOR), CHUNK), dtype)
        turned = np.empty((LANES, LANES), np.result_type(dtype, np.complex64))
        return cls(lines, turned, turned.view(dtype))


@cache
def sum_over_blocks(measure: Measure) -> Any:
    """Make the kernel for pools that are built of the blocks of a grid."""

    def sum_blocks(
        inputs: tuple[Any, ...],
        zeros: tuple[float, ...],
        row_bounds: IntArray,
        first_col: int,
        col_blocks: IntArray,
        weights: FloatArray,
        channels: int,
        workspace: Workspace,
        sums: ComplexArray,
    ) -> None:
        """Add one image's measure to `sums` (block rows, block cols, depth).

        Rows are added first, since that vectorises however narrow the blocks are. The
        depth runs over channels, then values. `weights` has the grid's shape, or one
        row that stands for all.
        """
        width, pitch, last = len(col_blocks), np.uintp(CHUNK), len(weights) - 1
        own = lines_on_stack(zeros, CHUNK)
        for block in range(len(sums)):
            for left in range(0, width, CHUNK):
                count = np.uintp(min(CHUNK, width - left))
                for channel in range(channels):
                    for x in range(len(zeros) * CHUNK):
                        own[x] = 0
                    for row in range(row_bounds[block], row_bounds[block + 1]):
                        first = np.uintp(row * weights.shape[1] + first_col + left)
                        row_weights = weights[min(row, last), first_col + left :]
                        for j in range(count):
                            values = measure(np.intp(0), channel, first + j, *inputs)
                            terms = add_weighted(zeros, row_weights[j], values)
                            for v in range(len(zeros)):
                                own[np.uintp(v) * pitch + j] += terms[v]
                    for v in range(len(zeros)):
                        line = workspace.lines[channel * len(zeros) + v]
                        for j in range(count):
                            line[j] = own[np.uintp(v) * pitch + j]
                cols = col_blocks[left : left + CHUNK]
                _move_to_blocks(workspace, cols, sums[block])

    return compile_for(measure, sum_blocks)


@kernel(_nrt=False, no_cpython_wrapper=True)
def _move_to_blocks(workspace: Workspace, blocks: IntArray, sums: ComplexArray) -> None:
    """Add each column of the lines to the row of `sums` for its block."""
    lines, turned, reals = workspace
    for depth in range(0, len(lines), VECTOR):
        for left in range(0, len(blocks), LANES):
            transpose_real(lines, depth * CHUNK + left, reals, 0, 0)
            transpose_real(lines, (depth + LANES) * CHUNK + left, reals, 0, LANES)
            for j in range(min(LANES, len(blocks) - left)):
                at = blocks[left + j], depth // 2
                store(sums, at[0], at[1], load(sums, at[0], at[1]) + load(turned, j, 0))


@kernel
def combine_blocks(
    blocks: ComplexArray,
    tops: IntArray,
    down: FloatArray,
    lefts: IntArray,
    across: FloatArray,
    totals: FloatArray,
    means: FloatArray,
) -> None:
    """Fill `means` (depth, windows), which has room to spare for whole vectors.

    `blocks` is (rows, cols, depth), in pairs of real numbers.
    """
    (n_rows, n_cols), real = totals.shape, means.dtype.type
    _, n_blocks, n_pairs = blocks.shape
    strip = np.empty((n_blocks, n_pairs), blocks.dtype)
    windows = np.zeros((n_cols + LANES, n_pairs), blocks.dtype)
    strip_reals = strip.view(means.dtype).ravel()
    window_reals = windows.view(means.dtype)
    block_reals = blocks.view(means.dtype).reshape(len(blocks), -1)
    for i in range(n_rows):
        strip_reals.fill(0)
        for t in range(down.shape[1]):
            share, row = real(down[i, t]), np.uintp(tops[i] + t)
            for x in range(len(strip_reals)):
                strip_reals[x] += share * block_reals[row, x]
        for j in range(n_cols):
            for pair in range(0, n_pairs, LANES):
                total = times(load(strip, lefts[j], pair), real(across[j, 0]))
                for t in range(1, across.shape[1]):
                    term = times(load(strip, lefts[j] + t, pair), real(across[j, t]))
                    total = total + term
                store(windows, j, pair, times(total, real(1 / totals[i, j])))
        for d in range(0, len(means), LANES):
            for j in range(0, n_cols, LANES):
                first = j * window_reals.shape[1] + d
                transpose_real(window_reals, first, means, d, i * n_cols + j)
