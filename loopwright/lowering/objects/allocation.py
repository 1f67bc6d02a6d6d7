"""`allocate` and `deallocate` with all their options, as the plain ones and what surrounds them."""

from __future__ import annotations

from contextlib import ExitStack

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.objects import lifetimes
from loopwright.lowering.objects.assignment import fill, source_of
from loopwright.lowering.objects.building import ObjectBuilder, rank_of

_CORE_OPTIONS = ("element_size", "type", "stat")


def _explain(b: ObjectBuilder, errmsg: SSAValue, text: str) -> None:
    b.add(prog.AssignOp(b.literal(text.encode()), errmsg))


def _check_shape(b: ObjectBuilder, target: SSAValue, source: SSAValue) -> None:
    for dimension in range(rank_of(source)):
        extents = [b.inquire(prog.Inquiry.EXTENT, place, dimension) for place in (target, source)]
        with b.when(b.apply("ne", *extents)):
            b.add(
                prog.FailOp(
                    f"dimension {dimension + 1} is allocated with extent {{}}, but its source has {{}}", extents
                )
            )


def is_plain(b: ObjectBuilder, op: prog.AllocateOp | prog.DeallocateOp) -> bool:
    content = prog.content_of(op.box)
    assert isinstance(content, prog.BoxType)
    needs_more = b.catalogue.needs_beginning if isinstance(op, prog.AllocateOp) else b.catalogue.needs_ending
    return op.named.keys() <= set(_CORE_OPTIONS) and (op.has("raw") or not needs_more(content.target))


def allocate(b: ObjectBuilder, op: prog.AllocateOp) -> None:
    named, bounds = op.named, list(op.bounds)
    options = {key: value for key, value in named.items() if key in _CORE_OPTIONS}
    given = named.get("source") or named.get("mold")
    model = given and source_of(given)
    if model is not None:
        options = lifetimes.options_like(b, op.box, model) | options
        bounds = bounds or b.bounds_of(model)
    b.add(prog.AllocateOp(op.box, bounds, options, ["raw"]))
    with ExitStack() as on_success:
        if "stat" in named:
            choice = on_success.enter_context(b.when(b.apply("eq", b.load(named["stat"]), 0)))
        if model is not None and "source" in named:
            _check_shape(b, b.target(op.box), model)
            fill(b, b.target(op.box), model)
        elif not op.has("raw"):
            lifetimes.begin(b, b.target(op.box))
    if "stat" in named and "errmsg" in named:
        with b.otherwise(choice):
            _explain(b, named["errmsg"], "Allocation would exceed memory limit")
            if isinstance(prog.content_of(op.box), prog.AllocatableType):
                with b.when(b.inquire(prog.Inquiry.ALLOCATED, op.box)):
                    _explain(b, named["errmsg"], "Attempt to allocate an allocated object")


def deallocate(b: ObjectBuilder, op: prog.DeallocateOp) -> None:
    named = op.named
    if not op.has("raw"):
        lifetimes.end_target(b, op.box)
    options = {key: value for key, value in named.items() if key in _CORE_OPTIONS}
    b.add(prog.DeallocateOp(op.box, options=options, flags=dict.fromkeys([*op.words_of("flags"), "raw"])))
    if "stat" in named and "errmsg" in named:
        with b.when(b.apply("ne", b.load(named["stat"]), 0)):
            _explain(b, named["errmsg"], "Attempt to deallocate an unallocated object")
