"""Writes accesses through another name as accesses to the array itself."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import trip_count


@dataclass(frozen=True)
class FoldAssociationsPass(ModulePass):
    """Replaces an association by its selector, wherever the selector would still name the same place.

    associate t => a(p, 2:n); t(k) = 0  ->  a(p, k + 1) = 0
    """

    name = "fold-associations"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees, scopes, foldable = Callees(), {}, []
        for each in prog.statements_in(op):
            if isinstance(each, prog.AssociateOp) and isinstance(each.selected.type, prog.RefType):
                assert each.parent is not None
                if each.parent not in scopes:
                    scopes[each.parent] = effects_of(prog.ops_after(each), callees)
                needed = effects_of([*each.selector.ops, *each.lowers.ops], callees)
                if needed.is_pure and not scopes[each.parent].may_change(needed) and not _is_captured(each):
                    foldable.append(each)
        # The innermost first, since it turns its own uses into ones that those around it can fold.
        for each in reversed(foldable):
            _fold(each)


def _is_captured(association: prog.AssociateOp) -> bool:
    """By another procedure, or by a loop that gives its iterations copies under this name."""
    host, users = prog.procedure_of(association), (use.operation for use in association.place.uses)
    return any(isinstance(op, prog.LoopOp) or prog.procedure_of(op) is not host for op in users)


def _fold(association: prog.AssociateOp) -> None:
    selected = association.selected
    is_array = prog.rank_of(prog.content_of(selected)) > 0
    is_renaming = association.lowers.block.is_empty and not isinstance(selected.owner, prog.SectionOp)
    if is_array and isinstance(selected.owner, prog.ViewOp):
        return
    for use in list(association.place.uses):
        user = use.operation
        view = _View(association, prog.Builder.before(user))
        if not is_array or is_renaming:
            user.operands[use.index] = view.builder.copy(selected)
        elif isinstance(user, prog.ElementOp):
            prog.replace_op(user, view.element(list(user.subscripts)))
        elif (
            isinstance(user, prog.InquireOp)
            and user.what.data in ("lower", "upper", "extent")
            and user.dimension is not None
        ):
            prog.replace_op(user, getattr(view, user.what.data)(user.dimension.data))
    if association.place.first_use is None:
        prog.erase(association)


def _declared_lower(array: SSAValue, dimension: int) -> int | None:
    variable = array.owner
    if not isinstance(variable, prog.VariableOp) or len(bounds := variable.bound_values) < prog.rank_of(
        variable.content
    ):
        return None
    has_uppers = len(bounds) >= 2 * prog.rank_of(variable.content) - variable.has("assumed_size")
    is_string = isinstance(prog.element_of(variable.content), prog.CharacterType)
    return None if is_string else prog.integer_value(bounds[dimension * (2 if has_uppers else 1)])


class _View:
    """An association's array as ranges of the array under it. All numbers are `i64`."""

    def __init__(self, association: prog.AssociateOp, builder: prog.Builder) -> None:
        self.builder = builder
        self.lowers = prog.yielded(association, 1)
        section = association.selected.owner
        self.base = section.base if isinstance(section, prog.SectionOp) else association.selected
        whole: list[SSAValue | prog.Range] = [prog.Range()] * prog.rank_of(prog.content_of(self.base))
        self.subscripts = section.subscripts if isinstance(section, prog.SectionOp) else whole
        self.ranges = [(index, each) for index, each in enumerate(self.subscripts) if isinstance(each, prog.Range)]

    def element(self, subscripts: list[SSAValue]) -> SSAValue:
        builder, dimensions, built = self.builder, iter(enumerate(subscripts)), []
        for each in self.subscripts:
            if isinstance(each, prog.Range):
                dimension, subscript = next(dimensions)
                offset = builder.apply("sub", builder.convert(subscript, i64), self.lower(dimension))
                moved = offset if each.step is None else builder.apply("mul", offset, self._number(each.step))
                built.append(builder.apply("add", self._end(dimension, prog.Inquiry.LOWER), moved))
            else:
                built.append(builder.copy(each))
        return builder.element(builder.copy(self.base), *built)

    def lower(self, dimension: int) -> SSAValue:
        return self._number(self.lowers[dimension]) if self.lowers else self.builder.constant(1)

    def upper(self, dimension: int) -> SSAValue:
        return self.builder.apply("sub", self.builder.apply("add", self.lower(dimension), self.extent(dimension)), 1)

    def extent(self, dimension: int) -> SSAValue:
        builder, (index, span) = self.builder, self.ranges[dimension]
        if span == prog.Range():
            return builder.inquire(prog.Inquiry.EXTENT, builder.copy(self.base), index)
        step = builder.constant(1) if span.step is None else self._number(span.step)
        return trip_count(
            builder, self._end(dimension, prog.Inquiry.LOWER), self._end(dimension, prog.Inquiry.UPPER), step
        )

    def _end(self, dimension: int, which: prog.Inquiry) -> SSAValue:
        index, span = self.ranges[dimension]
        given = span.first if which is prog.Inquiry.LOWER else span.last
        if given is None and which is prog.Inquiry.LOWER and (lower := _declared_lower(self.base, index)) is not None:
            return self.builder.constant(lower)
        return self._number(given) if given else self.builder.inquire(which, self.builder.copy(self.base), index)

    def _number(self, value: SSAValue) -> SSAValue:
        return self.builder.convert(self.builder.copy(value), i64)
