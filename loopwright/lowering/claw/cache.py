"""`kcache`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.columns_usage import bodies_of
from loopwright.analysis.effects import Access, Callees, effects_of, effects_of_value
from loopwright.analysis.linear import Linear, linear_form, structure_of
from loopwright.analysis.places import may_overlap, path_of, root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing, variables
from loopwright.lowering.claw.editing import refusal, spelling_of
from loopwright.lowering.claw.texts import Texts


@dataclass(frozen=True)
class CachePass(ModulePass):
    """Keeps an array's element in a scalar, for as long as nothing may change it.

    do k { a(k) = a(k-1) * 2 }  ->  do k { if (k == first) c = a(k-1); n = c * 2; a(k) = n; c = n }

    Where the last iteration's store is not sure to be the element, each iteration loads it.
    """

    name = "claw-cache"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for request in editing.requests(op, claw.CacheOp):
            for array in request.arrays:
                offsets = _offsets(request, array)
                if (element := _first_read(request, array, offsets)) is None:
                    prog.remark(
                        request, "warning", f"this block reads no element of `{spelling_of(array)}` at that offset"
                    )
                    continue
                with editing.scratch(request) as scratch:
                    _Cache(request, scratch.copy(element), offsets, callees).apply()
            prog.erase(request)


def _offsets(request: claw.CacheOp, array: SSAValue) -> tuple[int, ...]:
    content = prog.content_of(array)
    rank = prog.rank_of(content.target if isinstance(content, prog.BoxType) else content)
    offsets = request.numbers_of("offsets") or (0,) * rank
    if not rank or len(offsets) != rank:
        raise refusal(
            "bad-kcache", request, f"`{spelling_of(array)}` has rank {rank}, so it needs {rank or 'no'} offsets"
        )
    return offsets


def _first_read(request: claw.CacheOp, array: SSAValue, offsets: tuple[int, ...]) -> SSAValue | None:
    assert request.parent is not None and request.parent.parent is not None
    for op in prog.walk(request.parent.parent):
        element = op.place.owner if isinstance(op, prog.LoadOp) else None
        if (
            isinstance(element, prog.ElementOp)
            and root_of(element.place) is array
            and prog.procedure_of(op) is prog.procedure_of(request)
        ):
            forms = _forms(element.place)
            is_own = all(isinstance(step, prog.DerefOp) for step in path_of(element.base).steps)
            if is_own and prog.size_of(prog.content_of(element.place)) and effects_of_value(element.place).is_pure:
                if all(
                    form.constant == offset or not (form.terms or offset)
                    for form, offset in zip(forms, offsets, strict=True)
                ):
                    return element.place
    return None


def _forms(place: SSAValue) -> list[Linear]:
    return list(map(linear_form, place.owner.subscripts)) if isinstance(place.owner, prog.ElementOp) else []


class _Cache:
    def __init__(self, request: claw.CacheOp, element: SSAValue, offsets: tuple[int, ...], callees: Callees) -> None:
        assert request.parent is not None and isinstance(element.owner, prog.ElementOp)
        self.request, self.block, self.element, self.callees = request, request.parent, element, callees
        self.base, self.forms = structure_of(element.owner.base), _forms(element)
        self.finding = effects_of_value(element, callees)
        moved = [f"{'m' if each < 0 else 'p'}{abs(each)}" for each in offsets if each]
        self.stem = f"{spelling_of(root_of(element))[:48]}_k"
        self.scalar = self._declare("_".join([self.stem, *moved]))

    def _declare(self, spelling: str) -> SSAValue:
        return variables.declare(self.request, spelling, prog.content_of(self.element), self.element)

    def apply(self) -> None:
        loop = self.request.parent_op()
        store = self._carrying_store(loop) if isinstance(loop, prog.LoopOp) else None
        if store is None or not isinstance(loop, prog.LoopOp):
            self._rewrite(self.block, False)
            variables.make_private(self.scalar, self.request)
            return
        self._rewrite(self.block, True)
        following = self._declare(self.stem)
        self._store_through(store, following)
        end, start = prog.Builder.at_end(loop.body), prog.Builder.at_start(loop.body)
        end.set(self.scalar, lambda: end.load(following))
        with start.if_(lambda: start.apply("eq", start.load(root_of(loop.counter)), start.copy(loop.range[0]))):
            self._load(start)
        for scalar in (self.scalar, following):
            variables.make_private(scalar, loop)

    def _gaps(self, place: SSAValue) -> list[int | None] | None:
        """How far each subscript of another element of the array is from the cached one's."""
        op = place.owner
        if not isinstance(op, prog.ElementOp) or structure_of(op.base) != self.base:
            return None
        return [(theirs - ours).number for theirs, ours in zip(_forms(place), self.forms, strict=True)]

    def _is_element(self, place: SSAValue) -> bool:
        return self._gaps(place) == [0] * len(self.forms)

    def _may_hit(self, write: Access) -> bool:
        return may_overlap(write.place, self.element) and not any(self._gaps(write.place) or ())

    def _spoils(self, ops: list[Operation]) -> bool:
        effects = effects_of(ops, self.callees)
        is_unknown = effects.has("unknown") and effects.may_write(self.element)
        return is_unknown or effects.may_change(self.finding) or any(map(self._may_hit, effects.writes))

    def _carrying_store(self, loop: prog.LoopOp) -> prog.StoreOp | None:
        """The one store to the array, if each iteration makes it, and to the element that the next one reads."""
        counter, step = root_of(loop.counter), prog.integer_value(loop.range[2])
        body = list(self.block.ops)
        effects = effects_of(body, self.callees)
        writes = [each for each in effects.writes if may_overlap(each.place, self.element)]
        if step is None or len(writes) != 1 or effects.has("jump") or self._spoils(body):
            return None
        others = [
            effects_of_value(term.value) for form in self.forms for term in form.terms if term.variable is not counter
        ]
        if effects.may_change(effects_of_value(loop.range[0])) or any(each.may_read(counter) for each in others):
            return None
        store, texts = writes[0].op, Texts(loop)
        is_read = any(isinstance(op, prog.StatementOp) and any(self._reads(op)) for op in body)
        if (
            not isinstance(store, prog.StoreOp)
            or store.parent_op() not in body
            or not is_read
            or any(map(texts.conditional, body))
        ):
            return None
        return store if self._gaps(store.place) == [form.coefficient(counter) * step for form in self.forms] else None

    def _reads(self, op: Operation) -> Iterator[prog.LoadOp]:
        """Those that the statement, or a construct's header, always makes once."""
        heads = (
            ()
            if isinstance(
                op, prog.WhileOp | prog.WhereOp | prog.ForallOp | claw.Request | prog.ProcedureOp | prog.Declaration
            )
            else op.regions
        )
        for region in heads:
            if region not in bodies_of(op) and not (isinstance(op, prog.Op) and op.has("chained")):
                yield from (
                    each
                    for each in list(region.block.ops)
                    if isinstance(each, prog.LoadOp) and self._is_element(each.place)
                )

    def _rewrite(self, block: Block, is_valid: bool) -> None:
        for op in list(block.ops):
            reads = list(self._reads(op))
            has_calls = any(isinstance(inner, prog.CallOp) for region in op.regions[:1] for inner in region.block.ops)
            spoils = isinstance(op, prog.LabelOp) or Texts(op).conditional(op) is not None or self._spoils([op])
            if reads and not (spoils and has_calls):
                if not is_valid:
                    self._load(editing.ahead_of(op))
                is_valid = True
                for load in reads:
                    prog.replace_value(load.result, prog.Builder.before(load).load(self.scalar))
                prog.erase_unused(op)
            for body in bodies_of(op):
                enters_unspoiled = not spoils or (isinstance(op, prog.IfOp) and not has_calls)
                self._rewrite(body.block, is_valid and enters_unspoiled)
            last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
            if (
                isinstance(last, prog.StoreOp)
                and self._is_element(last.place)
                and not effects_of(op).may_change(self.finding)
            ):
                is_valid = any(self._reads_later(op))
                if is_valid:
                    self._store_through(last, self.scalar)
            elif spoils:
                is_valid = False

    def _reads_later(self, op: Operation) -> Iterator[bool]:
        inside = (inner for later in editing.following(op) for inner in prog.walk(later))
        return (self._is_element(each.place) for each in inside if isinstance(each, prog.LoadOp))

    def _load(self, builder: prog.Builder) -> None:
        builder.set(self.scalar, lambda: builder.load(builder.copy(self.element)))

    def _store_through(self, store: prog.StoreOp, scalar: SSAValue) -> None:
        """a(k) = value  ->  scalar = value; a(k) = scalar"""
        statement = store.parent_op()
        assert statement is not None
        after = prog.Builder.after(statement)
        with after.statement():
            after.store(after.load(scalar), after.copy(store.place))
        prog.replace_value(store.place, prog.Builder.before(store).value(prog.NameOp(scalar)))
        prog.erase_unused(statement)
