"""For native code: a subprogram with `entry` statements becomes one subprogram for each way in.

Each has all the statements, and begins with a jump to its own. They share their saved variables.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_FIRST_LABEL = 100_000
"""No program can write these labels."""


def is_added(item: nodes.Item) -> bool:
    return max(item.label or 0, item.target if isinstance(item, nodes.GoTo) else 0) >= _FIRST_LABEL


def split_all(lifter: Lifter, items: list[nodes.Item]) -> None:
    for item in items:
        if isinstance(item, nodes.Module | nodes.Submodule):
            split_all(lifter, item.procedures)
    items[:] = [
        new for item in items for new in (_split(lifter, item) if isinstance(item, nodes.Subprogram) else [item])
    ]


def _split(lifter: Lifter, unit: nodes.Subprogram) -> list[nodes.Subprogram]:
    entries = [item for item in (*unit.specification, *unit.body) if isinstance(item, nodes.Entry)]
    if not entries:
        return [unit]
    if unit.procedures:
        lifter.not_covered(entries[0], "`entry` in a procedure that contains others")
    landings = {
        entry: nodes.Continue(label=label, start=entry.start, end=entry.end)
        for label, entry in enumerate(entries, _FIRST_LABEL)
    }
    early = [landings[item] for item in unit.specification if isinstance(item, nodes.Entry)]
    body = [*early, *(landings[item] if isinstance(item, nodes.Entry) else item for item in unit.body)]
    specification = [item for item in unit.specification if not isinstance(item, nodes.Entry)]
    if unit.type is not None:
        specification.append(nodes.TypeDeclaration(unit.type, [], [nodes.Entity(unit.result or unit.name)]))
    ways: list[nodes.Subprogram | nodes.Entry] = [unit, *entries]
    copies = []
    for way in ways:
        copy = replace(unit, name=way.name, arguments=way.arguments, result=way.result, bind=way.bind, type=None)
        copy.start, copy.end = way.start, way.end
        copy.specification = [*specification, *_other_names(way, ways, unit.kind == "function")]
        label = landings[way].label if isinstance(way, nodes.Entry) else None
        copy.body = [nodes.GoTo(label, start=way.start, end=way.end), *body] if label else body
        copies.append(deepcopy(copy))  # Later rewrites change statements in place.
        if not any(isinstance(each, nodes.Star) for each in way.arguments):
            for each in nodes.walk(copies[-1]):
                if isinstance(each, nodes.Return):
                    each.alternate = None
        lifter.first_entries[copies[-1]] = unit.name.name
    return copies


def _other_names(
    way: nodes.Subprogram | nodes.Entry, ways: list[nodes.Subprogram | nodes.Entry], is_function: bool
) -> list[nodes.Item]:
    """Declares the dummies and results of the other ways in, which the statements may name."""

    def marked(names: list[nodes.Name], *attributes: str) -> list[nodes.Item]:
        entities = [nodes.Entity(name) for name in names]
        return [nodes.AttributeStatement(nodes.Attribute(attribute), entities) for attribute in attributes]

    own = {name.name for name in (*way.arguments, way.result or way.name) if isinstance(name, nodes.Name)}
    dummies = [name for other in ways for name in other.arguments if isinstance(name, nodes.Name)]
    results = [other.result or other.name for other in ways] if is_function else []
    return [
        *marked([name for name in dummies if name.name not in own], "dummy", "absent"),
        *marked([name for name in results if name.name not in own], "other_result"),
    ]
