"""Finds the scalars and work arrays of which each iteration of a loop could have its own."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

import islpy as isl

from loopwright.analysis.liveness import Fate, fate_of, is_live_out, is_read_later
from loopwright.analysis.places import has_flag, is_exposed, path_of
from loopwright.analysis.polyhedral.conflicts import conflicts
from loopwright.analysis.polyhedral.dependences import can_tell_apart, may_meet
from loopwright.analysis.polyhedral.expressions import at_least
from loopwright.analysis.polyhedral.model import Array, Loop, Nest, Reference
from loopwright.analysis.polyhedral.sets import names, set_of
from loopwright.dialects import prog


def find_scopes(nest: Nest) -> None:
    """Sets the `scope` of references."""
    has_blind_spots = any(each.effects.reads_exposed or each.effects.has("unknown") for each in nest.statements)
    roots = defaultdict(list)
    for array in nest.arrays:
        roots[path_of(array.root).root].append(array)
    for root, arrays in roots.items():
        declared_in = declaring_loop(nest, arrays[0])
        for reference in (each for array in arrays for each in array.references if not array.is_opaque):
            reference.scope = declared_in
        array = arrays[0]
        if len(arrays) > 1 or not array.is_written or array.is_opaque or array.root is not root:
            continue
        if has_flag(root, "volatile") or (is_exposed(root) and (has_blind_spots or _has_other_names(nest, array))):
            continue
        scopes = _scalar_scopes(nest, array) if array.is_scalar else _array_scopes(nest, array)
        if _can_finish(nest, array, scopes):
            for reference, scope in scopes.items():
                if scope is not None and (declared_in is None or scope.depth > declared_in.depth):
                    reference.scope = scope


def declaring_loop(nest: Nest, array: Array) -> Loop | None:
    declaration = array.root.owner
    if declaration not in nest.invariants.inner or not isinstance(declaration, prog.VariableOp):
        return None
    loops = [loop for loop in array.references[0].statement.loops if loop.op.is_ancestor(declaration)]
    return loops[-1] if loops and declaration.storage.data == prog.Storage.LOCAL else None


def outlives(nest: Nest, array: Array) -> bool:
    return is_live_out(array.root, nest.ops[-1])


def _has_other_names(nest: Nest, array: Array) -> bool:
    """Those would still reach the original. A callee may name the variable itself."""
    others = (each for each in nest.arrays if each is not array and may_meet(array, each))
    is_passed = any(isinstance(each.access.op, prog.CallOp) for each in array.references)
    return is_passed or not all(can_tell_apart(nest, array, each) for each in others)


def _can_finish(nest: Nest, array: Array, scopes: dict[Reference, Loop | None]) -> bool:
    """A variable that is read afterwards must get the last value that is written, so that write must be known."""
    if not any(scopes.values()):
        return False
    writes = [each for each in array.references if each.writes]
    is_known = all(scopes.values()) and all(each.is_certain and each.depth == each.statement.depth for each in writes)
    return is_known or not outlives(nest, array)


def _scalar_scopes(nest: Nest, array: Array) -> dict[Reference, Loop | None]:
    variable = array.root

    @cache
    def is_scope(loop: Loop) -> bool:
        is_fresh = fate_of(variable, loop.op.body.block.ops) is not Fate.READ
        return is_fresh and not is_read_later(variable, loop.op, nest.ops[-1])

    if not isinstance(variable.owner, prog.VariableOp) or isinstance(prog.content_of(variable), prog.BoxType):
        return {}
    return {each: next(filter(is_scope, reversed(each.statement.loops)), None) for each in array.references}


def _array_scopes(nest: Nest, array: Array) -> dict[Reference, Loop | None]:
    """All references must be in scopes, or one outside them might read what they wrote."""
    is_plain = len(array.steps) == 1 or (len(array.steps) == 2 and isinstance(array.steps[0], prog.DerefOp))
    if not is_plain or not isinstance(array.steps[-1], int) or not isinstance(array.root.owner, prog.VariableOp):
        return {}
    if not array.references[0].writes or array.is_packed or not all(map(is_subscripted, array.references)):
        return {}
    scopes: dict[Reference, Loop | None] = {}
    for reference in array.references:
        for loop in () if reference in scopes else reversed(reference.statement.loops):
            inside = [each for each in array.references if loop in each.statement.loops]
            if _is_work_array(inside, loop):
                scopes.update(dict.fromkeys(inside, loop))
                break
        if reference not in scopes:
            return {}
    return scopes


def is_subscripted(reference: Reference) -> bool:
    is_simple = isinstance(reference.access.op, prog.LoadOp | prog.StoreOp | prog.AssignOp)
    op = reference.access.place.owner
    return is_simple and isinstance(op, prog.ElementOp) and None not in reference.subscripts and reference.is_exact


def valid_instances(read: Reference) -> isl.Set:
    """Without those below the start of a local vector, such as `t[n - 1]` after a loop that did not run."""
    variable, domain = read.array.root.owner, read.domain
    if (
        isinstance(variable, prog.VariableOp)
        and variable.storage.data == prog.Storage.LOCAL
        and read.array.steps == (1,)
    ):
        lower = prog.integer_value(variable.bound_values[0]) if variable.bound_values else None
        if lower is not None and len(read.subscripts) == 1 and read.subscripts[0] is not None:
            domain &= at_least(read.subscripts[0], lower)
    return set_of(names("c", read.depth), domain)


def _is_work_array(references: list[Reference], loop: Loop) -> bool:
    """Whether iterations of the loop reuse the same elements, and each reads only what it has written."""
    reads, writes = [each for each in references if not each.writes], [each for each in references if each.writes]
    if not reads or any(loop.depth in each.counters for write in writes for each in write.subscripts if each):
        return False
    for read in reads:
        exposed = valid_instances(read)
        for write in (each for each in writes if each.is_certain):
            for conflict in conflicts(write, read, loop.depth + 1, inside_statements=True):
                exposed = exposed.subtract(conflict.pairs.range())
        if not exposed.is_empty():
            return False
    return True
