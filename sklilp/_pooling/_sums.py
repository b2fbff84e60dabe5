"""The two compiled loops that add up a local measure, each made anew for each measure.

A measure is called as ``measure(image, channel, position, *inputs)``. It is written
into the loop, so its values go from registers to their sums and are never stored.
Positions are unsigned, as must be any offset added to them: a test for negative
indices would stop SIMD.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import extending

from sklilp._core import FloatArray, IntArray, inlined, kernel

Measure = Callable[..., Any]

CHUNK = 272  # columns summed at once; a power of two would alias in the cache

_intrinsic: Callable[..., Any] = extending.intrinsic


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
        col_blocks: IntArray,
        weights: FloatArray,
        columns: FloatArray,
        sums: FloatArray,
    ) -> None:
        """Add one image's measure to `sums` (block rows, block cols, channels, values).

        Rows are added first, into the workspace `columns`, since that vectorises
        however narrow the blocks are.
        """
        width, chunk = len(col_blocks), np.uintp(CHUNK)
        for block in range(len(sums)):
            for channel in range(sums.shape[2]):
                for left in range(0, width, CHUNK):
                    count = np.uintp(min(CHUNK, width - left))
                    for v in range(len(zeros)):
                        for j in range(count):
                            columns[np.uintp(v) * chunk + j] = 0
                    for row in range(row_bounds[block], row_bounds[block + 1]):
                        first = np.uintp(row * weights.shape[1] + left)
                        for j in range(count):
                            values = measure(np.intp(0), channel, first + j, *inputs)
                            weight = weights[row, np.uintp(left) + j]
                            terms = _add_weighted(zeros, weight, values)
                            for v in range(len(zeros)):
                                columns[np.uintp(v) * chunk + j] += terms[v]
                    for j in range(count):
                        col = np.uintp(col_blocks[np.uintp(left) + j])
                        for v in range(len(zeros)):
                            total = columns[np.uintp(v) * chunk + j]
                            sums[block, col, channel, v] += total

    return _compile_for(measure, sum_blocks)


def _compile_for(measure: Measure, loop: Callable[..., None]) -> Any:
    # The name keeps the measures' caches apart.
    loop.__qualname__ = f"{loop.__name__}.{measure.__module__}.{measure.__name__}"
    return kernel(loop, _nrt=False)
