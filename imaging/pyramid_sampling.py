"""Many points of a pyramid at once: what `pyramid.sample` gives for each, up to the rounding of 32-bit floats."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from selector.imaging.pyramid import FRACTION_BITS, ONE
from selector.search.realtime.simd import intrinsic
from selector.search.registers import FLOAT, INT16, INT32, INT64, WIDTH, Register

POINTS_AT_ONCE = WIDTH


def _located(
    point: list[Register], frame: list[Register], sizes: list[Register]
) -> tuple[Register, Register]:
    """As `pyramid.locate`: the texel, and the two fractions in one word."""
    (along, across, log_width), (x, y, dx, dy, scale), (width, height, top_level) = point, frame, sizes
    level = (log_width + scale).to(INT32).at_least(0).at_most(top_level)

    def in_texels(offset: Register, origin: Register, side: Register) -> Register:
        fine = offset.floor().to(INT32) + ((origin + 0.5) * float(ONE)).to(INT32)
        return ((fine >> level) + ONE // 2).at_least(0).at_most((side >> level) + 2 << FRACTION_BITS)

    dx, dy = dx * float(ONE), dy * float(ONE)
    u, v = in_texels(along * dx - across * dy, x, width), in_texels(along * dy + across * dx, y, height)
    row = (height << 1) - (height << 1 >> level) + (level << 2) + (v >> FRACTION_BITS)
    return row * (width + 4) + (u >> FRACTION_BITS), u & ONE - 1 | (v & ONE - 1) << 16


def _blended(texels: Register, fractions: Register) -> Register:
    """As `pyramid.blend`, of the upper two and the lower two texels in one word."""
    right, down = fractions & ONE - 1, fractions >> 16
    pairs, right = texels.seen_as(INT16), (right | right << 16).seen_as(INT16)
    rows = (((pairs & 255) << FRACTION_BITS) + ((pairs >> 8 & 255) - (pairs & 255)) * right).seen_as(INT32)
    above, below = rows & 0xFFFF, rows >> 16 & 0xFFFF
    return (above << FRACTION_BITS) + (below - above) * down + ONE * ONE // 2 >> 2 * FRACTION_BITS


@intrinsic
def sample_view(_: Any, pyramid: Any, view: Any, frame: Any, shades: Any, spare: Any) -> Any:
    """Fill `shades`. It and `spare` have a 32-bit word a point, and the points are a multiple of POINTS_AT_ONCE.

    The rows of `view` are each point's place along, its place across, and the log2 of its width, as 32-bit floats.
    `frame` is the x and y of the origin, the x and y of one unit along, and the log2 of that unit's length.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        owners = (
            (pyramid[0], builder.extract_value(values[0], 0)),
            (view, values[1]),
            (shades, values[3]),
            (spare, values[4]),
        )
        texels, points, words, fractions = (
            context.make_array(kind)(context, builder, x) for kind, x in owners
        )
        sizes = [builder.trunc(builder.extract_value(values[0], number), INT32) for number in (1, 2, 3)]
        count, stride = words.nitems, builder.add(builder.extract_value(values[0], 1), INT64(4))

        def spread(numbers: list[Any]) -> list[Register]:
            return [Register.spread(builder, number) for number in numbers]

        def at(array: Any, index: Any, row: int = 0) -> Any:
            return builder.gep(array.data, [builder.add(index, builder.mul(count, INT64(row)))])

        def locate(first: Any) -> None:
            point = [Register.load(builder, at(points, first, row), FLOAT) for row in range(3)]
            found = _located(point, spread(cgutils.unpack_tuple(builder, values[2])), spread(sizes))
            for register, array in zip(found, (words, fractions), strict=True):
                register.store(at(array, first))

        def fetch(first: Any) -> None:
            """Plain loads and stores are twice as fast as a gather."""
            for word in (at(words, builder.add(first, INT64(n))) for n in range(WIDTH)):
                upper, halves = (
                    at(texels, builder.zext(builder.load(word), INT64)),
                    builder.bitcast(word, INT16.as_pointer()),
                )
                for half, pair in enumerate((upper, builder.gep(upper, [stride]))):
                    both = builder.load(builder.bitcast(pair, INT16.as_pointer()), align=1)
                    builder.store(both, builder.gep(halves, [INT64(half)]))

        def blend(first: Any) -> None:
            given = (Register.load(builder, at(array, first), INT32) for array in (words, fractions))
            _blended(*given).store(at(words, first))

        passes: tuple[Callable[[Any], None], ...] = locate, fetch, blend
        for one_pass in passes:
            with cgutils.for_range_slice(builder, INT64(0), count, INT64(WIDTH)) as (first, _):
                one_pass(first)
        return context.get_dummy_value()

    return types.none(pyramid, view, types.UniTuple(types.float32, 5), shades, spare), generate
