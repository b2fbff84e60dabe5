"""Weighted Hamming distances between codes, for use inside numba kernels.

A query is six words: the two of its code, and those of two masks. A bit that differs
costs 1 if it is in the first mask, and 2 more if it is in the second. numba does not
vectorise loops as short as a bucket, so these emit portable LLVM vectors. Nothing
checks their bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

RUN = 8  # codes that are compared at once

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
# Kernels call an intrinsic without its first argument, which numba's stubs do not know.
_intrinsic: Callable[..., Any] = extending.intrinsic


def _address(context: Any, builder: Any, kind: Any, codes: Any, row: Any) -> Any:
    words = context.make_array(kind)(context, builder, codes).data
    return builder.gep(words, [builder.add(row, row)])


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(_INDEX, len(picks)), picks)
    return builder.shuffle_vector(vector, vector, indices)


def _distances(builder: Any, address: Any, query: Any, count: int) -> Any:
    """Return a vector of the distances of `count` codes in a row."""
    vector, words = ir.VectorType(_WORD, 2 * count), ir.VectorType(_WORD, 6)(None)
    for at, word in enumerate(cgutils.unpack_tuple(builder, query)):
        words = builder.insert_element(words, word, _INDEX(at))
    code, *masks = (_shuffle(builder, words, [i, i + 1] * count) for i in (0, 2, 4))
    stored = builder.load(builder.bitcast(address, vector.as_pointer()), align=8)
    count_ones = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{2 * count}i64"
    )
    differing = builder.xor(stored, code)
    ones, twos = (builder.call(count_ones, [builder.and_(differing, x)]) for x in masks)
    costs = builder.add(ones, builder.add(twos, twos))
    halves = (_shuffle(builder, costs, [*range(i, 2 * count, 2)]) for i in (0, 1))
    return builder.add(*halves)


@_intrinsic
def distance(_: Any, codes: Any, row: Any, query: Any) -> Any:
    """Return the distance of ``codes[row]`` from a query."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, codes, *args[:2])
        return builder.extract_element(
            _distances(builder, address, args[2], 1), _INDEX(0)
        )

    return types.int64(codes, types.intp, query), emit


@_intrinsic
def any_within(_: Any, codes: Any, row: Any, query: Any, limit: Any) -> Any:
    """Tell whether any of ``codes[row : row + RUN]`` is within a limit of a query."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, codes, *args[:2])
        distances = _distances(builder, address, args[2], RUN)
        first = builder.insert_element(distances.type(None), args[3], _INDEX(0))
        near = builder.icmp_signed("<=", distances, _shuffle(builder, first, [0] * RUN))
        flags = builder.bitcast(near, ir.IntType(RUN))
        return builder.icmp_unsigned("!=", flags, flags.type(0))

    return types.boolean(codes, types.intp, query, types.int64), emit


@_intrinsic
def prefetch(_: Any, codes: Any, row: Any) -> Any:
    """Ask for ``codes[row]`` to be brought into the cache. Any row is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, codes, *args), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [address.type], kind
        )
        builder.call(function, [address, *map(_INDEX, (0, 3, 1))])  # read, keep, data

    return types.void(codes, types.intp), emit
