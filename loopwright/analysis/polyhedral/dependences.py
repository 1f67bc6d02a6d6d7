"""The dependences of a nest: every pair of accesses to one element, one a write, in their original order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, product
from typing import NamedTuple, cast

from loopwright.analysis.effects import Effect
from loopwright.analysis.places import has_flag, is_exposed, root_of
from loopwright.analysis.polyhedral.conflicts import Conflict, all_pairs, conflicts
from loopwright.analysis.polyhedral.model import Array, Nest, Reference, Statement
from loopwright.dialects import prog


class Kind(StrEnum):
    PROVEN = "proven"
    REDUCTION = "reduction"
    """Between updates that may change places, but not run at once."""
    UNKNOWN = "unknown"
    """It cannot be ruled out."""
    OUTPUT = "output"
    """Between statements that print."""


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    source: Statement
    target: Statement
    conflict: Conflict
    kind: Kind
    source_cause: Reference | Effect
    target_cause: Reference | Effect

    @property
    def level(self) -> int | None:
        return self.conflict.level

    @property
    def references(self) -> tuple[Reference, Reference] | None:
        one, other = self.source_cause, self.target_cause
        return (one, other) if isinstance(one, Reference) and isinstance(other, Reference) else None


class Dependences(NamedTuple):
    listed: list[Dependence]
    """Private variables have only those within one iteration of their scope."""
    apart: list[tuple[Array, Array]]
    """Arrays that are taken not to overlap, which a run-time test can tell. With itself: rows that are pointers."""


def dependences_of(nest: Nest) -> Dependences:
    if "dependences" not in nest.memo:
        found = Dependences([], [])
        for array in nest.arrays:
            found.listed.extend(_within(array, found.apart))
        for one, other in combinations(nest.arrays, 2):
            if one.is_written or other.is_written:
                found.listed.extend(_between(nest, one, other, found.apart))
        found.listed.extend(_of_effects(nest.statements))
        nest.memo["dependences"] = Dependences([each for each in found.listed if not _is_denied(each)], found.apart)
    return cast(Dependences, nest.memo["dependences"])


def storage_dependences(array: Array) -> Iterator[Dependence]:
    """Those that a variable has if it is not made private."""
    for source, target in _ordered_pairs(array.references, array.references):
        yield from _dependences(source, target, conflicts(source, target), Kind.PROVEN)


def _is_denied(dependence: Dependence) -> bool:
    """`do concurrent` and `ivdep` assert that a loop carries nothing; a scalar that it writes must be private.

    An array that the loop lists as private is one array again once the loop is taken apart.
    """
    if dependence.level is None or not (loop := dependence.source.loops[dependence.level].op).has("independent"):
        return False
    references = dependence.references
    if references is not None and root_of(references[0].access.place) in loop.shared:
        return False
    is_scalar = references is not None and references[0].array.is_scalar and references[0].is_exact
    return dependence.kind in (Kind.PROVEN, Kind.UNKNOWN) and not is_scalar


def _ordered_pairs(one: Sequence[Reference], other: Sequence[Reference]) -> Iterator[tuple[Reference, Reference]]:
    writes = [each for each in other if each.writes]
    return ((source, target) for source in one for target in (other if source.writes else writes))


def _dependences(source: Reference, target: Reference, found: list[Conflict], kind: Kind) -> Iterator[Dependence]:
    return (Dependence(source.statement, target.statement, each, kind, source, target) for each in found)


def _shared(source: Reference, target: Reference) -> list[Conflict]:
    if source.scope is not target.scope:
        return []
    return conflicts(source, target, source.scope.depth + 1 if source.scope else 0)


def _kind(source: Reference, target: Reference) -> Kind:
    if source.update and target.update and source.may_reorder and target.may_reorder and source.array is target.array:
        if source.update.combination is target.update.combination:
            return Kind.REDUCTION
    return Kind.PROVEN if source.is_exact and target.is_exact else Kind.UNKNOWN


def _within(array: Array, apart: list[tuple[Array, Array]]) -> Iterator[Dependence]:
    is_volatile = has_flag(array.root, "volatile")
    if not array.is_written and not is_volatile:
        return
    is_blurred = array.has_loose_rows and not is_testable(array)
    if array.has_loose_rows and not is_blurred:
        apart.append((array, array))
    pairs = product(array.references, repeat=2) if is_volatile else _ordered_pairs(array.references, array.references)
    for source, target in pairs:
        if is_blurred or is_volatile:
            yield from _dependences(source, target, all_pairs(source.statement, target.statement), Kind.UNKNOWN)
        if not is_volatile:
            yield from _dependences(source, target, _shared(source, target), _kind(source, target))


def _between(nest: Nest, one: Array, other: Array, apart: list[tuple[Array, Array]]) -> Iterator[Dependence]:
    is_related = root_of(one.references[0].access.place) is root_of(other.references[0].access.place)
    if not is_related and not may_meet(one, other):
        return
    pairs = [
        (source, target)
        for source, target in (
            *_ordered_pairs(one.references, other.references),
            *_ordered_pairs(other.references, one.references),
        )
        if not is_related or source.access.overlaps(target.access)
    ]
    shorter, longer = sorted((one, other), key=lambda array: len(array.key))
    if longer.key[: len(shorter.key)] == shorter.key and not longer.has_loose_rows and not longer.is_opaque:
        # One is a part of the other. The rows of a linearised part do not show in the whole.
        is_split = longer.strides and len(shorter.references[0].written) == len(longer.references[0].written)
        is_comparable = not (shorter.strides or is_split or shorter.is_packed or longer.is_packed)
        for source, target in pairs:
            found = _shared(source, target) if is_comparable else all_pairs(source.statement, target.statement)
            yield from _dependences(source, target, found, _kind(source, target) if is_comparable else Kind.UNKNOWN)
    elif one.root is other.root and one.owns_its_rows and other.owns_its_rows and _have_other_owners(one, other):
        return
    elif pairs and can_tell_apart(nest, one, other):
        apart.append((one, other))
    else:
        for source, target in pairs:
            yield from _dependences(source, target, all_pairs(source.statement, target.statement), Kind.UNKNOWN)


def may_meet(one: Array, other: Array) -> bool:
    """Of two with different roots. An array that is allocated anew has references to its descriptor too."""
    ours, theirs = ({each.access.descriptor: each.access for each in array.references} for array in (one, other))
    is_near = any(mine.overlaps(yours) for mine, yours in product(ours.values(), theirs.values()))
    return is_near and not _are_other_fields(one, other)


def can_tell_apart(nest: Nest, one: Array, other: Array) -> bool:
    """By a test at run time."""
    is_plain = are_alike_owners(one, other) or (is_testable(one) and is_testable(other))
    return is_plain and all(nest.invariants.is_invariant(each.root) for each in (one, other))


def are_alike_owners(one: Array, other: Array) -> bool:
    """Two vectors of vectors of one type share nothing, unless they are the same."""
    return one.owns_its_rows and other.owns_its_rows and one.root is not other.root and one.key[1:] == other.key[1:]


def _have_other_owners(*arrays: Array) -> bool:
    """Whether they are different vectors in the records of one array."""
    ends = [max(k for k, step in enumerate(each.steps) if isinstance(step, prog.ViewOp)) for each in arrays]
    return arrays[0].key[: ends[0] + 1] != arrays[1].key[: ends[1] + 1]


def _are_other_fields(one: Array, other: Array) -> bool:
    """Of the records in rows that are pointers: two such records are either the same or apart."""
    fields = [array.steps[-1] for array in (one, other) if array.steps and array.key[:-1] == one.key[:-1]]
    views = [step for step in one.steps if isinstance(step, prog.ViewOp)]
    offsets = {each.offset.data for each in fields if isinstance(each, prog.ComponentOp)}
    return len(offsets) == 2 and bool(views) and views[-1].has("typed")


def is_testable(array: Array) -> bool:
    """Whether the memory that a nest touches of it can be bounded beforehand."""
    root = array.root.owner
    first = array.references[0].access.op
    if array.is_opaque or array.is_scattered or has_flag(array.root, "optional") or not isinstance(root, prog.Op):
        return False
    if not (prog.procedure_of(root) or root).is_ancestor(first):
        return False
    last_pointer = next((step for step in reversed(array.steps) if isinstance(step, prog.ViewOp)), root)
    has_bounds = not last_pointer.has("assumed_size")
    is_in_a_table = array.rows == 1 and array.owns_its_rows and not root.has("assumed_size")
    if array.rows and not array.has_sure_rows and not is_in_a_table:
        return False
    for reference in array.references:
        rest = reference.piecewise[array.rows :]
        is_bounded = reference.is_exact or reference.depth == reference.statement.depth
        if (None in rest or not is_bounded) and (not has_bounds or array.strides):
            return False
    return True


def _of_effects(statements: list[Statement]) -> Iterator[Dependence]:
    for statement in statements:
        effects = {effect.kind: effect for effect in statement.effects.others if effect.kind != "jump"}
        if statement.effects.reads_exposed:
            effects["reads"] = Effect(statement.op, "reads", "a call that may read any global")
        for effect, other in product(effects.values(), statements):
            if (found := _meets(effect, other)) is not None:
                cause, kind = found
                yield from (
                    Dependence(statement, other, each, kind, effect, cause) for each in all_pairs(statement, other)
                )
                yield from (
                    Dependence(other, statement, each, kind, cause, effect) for each in all_pairs(other, statement)
                )


def _meets(effect: Effect, statement: Statement) -> tuple[Reference | Effect, Kind] | None:
    """What in a statement must stay in order with an effect."""
    others = [each for each in statement.effects.others if each.kind != "jump"]
    if effect.kind in ("output", "input"):
        alike = [each for each in others if each.kind in ("output", "input")]
        is_output = effect.kind == "output" and all(each.kind == "output" for each in alike)
        return (alike[0], Kind.OUTPUT if is_output else Kind.PROVEN) if alike else None
    if others and effect.kind != "reads":
        return others[0], Kind.UNKNOWN
    for reference in statement.references:
        is_seen = effect.kind == "stop" or is_exposed(reference.access.place)
        if is_seen and (reference.writes or effect.kind != "reads"):
            return reference, Kind.UNKNOWN
    return None
