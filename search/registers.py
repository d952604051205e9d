"""For intrinsics that work on many 32-bit numbers at once: LLVM's generic vectors, with Python's operators."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, config

from selector.search.jit import HAS_AVX512

# Of numba's target, which need not be the host.
_GIVEN = config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES = (codegen.get_host_cpu_features() if _GIVEN is None else _GIVEN).split(",")
WIDTH = 16 if HAS_AVX512 else 8
"""Numbers in a register. Where registers are narrower, LLVM splits them."""
INT8, INT16, INT32, INT64 = map(ir.IntType, (8, 16, 32, 64))
FLOAT = ir.FloatType()


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Register", Any], "Register"]:
    def apply(self: "Register", other: Any) -> "Register":
        emit = getattr(self.builder, on_floats if self.element == FLOAT else on_integers)
        return self.holding(emit(self.value, self.like(other).value))

    return apply


class Register:
    """Operators emit code, and spread a plain number over all places. Floats round after each, on any processor."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value, self.element = builder, value, value.type.element

    @classmethod
    def spread(cls, builder: Any, number: Any) -> "Register":
        vector = builder.insert_element(ir.VectorType(number.type, WIDTH)(None), number, INT32(0))
        return cls(builder, builder.shuffle_vector(vector, vector, ir.VectorType(INT32, WIDTH)(None)))

    @classmethod
    def load(cls, builder: Any, pointer: Any, element: Any) -> "Register":
        vector = builder.bitcast(pointer, ir.VectorType(element, WIDTH).as_pointer())
        return cls(builder, builder.load(vector, align=1))

    def store(self, pointer: Any) -> None:
        self.builder.store(self.value, self.builder.bitcast(pointer, self.value.type.as_pointer()), align=1)

    def holding(self, value: Any) -> "Register":
        return Register(self.builder, value)

    def like(self, other: Any) -> "Register":
        if isinstance(other, Register):
            return other
        return self.holding(self.value.type([other] * self.value.type.count))

    __add__, __sub__, __mul__ = _operator("add", "fadd"), _operator("sub", "fsub"), _operator("mul", "fmul")
    __and__, __or__ = _operator("and_"), _operator("or_")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")

    def at_least(self, other: Any) -> "Register":
        return self._extreme(">", self.like(other).value)

    def at_most(self, other: Any) -> "Register":
        return self._extreme("<", self.like(other).value)

    def _extreme(self, symbol: str, other: Any) -> "Register":
        compare = self.builder.fcmp_ordered if self.element == FLOAT else self.builder.icmp_signed
        return self.holding(self.builder.select(compare(symbol, self.value, other), self.value, other))

    def floor(self) -> "Register":
        return self.through(f"llvm.floor.v{WIDTH}f32", FLOAT)

    def to(self, element: Any) -> "Register":
        """From floats to integers, towards zero; from integers to floats, or to their low bytes."""
        name = "fptosi" if self.element == FLOAT else "sitofp" if element == FLOAT else "trunc"
        return self.holding(getattr(self.builder, name)(self.value, ir.VectorType(element, WIDTH)))

    def seen_as(self, element: Any) -> "Register":
        """The same bits."""
        count = WIDTH * 32 // getattr(element, "width", 32)
        return self.holding(self.builder.bitcast(self.value, ir.VectorType(element, count)))

    def through(self, function: str, element: Any, *others: "Register") -> "Register":
        """What a function of LLVM's makes of this register and others."""
        values = [self.value, *(other.value for other in others)]
        shape = ir.FunctionType(self.seen_as(element).value.type, [value.type for value in values])
        called = cgutils.get_or_insert_function(self.builder.module, shape, function)
        return self.holding(self.builder.call(called, values))
