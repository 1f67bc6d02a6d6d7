"""The program's own OpenMP and OpenACC directives keep their place, and so may come to share out other iterations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.liveness import is_read_after
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing, variables
from loopwright.lowering.claw.editing import name_of, refusal, spelling_of
from loopwright.lowering.claw.texts import Texts


@dataclass(frozen=True)
class RecheckPass(ModulePass):
    """Refuses a transformation that leaves a race under the program's own directive, or privatises its cause."""

    name = "claw-recheck"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for request in editing.requests(op, claw.RecheckOp):
            nest = editing.next_statement(request)
            for owner, loop in list(shared_loops(nest)) if nest else ():
                _check(request, owner, loop)
            prog.erase(request)


def _line_of(loop: Operation, texts: Texts) -> Operation | None:
    lines = [each for each in editing.markers_of(loop) if texts.loop_directive(each)]
    return next((each for each in lines if not re.search(r"\bseq\b", texts.of(each))), None)


def shared_loops(nest: Operation) -> Iterator[tuple[prog.LoopOp, prog.LoopOp]]:
    """Each loop of the nest that a directive shares out, after the loop at which that directive stands."""
    texts = Texts(nest)
    for owner in (*prog.ancestors(nest), nest, *prog.statements_in(nest)):
        if isinstance(owner, prog.LoopOp) and (line := _line_of(owner, texts)):
            collapse = re.search(r"collapse\s*\(\s*(\d+)", texts.of(line))
            loops = editing.nest_of(owner)[: int(collapse[1]) if collapse else 1]
            yield from ((owner, loop) for loop in loops if nest.is_ancestor(loop))


def _check(request: claw.RecheckOp, owner: prog.LoopOp, loop: prog.LoopOp) -> None:
    from loopwright.lowering.claw.nest_facts import shared_between_iterations  # It brings isl, which is slow to import.

    texts, inside = Texts(loop), loop.body.block.first_op
    lines = list(variables.open_directives(inside, texts)) if inside else []
    listed = {word for line in lines for word in re.findall(r"\w+", texts.of(line))}
    carried, reused = shared_between_iterations(loop)
    for variable in (*carried, *reused):
        line = _line_of(owner, texts)
        if name_of(variable) in listed or line is None:
            continue
        if variable in carried or is_read_after(variable, owner):
            text = f"parallel iterations would now depend on each other through `{spelling_of(variable)}`"
            raise refusal("new-race", request, text, (line, "this directive shares them out"))
        variables.add_private(line, variable, texts)
