"""Moves lanes between machine vectors."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, i1, i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Code, Index
from loopwright.lowering.standard.creation import Properties, number_list
from loopwright.lowering.standard.forms import INDEX, Parts, lanes_in, vector_type


def _position(code: Code, lane: Index) -> tuple[Parts, Properties]:
    if isinstance(lane, int):
        return (), {"static_position": number_list(lane, kind=i64)}
    computed = number_list(DYNAMIC_INDEX, kind=i64)
    return (code.pure("arith.index_cast", (lane,), INDEX),), {"static_position": computed}


def extract(code: Code, source: SSAValue, lane: Index) -> SSAValue:
    operands, properties = _position(code, lane)
    return code.pure("vector.extract", (source, *operands), prog.lane_of(source.type), properties)


def insert(code: Code, target: SSAValue, value: SSAValue, lane: Index) -> SSAValue:
    operands, properties = _position(code, lane)
    return code.pure("vector.insert", (value, target, *operands), target.type, properties)


def from_lanes(code: Code, values: Sequence[SSAValue]) -> SSAValue:
    result = code.constant(0, vector_type(values[0].type, len(values)))
    for lane, value in enumerate(values):
        result = insert(code, result, value, lane)
    return result


def all_lanes(code: Code, condition: SSAValue) -> SSAValue:
    """A scalar is one lane."""
    return code.intrinsic("vector.reduce.and", (condition,), i1).results[0] if lanes_in(condition.type) else condition


def _shuffle(code: Code, left: SSAValue, right: SSAValue, order: Sequence[int]) -> SSAValue:
    if list(order) == list(range(lanes_in(left.type))):
        return left
    kind = vector_type(prog.lane_of(left.type), len(order))
    return code.pure("vector.shuffle", (left, right), kind, {"mask": number_list(*order, kind=i64)})


def gather_lanes(code: Code, sources: Sequence[SSAValue], order: Sequence[int]) -> SSAValue:
    """The lanes that `order` lists, counted through all the sources, which have one type."""
    width = lanes_in(sources[0].type)
    first, *others = dict.fromkeys(lane // width for lane in order)
    second = others.pop(0) if others else first
    shifts = {second: width, first: 0}
    result = _shuffle(code, sources[first], sources[second], [shifts.get(at // width, 0) + at % width for at in order])
    for part in others:
        placed = _shuffle(code, sources[part], sources[part], [lane % width for lane in order])
        result = _shuffle(code, result, placed, [k + len(order) * (at // width == part) for k, at in enumerate(order)])
    return result
