"""`allocate` and `deallocate`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants, datatypes, designators, statements, type_specs, variables
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import may_be_finalised
from loopwright.frontends.fortran.semantics.typed import Computed, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Options = dict[str, Expression]


def allocate(lifter: Lifter, node: nodes.Allocate) -> None:
    options = _options(lifter, node.options, ("stat", "errmsg", "source", "mold"))
    models = [key for key in ("source", "mold") if key in options]
    if len(models) + (node.type is not None) > 1:
        lifter.refuse(node, "syntax", "give only one of a type, source= and mold=")
    if "source" in options and (copied := options["source"].type.derived) and copied.is_parallel:
        lifter.refuse(
            options["source"].node, "coarray", "a value that has a coarray, a lock or an event cannot be copied"
        )
    with ExitStack() as scopes:
        is_repeated = len(node.objects) > 1 and not lifter.is_source
        if models and is_repeated and isinstance(options[models[0]], Computed):
            lifter.builder.location = lifter.location(node)
            scopes.enter_context(lifter.builder.scope())
            options[models[0]] = variables.hold(lifter, models[0], options[models[0]])
        _in_turn(lifter, node, [partial(_allocate, lifter, node, each, options) for each in node.objects], options)
        if any(isinstance(each, nodes.Coindexed) for each in node.objects):
            statements.hook("coarrays.allocation:finish_allocation")(lifter, options)


def deallocate(lifter: Lifter, node: nodes.Deallocate) -> None:
    options = _options(lifter, node.options, ("stat", "errmsg"))

    def release(written: nodes.Expression) -> Operation:
        box = _object(lifter, written)
        if lifter.is_source and may_be_finalised(box.type):
            lifter.builder.add(prog.EffectOp("unknown", "a final subroutine"))
        return prog.DeallocateOp(lifter.box(box), options=_reports(lifter, options))

    _in_turn(lifter, node, [partial(release, each) for each in node.objects], options)


def _options(lifter: Lifter, written: list[nodes.Keyword], allowed: tuple[str, ...]) -> _Options:
    options: _Options = {}
    for option in written:
        if option.name not in allowed or option.name in options:
            lifter.refuse(option, "syntax", f"{option.name}= is repeated, or has no meaning here")
        options[option.name] = lifter.expression(option.value)
    for key, category in (("stat", Category.INTEGER), ("errmsg", Category.CHARACTER)):
        if key in options:
            lifter.definable(lifter.expect(options[key], category, what=f"{key}="))
    return options


def _reports(lifter: Lifter, options: _Options) -> dict[str, SSAValue]:
    return {key: lifter.place(options[key]) for key in ("stat", "errmsg") if key in options}


def _in_turn(
    lifter: Lifter, node: nodes.Allocate | nodes.Deallocate, steps: Sequence[Callable[[], Operation]], options: _Options
) -> None:
    builder, is_allocation = lifter.builder, isinstance(node, nodes.Allocate)
    if lifter.is_source and not any(_is_coarray(lifter, each, is_allocation) for each in node.objects):
        with lifter.statement(node):
            for written, step in zip(node.objects, steps, strict=True):
                prog.set_span(builder.add(step()), (written.start, written.end))
        return
    for index, step in enumerate(steps):
        with ExitStack() as guards:
            if index and "stat" in options:  # A later success must not hide a failure.
                guards.enter_context(builder.if_(lambda: builder.apply("eq", lifter.value(options["stat"]), 0)))
            box = _object(lifter, _allocated_part(node.objects[index]) if is_allocation else node.objects[index])
            if box.coarray and not is_allocation:
                builder.location = lifter.location(node)
                statements.hook("coarrays.allocation:deallocate")(lifter, box, options)
                continue
            with lifter.statement(node):
                builder.add(step())
            if box.coarray or isinstance(node.objects[index], nodes.Coindexed):
                statements.hook("coarrays.allocation:share")(lifter, box, node.objects[index], options)


def _is_coarray(lifter: Lifter, written: nodes.Expression, is_allocation: bool) -> bool:
    box = _object(lifter, _allocated_part(written) if is_allocation else written)
    return box.coarray is not None or isinstance(written, nodes.Coindexed)


def _allocated_part(written: nodes.Expression) -> nodes.Expression:
    """The object without its bounds and cobounds."""
    written = written.base if isinstance(written, nodes.Coindexed) else written
    return written.base if isinstance(written, nodes.Apply) else written


def _object(lifter: Lifter, written: nodes.Expression) -> Designator:
    found = lifter.expression(written)
    if not isinstance(found, Designator) or not found.is_box:
        lifter.refuse(written, "type", f"'{lifter.text(written)}' is not an allocatable or a pointer")
    if found.has("coindexed"):
        lifter.refuse(written, "coarray", "only its own image can allocate or deallocate this")
    return lifter.definable(found, association=True)


def _allocate(lifter: Lifter, node: nodes.Allocate, written: nodes.Expression, options: _Options) -> Operation:
    shaped = written.base if isinstance(written, nodes.Coindexed) else written
    extents = shaped.arguments if isinstance(shaped, nodes.Apply) else []
    box = _object(lifter, _allocated_part(written))
    key = "source" if "source" in options else "mold"
    model = options.get(key)
    if len(extents) != box.rank and (extents or model is None or model.rank != box.rank):
        lifter.refuse(written, "rank", f"this array has rank {box.rank}, but is given {len(extents)} bounds")
    bounds = [lifter.index(bound) for extent in extents for bound in _bounds(lifter, extent)]
    named: dict[str, SSAValue] = {}
    if model is not None:
        named[key] = _model(lifter, box, model)
    elif node.type is not None:
        named = _chosen_type(lifter, box, *type_specs.specified_type(lifter, node.type), node.type)
    else:
        _require_complete_type(lifter, box)
    if box.length:
        named["element_size"] = lifter.value(box.length)
    return prog.AllocateOp(lifter.box(box), bounds, named | _reports(lifter, options))


def _bounds(lifter: Lifter, extent: nodes.Expression) -> list[Expression]:
    if not isinstance(extent, nodes.Range):
        one = constants.constant(nodes.Node(), datatypes.INDEX, 1)
        return [one, designators.whole_number(lifter, extent, "a bound")]
    if extent.lower is None or extent.upper is None or extent.stride:
        lifter.refuse(extent, "syntax", "expected `upper` or `lower:upper`")
    return [designators.whole_number(lifter, bound, "a bound") for bound in (extent.lower, extent.upper)]


def _model(lifter: Lifter, box: Designator, model: Expression) -> SSAValue:
    if not box.type.accepts(model.type):
        lifter.refuse(model.node, "type", f"cannot allocate {box.type} from {model.type}")
    if model.shape:
        lifter.expect(model, rank=box.rank, what="the source or mold")
    if model.type.is_polymorphic and not box.type.is_polymorphic:
        return designators.declared_place(lifter, designators.in_memory(lifter, model))
    return lifter.operand(model)


def _chosen_type(
    lifter: Lifter, box: Designator, kind: Type, length: Expression | None, written: nodes.TypeSpec
) -> dict[str, SSAValue]:
    if not box.type.accepts(kind) or (kind.derived and "abstract" in kind.derived.attributes):
        lifter.refuse(written, "type", f"cannot allocate {box.type} as {kind}")
    lifter.require_covered(written, kind)
    is_string = kind.category is Category.CHARACTER
    if not box.type.is_polymorphic and not (is_string and box.type.length is None):
        return {}
    if isinstance(written.length, nodes.Star):
        return {}
    builder = lifter.builder
    size = builder.apply("max", lifter.index(length), 0) if length else builder.constant(constants.element_size(kind))
    if not box.type.is_polymorphic:
        return {"element_size": size}
    table = prog.TypeTableOp(lifter.ir_type(datatypes.character(None) if is_string else kind))
    return {"element_size": size, "type": builder.value(table)}


def _require_complete_type(lifter: Lifter, box: Designator) -> None:
    kind = box.type
    is_abstract = kind.derived is not None and "abstract" in kind.derived.attributes
    if kind.category is Category.UNLIMITED or is_abstract or box.has("deferred_length"):
        lifter.refuse(box.node, "type", "this allocation needs a type, source= or mold=")
