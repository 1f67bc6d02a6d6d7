"""The clauses `parallel`, `acc` and `update` on a directive that makes or moves loops."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of
from loopwright.analysis.liveness import scalars_left_by
from loopwright.analysis.places import has_flag, path_of, root_of
from loopwright.dialects import claw, looptransform, prog
from loopwright.lowering.claw import editing, loop_core, transfers


@dataclass(frozen=True)
class AcceleratePass(ModulePass):
    """Has the loop core check finished nests, then marks them parallel or writes the user's OpenACC around them."""

    name = "claw-accelerate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for request in editing.requests(op, claw.AccelerateOp):
            accelerate(request)


def accelerate(request: claw.AccelerateOp) -> None:
    settings, loop = prog.settings_of(request), editing.loop_after(request, "parallel")
    editing.set_aside(request)
    own = prog.plain_text(request.acc.data) if request.acc is not None else ""
    is_sequential = re.search(r"\bseq\b", own, re.IGNORECASE)
    own = own if (settings.output, settings.directive) == ("source", "openacc") else ""
    if (request.has("parallel") or own) and not is_sequential and settings.target != "none":
        loop = _make_parallel(loop, request)
    lines = _write_directives(loop, own, request.has("parallel")) if own else [loop]
    arrays = [each for each in effects_of(loop).accesses if _is_whole_array(each.place, loop)]
    written = [root_of(each.place) for each in arrays if each.writes]
    transfers.surround(lines, request.words_of("flags"), (root_of(each.place) for each in arrays), written)


def _is_whole_array(place: SSAValue, loop: prog.LoopOp) -> bool:
    root, steps = path_of(place)
    has_components = any(isinstance(step, prog.ComponentOp) for step in steps)
    return bool(steps) and not has_components and not loop.is_ancestor(root.owner) and not has_flag(root, "constant")


def _make_parallel(loop: prog.LoopOp, request: claw.AccelerateOp) -> prog.LoopOp:
    if effects_of(loop).has("output"):
        prog.remark(loop, "note", "the loop stays sequential, since it writes output")
        return loop
    loop = loop_core.transform(looptransform.ParallelizeOp(loop_core.named([loop])), [loop], request)
    if prog.settings_of(loop).target == "gpu":
        loop.remove_flags("parallel")
        loop.add_flags("grid")
    return loop


def _write_directives(loop: prog.LoopOp, text: str, is_region: bool) -> list[Operation]:
    privates = [variable for variable, way in loop.sharings.items() if way is prog.Sharing.PRIVATE]
    clause = f" private({transfers.holes(privates)})" if privates and "loop" in text.lower().split() else ""
    loop.remove_flags("parallel", "grid")
    before = prog.Builder.before(loop)
    left = scalars_left_by(loop)
    opening = "!$acc parallel" + f" copy({transfers.holes(left)})" * bool(left)
    lines: list[Operation] = [before.add(prog.DirectiveOp(opening, left))] if is_region else []
    lines += [before.add(prog.DirectiveOp(prog.ascii_text(f"!$acc {text}{clause}"), privates if clause else ())), loop]
    return [*lines, prog.Builder.after(loop).add(prog.DirectiveOp("!$acc end parallel"))] if is_region else lines
