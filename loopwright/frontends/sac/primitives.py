"""The functions that the compiler knows itself. The library is written with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import arrays, nodes, withloops
from loopwright.frontends.sac.values import Value, scalar, vector
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_INTEGERS, _REALS = ("int", "long"), ("float", "double")
_NUMBERS = (*_INTEGERS, *_REALS)
_SCALARS = (*_NUMBERS, "char", "bool")
_CONVERSIONS = {"toi": "int", "tol": "long", "tof": "float", "tod": "double", "toc": "char", "tob": "bool"}
_ELEMENTAL: dict[tuple[str, int], tuple[str, tuple[str, ...]]] = {
    **{(name, 2): (nodes.OPERATORS[name], _NUMBERS) for name in "+-*/"},
    **{(name, 2): (nodes.OPERATORS[name], _INTEGERS) for name in ("%", "<<", ">>")},
    **{(name, 2): (nodes.OPERATORS[name], (*_INTEGERS, "bool")) for name in "&|^"},
    **{(name, 2): (nodes.OPERATORS[name], (*_NUMBERS, "char")) for name in ("<", "<=", ">", ">=")},
    **{(name, 2): (nodes.OPERATORS[name], _SCALARS) for name in ("==", "!=")},
    **{(name, 2): (name, _NUMBERS) for name in ("min", "max")},
    **{(name, 2): (name, _REALS) for name in ("pow", "atan2", "hypot", "copysign")},
    **{(name, 1): (name, _REALS) for name in ("sqrt", "floor", "ceil", "trunc", "round", *prog.LIBRARY_MATHS)},
    **{(name, 1): ("convert", _SCALARS) for name in _CONVERSIONS},
    **{(name, 1): (name, _NUMBERS) for name in ("abs", "zero", "one", "_step+", "_step-")},
    ("mod", 2): ("mod", _INTEGERS),
    ("fmod", 2): ("rem", _REALS),
    ("fabs", 1): ("abs", _REALS),
    ("-", 1): ("neg", _NUMBERS),
    ("!", 1): ("not", ("bool",)),
    ("_wrap", 2): ("wrap", ("int",)),
}
_NAMES = {name for name, _ in _ELEMENTAL} | {"shape", "dim", "sel", "reshape", "genarray", "modarray", "where"}


def exists(name: str) -> bool:
    return name in _NAMES


def _computed(writer: Writer, function: str, kind: str, *operands: Term) -> Term:
    last = operands[-1]
    if function in ("zero", "one"):
        return terms.constant(function == "one", kind)
    if function.startswith("_step"):
        return terms.plus(last, 1 if function.endswith("+") else -1)
    if function == "convert" and kind == "bool":
        return apply("ne", last, terms.constant(0, last.kind))
    if function in ("div", "rem", "mod") and kind in _INTEGERS:
        operands = operands[0], writer.named(last, "divisor")
        writer.require(apply("ne", operands[1], terms.constant(0, kind)), "division by zero")
    if function == "pow" and last.function == "constant" and last.leaf == 2:
        return apply("mul", *[writer.named(operands[0])] * 2)
    return apply(function, *operands, kind=kind)


def elemental(writer: Writer, name: str, arguments: list[Value]) -> Callable[[], Value] | None:
    function, bases = _ELEMENTAL.get((name, len(arguments)), ("", ()))
    if not function or arguments[0].base not in bases or arguments[0].base != arguments[-1].base:
        return None
    kind = _CONVERSIONS.get(name, "bool" if function in prog.COMPARISONS else arguments[0].base)
    return partial(arrays.mapped, writer, partial(_computed, writer, function, kind), arguments, kind, f"'{name}'")


def structural(evaluator: Evaluator, call: nodes.Call, arguments: list[Value]) -> Value | None:
    writer = evaluator.writer

    def index(position: int) -> tuple[Term, ...]:
        return evaluator.index(arguments[position], call.arguments[position] if call.arguments else None)

    match call.name, arguments:
        case "shape", [array]:
            return vector(array.frame)
        case "dim", [array]:
            return scalar(terms.constant(array.rank))
        case "sel", [_, array]:
            return arrays.select(writer, array, index(0))
        case "reshape", [_, array]:
            return arrays.reshaped(writer, array, arrays.extents_from(writer, index(0)))
        case "genarray", [_, cell]:
            return withloops.genarray(writer, arrays.extents_from(writer, index(0)), [], writer.bound(cell))
        case "modarray", [array, _, cell]:
            return arrays.updated(writer, array, index(1), cell)
        case "zero" | "_zero", [array]:
            return arrays.zeros(writer, array, array.shape[0 if call.name == "zero" else array.rank :])
        case "where", [mask, one, other] if mask.base == "bool" and one.base == other.base and not one.hidden:
            chosen = arrays.mapped(writer, partial(apply, "select"), arguments, one.kind, "'where'")
            return replace(chosen, base=one.base)
        case "_require", [condition, message, *shown] if writer.is_trusted and message.text:
            writer.require(condition.term, message.text.decode(), *(each.term for each in shown))
            return condition
    return None
