"""Private copies of variables: how they start, and what becomes of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from xdsl.dialects.builtin import IntegerType, i1, i32
from xdsl.ir import Attribute, Operation, Region, SSAValue

from loopwright.dialects import prog

_FUNCTIONS = {
    **{"+": "add", "-": "add", "*": "mul", "min": "min", "max": "max", "iand": "and", "ior": "or", "ieor": "xor"},
    **{".and.": "and", ".or.": "or", ".neqv.": "xor", ".eqv.": "xor"},
}


def call_team(builder: prog.Builder, symbol: str, *arguments: prog.Operand) -> None:
    """A statement that calls the system's OpenMP library."""
    with builder.statement():
        builder.call(symbol, *arguments, flags=["infallible"])


def barrier(builder: prog.Builder) -> None:
    call_team(builder, "lw_openmp_barrier")


def ask_team(builder: prog.Builder, symbol: str) -> SSAValue:
    return builder.call(symbol, result=i32, flags=["infallible"]).results[0]


@contextmanager
def locked(builder: prog.Builder) -> Iterator[None]:
    call_team(builder, "GOMP_atomic_start")
    yield
    call_team(builder, "GOMP_atomic_end")


def _sizes(variable: SSAValue) -> list[tuple[prog.Inquiry, int | None]]:
    content, ends = prog.content_of(variable), (prog.Inquiry.LOWER, prog.Inquiry.UPPER)
    length = [(prog.Inquiry.ELEMENT_SIZE, None)] * (prog.element_of(content) == prog.character(None))
    return [*((what, axis) for axis in range(prog.rank_of(content)) for what in ends), *length]


def bounds_of(builder: prog.Builder, variable: SSAValue) -> list[SSAValue]:
    """What the declaration of such a variable yields."""
    return [builder.inquire(what, variable, axis) for what, axis in _sizes(variable)]


def declare_like(builder: prog.Builder, variable: SSAValue) -> SSAValue:
    """A variable with the same type, bounds and length, which holds nothing yet."""
    model, content = variable.owner, prog.content_of(variable)
    assert isinstance(model, prog.VariableOp)
    flags = filter(model.has, ("target", "volatile", *["contiguous"] * isinstance(content, prog.PointerType)))
    bounds = partial(bounds_of, builder, variable) if _sizes(variable) else None
    return builder.variable(model.spelling.data, content, bounds, flags=flags)


def privatise(builder: prog.Builder, variable: SSAValue, users: Operation | Region) -> SSAValue:
    """Declares a copy, which is allocated if the variable is, and has some code use that instead."""
    uses = [use for use in variable.uses if users.is_ancestor(use.operation)]
    copy = declare_like(builder, variable)
    if isinstance(prog.content_of(variable), prog.AllocatableType):
        with builder.if_(partial(builder.inquire, prog.Inquiry.ALLOCATED, variable)), builder.statement():
            builder.add(prog.AllocateOp(copy, options={"mold": builder.target(variable)}))
    for use in uses:
        use.operation.operands[use.index] = copy
    return copy


def transfer(builder: prog.Builder, source: SSAValue, destination: SSAValue) -> None:
    """Gives a variable the value, target or allocation of another."""
    content = prog.content_of(source)
    if isinstance(content, prog.PointerType):
        with builder.statement():
            builder.add(prog.PointOp(destination, options={"target": builder.target(source)}))
    elif isinstance(content, prog.AllocatableType):
        with builder.if_(partial(builder.inquire, prog.Inquiry.ALLOCATED, source)) as choice, builder.statement():
            builder.add(prog.AssignOp(builder.load(builder.target(source)), destination))
        with builder.inside(choice.otherwise), builder.statement():
            builder.add(prog.DeallocateOp(destination, flags=["if_allocated"]))
    else:
        with builder.statement():
            _assign(builder, builder.load(source), destination)


def _assign(builder: prog.Builder, value: SSAValue, place: SSAValue) -> None:
    is_plain = not isinstance(prog.content_of(place), prog.ArrayType | prog.CharacterType | prog.RecordType)
    builder.add((prog.StoreOp if is_plain else prog.AssignOp)(value, place))


def _neutral(operator: str, kind: Attribute) -> float:
    if operator in ("min", "max"):
        greatest = (1 << kind.bitwidth - 1) - 1 if isinstance(kind, IntegerType) else math.inf
        return greatest if operator == "min" else -greatest - 1
    return -1 if operator == "iand" else operator in ("*", ".and.", ".eqv.")


class Privates:
    """The copies that each thread has while it runs a block."""

    def __init__(self, block: prog.BlockOp, variables: Iterable[SSAValue]) -> None:
        self.before = prog.Builder.before(block)
        self.copies = {variable: privatise(self.before, variable, block) for variable in dict.fromkeys(variables)}

    def begin(self, copied: Iterable[SSAValue], operators: Mapping[SSAValue, str]) -> None:
        builder = self.before
        for variable in copied:
            transfer(builder, variable, self.copies[variable])
        for variable, operator in operators.items():
            with builder.statement():
                place = builder.target(self.copies[variable])
                kind = prog.element_of(prog.content_of(place))
                _assign(builder, builder.constant(_neutral(operator, kind), kind), place)

    def end(
        self,
        builder: prog.Builder,
        kept: Sequence[SSAValue],
        did_last: Callable[[], SSAValue],
        operators: Mapping[SSAValue, str],
    ) -> None:
        """Whoever did the last piece of work gives its values to the `kept` variables."""
        if kept:
            with builder.if_(did_last):
                for variable in kept:
                    transfer(builder, self.copies[variable], variable)
        self.reduce(builder, operators)

    def reduce(self, builder: prog.Builder, operators: Mapping[SSAValue, str]) -> None:
        if not operators:
            return
        with locked(builder):
            for variable, operator in operators.items():
                with builder.statement():
                    _combine(builder, builder.target(variable), builder.target(self.copies[variable]), operator)


def _combine(builder: prog.Builder, total: SSAValue, part: SSAValue, operator: str) -> None:
    kind = prog.element_of(prog.content_of(total))
    computed = i1 if isinstance(kind, prog.LogicalType) else kind
    value = builder.apply(
        _FUNCTIONS[operator], *(builder.convert(builder.load(each), computed) for each in (total, part))
    )
    _assign(builder, builder.convert(builder.apply("not", value) if operator == ".eqv." else value, kind), total)
