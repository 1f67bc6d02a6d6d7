"""Where a place lies, and whether two places may share memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog


class Path(NamedTuple):
    """The way from `root`, which is a variable, a view or another op's result, to a place."""

    root: SSAValue
    steps: tuple[Operation, ...]
    """Parts other than `prog.name`, and each `prog.associate` that gives new bounds."""


def path_of(place: SSAValue) -> Path:
    """Sees through associations, whose subscripts were computed where they were declared."""
    if type(place.owner) is prog.VariableOp:
        return Path(place, ())
    steps: list[Operation] = []
    while True:
        op = place.owner
        if isinstance(op, prog.PartOp):
            if not isinstance(op, prog.NameOp):
                steps.append(op)
            place = op.operands[0]
        elif isinstance(op, prog.AssociateOp) and isinstance(op.selected.type, prog.RefType):
            if not op.lowers.block.is_empty:
                steps.append(op)
            place = op.selected
        else:
            return Path(place, tuple(reversed(steps)))


def root_of(place: SSAValue) -> SSAValue:
    return path_of(place).root


def variable_of(place: SSAValue) -> SSAValue | None:
    """The variable, if the place is all of one."""
    root, steps = path_of(place)
    return root if not steps and isinstance(root.owner, prog.Declaration) else None


def has_flag(root: SSAValue, *flags: str) -> bool:
    op = root.owner
    return isinstance(op, prog.Op) and "flags" in op.properties and any(map(op.has, flags))


def storage_of(root: SSAValue) -> str | None:
    return root.owner.storage.data if isinstance(root.owner, prog.VariableOp) else None


def is_indirect(path: Path) -> bool:
    """Whether the place is reached through a pointer, and so may lie outside its root."""
    return isinstance(path.root.owner, prog.ViewOp) or any(map(is_pointer_step, path.steps))


def is_pointer_step(step: Operation) -> bool:
    return isinstance(step, prog.DerefOp) and isinstance(prog.content_of(step.base), prog.PointerType)


def is_exposed(place: SSAValue) -> bool:
    """Whether a procedure may reach the place without being handed it."""
    path = path_of(place)
    declaration = path.root.owner
    if is_indirect(path) or not isinstance(declaration, prog.VariableOp):
        return True
    if declaration.has("constant"):
        return False
    is_reached = has_flag(path.root, "target", "may_overlap", "volatile", "among_threads")
    return is_reached or declaration.storage.data == prog.Storage.GLOBAL or is_captured(declaration)


def is_pointed_at(place: SSAValue) -> bool:
    """Whether its own procedure may point something at a Fortran target, or at a part of it."""

    def is_named_by(place: SSAValue) -> bool:
        users = (use.operation for use in place.uses)
        return any(
            is_named_by(op.place) if isinstance(op, prog.PartOp) else not isinstance(op, prog.LoadOp | prog.StoreOp)
            for op in users
        )

    return has_flag(place, "target") and is_named_by(place)


def takes_any_store(place: SSAValue) -> bool:
    """Whether it is a variable that may be written where the program does not: a dummy could stand for a constant."""
    is_own = storage_of(place) != prog.Storage.ARGUMENT or has_flag(place, "live_out")
    return isinstance(place.owner, prog.VariableOp) and is_own and not is_exposed(place)


def is_captured(variable: prog.VariableOp) -> bool:
    """Whether a procedure nested in the variable's own names it."""
    host = variable.parent_op()
    if not isinstance(host, prog.ProcedureOp):
        return isinstance(host, prog.NamespaceOp)
    op: Operation | None = variable
    while op is not None and type(op) is not prog.ProcedureOp:
        op = op.next_op
    if op is None:
        return False
    return any(prog.procedure_of(use.operation) not in (host, None) for use in variable.place.uses)


def types_within(place: SSAValue) -> Iterator[Attribute]:
    """Of its elements, of their fields, and of what allocatables among those hold."""
    pending, seen, top = [prog.content_of(place)], set[Attribute](), place.owner.get_toplevel_object()
    while pending:
        yield (kind := prog.element_of(pending.pop()))
        if isinstance(kind, prog.AllocatableType):
            pending.append(kind.target)
        elif isinstance(kind, prog.RecordType) and kind not in seen and isinstance(top, ModuleOp):
            seen.add(kind)
            records = (op for op in top.body.ops if isinstance(op, prog.RecordOp) and op.kind == kind)
            pending += [each.content for record in records for each in record.fields]


def may_overlap(one: SSAValue, other: SSAValue) -> bool:
    """Holds at any two moments: of subscripts, only constants tell places apart."""
    first, second = path_of(one), path_of(other)
    first_indirect, second_indirect = is_indirect(first), is_indirect(second)
    if first.root is second.root and not any(map(is_pointer_step, (*first.steps, *second.steps))):
        return not _parts_differ(first, second)
    if not first_indirect and not second_indirect and _share_a_global(first.root, second.root):
        return True
    if first_indirect != second_indirect and has_flag((first if first_indirect else second).root, "elsewhere"):
        return False
    if _holds_no_pointer(first.root, other) or _holds_no_pointer(second.root, one):
        return False
    if first_indirect or second_indirect:
        own, other_own = _on_this_image(first), _on_this_image(second)
        if (own or not first_indirect) and (other_own or not second_indirect):
            is_alike = _types_may_alias(prog.content_of(one), prog.content_of(other))
            return is_alike and may_overlap(own or one, other_own or other)
    first_roams = first_indirect or has_flag(first.root, "may_overlap")
    second_roams = second_indirect or has_flag(second.root, "may_overlap")
    if not (first_roams or has_flag(first.root, "target")) or not (second_roams or has_flag(second.root, "target")):
        return False
    if not first_roams and not second_roams:
        storages = {storage_of(first.root), storage_of(second.root)}
        if prog.Storage.ARGUMENT not in storages or prog.Storage.LOCAL in storages:
            return False
    untyped = any(isinstance(root.owner, prog.ViewOp) and not has_flag(root, "typed") for root, _ in (first, second))
    return untyped or _types_may_alias(prog.content_of(one), prog.content_of(other))


def _on_this_image(path: Path) -> SSAValue | None:
    """What a place on some image is a part of, should that image be this one."""
    view = path.root.owner
    if not isinstance(view, prog.ViewOp) or not view.has("counterpart") or any(map(is_pointer_step, path.steps)):
        return None
    moved = view.address.owner
    start = moved.operands[0].owner if isinstance(moved, prog.ApplyOp) and moved.function.data == "offset" else None
    return start.base if isinstance(start, prog.InquireOp) and not is_indirect(path_of(start.base)) else None


def _holds_no_pointer(root: SSAValue, place: SSAValue) -> bool:
    """A vector of bytes is not where a pointer is kept, although bytes may overlap anything."""
    is_owned = isinstance(root.owner, prog.ViewOp) and has_flag(root, "owned")
    return (
        is_owned
        and prog.content_of(place) == prog.ADDRESS
        and prog.size_of(prog.element_of(prog.content_of(root))) == 1
    )


def _share_a_global(one: SSAValue, other: SSAValue) -> bool:
    first, second = one.owner, other.owner
    if not isinstance(first, prog.VariableOp) or not isinstance(second, prog.VariableOp):
        return False
    if first.symbol is None or first.symbol != second.symbol:
        return False
    starts = [each.offset.data if each.offset else 0 for each in (first, second)]
    return not _apart(starts[0], prog.size_of(first.content), starts[1], prog.size_of(second.content))


def _apart(start: int, size: int | None, other_start: int, other_size: int | None) -> bool:
    return (size is not None and start + size <= other_start) or (
        other_size is not None and other_start + other_size <= start
    )


def _parts_differ(first: Path, second: Path) -> bool:
    for one, other in zip(first.steps, second.steps, strict=False):
        if isinstance(one, prog.ComponentOp) and isinstance(other, prog.ComponentOp):
            if (one.field, one.offset) != (other.field, other.offset):
                return _apart(one.offset.data, _field_size(one), other.offset.data, _field_size(other))
            if one.subscripts or other.subscripts or prog.rank_of(prog.content_of(one.base)):
                return False
        elif isinstance(one, prog.ElementOp | prog.SectionOp) and isinstance(other, prog.ElementOp | prog.SectionOp):
            for pair in zip(one.subscripts, other.subscripts, strict=False):
                numbers = {prog.integer_value(each) if isinstance(each, SSAValue) else None for each in pair}
                if len(numbers) == 2 and None not in numbers:
                    return True
            if isinstance(one, prog.SectionOp) or isinstance(other, prog.SectionOp):
                return _fields_differ(first, second, first.steps.index(one) + 1)
        elif not _are_one_step(one, other):
            return False
    return False


def _are_one_step(one: Operation, other: Operation) -> bool:
    """Whether both lead from one place to one place."""
    is_alike = type(one) is type(other) and one.results[0].type == other.results[0].type
    return is_alike and isinstance(one, prog.DerefOp | prog.CastOp)


def _fields_differ(first: Path, second: Path, start: int) -> bool:
    """After a section only the names of fields can still be compared."""
    rests = [Path(path.root, path.steps[start : start + 1]) for path in (first, second)]
    return all(isinstance(step, prog.ComponentOp) for rest in rests for step in rest.steps) and _parts_differ(*rests)


def _field_size(component: prog.ComponentOp) -> int | None:
    content = component.field_type or prog.content_of(component.place)
    if component.field_type is None and prog.rank_of(prog.content_of(component.base)):
        content = prog.element_of(content)
    return prog.size_of(content)


def _types_may_alias(one: Attribute, other: Attribute) -> bool:
    """C's rule, which Fortran's pointers also keep: numbers of different kinds lie apart, unless one is a byte."""
    kinds = [prog.element_of(one), prog.element_of(other)]
    if not all(isinstance(kind, IntegerType | AnyFloat | prog.AddressType) for kind in kinds):
        return True
    sizes = {prog.size_of(kind) for kind in kinds}
    return 1 in sizes or (len(sizes) == 1 and type(kinds[0]) is type(kinds[1]))
