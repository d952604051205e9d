"""The inner loop of a network: a tile of sums, for some pixels and filters, that stays in registers.

It reads words of 32 bits. A word is one float, or four bytes, which are multiplied and added at once.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from selector.search.jit import HAS_AVX512
from selector.search.realtime.simd import intrinsic
from selector.search.registers import FEATURES, FLOAT, INT8, INT16, INT32, INT64, WIDTH, Register

TILE_FILTERS = 2 * WIDTH
LARGEST_WEIGHT = 63
"""So that two products with bytes fit 16 bits, and every way of adding them gives the same sum."""
_WHOLE = 2.0**23  # adding it rounds a float, and leaves the result in the low bits


def _add_floats(total: Register, inputs: Register, weights: Register) -> Register:
    return inputs.through(f"llvm.fmuladd.v{WIDTH}f32", FLOAT, weights, total)


def _add_bytes(total: Register, inputs: Register, weights: Register) -> Register:
    """Inputs are unsigned and weights signed. LLVM doesn't find x86's instructions for this by itself."""
    if ("+avx512vnni" if HAS_AVX512 else "+avxvnni") in FEATURES:
        return total.through(f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}", INT32, inputs, weights)
    if ("+avx512bw" if HAS_AVX512 else "+avx2") in FEATURES:
        first, second = (
            ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
            if HAS_AVX512
            else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
        )
        pairs = inputs.seen_as(INT8).through(f"llvm.x86.{first}", INT16, weights.seen_as(INT8))
        return total + pairs.through(f"llvm.x86.{second}", INT32, pairs.like(1))
    inputs, weights = inputs.seen_as(INT16), weights.seen_as(INT16)
    pairs = ((inputs & 255) * (weights << 8 >> 8) + (inputs >> 8 & 255) * (weights >> 8)).seen_as(INT32)
    return total + (pairs << 16 >> 16) + (pairs >> 16)


def _sums(
    builder: Any, corners: list[Any], window: Any, words: Any, weights: Any, element: Any
) -> list[list[Register]]:
    """For each corner, the sums of the `words` at the offsets in `window`, times `weights`."""
    add, zeros = _add_floats if element == FLOAT else _add_bytes, Register.spread(builder, element(0)).value
    totals = [[cgutils.alloca_once_value(builder, zeros) for _ in range(2)] for _ in corners]
    with cgutils.for_range(builder, words) as loop:
        offset = builder.sext(builder.load(builder.gep(window, [loop.index])), INT64)
        row = builder.gep(weights, [builder.mul(loop.index, INT64(TILE_FILTERS))])
        filters = [Register.load(builder, builder.gep(row, [INT64(n)]), element) for n in (0, WIDTH)]
        for corner, pair in zip(corners, totals, strict=True):
            word = builder.load(builder.bitcast(builder.gep(corner, [offset]), element.as_pointer()))
            inputs = Register.spread(builder, word)
            for total, some in zip(pair, filters, strict=True):
                builder.store(add(Register(builder, builder.load(total)), inputs, some).value, total)
    return [[Register(builder, builder.load(total)) for total in pair] for pair in totals]


def _tile_of(pixels: int, element: Any) -> Any:
    """A function that works out `pixels` outputs of a tile of filters. All its arrays hold words.

    `places` has, from `place` on, each pixel's corner and target in `memory`, and the offsets of a window from
    `window` on. `weights` has, from `first` on, a row for each of the window's `words`, the biases, and the factors.
    Outputs go `shift` words after their targets. Those of the `last` layer are floats, and are not rectified.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory, places, weights = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:3], values, strict=False)
        )
        place, window, words, first, shift, last = values[3:]

        def at(pointer: Any, offset: Any) -> Any:
            return builder.gep(pointer, [INT64(offset) if isinstance(offset, int) else offset])

        def pointed(number: int) -> Any:
            return at(memory, builder.load(at(at(places, place), number)))

        corners, weights = [pointed(2 * pixel) for pixel in range(pixels)], at(weights, first)
        sums = _sums(builder, corners, at(places, window), words, weights, element)
        ends, outputs = at(weights, builder.mul(words, INT64(TILE_FILTERS))), []
        biases = [Register.load(builder, at(ends, n), element) for n in (0, WIDTH)]
        factors = [Register.load(builder, at(ends, TILE_FILTERS + n), FLOAT) for n in (0, WIDTH)]
        for pixel, pair in enumerate(sums):
            target = at(pointed(2 * pixel + 1), shift)
            for half, total in enumerate(pair):
                output = total + biases[half]
                outputs.append(
                    (target, half * WIDTH, output if element == FLOAT else output.to(FLOAT) * factors[half])
                )
        with builder.if_else(last) as (if_last, if_hidden):
            with if_last:
                for target, first_filter, output in outputs:
                    output.store(at(target, first_filter))
            with if_hidden:
                for target, first_filter, output in outputs:
                    if element == FLOAT:
                        output.at_least(0.0).store(at(target, first_filter))
                    else:
                        rounded = (output.at_least(0.0).at_most(255.0) + _WHOLE).seen_as(INT32)
                        rounded.to(INT8).store(at(target, first_filter // 4))
        return context.get_dummy_value()

    def typed(
        _: Any, memory: Any, places: Any, weights: Any, a: Any, b: Any, c: Any, d: Any, e: Any, last: Any
    ) -> Any:
        return types.none(memory, places, weights, *[types.int64] * 5, types.boolean), generate

    return intrinsic(typed)


# As many pixels as the registers hold, and then fewer for what is left of a layer.
MOST_FLOAT_PIXELS, MOST_BYTE_PIXELS, FEW_PIXELS = (9, 9, 3) if HAS_AVX512 else (6, 4, 3)
most_floats, few_floats, one_float = (
    _tile_of(pixels, FLOAT) for pixels in (MOST_FLOAT_PIXELS, FEW_PIXELS, 1)
)
most_bytes, few_bytes, one_byte = (_tile_of(pixels, INT32) for pixels in (MOST_BYTE_PIXELS, FEW_PIXELS, 1))
