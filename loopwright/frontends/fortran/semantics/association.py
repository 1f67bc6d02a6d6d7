"""Constructs with names of their own: `block`, `associate`, `select type` and `select rank`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    branching,
    declarations,
    opaque,
    representation,
    statements,
    type_specs,
    units,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import UNSEEN, Form, Variable, made_name
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Guard = TypeVar("_Guard", bound=nodes.Branch)


def block(lifter: Lifter, node: nodes.Block) -> None:
    scope = Scope(Kind.BLOCK, lifter.scope, f"{lifter.scope.prefix}block{next(lifter.serial)}.")
    with lifter.builder.scope() as op, statements.inside(lifter, node, op), lifter.within(scope):
        statements.mark(lifter, op, node)
        declarations.gather(lifter, node.specification, node.body)
        outside, lifter.frame.home = lifter.frame.home, op.body
        try:
            units.lift_parts(lifter, node.specification, node.body)
        finally:
            lifter.frame.home = outside


def _require_own(lifter: Lifter, selector: Expression) -> None:
    if isinstance(selector, Designator) and selector.has("coindexed"):
        lifter.refuse(selector.node, "coarray", "the data of another image cannot be given a name")


def name_for(lifter: Lifter, name: nodes.Name, selector: Expression) -> Variable:
    """Declares an associate name at the builder's position."""
    if not isinstance(selector, Designator | Computed | Constant) or selector.type.category is Category.BOZ:
        lifter.refuse(selector.node, "type", f"{selector.type} cannot be given a name")
    _require_own(lifter, selector)
    held = selector
    if not isinstance(selector, Designator) and not lifter.is_source:
        held = variables.hold(lifter, name.spelling, selector)
    variable = _named(lifter, name, selector, lambda: lifter.operand(held))
    if isinstance(selector, Designator) and selector.has("whole"):
        variable.lowers = selector.lowers
    elif isinstance(selector, Constant) and selector.lowers:
        variable.lowers = (None,) * selector.rank
    return variable


def _named(lifter: Lifter, name: nodes.Name, selector: Expression, locate: Callable[[], SSAValue]) -> Variable:
    variable = Variable(name)
    variable.type, variable.shape, variable.selector = selector.type, selector.shape, selector
    variable.form, variable.lowers = Form.ASSUMED_SHAPE, (1,) * selector.rank
    if isinstance(selector, Designator):
        variable.attributes = ("target",) * (selector.has("target") or selector.has("pointer"))
        variable.attributes += ("contiguous",) * selector.has("contiguous")
        variable.form = Form.ASSUMED_RANK if selector.has("assumed_rank") else Form.ASSUMED_SHAPE
    if selector.type.category is Category.UNKNOWN:
        variable.uncovered = UNSEEN
    place = lifter.places[variable] = lifter.builder.associate(name.spelling, locate)
    if lifter.is_source and isinstance(place.owner, prog.AssociateOp):
        prog.set_span(place.owner, (name.start, name.end))
    return variable


def associate(lifter: Lifter, node: nodes.Associate) -> None:
    if lifter.is_source:
        opaque.construct(lifter, node)
        return
    selectors = [lifter.expression(each.selector) for each in node.associations]
    with lifter.builder.scope() as op, statements.inside(lifter, node, op):
        scope = Scope(Kind.CONSTRUCT, lifter.scope)
        for each, selector in zip(node.associations, selectors, strict=True):
            if each.name.name in scope.names:
                lifter.refuse(each.name, "declaration", f"'{each.name.spelling}' is associated twice")
            scope.add(name_for(lifter, each.name, selector))
        with lifter.within(scope):
            statements.lift_all(lifter, node.body)


def associate_name(lifter: Lifter, node: nodes.SelectType | nodes.SelectRank) -> nodes.Name:
    name = node.associate or node.selector
    if not isinstance(name, nodes.Name):
        lifter.refuse(name, "syntax", "this selector needs a name, as in `select type (x => ...)`")
    return name


def _branch(lifter: Lifter, branch: nodes.Branch, declare: Callable[[], Variable]) -> None:
    with lifter.builder.scope(), lifter.within(Scope(Kind.CONSTRUCT, lifter.scope)):
        lifter.scope.add(declare())
        statements.lift_all(lifter, branch.body)


def guarded_type(lifter: Lifter, selector: Expression, guard: nodes.TypeGuard) -> Type:
    if guard.type is None:
        return selector.type
    kind = replace(type_specs.specified_type(lifter, guard.type)[0], is_polymorphic=not guard.exact)
    if not selector.type.accepts(kind) or (kind.is_polymorphic and kind.derived is None):
        lifter.refuse(guard.type, "type", f"{selector.type} can never be {kind}")
    return kind


def narrowed(lifter: Lifter, name: nodes.Name, selector: Designator, kind: Type) -> Variable:
    """Declares a name for the selector as a more exact type."""

    def locate() -> SSAValue:
        place = lifter.place(selector)
        content = prog.shaped_like(prog.content_of(place), lifter.ir_type(kind))
        return place if kind == selector.type else lifter.builder.value(prog.CastOp(place, content))

    variable = _named(lifter, name, replace(selector, type=kind), locate)
    variable.lowers = selector.lowers if selector.has("whole") else variable.lowers
    return variable


def select_type(lifter: Lifter, node: nodes.SelectType) -> None:
    name, selector = associate_name(lifter, node), lifter.expression(node.selector)
    if not selector.type.is_polymorphic:
        lifter.refuse(node.selector, "type", f"the selector must be polymorphic, not {selector.type}")
    _require_own(lifter, selector)
    types = {guard: guarded_type(lifter, selector, guard) for guard in node.branches}
    if lifter.is_source:
        opaque.construct(lifter, node)
        return
    builder = lifter.builder

    def test(guard: nodes.TypeGuard) -> SSAValue:
        actual = builder.inquire(prog.Inquiry.TYPE, lifter.place(held))
        wanted = builder.value(prog.TypeTableOp(lifter.ir_type(types[guard].declared)))
        return builder.apply("eq", actual, wanted) if guard.exact else builder.value(prog.ExtendsOp(actual, wanted))

    def precedence(guard: nodes.TypeGuard) -> tuple[bool, bool, int]:
        definition = types[guard].derived
        return guard.type is None, not guard.exact, -len(list(definition.lineage())) if definition else 0

    _refuse_repeats(lifter, {guard: (guard.type is None, guard.exact, str(types[guard])) for guard in node.branches})
    with builder.scope() as op, statements.inside(lifter, node, op):
        held = lifter.variable(name_for(lifter, made_name("selector", name), selector), name)
        choices = [
            branching.Choice(
                guard,
                partial(test, guard) if guard.type else None,
                partial(_branch, lifter, guard, partial(narrowed, lifter, name, held, types[guard])),
            )
            for guard in sorted(node.branches, key=precedence)
            if lifter.covers(types[guard])  # No value has any other type.
        ]
        branching.chain(lifter, choices)


def _refuse_repeats(lifter: Lifter, guards: Mapping[_Guard, object]) -> None:
    seen = set()
    for branch, guard in guards.items():
        if guard in seen:
            lifter.refuse(branch, "declaration", "an earlier branch has the same guard")
        seen.add(guard)


def select_rank(lifter: Lifter, node: nodes.SelectRank) -> None:
    name, selector = associate_name(lifter, node), lifter.expression(node.selector)
    if not isinstance(selector, Designator) or not selector.has("assumed_rank") or selector.root is None:
        lifter.refuse(node.selector, "rank", "the selector must be an assumed-rank array")
    for guard in node.branches:
        if isinstance(guard.rank, nodes.Star) or lifter.is_source:
            lifter.not_covered(guard, "`rank (*)`")
    ranks = {guard: lifter.integer_constant(guard.rank, "the rank") if guard.rank else None for guard in node.branches}
    _refuse_repeats(lifter, ranks)
    builder = lifter.builder

    def test(rank: int) -> SSAValue:
        return builder.apply("eq", builder.inquire(prog.Inquiry.RANK, lifter.place(selector)), rank)

    with builder.scope() as op, statements.inside(lifter, node, op):
        choices = [
            branching.Choice(
                guard,
                None if rank is None else partial(test, rank),
                partial(_branch, lifter, guard, partial(_with_rank, lifter, name, selector, rank, guard)),
            )
            for guard, rank in sorted(ranks.items(), key=lambda pair: pair[1] is None)
        ]
        branching.chain(lifter, choices)


def _with_rank(lifter: Lifter, name: nodes.Name, selector: Designator, rank: int | None, guard: nodes.Node) -> Variable:
    if rank is not None and not 0 <= rank <= prog.HIGHEST_RANK:
        lifter.refuse(guard, "rank", f"a rank is between 0 and {prog.HIGHEST_RANK}")
    assert selector.root is not None
    variable = Variable(name)
    variable.type, variable.attributes, variable.intent = selector.type, selector.root.attributes, selector.root.intent
    variable.shape = variable.lowers = (None,) * (rank or 0)
    variable.form = Form.ASSUMED_RANK if rank is None else Form.DEFERRED if variable.is_box else Form.ASSUMED_SHAPE
    content = representation.content_type(variable)
    lifter.places[variable] = lifter.builder.associate(
        name.spelling, lambda: lifter.builder.value(prog.CastOp(lifter.box(selector), content))
    )
    lifter.frame.own.add(variable)
    return variable
