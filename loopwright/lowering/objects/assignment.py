"""Assignment of records, of classes and to scalar allocatables; and structure constructors."""

from __future__ import annotations

from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.places import is_exposed
from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry
from loopwright.lowering.objects import lifetimes
from loopwright.lowering.objects.building import ObjectBuilder, is_class, rank_of


def is_string(value: SSAValue) -> bool:
    return isinstance(prog.element_of(prog.content_of(value)), prog.CharacterType)


def source_of(value: SSAValue) -> SSAValue:
    """The place that a value is read from, or else the value."""
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "paren":
        return source_of(op.operands[0])
    return op.place if isinstance(op, prog.LoadOp) else value


def _is_place(source: SSAValue) -> bool:
    return isinstance(source.type, prog.RefType)


def _value_of(b: ObjectBuilder, source: SSAValue) -> SSAValue:
    return b.load(source) if _is_place(source) else source


def _is_expiring(b: ObjectBuilder, place: SSAValue) -> bool:
    """Whether it is all of a temporary that nothing reads again, so that its parts can be taken instead of copied."""
    variable = place.owner.base.owner if isinstance(place.owner, prog.DerefOp) else place.owner
    if not isinstance(variable, prog.VariableOp) or not variable.has("temporary") or variable.has("raw"):
        return False
    is_finalised_later = b.catalogue.has_any_finalizer and not lifetimes.is_hidden(place)
    if isinstance(variable.content, prog.PointerType) or is_finalised_later:
        return False
    block = b.block
    while block is not variable.parent:
        holder = block.parent_op()
        if holder is None or holder.parent is None or isinstance(holder, prog.LoopOp | prog.WhileOp):
            return False
        block = holder.parent
    return True


def fill(b: ObjectBuilder, target: SSAValue, source: SSAValue) -> None:
    """Gives memory that holds nothing yet the value of a place or of a scalar."""
    element = prog.element_of(prog.content_of(source))
    if is_string(source):
        with b.elements(b.cast(target, prog.character(None)) if is_class(target) else target, source) as (to, each):
            b.add(prog.AssignOp(_value_of(b, each), to))
    elif not _is_place(source) or (not is_class(source) and not rank_of(source)):
        typed = b.cast(target, element)
        with b.elements(typed) as (each,):
            b.store(_value_of(b, source), each)
        if not rank_of(target) and _is_expiring(b, source):
            lifetimes.begin(b, source)
        else:
            lifetimes.duplicate(b, typed)
    else:
        lifetimes.copy_into(b, target, source)


def allocate_with(b: ObjectBuilder, box: SSAValue, source: SSAValue) -> None:
    """Fills an empty allocatable."""
    bounds = b.bounds_of(source) if _is_place(source) else []
    b.add(prog.AllocateOp(box, bounds, lifetimes.options_like(b, box, source), ["raw"]))
    fill(b, b.target(box), source)


def _assign_record(b: ObjectBuilder, place: SSAValue, source: SSAValue, rank: int = 0) -> None:
    """The new value is complete before the old one ends, since it may be a part of the old one."""
    content = prog.content_of(place)
    if b.catalogue.needs_ending(content):
        new = b.variable("new", content, flags=["temporary", "raw"])
        fill(b, new, source)
        lifetimes.end_element(b, place, rank)
        source = new
    b.store(_value_of(b, source), place)


def _same_layout(b: ObjectBuilder, one: SSAValue, other: SSAValue) -> SSAValue:
    questions = [
        (Inquiry.TYPE, None),
        (Inquiry.ELEMENT_SIZE, None),
        *((Inquiry.EXTENT, k) for k in range(rank_of(one))),
    ]
    same = b.inquire(Inquiry.PRESENT, one)
    for what, dimension in questions:
        same = b.apply("and", same, b.apply("eq", b.inquire(what, one, dimension), b.inquire(what, other, dimension)))
    return same


def _overwrite(b: ObjectBuilder, place: SSAValue, new: SSAValue) -> None:
    """Moves the value of the allocatable `new` into a place of the same type and shape."""
    lifetimes.end(b, place)
    with b.elements(place, b.target(new)) as (element, each):
        b.move_bytes("memcpy", element, each, b.inquire(Inquiry.ELEMENT_SIZE, place))
    b.add(prog.DeallocateOp(new, flags=["if_allocated", "raw"]))


def _polymorphic_copy(b: ObjectBuilder, content: Attribute, source: SSAValue) -> SSAValue:
    op = source.owner
    if isinstance(op, prog.DerefOp) and prog.content_of(op.base) == content and _is_expiring(b, source):
        return op.base
    new = b.variable("new", content, flags=["temporary", "raw"])
    allocate_with(b, new, source)
    return new


def _assign_polymorphic(b: ObjectBuilder, box: SSAValue, source: SSAValue) -> None:
    new = _polymorphic_copy(b, prog.content_of(box), source)

    def replace() -> None:
        lifetimes.end(b, box)
        b.add(prog.PointOp(box, options={"target": b.target(new)}))
        b.add(prog.PointOp(new))

    old = b.target(box)
    if not rank_of(old) and not is_exposed(box):
        replace()
        return
    # An allocation that fits keeps its bounds, and the pointers to it stay valid.
    with b.when(_same_layout(b, old, b.target(new))) as choice:
        _overwrite(b, old, new)
    with b.otherwise(choice):
        replace()


def is_ours(op: prog.AssignOp) -> bool:
    """Assignments to strings are left for their own pass."""
    content = prog.content_of(op.place)
    return not isinstance(content.target if isinstance(content, prog.BoxType) else content, prog.CharacterType)


def assign(b: ObjectBuilder, place: SSAValue, value: SSAValue, rank: int = 0) -> None:
    content = prog.content_of(place)
    held = prog.element_of(content.target if isinstance(content, prog.BoxType) else content)
    source = source_of(value) if isinstance(held, prog.RecordType | prog.ClassType) else value
    if isinstance(content, prog.BoxType) and isinstance(held, prog.ClassType):
        if prog.rank_of(content.target) == rank_of(source):
            _assign_polymorphic(b, place, source)
        else:
            assign(b, b.target(place), value)
    elif isinstance(content, prog.BoxType):
        with b.when(b.inquire(Inquiry.ALLOCATED, place)) as choice:
            _assign_record(b, b.target(place), source)
        with b.otherwise(choice):
            allocate_with(b, place, source)
    elif isinstance(held, prog.ClassType):
        with b.elements(place, source) as (element, each):
            _overwrite(b, element, _polymorphic_copy(b, prog.AllocatableType(held), each))
    else:
        _assign_record(b, place, b.cast(source, held) if is_class(source) else source, rank)


def _set_field(b: ObjectBuilder, field: SSAValue, value: SSAValue) -> None:
    content = prog.content_of(field)
    if isinstance(content, prog.PointerType):
        b.add(prog.PointOp(field, options={"target": value}))
    elif not isinstance(content, prog.AllocatableType):
        fill(b, field, source_of(value))
    elif isinstance(prog.content_of(value), prog.AllocatableType):
        with b.when(b.inquire(Inquiry.ALLOCATED, value)):
            lifetimes.allocate_copy(b, field, b.target(value))
    else:
        allocate_with(b, field, source_of(value))


def construct(b: ObjectBuilder, op: prog.StructureOp) -> prog.VariableOp:
    """Builds the value in a new variable, which has begun but is not yet set to end."""
    kind = op.result.type
    variable = b.add(prog.VariableOp("structure", kind, flags=["temporary"]))
    lifetimes.begin(b, variable.place)
    fields = {field.spelling.data: field for field in b.catalogue.records[kind.symbol.data].fields}
    for name, value in zip(op.words_of("fields"), op.values, strict=True):
        _set_field(b, b.field(variable.place, fields[name]), value)
    return variable
