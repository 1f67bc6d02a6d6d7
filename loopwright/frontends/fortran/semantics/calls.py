"""References to procedures: which one is meant, and the call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran import standards
from loopwright.frontends.fortran.semantics import (
    arguments as matching,
)
from loopwright.frontends.fortran.semantics import (
    call_ops,
    constructors,
    datatypes,
    designators,
    entities,
    expressions,
    externals,
    intrinsic_modules,
    representation,
    specific_intrinsics,
    statements,
    variables,
)
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation
from loopwright.frontends.fortran.semantics.symbols import (
    Binding,
    Component,
    DerivedType,
    Generic,
    Interface,
    IntrinsicName,
    Procedure,
    Symbol,
    Variable,
)
from loopwright.frontends.fortran.semantics.typed import (
    Argument,
    Computed,
    Designator,
    Expression,
    ProcedureDesignator,
    Shape,
)
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

ASSIGNMENT = "assignment(=)"


@dataclass
class Reference:
    """A specific procedure with its actual arguments, the passed object among them."""

    spelling: str
    interface: Interface
    arguments: list[Argument]
    symbol: str = ""
    """For a dispatched call, the procedure of the object's declared type."""
    address: Callable[[dict[Expression, SSAValue]], SSAValue] | None = None
    """Builds the code's address for an indirect call, given the operands that were built for the arguments."""
    passed: Expression | None = None
    procedure: Procedure | None = None
    is_deferred: bool = False


def arguments_of(lifter: Lifter, written: Sequence[nodes.Expression]) -> list[Argument]:
    for node in written:
        if isinstance(node, nodes.AlternateReturn):
            lifter.not_covered(node, "alternate returns")
    return [
        Argument(node.name, lifter.expression(node.value))
        if isinstance(node, nodes.Keyword)
        else Argument(None, lifter.expression(node))
        for node in written
    ]


# Procedures as values


def procedure_designator(lifter: Lifter, symbol: Symbol, node: nodes.Name) -> ProcedureDesignator:
    if isinstance(symbol, Generic) and isinstance(symbol.hidden, Procedure):
        symbol = symbol.hidden.settle()
    if isinstance(symbol, IntrinsicName):
        symbol = specific_intrinsics.wrapper(lifter, symbol.name, node)
    if isinstance(variable := symbol, Variable) and variable.interface:
        return _held(lifter, variable, node, lambda: variables.place_of(lifter, variable, node))
    if not isinstance(procedure := symbol, Procedure) or not procedure.symbol:
        lifter.refuse(node, "type", f"'{node.spelling}' is not a variable, a constant or a specific procedure")

    for each in (*(procedure.interface.dummies or ()), procedure.interface.result):
        if each and each.uncovered and not each.type.is_common and not lifter.is_source:
            lifter.not_covered(node, each.uncovered)
    lifter.referenced.add(procedure)

    def build() -> SSAValue:
        return lifter.builder.value(prog.ProcedureValueOp(procedure.symbol))

    return ProcedureDesignator(node, datatypes.PROCEDURE, (), procedure.interface, build, procedure=procedure)


def procedure_component(lifter: Lifter, base: Designator, found: Component, node: nodes.Node) -> ProcedureDesignator:
    lifter.expect(base, what="an object with a procedure component")
    return _held(lifter, found, node, designators.component(lifter, base, found, node).locate)


def _held(lifter: Lifter, variable: Variable, node: nodes.Node, locate: Callable[[], SSAValue]) -> ProcedureDesignator:
    def build() -> SSAValue:
        return lifter.builder.load(lifter.mark(locate(), node))

    assert variable.interface is not None
    is_pointer = variable.has("pointer")
    return ProcedureDesignator(node, datatypes.PROCEDURE, (), variable.interface, build, locate, is_pointer=is_pointer)


# Which procedure is meant


def _intrinsic(lifter: Lifter, symbol: Symbol | None, name: str, is_subroutine: bool) -> tuple[str, Intrinsic] | None:
    found = None
    if isinstance(symbol, IntrinsicName):
        name, found = symbol.name, intrinsic_modules.procedure(symbol.name, symbol.origin, is_subroutine)
    # A type declaration alone does not take its meaning from an intrinsic's name, nor does a generic interface.
    elif symbol is None or isinstance(symbol, Generic) or _is_only_typed(symbol):
        is_known = lifter.choices.standard is None or standards.has_intrinsic(lifter.choices.standard, name)
        found = intrinsic_modules.procedure(name, None, is_subroutine) if is_known else None
    return (name, found) if found else None


def _is_only_typed(symbol: Symbol) -> bool:
    is_plain = isinstance(symbol, Variable) and symbol.is_scalar and symbol.interface is None
    return is_plain and isinstance(symbol, Variable) and not symbol.attributes and symbol.module is None


def _by_name(
    lifter: Lifter, symbol: Symbol | None, name: nodes.Name, given: list[Argument], is_subroutine: bool
) -> Reference | tuple[str, Intrinsic] | DerivedType:
    generics = lifter.scope.generics(name.name) if isinstance(symbol, Generic) else []
    for generic in generics:
        if found := _choose(
            lifter, name, [direct(lifter, each, name, given) for each in generic.specifics], is_subroutine
        ):
            return found
    for generic in generics:
        if isinstance(generic.hidden, DerivedType) and not is_subroutine:
            return generic.hidden.settle()
    intrinsic = _intrinsic(lifter, symbol, name.name, is_subroutine)
    if intrinsic and (intrinsic[1].is_subroutine == is_subroutine or isinstance(symbol, IntrinsicName)):
        return intrinsic
    if isinstance(symbol, IntrinsicName):
        lifter.not_covered(name, f"the intrinsic procedure '{symbol.name}'")
    if symbol is None:
        lifter.modules.require_known(name)
    if generics:
        _refuse_generic(lifter, name, given)
    if symbol is None or (not is_subroutine and _is_only_typed(symbol)):
        symbol = entities.external(lifter, name, symbol, is_subroutine)
    return direct(lifter, symbol, name, given)


def direct(lifter: Lifter, symbol: Symbol, name: nodes.Name, given: list[Argument]) -> Reference:
    symbol.settle()
    if isinstance(symbol, Procedure) and symbol.symbol:
        return Reference(name.spelling, symbol.interface, given, symbol.symbol, procedure=symbol)
    if not isinstance(symbol, Variable) or symbol.interface is None:
        what = "an array or a procedure" if isinstance(symbol, Variable) else "a procedure"
        lifter.refuse(name, "type", f"'{name.spelling}' is not {what}")
    held = procedure_designator(lifter, symbol, name)
    return Reference(name.spelling, held.interface, given, address=lambda _: lifter.value(held))


def _choose(
    lifter: Lifter, name: nodes.Name, candidates: Iterable[Reference], is_subroutine: bool, is_ordered: bool = False
) -> Reference | None:
    """A procedure whose ranks agree comes before an elemental one. Among `is_ordered` ones the first wins."""
    listed = [each for each in candidates if each.interface.is_subroutine == is_subroutine]
    for elementally in (False, True):
        fitting = [each for each in listed if matching.fits(each.interface, each.arguments, elementally)]
        if not is_ordered and len({each.symbol for each in fitting}) > 1:
            lifter.refuse(name, "ambiguous", f"several specific procedures of '{name.spelling}' take these arguments")
        if fitting:
            return fitting[0]
    return None


def _refuse_generic(lifter: Lifter, name: nodes.Name, given: list[Argument]) -> NoReturn:
    types = ", ".join(matching.describe(argument.value) for argument in given)
    lifter.refuse(name, "argument", f"no specific procedure of '{name.spelling}' takes ({types})")


def _through_object(
    lifter: Lifter, base: Expression, node: nodes.Component, given: list[Argument], is_subroutine: bool
) -> Reference:
    definition, name = base.type.derived, node.name
    spelling = lifter.text(node) if lifter.is_source else name.spelling
    if definition is None:
        lifter.refuse(name, "undeclared", f"{base.type} has no procedure '{name.spelling}'")
    if (found := definition.settle().component(name.name)) and found.interface:
        designators.check_access(lifter, found, name)
        held = procedure_component(lifter, designators.in_memory(lifter, base), found, node)
        passed = None if found.has("nopass") else base
        arguments = _with_object(held.interface, found.passed, passed, given)
        return Reference(spelling, held.interface, arguments, address=lambda _: lifter.value(held), passed=passed)
    if binding := definition.bindings.get(name.name):
        if "private" in binding.attributes and binding.module != lifter.scope.module:
            lifter.refuse(name, "private", f"the binding '{name.spelling}' is private to the module {binding.module}")
        return _through_binding(lifter, base, binding, spelling, given)
    if name.name not in definition.generics:
        lifter.refuse(name, "undeclared", f"{base.type} has no component or procedure '{name.spelling}'")
    bindings = [definition.bindings[each] for each in definition.generics[name.name]]
    candidates = [_through_binding(lifter, base, each, spelling, given) for each in bindings]
    return _choose(lifter, name, candidates, is_subroutine) or _refuse_generic(lifter, name, given)


def _through_binding(
    lifter: Lifter, base: Expression, binding: Binding, spelling: str, given: list[Argument]
) -> Reference:
    passed = None if "nopass" in binding.attributes else base
    arguments = _with_object(binding.procedure.settle().interface, binding.passed, passed, given)
    return _bound(lifter, base, binding, spelling, arguments)


def _passed_position(interface: Interface, name: str | None) -> int:
    return next((index for index, dummy in enumerate(interface.dummies or ()) if dummy.name == name), 0)


def _with_object(
    interface: Interface, name: str | None, passed: Expression | None, given: list[Argument]
) -> list[Argument]:
    if passed is None:
        return given
    position = _passed_position(interface, name)
    if position <= sum(argument.keyword is None for argument in given):
        return [*given[:position], Argument(None, passed), *given[position:]]
    return [*given, Argument(name, passed)]


def _bound(lifter: Lifter, base: Expression, binding: Binding, spelling: str, arguments: list[Argument]) -> Reference:
    procedure = binding.procedure.settle()
    passed = None if "nopass" in binding.attributes else base
    reference = Reference(
        spelling, procedure.interface, arguments, procedure.symbol, passed=passed, procedure=procedure
    )

    def dispatch(operands: dict[Expression, SSAValue]) -> SSAValue:
        instance = operands.get(base)
        if instance is None or not isinstance(instance.type, prog.RefType):
            instance = lifter.place(designators.in_memory(lifter, base))
        return lifter.builder.value(prog.BindingOp(instance, binding.slot))

    reference.is_deferred = "deferred" in binding.attributes and not base.type.is_polymorphic
    if base.type.is_polymorphic and "non_overridable" not in binding.attributes:
        reference.address = dispatch
    return reference


def defined(
    lifter: Lifter, node: nodes.Node, generic: str, *operands: Expression, only_bound: bool = False
) -> Reference | None:
    """The procedure that defines an operator, an assignment or a transfer for these operands."""
    given = [Argument(None, operand) for operand in operands]
    name = nodes.Name(generic, generic, start=node.start, end=node.start)
    generics = [] if only_bound else lifter.scope.generics(generic)
    candidates = [direct(lifter, specific, name, given) for each in generics for specific in each.specifics]
    for position, operand in enumerate(operands):
        definition = operand.type.derived
        for each in definition.settle().generics.get(generic, ()) if definition else ():
            assert definition is not None
            binding = definition.bindings[each]
            if _passed_position(binding.procedure.settle().interface, binding.passed) == position:
                candidates.append(_bound(lifter, operand, binding, generic, given))
    return _choose(lifter, name, candidates, not generic.startswith("operator"), is_ordered=True)


def defined_operation(lifter: Lifter, node: nodes.Node, generic: str, *operands: Expression) -> Expression | None:
    found = defined(lifter, node, generic, *operands)
    return result_of(lifter, found, node) if found else None


# Calls


def function_reference(lifter: Lifter, symbol: Symbol | None, name: nodes.Name, node: nodes.Apply) -> Expression:
    given = arguments_of(lifter, node.arguments)
    found = _by_name(lifter, symbol, name, given, is_subroutine=False)
    if isinstance(found, DerivedType):
        return constructors.structure(lifter, found, given, node)
    if isinstance(found, Reference):
        return result_of(lifter, found, node)
    if found[1].is_subroutine:
        lifter.refuse(name, "type", f"'{name.spelling}' is a subroutine, and has no value")
    result = _invoke(lifter, *found, given, node)
    assert result is not None
    return result


def bound_function_reference(lifter: Lifter, base: Expression, name: nodes.Component, node: nodes.Apply) -> Expression:
    given = arguments_of(lifter, node.arguments)
    return result_of(lifter, _through_object(lifter, base, name, given, is_subroutine=False), node)


def call_statement(lifter: Lifter, node: nodes.Call) -> None:
    given, name = arguments_of(lifter, node.arguments), node.procedure
    if isinstance(name, nodes.Component):
        call(lifter, _through_object(lifter, lifter.expression(name.base), name, given, is_subroutine=True), node)
        return
    if not isinstance(name, nodes.Name):
        lifter.refuse(name, "syntax", "expected the name of a subroutine")
    found = _by_name(lifter, expressions.resolve(lifter, name), name, given, is_subroutine=True)
    if isinstance(found, Reference):
        call(lifter, found, node)
    elif isinstance(found, DerivedType) or not found[1].is_subroutine:
        lifter.refuse(name, "type", f"'{name.spelling}' is a function, and cannot be called as a subroutine")
    else:
        _invoke(lifter, *found, given, node)


def _invoke(
    lifter: Lifter, name: str, intrinsic: Intrinsic, given: list[Argument], node: nodes.Node
) -> Expression | None:
    if not intrinsic.is_pure:
        _allow_impure(lifter, node, name)
    for _, each in () if lifter.is_source else given:
        if not intrinsic_modules.takes(name, each.type):
            lifter.not_covered(node, f"'{name}' of {each.type}")
    invocation = Invocation(lifter, node, name, given)
    if not lifter.lifts_coarrays and intrinsic_modules.COARRAY_PROCEDURES.fullmatch(name):
        lifter.not_covered(node, "coarrays")
    if name == "allocated" and len(given) == 1 and isinstance(whole := given[0].value.node, nodes.Coindexed):
        # A coarray is allocated on all images or on none.
        invocation.arguments[0] = given[0]._replace(value=lifter.expression(whole.base))
    for _, each in given[:2] if name == "move_alloc" else ():
        if isinstance(each, Designator) and each.has("coindexed"):
            lifter.refuse(each.node, "coarray", "only its own image can allocate or deallocate this")
    if name == "move_alloc" and any(isinstance(each, Designator) and each.coarray for _, each in given[:2]):
        statements.hook("coarrays.allocation:move_alloc")(invocation)
        return None
    return intrinsic.lift(invocation)


def call(lifter: Lifter, reference: Reference, node: nodes.Node) -> None:
    if reference.interface.result is not None:
        lifter.refuse(node, "type", f"'{reference.spelling}' is a function, and cannot be called as a subroutine")
    pairs, elemental_shape = _checked(lifter, reference, None, node)
    call_ops.build(lifter, reference, pairs, bool(elemental_shape), None)


def _checked(
    lifter: Lifter, reference: Reference, result: Variable | None, node: nodes.Node
) -> tuple[list[matching.Pair], Shape]:
    lifter.referenced.update(filter(None, [reference.procedure]))
    if reference.is_deferred:
        lifter.refuse(node, "type", f"'{reference.spelling}' is deferred in this type, and cannot be called")
    if reference.interface.dummies is None and reference.symbol and not reference.address:
        lifter.implicit_calls.append(externals.ImplicitCall(node, reference.symbol, reference.arguments, result))
    if not reference.interface.has("pure"):
        _allow_impure(lifter, node, reference.spelling)
    pairs, shape = matching.pair_up(lifter, reference.spelling, reference.interface, reference.arguments, node)
    lifter.meet_call(node, pairs, reference.interface.has("pure"))
    return pairs, shape


def _allow_impure(lifter: Lifter, node: nodes.Node, name: str) -> None:
    if lifter.frame.op.has("pure") or lifter.frame.concurrent:
        context = lifter.frame.concurrent or "a pure procedure"
        lifter.refuse(node, "purity", f"'{name}' is not pure, and cannot be used in {context}")


def result_of(lifter: Lifter, reference: Reference, node: nodes.Node) -> Expression:
    result = reference.interface.result
    if result is None and not reference.interface.is_subroutine and isinstance(node, nodes.Apply):
        result = entities.implicit_result(lifter, node.base)
    if result is None:
        lifter.refuse(node, "type", f"'{reference.spelling}' is a subroutine, and has no value")
    if result.settle().uncovered:
        lifter.not_covered(node, result.uncovered or "")
    is_chosen = reference.interface.dummies is None or result.has("assumed_length")
    if is_chosen and result.type == datatypes.character(None) and not lifter.is_source:
        lifter.not_covered(node, "a function that is given a length which is not constant")
    pairs, elemental_shape = _checked(lifter, reference, result, node)
    kind, shape, is_box = result.type, elemental_shape or result.shape, result.is_box

    def build() -> SSAValue:
        content = lifter.ir_type(kind, shape)
        returned = prog.ref(representation.content_type(result)) if is_box else content
        return call_ops.build(lifter, reference, pairs, bool(elemental_shape), returned).results[0]

    if result.interface:
        return ProcedureDesignator(node, kind, (), result.interface, build, is_pointer=True)
    if result.has("pointer"):
        attributes = frozenset(filter(result.has, ("pointer", "deferred_length", "contiguous")))
        return Designator(node, kind, shape, build, None, attributes, (None,) * len(shape))
    if not is_box:
        return Computed(node, kind, shape, build)

    def locate() -> SSAValue:
        place = lifter.builder.target(build())
        if not (shape and kind.is_polymorphic):
            return place
        return lifter.builder.value(prog.SectionOp(place, [prog.Range()] * len(shape)))  # A value's bounds start at 1.

    held = Designator(node, kind, shape, locate, None, frozenset(["read_only"]))
    return held if kind.is_polymorphic else Computed(node, kind, shape, lambda: lifter.value(held))
