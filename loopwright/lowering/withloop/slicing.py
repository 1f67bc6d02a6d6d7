"""WITH-loops to one-dimensional loops."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.lowering.withloop.edits import copy_statements, move_statements
from loopwright.lowering.withloop.facts import puts_of, ranges_of, statement_of, with_loops_in, written_by
from loopwright.lowering.withloop.reuse import restores

_LONGEST_RUN = 16


@dataclass(frozen=True)
class SlicePass(ModulePass):
    """Turns each axis of a generator into a loop, and a width into a second loop inside the step.

    A `genarray` then begins by allocating its result, and a `modarray` by copying its source.
    """

    name = "withloop-slice"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in with_loops_in(op):
            # In place, such a put changes nothing, and would race with the iterations that read its element.
            for put in [each for each in puts_of(loop) if restores(each, each.array)] if loop.arrays else ():
                prog.erase(statement_of(put))
        for each in reversed(list(prog.statements_in(op))):
            if isinstance(each, withloop.GeneratorOp):
                _slice(each)
            elif isinstance(each, withloop.WithOp):
                _begin(each)
                prog.dissolve(each, each.body.block)


def _begin(loop: withloop.WithOp) -> None:
    builder = prog.Builder.before(loop)
    if loop.operation.data == "modarray":
        with builder.statement():
            builder.add(withloop.CopyOp(*loop.arrays))
    elif loop.operation.data == "genarray":
        with builder.statement():
            bounds = [
                each for extent in prog.yielded(loop)[::-1] for each in (ZERO, terms.plus(terms.term_of(extent), -1))
            ]
            builder.add(prog.AllocateOp(loop.arrays[0], terms.emit_indices(builder, bounds)))


def _flags_of(generator: withloop.GeneratorOp) -> list[str]:
    """What the language says of the iterations matters where a call hides it from the scheduler."""
    ops = list(prog.walk(generator.body))
    handed_round = [
        each
        for op in ops
        for each in (() if isinstance(op, withloop.PutOp) else written_by(op))
        if not statement_of(generator).is_ancestor(each.owner)
    ]
    if generator.has(withloop.ORDERED) or generator.has(withloop.SHORT) or any(map(withloop.is_array, handed_round)):
        return []
    is_hidden = any(isinstance(op, prog.CallOp) for op in ops)
    return [*generator.words_of("flags"), withloop.AXIS, *["independent"] * (is_hidden and not handed_round)]


def _spans_a_search(generator: withloop.GeneratorOp) -> bool:
    """Whether it runs over what a branching recursion lengthens by one at each level, such as the moves so far.

    No such search gets deep, so preparing vectors or threads would cost more than the loop.
    """
    procedure, around = prog.procedure_of(generator), next(filter(withloop.is_loop, prog.ancestors(generator)), None)
    if procedure is None or around is None or not procedure.has("recursive") or len(generator.counters) != 1:
        return False
    if any(withloop.is_loop(op) or isinstance(op, prog.CallOp) for op in prog.walk(generator.body)):
        return False
    limit = ranges_of(generator)[0].limit
    return any(
        terms.same(terms.term_of(given), terms.plus(limit, 1))
        for call in prog.walk(around)
        if isinstance(call, prog.CallOp) and call.symbol == procedure.symbol
        for given, own in zip(call.operands, procedure.arguments, strict=True)
        if limit.function == "load" and limit.leaf is own.place and given.type == i32
    )


def _has_short_runs(generator: withloop.GeneratorOp, axis: Range) -> bool:
    settings = prog.settings_of(generator)
    is_short = 0 < (axis.width.known or 0) < (axis.step.known or 0) and (axis.width.known or 0) <= _LONGEST_RUN
    is_plain = is_short and not any(
        withloop.is_loop(op) or isinstance(op, prog.CallOp) for op in prog.walk(generator.body)
    )
    return is_plain and settings.auto and (settings.target, settings.output) == ("cpu", "native")


def _slice(generator: withloop.GeneratorOp) -> None:
    builder, flags = prog.Builder.before(generator), _flags_of(generator)
    is_short = generator.has(withloop.SHORT) or _spans_a_search(generator)

    def enter(counter: SSAValue, first: Term, limit: Term, step: Term) -> None:
        loop = builder.add(prog.LoopOp(counter, flags=flags))
        loop.set(width=1 if is_short else None)
        builder.fill(loop.bounds, lambda: terms.emit_indices(builder, (first, terms.plus(limit, -1), step)))
        builder.block, builder.next_op = loop.body.block, None

    for counter, axis in zip(generator.counters, ranges_of(generator), strict=True):
        if axis.width in (ONE, axis.step):
            enter(counter, axis.first, axis.limit, axis.step if axis.width == ONE else ONE)
        elif counter is generator.counters[-1] and _has_short_runs(generator, axis):
            # Whole runs have a constant length. The one that the limit cuts short follows them.
            outer, room = (builder.block, builder.next_op), apply("sub", terms.plus(axis.limit, 1), axis.width)
            runs = apply("floordiv", apply("add", apply("sub", room, axis.first), terms.plus(axis.step, -1)), axis.step)
            enter(start := builder.variable("start", i32), axis.first, room, axis.step)
            enter(counter, terms.load(start), apply("add", terms.load(start), axis.width), ONE)
            copy_statements(builder, generator.body.block.ops, {})
            builder.block, builder.next_op = outer
            rest = apply("add", axis.first, apply("mul", axis.step, apply("max", runs, ZERO)))
            rest = terms.load(builder.temporary("rest", partial(terms.emit, builder, rest, is_index=True)))
            enter(counter, rest, apply("min", apply("add", rest, axis.width), axis.limit), ONE)
        else:
            enter(start := builder.variable("start", i32), axis.first, axis.limit, axis.step)
            end = apply("add", terms.load(start), apply("min", axis.width, axis.step))
            enter(counter, terms.load(start), apply("min", end, axis.limit), ONE)
    move_statements(builder, generator.body.block)
    prog.erase(generator)
