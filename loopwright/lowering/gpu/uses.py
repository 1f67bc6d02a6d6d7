"""Small questions about places and their uses, which kernels and transfers both ask."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog

DIVISIONS = ("div", "rem", "floordiv", "mod")


def is_place(value: SSAValue) -> bool:
    return isinstance(value.type, prog.RefType)


def is_inside(value: SSAValue, root: Operation) -> bool:
    return root.is_ancestor(value.owner)


def discard(op: Operation) -> None:
    """Erases a construct, even if others that are about to go still name its variables."""
    op.detach()
    op.drop_all_references()


def name_of(place: SSAValue) -> str:
    op = place.owner
    if isinstance(op, prog.Declaration):
        return op.spelling.data
    if isinstance(op, prog.ComponentOp):
        return f"{name_of(op.base)}%{op.field.data}"
    return name_of(op.operands[0]) if isinstance(op, Operation) and op.operands else "memory"


def has_no_size(array: SSAValue) -> bool:
    """Whether its last extent is unknown. Old Fortran says so with an extent of 1."""
    match op := array.owner:
        case prog.AssociateOp():
            return has_no_size(op.selected)
        case prog.NameOp() | prog.CastOp():
            return has_no_size(op.base)
        case prog.VariableOp() if op.storage.data == prog.Storage.ARGUMENT and isinstance(op.content, prog.ArrayType):
            return op.has("assumed_size") or op.content.shape[-1] == 1
    return isinstance(op, prog.ViewOp) and op.has("assumed_size")


def final_uses(place: SSAValue, dummies: Mapping[str, list[prog.VariableOp]]) -> Iterator[tuple[Operation, SSAValue]]:
    """Each op that uses a part of the place under any name, with that part. Calls are followed into these dummies."""
    pending, seen = [place], {place}
    while pending:
        part = pending.pop()
        for use in part.uses:
            op, parent = use.operation, use.operation.parent_op()
            following: SSAValue | None = None
            if isinstance(op, prog.PartOp) and use.index == 0:
                following = op.place
            elif isinstance(op, prog.YieldOp) and isinstance(parent, prog.AssociateOp | prog.ConditionalOp):
                following = parent.results[0]
            else:
                yield op, part
                if isinstance(op, prog.CallOp) and op.symbol.data in dummies:
                    following = dummies[op.symbol.data][use.index].place
            if following is not None and following not in seen:
                seen.add(following)
                pending.append(following)


def presence_tests(builder: prog.Builder, place: SSAValue) -> list[prog.Values]:
    """What must hold, in this order, for the way to a place to be safe to follow."""
    op = place.owner

    def ask(what: prog.Inquiry, about: SSAValue) -> prog.Values:
        return lambda: [builder.inquire(what, builder.copy(about))]

    def is_in_bounds(element: prog.ElementOp) -> list[SSAValue]:
        base = builder.copy(element.base)
        return [
            builder.apply(relation, builder.convert(builder.copy(subscript), bound.type), bound)
            for dimension, subscript in enumerate(element.subscripts)
            for relation, end in (("ge", prog.Inquiry.LOWER), ("le", prog.Inquiry.UPPER))
            if (bound := builder.inquire(end, base, dimension))
        ]

    if isinstance(op, prog.VariableOp):
        return [ask(prog.Inquiry.PRESENT, place)] if op.has("optional") else []
    if not isinstance(op, prog.PartOp):
        return []
    tests = presence_tests(builder, op.operands[0])
    if isinstance(op, prog.DerefOp):
        tests.append(ask(prog.Inquiry.ALLOCATED, op.base))
    elif isinstance(op, prog.ElementOp) and not has_no_size(op.base):
        tests.append(lambda: is_in_bounds(op))
    return tests


def tests_to_name(builder: prog.Builder, place: SSAValue) -> list[prog.Values]:
    """The same for only asking about it. An array that is itself absent or unallocated is simply empty."""
    named = place.owner.base if isinstance(place.owner, prog.DerefOp) else place
    return [] if isinstance(named.owner, prog.Declaration) else presence_tests(builder, named)


def guarded(builder: prog.Builder, tests: list[prog.Values], kind: Attribute, value: prog.Values) -> SSAValue:
    """The value if the tests hold, and otherwise zero."""
    if not tests:
        return builder.operand(value()[0], kind)
    holds = reduce(lambda one, other: builder.apply("and", one, other), tests[0]())
    choice = builder.add(prog.ConditionalOp(builder.operand(holds, i1), kind))
    builder.fill(choice.then, lambda: [guarded(builder, tests[1:], kind, value)])
    builder.fill(choice.otherwise, lambda: [builder.constant(0, kind)])
    return choice.result
