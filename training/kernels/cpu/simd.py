"""Vectors of LANES floats and of a cache line for Numba, and raw pointers to load them from.

Numba's own vectoriser gives up on rows that may overlap. With these types the kernel says what it
means, and LLVM maps them to AVX2, AVX-512, SSE or NEON.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from wordgauss.training.kernels.layout import CACHE_LINE, LANES, round_up

_FLAGS = ("reassoc", "contract", "nsz")  # NaN and infinity keep their meaning, so they get noticed
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_LINE_OF_INTS = ir.VectorType(_INT, CACHE_LINE)

Pointer = Any
inlined = njit(
    fastmath=set(_FLAGS),
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


class VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector{lanes}")
        self.floats = ir.VectorType(_FLOAT, lanes)


Vector, Line = VectorType(LANES), VectorType(CACHE_LINE)
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def _call(builder: Any, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=() if result == ir.VoidType() else _FLAGS)


def _operation(result: types.Type | None, emit: Callable[..., ir.Value], arity: int) -> Any:
    """An intrinsic on vectors, which by default gives one. A number fills every lane."""

    def shape_of(*kinds: types.Type) -> VectorType:
        return Line if Line in kinds else Vector

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        vectors, shape = [], shape_of(*signature.args)
        for value, kind in zip(arguments, signature.args, strict=True):
            if kind != shape:
                number = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(shape.floats(ir.Undefined), number, _INT(0))
                value = _picked(builder, first, [0] * shape.floats.count)
            vectors.append(value)
        return emit(builder, *vectors)

    if arity == 1:
        return intrinsic(lambda typing, a: ((result or shape_of(a))(a), generate))
    return intrinsic(lambda typing, a, b: ((result or shape_of(a, b))(a, b), generate))


def _picked(builder: Any, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """Lanes past the vector's end are zero."""
    picks = [min(lane, 2 * vector.type.count - 1) for lane in lanes]
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INT, len(lanes))(picks))


def _define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    apply = _operation(None, lambda ll, a, b: getattr(ll, instruction)(a, b, flags=_FLAGS), 2)
    for symbol in symbols:
        overload(symbol, inline="always")(
            lambda a, b: (lambda a, b: apply(a, b)) if {Vector, Line} & {a, b} else None
        )


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")
overload(operator.neg)(lambda a: (lambda a: 0.0 - a) if a == Vector else None)


def _all(number: float) -> ir.Constant:
    return (_INTS if isinstance(number, int) else _FLOATS)([number] * LANES)


def _sum_lanes(ll: Any, a: ir.Value) -> ir.Value:
    return _call(ll, f"llvm.vector.reduce.fadd.v{a.type.count}f32", _FLOAT, _FLOAT(0), a)


def _power_of_two(ll: Any, whole: ir.Value) -> ir.Value:
    return ll.bitcast(ll.shl(ll.add(ll.fptosi(whole, _INTS), _all(127)), _all(23)), _FLOATS)


def _nearest_exponent(ll: Any, a: ir.Value) -> ir.Value:
    from_root_half = ll.sub(ll.bitcast(a, _INTS), _all(0x3F3504F3))
    return ll.sitofp(ll.ashr(from_root_half, _all(23)), _FLOATS)


def _first_lanes(ll: Any, count: ir.Value) -> ir.Value:
    lanes = _FLOATS([float(lane) for lane in range(LANES)])
    return ll.select(ll.fcmp_ordered("<", lanes, count), _all(1.0), _all(0.0))


splat = _operation(Vector, lambda ll, a: a, 1)
total = _operation(types.float32, _sum_lanes, 1)
sqrt = _operation(Vector, lambda ll, a: _call(ll, f"llvm.sqrt.v{LANES}f32", _FLOATS, a), 1)
floor = _operation(Vector, lambda ll, a: _call(ll, f"llvm.floor.v{LANES}f32", _FLOATS, a), 1)
maximum = _operation(Vector, lambda ll, a, b: ll.select(ll.fcmp_ordered("<", a, b), b, a), 2)
minimum = _operation(Vector, lambda ll, a, b: ll.select(ll.fcmp_ordered(">", a, b), b, a), 2)
is_positive = _operation(
    Vector, lambda ll, a: ll.select(ll.fcmp_ordered(">", a, _all(0.0)), _all(1.0), _all(0.0)), 1
)
first_lanes = _operation(Vector, _first_lanes, 1)  # ones in that many lanes, then zeros
power_of_two = _operation(Vector, _power_of_two, 1)
nearest_exponent = _operation(Vector, _nearest_exponent, 1)
_LOG_2 = math.log(2)


@inlined
def log(x: Any) -> Any:
    exponent = nearest_exponent(x)
    near_one = x * power_of_two(-exponent)
    z = (near_one - 1.0) / (near_one + 1.0)
    zz = z * z
    return exponent * _LOG_2 + z * (2.0 + zz * (2 / 3 + zz * (2 / 5 + zz * (2 / 7))))


@inlined
def exp(x: Any) -> Any:
    """Held above e⁻³⁰, so that squared gradients never become slow subnormal numbers."""
    x = minimum(maximum(x, -30.0), 80.0)
    exponent = floor(x * (1 / _LOG_2) + 0.5)
    r = x - exponent * _LOG_2
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return power_of_two(exponent) * (1.0 + r * (1.0 + r * (0.5 + r * tail)))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(arguments[0], [offset], inbounds=True)


@intrinsic
def at(typing: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, offset), _address


def _access(shape: VectorType, count: int) -> tuple[Any, Any]:
    """A load and a store of a vector's first `count` lanes."""
    stored = ir.VectorType(_FLOAT, count).as_pointer()

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        address = builder.bitcast(_address(context, builder, signature, arguments), stored)
        return _picked(builder, builder.load(address, align=4), range(shape.floats.count))

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), stored)
        builder.store(_picked(builder, arguments[2], range(count)), address, align=4)

    return (
        intrinsic(lambda typing, base, offset: (shape(base, offset), read)),
        intrinsic(lambda typing, base, offset, value: (types.void(base, offset, shape), write)),
    )


load, store = _access(Vector, LANES)
load_line, store_line = _access(Line, CACHE_LINE)
load_half_line, store_half_line = _access(Line, LANES)


def half_access(count: int) -> tuple[Any, Any]:
    """A load of `count` 16-bit floats into a line, and a store that rounds stochastically.

    Their offset counts floats of 32 bits. The store adds `dither` to the 13 bits that it drops.
    """
    halves, floats = ir.VectorType(ir.HalfType(), count), ir.VectorType(_FLOAT, count)

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), halves.as_pointer()
        )
        return _picked(
            builder, builder.fpext(builder.load(address, align=4), floats), range(CACHE_LINE)
        )

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), halves.as_pointer()
        )
        bits = builder.add(*(builder.bitcast(line, _LINE_OF_INTS) for line in arguments[2:]))
        kept = builder.bitcast(
            builder.and_(bits, _LINE_OF_INTS([-(2**13)] * CACHE_LINE)), Line.floats
        )
        builder.store(
            builder.fptrunc(_picked(builder, kept, range(count)), halves), address, align=4
        )

    return (
        intrinsic(lambda typing, base, offset: (Line(base, offset), read)),
        intrinsic(lambda typing, base, at, line, dither: (types.void(base, at, Line, Line), write)),
    )


@intrinsic
def dither_from(typing: Any, seed: Any) -> Any:
    """13 random bits in each lane, by multiplicative hashing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        first = builder.insert_element(_LINE_OF_INTS(ir.Undefined), arguments[0], _INT(0))
        odd = [(0x9E3779B1 * (2 * lane + 1)) % 2**32 - 2**31 for lane in range(CACHE_LINE)]
        mixed = builder.mul(_picked(builder, first, [0] * CACHE_LINE), _LINE_OF_INTS(odd))
        return builder.bitcast(builder.lshr(mixed, _LINE_OF_INTS([19] * CACHE_LINE)), Line.floats)

    return Line(types.int32), generate


@intrinsic
def multiply_add(typing: Any, number: Any, line: Any, addend: Any) -> Any:
    """number * line + addend, which LLVM may not regroup into more instructions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        first = builder.insert_element(Line.floats(ir.Undefined), arguments[0], _INT(0))
        kind = ir.FunctionType(Line.floats, [Line.floats] * 3)
        fused = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.fmuladd.v{CACHE_LINE}f32"
        )
        return builder.call(fused, [_picked(builder, first, [0] * CACHE_LINE), *arguments[1:]])

    return Line(types.float32, Line, Line), generate


zero_line = intrinsic(lambda typing: (Line(), lambda *unused: Line.floats(None)))


@intrinsic
def prefetch(typing: Any, pointer: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        for_writing, keep_close, is_data = _INT(1), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_writing, keep_close, is_data)

    return types.void(pointer, offset), generate


@intrinsic(prefer_literal=True)
def matches(typing: Any, ids: Any, count: Any, wanted: Any) -> Any:
    """A bit for each of the first `count` int32s, at most 64, that equals `wanted`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        size, lanes = count.literal_value, round_up(count.literal_value, LANES)
        address = builder.bitcast(arguments[0], ir.VectorType(_INT, size).as_pointer())
        # Only whole registers become bits in one instruction, so the last id fills the rest.
        filled = [min(lane, size - 1) for lane in range(lanes)]
        values = _picked(builder, builder.load(address, align=4), filled)
        first = builder.insert_element(values.type(ir.Undefined), arguments[2], _INT(0))
        equal = builder.icmp_signed("==", values, _picked(builder, first, [0] * lanes))
        bits = builder.zext(builder.bitcast(equal, ir.IntType(lanes)), ir.IntType(64))
        return builder.and_(bits, ir.IntType(64)(2**size - 1))

    return types.int64(ids, count, types.int32), generate


@intrinsic(prefer_literal=True)
def on_stack(typing: Any, size: Any, kind: Any) -> Any:
    """Zeroed scratch space, which LLVM knows that nothing else points into."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        element = context.get_data_type(kind.instance_type)
        block = cgutils.alloca_once(builder, element, size=size.literal_value)
        block.align = 64
        length = context.get_constant(
            types.intp, size.literal_value * context.get_abi_sizeof(element)
        )
        cgutils.memset(builder, block, length, 0)
        return block

    return types.CPointer(kind.instance_type)(size, kind), generate
