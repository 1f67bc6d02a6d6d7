"""Questions about an object that read none of its elements, and the procedures that act on descriptors."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry
from loopwright.frontends.fortran.intrinsics.calls import Call, size_of
from loopwright.frontends.fortran.intrinsics.characters import length_of
from loopwright.frontends.fortran.intrinsics.signatures import function, subroutine
from loopwright.frontends.fortran.semantics.datatypes import INDEX, INTEGER, LOGICAL, NULL, Category, Type
from loopwright.frontends.fortran.semantics.typed import (
    Constant,
    Designator,
    Expression,
    Null,
    ProcedureDesignator,
)

# Bounds


def _known_bound(what: str, array: Expression, dimension: int) -> int | None:
    extent = array.shape[dimension]
    lower: int | None = 1
    if array.has("whole") or (isinstance(array, Constant) and array.lowers):
        assert isinstance(array, Designator | Constant)
        lower = array.lowers[dimension] if array.lowers else None
    if what in ("size", "shape"):
        return extent
    if what == "lbound":
        is_open = array.has("assumed_size") and dimension == array.rank - 1
        return 1 if extent == 0 else lower if extent or lower == 1 or is_open else None
    return 0 if extent == 0 else None if extent is None or lower is None else lower + extent - 1


class _Bounds:
    """Builds an array's bounds, evaluating the array's designator or expression at most once."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.array = call.first
        self.built: SSAValue | None = None

    def inquire(self, what: Inquiry, dimension: int) -> SSAValue:
        builder, lifter, array = self.call.builder, self.call.lifter, self.array
        if isinstance(array, Designator):
            self.built = self.built or lifter.place(array)
            return builder.inquire(what, self.built, dimension)
        self.built = self.built or lifter.value(array)
        operands = {"array": self.built, "dim": builder.constant(dimension + 1)}
        return builder.value(prog.IntrinsicOp("size", operands, i64, ["inquiry"]))

    def of(self, dimension: int) -> SSAValue:
        builder, what, array = self.call.builder, self.call.name, self.array
        if (known := _known_bound(what, array, dimension)) is not None:
            return builder.constant(known)
        if what in ("size", "shape") or _known_bound("lbound", array, dimension) == 1:
            return self.inquire(Inquiry.EXTENT, dimension)
        bound = self.inquire(Inquiry.LOWER if what == "lbound" else Inquiry.UPPER, dimension)
        if self.call.lifter.is_source or (array.has("assumed_size") and dimension == array.rank - 1):
            return bound
        is_empty = builder.apply("le", self.inquire(Inquiry.EXTENT, dimension), 0)
        return builder.apply("select", is_empty, int(what == "lbound"), bound)

    def listed(self, kind: Type) -> SSAValue:
        builder, element = self.call.builder, self.call.lifter.value_type(kind)
        bounds = [builder.convert(self.of(dimension), element) for dimension in range(self.array.rank)]
        items = {f"a{position}": bound for position, bound in enumerate(bounds, 1)}
        return builder.value(prog.IntrinsicOp("list", items, prog.array([len(bounds)], element)))

    def chosen(self, dimensions: range) -> SSAValue:
        builder, dim = self.call.builder, self.call.lifter.index(self.call["dim"])
        result = self.of(0)
        for dimension in dimensions[1:]:
            result = builder.apply("select", builder.apply("eq", dim, dimension + 1), self.of(dimension), result)
        return result

    def size(self) -> SSAValue:
        return reduce(
            lambda one, other: self.call.builder.apply("mul", one, other), map(self.of, range(self.array.rank))
        )


@function("size lbound ubound", "array:*. dim?:i0 kind?:i")
@function("shape", "source:*. kind?:i")
def _bounds(call: Call) -> Expression:
    array, kind = call.first, call.kind(Category.INTEGER)
    is_scalar = call.name == "size" or "dim" in call.arguments
    if array.has("assumed_rank"):
        call.check_range("dim", 1, prog.HIGHEST_RANK)
        return call.as_written(kind, () if is_scalar else (None,), ["inquiry"])
    if not array.rank and call.name != "shape":
        call.refuse("array", "be an array")
    dimension = call.dimension(array.rank)
    is_open = array.has("assumed_size") and call.name != "lbound"
    if is_open and (dimension == array.rank - 1 or not call.get("dim")):
        call.invocation.refuse("the last dimension of an assumed-size array has no upper bound", array)
    if dimension is None and array.rank == 1 and is_scalar:
        dimension = 0
    if dimension is not None:
        return _bound(call, kind, dimension)
    if call.get("dim"):
        return call.inquiry(kind, lambda: _Bounds(call).chosen(range(array.rank - is_open)))
    if call.name == "size":
        size = size_of(array.shape)
        return (
            call.inquiry(kind, lambda: _fitted(call, _Bounds(call).size(), kind))
            if size is None
            else call.constant(kind, size)
        )
    known = [_known_bound(call.name, array, each) for each in range(array.rank)]
    if None in known:
        return call.inquiry(kind, lambda: _Bounds(call).listed(kind), (array.rank,))
    return call.constant_array(kind, (array.rank,), [each or 0 for each in known])


def _bound(call: Call, kind: Type, dimension: int) -> Expression:
    known = _known_bound(call.name, call.first, dimension)
    if known is not None:
        return call.constant(kind, known)
    lift = call.computed if isinstance(call.first, Designator) else call.inquiry
    return lift(kind, lambda: _fitted(call, _Bounds(call).of(dimension), kind))


def _fitted(call: Call, bound: SSAValue, kind: Type) -> SSAValue:
    """The program must ask for a kind that can hold the result."""
    result = call.builder.convert(bound, call.lifter.value_type(kind))
    if result is not bound and isinstance(result.owner, prog.ApplyOp):
        result.owner.add_flags("exact")
    return result


@function("rank", "a:*.")
def _rank(call: Call) -> Expression:
    if call.first.has("assumed_rank"):
        return _asked(call, INTEGER, Inquiry.RANK)
    return call.constant(INTEGER, call.first.rank)


def _asked(call: Call, kind: Type, what: Inquiry) -> Expression:
    return call.inquiry(kind, lambda: call.builder.inquire(what, call.lifter.place(call.first)))


@function("is_contiguous", "array:*.")
def _is_contiguous(call: Call) -> Expression:
    if not call.first.rank and not call.first.has("assumed_rank"):
        call.refuse("array", "be an array")
    if not isinstance(call.first, Designator) or call.first.has("vector_subscript"):
        return call.constant(LOGICAL, not isinstance(call.first, Designator))
    return _asked(call, LOGICAL, Inquiry.CONTIGUOUS)


# Sizes in memory


def element_size(call: Call, value: Expression) -> int | Callable[[], SSAValue]:
    """In bytes: the number if it is a constant, or how to build it."""
    known = prog.size_of(call.lifter.ir_type(value.type))
    if known is not None and value.type.category is not Category.ASSUMED:
        return known
    if value.type.category is Category.CHARACTER:
        return lambda: length_of(call, value)
    if not isinstance(value, Designator) and not call.lifter.is_source:
        call.lifter.not_covered(value.node, "the size of a polymorphic expression")
    # What is not allocated has its declared type.
    least = value.type.derived.size if value.type.derived else 0
    return lambda: call.builder.apply(
        "max", call.builder.inquire(Inquiry.ELEMENT_SIZE, call.lifter.place(value)), least
    )


@function("storage_size", "a:*. kind?:i")
def _storage_size(call: Call) -> Expression:
    kind, size = call.kind(Category.INTEGER), element_size(call, call.first)
    if isinstance(size, int):
        return call.constant(kind, 8 * size)
    return call.inquiry(kind, lambda: call.builder.apply("mul", size(), 8))


@function("sizeof c_sizeof", "x:*.")
def _sizeof(call: Call) -> Expression:
    size, count = element_size(call, call.first), call.constant(INDEX, 1)
    elements = _bounds(call.named("size")) if call.first.rank or call.first.has("assumed_rank") else count
    if isinstance(size, int) and isinstance(elements, Constant) and isinstance(elements.scalar, int):
        return call.constant(INDEX, size * elements.scalar)
    return call.inquiry(
        INDEX, lambda: call.builder.apply("mul", call.lifter.index(elements), size if isinstance(size, int) else size())
    )


def address_of(call: Call, name: str) -> SSAValue:
    argument = call[name]
    if isinstance(argument, ProcedureDesignator):
        return call.builder.convert(argument.build(), prog.ADDRESS)
    return call.builder.inquire(Inquiry.ADDRESS, call.lifter.place(argument))


@function("loc", "x:*p.")
def _loc(call: Call) -> Expression:
    if not isinstance(call.first, Designator | ProcedureDesignator):
        call.refuse("x", "be a variable or a procedure")
    return call.inquiry(INDEX, lambda: address_of(call, "x"))


# Allocatables, pointers and optional arguments


def _demand(call: Call, name: str, attribute: str, description: str) -> Designator:
    argument = call[name]
    if not isinstance(argument, Designator) or not argument.has(attribute):
        call.refuse(name, f"be {description}")
    return argument


def is_set(builder: prog.Builder, address: SSAValue) -> SSAValue:
    return builder.apply("ne", address, builder.constant(0, prog.ADDRESS))


@function("allocated", "array:*. | scalar:*0")
def _allocated(call: Call) -> Expression:
    box = _demand(call, next(iter(call.arguments)), "allocatable", "allocatable")
    return call.inquiry(LOGICAL, lambda: call.builder.inquire(Inquiry.ALLOCATED, box.locate()))


@function("present", "a:*p.")
def _present(call: Call) -> Expression:
    argument = call.first
    if isinstance(argument, ProcedureDesignator) and argument.locate is not None:
        locate = argument.locate
        if argument.is_pointer:
            return call.inquiry(LOGICAL, lambda: call.builder.inquire(Inquiry.PRESENT, locate()))
        return call.inquiry(LOGICAL, lambda: is_set(call.builder, address_of(call, "a")))
    dummy = _demand(call, "a", "optional", "an optional dummy argument")
    return call.inquiry(LOGICAL, lambda: call.builder.inquire(Inquiry.PRESENT, dummy.locate()))


@function("associated", "pointer:*pn. target?:*pn.")
def _associated(call: Call) -> Expression:
    pointer, target, builder = call.first, call.get("target"), call.builder
    if isinstance(pointer, Null) or isinstance(target, Null):
        return call.constant(LOGICAL, False)
    if not (isinstance(pointer, ProcedureDesignator) and pointer.is_pointer):
        _demand(call, "pointer", "pointer", "a pointer")
    if target is not None and isinstance(pointer, Designator):
        if not any(target.has(each) for each in ("pointer", "target", "through_pointer")):
            call.refuse("target", "be a pointer or a target")
        is_ranked = not pointer.has("assumed_rank") and not target.has("assumed_rank")
        if (is_ranked and target.rank != pointer.rank) or not (
            pointer.type.accepts(target.type) or target.type.accepts(pointer.type)
        ):
            call.refuse("target", "have the type and rank of the pointer")

    def build() -> SSAValue:
        if isinstance(pointer, ProcedureDesignator):
            address = address_of(call, "pointer")
            facts = [is_set(builder, address)]
            facts += [builder.apply("eq", address, address_of(call, "target"))] if target else []
        else:
            box = call.operand("pointer")
            facts = [builder.inquire(Inquiry.ALLOCATED, box)]
            facts += _same_elements(builder, builder.target(box), call.lifter.place(target)) if target else []
        return reduce(lambda one, other: builder.apply("and", one, other), facts)

    return call.inquiry(LOGICAL, build)


def _same_elements(builder: prog.Builder, one: SSAValue, other: SSAValue) -> list[SSAValue]:
    def agree(what: Inquiry, dimension: int | None = None) -> SSAValue:
        return builder.apply("eq", builder.inquire(what, one, dimension), builder.inquire(what, other, dimension))

    facts = [agree(Inquiry.ADDRESS)]
    if isinstance(prog.element_of(prog.content_of(one)), prog.CharacterType):
        facts += [agree(Inquiry.ELEMENT_SIZE), builder.apply("gt", builder.inquire(Inquiry.ELEMENT_SIZE, one), 0)]
    for dimension in range(min(prog.rank_of(prog.content_of(place)) for place in (one, other))):
        extent = builder.inquire(Inquiry.EXTENT, one, dimension)
        same_step = builder.apply("or", agree(Inquiry.STRIDE, dimension), builder.apply("eq", extent, 1))
        facts += [agree(Inquiry.EXTENT, dimension), builder.apply("gt", extent, 0), same_step]
    return facts


@function("null", "mold?:*pn.")
def _null(call: Call) -> Expression:
    mold = call.get("mold")
    if isinstance(mold, Constant) or (isinstance(mold, Designator) and not mold.is_box):
        call.refuse("mold", "be a pointer or an allocatable")
    return (
        Null(call.node, mold.type, (None,) * mold.rank) if isinstance(mold, Designator) else Null(call.node, NULL, ())
    )


@subroutine("move_alloc", "from:* to:* stat?:i0 errmsg?:s0")
def _move_alloc(call: Call) -> None:
    origin, goal = (call.lifter.definable(_demand(call, each, "allocatable", "allocatable")) for each in ("from", "to"))
    if origin.rank != goal.rank or not goal.type.accepts(origin.type):
        call.refuse("from", "have the type and rank of 'to'")
    builder, source, target = call.builder, origin.locate(), goal.locate()
    builder.add(prog.DeallocateOp(target, flags=["if_allocated"]))
    builder.add(prog.PointOp(target, options={"target": builder.target(source)}))
    builder.add(prog.PointOp(source))
    if call.get("stat"):
        builder.store(0, call.lifter.place(call.lifter.definable(call["stat"])))


# Dynamic types


def _type_table(call: Call, value: Expression) -> SSAValue:
    """What is not allocated has its declared type, which for `class(*)` is the null address."""
    builder, kind = call.builder, value.type
    if kind.is_polymorphic and not isinstance(value, Designator):
        call.lifter.not_covered(value.node, "the dynamic type of an expression")
    if kind.category is Category.UNLIMITED:
        return builder.inquire(Inquiry.TYPE, call.lifter.place(value))
    declared = builder.value(prog.TypeTableOp(call.lifter.ir_type(kind.declared)))
    if not kind.is_polymorphic:
        return declared
    dynamic = builder.inquire(Inquiry.TYPE, call.lifter.place(value))
    return builder.apply("select", is_set(builder, dynamic), dynamic, declared)


@function("same_type_as", "a:d. b:d.")
def _same_type_as(call: Call) -> Expression:
    def build() -> SSAValue:
        one, other = (_type_table(call, each) for each in call.data)
        return call.builder.apply("and", call.builder.apply("eq", one, other), is_set(call.builder, one))

    return call.inquiry(LOGICAL, build)


@function("extends_type_of", "a:d. mold:d.")
def _extends_type_of(call: Call) -> Expression:
    def build() -> SSAValue:
        builder = call.builder
        child, ancestor = (_type_table(call, each) for each in call.data)
        extends = builder.value(prog.ExtendsOp(child, ancestor))
        return builder.apply("or", extends, builder.apply("not", is_set(builder, ancestor)))

    return call.inquiry(LOGICAL, build)
