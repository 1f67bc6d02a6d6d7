"""`do concurrent`, `forall` and `where`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import TYPE_CHECKING

from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import datatypes, entities, loops, statements, type_specs, variables
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.scratch import loops_without_scratch
from loopwright.frontends.fortran.semantics.symbols import Form, Variable
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes, spans

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def _counters(lifter: Lifter, header: nodes.ConcurrentHeader) -> dict[Variable, list[Expression]]:
    kind = type_specs.specified_type(lifter, header.type)[0] if header.type else None
    counters = [loops.fresh_counter(lifter, each.counter, kind) for each in header.ranges]
    names = [each.name for each in counters]
    for each in header.ranges:
        if names.count(each.counter.name) > 1:
            lifter.refuse(each.counter, "declaration", f"'{each.counter.spelling}' counts twice")
        for name in (name for part in (each.first, each.last, each.step) if part for name in values_read(part)):
            if name.name in names:
                lifter.refuse(name, "declaration", f"the bounds cannot use '{name.spelling}', a counter of this header")
    return {
        counter: loops.bounds_of(lifter, each, counter.type)
        for counter, each in zip(counters, header.ranges, strict=True)
    }


@contextmanager
def _scope_of(lifter: Lifter, counters: Sequence[Variable], what: str) -> Iterator[None]:
    scope = Scope(Kind.CONSTRUCT, lifter.scope)
    for counter in counters:
        scope.add(counter)
    outside, lifter.frame.concurrent = lifter.frame.concurrent, what
    try:
        with lifter.within(scope), loops.protecting(lifter, counters):
            yield
    finally:
        lifter.frame.concurrent = outside


def _declare_unwritten(lifter: Lifter, variable: Variable) -> None:
    """No declaration in the source stands for this variable."""
    op = variables.declare(lifter, variable).owner
    assert isinstance(op, prog.VariableOp)
    op.attributes.pop("span", None)


def do_concurrent(lifter: Lifter, node: nodes.DoConcurrent) -> None:
    builder, counters = lifter.builder, _counters(lifter, node.header)
    reduces = any(each.kind == "reduce" for each in node.localities)
    with builder.scope() as outermost, ExitStack() as nest:
        for counter, written in list(zip(counters, node.header.ranges, strict=True))[1:]:
            if _may_change(written, node):
                counters[counter] = [
                    bound if isinstance(bound, Constant) else variables.hold(lifter, "bound", bound)
                    for bound in counters[counter]
                ]
        for counter in counters:
            _declare_unwritten(lifter, counter)
        ops = [nest.enter_context(loops.counting(lifter, lifter.places[each], counters[each])) for each in counters]
        nest.enter_context(_scope_of(lifter, list(counters), "`do concurrent`"))
        if node.header.mask:
            mask = lifter.scalar(node.header.mask, Category.LOGICAL, "the mask")
            nest.enter_context(builder.if_(lambda: lifter.value(mask)))
        for locality in node.localities:
            for name in locality.names:
                _localise(lifter, name, locality.kind)
        loops.body(lifter, node, ops[-1])
        shared = [lifter.expression(name) for each in node.localities if each.kind == "shared" for name in each.names]
        places = [lifter.places.get(each.root) for each in shared if isinstance(each, Designator) and each.root]
    for op in ops if reduces else loops_without_scratch(ops, [root_of(each) for each in places if each]):
        op.add_flags("reassociate" if reduces else "independent")
    if lifter.is_source:
        prog.seal(outermost, spans.extent(node))


def values_read(node: nodes.Node) -> Iterator[nodes.Name]:
    """The names in an expression, but for components and arrays that are only asked for their bounds."""
    parts = list(nodes.children(node))
    match node:
        case nodes.Name():
            yield node
        case nodes.Component():
            parts = [node.base]
        case nodes.Apply(nodes.Name("size" | "lbound" | "ubound"), [nodes.Name(), *others]):
            parts = list(others)
    for part in parts:
        yield from values_read(part)


def _may_change(bounds: nodes.IndexRange, loop: nodes.DoConcurrent) -> bool:
    """Inner bounds are computed again for each outer iteration, which is right only if the body leaves them alone."""
    read = {name.name for part in (bounds.first, bounds.last, bounds.step) if part for name in values_read(part)}
    for statement in (each for item in loop.body for each in nodes.walk(item)):
        changed = [statement.target] if isinstance(statement, nodes.Assignment) else []
        changed += statement.arguments if isinstance(statement, nodes.Call) else []
        if any(name and name.name in read for name in map(entities.root_of, changed)):
            return True
    return False


def _localise(lifter: Lifter, name: nodes.Name, locality: str) -> None:
    outer = lifter.expression(name)
    if not isinstance(outer, Designator) or outer.root is None:
        lifter.refuse(name, "type", f"'{name.spelling}' is not a variable")
    if locality not in ("local", "local_init"):
        return
    if outer.coarray:
        lifter.refuse(name, "coarray", f"'{name.spelling}' is a coarray, and cannot be local")
    if outer.has("allocatable") or outer.has("assumed_size") or outer.type.is_polymorphic:
        lifter.refuse(
            name, "type", f"'{name.spelling}' cannot be local: it is allocatable, polymorphic or assumed-size"
        )
    local = copy(outer.root)
    local.node, local.static, local.intent, local.selector = name, None, None, None
    local.attributes = tuple(each for each in outer.root.attributes if each in ("pointer", "target", "contiguous"))
    if not local.is_box:
        local.form = Form.EXPLICIT
        local.bounds, local.length = variables.inquired_bounds(lifter, outer)
    _declare_unwritten(lifter, local)
    lifter.scope.add(local)
    if locality == "local_init":
        with lifter.builder.statement():
            if local.is_box:
                lifter.builder.add(prog.PointOp(lifter.places[local], options={"target": lifter.place(outer)}))
            else:
                lifter.assign(lifter.variable(local, name), outer)


def _require_assignments(lifter: Lifter, items: Sequence[nodes.Item], allowed: tuple[type[nodes.Item], ...]) -> None:
    for item in items:
        if isinstance(item, nodes.Executable) and not isinstance(item, (nodes.Assignment, nodes.Where, *allowed)):
            lifter.refuse(item, "syntax", "only assignments may stand in `where` and `forall`")


def forall(lifter: Lifter, node: nodes.Forall) -> None:
    builder, counters = lifter.builder, _counters(lifter, node.header)
    _require_assignments(lifter, node.body, (nodes.Forall, nodes.PointerAssignment))
    is_nested = any(isinstance(around.node, nodes.Forall) for around in lifter.frame.constructs)
    with ExitStack() as scopes:
        if not lifter.is_source and not is_nested:
            lifter.frame.forall_scope = scopes.enter_context(builder.scope()).body
        # The body of a `forall` holds only statements, so the outermost one declares the counters of all.
        home = lifter.frame.op.body if lifter.is_source else lifter.frame.forall_scope
        assert home is not None
        places = [variables.declare_at_start(lifter, counter, home) for counter in counters]
        op = builder.add(prog.ForallOp(places))
        statements.mark(lifter, op, node)
        builder.fill(op.bounds, lambda: [lifter.value(bound) for bounds in counters.values() for bound in bounds])
        scopes.enter_context(_scope_of(lifter, list(counters), "`forall`"))
        if node.header.mask:
            mask = lifter.scalar(node.header.mask, Category.LOGICAL, "the mask")
            builder.fill(op.mask, lambda: [lifter.value(mask)])
        with builder.inside(op.body):
            lifter.frame.constructs.append(statements.Around(node, op, op))
            scopes.callback(lifter.frame.constructs.pop)
            statements.lift_all(lifter, node.body)


def where(lifter: Lifter, node: nodes.Where) -> None:
    builder, masks = lifter.builder, lifter.frame.masks
    parts: list[tuple[nodes.Where | nodes.ElseWhere, int | None]] = [(node, None)]
    parts += [(branch, index) for index, branch in enumerate(node.branches)]
    with ExitStack() as chain:
        for part, index in parts:
            _require_assignments(lifter, part.body, ())
            if part.mask is None:
                statements.lift_all(lifter, part.body)
                continue
            mask = lifter.expression(part.mask)
            lifter.expect(mask, Category.LOGICAL, rank=masks[-1].rank if masks else mask.rank or 1, what="the mask")
            masks.append(Expression(mask.node, datatypes.LOGICAL, lifter.conform(mask.node, mask, *masks[-1:])))
            chain.callback(masks.pop)
            builder.location = lifter.location(part)
            op = builder.add(prog.WhereOp())
            statements.mark(lifter, op, node, index)
            with builder.inside(op.mask):
                builder.add(prog.YieldOp(lifter.value(mask)))
            with builder.inside(op.then):
                statements.lift_all(lifter, part.body)
            chain.enter_context(builder.inside(op.otherwise))
