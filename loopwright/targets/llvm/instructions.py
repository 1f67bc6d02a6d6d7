"""The LLVM instructions for ops without regions."""

from __future__ import annotations

import re

from xdsl.dialects import arith, llvm, math, vector
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, f32, i1
from xdsl.ir import Operation

from loopwright.dialects import amendments, prog
from loopwright.targets.llvm import spelling
from loopwright.targets.llvm.writer import Writer, writes

_BINARY = {
    **{"addi": "add", "subi": "sub", "muli": "mul", "divsi": "sdiv", "divui": "udiv", "remsi": "srem"},
    **{"remui": "urem", "andi": "and", "ori": "or", "xori": "xor", "shli": "shl", "shrsi": "ashr", "shrui": "lshr"},
    **{"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv"},
}
_CASTS = {
    **{"arith.extsi": "sext", "arith.extui": "zext", "arith.trunci": "trunc", "arith.extf": "fpext"},
    **{"arith.truncf": "fptrunc", "llvm.ptrtoint": "ptrtoint", "llvm.inttoptr": "inttoptr"},
    **{f"arith.{name}": name for name in ("sitofp", "uitofp", "fptosi", "fptoui", "bitcast")},
}
_INTRINSICS = {
    **{"arith.minsi": "smin", "arith.maxsi": "smax", "arith.minui": "umin", "arith.maxui": "umax"},
    **{"arith.minnumf": "minnum", "arith.maxnumf": "maxnum", "math.absf": "fabs", "math.absi": "abs"},
    **{f"math.{name}": name for name in ("sqrt", "floor", "ceil", "trunc", "round", "fma", "copysign")},
    "math.roundeven": "rint",  # The same, until a C program sets another rounding mode.
    **{f"math.{name}": name for name in ("ctpop", "ctlz", "cttz")},
}
_DEFINED_FOR_ALL = ("abs", "ctlz", "cttz")
"""These take a flag that would make one operand undefined."""
_LIBRARY = [op.name for op in math.Math.operations if op.name[5:] in (*prog.LIBRARY_MATHS, "atan2", "powf")]
_VECTOR_ROUTINE = re.compile(r"_ZGV.(?P<shape>N(?P<lanes>\d+)v+)_")
_ORDERINGS = {code: name for name, code in amendments.ATOMIC_ORDERINGS.items()}
_ACTIONS = {code: name for name, code in amendments.ATOMIC_ACTIONS.items()}
_ALIGNED_OPERAND = {"llvm.masked.load": 0, "llvm.masked.gather": 0, "llvm.masked.store": 1, "llvm.masked.scatter": 1}
"""MLIR gives the alignment as the operand after this one; LLVM wants it as an attribute."""


def _number(op: Operation, key: str) -> int:
    value = op.properties.get(key)
    return value.value.data if isinstance(value, IntegerAttr) else 0


def _flags(op: Operation) -> str:
    flags = op.properties.get("overflowFlags") or op.properties.get("fastmath")
    if not isinstance(flags, (arith.IntegerOverflowAttr, arith.FastMathFlagsAttr)) or not flags.data:
        return ""
    return "".join(sorted(f" {flag}" for flag in flags.data))


def _owner(out: Writer, op: Operation) -> str:
    owner, apart = op.attributes.get("owner"), op.attributes.get("apart")
    note = out.metadata.owner(owner.data) if isinstance(owner, StringAttr) else ""
    return note + out.metadata.apart(apart.data) if isinstance(apart, StringAttr) else note


@writes(*(f"arith.{name}" for name in _BINARY))
def _binary(out: Writer, op: Operation) -> None:
    left, right = op.operands
    out.define(op, f"{_BINARY[op.name[6:]]}{_flags(op)} {out.typed(left)}, {out.names[right]}")


@writes("arith.floordivsi", "arith.ceildivsi")
def _rounded_quotient(out: Writer, op: Operation) -> None:
    left, right, kind = out.names[op.operands[0]], out.names[op.operands[1]], out.type(op.results[0].type)
    conditions = spelling.type_name(prog.shaped_like(op.results[0].type, i1))
    test, correction = ("slt", "add") if op.name == "arith.floordivsi" else ("sge", "sub")
    quotient, rest = (out.compute(f"{name} {kind} {left}, {right}") for name in ("sdiv", "srem"))
    inexact = out.compute(f"icmp ne {kind} {rest}, zeroinitializer")
    signs = out.compute(f"icmp {test} {kind} {out.compute(f'xor {kind} {left}, {right}')}, zeroinitializer")
    step = out.compute(f"sext {conditions} {out.compute(f'and {conditions} {inexact}, {signs}')} to {kind}")
    out.define(op, f"{correction} {kind} {quotient}, {step}")


@writes("arith.negf")
def _negate(out: Writer, op: Operation) -> None:
    out.define(op, f"fneg {out.typed(op.operands[0])}")


@writes(*_CASTS)
def _cast(out: Writer, op: Operation) -> None:
    out.define(op, f"{_CASTS[op.name]} {out.typed(op.operands[0])} to {out.type(op.results[0].type)}")


@writes("arith.index_cast")
def _index_cast(out: Writer, op: arith.IndexCastOp) -> None:
    source, target = out.type(op.input.type), out.type(op.result.type)
    if source == target and op.result not in out.names:
        out.names[op.result] = out.names[op.input]
        return
    cast = "bitcast" if source == target else "trunc" if source == "i64" else "sext"
    out.define(op, f"{cast} {out.typed(op.input)} to {target}")


@writes("arith.cmpi", "llvm.icmp", "arith.cmpf")
def _compare(out: Writer, op: Operation) -> None:
    left, right = op.operands
    on_reals = op.name == "arith.cmpf"
    predicates = arith.CMPF_COMPARISON_OPERATIONS if on_reals else arith.CMPI_COMPARISON_OPERATIONS
    test = f"{'fcmp' if on_reals else 'icmp'} {predicates[_number(op, 'predicate')]}"
    out.define(op, f"{test} {out.typed(left)}, {out.names[right]}")


@writes("arith.select")
def _select(out: Writer, op: Operation) -> None:
    out.define(op, f"select {', '.join(map(out.typed, op.operands))}")


def _result_type(out: Writer, op: Operation) -> str:
    return out.type(op.results[0].type) if op.results else "void"


@writes(*_INTRINSICS)
def _known_intrinsic(out: Writer, op: Operation) -> None:
    name = _INTRINSICS[op.name]
    operands = [*map(out.typed, op.operands), *["i1 false"] * (name in _DEFINED_FOR_ALL)]
    out.define(op, f"call{_flags(op)} {_result_type(out, op)} @llvm.{name}({', '.join(operands)})")


@writes("llvm.call_intrinsic")
def _intrinsic(out: Writer, op: llvm.CallIntrinsicOp) -> None:
    """LLVM's parser declares an intrinsic by itself, for the types of each call."""
    name, operands = op.intrin.data, [*map(out.typed, op.operands)]
    if (position := _ALIGNED_OPERAND.get(name)) is not None:
        address, alignment = op.operands[position], out.names[op.operands[position + 1]]
        operands[position : position + 2] = [f"{out.type(address.type)} align {alignment} {out.names[address]}"]
    out.define(op, f"call {_result_type(out, op)} @{name}({', '.join(operands)}){_owner(out, op)}")


def _vector_variant(out: Writer, op: Operation, name: str) -> str:
    """Offers LLVM's vectoriser the routine that the op names."""
    routine = op.attributes.get("vector_routine")
    if not isinstance(routine, StringAttr) or not (parsed := _VECTOR_ROUTINE.match(routine.data)):
        return ""
    kind = f"<{parsed['lanes']} x {_result_type(out, op)}>"
    out.declarations[routine.data] = _pure_declaration(routine.data, kind, len(op.operands))
    return f' "vector-function-abi-variant"="_ZGV_LLVM_{parsed["shape"]}_{name}({routine.data})"'


def _pure_declaration(name: str, kind: str, arity: int) -> str:
    return f"declare {kind} @{name}({', '.join([kind] * arity)}) nounwind willreturn nosync nofree memory(none)"


@writes(*_LIBRARY)
def _library(out: Writer, op: Operation) -> None:
    kind = _result_type(out, op)
    name = ("pow" if op.name == "math.powf" else op.name[5:]) + ("f" if op.results[0].type == f32 else "")
    out.declarations[name] = _pure_declaration(name, kind, len(op.operands))
    out.define(op, f"call {kind} @{name}({', '.join(map(out.typed, op.operands))}){_vector_variant(out, op, name)}")


@writes("llvm.call")
def _call(out: Writer, op: llvm.CallOp) -> None:
    values = list(op.operands)
    callee = spelling.symbol(op.callee.root_reference.data) if op.callee else out.names[values.pop(0)]
    listed = op.attributes.get("arg_attrs")
    notes = [*map(spelling.notes, listed.data)] if isinstance(listed, ArrayAttr) else [""] * len(values)
    operands = (f"{out.type(each.type)}{note} {out.names[each]}" for each, note in zip(values, notes, strict=True))
    kind = out.type(op.var_callee_type) if op.var_callee_type else _result_type(out, op)
    variant = _vector_variant(out, op, callee[1:])
    out.define(op, f"call {kind} {callee}({', '.join(operands)}){variant}")


@writes("llvm.inline_asm")
def _assembly(out: Writer, op: llvm.InlineAsmOp) -> None:
    text = f"{spelling.quoted(op.asm_string.data)}, {spelling.quoted(op.constraints.data)}"
    out.define(op, f"call {_result_type(out, op)} asm sideeffect {text}({', '.join(map(out.typed, op.operands))})")


@writes("llvm.alloca")
def _alloca(out: Writer, op: llvm.AllocaOp) -> None:
    out.define(op, f"alloca {out.type(op.elem_type)}, {out.typed(op.size)}, align {_number(op, 'alignment') or 8}")


@writes("llvm.getelementptr")
def _offset(out: Writer, op: Operation) -> None:
    inside = " inbounds" if "inbounds" in op.properties else ""
    operands = ", ".join(map(out.typed, op.operands))
    out.define(op, f"getelementptr{inside} {out.type(op.properties['elem_type'])}, {operands}")


@writes("llvm.load", "llvm.store")
def _access(out: Writer, op: Operation) -> None:
    first = out.type(op.results[0].type) if op.results else out.typed(op.operands[0])
    action, address = op.name[5:], out.names[op.operands[-1]]
    if ordering := _number(op, "ordering"):
        action, address = f"{action} atomic", f"{address} {_ORDERINGS[ordering]}"
    if "volatile" in op.attributes:
        action += " volatile"
    out.define(op, f"{action} {first}, ptr {address}, align {_number(op, 'alignment') or 1}{_owner(out, op)}")


@writes("llvm.atomicrmw")
def _atomic_update(out: Writer, op: Operation) -> None:
    operands = ", ".join(map(out.typed, op.operands))
    out.define(op, f"atomicrmw {_ACTIONS[_number(op, 'bin_op')]} {operands} {_ORDERINGS[_number(op, 'ordering')]}")


@writes("llvm.cmpxchg")
def _compare_exchange(out: Writer, op: Operation) -> None:
    orderings = " ".join(_ORDERINGS[_number(op, f"{outcome}_ordering")] for outcome in ("success", "failure"))
    out.define(op, f"cmpxchg {', '.join(map(out.typed, op.operands))} {orderings}")


@writes("llvm.fence")
def _fence(out: Writer, op: Operation) -> None:
    out.write(f"fence {_ORDERINGS[_number(op, 'ordering')]}")


@writes("llvm.extractvalue")
def _extract_value(out: Writer, op: llvm.ExtractValueOp) -> None:
    out.define(op, f"extractvalue {out.typed(op.container)}, {', '.join(map(str, op.position.get_values()))}")


@writes("vector.broadcast")
def _broadcast(out: Writer, op: vector.BroadcastOp) -> None:
    kind, source = op.vector.type, op.source
    if not out.names[source].startswith("%") and op.results[0] not in out.names:
        out.names[op.results[0]] = f"splat ({out.typed(source)})"
        return
    name = out.type(kind)
    first = out.compute(f"insertelement {name} poison, {out.typed(source)}, i64 0")
    out.define(op, f"shufflevector {name} {first}, {name} poison, <{kind.element_count()} x i32> zeroinitializer")


@writes("vector.extract", "vector.insert")
def _touch_lane(out: Writer, op: vector.ExtractOp | vector.InsertOp) -> None:
    lane = out.names[op.dynamic_position[0]] if op.dynamic_position else op.static_position.get_values()[0]
    if isinstance(op, vector.ExtractOp):
        out.define(op, f"extractelement {out.typed(op.vector)}, i64 {lane}")
    else:
        out.define(op, f"insertelement {out.typed(op.dest)}, {out.typed(op.source)}, i64 {lane}")


@writes("vector.shuffle")
def _shuffle(out: Writer, op: vector.ShuffleOp) -> None:
    lanes = [f"i32 {lane}" for lane in op.mask.get_values()]
    out.define(op, f"shufflevector {out.typed(op.v1)}, {out.typed(op.v2)}, <{len(lanes)} x i32> <{', '.join(lanes)}>")
