"""A WITH-loop whose generators serve several operations at once, or change objects."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Range, Term
from loopwright.frontends.sac import arrays, control, folds, generators, nodes
from loopwright.frontends.sac.control import Scope
from loopwright.frontends.sac.generators import Head, Part, Target
from loopwright.frontends.sac.values import AnyValue, Shape, Value, vector

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


class Together:
    """Begins each array, and then runs each generator once for all operations."""

    def __init__(
        self, evaluator: Evaluator, heads: list[tuple[Head, list[Range]]], targets: list[Target], objects: list[str]
    ) -> None:
        self._evaluator, self._writer, self._heads, self._targets = evaluator, evaluator.writer, heads, targets
        self._names = [_name_of(each, position) for position, each in enumerate(targets)]
        self._objects = objects
        self._arrays = {position: self._begun(position) for position, each in enumerate(targets) if each.frame}

    def results(self) -> list[AnyValue]:
        evaluator, at = self._evaluator, self._writer.at
        start = {name: evaluator.value(nodes.Name(at, name)) for name in self._objects}
        start |= {
            name: each.arguments[0] for name, each in zip(self._names, self._targets, strict=True) if not each.frame
        }
        carried = control.carry(self._writer, start, self._repeat)
        evaluator.scope |= {name: carried[name] for name in self._objects}
        return [
            arrays.with_shape(self._writer, array, array.shape)
            if (array := self._arrays.get(position))
            else folds.total_in(carried, self._names[position], target)
            for position, target in enumerate(self._targets)
        ]

    def _begun(self, position: int) -> Value:
        evaluator, writer, target = self._evaluator, self._writer, self._targets[position]
        parts = [
            Part(
                ranges,
                generators.by_components(generators.cells_of(evaluator, head.generator, position, len(self._targets))),
            )
            for head, ranges in self._heads
        ]
        frame = generators.frame_for(evaluator, target, parts)
        start = target.start or generators.zero_cell(writer, parts)
        if not isinstance(start, Value):
            raise writer.refusal("unsupported", "the cells of a WITH-loop with several operations need a known rank")
        for part in parts:
            writer.check_ranges(part.ranges, frame)
        is_covered = any(part.covers(frame) for part in parts)
        source = arrays.stored(writer, start) if target.kind == "modarray" and not is_covered else None
        array = writer.array(start, start.shape if target.kind == "modarray" else frame + start.shape)
        with arrays.defining(writer, array, source):
            if source is None and not is_covered:
                generators.write_parts(writer, array, [Part(arrays.whole(frame), lambda _: start)])
        return array

    def _repeat(self, carried: Scope, hand_round: Callable[[Scope], None]) -> None:
        writer = self._writer
        is_ordered = self._objects or any(each.kind == "propagate" for each in self._targets)
        flags = [withloop.ORDERED] if is_ordered else ["reassociate"] if carried else []
        with writer.builder.inside(writer.builder.add(withloop.WithOp("fold")).body):
            for number, (head, ranges) in enumerate(self._heads):
                with arrays.generator(writer, ranges, flags) as index:
                    earlier = terms.any_of(terms.membership(index, each) for _, each in self._heads[:number])
                    wins = terms.apply("not", earlier)
                    # A fold counts an index once for each generator, and all else only for the first.
                    if any(each.kind.startswith("fold") for each in self._targets):
                        hand_round(self._step(head, index, carried, wins))
                    else:
                        step = partial(self._step, head, index, carried, terms.TRUE)
                        hand_round(control.branch(writer, wins, step, lambda: carried))

    def _step(self, head: Head, index: Shape, carried: Scope, wins: Term) -> Scope:
        writer, outer = self._writer, self._evaluator.within(self._evaluator.scope | carried)
        values, inner = generators.run_generator(outer, head.generator, vector(index))
        values = [writer.bound(each) for each in generators.counted(writer, values, len(self._targets))]
        new = carried | {name: inner.scope[name] for name in self._objects}
        for position, (name, target, value) in enumerate(zip(self._names, self._targets, values, strict=True)):
            if array := self._arrays.get(position):
                with nullcontext() if wins.known else writer.builder.if_(lambda: terms.emit(writer.builder, wins)):
                    cell = arrays.conforming(writer, value, array, array.shape[len(index) :], "the cell")
                    arrays.put_cell(writer, cell, array, index)
            elif target.kind == "propagate":
                new[name] = value
            else:
                new[name] = folds.accumulated(
                    outer, target, folds.total_in(carried, name, target), partial(values.__getitem__, position)
                )
        return new


def _name_of(target: Target, position: int) -> str:
    """Under which the loop hands its value round."""
    given = target.operation.arguments[:1]
    return given[0].name if target.kind == "propagate" and isinstance(given[0], nodes.Name) else f"total {position}"
