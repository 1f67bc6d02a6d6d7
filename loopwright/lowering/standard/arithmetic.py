"""`prog.apply` on integers, reals and addresses, and on vectors of them."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard import complex_numbers, library
from loopwright.lowering.standard.code import NO_OVERFLOW, Code
from loopwright.lowering.standard.creation import Properties
from loopwright.lowering.standard.forms import POINTER, Form, Nature, Parts, form_of
from loopwright.lowering.standard.powers import power
from loopwright.lowering.standard.shuffles import all_lanes
from loopwright.lowering.standard.state import Lowering, lowers

_FAST_FLAGS = ("reassoc", "contract", "nsz", "arcp", "afn")
_FAST = {"fastmath": arith.FastMathFlagsAttr([FastMathFlag(flag) for flag in _FAST_FLAGS])}
_EXACT_QUOTIENTS = {32: 2.0**22, 64: 2.0**51}
_ON_ANY_INTEGER = {
    **{"add": "arith.addi", "sub": "arith.subi", "mul": "arith.muli", "shl": "arith.shli"},
    **{"and": "arith.andi", "or": "arith.ori", "xor": "arith.xori"},
    **{"popcount": "math.ctpop", "leading_zeros": "math.ctlz", "trailing_zeros": "math.cttz"},
}
_ON_SIGNED = {
    **_ON_ANY_INTEGER,
    **{"div": "arith.divsi", "rem": "arith.remsi", "floordiv": "arith.floordivsi", "shr": "arith.shrsi"},
    **{"min": "arith.minsi", "max": "arith.maxsi", "abs": "math.absi"},
}
_ON_UNSIGNED = {
    **_ON_ANY_INTEGER,
    **{"div": "arith.divui", "rem": "arith.remui", "floordiv": "arith.divui", "mod": "arith.remui"},
    **{"shr": "arith.shrui", "min": "arith.minui", "max": "arith.maxui"},
}
_ON_REAL = {
    **{"add": "arith.addf", "sub": "arith.subf", "mul": "arith.mulf", "div": "arith.divf", "neg": "arith.negf"},
    **{"min": "arith.minnumf", "max": "arith.maxnumf", "abs": "math.absf"},
    **{name: f"math.{name}" for name in ("sqrt", "floor", "ceil", "trunc", "round", "roundeven", "fma", "copysign")},
}


def real_properties(state: Lowering) -> Properties | None:
    return _FAST if state.unit.settings.fp_model == "fast" else None


def combine(state: Lowering, function: str, form: Form, *operands: SSAValue) -> SSAValue:
    """A function of one machine value of each operand, whose lanes are as `form` says."""
    if form.nature is Nature.REAL:
        return _on_reals(state, function, form, operands)
    return _on_integers(state.code, function, form.nature, operands)


def _on_integers(code: Code, function: str, nature: Nature, operands: Parts) -> SSAValue:
    first, signed = operands[0], nature is Nature.SIGNED
    kind = first.type
    if name := (_ON_SIGNED if signed else _ON_UNSIGNED).get(function):
        return code.pure(name, operands, kind)
    if function in prog.COMPARISONS:
        sign = "" if function in ("eq", "ne") else "s" if signed else "u"
        return code.compare(sign + function, *operands)
    zero = code.constant(0, kind)
    match function:
        case "neg":
            return code.pure("arith.subi", (zero, first), kind)
        case "not":
            return code.pure("arith.xori", (first, code.constant(1 if nature is Nature.TRUTH else -1, kind)), kind)
        case "fma":
            return code.pure("arith.addi", (code.pure("arith.muli", operands[:2], kind), operands[2]), kind)
        case "copysign":
            size = code.pure("math.absi", (first,), kind)
            return code.select(
                code.compare("slt", operands[1], zero), code.pure("arith.subi", (zero, size), kind), size
            )
        case "mod":
            rest = code.pure("arith.remsi", operands, kind)
            opposed = code.compare("slt", code.pure("arith.xori", (rest, operands[1]), kind), zero)
            wrong = code.condition(code.both(opposed, code.compare("ne", rest, zero)))
            return code.select(wrong, code.pure("arith.addi", (rest, operands[1]), kind), rest)
    assert function in ("abs", "floor", "ceil", "trunc", "round", "real", "conjugate"), function
    return first


def _on_reals(state: Lowering, function: str, form: Form, operands: Parts) -> SSAValue:
    code, first = state.code, operands[0]
    kind = first.type
    if function in ("min", "max") and state.unit.is_fortran:
        # Fortran leaves the result for a NaN open, and this is one instruction.
        return code.select(
            code.compare_reals("olt" if function == "min" else "ogt", operands[1], first), operands[1], first
        )
    if (name := _ON_REAL.get(function)) and (form.bits <= 64 or name.startswith("arith.") or function == "abs"):
        return code.pure(name, operands, kind, real_properties(state))
    if function in prog.COMPARISONS:
        return code.compare_reals("une" if function == "ne" else f"o{function}", *operands)
    match function:
        case "real" | "conjugate":
            return first
        case "imag":
            return code.constant(0, kind)
        case "floordiv":
            return combine(state, "floor", form, combine(state, "div", form, *operands))
        case "rem":
            return _remainder(state, form, *operands)
        case "mod":
            rest, zero = _remainder(state, form, *operands), code.constant(0, kind)
            opposed = code.compare("ne", *(code.compare_reals("olt", each, zero) for each in operands))
            moved = code.select(opposed, combine(state, "add", form, rest, operands[1]), rest)
            signed_zero = combine(state, "copysign", form, zero, operands[1])
            return code.select(code.compare_reals("oeq", rest, zero), signed_zero, moved)
    return library.call(state, function, form, operands)


def _remainder(state: Lowering, form: Form, value: SSAValue, divisor: SSAValue) -> SSAValue:
    """C's `fmod`. A multiply-add gives it exactly, unless the quotient has too many digits or is no number."""
    code, settings = state.code, state.unit.settings
    if not settings.has_fma or settings.target == "gpu" or form.bits not in _EXACT_QUOTIENTS:
        return library.call(state, "fmod", form, (value, divisor))

    def real(function: str, *operands: SSAValue) -> SSAValue:
        return code.pure(_ON_REAL[function], operands, value.type)

    size, unit = real("abs", value), real("abs", divisor)
    quotient = real("trunc", real("div", size, unit))
    rest = real("fma", real("neg", quotient), unit, size)
    rest = code.select(code.compare_reals("olt", rest, code.constant(0, value.type)), real("add", rest, unit), rest)
    is_short = code.compare_reals("olt", quotient, code.constant(_EXACT_QUOTIENTS[form.bits], value.type))
    is_exact = code.condition(code.both(is_short, code.compare_reals("ord", rest, rest)))
    signed = real("copysign", rest, value)
    return code.choose(
        all_lanes(code, is_exact), lambda: (signed,), lambda: (library.call(state, "fmod", form, (value, divisor)),)
    )[0]


def convert(code: Code, value: SSAValue, source: Form, target: Form) -> SSAValue:
    """One machine value. For a complex form it is one half."""
    kind = target.part
    from_real, to_real = (form.nature in (Nature.REAL, Nature.COMPLEX) for form in (source, target))
    if target.nature is Nature.TRUTH and source.bits != 1:
        zero = code.constant(0, value.type)
        value = (
            code.compare_reals("une", value, zero)
            if from_real
            else code.is_set(value)
            if source.part is POINTER
            else code.compare("ne", value, zero)
        )
        return value if target.bits == 1 else code.pure("arith.extui", (value,), kind)
    if value.type is kind:
        return value
    if source.part is POINTER:
        return code.pure("llvm.ptrtoint", (value,), kind)
    if kind is POINTER:
        return code.pure("llvm.inttoptr", (convert(code, value, source, form_of(i64)),), kind)
    if from_real and to_real:
        name = "extf" if target.bits > source.bits else "truncf"
    elif from_real:
        name = "fptosi" if target.nature is Nature.SIGNED else "fptoui"
    elif to_real:
        name = "sitofp" if source.nature is Nature.SIGNED else "uitofp"
    else:
        name = "trunci" if target.bits < source.bits else "extsi" if source.nature is Nature.SIGNED else "extui"
    return code.pure(f"arith.{name}", (value,), kind)


def _convert(state: Lowering, op: prog.ApplyOp) -> Parts:
    code, operand = state.code, op.operands[0]
    source, target = form_of(operand.type), form_of(op.result.type)
    if Nature.BYTES in (source.nature, target.nature):
        return _bitcast(state, op)
    parts = state.parts(operand)
    if target.nature is Nature.PROCEDURE:
        return (*parts, code.null)[:2]
    if target.nature is Nature.ADDRESS and prog.integer_value(operand) == 0:
        return (code.null,)
    converted = tuple(convert(code, part, source, target) for part in parts[: target.count])
    return converted if len(converted) == target.count else converted + (code.constant(0, target.part),) * len(parts)


def _bitcast(state: Lowering, op: prog.ApplyOp) -> Parts:
    operand, kind = op.operands[0], op.result.type
    source, target, parts = form_of(operand.type), form_of(kind), state.parts(operand)
    if Nature.BYTES not in (source.nature, target.nature) and source.count == target.count:
        if source.part is target.part:
            return parts
        if POINTER not in (source.part, target.part) and (source.bits, source.lanes) == (target.bits, target.lanes):
            return tuple(state.code.pure("arith.bitcast", (part,), target.part) for part in parts)
    room = state.temporary(operand.type, target.size or 0)
    state.write(parts, room)
    room.content = kind
    return state.read(room, at_once=True)


def _select(state: Lowering, op: prog.ApplyOp) -> Parts:
    conditions, chosen, other = map(state.parts, op.operands)
    conditions *= len(chosen) // len(conditions)
    return tuple(map(state.code.select, conditions, chosen, other))


def _power(state: Lowering, op: prog.ApplyOp) -> Parts:
    base, exponent = op.operands
    form = form_of(base.type)

    def multiply_or_divide(function: str, left: Parts, right: Parts) -> Parts:
        return _on_values(state, op, function, form, [left, right])

    if form_of(exponent.type).nature in (Nature.SIGNED, Nature.UNSIGNED):
        return power(state, base, exponent, multiply_or_divide)
    return _on_values(state, op, "pow", form, [state.parts(base), state.parts(exponent)])


def _offset(state: Lowering, op: prog.ApplyOp) -> Parts:
    return (state.code.offset(state.value(op.operands[0]), state.index(op.operands[1]), inside=False),)


_OWN_RULES: dict[str, Callable[[Lowering, prog.ApplyOp], Parts]] = {
    "convert": _convert,
    "bitcast": _bitcast,
    "select": _select,
    "pow": _power,
    "offset": _offset,
    "paren": lambda state, op: state.parts(op.operands[0]),
    "complex": lambda state, op: state.parts(op.operands[0]) + state.parts(op.operands[1]),
}


def _on_values(state: Lowering, op: prog.ApplyOp, function: str, form: Form, operands: list[Parts]) -> Parts:
    code = state.code
    if form.nature is Nature.COMPLEX:
        half, pieces = form_of(form.part), form.count // 2

        def real(name: str, /, *values: SSAValue) -> SSAValue:
            return combine(state, name, half, *values)

        results = [
            complex_numbers.apply(state, function, [parts[piece::pieces] for parts in operands], real)
            for piece in range(pieces)
        ]
        return tuple(part for plane in zip(*results, strict=True) for part in plane)
    if form.nature is Nature.BYTES:
        raise state.not_covered(op, f"`{function}` of {op.operands[0].type} here")
    if form.part is POINTER:
        return (_on_addresses(code, function, operands),)
    if form.count == 1:
        return (combine(state, function, form, *[parts[0] for parts in operands]),)
    return tuple(combine(state, function, form, *parts) for parts in zip(*operands, strict=True))


def _on_addresses(code: Code, function: str, operands: list[Parts]) -> SSAValue:
    """Procedures compare by their code."""
    left, right = (parts[0] for parts in operands)
    if function in prog.COMPARISONS:
        return code.compare_addresses(function, left, right)
    assert function in ("min", "max"), function
    return code.select(code.compare_addresses("lt" if function == "min" else "gt", left, right), left, right)


@lowers(prog.ApplyOp)
def _apply(state: Lowering, op: prog.ApplyOp) -> Parts:
    function = op.function.data
    if rule := _OWN_RULES.get(function):
        return rule(state, op)
    form, operands = form_of(op.operands[0].type), [state.parts(operand) for operand in op.operands]
    if form.nature is Nature.SIGNED and function in ("add", "sub") and form.count == 1 and not op.has("wraps"):
        # Sums may be counters, which LLVM widens. Products are left to wrap, as hashes and random generators expect.
        return (state.code.pure(_ON_SIGNED[function], (*operands[0], *operands[1]), form.part, NO_OVERFLOW),)
    return _on_values(state, op, function, form, operands)
