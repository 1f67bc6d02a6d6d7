"""Argument association: whether actual arguments suit their dummies, and the operands that pass them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, NoReturn

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    assignment,
    builtin,
    constants,
    definability,
    designators,
    message_passing,
    representation,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Form, Interface, Variable
from loopwright.frontends.fortran.semantics.typed import (
    Argument,
    Computed,
    Constant,
    Designator,
    Expression,
    Null,
    ProcedureDesignator,
    Shape,
)
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


class Pair(NamedTuple):
    """An implicit interface has no dummy, and an absent argument no actual."""

    dummy: Variable | None
    actual: Expression | None
    intent: str


def describe(given: Expression) -> str:
    return f"{given.type} of rank {given.rank}" if given.shape else str(given.type)


def fits(interface: Interface, given: list[Argument], elementally: bool) -> bool:
    """Whether a generic reference may mean this procedure: by types, kinds and ranks."""
    dummies = interface.dummies or []
    bound = builtin.match_arguments([dummy.name for dummy in dummies], given)
    if isinstance(bound, str) or (elementally and not interface.has("elemental")):
        return False
    return all(
        _is_distinguished(dummy.settle(), bound[dummy.name], elementally)
        if dummy.name in bound
        else dummy.has("optional")
        for dummy in dummies
    )


def _is_distinguished(dummy: Variable, actual: Expression, elementally: bool) -> bool:
    if actual.type.category is Category.NULL:
        return dummy.has("pointer") or dummy.has("allocatable") or dummy.has("optional")
    if dummy.interface:
        return isinstance(actual, ProcedureDesignator) and not _results_differ(dummy.interface, actual.interface)
    if (dummy.has("allocatable") and not actual.has("allocatable") and not isinstance(actual, Null)) or (
        dummy.has("pointer") and actual.has("allocatable") and dummy.intent != "in"
    ):
        return False
    if dummy.form is Form.ASSUMED_RANK:
        return dummy.type.accepts(actual.type)
    has_rank = not actual.has("assumed_rank") and (elementally or dummy.rank == actual.rank)
    return has_rank and dummy.type.accepts(actual.type)


def _results_differ(wanted: Interface, given: Interface) -> bool:
    if wanted.result and given.result:
        return (
            not wanted.result.settle().type.same_as(given.result.settle().type)
            or wanted.result.rank != given.result.rank
        )
    return bool((wanted.result and given.is_subroutine) or (wanted.is_subroutine and given.result))


def interface_mismatch(wanted: Interface, given: Interface, ignored: tuple[Variable | None, ...] = ()) -> str | None:
    """How a procedure differs from the interface that it must have."""
    if _results_differ(wanted, given) or (
        wanted.result and given.result and wanted.result.is_box != given.result.is_box
    ):
        return "its result differs"
    if wanted.has("pure") and not given.has("pure"):
        return "it is not pure"
    if wanted.dummies is None or given.dummies is None:
        return None
    if len(wanted.dummies) != len(given.dummies):
        return f"it has {len(given.dummies)} arguments, not {len(wanted.dummies)}"
    pairs = [pair for pair in zip(wanted.dummies, given.dummies, strict=True) if pair != ignored]
    return next(filter(None, (_dummy_mismatch(*pair) for pair in pairs)), None)


def _dummy_mismatch(wanted: Variable, given: Variable) -> str | None:
    one, other = wanted.settle(), given.settle()
    if not one.type.same_as(other.type) or one.rank != other.rank:
        return f"its argument '{other.spelling}' has another type or rank"
    ways = {representation.passing_of(each, is_bound_to_c=False) for each in (one, other)}
    if one.intent != other.intent:
        return f"its argument '{other.spelling}' has another intent"
    if len(ways) > 1 or any(one.has(each) != other.has(each) for each in ("allocatable", "pointer", "optional")):
        return f"its argument '{other.spelling}' has other attributes"
    return None


def pair_up(
    lifter: Lifter, name: str, interface: Interface, given: list[Argument], node: nodes.Node
) -> tuple[list[Pair], Shape]:
    """The arguments in the order of the dummies; and, for an elemental reference, its shape."""
    if interface.dummies is None:
        return [_unchecked(lifter, name, argument) for argument in given], ()
    bound = builtin.match_arguments([dummy.name for dummy in interface.dummies], given)
    if isinstance(bound, str):
        lifter.refuse(node, "argument", f"'{name}' {bound}")
    is_elemental = interface.has("elemental")
    shape = lifter.conform(node, *bound.values()) if is_elemental else ()
    pairs = []
    for dummy in interface.dummies:
        actual = bound.get(dummy.settle().name)
        if dummy.uncovered:
            lifter.not_covered(node, dummy.uncovered)
        if actual is None and not dummy.has("optional"):
            lifter.refuse(node, "argument", f"'{name}' needs its argument '{dummy.spelling}'")
        if actual is not None:
            _Check(lifter, name, dummy, actual).run(
                (shape if interface.is_subroutine else ()) if is_elemental else None
            )
        is_read_only = dummy.has("value") or (interface.has("pure") and interface.result is not None)
        pairs.append(Pair(dummy, actual, "in" if is_read_only else dummy.intent or _possible_intent(lifter, actual)))
    return pairs, shape


def _unchecked(lifter: Lifter, name: str, argument: Argument) -> Pair:
    actual = argument.value
    if argument.keyword and message_passing.is_own(name.lower()):
        lifter.not_covered(actual.node, "a keyword in a call of MPI")
    if argument.keyword or actual.has("assumed_rank") or isinstance(actual, Null):
        lifter.refuse(actual.node, "argument", f"this argument needs an explicit interface for '{name}'")
    return Pair(None, actual, _possible_intent(lifter, actual))


def _possible_intent(lifter: Lifter, actual: Expression | None) -> str:
    return "inout" if actual is not None and definability.may_change(lifter, actual) else "in"


class _Check(NamedTuple):
    lifter: Lifter
    name: str
    dummy: Variable
    actual: Expression

    def refuse(self, problem: str) -> NoReturn:
        text = f"the argument '{self.dummy.spelling}' of '{self.name}' {problem}"
        self.lifter.refuse(self.actual.node, "argument", text)

    def run(self, elemental_shape: Shape | None) -> None:
        dummy, actual = self.dummy, self.actual
        if isinstance(actual, Null):
            if not any(map(dummy.has, ("pointer", "allocatable", "optional"))):
                self.refuse("is not a pointer, and cannot be given null()")
        elif dummy.interface:
            self._procedure(dummy.interface)
        else:
            if not dummy.type.accepts(actual.type):
                self.refuse(f"is {dummy.type}, but is given {actual.type}")
            if elemental_shape is None:
                self._rank()
            elif elemental_shape and not actual.shape and dummy.intent in ("out", "inout"):
                self.refuse("is changed for each element, and must be given an array")
            self._attributes()

    def _procedure(self, wanted: Interface) -> None:
        if not isinstance(self.actual, ProcedureDesignator):
            self.refuse(f"is a procedure, but is given {self.actual.type}")
        if difference := interface_mismatch(wanted, self.actual.interface):
            self.refuse(f"cannot be this procedure: {difference}")
        if self.dummy.has("pointer") and self.dummy.intent != "in" and not self.actual.is_pointer:
            self.refuse("must be given a procedure pointer")

    def _rank(self) -> None:
        dummy, actual = self.dummy, self.actual
        if dummy.form is Form.ASSUMED_RANK:
            return
        if actual.has("assumed_rank"):
            self.refuse("has a rank, but is given an assumed-rank array")
        if dummy.shape and dummy.form in (Form.EXPLICIT, Form.ASSUMED_SIZE):
            # The dummy takes the elements from this one on, in any shape.
            starts_sequence = actual.has("element") or actual.type.category is Category.CHARACTER
            if not (actual.shape or starts_sequence or dummy.type.category is Category.ASSUMED):
                self.refuse("is an array, but is given a scalar")
            if actual.has("assumed_size") and actual.type.is_polymorphic and not dummy.type.is_polymorphic:
                self.lifter.not_covered(actual.node, "a polymorphic assumed-size array for a dummy that is not")
            self._sequence()
        elif dummy.rank != actual.rank:
            self.refuse(f"has rank {dummy.rank}, but is given rank {actual.rank}")
        elif actual.has("assumed_size"):
            self.refuse("takes its shape from the caller, which an assumed-size array does not have")

    def _sequence(self) -> None:
        dummy, actual = self.dummy, self.actual
        if actual.type.category in (Category.CHARACTER, Category.ASSUMED) or dummy.type.category is Category.ASSUMED:
            return
        root = actual.root if isinstance(actual, Designator) and isinstance(actual.node, nodes.Apply) else None
        is_direct = isinstance(actual.node, nodes.Apply) and isinstance(actual.node.base, nodes.Name)
        if not actual.shape and root and is_direct and not actual.has("contiguous") and root.selector is None:
            self.refuse("is an array, and cannot start at an element of one that may not be contiguous")
        if actual.shape and None not in (*actual.shape, *dummy.shape):
            wanted, given = constants.element_count(dummy.shape), constants.element_count(actual.shape)
            if given < wanted:
                self.refuse(f"has {wanted} elements, but is given only {given}")

    def _attributes(self) -> None:
        dummy, actual = self.dummy, self.actual
        if dummy.has("allocatable") and not actual.has("allocatable"):
            self.refuse("must be given an allocatable")
        if isinstance(actual, Designator) or dummy.corank:
            self._images()
        if dummy.has("pointer") and not actual.has("pointer") and not (dummy.intent == "in" and actual.has("target")):
            self.refuse("must be given a pointer")
        if dummy.is_box and dummy.intent != "in" and not _is_same_box(dummy, actual):
            self.refuse(f"is {dummy.type}, and must be given exactly that type, not {actual.type}")
        if dummy.is_box and isinstance(actual, Designator) and actual.is_box:
            self._box(actual)
        if dummy.intent in ("out", "inout"):
            self.lifter.definable(actual, association=dummy.has("pointer"))
            if actual.has("vector_subscript") and dummy.shape:
                self.refuse("is changed, and cannot be given a section with a vector subscript")

    def _images(self) -> None:
        dummy, actual = self.dummy, self.actual
        coarray = actual.coarray if isinstance(actual, Designator) else None
        if dummy.corank and (coarray is None or actual.has("vector_subscript")):
            self.refuse("must be given a coarray")
        if dummy.has("allocatable") and dummy.corank != (coarray.declared.corank if coarray else 0):
            if dummy.corank or dummy.intent != "in":
                self.refuse("is allocatable, and must be given one of its own corank")
        needs_packing = dummy.shape and (dummy.form is not Form.ASSUMED_SHAPE or dummy.has("contiguous"))
        if dummy.corank and needs_packing and not actual.has("contiguous"):
            self.refuse("is a coarray, which cannot be copied, and must be given a contiguous array")
        root = actual.root if isinstance(actual, Designator) and dummy.corank else None
        if root and not root.selector and dummy.has("volatile") != root.has("volatile"):
            self.refuse("must be volatile if, and only if, the coarray that it is given is")
        if not actual.has("coindexed"):
            return
        if dummy.is_box and dummy.intent != "in":
            self.refuse("cannot be given an allocatable or pointer of another image")
        if dummy.type.is_polymorphic and actual.type.is_polymorphic:
            self.refuse("cannot be given a polymorphic object of another image")
        if _has_pointers(actual.type.derived):
            self.refuse("cannot be given pointers of another image, even as components")

    def _box(self, actual: Designator) -> None:
        dummy = self.dummy
        if dummy.has("deferred_length") != actual.has("deferred_length") and dummy.type.same_as(actual.type):
            self.refuse("must have a deferred length if, and only if, what it is given has one")
        if None not in (dummy.type.length, actual.type.length) and dummy.type.length != actual.type.length:
            self.refuse(f"has length {dummy.type.length}, but is given length {actual.type.length}")
        wanted = prog.size_of(representation.content_type(dummy))
        given = prog.size_of(prog.PointerType(self.lifter.ir_type(actual.type, actual.shape)))
        # A scalar of a fixed size is held by a bare address, which cannot serve as a descriptor.
        if (wanted == prog.WORD) != (given == prog.WORD) and (dummy.has("allocatable") or dummy.intent != "in"):
            self.lifter.not_covered(actual.node, "this scalar as an allocatable or pointer of another length or rank")


def _has_pointers(definition: DerivedType | None) -> bool:
    components = definition.components if definition else []
    return any(each.has("pointer") or (not each.is_box and _has_pointers(each.type.derived)) for each in components)


def _is_same_box(dummy: Variable, actual: Expression) -> bool:
    return dummy.type.same_as(actual.type) and dummy.type.is_polymorphic == actual.type.is_polymorphic


def length_of(lifter: Lifter, actual: Expression | None) -> SSAValue:
    """Of a string that may be absent, unallocated or null."""
    if isinstance(actual, Designator) and actual.length:
        return lifter.value(actual.length)
    if isinstance(actual, Designator) and actual.type.length is None:
        return lifter.builder.inquire(prog.Inquiry.ELEMENT_SIZE, lifter.place(actual))
    return lifter.builder.constant((actual.type.length or 0) if actual else 0)


def passing(pair: Pair, is_bound_to_c: bool) -> prog.Passing:
    if pair.dummy is None:
        return prog.Passing.VALUE if isinstance(pair.actual, ProcedureDesignator) else prog.Passing.REFERENCE
    way = representation.passing_of(pair.dummy, is_bound_to_c)
    is_packed = pair.dummy.has("contiguous") or (pair.dummy.shape and pair.dummy.form is not Form.ASSUMED_SHAPE)
    return prog.Passing.CONTIGUOUS if way is prog.Passing.DESCRIPTOR and is_packed else way


def operand(lifter: Lifter, pair: Pair, is_bound_to_c: bool) -> SSAValue:
    dummy, actual, _ = pair
    if dummy is None:
        assert actual is not None
        return _data(lifter, actual, keeps_class=False)
    if dummy.type.derived:
        representation.define_record(lifter, dummy.type.derived)
    if dummy.interface and not dummy.has("pointer"):
        value = assignment.procedure_value(lifter, actual)
        return lifter.builder.convert(value, prog.ADDRESS) if is_bound_to_c else value
    if actual is None or (isinstance(actual, Null) and not dummy.has("pointer") and not dummy.has("allocatable")):
        return lifter.builder.value(prog.AbsentOp(prog.ref(representation.content_type(dummy))))
    if dummy.has("pointer") or dummy.has("allocatable"):
        return _box(lifter, dummy, actual)
    if dummy.has("value") and not representation.is_copied_on_entry(dummy):
        return _copy(lifter, dummy, actual, is_bound_to_c)
    is_typeless = dummy.type.category is Category.ASSUMED and passing(pair, is_bound_to_c) is prog.Passing.REFERENCE
    if is_typeless and actual.type.category in (Category.CHARACTER, Category.ASSUMED) and not lifter.is_source:
        string = designators.in_memory(lifter, actual)
        if string.shape and not string.has("contiguous"):
            lifter.not_covered(actual.node, "this array as a `type(*)` sequence")
        return lifter.builder.value(prog.CastOp(lifter.place(string), i8))  # A string would bring its length along.
    return _data(lifter, actual, keeps_class=dummy.type.is_polymorphic or dummy.type.category is Category.ASSUMED)


def _data(lifter: Lifter, actual: Expression, keeps_class: bool) -> SSAValue:
    if isinstance(actual, Designator):
        return lifter.place(actual) if keeps_class else designators.declared_place(lifter, actual)
    if isinstance(actual, Constant) and actual.shape and not lifter.is_source:
        return lifter.place(actual)
    return lifter.stored(actual) if keeps_class else designators.declared_value(lifter, actual)


def _copy(lifter: Lifter, dummy: Variable, actual: Expression, is_bound_to_c: bool) -> SSAValue:
    if dummy.has("optional") and any(actual.has(each) for each in ("optional", "allocatable", "pointer")):
        lifter.not_covered(actual.node, "an argument that may be absent, given to an optional `value` dummy")

    def build() -> SSAValue:
        return lifter.stored(actual) if dummy.type.is_polymorphic else designators.declared_value(lifter, actual)

    if representation.passing_of(dummy, is_bound_to_c) is prog.Passing.VALUE or lifter.is_source:
        return build()
    kind = actual.type if dummy.type.is_polymorphic else actual.type.declared
    return lifter.place(variables.evaluated(lifter, Computed(actual.node, kind, actual.shape, build)))


def _box(lifter: Lifter, dummy: Variable, actual: Expression) -> SSAValue:
    if isinstance(actual, ProcedureDesignator) and actual.is_pointer and actual.locate:
        return lifter.mark(actual.locate(), actual.node)
    if actual.has("pointer" if dummy.has("pointer") else "allocatable"):
        given = prog.PointerType(lifter.ir_type(actual.type, actual.shape))
        is_alike = _is_same_box(dummy, actual) and prog.size_of(given) == representation.size_of(dummy)
        if is_alike or dummy.has("allocatable") or dummy.intent != "in":
            box = lifter.box(actual)
            if dummy.form is Form.ASSUMED_RANK and not actual.has("assumed_rank") and not lifter.is_source:
                return lifter.builder.value(prog.CastOp(box, representation.content_type(dummy)))
            return box
    # A target, or nothing, for a pointer that the procedure only reads.
    if lifter.is_source:
        absent = prog.AbsentOp(prog.ref(representation.content_type(dummy)))
        return (
            lifter.mark(lifter.builder.value(absent), actual.node)
            if isinstance(actual, Null)
            else lifter.operand(actual)
        )
    box = lifter.builder.variable("pointer", representation.content_type(dummy))
    if dummy.interface:
        lifter.builder.store(assignment.procedure_value(lifter, actual), box)
    elif not isinstance(actual, Null):
        lifter.builder.add(prog.PointOp(box, options={"target": assignment.target_place(lifter, dummy.type, actual)}))
    return box
