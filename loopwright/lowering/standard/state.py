"""The state of one procedure's lowering, and the table of what lowers each op."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.dialects.builtin import i1, i8, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Code, Index
from loopwright.lowering.standard.forms import Form, Nature, Parts, form_of, with_lane
from loopwright.lowering.standard.place import Place, contiguous_place
from loopwright.lowering.standard.survey import Facts
from loopwright.lowering.standard.unit import Unit
from loopwright.support.diagnostics import NotCovered

Rule = TypeVar("Rule", bound=Callable[..., Any])
_RULES: dict[type[Operation], Callable[[Lowering, Any], Parts | Place | None]] = {}
_INDEX_ARITHMETIC = frozenset(["add", "sub", "mul", "neg", "convert", "paren"])


def lowers(*kinds: type[Operation]) -> Callable[[Rule], Rule]:
    """Registers a function that lowers such an op and gives what its result becomes."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


@dataclass
class Cleanup:
    """What must run when a block is left."""

    run: Callable[[], object]
    region: Region | None
    on_return: Block | None = None
    """Runs this cleanup and all older ones, and returns."""


@dataclass
class Destination:
    """Where a jump arrives, and how many cleanups are still due there."""

    block: Block
    cleanups: int | None
    known: int = 0
    """For a label: how much had been computed when its `region` began."""
    region: Region | None = None


class Lowering:
    def __init__(self, unit: Unit, facts: Facts, code: Code) -> None:
        self.unit = unit
        self.survey = unit.survey
        self.facts = facts
        self.code = code
        self.values: dict[SSAValue, Parts] = {}
        self.places: dict[SSAValue, Place] = {}
        self.without_memory: set[SSAValue] = set()
        """Variables that are set once, and whose loads take that value."""
        self.indices: dict[SSAValue, Index] = {}
        """The loads of loop counters, as wide as addresses."""
        self.incoming: dict[Operation, Parts] = {}
        """The parameters that each argument arrives in."""
        self.frames: dict[Facts, SSAValue] = {}
        self.cleanups: list[Cleanup] = []
        self.destinations: dict[tuple[str, str], Destination] = {}
        self.returning = Block()
        self.is_returning = False
        self.on_declaration: Callable[[SSAValue, Place], None] = lambda variable, place: None

    def not_covered(self, op: Operation, construct: str) -> NotCovered:
        return NotCovered(prog.position_of(op), construct)

    # Ops

    def lower(self, op: Operation) -> None:
        rule = _RULES.get(type(op))
        if rule is None:
            headline = op.properties.get(getattr(op, "HEADLINE", None) or "")
            raise self.not_covered(op, f"`{op.name}{f' {headline}' if headline else ''}` here")
        self.code.location = op.location
        result = rule(self, op)
        if isinstance(result, Place):
            self.places[op.results[0]] = result
        elif result:
            self.values[op.results[0]] = result

    def run(self, region: Region) -> Sequence[SSAValue]:
        """Lowers a region's ops in line, and gives the `prog` values that it yields."""
        location = self.code.location
        yielded: Sequence[SSAValue] = ()
        for op in region.block.ops:
            kind = type(op)
            if kind is prog.YieldOp:
                yielded = op.operands
            elif kind is not prog.ConstantOp and not (kind is prog.ApplyOp and _is_index_arithmetic(op)):
                self.lower(op)
        self.code.location = location
        return yielded

    @contextmanager
    def lifetime(self) -> Iterator[None]:
        """Runs the cleanups that are added inside."""
        depth = len(self.cleanups)
        yield
        self.clean(depth)
        del self.cleanups[depth:]

    def clean(self, depth: int) -> None:
        for index in reversed(range(depth, len(self.cleanups))):
            self.run_cleanup(index)

    def run_cleanup(self, index: int) -> None:
        due, self.cleanups = self.cleanups, self.cleanups[:index]
        with self.code.scope():
            due[index].run()
        self.cleanups = due

    def indices_of(self, region: Region) -> list[Index]:
        if region.block.is_empty:
            return []
        with self.lifetime():
            return [self.index(value) for value in self.run(region)]

    # Values. Constants and integer arithmetic wait for their first use, which may want them wider.

    def parts(self, value: SSAValue) -> Parts:
        code = self.code
        found = self.values.get(value) or code.known.get(value)
        if found is not None:
            return found
        if value in self.indices:
            return (self.narrowed(self.indices[value], form_of(value.type)),)
        if value in self.places:
            return self.read(self.places[value])
        op, location = value.owner, code.location
        assert isinstance(op, Operation)
        code.location = op.location
        result = _RULES[type(op)](self, op)
        assert isinstance(result, tuple)
        code.location = location
        code.known[value] = result
        return result

    def value(self, value: SSAValue) -> SSAValue:
        return self.parts(value)[0]

    def narrowed(self, index: Index, form: Form) -> SSAValue:
        if isinstance(index, int):
            return self.code.constant(index, form.part)
        return index if form.bits == 64 else self.code.pure("arith.trunci", (index,), form.part)

    def index(self, value: SSAValue) -> Index:
        return self.code.add(*self.split_index(value))

    def split_index(self, value: SSAValue) -> tuple[Index, int]:
        """An integer as an `i64` and a number to add to it. Signed arithmetic never overflows, so it is done wide."""
        code, op = self.code, value.owner
        if value in self.indices:
            return self.indices[value], 0
        if isinstance(op, prog.ConstantOp) and isinstance(number := op.number, int):
            form = form_of(value.type)
            is_narrow_unsigned = form.nature is Nature.UNSIGNED and form.bits < 64
            return 0, number % (1 << form.bits) if is_narrow_unsigned else (number + (1 << 63)) % (1 << 64) - (1 << 63)
        if isinstance(op, prog.ApplyOp) and _is_index_arithmetic(op) and not _is_shared_arithmetic(op):
            return self._split_arithmetic(op)
        form = form_of(value.type)
        if form.bits == 64:
            return self.value(value), 0
        change = "trunci" if form.bits > 64 else "extsi" if form.nature is Nature.SIGNED else "extui"
        return code.pure(f"arith.{change}", self.parts(value), i64), 0

    def _split_arithmetic(self, op: prog.ApplyOp) -> tuple[Index, int]:
        code, function = self.code, op.function.data
        left, shift = self.split_index(op.operands[0])
        if len(op.operands) == 1:
            return (code.subtract(0, left), -shift) if function == "neg" else (left, shift)
        right, other_shift = self.split_index(op.operands[1])
        if function == "add":
            return code.add(left, right), shift + other_shift
        if function == "sub":
            return code.subtract(left, right), shift - other_shift
        if left == 0 or right == 0:
            return code.multiply(right, shift) if left == 0 else code.multiply(left, other_shift), shift * other_shift
        return code.multiply(code.add(left, shift), code.add(right, other_shift)), 0

    # Memory

    def place(self, value: SSAValue) -> Place:
        """A place; or for a value, memory that holds it."""
        found = self.places.get(value)
        if found is not None:
            return found
        op = value.owner
        if isinstance(op, prog.VariableOp):
            # A global that a module declares for its procedures.
            self.lower(op)
            return self.places.pop(value)
        form = form_of(value.type)
        if form.nature is Nature.BYTES:
            return contiguous_place(self.code, self.value(value), value.type)
        place = self.temporary(value.type)
        self.write(self.parts(value), place)
        return place

    def temporary(self, kind: Attribute, room: int = 0) -> Place:
        size = form_of(kind).size or 0
        return contiguous_place(self.code, self.code.slot(max(size, room), 16), kind)

    def read(self, place: Place, at_once: bool = False) -> Parts:
        """`at_once` promises that the value is used before the place can change."""
        code, form = self.code, form_of(place.content)
        if form.nature is Nature.BYTES:
            if at_once:
                return (place.address,)
            copy = self.temporary(place.content).address
            code.copy(copy, place.address, form.size or 0)
            return (copy,)
        if form.count == 1 and form.bits != 1:
            return (code.load(place.address, form.part, form.alignment, place.owner),)
        stored = with_lane(form.part, i8) if form.bits == 1 else form.part
        parts = [code.load(at, stored, form.alignment, place.owner) for at in self._addresses(place, form)]
        return tuple(self.condition_from(part) if form.bits == 1 else part for part in parts)

    def write(self, parts: Parts, place: Place) -> None:
        code, form = self.code, form_of(place.content)
        if form.nature is Nature.BYTES:
            code.copy(place.address, parts[0], form.size or 0, may_overlap=True)
            return
        for part, address in zip(parts, self._addresses(place, form), strict=True):
            code.store(self.byte_from(part) if form.bits == 1 else part, address, form.alignment, place.owner)

    def condition_from(self, stored: SSAValue) -> SSAValue:
        return self.code.pure("arith.trunci", (stored,), with_lane(stored.type, i1))

    def byte_from(self, condition: SSAValue) -> SSAValue:
        return self.code.pure("arith.extui", (condition,), with_lane(condition.type, i8))

    def _addresses(self, place: Place, form: Form) -> list[SSAValue]:
        step = (form.size or 0) // form.count
        return [self.code.offset(place.address, step * index) for index in range(form.count)]

    def constant_bytes(self, content: bytes) -> SSAValue:
        return self.code.address_of(self.unit.constant(content, self.code.location))

    def table_of(self, place: Place) -> SSAValue:
        return place.table or self.code.address_of(self.unit.table(prog.element_of(place.content), self.code.location))


def _is_index_arithmetic(op: Any) -> bool:
    properties = op.properties
    if properties["function"].data not in _INDEX_ARITHMETIC or ("flags" in properties and op.has("wraps")):
        return False
    form = form_of(op.results[0].type)
    if form.nature is not Nature.SIGNED or form.lanes:
        return False
    source = form_of(op.operands[0].type)
    return source is form or (source.nature is Nature.SIGNED and (source.bits <= form.bits or op.has("exact")))


def _is_shared_arithmetic(op: prog.ApplyOp) -> bool:
    """Following every path through values that each have several uses would take exponential time."""
    inner = [operand for operand in op.operands if isinstance(operand.owner, prog.ApplyOp)]
    return len(inner) > 1 and op.result.has_more_than_one_use()
