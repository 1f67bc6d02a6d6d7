"""Takes the wrapping of a rotation out of the bulk of a loop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.extents import constant_trips
from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, Term, apply
from loopwright.lowering.withloop.edits import erase_unused, set_terms
from loopwright.lowering.withloop.facts import written_in


@dataclass(frozen=True)
class SplitWrapsPass(ModulePass):
    """Splits an innermost loop into its two ends and the middle, where no index wraps round."""

    name = "withloop-split-wraps"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).target == "gpu":  # Each end would be a kernel of its own.
            return
        wraps = [each for each in prog.walk(op) if isinstance(each, withloop.WrapOp)]
        loops = [
            next((outer for outer in prog.ancestors(each) if isinstance(outer, prog.LoopOp)), None) for each in wraps
        ]
        for loop in dict.fromkeys(loops):
            if loop and terms.term_of(loop.range[2]) == ONE:
                if not any(isinstance(each, prog.LoopOp) for each in prog.statements_in(loop)):
                    _name_invariants(loop)
                    _split(loop)


def _wraps_in(loop: prog.LoopOp) -> list[withloop.WrapOp]:
    return [op for op in prog.walk(loop.body) if isinstance(op, withloop.WrapOp)]


def _is_invariant(term: Term, written: set[SSAValue]) -> bool:
    return terms.is_harmless(term) and written.isdisjoint(terms.variables_of(term))


def _name_invariants(loop: prog.LoopOp) -> None:
    builder, written, names = prog.Builder.before(loop), written_in(loop), dict[Term, SSAValue]()
    for op in _wraps_in(loop):
        if _is_invariant(term := terms.term_of(op.result), written):
            if term not in names:
                names[term] = builder.temporary("wrapped", partial(terms.emit, builder, term, is_index=True))
            prog.replace_op(op, prog.Builder.before(op).load(names[term]))
    erase_unused(loop)


def _split(loop: prog.LoopOp) -> None:
    first, last, _ = map(terms.term_of, loop.range)
    counter, written, plain = terms.load(loop.counter), written_in(loop), loop.clone()
    starts, ends = list[Term](), list[Term]()
    for op in _wraps_in(plain):
        (factors, offset), extent = terms.linear(terms.term_of(op.index)), terms.term_of(op.extent)
        factor, rest = factors.pop(counter, 0), terms.from_linear(factors, offset)
        if factor and _is_invariant(rest, written) and _is_invariant(extent, written):
            # An index that falls is inside its axis when its mirror image is.
            scale, rest = (
                terms.constant(abs(factor)),
                rest if factor > 0 else apply("sub", terms.plus(extent, -1), rest),
            )
            starts.append(apply("neg", apply("floordiv", rest, scale)))
            ends.append(apply("floordiv", apply("sub", terms.plus(extent, -1), rest), scale))
            prog.replace_op(op, op.index)
    if not starts:
        plain.erase()
        return
    erase_unused(plain)
    builder = prog.Builder.before(loop)
    start, end = (_edge(builder, function, each) for function, each in (("max", starts), ("min", ends)))
    _wrap_by_choice(loop, written)
    pieces = [
        (loop.clone(), first, _extreme("min", [last, terms.plus(start, -1)])),
        (plain, _extreme("max", [first, start]), _extreme("min", [last, end])),
        (loop.clone(), _extreme("max", [first, start, terms.plus(end, 1)]), last),
    ]
    for piece, low, high in pieces:
        set_terms(builder.move(piece), (low, high, ONE))
        if constant_trips(piece)[1] == 0:
            prog.erase(piece)
    prog.erase(loop)


def _extreme(function: str, bounds: list[Term]) -> Term:
    """Without the bounds that are a constant short of another."""
    kept, sign = list[Term](), 1 if function == "max" else -1
    for bound in bounds:
        gaps = [apply("sub", bound, other).known for other in kept]
        if all(gap is None or sign * gap > 0 for gap in gaps):
            kept = [*(other for other, gap in zip(kept, gaps, strict=True) if gap is None), bound]
    return reduce(partial(apply, function), kept)


def _edge(builder: prog.Builder, function: str, bounds: list[Term]) -> Term:
    edge = _extreme(function, bounds)
    is_plain = all(part.function == "load" for part in terms.linear(edge)[0])
    return edge if is_plain else terms.load(builder.temporary("edge", partial(terms.emit, builder, edge)))


def _wrap_by_choice(loop: prog.LoopOp, written: set[SSAValue]) -> None:
    """A counter that stays on its axis needs no division, once the distance is less than a turn."""
    first, last, _ = map(terms.term_of, loop.range)
    builder, counter, names = prog.Builder.before(loop), terms.load(loop.counter), dict[Term, Term]()
    for op in _wraps_in(loop):
        distance, extent = apply("sub", terms.term_of(op.index), counter), terms.term_of(op.extent)
        is_on_axis = first.known is not None and first.known >= 0 and (apply("sub", extent, last).known or 0) > 0
        if is_on_axis and extent.known is None and all(_is_invariant(each, written) for each in (distance, extent)):
            if (turn := apply("wrap", distance, extent)) not in names:
                names[turn] = terms.load(builder.temporary("turn", partial(terms.emit, builder, turn, is_index=True)))
            beyond = apply("add", apply("sub", counter, extent), names[turn])
            index = apply("add", beyond, apply("select", apply("lt", beyond, terms.ZERO), extent, terms.ZERO))
            prog.replace_op(op, terms.emit(prog.Builder.before(op), index, is_index=True))
    erase_unused(loop)
