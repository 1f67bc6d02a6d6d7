"""Normalises a WITH-loop into disjoint generators."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Range, Term, apply
from loopwright.lowering.withloop.cutting import can_cut, cut, is_dense
from loopwright.lowering.withloop.edits import move_statements, new_generator
from loopwright.lowering.withloop.facts import counters_of, ranges_of, with_loops_in
from loopwright.lowering.withloop.proofs import Facts
from loopwright.lowering.withloop.reuse import can_overwrite, is_read_later

_MOST_PIECES = 4


@dataclass(frozen=True)
class PartitionPass(ModulePass):
    """Cuts a generator, such as the default's, down to the slabs around those that win over it.

    Where that would take too much code, a generator that could fail skips their indices; any other is overwritten.
    A `modarray` that cannot work in place gets a default too, which copies only what its generators leave.
    """

    name = "withloop-partition"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in reversed(with_loops_in(op)):
            if loop.operation.data == "modarray" and prog.settings_of(op).level and _is_better_made_anew(loop):
                _copy_by_default(loop)
            generators = loop.generators if loop.arrays else []
            for position, generator in enumerate(generators):
                _keep_off(generator, [ranges_of(each) for each in generators[position + 1 :]])


def _is_better_made_anew(loop: withloop.WithOp) -> bool:
    generators, source = loop.generators, loop.arrays[1]
    is_plain = len(generators) == 1 and bool(generators[0].counters) and is_dense(ranges_of(generators[0]))
    return is_plain and (is_read_later(source, loop) or not can_overwrite(loop, source))


def _copy_by_default(loop: withloop.WithOp) -> None:
    (result, source), builder = loop.arrays, prog.Builder.at_start(loop.body)
    default = new_generator(builder, [Range(ZERO, terms.term_of(extent)) for extent in prog.yielded(loop)])
    with builder.inside(default.body), builder.statement():
        element = withloop.element_type(source)
        value = builder.value(withloop.SelectOp(source, terms.emit_indices(builder, counters_of(default)), element))
        builder.add(withloop.PutOp(value, result, terms.emit_indices(builder, counters_of(default))))
    loop.operands = [result]
    loop.set(operation="genarray")


def _keep_off(generator: withloop.GeneratorOp, winners: list[list[Range]]) -> None:
    if winners and not _may_meet(generator, apply("not", terms.any_of(_inside(generator, each) for each in winners))):
        prog.erase(generator)
        return
    pieces = [generator]
    for winner in winners:
        may_cut = len(pieces) <= _MOST_PIECES
        pieces = [new for piece in pieces for new in _without(piece, winner, may_cut)]


def _inside(generator: withloop.GeneratorOp, hole: list[Range]) -> Term:
    """A hole may have fewer axes, and then holds whole cells."""
    return terms.membership(counters_of(generator)[: len(hole)], hole)


def _may_meet(generator: withloop.GeneratorOp, condition: Term) -> bool:
    return Facts.at(generator).allow(terms.membership(counters_of(generator), ranges_of(generator)), condition)


def _without(under: withloop.GeneratorOp, hole: list[Range], may_cut: bool) -> list[withloop.GeneratorOp]:
    if not _may_meet(under, _inside(under, hole)):
        return [under]
    if may_cut and can_cut(under, hole):
        slabs = cut(under, hole)
        prog.erase(under)
        return slabs
    if any(isinstance(op, withloop.CheckOp | prog.FailOp | prog.CallOp | prog.WhileOp) for op in prog.walk(under.body)):
        builder = prog.Builder.before(under)
        with builder.if_(lambda: terms.emit(builder, apply("not", _inside(under, hole)))) as guard:
            move_statements(builder, under.body.block)
        prog.Builder.at_end(under.body).move(guard)
    return [under]
