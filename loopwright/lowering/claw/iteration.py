"""For `loop-extract`: the copy of a subroutine that does one iteration of its loop."""

from __future__ import annotations

import re
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns_usage import Usage, Usages, nested, target_of
from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import is_exposed, root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.editing import name_of, refusal, spelling_of
from loopwright.lowering.claw.references import demote, mentions_of
from loopwright.lowering.claw.texts import Texts
from loopwright.support.diagnostics import Refusal


class Demotion(NamedTuple):
    """A dummy that loses `dimensions`, each with the variable that is always its subscript there."""

    variable: prog.VariableOp
    dimensions: dict[int, SSAValue]
    outer_name: str


class Iteration:
    def __init__(self, request: claw.ExtractOp, procedure: prog.ProcedureOp, callees: Callees) -> None:
        self.request, self.procedure, self.callees = request, procedure, callees
        self.statements = editing.executable(procedure.body.block.ops)
        loops = [op for op in self.statements if isinstance(op, prog.LoopOp)]
        loops = [op for op in loops if name_of(root_of(op.counter)) == request.counter.data]
        if len(loops) != 1:
            raise self.refusal(f"it must have exactly one outermost loop over `{request.counter.data}`")
        self.loop, self.counter = loops[0], root_of(loops[0].counter)
        self.usages = Usages(procedure, callees)
        self._check()

    def refusal(self, problem: str, *notes: tuple[Operation, str]) -> Refusal:
        text = f"cannot extract the loop of `{spelling_of(self.procedure)}`: {problem}"
        return refusal("bad-extract", self.request, text, *notes)

    def _check(self) -> None:
        inside = self.usages.total(self.loop.body.block.ops)
        for op in self.statements:
            usage = self.usages.total([op])
            is_local = all(map(self.usages.is_local, usage.writes)) and not effects_of(op, self.callees).others
            is_set_up = is_local and op.is_before_in_block(self.loop) and inside.writes.isdisjoint(usage.reads)
            if op is not self.loop and not is_set_up:
                raise self.refusal("a statement outside the loop would be repeated", (op, "this is it"))
        if not self.usages.is_local(self.counter) or is_exposed(self.counter):
            raise self.refusal("its counter must be a local variable that only the subroutine itself uses")
        for op in nested(self.loop.body.block.ops):
            if isinstance(op, prog.JumpOp) and not self.loop.body.is_ancestor(target_of(op)):
                if op.kind.data != prog.Jump.CYCLE:
                    raise self.refusal("it may end early", (op, "it is left here"))
        for variable in self.usages.inputs(self.loop.body.block.ops) & inside.writes:
            if self.usages.is_local(variable) and not self._is_indexed_by_counter(variable):
                raise self.refusal(f"`{spelling_of(variable)}` may carry a value from one iteration to the next")
        self._check_declarations(inside)

    def _check_declarations(self, inside: Usage) -> None:
        for variable in self.procedure.variables:
            if variable.place in inside.writes and self._is_saved(variable):
                raise self.refusal(f"the copy would have a saved variable `{spelling_of(variable)}` of its own")
            if not self.usages.own(variable).reads.isdisjoint(inside.writes):
                raise self.refusal(f"the loop changes the bounds of `{spelling_of(variable)}`")
            is_reset = variable.has("intent_out") and isinstance(variable.content, prog.BoxType | prog.RecordType)
            is_copied = variable.passing is not None and variable.passing.data == prog.Passing.VALUE
            if is_reset or (is_copied and variable.place in inside.writes):
                raise self.refusal(f"each call would start `{spelling_of(variable)}` afresh")

    def _is_indexed_by_counter(self, array: SSAValue) -> bool:
        users = [each.user for each in mentions_of(array)]
        if not all(isinstance(user, prog.ElementOp) for user in users):
            return False
        columns = zip(*(user.operands[1:] for user in users), strict=True)
        return any(all(_bare_variable(each) is self.counter for each in column) for column in columns)

    def _declaration_text(self, variable: prog.VariableOp) -> str | None:
        texts, name = Texts(variable), name_of(variable)
        for op in self.procedure.body.block.ops:
            for entity in prog.spans_of(op, "entities"):
                text = texts.content[entity.start : entity.end].decode(errors="replace").lower()
                if re.match(rf"{re.escape(name)}\b", text):
                    return text
        return None

    def _is_saved(self, variable: prog.VariableOp) -> bool:
        """Native code shares one global between the subroutine and its copy; source text cannot."""
        return variable.symbol is not None and self._declaration_text(variable) is not None

    def initial_value(self, variable: prog.VariableOp) -> int | None:
        """For source output, where the caller cannot name a saved variable. The loop is known not to write it."""
        if not self._is_saved(variable):
            return None
        number = re.fullmatch(r"\w+\s*=\s*(-?\d+)\s*", self._declaration_text(variable) or "")
        if number is None:
            raise self.refusal(f"its bounds use `{spelling_of(variable)}`, which the caller cannot know")
        return int(number[1])

    def demotions(self) -> list[Demotion]:
        dummies = {name_of(each): each for each in self.procedure.arguments}
        found: dict[str, Demotion] = {}
        for outer, inner, *subscripts in claw.split(self.request, "mapped"):
            if inner not in dummies or not prog.rank_of(dummies[inner].content) or dummies[inner].has("optional"):
                raise self.refusal(f"`{inner}` is not one of its array arguments, or is optional")
            demotion = found.setdefault(inner, Demotion(dummies[inner], {}, outer))
            for name in subscripts[1::2]:
                subscript = (
                    self.counter if name == name_of(self.counter) else dummies[name].place if name in dummies else None
                )
                if subscript is None or subscript in self.usages.total(self.statements).writes - {self.counter}:
                    raise self.refusal(f"`{name}` is neither the counter nor an argument that stays the same")
                demotion.dimensions[self._dimension(demotion.variable, subscript)] = subscript
        return list(found.values())

    def _dimension(self, variable: prog.VariableOp, subscript: SSAValue) -> int:
        """The one in which every mention has this subscript."""
        candidates = set(range(prog.rank_of(variable.content)))
        for user, operand, _ in mentions_of(variable.place):
            if self.loop.bounds.is_ancestor(user):
                continue
            given = user.subscripts if isinstance(user, prog.ElementOp | prog.SectionOp) and operand == 0 else ()
            candidates &= {
                k for k, each in enumerate(given) if isinstance(each, SSAValue) and _bare_variable(each) is subscript
            }
            if not candidates or not self.loop.is_ancestor(user):
                text = f"`{spelling_of(variable)}` does not always have the subscript `{spelling_of(subscript)}`"
                raise self.refusal(text, (user, "it is used otherwise here"))
        return min(candidates)

    def copy(self, demotions: list[Demotion]) -> prog.ProcedureOp:
        copy = editing.copy_procedure(self.procedure, "extracted")
        twins = dict(zip(self.procedure.body.block.ops, copy.body.block.ops, strict=True))
        loop = twins[self.loop]
        assert isinstance(loop, prog.LoopOp)
        counter = root_of(loop.counter).owner
        for op in list(nested(loop.body.block.ops)):
            if isinstance(op, prog.JumpOp) and target_of(op) is loop:
                prog.Builder.before(op).add(prog.JumpOp(prog.Jump.RETURN))
                prog.erase(op)
        for line in (*editing.markers_of(loop), *editing.closers_of(loop)):
            prog.erase(line)
        editing.unwrap(loop)
        demoted = {twins[each.variable]: each for each in demotions}
        for variable in copy.arguments:
            if variable.has("intent_out") and variable not in demoted:
                variable.remove_flags("intent_out")
                variable.add_flags("intent_inout")
            elif variable in demoted:
                demote(variable, set(demoted[variable].dimensions))
        assert isinstance(counter, prog.VariableOp)
        if counter.place.first_use is not None:
            counter.set(storage=prog.Storage.ARGUMENT, position=len(copy.arguments), passing=prog.Passing.REFERENCE)
            counter.add_flags("intent_in")
        return copy


def _bare_variable(subscript: SSAValue) -> SSAValue | None:
    form = linear_form(subscript)
    return next(iter(form.terms)).variable if not form.constant and list(form.terms.values()) == [1] else None
