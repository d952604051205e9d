"""Values for several walkers at once, a lane each, for use inside kernels.

A `Vector` has one row (a value a walker) or eight (a value a walker and direction). As in NumPy, operators
work element by element and broadcast scalars and single rows. They become plain LLVM vector instructions,
which LLVM splits to suit the processor, with the same results on all. Several walkers fill a register with their
lanes; a single walker fills it with its eight directions. `lesser`, `greater`, `where`, `rint` and `bits` take
plain numbers too, so that one formula can serve scalar and vector kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which type checkers can't know

_ELEMENTS = {types.float64: ir.DoubleType(), types.int64: ir.IntType(64), types.boolean: ir.IntType(1)}
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, element: Any, rows: int, lanes: int) -> None:
        self.element, self.rows, self.lanes = element, rows, lanes
        super().__init__(name=f"Vector({element}, {rows} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = _ELEMENTS[kind.element]
        if kind.lanes > 1:
            shape = ir.ArrayType(ir.VectorType(element, kind.lanes), kind.rows)
        else:
            shape = ir.VectorType(element, kind.rows) if kind.rows > 1 else element
        super().__init__(manager, kind, shape)


def _element(kind: Any) -> Any:
    if isinstance(kind, Vector):
        return kind.element
    if isinstance(kind, types.Boolean):
        return types.boolean
    return types.int64 if isinstance(kind, types.Integer) else types.float64


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes))


def _packed(builder: Any, values: list[Any]) -> Any:
    """Numbers side by side in a register. One stays a plain number."""
    if len(values) == 1:
        return values[0]
    vector = ir.Constant(ir.VectorType(values[0].type, len(values)), None)
    for place, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INT32(place))
    return vector


def _unpacked(builder: Any, value: Any) -> list[Any]:
    if not isinstance(value.type, ir.VectorType):
        return [value]
    return [builder.extract_element(value, _INT32(place)) for place in range(value.type.count)]


def _spread(builder: Any, value: Any, count: int) -> Any:
    if count == 1:
        return value
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, _INT32(0))
    return _shuffle(builder, vector, vector, [0] * count)


def _registers(builder: Any, value: Any, rows: int, lanes: int) -> list[Any]:
    """What a number or a Vector is made of, once it is broadcast to this shape."""
    if isinstance(value.type, ir.ArrayType):
        return cgutils.unpack_tuple(builder, value) * (rows // value.type.count)
    if lanes == 1:
        return [value if isinstance(value.type, ir.VectorType) else _spread(builder, value, rows)]
    spread = [_spread(builder, number, lanes) for number in _unpacked(builder, value)]
    return spread * (rows // len(spread))


def _assembled(builder: Any, registers: list[Any], lanes: int) -> Any:
    return registers[0] if lanes == 1 else cgutils.pack_array(builder, registers)


def _apply(emit: Callable[..., Any], result: Any, *kinds: Any) -> Any:
    """The signature and code of an element-by-element operation."""
    rows, lanes = (max(getattr(kind, axis, 1) for kind in kinds) for axis in ("rows", "lanes"))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (_registers(builder, value, rows, lanes) for value in values)
        return _assembled(builder, [emit(builder, *row) for row in zip(*operands, strict=True)], lanes)

    arguments = (kind if isinstance(kind, Vector) else _element(kind) for kind in kinds)
    return (Vector(result, rows, lanes) if _has_vector(kinds) else result)(*arguments), generate


def _has_vector(kinds: Any) -> bool:
    return any(isinstance(kind, Vector) for kind in kinds)


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element


def _is_float(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.DoubleType)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, "f" * _is_float(left) + name)(left, right)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: (builder.fcmp_ordered if _is_float(left) else builder.icmp_signed)(
        symbol, left, right
    )


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.select(_comparison(symbol)(builder, left, right), left, right)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
        shape = ir.FunctionType(kind, [kind] * len(values))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}"), values
        )

    return emit


def _unary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda _, value: _apply(emit, result or _element(value), value))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, left, right: _apply(emit, _element(left), left, right))


def _define(symbol: Any, emit: Callable[..., Any], result: Any = None, *, unary: bool = False) -> None:
    """Teach numba an operator. Through `overload` it would compile a function for each pair of types."""

    def signature_of(*kinds: Any) -> Any:
        return _apply(emit, result or _element(kinds[0]), *kinds)[0] if _has_vector(kinds) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _apply(emit, _element(signature.return_type), *signature.args)[1](
            context, builder, signature, values
        )

    typer = (lambda value: signature_of(value)) if unary else (lambda left, right: signature_of(left, right))
    type_callable(symbol)(lambda _: typer)
    for kinds in [(Vector,)] if unary else [(Vector, Vector), (Vector, types.Any), (types.Any, Vector)]:
        lower_builtin(symbol, *kinds)(generate)


for _symbol, _name in (
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.truediv, "div"),
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.rshift, "lshr"),
    (operator.lshift, "shl"),
):
    _define(_symbol, _arithmetic(_name))
for _symbol, _name in ((operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">="), (operator.eq, "==")):
    _define(_symbol, _comparison(_name), types.boolean)
_define(operator.invert, lambda builder, value: builder.not_(value), unary=True)
_define(abs, _llvm_function("fabs"), unary=True)


def _narrowed(builder: Any, value: Any) -> Any:
    return builder.trunc(value, _like(value, _INT32))


def _greater_half(builder: Any, left: Any, right: Any) -> Any:
    """AVX2 has no maximum of 64-bit integers, but one of their halves."""
    halves = ir.VectorType(_INT32, 2 * left.type.count)
    return builder.bitcast(
        _extreme(">")(builder, *(builder.bitcast(x, halves) for x in (left, right))), left.type
    )


zeros_like = _unary(lambda builder, value: value.type(None))
bits = _unary(lambda builder, value: builder.bitcast(value, _like(value, ir.IntType(64))), types.int64)
rint = _unary(_llvm_function("rint"))
spread_like = _binary(lambda builder, value, _: value)
lesser = _binary(_extreme("<"))
greater = _binary(_extreme(">"))
# For integers that fit 32 bits, which AVX2 can convert and multiply in one instruction.
small = _unary(lambda builder, value: builder.sext(_narrowed(builder, value), value.type))
small_as_float = _unary(
    lambda builder, value: builder.sitofp(_narrowed(builder, value), _like(value, ir.DoubleType())),
    types.float64,
)


@intrinsic
def where(_: Any, condition: Any, first: Any, second: Any) -> Any:
    return _apply(lambda builder, *values: builder.select(*values), _element(first), condition, first, second)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Only for exact results, since some processors round the product and others don't."""
    return _apply(_llvm_function("fmuladd"), types.float64, left, right, addend)


def _across_directions(emit: Callable[..., Any], *, ordered: bool = False) -> Any:
    """`ordered` combines adjacent directions first in both layouts, so that sums round alike."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if signature.return_type.lanes > 1:
            rows = cgutils.unpack_tuple(builder, values[0])
            while len(rows) > 1:
                rows = [emit(builder, *pair) for pair in zip(rows[::2], rows[1::2], strict=True)]
            return cgutils.pack_array(builder, rows)
        ring = values[0]
        while len(places := list(range(ring.type.count))) > 1:
            half = len(places) // 2
            parts = (places[::2], places[1::2]) if ordered else (places[:half], places[half:])
            ring = emit(builder, *(_shuffle(builder, ring, ring, part) for part in parts))
        return builder.extract_element(ring, _INT32(0))

    return intrinsic(lambda _, ring: (Vector(ring.element, 1, ring.lanes)(ring), generate))


lowest = _across_directions(_extreme("<"))
highest = _across_directions(_extreme(">"))
highest_code = _across_directions(_greater_half)  # of integers from 0 to 2**31
total = _across_directions(_arithmetic("add"), ordered=True)


@intrinsic
def as_bits(_: Any, flags: Any) -> Any:
    """A bit for each direction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if flags.lanes == 1:
            return builder.zext(builder.bitcast(values[0], ir.IntType(8)), ir.IntType(64))
        kind = ir.VectorType(ir.IntType(64), flags.lanes)
        ring = kind(None)
        for bit, row in enumerate(cgutils.unpack_tuple(builder, values[0])):
            ring = builder.or_(ring, builder.select(row, kind([1 << bit] * flags.lanes), kind(None)))
        return cgutils.pack_array(builder, [ring])

    return Vector(types.int64, 1, flags.lanes)(flags), generate


@intrinsic
def turned(_: Any, ring: Any) -> Any:
    """Each direction takes the values of the one before it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if ring.lanes == 1:
            return _shuffle(builder, values[0], values[0], [7, *range(7)])
        rows = cgutils.unpack_tuple(builder, values[0])
        return cgutils.pack_array(builder, rows[-1:] + rows[:-1])

    return ring(ring), generate


@intrinsic
def in_any_lane(_: Any, flags: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.bitcast(_registers(builder, values[0], 1, flags.lanes)[0], ir.IntType(flags.lanes))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(flags), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int = 1) -> Any:
    """A pointer to one element of an array, or to a vector of `count` elements."""
    pointer = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    if count == 1:
        return pointer
    return builder.bitcast(pointer, ir.VectorType(_ELEMENTS[kind.dtype], count).as_pointer())


def _lane_indices(context: Any, builder: Any, kind: Any, array: Any) -> list[Any]:
    return [
        builder.load(_address(context, builder, kind, array, _INT32(lane))) for lane in range(kind.shape[0])
    ]


@intrinsic
def load(_: Any, array: Any) -> Any:
    """From a record's field of one value a walker."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], _INT32(0), array.shape[0])
        return _assembled(builder, [builder.load(pointer, align=8)], array.shape[0])

    return Vector(array.dtype, 1, array.shape[0])(array), generate


@intrinsic
def store(_: Any, array: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], _INT32(0), array.shape[0])
        builder.store(_registers(builder, values[1], 1, array.shape[0])[0], pointer, align=8)
        return context.get_dummy_value()

    return types.none(array, Vector(array.dtype, 1, array.shape[0])), generate


def constant(values: Any) -> Any:
    """A function that gives these eight values, one a direction. Unlike an array's, LLVM can fold them."""
    element = types.float64 if values.dtype.kind == "f" else types.int64
    vector = ir.VectorType(_ELEMENTS[element], 8)(values.tolist())
    return intrinsic(lambda _: (Vector(element, 8, 1)(), lambda *_: vector))


@intrinsic
def by_direction(_: Any, array: Any, like: Any) -> Any:
    """From an array of eight values that all walkers share, for as many lanes as `like` has."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if like.lanes == 1:
            return builder.load(_address(context, builder, array, values[0], _INT32(0), 8), align=8)
        shared = (builder.load(_address(context, builder, array, values[0], _INT32(row))) for row in range(8))
        return cgutils.pack_array(builder, [_spread(builder, value, like.lanes) for value in shared])

    return Vector(array.dtype, 8, like.lanes)(array, like), generate


def _gathered(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any]) -> Any:
    found = _packed(
        builder, [builder.load(_address(context, builder, kind, array, index)) for index in indices]
    )
    return found if kind.dtype in _ELEMENTS else builder.zext(found, _like(found, ir.IntType(64)))


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    """`array[indices]`, for a Vector of indices or a record's field of one a walker."""
    rows, lanes = (indices.rows, indices.lanes) if isinstance(indices, Vector) else (1, indices.shape[0])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(indices, Vector):
            places = [
                _unpacked(builder, register) for register in _registers(builder, values[1], rows, lanes)
            ]
        else:
            places = [_lane_indices(context, builder, indices, values[1])]
        return _assembled(
            builder, [_gathered(context, builder, array, values[0], row) for row in places], lanes
        )

    return Vector(_element(array.dtype), rows, lanes)(array, indices), generate


@intrinsic
def scatter(_: Any, array: Any, indices: Any, vector: Any) -> Any:
    """`array[indices] = vector`, for a record's field of one index a walker."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = _unpacked(builder, _registers(builder, values[2], 1, vector.lanes)[0])
        for index, number in zip(_lane_indices(context, builder, indices, values[1]), numbers, strict=True):
            builder.store(number, _address(context, builder, array, values[0], index))
        return context.get_dummy_value()

    return types.none(array, indices, Vector(array.dtype, 1, indices.shape[0])), generate


@intrinsic
def neighbourhood(_: Any, array: Any, indices: Any, stride: Any) -> Any:
    """The float of each walker's flat cell, and the eight around it.

    Single loads are as fast as wide ones here, which can't take a value from the store that the last step made.
    """
    lanes = indices.shape[0]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, block = _lane_indices(context, builder, indices, values[1]), []
        for dy in (-1, 0, 1):
            down = builder.mul(values[2], values[2].type(dy))
            row = [builder.add(cell, down) for cell in cells]
            columns = ([builder.add(cell, cell.type(dx)) for cell in row] for dx in (-1, 0, 1))
            block.append([_gathered(context, builder, array, values[0], column) for column in columns])
        (nw, n, ne), (w, here, e), (sw, s, se) = block
        around = (_packed if lanes == 1 else cgutils.pack_array)(builder, [nw, n, ne, e, se, s, sw, w])
        return context.make_tuple(
            builder, signature.return_type, [_assembled(builder, [here], lanes), around]
        )

    found = types.Tuple([Vector(types.float64, rows, lanes) for rows in (1, 8)])
    return found(array, indices, types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for a cache line. The index may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        pointer = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic
def align_stack(_: Any) -> Any:
    """Without this, vectors that spill from the registers straddle cache lines, and now and then a page."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        anchor = cgutils.alloca_once(builder, ir.IntType(8))
        anchor.align = 64
        keep = ir.InlineAsm(ir.FunctionType(ir.VoidType(), [anchor.type]), "", "r", side_effect=True)
        builder.call(keep, [anchor])
        return context.get_dummy_value()

    return types.none(), generate
