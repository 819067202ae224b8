"""Short vectors that kernels hold in registers, with one search in each lane.

A vector is one row of a table from `bit_rows` or `float_rows`.
The operations are plain LLVM, which maps them to whatever the processor has, with the same results
everywhere. They work only inside kernels, which are declared with `kernel_using(simd)`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

BIT_LANES = 512
FLOAT_LANES = 32
_CACHE_LINE = 64
_INDEX = ir.IntType(32)
# Its declared type would count the typing context as an argument.
intrinsic: Any = extending.intrinsic
_Operation = Callable[[Any, Any, Any], Any]  # of the builder and two vectors


def bit_rows(n: int) -> np.ndarray:
    return _aligned_zeros(n, BIT_LANES // 64, np.uint64)


def float_rows(n: int, dtype: type = np.float64) -> np.ndarray:
    return _aligned_zeros(n, FLOAT_LANES, dtype)


def _aligned_zeros(rows: int, width: int, dtype: type) -> np.ndarray:
    block: np.ndarray = np.zeros(rows * width + _CACHE_LINE, dtype)
    skip = -block.ctypes.data % _CACHE_LINE // block.itemsize
    return block[skip : skip + rows * width].reshape(rows, width)


class _Vector(types.Type):
    def __init__(self, dtype: Any):
        self.dtype = dtype
        self.width = FLOAT_LANES if dtype in types.real_domain else BIT_LANES // 64
        super().__init__(f"Vector({dtype} x {self.width})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector):
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _row_address(context: Any, builder: Any, table: Any, arguments: Any) -> Any:
    data = context.make_array(table)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Vector(table.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    return _pick(builder, builder.insert_element(kind(None), value, _INDEX(0)), [0] * kind.count)


def _fold(builder: Any, vector: Any, combine: _Operation) -> Any:
    """Combine all lanes, by halves, so that the order of rounding is fixed."""
    while (width := vector.type.count) > 1:
        halves = range(width // 2), range(width // 2, width)
        vector = combine(builder, *(_pick(builder, vector, half) for half in halves))
    return builder.extract_element(vector, _INDEX(0))


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, table, arguments), align=8)

    return _Vector(table.dtype)(table, types.intp), build


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, table, arguments), align=8)

    return types.void(table, types.intp, _Vector(table.dtype)), build


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    """A float or a uint64 in every place."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, arguments[0], context.get_value_type(signature.return_type))

    return _Vector(value)(value), build


def _lane_by_lane(operation: _Operation) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _, builder, __, pair: operation(builder, *pair)

    return apply


def _across_lanes(operation: _Operation) -> Any:
    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        return vector.dtype(vector), lambda _, builder, __, only: _fold(builder, only[0], operation)

    return apply


def _minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


add = _lane_by_lane(ir.IRBuilder.fadd)
multiply = _lane_by_lane(ir.IRBuilder.fmul)
divide = _lane_by_lane(ir.IRBuilder.fdiv)
minimum = _lane_by_lane(_minimum)
union = _lane_by_lane(ir.IRBuilder.or_)
without = _lane_by_lane(lambda builder, left, right: builder.and_(left, builder.not_(right)))
total = _across_lanes(ir.IRBuilder.fadd)
least = _across_lanes(_minimum)
any_bit = _across_lanes(ir.IRBuilder.or_)  # not 0 if a bit is set


@intrinsic
def where(_: Any, lanes: Any, chosen: Any, other: Any) -> Any:
    """Floats from `chosen` in the lanes whose bit is set in the integer `lanes`, else `other`."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(FLOAT_LANES))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), FLOAT_LANES))
        return builder.select(flags, *arguments[1:])

    return chosen(types.uint64, chosen, chosen), build


@intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """An integer with a bit set for each lane in which the left float is the smaller."""

    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(FLOAT_LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(left, left), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{vector.count}i64"
        )
        return _fold(builder, builder.call(count, arguments), ir.IRBuilder.add)

    return types.int64(bits), build


@intrinsic
def add_to_row(_: Any, table: Any, row: Any, is_blank: Any, terms: Any, factor: Any) -> Any:
    """Add `factor` times a tuple of floats to a row as long. A blank row counts as zeros."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        floats = ir.VectorType(arguments[4].type, terms.count)
        bits = ir.VectorType(ir.IntType(table.dtype.bitwidth), terms.count)
        data = context.make_array(table)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, floats.as_pointer()), [arguments[1]])
        added = floats(None)
        for lane, term in enumerate(cgutils.unpack_tuple(builder, arguments[3])):
            added = builder.insert_element(added, term, _INDEX(lane))
        added = builder.fmul(added, _spread(builder, arguments[4], floats))
        # A mask, because LLVM would turn a choice between vectors into a branch.
        mask = _spread(builder, builder.sext(builder.not_(arguments[2]), bits.element), bits)
        held = builder.and_(builder.bitcast(builder.load(address, align=4), bits), mask)
        builder.store(builder.fadd(builder.bitcast(held, floats), added), address, align=4)

    return types.void(table, types.intp, types.boolean, terms, table.dtype), build


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start to bring `array[place]` into the cache: one number, or a row of a table."""
    width = 1 if array.ndim == 1 else _Vector(array.dtype).width

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        first = builder.mul(arguments[1], context.get_constant(types.intp, width))
        start = builder.bitcast(builder.gep(data, [first]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, width * array.dtype.bitwidth // 8, _CACHE_LINE):
            line = builder.gep(start, [_INDEX(offset)])
            builder.call(fetch, [line, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(array, types.intp), build
