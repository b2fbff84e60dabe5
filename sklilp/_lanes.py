"""Eight complex numbers in SIMD registers, for use inside numba kernels.

numba cannot prove that the rows of an FFT butterfly do not overlap, so it leaves such
loops scalar, and it will not keep a filter's sums in registers. These few operations
say it outright. They emit portable LLVM vectors, which become whatever the processor
has. Arrays are two-dimensional and C-contiguous, and nothing checks their bounds.

`to_planar` puts the eight real parts before the eight imaginary ones. Complex products
then need no shuffle, while sums and real factors work in either order.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types

LANES = 8

_FUSABLE = ("contract",)

# Kernels call an intrinsic without its first argument, which numba's stubs do not know.
_intrinsic: Callable[..., Any] = extending.intrinsic


class _Lanes(types.Type):
    """The numba type of the vector (re0, im0, re1, im1, ...)."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        part = manager.lookup(lanes.dtype.underlying_float).get_value_type()
        vector = ir.VectorType(part, 2 * LANES)
        super().__init__(manager, lanes, vector)  # type: ignore[no-untyped-call]


def _shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    return builder.shuffle_vector(first, second, indices)


def _broadcast(builder: Any, value: Any, like: Any) -> Any:
    first = builder.insert_element(like.type(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * 2 * LANES)


def _pointer(
    context: Any, builder: Any, kind: Any, array: Any, row: Any, col: Any
) -> Any:
    """Point to ``array[row, col : col + LANES]`` as one vector."""
    fields = context.make_array(kind)(context, builder, array)
    width = builder.extract_value(fields.shape, 1)
    address = builder.gep(fields.data, [builder.add(builder.mul(row, width), col)])
    if isinstance(kind.dtype, types.Complex):
        vector = context.get_value_type(_Lanes(kind.dtype))
    else:
        vector = ir.VectorType(context.get_value_type(kind.dtype), LANES)
    return builder.bitcast(address, vector.as_pointer())


def _swap_parts(builder: Any, lanes: Any) -> Any:
    return _shuffle(builder, lanes, lanes, (i ^ 1 for i in range(2 * LANES)))


def _negate_real(builder: Any, lanes: Any) -> Any:
    return builder.fmul(lanes, lanes.type([-1.0, 1.0] * LANES), flags=_FUSABLE)


@_intrinsic
def load(_: Any, array: Any, row: Any, col: Any) -> Any:
    """Return ``array[row, col : col + LANES]`` of a complex array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=4)

    return _Lanes(array.dtype)(array, types.intp, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, row: Any, col: Any, lanes: Any) -> Any:
    """Do ``array[row, col : col + LANES] = lanes``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[3], _pointer(context, builder, array, *args[:3]), align=4)

    return types.void(array, types.intp, types.intp, _Lanes(array.dtype)), emit


@_intrinsic
def weigh(_: Any, lanes: Any, weights: Any, row: Any, col: Any) -> Any:
    """Return ``lanes * weights[row, col : col + LANES]`` for real weights."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        each = builder.load(_pointer(context, builder, weights, *args[1:]), align=4)
        both_parts = _shuffle(builder, each, each, (i // 2 for i in range(2 * LANES)))
        return builder.fmul(args[0], both_parts, flags=_FUSABLE)

    return lanes(lanes, weights, types.intp, types.intp), emit


@_intrinsic
def times_j(_: Any, lanes: Any) -> Any:
    """Return ``1j * lanes``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _negate_real(builder, _swap_parts(builder, args[0]))

    return lanes(lanes), emit


@_intrinsic
def times(_: Any, lanes: Any, factor: Any) -> Any:
    """Return ``lanes * factor`` for one real or complex factor."""

    def emit_real(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.fmul(
            args[0], _broadcast(builder, args[1], args[0]), flags=_FUSABLE
        )

    def emit_complex(context: Any, builder: Any, _: Any, args: Any) -> Any:
        x, z = args
        real, imag = (
            _broadcast(builder, builder.extract_value(z, i), x) for i in (0, 1)
        )
        straight = builder.fmul(x, real, flags=_FUSABLE)
        crossed = builder.fmul(
            _swap_parts(builder, x), _negate_real(builder, imag), flags=_FUSABLE
        )
        return builder.fadd(straight, crossed, flags=_FUSABLE)

    if isinstance(factor, types.Complex):
        return lanes(lanes, lanes.dtype), emit_complex
    return lanes(lanes, lanes.dtype.underlying_float), emit_real


@_intrinsic
def evens(_: Any, first: Any, second: Any) -> Any:
    """Return every second number of `first`, then of `second`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _shuffle(builder, *args, (i for i in range(4 * LANES) if i % 4 < 2))

    return first(first, second), emit


def _planar_parts(builder: Any, lanes: Any) -> list[Any]:
    return [_shuffle(builder, lanes, lanes, range(i, i + LANES)) for i in (0, LANES)]


@_intrinsic
def to_planar(_: Any, lanes: Any) -> Any:
    """Return (re0, re1, ..., im0, im1, ...)."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        order = *range(0, 2 * LANES, 2), *range(1, 2 * LANES, 2)
        return _shuffle(builder, args[0], args[0], order)

    return lanes(lanes), emit


@_intrinsic
def quarter_turn(_: Any, planar: Any) -> Any:
    """Return ``1j * planar``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        real, imag = _planar_parts(builder, args[0])
        return _shuffle(builder, builder.fneg(imag), real, range(2 * LANES))

    return planar(planar), emit


@_intrinsic
def turn(_: Any, planar: Any, factor: Any) -> Any:
    """Return ``planar * factor`` for one complex factor."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes, z = args
        factors = (
            _broadcast(builder, builder.extract_value(z, i), lanes) for i in (0, 1)
        )
        cos, sin = (_planar_parts(builder, factor)[0] for factor in factors)
        x, y = _planar_parts(builder, lanes)
        product = partial(builder.fmul, flags=_FUSABLE)
        real = builder.fsub(product(x, cos), product(y, sin), flags=_FUSABLE)
        imag = builder.fadd(product(x, sin), product(y, cos), flags=_FUSABLE)
        return _shuffle(builder, real, imag, range(2 * LANES))

    return planar(planar, planar.dtype), emit


def _transpose_block(
    context: Any, builder: Any, kinds: Any, arrays: Any, corners: Any, stages: Any
) -> None:
    """Move a square block from one array to another, through `stages` of shuffles.

    In a stage, each pair of rows `size` apart becomes its two `orders`.
    """
    sources, targets = (
        [
            _pointer(context, builder, kind, array, builder.add(row, row.type(i)), col)
            for i in range(LANES)
        ]
        for kind, array, (row, col) in zip(kinds, arrays, corners, strict=True)
    )
    block = [builder.load(address, align=4) for address in sources]
    for size, orders in stages:
        for top in (i for i in range(LANES) if not i & size):
            pair = block[top], block[top + size]
            block[top], block[top + size] = (
                _shuffle(builder, *pair, o) for o in orders
            )
    for lanes, address in zip(block, targets, strict=True):
        builder.store(lanes, address, align=4)


@_intrinsic
def transpose(_: Any, source: Any, first: Any, target: Any, row: Any, col: Any) -> Any:
    """Write the transpose of ``source[first : first + LANES]`` at ``[row, col]``."""
    stages = []
    # Swap the off-diagonal 1x1 blocks, then the 2x2 ones, then the 4x4 ones.
    for size in (1, 2, 4):
        upper = [i + (LANES - size if i & size else 0) for i in range(LANES)]
        parts = [2 * i + part for i in upper for part in (0, 1)]
        stages.append((size, (parts, [i + 2 * size for i in parts])))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        rows, top, out, *corner = args
        corners = (top, top.type(0)), corner
        _transpose_block(
            context, builder, (source, target), (rows, out), corners, stages
        )

    return types.void(source, types.intp, target, types.intp, types.intp), emit


@_intrinsic
def transpose_real(
    _: Any, source: Any, first: Any, target: Any, row: Any, col: Any
) -> Any:
    """Do as `transpose` for a real ``source[:, first : first + LANES]``."""
    # Shuffles within the halves of a register are the cheap ones.
    zips = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
    halves = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
    stages = (2, zips), (1, zips), (4, halves)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        rows, left, out, *corner = args
        corners = (left.type(0), left), corner
        _transpose_block(
            context, builder, (source, target), (rows, out), corners, stages
        )

    return types.void(source, types.intp, target, types.intp, types.intp), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @extending.type_callable(operation)
    def infer(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Lanes) and a == b else None

    @extending.lower_builtin(operation, _Lanes, _Lanes)
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=_FUSABLE)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
