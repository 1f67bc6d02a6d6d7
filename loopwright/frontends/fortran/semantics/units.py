"""Program units: the main program, modules and procedures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    declarations,
    entries,
    externals,
    frames,
    labels,
    own_variables,
    procedures,
    small_bodies,
    statement_functions,
    statements,
    storage,
)
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Interface, Procedure, Variable
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.support.diagnostics import NotCovered, Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

MAIN = "MAIN__"


def lift_file(lifter: Lifter) -> None:
    subprograms: list[Procedure] = []
    if lifter.has_gaps:
        _read_includes(lifter, lifter.parsed.items)
    else:
        externals.check_unit_names(lifter)
    for item in lifter.parsed.items:
        lifter.builder.location = lifter.location(item)
        match item:
            case nodes.Module() | nodes.Submodule():
                _module(lifter, item)
            case nodes.Unit() if not _is_wanted(lifter, item):
                statements.keep(lifter, item)
            case nodes.Subprogram():
                subprograms.append(procedures.declare(lifter, item))
                lift_procedure(lifter, item, subprograms[-1])
            case nodes.Program():
                _program(lifter, item)
            case nodes.BlockData():
                _block_data(lifter, item)
            case _:
                _between_units(lifter, item)
    if not lifter.has_gaps:
        externals.check_calls(lifter, subprograms)
    if not lifter.is_source:
        externals.check_symbols(lifter)


def _read_includes(lifter: Lifter, items: Sequence[nodes.Item]) -> None:
    for item in items:
        if isinstance(item, nodes.Module | nodes.Submodule) or (
            isinstance(item, nodes.Unit) and _is_wanted(lifter, item)
        ):
            statements.hook("semantics.includes:add_declarations")(lifter, item)
            _read_includes(lifter, item.procedures)


def _between_units(lifter: Lifter, item: nodes.Item) -> None:
    if isinstance(item, nodes.Directive) and item.sentinel in ("claw", "loop"):
        lifter.refuse(item, "directive", "this directive must be inside a procedure")
    statements.keep(lifter, item)


def _is_wanted(lifter: Lifter, unit: nodes.Unit) -> bool:
    """Source output lifts only what a pass may change or look at."""
    if lifter.lifts_coarrays:
        return True
    if isinstance(unit, nodes.BlockData):
        return False
    return lifter.settings.auto or lifter.has_columns or bool(lifter.modules.imported_columns) or _has_directives(unit)


def _has_directives(unit: nodes.Unit) -> bool:
    items = labels.nested_items([*unit.specification, *unit.body])
    return any(statements.asks_for_change(item) for item, _ in items) or any(
        _has_directives(each) for each in unit.procedures if isinstance(each, nodes.Unit)
    )


def _settle(lifter: Lifter) -> None:
    scope = lifter.scope
    for symbol in scope.declared:  # The list grows as bounds name implicit variables.
        symbol.settle()
    for check in scope.checks:
        try:
            check()
        except Refusal as refusal:
            if not lifter.tolerates(refusal):
                raise
    scope.checks.clear()


def _module(lifter: Lifter, unit: nodes.Module | nodes.Submodule) -> None:
    name = unit.name.name
    if isinstance(unit, nodes.Submodule):
        ancestor = unit.ancestor.name
        scope = Scope(Kind.MODULE, lifter.modules.parent_of(unit), f"__{ancestor}.{name}_MOD_")
        scope.module, name = ancestor, f"{ancestor}@{name}"
    else:
        scope = Scope(Kind.MODULE, None, f"__{name}_MOD_")
        scope.module = name
    op = lifter.builder.add(prog.NamespaceOp(unit.name.spelling))
    with lifter.within(scope), lifter.builder.inside(op.body):
        try:
            _specify(lifter, unit)
        except Refusal as refusal:
            # A module that is only copied is the system compiler's to judge.
            if _is_wanted(lifter, unit) or refusal.code == "stale-summary":
                raise
            scope.names.clear()
            scope.is_incomplete = True
        if lifter.is_source:
            spans.mark_unit(op, unit, imported=scope.imported)
        lifter.modules.publish(name, scope)
        for item in (*unit.specification, *unit.body):
            if isinstance(item, nodes.Executable):
                lifter.refuse(item, "syntax", "a module cannot have executable statements")
            _between_units(lifter, item)
        _contained(lifter, unit)


def _specify(lifter: Lifter, unit: nodes.Unit) -> None:
    """All there is to a unit that does not run."""
    lifter.meet_unit(unit)
    declarations.gather(lifter, unit.specification, unit.body, unit)
    _settle(lifter)
    storage.arrange(lifter, unit.specification, unit.body)


def _block_data(lifter: Lifter, unit: nodes.BlockData) -> None:
    with lifter.within(Scope(Kind.PROCEDURE, None, f"{unit.name.name}.data.")):
        _specify(lifter, unit)


def _contained(lifter: Lifter, unit: nodes.Unit) -> None:
    statements.keep(lifter, unit.contains)
    for item in unit.procedures:
        if isinstance(item, nodes.Subprogram) and (lifter.scope.kind is not Kind.MODULE or _is_wanted(lifter, item)):
            lift_procedure(lifter, item, lifter.scope.bodies[item])
        else:
            _between_units(lifter, item)


@contextmanager
def frame_of(lifter: Lifter, op: prog.ProcedureOp, scope: Scope) -> Iterator[None]:
    outside, lifter.frame = lifter.frame, frames.Frame(op)
    try:
        with lifter.within(scope), lifter.builder.inside(op.body):
            yield
    finally:
        lifter.frame = outside


def _program(lifter: Lifter, unit: nodes.Program) -> None:
    op = lifter.builder.add(prog.ProcedureOp(MAIN, unit.name.spelling, ["program"]))
    with frame_of(lifter, op, Scope(Kind.PROGRAM, None, f"{MAIN}.")):
        lifter.meet_unit(unit)
        declarations.gather(lifter, unit.specification, unit.body, unit)
        if lifter.choices.swaps_bytes and not lifter.is_source:
            with lifter.builder.statement():
                lifter.builder.call("lw_io_units_swap_by_default", flags=["infallible"])
        _body(lifter, unit, None)


def lift_procedure(lifter: Lifter, unit: nodes.Subprogram, procedure: Procedure) -> None:
    if (obstacle := procedure.settle().obstacle) and not lifter.is_source:
        raise obstacle
    interface = procedure.interface
    if procedure.scope is None or interface.dummies is None:
        if obstacle and _has_directives(unit):
            raise obstacle
        statements.keep(lifter, unit)
        return
    if procedure.is_internal and lifter.frame.op.has("pure") and not interface.has("pure"):
        lifter.refuse(unit, "purity", "a procedure inside a pure one must be pure")
    flags = [*interface.attributes, *["private"] * procedure.is_internal]
    lifter.builder.location = lifter.location(unit)
    op = lifter.builder.add(prog.ProcedureOp(procedure.symbol, unit.name.spelling, flags))
    rare = [each for each in (*interface.dummies, interface.result) if each and not each.type.is_common]
    is_optional = rare and procedure.module and not interface.has("bind_c") and not lifter.is_source
    try:
        with frame_of(lifter, op, procedure.scope):
            for each in rare if is_optional else ():
                lifter.require_covered(each.node, each.type)
            _body(lifter, unit, interface)
            _offer_body(lifter, procedure, op)
    except NotCovered as gap:
        if not is_optional or procedure in lifter.referenced:
            raise
        _leave_out(lifter, op, rare, gap)


def _offer_body(lifter: Lifter, procedure: Procedure, op: prog.ProcedureOp) -> None:
    settings, interface = lifter.settings, procedure.interface
    is_exported = procedure.module is not None and not (settings.whole_program or settings.separate or lifter.is_source)
    if is_exported and interface.has("pure") and not interface.has("recursive") and not lifter.has_columns:
        small_bodies.attach(lifter, procedure, op, lifter.frame.callees)


def _leave_out(lifter: Lifter, op: prog.ProcedureOp, rare: list[Variable], gap: NotCovered) -> None:
    """Libraries offer each procedure in every kind. A call of this one will be refused, but a table may name it."""
    for variable in rare:
        variable.uncovered = gap.construct
    for old in reversed(list(op.body.block.ops)):
        old.detach()
        old.drop_all_references()
    with lifter.builder.inside(op.body), lifter.builder.statement():
        lifter.builder.add(prog.FailOp(f"native code does not cover {gap.construct}"))


def _body(lifter: Lifter, unit: nodes.Unit, interface: Interface | None) -> None:
    if lifter.is_source:
        spans.mark_unit(lifter.frame.op, unit, imported=lifter.scope.imported)
    lifter.frame.labels.collect(lifter, unit)
    lift_parts(lifter, unit.specification, unit.body, interface)
    lifter.frame.labels.place(lifter, unit.closing)
    if lifter.settings.openmp and not lifter.is_source:
        statements.hook("openmp.regions:finish")(lifter)
    if unit.procedures:
        own_variables.declare_rest(lifter)  # Those that are typed implicitly, and so far were only asked about.
    _contained(lifter, unit)


def lift_parts(
    lifter: Lifter, specification: Sequence[nodes.Item], body: Sequence[nodes.Item], interface: Interface | None = None
) -> None:
    """Declares the variables of the lifter's scope, which has been gathered, and lifts its statements."""
    _settle(lifter)
    definitions = _define_statement_functions(lifter, specification, body)
    storage.arrange(lifter, specification, body)
    if interface:
        own_variables.declare_arguments(lifter, interface)
    own_variables.declare_rest(lifter)
    # Directives may stand among the declarations, and then belong to the statements that follow.
    statements.lift_all(lifter, [definitions.get(item, item) for item in (*specification, *body)])
    if lifter.choices.zeroed and not lifter.is_source:
        own_variables.start_as_zero(lifter)


def _define_statement_functions(
    lifter: Lifter, specification: Sequence[nodes.Item], body: Sequence[nodes.Item]
) -> dict[nodes.Item, nodes.Item]:
    """Gives a declaration to stand for each assignment that defines one."""
    definitions: dict[nodes.Item, nodes.Item] = {}
    for item in (*specification, *body):
        if isinstance(item, nodes.Assignment) and statement_functions.define(lifter, item):
            definitions[item] = nodes.Specification(start=item.start, end=item.end, tile=item.tile)
        elif isinstance(item, nodes.Executable) and not entries.is_added(item):
            if item in specification and not lifter.has_gaps:
                lifter.refuse(item, "syntax", "this statement comes before the last declaration")
            break
    return definitions
