"""Leaves out the iterations of a loop whose stores the next loop on that array overwrites, as after `t = 0`."""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.places import has_flag
from loopwright.analysis.polyhedral.conflicts import conflicts
from loopwright.analysis.polyhedral.dependences import dependences_of
from loopwright.analysis.polyhedral.expressions import FALSE, TRUE, Condition
from loopwright.analysis.polyhedral.model import Loop, Nest, Reference, Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule, with_leaves
from loopwright.analysis.polyhedral.sets import budget, condition_of, names, set_of


def without_overwritten_stores(schedule: Schedule) -> Schedule:
    """for i = 0, n { t(i) = 0 }; for i = 1, n { t(i) = f(i) }  ->  t(0) = 0; for i = 1, n { t(i) = f(i) }"""
    needed: dict[Leaf, Condition] = {}
    with budget():
        for leaf in schedule.leaves:
            is_untouched = leaf.only == TRUE and all(_is_as_written(band) for band in schedule.paths[leaf])
            if is_untouched and (condition := _needed_runs(schedule.nest, leaf.statement)) != TRUE:
                needed[leaf] = condition

    def trimmed(leaf: Leaf) -> Leaf | None:
        return leaf if leaf not in needed else None if needed[leaf] == FALSE else replace(leaf, only=needed[leaf])

    return replace(schedule, body=with_leaves(schedule.body, trimmed), keeps_order=False) if needed else schedule


def _is_as_written(band: Band) -> bool:
    return band.origin is not None and not band.width and not band.size


def _is_plain_store(reference: Reference) -> bool:
    return reference.writes and reference.is_element and reference.is_certain and not reference.array.is_scalar


def _needed_runs(nest: Nest, statement: Statement) -> Condition:
    if len(statement.references) != 1 or len(statement.effects.writes) != 1 or statement.effects.others:
        return TRUE
    store = statement.references[0]
    array = store.array
    following = array.references[array.references.index(store) + 1 :]
    if not following or not _is_plain_store(store) or not _is_plain_store(overwrite := following[0]):
        return TRUE
    shared = sum(ours is theirs for ours, theirs in zip(statement.loops, overwrite.statement.loops, strict=False))
    own: list[Loop] = [*statement.loops[shared:][:1], *overwrite.statement.loops[shared:][:1]]
    is_alone = all(each in (store, overwrite) or not set(own) & set(each.statement.loops) for each in array.references)
    if (
        len(own) < 2
        or not _nearly_alike(statement, overwrite.statement)
        or not is_alone
        or has_flag(array.root, "volatile")
        or _is_seen_otherwise(nest, store)
    ):
        return TRUE
    counters = names("c", statement.depth)
    runs = needed = set_of(counters, statement.domain)
    for conflict in conflicts(store, overwrite, shared):
        needed = needed.subtract(conflict.pairs.domain())
    return condition_of(needed.coalesce(), counters, runs)


def _nearly_alike(one: Statement, other: Statement) -> bool:
    """Whether what remains is only a frame, which takes little code."""
    return one.depth == other.depth and all(
        (ours.last - ours.first - theirs.last + theirs.first).number is not None
        for ours, theirs in zip(one.loops, other.loops, strict=True)
    )


def _is_seen_otherwise(nest: Nest, store: Reference) -> bool:
    """Whether something other than the array's own references may read what is stored."""
    listed, apart = dependences_of(nest)
    return any(store.array in pair for pair in apart) or any(
        each.source is store.statement and (each.references is None or each.references[1].array is not store.array)
        for each in listed
    )
