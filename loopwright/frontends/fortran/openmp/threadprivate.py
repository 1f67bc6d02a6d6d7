"""The names that `!$omp threadprivate` lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from loopwright.frontends.directives.clauses import clauses_in
from loopwright.frontends.fortran.loop_directives.clauses import fragment_of, name_of, parse_fragment
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def names_in(lifter: Lifter, items: Sequence[nodes.Item]) -> Iterator[nodes.Name]:
    """A common block stands for its variables."""
    groups = [group for item in items if isinstance(item, nodes.Common) for group in item.groups]
    for line in items:
        if not isinstance(line, nodes.Directive) or line.sentinel != "omp" or name_of(line) != "threadprivate":
            continue
        for item in clauses_in(fragment_of(line, lifter.parsed))[0].items:
            if item.text.startswith("/"):
                named = [each for each in groups if each.name and each.name.name == item.text.strip("/ ")]
                if not named:
                    raise item.malformed(f"there is no common block {item.text}")
                yield from (entity.name for group in named for entity in group.entities)
            elif isinstance(name := parse_fragment(item, line, lifter.parsed), nodes.Name):
                yield name
            else:
                raise item.malformed("expected the name of a variable")
