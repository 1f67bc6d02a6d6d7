"""Expressions and schedules in the user's own names."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.polyhedral.expressions import Choice, Expr, Extreme, Floor
from loopwright.analysis.polyhedral.model import Nest, Statement, spelling_of
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.dialects import prog
from loopwright.support.stories import Row

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "/", "rem": "%"}
_INQUIRIES = {prog.Inquiry.EXTENT: "size", prog.Inquiry.LOWER: "lbound", prog.Inquiry.UPPER: "ubound"}


def value_text(value: SSAValue, room: int = 3) -> str:
    """An integer expression of the IR, down to so many levels."""
    match op := value.owner:
        case prog.ConstantOp():
            return str(op.number)
        case prog.InquireOp() if op.what.data in _INQUIRIES and op.dimension is not None:
            return f"{_INQUIRIES[prog.Inquiry(op.what.data)]}({spelling_of(op.base)}, {op.dimension.data + 1})"
        case prog.ApplyOp() if op.function.data in ("convert", "paren"):
            return value_text(op.operands[0], room)
        case prog.ApplyOp() if room:
            operands = [value_text(each, room - 1) for each in op.operands]
            if sign := _SIGNS.get(op.function.data):
                return f" {sign} ".join(operands if sign == "+" else map(_enclosed, operands))
            return f"{op.function.data}({', '.join(operands)})"
        case prog.LoadOp() | prog.VariableOp():
            return spelling_of(value)
    return "..."


def _enclosed(text: str) -> str:
    is_call = text.endswith(")") and text.partition("(")[0].isidentifier() and text.count("(") == 1
    return f"({text})" if " " in text and not is_call else text


def expression_text(expression: Expr, names: Mapping[str, str]) -> str:
    def atom_text(atom: str) -> str:
        if isinstance(atom, Floor):
            return f"{_enclosed(expression_text(atom.arguments[0], names))} / {atom.divisor}"
        if isinstance(atom, Extreme):
            return f"{atom.function}({', '.join(expression_text(each, names) for each in atom.arguments)})"
        return "..." if isinstance(atom, Choice) else _enclosed(names.get(atom, atom))

    text = ""
    for atoms, by in sorted(expression.terms.items(), key=lambda term: (not term[0], term[1] < 0)):
        factors = [*([str(abs(by))] if abs(by) != 1 or not atoms else []), *map(atom_text, atoms)]
        text += f" {'-' if by < 0 else '+'} {'*'.join(map(_enclosed, factors) if factors[1:] else factors)}"
    return text.removeprefix(" + ").replace(" - ", "-", int(text.startswith(" - "))) or "0"


def parameter_names(nest: Nest) -> dict[str, str]:
    names: dict[str, str] = {}
    for symbol, parameter in nest.invariants.parameters.items():
        if parameter.value is not None:
            names[symbol] = value_text(parameter.value)
        elif parameter.formula is not None:
            names[symbol] = expression_text(parameter.formula, names)
    return names


def statement_row(op: Operation, depth: int) -> Row:
    position = prog.position_of(op)
    return Row(depth, path=position.path, line=position.line) if position else Row(depth)


def range_text(counter: str, first: str, last: str, step: str) -> str:
    return f"for {counter} = {first} to {last}" + f" by {step}" * (step != "1")


def outline(schedule: Schedule) -> list[Row]:
    parameters = parameter_names(schedule.nest)
    return [
        statement_row(node.statement.op, len(path))
        if isinstance(node, Leaf)
        else Row(len(path), _header(node, len(path), parameters), _marks(node))
        for node, path in schedule.paths.items()
    ]


def _counter_names(statement: Statement) -> dict[str, str]:
    return {f"c{depth}": loop.spelling for depth, loop in enumerate(statement.loops)}


def _header(band: Band, depth: int, parameters: Mapping[str, str]) -> str:
    """A loop that is still the source's has its bounds. Any other says what it counts."""
    leaf = max(band.leaves, key=lambda each: each.statement.depth)
    names, (value, first, last) = {**parameters, **_counter_names(leaf.statement)}, leaf.coordinates[depth]
    loop = next((each for each in leaf.statement.loops if each.counter == value), None)
    if loop is not None and first is not None and last is not None and band.size is None:
        return range_text(band.key, expression_text(first, names), expression_text(last, names), str(band.step))
    counted = expression_text(value, names)
    return f"for {band.key}" + f" over {counted}" * (counted != band.key) + f", {band.size} of them" * bool(band.size)


def _marks(band: Band) -> list[str]:
    return [
        *["threads"] * band.parallel,
        *[f"vectors of {band.width}"] * ((band.width or 1) > 1),
        *["unrolled"] * band.unrolled,
        *(f"packs {each.array.spelling}" for each in band.packings),
    ]
