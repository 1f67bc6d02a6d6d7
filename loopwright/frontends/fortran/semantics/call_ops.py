"""The op for a call whose procedure and arguments are settled."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import arguments, message_passing, small_bodies
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.calls import Reference
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_TIED_TO_THE_ACTUAL = ("optional", "target", "volatile", "asynchronous")


def build(
    lifter: Lifter, reference: Reference, pairs: list[arguments.Pair], is_elemental: bool, result: Attribute | None
) -> prog.CallOp:
    interface = reference.interface
    is_bound_to_c = interface.has("bind_c")
    values = [arguments.operand(lifter, pair, is_bound_to_c) for pair in pairs]
    message_passing.expose_buffers(reference.symbol, values)
    operands = {pair.actual: value for pair, value in zip(pairs, values, strict=True) if pair.actual}
    measured = interface.assumed_lengths
    lengths = [arguments.length_of(lifter, pair.actual) for pair in pairs if pair.dummy in measured]
    passing = [arguments.passing(pair, is_bound_to_c) for pair in pairs] + [prog.Passing.VALUE] * len(lengths)
    intents = [pair.intent for pair in pairs] + ["in"] * len(lengths)
    flags = [flag for flag in ("pure", "bind_c") if interface.has(flag)] + ["elemental"] * is_elemental
    flags += ["by_sequence"] * (not is_elemental and any(map(_may_begin_an_array, pairs, values)))
    if reference.address:
        op = prog.CallOp("", [*values, *lengths, reference.address(operands)], result, passing, [*flags, "indirect"])
        if reference.symbol:
            op.attributes["declared"] = StringAttr(reference.symbol)
    else:
        op = prog.CallOp(_symbol(lifter, reference, is_elemental), [*values, *lengths], result, passing, flags)
    op.set(spelling=prog.ascii_text(reference.spelling), intents=prog.words(intents))
    optional = [position for position, pair in enumerate(pairs) if pair.dummy and pair.dummy.has("optional")]
    if is_elemental and optional:
        op.attributes["optional"] = prog.NumbersAttr(tuple(optional))
    if not lifter.is_source and any(lengths_used := [_length_used(pair) for pair in pairs]):
        op.attributes["lengths"] = prog.NumbersAttr(tuple(lengths_used))
    if lifter.is_source and any(keywords := _keywords(reference, pairs)):
        op.set(keywords=prog.words(keywords))
    return lifter.builder.add(op)


def _may_begin_an_array(pair: arguments.Pair, value: SSAValue) -> bool:
    element = value.owner.base if isinstance(value.owner, prog.SubstringOp) else value
    return isinstance(element.owner, prog.ElementOp) and (pair.dummy is None or pair.dummy.rank != 0)


def _length_used(pair: arguments.Pair) -> int:
    """Of a vector whose dummy could as well be a copy of that many elements; else 0."""
    dummy = pair.dummy
    if dummy is None or dummy.rank != 1 or dummy.intent is None or any(map(dummy.has, _TIED_TO_THE_ACTUAL)):
        return 0
    return dummy.shape[0] or 0


def _symbol(lifter: Lifter, reference: Reference, is_elemental: bool) -> str:
    """That of a copy, for another file's small procedure that may be called in a loop."""
    procedure, frame, settings = reference.procedure, lifter.frame, lifter.settings
    if procedure is None:
        return reference.symbol
    may_be_hot = is_elemental or frame.counters or frame.op.has("pure") or lifter.has_columns
    is_optimised = settings.level >= 2 and not (settings.debug or settings.check_bounds or settings.separate)
    symbol = procedure.symbol
    if procedure.body and procedure.scope is None and may_be_hot and is_optimised:
        mention = next((each.value.node for each in reference.arguments), nodes.Node())
        symbol = small_bodies.copy_of(lifter, procedure, mention)
    frame.callees[symbol] = procedure
    return symbol


def _keywords(reference: Reference, pairs: list[arguments.Pair]) -> list[str]:
    """How the source names each argument. The passed object is `%`."""
    named = {argument.value for argument in reference.arguments if argument.keyword}
    return [
        "%" if actual and actual is reference.passed else dummy.name if dummy and actual in named else ""
        for dummy, actual, _ in pairs
    ]
