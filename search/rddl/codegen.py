"""Ground expressions as machine code, through LLVM.

Every function is `double f(int32 *state, void *second, void *third, double *reals)` and has no branches.
Leaves "state" and "draw" read `state`. `second` holds "action" as bits, or "upper" as int32. `third` holds
"possible" as bits, or receives integers or bits.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import llvmlite.binding as llvm

from search.rddl.expression import FUNCTIONS, Expr, Node, high, is_boolean, is_integral, low, nodes_under

# LLVM's time grows faster than a function's length, so long functions are cut into parts.
PART_SIZE = 600
_PARAMETERS = "ptr noalias %state, ptr noalias %second, ptr noalias %third, ptr noalias %reals"
_ARGUMENTS = _PARAMETERS.replace(" noalias", "")
_LOADS = {"state": "%state", "draw": "%state", "upper": "%second"}
_BIT_LOADS = {"action": "%second", "possible": "%third"}
_WIDTHS = ("i1", "i32", "double")


@dataclass(frozen=True)
class Function:
    result: Expr = 0
    integers: Mapping[int, Expr] = field(default_factory=dict)  # by position in `third`
    bits: Sequence[Expr] = ()  # packed into `third`
    reals: Mapping[int, Expr] = field(default_factory=dict)

    def size(self) -> int:
        """Roughly how many instructions a call runs."""
        outputs = [self.result, *self.integers.values(), *self.bits, *self.reals.values()]
        return len(outputs) + sum(max(1, len(node.args) - 1) for node in nodes_under(outputs))


def _type_of(x: Expr) -> str:
    if is_boolean(x):
        return "i1"
    return "i32" if is_integral(x) and -(2**31) < low(x) <= high(x) < 2**31 else "double"


def _widest(args: Sequence[Expr]) -> str:
    return max(("i32", *map(_type_of, args)), key=_WIDTHS.index)


class _Part:
    """The body of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, str] = {}
        self.computed: dict[Node, tuple[str, str]] = {}  # register and type

    def emit(self, instruction: str) -> str:
        if instruction not in self.names:
            self.names[instruction] = f"%v{len(self.lines)}"
            self.lines.append(f"{self.names[instruction]} = {instruction}")
        return self.names[instruction]

    def value(self, x: Expr, wanted: str) -> str:
        if not isinstance(x, Node):
            return f"0x{struct.pack('>d', x).hex()}" if wanted == "double" else str(int(x))
        if x not in self.computed:
            for node in nodes_under([x], self.computed):
                self.computed[node] = self._compute(node)
        name, have = self.computed[x]
        if have == wanted:
            return name
        if wanted == "i1":
            return self.emit(f"icmp ne i32 {name}, 0" if have == "i32" else f"fcmp one double {name}, 0.0")
        if have == "i1":
            return self.emit(f"{'zext' if wanted == 'i32' else 'uitofp'} i1 {name} to {wanted}")
        if have == "i32":
            return self.emit(f"sitofp i32 {name} to double")
        return self.emit(f"call i32 @llvm.fptosi.sat.i32.f64(double {name})")

    def _place(self, kind: str, base: str, index: int) -> str:
        return self.emit(f"getelementptr {kind}, ptr {base}, i64 {index}")

    def _chain(self, operation: str, kind: str, args: Sequence[Expr]) -> tuple[str, str]:
        result = self.value(args[0], kind)
        for arg in args[1:]:
            result = self.emit(f"{operation} {kind} {result}, {self.value(arg, kind)}")
        return result, kind

    def _compute(self, node: Node) -> tuple[str, str]:
        op, args = node.op, node.args
        if op in _LOADS:
            word = self.emit(f"load i32, ptr {self._place('i32', _LOADS[op], node.index)}")
            return (self.emit(f"trunc i32 {word} to i1"), "i1") if is_boolean(node) else (word, "i32")
        if op in _BIT_LOADS:
            word = self.emit(f"load i64, ptr {self._place('i64', _BIT_LOADS[op], node.index // 64)}")
            return self.emit(f"trunc i64 {self.emit(f'lshr i64 {word}, {node.index % 64}')} to i1"), "i1"
        if op in ("and", "or"):
            return self._chain(op, "i1", args)
        if op == "not":
            return self._chain("xor", "i1", (args[0], True))
        if op in ("add", "mul"):
            kind = _widest((node, *args))
            return self._chain(op if kind == "i32" else f"f{op}", kind, args)
        if op == "div":
            return self._chain("fdiv", "double", args)
        if op in ("less", "equal"):
            kind = _widest(args)
            tests = ("icmp slt", "icmp eq") if kind == "i32" else ("fcmp olt", "fcmp oeq")
            return self._chain(tests[op == "equal"], kind, args)[0], "i1"
        if op == "if":
            kind = _type_of(node)
            condition, then, otherwise = map(self.value, args, ("i1", kind, kind))
            return self.emit(f"select i1 {condition}, {kind} {then}, {kind} {otherwise}"), kind
        operands = ", ".join(f"double {self.value(arg, 'double')}" for arg in args)
        return self.emit(f"call double @{op}({operands})"), "double"

    def store(self, kind: str, index: int, x: Sequence[Expr]) -> None:
        if kind == "i64":
            value = str(sum(1 << place for place, bit in enumerate(x) if bit == 1))
            for shift, bit in enumerate(x):
                if isinstance(bit, Node):
                    wide = self.emit(f"zext i1 {self.value(bit, 'i1')} to i64")
                    value = self.emit(f"or i64 {value}, {self.emit(f'shl i64 {wide}, {shift}')}")
        else:
            value = self.value(x[0], kind)
        place = self._place(kind, "%reals" if kind == "double" else "%third", index)
        self.lines.append(f"store {kind} {value}, ptr {place}")


def _define(name: str, function: Function) -> str:
    stores: list[tuple[str, int, Sequence[Expr]]] = [("i32", at, [x]) for at, x in function.integers.items()]
    stores += [("double", at, [x]) for at, x in function.reals.items()]
    stores += [("i64", at // 64, function.bits[at : at + 64]) for at in range(0, len(function.bits), 64)]
    parts, limit = [_Part()], 0
    for store in stores:
        if limit and len(parts[-1].lines) > limit:
            parts.append(_Part())
            limit = 0
        parts[-1].store(*store)
        # Parts recompute what they share, so a large shared expression gets a large part.
        limit = limit or max(PART_SIZE, 3 * len(parts[-1].lines))
    *earlier, last = parts
    result = last.value(function.result, "double")
    text = [
        "\n".join([f"define void @{name}.{number}({_PARAMETERS}) nounwind {{", *part.lines, "ret void }"])
        for number, part in enumerate(earlier)
    ]
    text.append(f"define double @{name}({_PARAMETERS}) nounwind {{")
    text += [f"call void @{name}.{number}({_ARGUMENTS})" for number in range(len(earlier))]
    return "\n".join([*text, *last.lines, f"ret double {result} }}"])


class Library:
    """Compiled functions. Their addresses are valid for as long as this object lives."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        text = ["declare i32 @llvm.fptosi.sat.i32.f64(double)"]
        for name in FUNCTIONS:
            parameters = "double, double" if name in ("pow", "hypot") else "double"
            text.append(f"declare double @{name}({parameters}) nounwind readnone")
        text += [_define(f"rddl.{name}", function) for name, function in functions.items()]
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=1, jit=True
        )
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly("\n".join(text)), machine)
        self._engine.finalize_object()
        self.addresses = {name: self._engine.get_function_address(f"rddl.{name}") for name in functions}
