"""The two compiled loops that add up a local measure, each made anew for each measure.

A measure is called as ``measure(image, channel, position, *inputs)``, and returns the
named tuple of its annotation. It is written into the loop, so its values go from
registers to their sums and are never stored.
Positions are unsigned, as must be any offset added to them: a test for negative
indices would stop SIMD.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import extending

from sklilp._core import (
    LANES,
    ComplexArray,
    FloatArray,
    IntArray,
    inlined,
    kernel,
    lines_on_stack,
    load,
    round_up,
    store,
    transpose_real,
)

Measure = Callable[..., Any]

CHUNK = 592  # columns summed at once; a power of two would alias in the cache
VECTOR = 2 * LANES  # real numbers, to a multiple of which the depth is padded

_intrinsic: Callable[..., Any] = extending.intrinsic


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


@inlined
def pooled_at(values: FloatArray, image: int, position: int) -> Any:
    """Read, within a measure, an array from `Weights.spread`."""
    if values.ndim == 1:
        return values[image]
    return values[image, position]


@_intrinsic
def _add_weighted(_: Any, totals: Any, weight: Any, values: Any) -> Any:
    """Return ``totals + weight * values`` for tuples, in the type of `totals`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        sums, flags = args[0], ("reassoc", "contract", "nsz")
        factor = context.cast(builder, args[1], weight, totals.dtype)
        for index, kind in enumerate(values):
            value = builder.extract_value(args[2], index)
            value = context.cast(builder, value, kind, totals.dtype)
            term = builder.fmul(factor, value, flags=flags)
            total = builder.fadd(builder.extract_value(sums, index), term, flags=flags)
            sums = builder.insert_value(sums, total, index)
        return sums

    return totals(totals, weight, values), emit


@cache
def sum_over_runs(measure: Measure) -> Any:
    """Make the kernel for pools of any shape, given as runs of positions."""

    def sum_runs(
        inputs: tuple[Any, ...],
        zeros: tuple[float, ...],
        runs: IntArray,
        weights: FloatArray,
        gains: FloatArray,
        sums: FloatArray,
    ) -> None:
        """Add to `sums` (values, channels, images * pools), times each pool's gain.

        A run is (pool, first position, first weight, length).
        """
        for image in range(sums.shape[2] // len(gains)):
            for channel in range(sums.shape[1]):
                for run in range(len(runs)):
                    first, offset = np.uintp(runs[run, 1]), np.uintp(runs[run, 2])
                    totals = zeros
                    for p in range(np.uintp(runs[run, 3])):
                        values = measure(image, channel, first + p, *inputs)
                        totals = _add_weighted(totals, weights[offset + p], values)
                    gain, pool = gains[runs[run, 0]], image * len(gains) + runs[run, 0]
                    for v in range(len(zeros)):
                        sums[v, channel, pool] += gain * totals[v]

    return _compile_for(measure, sum_runs)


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

        Rows are added first, into the workspace, since that vectorises
        however narrow the blocks are. The depth runs over channels, then values.
        `weights` has the grid's shape, or one row that stands for all.
        """
        width, pitch, own = (
            len(col_blocks),
            np.uintp(CHUNK),
            lines_on_stack(zeros, CHUNK),
        )
        last = len(weights) - 1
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
                            terms = _add_weighted(zeros, row_weights[j], values)
                            for v in range(len(zeros)):
                                own[np.uintp(v) * pitch + j] += terms[v]
                    for v in range(len(zeros)):
                        line = workspace.lines[channel * len(zeros) + v]
                        for j in range(count):
                            line[j] = own[np.uintp(v) * pitch + j]
                cols = col_blocks[left : left + CHUNK]
                _move_to_blocks(workspace, cols, sums[block])

    return _compile_for(measure, sum_blocks)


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


def _compile_for(measure: Measure, loop: Callable[..., None]) -> Any:
    # The name keeps the measures' caches apart.
    loop.__qualname__ = f"{loop.__name__}.{measure.__module__}.{measure.__name__}"
    return kernel(loop, _nrt=False)
