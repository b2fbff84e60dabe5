"""What a local measure is, and what the compiled loops that add one up share.

A measure is called as ``measure(image, channel, position, *inputs)``, and returns the
named tuple of its annotation. Each loop is compiled anew around each measure, so the
values go from registers to their sums and are never stored. Positions are unsigned, as
must be any offset added to them: a test for negative indices would stop SIMD.
"""

from collections.abc import Callable
from typing import Any

from numba import extending

from sklilp._core import (
    FloatArray,
    inlined,
    kernel,
)

Measure = Callable[..., Any]


_intrinsic: Callable[..., Any] = extending.intrinsic


@inlined
def pooled_at(values: FloatArray, image: int, position: int) -> Any:
    """Read, within a measure, an array from `Weights.spread`."""
    if values.ndim == 1:
        return values[image]
    return values[image, position]


@_intrinsic
def add_weighted(_: Any, totals: Any, weight: Any, values: Any) -> Any:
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


def compile_for(measure: Measure, loop: Callable[..., None]) -> Any:
    """Compile a loop that calls `measure`, under a name that keeps its cache apart."""
    loop.__qualname__ = f"{loop.__name__}.{measure.__module__}.{measure.__name__}"
    return kernel(loop, _nrt=False)
