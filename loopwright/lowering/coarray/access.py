"""Places on other images. Each lies a window's distance from the corresponding place on this one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import SSAValue, Use

from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import coarray, prog
from loopwright.lowering.coarray.images import Images
from loopwright.lowering.io.runtime_call import RuntimeCall


def remote(builder: prog.Builder, op: coarray.RemoteOp, images: Images) -> SSAValue:
    for target in list(pointer_targets(op.place)):
        _follow_pointer(target, op.window, images)
    return shifted(builder, op.base, op.window, ["counterpart", *op.words_of("flags")])


def pointer_targets(place: SSAValue) -> Iterator[prog.DerefOp]:
    for use in place.uses:
        part = use.operation
        if isinstance(part, prog.PartOp) and use.index == 0:
            if isinstance(part, prog.DerefOp) and isinstance(prog.content_of(place), prog.PointerType):
                yield part
            yield from pointer_targets(part.place)


def _follow_pointer(target: prog.DerefOp, window: SSAValue, images: Images) -> None:
    """An allocatable's address holds on every image. A pointer's may be that of a static variable, which does not."""
    builder, uses = prog.Builder.after(target), list(target.place.uses)
    displacement = images.displacement(builder, target, window)
    for use in uses:
        user = use.operation
        if isinstance(user, prog.ElementOp):
            _shift_uses(user.place, list(user.place.uses), prog.Builder.after(user), displacement)
        else:
            _shift_uses(target.place, [use], builder, displacement)


def _shift_uses(place: SSAValue, uses: list[Use], builder: prog.Builder, window: SSAValue) -> None:
    moved = shifted(builder, place, window)
    for use in uses:
        use.operation.operands[use.index] = moved


def _described_at(builder: prog.Builder, place: SSAValue, window: SSAValue) -> SSAValue:
    """Through a copy of the place's descriptor, which keeps strides and a dynamic type as a view cannot."""
    call = with_descriptor(RuntimeCall(builder, "coarrays_shift"), place).number(window)
    pointer = call.build(prog.ref(prog.PointerType(prog.content_of(place))), "pure", "const").results[0]
    return builder.target(with_lowers_of(builder, pointer, place))


def with_descriptor(call: RuntimeCall, place: SSAValue) -> RuntimeCall:
    if isinstance(op := place.owner, prog.DerefOp) and not prog.is_thin(prog.content_of(place)):
        return call.add(op.base, prog.Passing.REFERENCE)
    return call.descriptor(place)


def with_lowers_of(builder: prog.Builder, box: SSAValue, place: SSAValue) -> SSAValue:
    """A descriptor that is made for a call starts each dimension at 1, and so does an allocatable result."""
    content = prog.content_of(place)
    for dimension in range(0 if isinstance(place.owner, prog.SectionOp) else prog.rank_of(content)):
        call = RuntimeCall(builder, "coarrays_rebase").add(box, prog.Passing.REFERENCE).number(dimension)
        call.number(builder.inquire(prog.Inquiry.LOWER, place, dimension))
        box = call.build(prog.ref(prog.PointerType(content)), "pure", "const").results[0]
    return box


def shifted(builder: prog.Builder, place: SSAValue, window: SSAValue, known: Sequence[str] = ()) -> SSAValue:
    """Shifts a whole array rather than its elements where it can, so that loops see one array on the other image."""
    op, content = place.owner, prog.content_of(place)
    is_array, is_class = isinstance(content, prog.ArrayType), isinstance(prog.element_of(content), prog.ClassType)
    if isinstance(op, prog.PartOp) and not isinstance(op, prog.DerefOp) and prog.rank_of(prog.content_of(op.base)):
        if is_array or is_packed(op.base):
            return builder.value(op.clone({op.base: shifted(builder, op.base, window, known)}))
    if is_class or (is_array and not is_packed(place)):
        return _described_at(builder, place, window)
    address = builder.apply("offset", builder.inquire(prog.Inquiry.ADDRESS, place), window)
    flags = ["typed", *known, *["assumed_size"] * (isinstance(op, prog.VariableOp) and op.has("assumed_size"))]
    flags += ["volatile"] * has_flag(root_of(place), "volatile")
    ends = (prog.Inquiry.LOWER, prog.Inquiry.UPPER)
    bounds = [builder.inquire(end, place, dimension) for dimension in range(prog.rank_of(content)) for end in ends]
    bounds = bounds[:-1] if "assumed_size" in flags else bounds
    if prog.size_of(prog.element_of(content)) is None:
        bounds.append(builder.inquire(prog.Inquiry.ELEMENT_SIZE, place))
    return builder.value(prog.ViewOp(address, content, bounds, flags))


def is_packed(array: SSAValue) -> bool:
    """Whether it is a whole array, known to be contiguous."""
    op = array.owner
    if isinstance(prog.element_of(prog.content_of(array)), prog.ClassType):
        return False
    if isinstance(op, prog.VariableOp):
        return op.passing is None or op.passing.data != prog.Passing.DESCRIPTOR or op.has("contiguous")
    if isinstance(op, prog.DerefOp):
        return isinstance(prog.content_of(op.base), prog.AllocatableType)
    return isinstance(op, prog.ComponentOp) and not prog.rank_of(prog.content_of(op.base))


def erase_if_unused(place: SSAValue) -> None:
    """Erases the parts of this image's coarray that only served to name those of another's."""
    while isinstance(op := place.owner, prog.PartOp) and place.first_use is None and op.parent is not None:
        place = op.base
        prog.erase(op)
