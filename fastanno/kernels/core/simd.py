"""Explicit vectors for kernels, as generic LLVM vector types, so that they compile for any CPU.

A vector has a NumPy number type and a constant number of lanes. `+ - * / & | ^ << >>` and comparisons work
lane by lane; a scalar operand takes the vector's type; a comparison gives a vector of booleans. Floating-point
operations are never reordered. Positions are flat indices into C-contiguous arrays.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastanno.kernels.core.jit import bounds_checked

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
#: How many float32 values the CPU's widest register holds.
NATIVE_LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        self.is_signed = getattr(dtype, "signed", False)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic whose lane counts and lane orders are compile-time constants."""
    return intrinsic(prefer_literal=True)(define)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic `name` for the vector type of its first argument."""
    vector = args[0].type
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), args)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """`value` itself if it is a vector, else the scalar in every lane."""
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, vector.dtype), _INDEX(0))
    return _shuffle(builder, first, blank, [0] * vector.lanes)


def _common(*operands: Any) -> Vector | None:
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _lanewise(emit: Callable[..., Any], *operands: Any, boolean: bool = False) -> Any:
    """The signature and code of `emit(builder, vector type, *values)`, with scalars spread."""
    if (vector := _common(*operands)) is None:
        return None

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [_spread(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True)]
        return emit(builder, vector, *values)

    result = Vector(types.boolean, vector.lanes) if boolean else vector
    return result(*map(types.unliteral, operands)), code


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
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(array, types.intp), code


@_primitive
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """A scalar in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(vector.dtype, lanes), lambda c, builder, _, args: _spread(c, builder, args[0], vector.dtype, vector)


@_primitive
def lane(typing: Any, vector: Any, index: Any) -> Any:
    """One lane, as a scalar."""
    return vector.dtype(vector, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


@_primitive
def count_lanes(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@_primitive
def shuffle(typing: Any, first: Any, second: Any, order: Any) -> Any:
    """Lanes of `first` followed by `second`, picked by a constant tuple of any length."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        both = _shuffle(builder, args[0], args[1], list(range(2 * first.lanes)))
        picked = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for place, index in enumerate(cgutils.unpack_tuple(builder, args[2])):
            picked = builder.insert_element(picked, builder.extract_element(both, index), _INDEX(place))
        return picked

    return Vector(first.dtype, len(order))(first, first, types.UniTuple(types.intp, len(order))), code


def shuffler(order: Iterable[int]) -> Callable[..., Any]:
    """`shuffle` for one order. The compiler sees it as one operation from the start, and so keeps it whole."""
    lanes = list(order)

    def define(typing: Any, first: Any, second: Any) -> Any:
        result = Vector(first.dtype, len(lanes))
        return result(first, first), lambda context, builder, _, args: _shuffle(builder, args[0], args[1], lanes)

    return _primitive(define)


@_primitive
def slide(typing: Any, first: Any, second: Any, start: Any) -> Any:
    """A vector's worth of lanes of `first` followed by `second`, from the constant lane `start` on."""
    if not isinstance(start, types.IntegerLiteral):
        return None
    order = list(range(start.literal_value, start.literal_value + first.lanes))
    return first(first, first, start), lambda context, builder, _, args: _shuffle(builder, args[0], args[1], order)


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
    if (vector := _common(chosen, other)) is None:
        return None

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [_spread(context, builder, args[side], signature.args[side], vector) for side in (1, 2)]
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


def _compare(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        integers = builder.icmp_signed if vector.is_signed else builder.icmp_unsigned
        return (builder.fcmp_ordered if vector.is_float else integers)(symbol, a, b)

    return emit


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, vector, a, b: builder.select(_compare(symbol)(builder, vector, a, b), a, b)


def _instruction(floats: str, signed: str, unsigned: str = "") -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        name = floats if vector.is_float else signed if vector.is_signed else unsigned or signed
        return getattr(builder, name)(a, b)

    return emit


def _binary(emit: Callable[..., Any]) -> Callable[..., Any]:
    return _primitive(lambda typing, a, b: _lanewise(emit, a, b))


def _unary(name: str) -> Callable[..., Any]:
    return _primitive(lambda typing, a: _lanewise(lambda builder, _, x: _call(builder, name, x.type, x), a))


def _reduction(emit: Callable[..., Any], integers: str = "") -> Callable[..., Any]:
    """Folds a vector of 2^k lanes in halves, so always in the same order.

    `integers` names an LLVM intrinsic for integer lanes: LLVM miscompiles a folded sum of byte differences.
    """

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        if integers and not signature.args[0].is_float:
            return _call(builder, integers, value.type.element, value)
        while (half := value.type.count // 2) > 0:
            halves = [_shuffle(builder, value, value, list(range(at, at + half))) for at in (0, half)]
            value = emit(builder, signature.args[0], *halves)
        return builder.extract_element(value, _INDEX(0))

    return _primitive(lambda typing, vector: (vector.dtype(vector), code))


@_primitive
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where the CPU has it."""
    return _lanewise(lambda builder, _, *values: _call(builder, "fmuladd", values[0].type, *values), a, b, c)


minimum, maximum = _binary(_pick("<")), _binary(_pick(">"))
sqrt, absolute, floor, popcount = _unary("sqrt"), _unary("fabs"), _unary("floor"), _unary("ctpop")
total = _reduction(_instruction("fadd", "add"), integers="vector.reduce.add")
least, greatest = _reduction(_pick("<")), _reduction(_pick(">"))


def _define(name: str, emit: Callable[..., Any], boolean: bool = False) -> None:
    """Give vectors a binary operator. It is lowered in place: `overload` would compile a function for each."""
    function = getattr(operator, name)

    @type_callable(function)
    def typer(context: Any) -> Any:
        return lambda a, b: (found := _lanewise(emit, a, b, boolean=boolean)) and found[0]

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, args)

    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *operands)(lower)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _define(f"__{_name}__", _instruction(*_instructions))
    _define(f"__i{_name}__", _instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(_name, _compare(_symbol), boolean=True)
