"""`loop-hoist`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.columns_usage import Usages, nested
from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import has_flag, root_of, variable_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing, fusion, if_extract, interchange, loop_core
from loopwright.lowering.claw.editing import move_all, name_of, refusal, spelling_of
from loopwright.lowering.claw.texts import Texts
from loopwright.support.diagnostics import Refusal


@dataclass(frozen=True)
class HoistPass(ModulePass):
    """Makes one nest of those in a block, around all else that the block holds.

    c = 2; do k = 1, n { A }; if (x) do k = 2, n { B }  ->  do k = 1, n { c = 2; A; if (k >= 2) if (x) B }

    The loop core checks each step: a nest trades places with what is around it, and then joins its neighbours.
    """

    name = "claw-hoist"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for request in reversed(editing.requests(op, claw.HoistOp)):
            _Hoist(request, callees).apply()


class _Hoist:
    def __init__(self, request: claw.HoistOp, callees: Callees) -> None:
        self.request, self.callees = request, callees
        self.counters = list(request.counters.data)

    def refusal(self, problem: str, *notes: tuple[Operation, str]) -> Refusal:
        return refusal("bad-hoist", self.request, f"cannot hoist the loops: {problem}", *notes)

    def apply(self) -> None:
        request, texts = self.request, Texts(self.request)
        for op in list(nested(request.body.block.ops)):
            if (line := texts.directive(op)) and line[0] in request.words_of("cleanup"):
                prog.erase(op)
            elif texts.conditional(op):
                raise self.refusal("the block has a preprocessor conditional", (op, "this line belongs to it"))
        self._drop_fusions()
        markers = editing.markers_of(request)
        nest = self._lift(request.body.block)
        if nest is None:
            raise self.refusal(f"the block has no tight nest over {', '.join(self.counters)}")
        move_all(editing.ahead_of(nest), markers)
        editing.unwrap(request)
        loop_core.ask_to_recheck(nest, request)

    def _drop_fusions(self) -> None:
        """Hoisting joins the nests anyway."""
        for each in editing.requests(self.request, claw.FusionOp):
            loop = editing.next_statement(each)
            if loop is not None and self._is_nest(loop) and each.depth.data <= len(self.counters):
                prog.erase(each)

    def _is_nest(self, op: Operation) -> bool:
        loops = editing.nest_of(op) if isinstance(op, prog.LoopOp) else []
        return [name_of(root_of(loop.counter)) for loop in loops[: len(self.counters)]] == self.counters

    def _lift(self, block: Block) -> prog.LoopOp | None:
        """Gives the one nest that then holds the block's statements, if there was any."""
        messages = self._take_messages(block)
        nests = [found for op in list(block.ops) if (found := self._as_nest(op))]
        if not nests:
            move_all(prog.Builder(block, self.request.location, block.first_op), messages)
            return None
        if any(nest.parent is not block for nest in nests):
            raise self.refusal("loops that trade places only behind a run-time test cannot be joined")
        others = self._gather(block, nests)
        loop = nests[0]
        for other in nests[1:]:
            loop = fusion.join(loop, other, len(self.counters), self.request)
        move_all(editing.ahead_of([*others, loop][0]), messages)
        self._check_repeatable(messages, [])
        if loop.parent is block:
            self._sink([*messages, *others], loop)
        return loop

    def _take_messages(self, block: Block) -> list[Operation]:
        """Sets aside the output that begins the block, so that the counters which it shows need not be kept."""
        messages = []
        for op in editing.executable(block.ops):
            effects = effects_of(op, self.callees)
            is_message = {each.kind for each in effects.others} == {"output"} and not effects.writes
            if not is_message or any(isinstance(each, prog.LoopOp) for each in nested([op])):
                break
            messages.append(op)
        if any(effects_of(each, self.callees).has("jump") for each in block.ops):
            return []
        counters = {root_of(each.counter) for each in nested(block.ops) if isinstance(each, prog.LoopOp)}
        shown = _without_output(effects_of(messages, self.callees), counters)
        if effects_of(block.ops, self.callees).may_change(shown):
            return []
        for op in messages:
            editing.set_aside(op)
        return messages

    def _as_nest(self, op: Operation) -> prog.LoopOp | None:
        if isinstance(op, prog.LoopOp) and self._is_nest(op):
            return op
        if not any(map(self._is_nest, nested([op]))):
            return None
        if isinstance(op, prog.LoopOp) and self._lift(op.body.block):
            nest, depth = editing.nest_of(op), len(self.counters)
            if len(nest) > depth:
                return interchange.permute(nest, [*range(2, depth + 2), 1], self.request)
        elif isinstance(op, prog.IfOp) and op.otherwise.block.is_empty and (inner := self._lift(op.then.block)):
            if editing.executable(op.then.block.ops) == [inner]:
                return self._sink_test(op, inner)
        raise self.refusal("they can only be lifted out of counted loops, and of an `if` without `else`", (op, "this"))

    def _sink_test(self, choice: prog.IfOp, nest: prog.LoopOp) -> prog.LoopOp:
        if problem := if_extract.obstacle(choice, nest, self.callees):
            raise self.refusal(f"the `if` around them cannot move inside, since {problem}", (choice, "this is it"))
        loops = editing.nest_of(nest)[: len(self.counters)]
        for loop in loops:
            bounds = effects_of(loop.bounds.block.ops, self.callees)
            is_safe = bounds.is_pure and all(not each.descriptor and _is_plain(each.place) for each in bounds.reads)
            if not is_safe or is_read_after(root_of(loop.counter), choice):
                raise self.refusal("a loop must not start unless the `if` around it holds", (loop, "this is the loop"))
        body = loops[-1].body
        move_all(prog.Builder.before(choice), choice.then.block.ops)
        move_all(prog.Builder.at_end(choice.then), body.block.ops)
        prog.Builder.at_end(body).move(choice)
        return nest

    def _gather(self, block: Block, nests: list[prog.LoopOp]) -> list[Operation]:
        """Moves the other statements before the first nest, and gives those that are to repeat."""
        others = [op for op in editing.executable(block.ops) if op not in nests]
        effects = {op: effects_of(op, self.callees) for op in (*others, *nests)}
        # What may jump must do so before any loop starts.
        jumping = [
            index for index, op in enumerate(others) if effects[op].has("jump") and op.is_before_in_block(nests[0])
        ]
        others = others[jumping[-1] + 1 :] if jumping else others
        counters = {root_of(loop.counter) for nest in nests for loop in editing.nest_of(nest)}
        for op in others:
            own = _without_output(effects[op], counters)
            for nest in nests:
                theirs = _without_output(effects[nest], set())
                if theirs.may_change(own) or (nest.is_before_in_block(op) and not own.commutes_with(theirs)):
                    raise self.refusal(
                        "a statement between them depends on them", (op, "this statement"), (nest, "this loop")
                    )
        start = editing.ahead_of(nests[0])
        move_all(start, (each for op in others if nests[0].is_before_in_block(op) for each in _with_comments(op)))
        self._check_repeatable(others, [effects[each] for each in nests])
        return others

    def _check_repeatable(self, ops: list[Operation], nests: list[Effects]) -> None:
        usages = Usages(editing.procedure_around(self.request), self.callees)
        changed = usages.inputs(ops) & usages.total(ops).writes
        for op in ops:
            effects = effects_of(op, self.callees)
            written = {root_of(each.place) for each in effects.writes if each.op.name != prog.LoopOp.name}
            again = sorted(
                map(
                    spelling_of,
                    (each for each in written if each in changed or any(nest.may_write(each) for nest in nests)),
                )
            )
            if again or effects.has("input", "unknown", "jump"):
                what = f"change `{again[0]}`" if again else "act"
                raise self.refusal(
                    f"a statement between them would {what} again in each iteration", (op, "this statement")
                )
            if effects.has("output"):
                prog.remark(op, "note", "`loop-hoist` repeats this output in each iteration")

    def _sink(self, ops: list[Operation], nest: prog.LoopOp) -> None:
        """The nest may have no iterations, so statements whose results last also stay before it."""
        written = {root_of(each.place) for each in effects_of(ops, self.callees).writes}
        lasts = any(is_read_after(each, nest) for each in written)
        inside = prog.Builder.at_start(editing.nest_of(nest)[len(self.counters) - 1].body)
        for op in ops:
            if lasts and not effects_of(op, self.callees).has("output"):
                inside.move(op.clone())
            else:
                move_all(inside, _with_comments(op))


def _is_plain(place: SSAValue) -> bool:
    return variable_of(place) is not None and not has_flag(root_of(place), "optional")


def _with_comments(op: Operation) -> list[Operation]:
    earlier = op.prev_op
    is_remark = editing.is_comment(earlier)
    return [*(_with_comments(earlier) if earlier and is_remark else editing.markers_of(op)), op]


def _without_output(effects: Effects, counters: set[SSAValue]) -> Effects:
    """The directive asks for another order of output, which may also show the loops' counters."""
    shown = counters if effects.has("output") and not effects.writes else set()
    accesses = [each for each in effects.accesses if root_of(each.place) not in shown]
    return Effects(accesses, [each for each in effects.others if each.kind != "output"], effects.reads_exposed)
