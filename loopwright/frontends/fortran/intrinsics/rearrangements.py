"""Functions that move, repeat or choose elements without changing them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain, cycle, islice
from typing import Any

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call, size_of
from loopwright.frontends.fortran.intrinsics.inquiries import element_size
from loopwright.frontends.fortran.intrinsics.positions import Position, element_at, inserted, positions, without
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics import constants, laziness
from loopwright.frontends.fortran.semantics.datatypes import Category, character
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Expression, Shape


def _tabulated(call: Call, shape: Shape, element: Callable[[Position], Any]) -> Expression:
    """An array of the first argument's type; `element` gives the elements of a constant one."""
    if call.can_fold(shape):
        return Constant(call.node, call.first.type, shape, tuple(map(element, positions(shape))))
    return call.as_written(call.first.type, shape)


def _check_lengths(call: Call, *names: str) -> None:
    length = call.first.type.length
    for name in names:
        if (other := call.get(name)) and None not in (length, other.type.length) and other.type.length != length:
            call.refuse(name, f"have length {length}, not {other.type.length}")


@function("merge", "tsource:* fsource:=tsource mask:l")
def _merge(call: Call) -> Expression:
    _check_lengths(call, "fsource")
    kind = call.first.type if call.first.type.length is not None else call["fsource"].type
    shape = call.lifter.conform(call.node, *call.data)
    if call.can_fold(shape):
        return _tabulated(
            call, shape, lambda at: element_at(call["tsource" if element_at(call["mask"], at) else "fsource"], at)
        )

    def build() -> SSAValue:
        builder, lifter = call.builder, call.lifter
        if shape or lifter.is_source:
            one, other, mask = map(lifter.value, call.data)
            return builder.apply("select", mask, one, other, kind=lifter.value_type(kind, shape))
        if_true, if_false = (partial(lifter.value, call[name]) for name in ("tsource", "fsource"))
        return laziness.chosen(builder, lifter.value(call["mask"]), if_true, if_false, lifter.value_type(kind, shape))

    return Computed(call.node, kind, shape, build)


@function("transpose", "matrix:*2")
def _transpose(call: Call) -> Expression:
    return _tabulated(call, call.first.shape[::-1], lambda at: element_at(call.first, at[::-1]))


@function("spread", "source:* dim:i0 ncopies:i0")
def _spread(call: Call) -> Expression:
    source, copies = call.first, call.known("ncopies")
    if source.rank == prog.HIGHEST_RANK:
        call.refuse("source", f"be of a rank below {prog.HIGHEST_RANK}")
    dimension = call.dimension(source.rank + 1)
    if dimension is None:
        return call.as_written(source.type, (None,) * (source.rank + 1))
    shape = inserted(source.shape, dimension, None if copies is None else max(copies, 0))
    return _tabulated(call, shape, lambda at: element_at(source, without(at, dimension)))


@function("reshape", "source:*+ shape:i1 pad?:=source+ order?:i1")
def _reshape(call: Call) -> Expression:
    rank, order = call["shape"].shape[0], call.get("order")
    if rank is None or not 1 <= rank <= prog.HIGHEST_RANK:
        call.refuse("shape", f"have a constant size from 1 to {prog.HIGHEST_RANK}")
    call.check_range("shape", 0)
    _check_lengths(call, "pad")
    if order and (order.shape[0] not in (None, rank) or _is_no_permutation(order)):
        call.refuse("order", f"be a permutation of 1 to {rank}")
    shape: Shape = tuple(call.elements("shape")) if isinstance(call["shape"], Constant) else (None,) * rank
    needed, given = size_of(shape), size_of(call.first.shape)
    if (
        needed is not None
        and given is not None
        and given < needed
        and not (call.get("pad") and size_of(call["pad"].shape) != 0)
    ):
        call.refuse("source", f"have at least {needed} elements, not {given}")
    if not call.can_fold(shape):
        return call.as_written(call.first.type, shape)
    axes = [each - 1 for each in call.elements("order")] if order else range(rank)
    elements = islice(chain(call.elements("source"), cycle(call.elements("pad") if call.get("pad") else ())), needed)
    filled = Constant(call.node, call.first.type, tuple(shape[axis] for axis in axes), tuple(elements))
    return _tabulated(call, shape, lambda at: element_at(filled, [at[axis] for axis in axes])) if order else filled


def _is_no_permutation(order: Expression) -> bool:
    return isinstance(order, Constant) and set(order.elements) != set(range(1, len(order.elements) + 1))


@function("cshift", "array:*+ shift:i dim?:i0")
@function("eoshift", "array:*+ shift:i boundary?:=array dim?:i0")
def _shift(call: Call) -> Expression:
    array, dimension = call.first, call.dimension(call.first.rank, default=1)
    _check_lengths(call, "boundary")
    for name in ("shift", "boundary"):
        if (given := call.get(name)) and given.rank:
            if given.rank != array.rank - 1:
                call.refuse(name, f"be a scalar or of rank {array.rank - 1}" if array.rank > 1 else "be a scalar")
            if dimension is not None:
                call.lifter.conform(
                    given.node, given, Expression(array.node, array.type, without(array.shape, dimension))
                )
    if call.name == "eoshift" and not call.get("boundary") and array.type.derived:
        call.invocation.refuse("'eoshift' of a derived type needs its argument 'boundary'")

    def element(at: Position) -> Any:
        assert dimension is not None
        rest, extent = without(at, dimension), array.shape[dimension] or 0
        index = at[dimension] + element_at(call["shift"], rest)
        if call.name == "cshift" or 0 <= index < extent:
            return element_at(array, inserted(rest, dimension, index % extent))
        if call.get("boundary"):
            return element_at(call["boundary"], rest)
        model = call.elements("array")[0]
        return b" " * len(model) if isinstance(model, bytes) else type(model)()

    return _tabulated(call, array.shape, element)


@function("pack", "array:*+ mask:l vector?:=array1")
def _pack(call: Call) -> Expression:
    array, vector = call.first, call.get("vector")
    call.lifter.conform(call.node, array, call["mask"])
    _check_lengths(call, "vector")
    if not call.can_fold():
        return call.as_written(array.type, vector.shape if vector else (None,))
    chosen = [element_at(array, at) for at in positions(array.shape) if element_at(call["mask"], at)]
    if vector and len(call.elements("vector")) < len(chosen):
        call.refuse("vector", f"have at least {len(chosen)} elements")
    chosen += call.elements("vector")[len(chosen) :] if vector else ()
    return Constant(call.node, array.type, (len(chosen),), tuple(chosen))


@function("unpack", "vector:*1 mask:l+ field:=vector")
def _unpack(call: Call) -> Expression:
    shape = call.lifter.conform(call.node, call["mask"], call["field"])
    _check_lengths(call, "field")
    if not call.can_fold(shape):
        return call.as_written(call.first.type, shape)
    if len(call.elements("vector")) < sum(call.elements("mask")):
        call.refuse("vector", f"have at least {sum(call.elements('mask'))} elements")
    supply = iter(call.elements("vector"))
    return _tabulated(
        call, shape, lambda at: next(supply) if element_at(call["mask"], at) else element_at(call["field"], at)
    )


@function("transfer", "source:* mold:* size?:i0")
def _transfer(call: Call) -> Expression:
    source, mold, lifter = call.first, call["mold"], call.lifter
    call.check_range("size", 0)
    kind = character(mold.type.length) if mold.type.category is Category.CHARACTER else mold.type.declared
    given, each, count = element_size(call, source), element_size(call, mold), size_of(source.shape)
    shape: Shape = (call.known("size"),) if call.get("size") else (None,) * min(mold.rank, 1)
    if mold.rank and not call.get("size") and isinstance(given, int) and isinstance(each, int) and count is not None:
        shape = (-(-given * count // each) if each else 0,)
    if isinstance(source, Constant) and isinstance(each, int) and (total := size_of(shape)) is not None:
        content = constants.encode(source).ljust(each * total, b"\0")[: each * total]
        folded = constants.decode(call.node, kind, shape, content)
        if lifter.wants_constant or lifter.is_source or kind.derived or constants.encode(folded) == content:
            folded.encoded = None if kind.derived else content  # Logicals and NaNs do not keep all their bits.
            return folded
    if lifter.is_source:
        return call.as_written(kind, shape)

    def build() -> SSAValue:
        builder, stored, result = call.builder, lifter.stored(source), lifter.ir_type(kind, shape)
        if given == each and all(isinstance(one, IntegerType | AnyFloat) for one in (stored.type, result)):
            return builder.apply("paren" if stored.type == result else "bitcast", stored, kind=result)
        operands = {"source": stored, "length": builder.constant(each) if isinstance(each, int) else each()}
        operands |= {"size": lifter.index(call["size"])} if call.get("size") else {}
        return builder.value(prog.IntrinsicOp("transfer", operands, result))

    return Computed(call.node, kind, shape, build, is_stored=True)
