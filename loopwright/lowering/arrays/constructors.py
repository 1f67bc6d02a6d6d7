"""Array constructors. Their size is worked out beforehand where it can be; otherwise a buffer grows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from loopwright.analysis.effects import effects_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Position,
    Source,
    described,
    has_computed_length,
    length_of,
    offset_of,
    size_of,
    stored,
)
from loopwright.lowering.arrays.places import is_array, needs_statement, trip_count
from loopwright.lowering.arrays.terms import ONE, ZERO, Index, Term
from loopwright.lowering.arrays.writer import Writer, storage_type, values_in

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator

_FIRST_CAPACITY = 16


def _entries(block: Block) -> Iterator[prog.ItemOp | prog.LoopOp]:
    for op in block.ops:
        if isinstance(op, prog.ItemOp | prog.LoopOp):
            yield op
        elif isinstance(op, prog.StatementOp | prog.BlockOp):
            yield from _entries(op.regions[0].block)


def listed(evaluator: Evaluator, value: SSAValue) -> list[Term] | None:
    """The elements of a vector of integers that is written out."""
    op, kind = value.owner, prog.element_of(value.type)
    if prog.is_wide(kind):
        return None
    if isinstance(op, prog.ConstantOp) and op.content is not None and isinstance(kind, IntegerType):
        content, size = op.content, kind.bitwidth // 8
        return [
            Index(int.from_bytes(content[at : at + size], "little", signed=True)) for at in range(0, len(content), size)
        ]
    if isinstance(op, prog.IntrinsicOp) and op.function.data == "list":
        return [evaluator.term(item) for item in op.operands]
    if isinstance(op, prog.ApplyOp) and op.function.data == "convert" and kind == i64:
        return (
            listed(evaluator, op.operands[0]) if isinstance(prog.element_of(op.operands[0].type), IntegerType) else None
        )
    entries = list(_entries(op.items.block)) if isinstance(op, prog.ConstructorOp) else []
    scalars = [entry.value for entry in entries if isinstance(entry, prog.ItemOp) and not is_array(entry.value)]
    return [evaluator.term(scalar) for scalar in scalars] if entries and len(scalars) == len(entries) else None


def flatten(writer: Writer, source: Source, destination: Elements, offset: Index) -> None:
    """Stores an array's elements in order, from an offset on, in an array of rank 1."""
    writer.copy(Elements(source.shape, lambda at: destination.at([offset + offset_of(at, source.shape)])), source)


def joined(writer: Writer, items: list[Term | Source], element: Attribute) -> Filled:
    """Scalars and arrays, end to end."""
    offsets = [ZERO]
    for item in items:
        offsets.append(offsets[-1] + (ONE if isinstance(item, Term) else size_of(item.shape)))

    def fill(destination: Elements) -> None:
        for item, offset in zip(items, offsets, strict=False):
            if isinstance(item, Term):
                writer.assign(destination.at([offset]), item)
            else:
                flatten(writer, item, destination, offset)

    return Filled([offsets[-1]], element, fill, _length(items[0]) if items and has_computed_length(element) else None)


def _length(item: Term | Source) -> Index:
    if isinstance(item, Term):
        return length_of(item)
    return item.length or Index(prog.size_of(item.element) or 0)


def lower(evaluator: Evaluator, op: prog.ConstructorOp) -> Source:
    element, entries = prog.element_of(op.result.type), list(_entries(op.items.block))
    if any(isinstance(entry, prog.LoopOp) for entry in entries) and (
        has_computed_length(element) or not all(_has_fixed_size(evaluator, entry) for entry in entries)
    ):
        return _Buffer.of(evaluator, op, element)
    items = [
        evaluator.evaluate(entry.value) if isinstance(entry, prog.ItemOp) else _implied_do(evaluator, entry, element)
        for entry in entries
    ]
    only = items[0] if len(items) == 1 else None
    if isinstance(only, Elements) and len(only.shape) == 1 and only.element == element:
        return Elements(only.shape, only.at)
    return joined(evaluator.writer, items, element)


def _has_fixed_size(evaluator: Evaluator, entry: Operation, counters: tuple[SSAValue, ...] = ()) -> bool:
    """Whether each iteration of the loops around an entry gives equally many elements."""
    if isinstance(entry, prog.ItemOp):
        return not counters or not isinstance(entry.value.type, prog.ArrayType) or None not in entry.value.type.shape
    assert isinstance(entry, prog.LoopOp)
    effects = effects_of(entry.bounds.block.ops, evaluator.callees)
    if counters and (not effects.is_pure or any(root_of(each.place) in counters for each in effects.accesses)):
        return False
    return all(_has_fixed_size(evaluator, inner, (*counters, entry.counter)) for inner in _entries(entry.body.block))


def _range(evaluator: Evaluator, loop: prog.LoopOp) -> tuple[Index, Index, Index]:
    """The first value, the step and the number of iterations."""
    first, last, step = map(evaluator.index, loop.range)
    return first, step, trip_count(evaluator, first, last, step)


def _size(evaluator: Evaluator, entry: prog.ItemOp | prog.LoopOp) -> Index:
    if isinstance(entry, prog.LoopOp):
        each = sum((_size(evaluator, inner) for inner in _entries(entry.body.block)), ZERO)
        return _range(evaluator, entry)[2].at_least(0) * each
    kind = entry.value.type
    return size_of([Index(extent or 0) for extent in kind.shape]) if isinstance(kind, prog.ArrayType) else ONE


def _is_expression(entry: prog.ItemOp) -> bool:
    """Whether an item is a scalar that needs no statement of its own."""
    parent = entry.parent_op()
    assert parent is not None
    return not any(map(needs_statement, prog.walk(parent)))


def _implied_do(evaluator: Evaluator, loop: prog.LoopOp, element: Attribute) -> Source:
    writer, entries = evaluator.writer, list(_entries(loop.body.block))
    first, step, count = _range(evaluator, loop)
    if len(entries) == 1 and isinstance(entries[0], prog.ItemOp) and _is_expression(entries[0]):
        item, counter = evaluator.term(entries[0].value), terms.load(evaluator.term(loop.counter))

        def at(position: Position) -> Term:
            value = terms.narrowed(first + position[0] * step, counter.type)
            return terms.rewritten(item, lambda term: value if term == counter else None)

        return Elements([count], at, [first if step == ONE else ONE])
    each = sum((_size(evaluator, entry) for entry in entries), ZERO)

    def fill(destination: Elements) -> None:
        with writer.loops(writer.nest([count])) as (iteration,):
            inner = _with_counter(evaluator, loop, first + iteration * step)
            items = [
                inner.evaluate(entry.value) if isinstance(entry, prog.ItemOp) else _implied_do(inner, entry, element)
                for entry in entries
            ]
            joined(writer, items, element).fill(destination.window(iteration * each, each))

    return Filled([count.at_least(0) * each], element, fill)


def _with_counter(evaluator: Evaluator, loop: prog.LoopOp, value: Index) -> Evaluator:
    counter = evaluator.writer.hold("counter", terms.narrowed(value, prog.content_of(loop.counter)))
    return type(evaluator)(evaluator.writer, evaluator.replaced | {loop.counter: counter})


@dataclass
class _Buffer:
    """An allocatable that doubles when it is full."""

    writer: Writer
    box: Term
    used: Term

    @classmethod
    def of(cls, evaluator: Evaluator, op: prog.ConstructorOp, element: Attribute) -> Elements:
        writer = evaluator.writer
        content = prog.AllocatableType(prog.array([None], storage_type(element)))
        buffer = cls(writer, writer.variable("buffer", content), writer.hold("used", ZERO))
        cls._each_item(evaluator, op.items.block, buffer.append)
        with writer.when(terms.negation(terms.inquire(prog.Inquiry.ALLOCATED, buffer.box))):
            writer.allocate(buffer.box, [ONE], [ZERO], ZERO if has_computed_length(element) else None)
        values = values_in(stored(terms.target(buffer.box), [ONE], [terms.index_in(buffer.used)]), element)
        return Elements(values.shape, values.at)

    @classmethod
    def _each_item(cls, evaluator: Evaluator, block: Block, take: Callable[[Term | Source], None]) -> None:
        writer = evaluator.writer
        for entry in _entries(block):
            if isinstance(entry, prog.ItemOp):
                take(evaluator.evaluate(entry.value))
                continue
            first, step, count = _range(evaluator, entry)
            with writer.loops(writer.nest([count])) as (iteration,):
                cls._each_item(_with_counter(evaluator, entry, first + iteration * step), entry.body.block, take)

    def append(self, item: Term | Source) -> None:
        writer, held, used = self.writer, described(terms.target(self.box)), terms.index_in(self.used)
        added = joined(writer, [item], held.element)
        needed = writer.fixed("needed", used + added.shape[0])
        is_new = terms.negation(terms.inquire(prog.Inquiry.ALLOCATED, self.box))
        with writer.when(terms.any_of([is_new, terms.compare("gt", needed, held.shape[0])]), ["unlikely"]):
            larger = writer.variable("larger", self.box.content)
            length = added.length and Index.of(terms.select(is_new, added.length, length_of(held.sample)))
            room = writer.allocate(larger, [ONE], [needed * 2 + _FIRST_CAPACITY], length)
            writer.copy(room, stored(terms.target(self.box), [ONE], [used]).loaded())
            writer.move(larger, self.box)
        added.fill(stored(terms.target(self.box), [ONE], [needed]).window(used, added.shape[0]))
        writer.assign(self.used, needed)
