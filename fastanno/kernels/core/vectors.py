"""The vector type that `simd` works on: how Numba types it and LLVM holds it, and its operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)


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


def reorder(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, len(order)), order))


def spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """`value` itself if it is a vector, else the scalar in every lane."""
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, vector.dtype), INDEX(0))
    return reorder(builder, first, blank, [0] * vector.lanes)


def common_type(*operands: Any) -> Vector | None:
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def lanewise(emit: Callable[..., Any], *operands: Any, boolean: bool = False) -> Any:
    """The signature and code of `emit(builder, vector type, *values)`, with scalars spread."""
    if (vector := common_type(*operands)) is None:
        return None

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [spread(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True)]
        return emit(builder, vector, *values)

    result = Vector(types.boolean, vector.lanes) if boolean else vector
    return result(*map(types.unliteral, operands)), code


def comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        integers = builder.icmp_signed if vector.is_signed else builder.icmp_unsigned
        return (builder.fcmp_ordered if vector.is_float else integers)(symbol, a, b)

    return emit


def instruction(floats: str, signed: str, unsigned: str = "") -> Callable[..., Any]:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        name = floats if vector.is_float else signed if vector.is_signed else unsigned or signed
        return getattr(builder, name)(a, b)

    return emit


def _define(name: str, emit: Callable[..., Any], boolean: bool = False) -> None:
    """Give vectors a binary operator. It is lowered in place: `overload` would compile a function for each."""
    function = getattr(operator, name)

    @type_callable(function)
    def typer(context: Any) -> Any:
        return lambda a, b: (found := lanewise(emit, a, b, boolean=boolean)) and found[0]

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return lanewise(emit, *signature.args)[1](context, builder, signature, args)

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
    _define(f"__{_name}__", instruction(*_instructions))
    _define(f"__i{_name}__", instruction(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(_name, comparison(_symbol), boolean=True)
