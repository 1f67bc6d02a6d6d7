"""Whether the lanes of a loop need nothing from each other but what the vectoriser can hand on."""

from __future__ import annotations

from typing import cast

from xdsl.ir import SSAValue

from loopwright.analysis.carries import Carries, carries_of
from loopwright.analysis.polyhedral.dependences import Dependence, Kind, dependences_of
from loopwright.analysis.polyhedral.model import Loop, Nest


def relayed_by(nest: Nest, loop: Loop) -> Carries | None:
    if ("relayed", loop) not in nest.memo:
        carries = carries_of(loop.op, _private_variables(loop))
        inside = (
            each
            for each in dependences_of(nest).listed
            if loop in each.source.loops and loop in each.target.loops and each.level in (None, loop.depth)
        )
        nest.memo["relayed", loop] = carries if carries and all(_is_kept(each, carries) for each in inside) else None
    return cast(Carries | None, nest.memo["relayed", loop])


def _private_variables(loop: Loop) -> set[SSAValue]:
    """With those that are only accumulated, of which each lane has a share."""
    scalars = [each for statement in loop.statements for each in statement.references if each.array.is_scalar]
    shared = {each.array for each in scalars if each.scope is not loop and not (each.update and each.may_reorder)}
    return {each.array.root for each in scalars if each.array not in shared}


def _is_kept(dependence: Dependence, carries: Carries) -> bool:
    if dependence.references is None or dependence.kind is Kind.UNKNOWN:
        return False
    source, target = dependence.references
    if source.array is not target.array:
        return False
    if source.array.is_scalar:
        return all(each.access.place is source.array.root for each in (source, target))
    if not source.writes:
        return (source.statement.index, source.order) < (target.statement.index, target.order)
    carry = next((each for each in carries.written if source.access.op in each.stores), None)
    if carry is None:
        return False
    return target.access.op in ([*carry.loads, *carry.stores] if dependence.level is None else carry.trailing)
