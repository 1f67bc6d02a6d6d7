"""Copies parts of the source into new loops, and tells them where their counters and variables have gone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import variable_of
from loopwright.analysis.polyhedral.expressions import Expr, symbol
from loopwright.analysis.polyhedral.extraction import directive_kind
from loopwright.analysis.polyhedral.model import Nest, Part, Statement
from loopwright.dialects import looptransform, prog
from loopwright.lowering.looptransform.generation.buffers import Buffer, declare_like
from loopwright.lowering.looptransform.generation.plan import Run
from loopwright.lowering.looptransform.generation.site import Site

Views = Mapping[SSAValue, tuple[SSAValue, Sequence[Expr]]]
"""For some elements, another array that holds them, and their subscripts there."""


def is_opaque(op: Operation | None) -> bool:
    """Whether an expression is part of text that can only be copied."""
    while op is not None and not (isinstance(op, prog.StatementOp) and op.has("opaque")):
        op = op.parent_op()
    return op is not None


def is_fixed_mention(op: Operation) -> bool:
    """Whether an op names its variables in a way that cannot be rewritten."""
    return isinstance(op, prog.DirectiveOp) or (prog.place_in_text(op) is None and is_opaque(op))


def all_ops(ops: Iterable[Operation]) -> Iterator[Operation]:
    for op in ops:
        yield op
        yield from prog.walk(op)


def text_of(part: Part) -> list[Operation]:
    """A part's ops, between the comments of the constructs that it begins or ends and that are taken apart."""
    ops, first, last = part.ops, part, part
    for outer in reversed(part.ancestors):
        if outer.parts[0] is first:
            ops, first = [*filter(_is_remark, outer.leading), *ops], outer
        if outer.parts[-1] is last:
            ops, last = [*ops, *filter(_is_remark, outer.trailing)], outer
    return [op for op in ops if not isinstance(op, looptransform.SectionOp)]


def _is_remark(op: Operation) -> bool:
    return isinstance(op, prog.TextOp) and directive_kind(op) is None


class Cloner:
    """Writes one execution of a run."""

    def __init__(
        self,
        nest: Nest,
        run: Run,
        site: Site,
        computed: set[SSAValue],
        views: Views,
    ) -> None:
        """`computed` are the variables to work out anew, and `views` other ways to write some elements."""
        self.nest, self.run, self.site, self.computed, self.views = nest, run, site, computed, views
        self.copies: dict[SSAValue, SSAValue] = {}
        self.counters = {variable_of(loop.op.counter): loop.counter for loop in run.parts[0].loops}
        self.loops: dict[Operation, prog.LoopOp] = {}
        """The copy of each loop."""
        self.assigned: list[SSAValue] = []
        """The variables from outside that are now set here before they are read."""
        self.elements = {
            each.expression or ref.access.place: (each, at)
            for each in site.buffers
            for ref, at in each.elements.items()
        }
        self.owners = {op: statement for statement in run.statements for op in statement.core}

    def write(self) -> None:
        ops = [op for part in self.run.parts for op in text_of(part)]
        moved = {each.original for each in self.site.buffers if each.replaces_declaration}
        ops = [op for op in ops if op not in self.nest.hoisted and not (op.results and op.results[0] in moved)]
        self._prepare(ops, moved)
        for op in ops:
            self._clone(op)
        self._end_cycles(ops)

    def _prepare(self, ops: Sequence[Operation], moved: set[SSAValue]) -> None:
        """Declares and sets what the ops use, but do not declare or set themselves."""
        own = {op for op in all_ops(ops) if isinstance(op, prog.Declaration)}
        for op in all_ops(ops):
            for variable in op.operands:
                declaration = variable.owner
                if not isinstance(declaration, prog.Declaration) or declaration in own or variable in moved:
                    continue
                if variable in self.counters:
                    self._set_counter(variable, op)
                elif variable in self.computed:
                    self._set_computed(variable)
                elif declaration in self.nest.invariants.inner and variable not in self.copies:
                    self._prepare([declaration], moved)
                    self._clone(declaration)

    def _own_variable(self, variable: SSAValue) -> SSAValue:
        """The variable that opaque text means."""
        if variable not in self.copies:
            self.copies[variable] = variable
            if isinstance(declaration := variable.owner, Operation) and declaration in self.nest.invariants.inner:
                self.site.builder.move(declaration.clone(self.copies))
            else:
                self.assigned.append(variable)
        return self.copies[variable]

    def _holder(self, value: Expr) -> SSAValue | None:
        """The counter that has this value, if there is one."""
        return self.site.variables.get(value.substitute(self.site.meanings).text)

    def _set_counter(self, variable: SSAValue, mention: Operation) -> None:
        """Loads are replaced by expressions; any other mention needs a variable."""
        value, kind, builder = self.counters[variable], prog.content_of(variable), self.site.builder
        holder = self._holder(value)
        if holder is not None and self.site.stand_ins.get(holder, holder) is variable:
            self.copies[variable] = holder
        elif variable not in self.copies and not all(_only_loads(mention)):
            is_fixed = any(is_fixed_mention(use.operation) for use in variable.uses)
            self.copies[variable] = self._own_variable(variable) if is_fixed else declare_like(builder, variable)
            builder.set(self.copies[variable], lambda: self.site.integer(value, kind))

    def _set_computed(self, variable: SSAValue) -> None:
        if variable in self.copies or self.site.parameters.is_native:
            return
        entries = self.nest.symbolic.entry_values
        first = next(op for part in self.run.parts for op in part.core if op in entries)
        place = self._own_variable(variable)
        if (value := entries[first][variable]) is not None:
            self.site.builder.set(place, lambda: self.site.integer(value, prog.content_of(variable)))

    def _clone(self, op: Operation) -> None:
        known = dict(self.copies)
        copy = self.site.builder.move(op.clone(self.copies))
        site, statement = self.site, None
        dead: list[SSAValue] = []
        for old, new in list(zip(all_ops([op]), all_ops([copy]), strict=True)):
            statement = self.owners.get(old, statement)
            if isinstance(old, prog.LoopOp) and isinstance(new, prog.LoopOp):
                self.loops[old] = new
                self._redirect_counter(new, statement)
                depth = self.nest.symbolic.contexts[old.parent].depth
                site = site.counting(f"k{depth}", new.counter).where({f"c{depth}": symbol(f"k{depth}")})
            elif isinstance(old, looptransform.SectionOp):
                prog.erase(new)
            elif new.parent is not None:
                dead += self._patch(old, new, site, statement, known)
        for value in dead:
            _erase_if_unused(value)

    def _patch(
        self,
        old: Operation,
        new: Operation,
        site: Site,
        statement: Statement | None,
        known: Mapping[SSAValue, SSAValue],
    ) -> list[SSAValue]:
        """Gives the values that may have lost their last use."""
        is_buffered = bool(old.results) and old.results[0] in self.elements
        if not is_buffered and not any(isinstance(each.type, prog.RefType) for each in old.operands):
            return []
        if isinstance(old, prog.LoadOp) and isinstance(old.place.owner, prog.ElementOp) and not is_buffered:
            return []
        site, operands, is_native = site.at(prog.Builder.before(new)), list(new.operands), site.parameters.is_native
        variable = variable_of(old.operands[-1])
        if isinstance(old, prog.LoadOp) and (value := self._loaded(old, variable, known)) is not None:
            is_subscript = (
                all(isinstance(use.operation, prog.ElementOp) for use in old.result.uses) and old.result.first_use
            )
            prog.replace_value(new.results[0], site.integer(value, None if is_subscript else old.result.type))
        elif is_native and isinstance(old, prog.StoreOp | prog.AssignOp) and variable in self.computed:
            prog.erase(new)
        elif is_buffered:
            buffer, indices = self.elements[old.results[0]]
            place = buffer.place(site, indices)
            prog.replace_value(new.results[0], place if buffer.expression is None else site.builder.load(place))
        elif old.results and old.results[0] in self.views:
            view, indices = self.views[old.results[0]]
            prog.replace_value(new.results[0], site.builder.element(view, *map(site.integer, indices)))
        else:
            if is_native and isinstance(old, prog.ElementOp):
                self._widen(old, new, site)
            self._redirect(old, new, site, statement, known)
        return operands

    def _loaded(self, load: prog.LoadOp, variable: SSAValue | None, known: Mapping[SSAValue, SSAValue]) -> Expr | None:
        if variable in self.counters and variable not in known:
            return self.counters[variable]
        is_computed = variable in self.computed and self.site.parameters.is_native
        return self.nest.symbolic.forms[load.result] if is_computed or self._is_left_behind(load, variable) else None

    def _is_left_behind(self, load: prog.LoadOp, variable: SSAValue | None) -> bool:
        """Whether an affine bound or condition reads a variable that is set elsewhere now. No dependence ties them."""
        if variable not in self.nest.symbolic.variables.tracked or variable in self.computed:
            return False
        if self.nest.symbolic.forms.get(load.result) is None or any(op.is_ancestor(load) for op in self.owners):
            return False
        stores = (each.op for each in self.nest.invariants.writes if variable_of(each.place) is variable)
        is_set_here = all(any(op.is_ancestor(store) for op in self.owners) for store in stores)
        return not is_set_here or any(each.original is variable for each in self.site.buffers)

    def _widen(self, old: prog.ElementOp, new: Operation, site: Site) -> None:
        """Subscripts are worked out in 64 bits, where nothing hides how they move."""
        for index, subscript in enumerate(old.subscripts, 1):
            form = self.nest.symbolic.forms.get(subscript)
            if form is not None and form.counters and "max(" not in form.text:
                new.operands[index] = site.integer(form, i64)

    def _redirect(
        self,
        old: Operation,
        new: Operation,
        site: Site,
        statement: Statement | None,
        known: Mapping[SSAValue, SSAValue],
    ) -> None:
        """Puts buffers, and stand-ins for counters, in the place of variables."""
        for index, variable in enumerate(old.operands):
            buffer = self._buffer_for(variable, statement)
            is_renamed = variable in self.counters and variable in known and self._is_renamed(variable, known)
            if buffer is not None and statement is not None:
                place = buffer.place(site, buffer.statements[statement])
            elif is_renamed:
                place = site.builder.value(prog.NameOp(known[variable]))
            else:
                continue
            if isinstance(new, prog.NameOp):
                prog.replace_value(new.place, place)
                return
            new.operands[index] = place
            prog.forget_spelling(new)

    def _redirect_counter(self, loop: prog.LoopOp, statement: Statement | None) -> None:
        """A loop inside a statement sets its counter as any store does."""
        for index, variable in enumerate(loop.operands):
            if (buffer := self._buffer_for(variable_of(variable) or variable, statement)) is not None:
                loop.operands[index] = self.site.buffers[buffer]
                prog.forget_spelling(loop)

    def _is_renamed(self, variable: SSAValue, known: Mapping[SSAValue, SSAValue]) -> bool:
        stand_in = known[variable].owner
        return known[variable] is not variable and isinstance(stand_in, Operation) and prog.span_of(stand_in) is None

    def _buffer_for(self, variable: SSAValue, statement: Statement | None) -> Buffer | None:
        if not isinstance(variable.owner, prog.VariableOp):
            return None
        return next(
            (each for each in self.site.buffers if each.original is variable and statement in each.statements), None
        )

    def _end_cycles(self, ops: Sequence[Operation]) -> None:
        """What skipped the rest of a loop's body now leaves a block around it."""
        loop = next(reversed(self.run.parts[0].loops), None)
        if loop is None or loop.op not in self.nest.symbolic.jumps.disturbed:
            return
        builder, label = self.site.builder, loop.op.label
        assert builder.block.last_op is not None
        written = list(builder.block.ops)[-len(ops) :]
        with builder.scope(None if label is None else label.data):
            for op in all_ops([builder.move(each) for each in written]):
                if (
                    isinstance(op, prog.JumpOp)
                    and op.kind.data == prog.Jump.CYCLE
                    and _target_of(op) is builder.block.parent_op()
                ):
                    op.set(kind=prog.Jump.EXIT)
                    prog.drop_spelling(op)


def _target_of(jump: prog.JumpOp) -> Operation | None:
    op = jump.parent_op()
    while op is not None and op.properties.get("label") != jump.target:
        op = op.parent_op()
    return op


def _only_loads(mention: Operation) -> Iterator[bool]:
    if isinstance(mention, prog.NameOp):
        yield from (
            isinstance(use.operation, prog.LoadOp) and not is_fixed_mention(mention) for use in mention.place.uses
        )
        yield mention.place.first_use is not None
    else:
        yield isinstance(mention, prog.LoadOp) and not is_fixed_mention(mention)


_DISPOSABLE = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.PartOp, prog.ViewOp, prog.InquireOp)


def _erase_if_unused(value: SSAValue) -> None:
    op = value.owner
    if isinstance(op, _DISPOSABLE) and op.parent is not None and value.first_use is None:
        operands = list(op.operands)
        prog.erase(op)
        for operand in operands:
            _erase_if_unused(operand)
