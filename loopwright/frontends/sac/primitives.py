"""The functions that the compiler knows itself. The library is written with them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import arrays, nodes, strings, unranked, withloops
from loopwright.frontends.sac.values import (
    INTEGERS,
    KINDS,
    SUFFIXES,
    AnyValue,
    Value,
    elements_of,
    extents_of,
    number,
    rank_of,
    scalar,
)
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_INTEGERS, _REALS = tuple(INTEGERS), ("float", "double")
_NUMBERS = (*_INTEGERS, *_REALS)
_SCALARS = tuple(KINDS)
_CONVERSIONS = {**{f"to{suffix}": base for suffix, base in SUFFIXES.items()}, "tochar": "char", "tobool": "bool"}
_WIDENED = ("div", "rem", "mod", "shl", "shr", "convert")
"""On bytes and shorts these work in `int`, as in C."""
_MULTIPLIED_POWERS = (3, 4, 5, 6, 7, 8)
_LARGEST = {"float": 3.4028234663852886e38, "double": sys.float_info.max}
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
    **{(name, 1): (name, _NUMBERS) for name in ("abs", "_step+", "_step-")},
    ("mod", 2): ("mod", _INTEGERS),
    ("fmod", 2): ("rem", _REALS),
    ("fabs", 1): ("abs", _REALS),
    ("-", 1): ("neg", _NUMBERS),
    ("!", 1): ("not", ("bool",)),
    ("_wrap", 2): ("wrap", ("int",)),
}
_NAMES = {name for name, _ in _ELEMENTAL} | {"shape", "dim", "sel", "reshape", "genarray", "modarray", "where"}
_NAMES |= {"one", "_least", "_most"}


def exists(name: str) -> bool:
    return name in _NAMES


def _computed(writer: Writer, function: str, kind: str, *operands: Term) -> Term:
    last = operands[-1]
    if function.startswith("_step"):
        return terms.plus(last, 1 if function.endswith("+") else -1)
    if function in _WIDENED and terms.BITS.get(kind, 32) < 32:
        wide = operands if function == "convert" else [terms.converted(each, "int") for each in operands]
        return terms.converted(_computed(writer, function, "int", *wide), kind)
    if function == "convert":
        return terms.converted(last, kind)
    if function in ("div", "rem", "mod") and kind in terms.BITS:
        operands = operands[0], writer.named(last, "divisor")
        writer.require(apply("ne", operands[1], terms.constant(0, kind)), "division by zero")
    if function == "pow" and last.function == "constant" and last.leaf in (1, 2):
        return _power(writer, operands[0], int(last.leaf))
    return apply(function, *operands, kind=kind)


def _power(writer: Writer, base: Term, exponent: int) -> Term:
    if exponent == 1:
        return base
    base = writer.named(base)
    square = apply("mul", *[writer.named(_power(writer, base, exponent // 2))] * 2)
    return apply("mul", square, base) if exponent % 2 else square


def _roughly(writer: Writer, function: str, kind: str, base: Term, exponent: Term) -> Term:
    """Products for a small power, which are as exact as the vector routine."""
    if exponent.function == "constant" and exponent.leaf in _MULTIPLIED_POWERS:
        return _power(writer, base, int(exponent.leaf))
    return _computed(writer, function, kind, base, exponent)


def _on_codes(writer: Writer, function: str, kind: str, *characters: Term) -> Term:
    """A character's code has no sign."""
    return _computed(writer, function, kind, *(terms.converted(each, "ubyte") for each in characters))


def is_elemental(name: str, arguments: Sequence[AnyValue]) -> bool:
    _, bases = _ELEMENTAL.get((name, len(arguments)), ("", ()))
    return bool(bases) and arguments[0].base in bases and arguments[0].base == arguments[-1].base


def evaluate(evaluator: Evaluator, name: str, arguments: list[AnyValue]) -> AnyValue | None:
    """None if there is no such primitive."""
    if is_elemental(name, arguments):
        function = _ELEMENTAL[name, len(arguments)][0]
        base = _CONVERSIONS.get(name, "bool" if function in prog.COMPARISONS else arguments[0].base)
        way: Callable[..., Term] = _on_codes if arguments[0].base == "char" else _computed
        way = _roughly if function == "pow" and evaluator.program.may_reorder else way
        compute = partial(way, evaluator.writer, function, KINDS[base])
        return _mapped(evaluator, compute, arguments, Value(base, KINDS[base]), name)
    found = _structural(evaluator, name, arguments)
    return found or (_internal(evaluator, name, arguments) if evaluator.writer.is_trusted else None)


def _mapped(
    evaluator: Evaluator, function: Callable[..., Term], operands: list[AnyValue], model: Value, name: str
) -> AnyValue:
    def on_ranked(ranked: list[Value]) -> Value:
        return replace(arrays.mapped(evaluator.writer, function, ranked, model.kind, f"'{name}'"), base=model.base)

    ranked = [each for each in operands if isinstance(each, Value)]
    return on_ranked(ranked) if len(ranked) == len(operands) else unranked.mapped(evaluator, on_ranked, operands)


def _structural(evaluator: Evaluator, name: str, arguments: list[AnyValue]) -> AnyValue | None:
    writer = evaluator.writer
    match name, arguments:
        case "shape", [array]:
            return extents_of(array)
        case "dim", [array]:
            return scalar(rank_of(array))
        case "sel", [at, array]:
            if isinstance(array, Value) and (index := evaluator.index(at)) is not None:
                return arrays.select(writer, array, index)
            found = unranked.element_at_hand(evaluator, at, array)
            return found or evaluator.library("_selected", evaluator.vector(at), array)
        case "reshape", [shape, array]:
            if (frame := evaluator.index(shape)) is None:
                return evaluator.library("_reshaped", evaluator.vector(shape), array)
            return arrays.reshaped(writer, elements_of(array), arrays.extents_from(writer, frame))
        case "genarray", [shape, cell]:
            if isinstance(cell, Value) and (frame := evaluator.index(shape)) is not None:
                return withloops.genarray(writer, arrays.extents_from(writer, frame), [], writer.bound(cell))
            return evaluator.library("_filled", evaluator.vector(shape), cell)
        case "modarray", [array, at, cell]:
            return _updated(evaluator, array, evaluator.vector(at), cell)
        case "zero" | "_zero", [array]:
            return arrays.zeros(writer, model := elements_of(array), model.shape[model.rank :])
        case "one", [array] if array.base in _SCALARS:
            return number(1, array.base)
        case "where", [mask, one, other] if (
            mask.base == "bool" and one.base == other.base and not elements_of(one).hidden
        ):
            return _mapped(evaluator, partial(apply, "select"), arguments, elements_of(one), name)
    return None


def _updated(evaluator: Evaluator, array: AnyValue, at: Value, cell: AnyValue) -> AnyValue:
    writer = evaluator.writer
    if isinstance(array, Value) and isinstance(cell, Value) and at.place is not None and cell.rank <= array.rank:
        length = terms.constant(array.rank - cell.rank)
        writer.require(apply("eq", at.shape[0], length), "an index of length {} is given, not {}", at.shape[0], length)
        at = arrays.with_shape(writer, at, (length,))
    if isinstance(array, Value) and (index := evaluator.index(at)) is not None:
        return arrays.updated(writer, array, index, cell)
    return evaluator.library("_updated", array, at, cell)


def _internal(evaluator: Evaluator, name: str, arguments: list[AnyValue]) -> AnyValue | None:
    """Those that only the library may call."""
    writer = evaluator.writer
    match name, arguments:
        case "_require", [Value() as condition, Value(text=bytes(message)), *shown]:
            writer.require(condition.term, message.decode(), *(elements_of(each).term for each in shown))
            return condition
        case "_is_certain", [Value() as condition]:
            return scalar(terms.constant(condition.term == terms.TRUE, "bool"))
        case "_is_ranked", [array]:
            return scalar(terms.constant(isinstance(array, Value), "bool"))
        case "_least" | "_most", [array] if array.base in _NUMBERS:
            kind = KINDS[array.base]
            ends = (-_LARGEST[kind], _LARGEST[kind]) if kind in _REALS else terms.range_of(kind)
            return number(ends[name == "_most"], array.base)
        case "_ravel", [array]:
            return arrays.ravel_of(writer, array)
        case "_shaped", [Value() as extents, Value() as ravel]:
            return unranked.shaped(evaluator, extents, ravel)
        case "_characters", [Value(base="string") as string]:
            return strings.characters_of(writer, string)
        case "_string", [Value(base="char") as characters]:
            return strings.of_characters(characters)
    return None
