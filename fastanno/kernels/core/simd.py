"""Explicit vectors for kernels, as generic LLVM vector types, so that they compile for any CPU.

A vector has a NumPy number type and a constant number of lanes. `+ - * / & | ^ << >>` and comparisons work
lane by lane; a scalar operand takes the vector's type; a comparison gives a vector of booleans. Floating-point
operations are never reordered. Positions are flat indices into C-contiguous arrays.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fastanno.kernels.core.jit import bounds_checked
from fastanno.kernels.core.vectors import INDEX, Vector, common_type, comparison, instruction, lanewise, reorder, spread

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
#: How many float32 values the CPU's widest register holds.
NATIVE_LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
#: Whether `add_dot` is quicker on pairs of int16 than on floats. On ARM it is slower.
HAS_PAIRED_DOT = "+avx2" in _FEATURES


def _primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic whose lane counts and lane orders are compile-time constants."""
    return intrinsic(prefer_literal=True)(define)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic `name` for the vector type of its first argument."""
    vector = args[0].type
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), args)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector, by_row: bool) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    first = builder.mul(args[1], args[1].type(vector.lanes)) if by_row else args[1]
    if bounds_checked():
        for position in first, builder.add(first, first.type(vector.lanes - 1)):
            cgutils.do_boundscheck(context, builder, position, array.nitems)
    return builder.bitcast(builder.gep(array.data, [first]), context.get_value_type(vector).as_pointer())


def _accessors(by_row: bool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def read(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
        if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
            return None
        vector = Vector(array.dtype, lanes.literal_value)

        def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, vector, by_row), align=1)

        return vector(array, types.intp, lanes), code

    def write(typing: Any, array: Any, position: Any, vector: Any) -> Any:
        if array.layout != "C" or not array.mutable or array.dtype != vector.dtype:
            return None

        def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
            builder.store(args[2], _address(context, builder, signature, args, vector, by_row), align=1)

        return types.void(array, types.intp, vector), code

    return _primitive(read), _primitive(write)


#: `load(array, position, lanes)` and `store(array, position, values)` access `array.flat[position:][:lanes]`.
load, store = _accessors(by_row=False)
#: `load_row(array, row, lanes)` and `store_row(array, row, values)` access `array.reshape(-1, lanes)[row]`.
load_row, store_row = _accessors(by_row=True)


@_primitive
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start fetching the cache line of `array.flat[position]`. A position outside the array is harmless."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INDEX(0), INDEX(3), INDEX(1)])  # read, keep, data

    return types.void(array, types.intp), code


@_primitive
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """A scalar in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(vector.dtype, lanes), lambda c, builder, _, args: spread(c, builder, args[0], vector.dtype, vector)


@_primitive
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """One lane, as a scalar."""
    return vector.dtype(vector, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


@_primitive
def count_lanes(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


def shuffler(order: Iterable[int]) -> Callable[..., Any]:
    """A function of two vectors that picks these lanes, counting through the first and then the second."""
    lanes = list(order)

    def define(typing: Any, first: Any, second: Any) -> Any:
        result = Vector(first.dtype, len(lanes))
        return result(first, first), lambda context, builder, _, args: reorder(builder, args[0], args[1], lanes)

    return _primitive(define)


@_primitive
def slide(typing: Any, first: Any, second: Any, start: Any) -> Any:
    """A vector's worth of lanes of `first` followed by `second`, from the constant lane `start` on."""
    if not isinstance(start, types.IntegerLiteral):
        return None
    order = list(range(start.literal_value, start.literal_value + first.lanes))
    return first(first, first, start), lambda context, builder, _, args: reorder(builder, args[0], args[1], order)


@_primitive
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another number type, such as `np.int32`. Floats are cut towards zero."""
    result = Vector(dtype.instance_type, vector.lanes)

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wider = result.dtype.bitwidth > getattr(vector.dtype, "bitwidth", 1)
        if vector.is_float and result.is_float:
            name = "fpext" if wider else "fptrunc"
        elif vector.is_float:
            name = "fptosi" if result.is_signed else "fptoui"
        elif result.is_float:
            name = "sitofp" if vector.is_signed else "uitofp"
        else:
            name = ("sext" if vector.is_signed else "zext") if wider else "trunc"
        return getattr(builder, name)(args[0], context.get_value_type(result))

    return result(vector, dtype), code


@_primitive
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as a vector of another number type."""
    result = Vector(dtype.instance_type, vector.lanes * vector.dtype.bitwidth // dtype.instance_type.bitwidth)
    return result(vector, dtype), lambda c, builder, _, args: builder.bitcast(args[0], c.get_value_type(result))


@_primitive
def select(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` holds, `other` elsewhere. One of the two may be a scalar."""
    if (vector := common_type(chosen, other)) is None:
        return None

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [spread(context, builder, args[side], signature.args[side], vector) for side in (1, 2)]
        return builder.select(args[0], *sides)

    return vector(mask, types.unliteral(chosen), types.unliteral(other)), code


@_primitive
def bitmask(typing: Any, mask: Any) -> Any:
    """A vector of up to 64 booleans as the low bits of a uint64, lane 0 lowest."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.uint64(mask), code


@_primitive
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a uint64; 64 if there is none."""
    return types.intp(types.uint64), lambda context, builder, _, args: builder.cttz(args[0], cgutils.false_bit)


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, vector, a, b: builder.select(comparison(symbol)(builder, vector, a, b), a, b)


def _binary(emit: Callable[..., Any]) -> Callable[..., Any]:
    return _primitive(lambda typing, a, b: lanewise(emit, a, b))


def _unary(name: str) -> Callable[..., Any]:
    return _primitive(lambda typing, a: lanewise(lambda builder, _, x: _call(builder, name, x.type, x), a))


def _reduction(emit: Callable[..., Any], integers: str = "") -> Callable[..., Any]:
    """Folds a vector of 2^k lanes in halves, so always in the same order.

    `integers` names an LLVM intrinsic for integer lanes: LLVM miscompiles a folded sum of byte differences.
    """

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        if integers and not signature.args[0].is_float:
            return _call(builder, integers, value.type.element, value)
        while (half := value.type.count // 2) > 0:
            halves = [reorder(builder, value, value, list(range(at, at + half))) for at in (0, half)]
            value = emit(builder, signature.args[0], *halves)
        return builder.extract_element(value, INDEX(0))

    return _primitive(lambda typing, vector: (vector.dtype(vector), code))


@_primitive
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where the CPU has it."""
    return lanewise(lambda builder, _, *values: _call(builder, "fmuladd", values[0].type, *values), a, b, c)


@_primitive
def add_dot(typing: Any, a: Any, b: Any, sums: Any) -> Any:
    """`sums` plus a dot product in each lane, which holds either one float, or two int16 as an int32."""

    def emit(builder: Any, vector: Vector, a: Any, b: Any, sums: Any) -> Any:
        if vector.is_float:
            return _call(builder, "fmuladd", sums.type, a, b, sums)
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * vector.lanes) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(side, narrow), wide) for side in (a, b)))
        even, odd = (reorder(builder, products, products, list(range(at, wide.count, 2))) for at in (0, 1))
        return builder.add(sums, builder.add(even, odd))

    return lanewise(emit, a, b, sums)


minimum, maximum = _binary(_pick("<")), _binary(_pick(">"))
sqrt, absolute, floor, popcount = _unary("sqrt"), _unary("fabs"), _unary("floor"), _unary("ctpop")
total = _reduction(instruction("fadd", "add"), integers="vector.reduce.add")
least, greatest = _reduction(_pick("<")), _reduction(_pick(">"))
