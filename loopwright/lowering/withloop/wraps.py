"""Takes the wrapping of a rotation out of the bulk of a loop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, Term, apply
from loopwright.lowering.withloop.edits import erase_unused, set_terms
from loopwright.lowering.withloop.facts import runs_at_all, written_in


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
    starts, ends = list[Term](), [last]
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
    start = apply("max", first, apply("min", reduce(partial(apply, "max"), dict.fromkeys(starts)), terms.plus(last, 1)))
    end = apply("max", terms.plus(start, -1), reduce(partial(apply, "min"), dict.fromkeys(ends)))
    builder = prog.Builder.before(loop)
    start, end = (
        each if each.known is not None else terms.load(builder.temporary("edge", partial(terms.emit, builder, each)))
        for each in (start, end)
    )
    pieces = [
        (loop.clone(), first, terms.plus(start, -1)),
        (plain, start, end),
        (loop.clone(), terms.plus(end, 1), last),
    ]
    for piece, low, high in pieces:
        set_terms(builder.move(piece), (low, high, ONE))
        if runs_at_all(piece) == terms.FALSE:
            prog.erase(piece)
    prog.erase(loop)
