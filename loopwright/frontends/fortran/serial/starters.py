"""What the syntax alone says of a file: whether it is parallel, and which of its units have static coarrays."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loopwright.frontends.fortran.semantics.intrinsic_modules import COARRAY_PROCEDURES
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.cache import digest

_PARALLEL_NAME = re.compile(rf"{COARRAY_PROCEDURES.pattern}|(event|lock|team)_type|atomic_(int|logical)_kind")
SUPPORT = "caf_for_"
"""What the name of a file's own module of helpers begins with."""
_LONGEST_NAME = 63


def is_parallel(parsed: nodes.ParsedFile) -> bool:
    """A name of an intrinsic counts unless the file declares it."""
    named, declared = set[str](), set[str]()
    for node in (each for item in parsed.items for each in nodes.walk(item)):
        if isinstance(node, nodes.Coindexed | nodes.ImageControl | nodes.Critical | nodes.ChangeTeam) or _is_coarray(
            node
        ):
            return True
        if isinstance(node, nodes.Entity | nodes.Subprogram | nodes.DerivedType):
            declared.add(node.name.name)
        if isinstance(node, nodes.Apply | nodes.Call | nodes.TypeSpec):
            named.update(each.name for each in list(nodes.children(node))[:1] if isinstance(each, nodes.Name))
    return any(map(_PARALLEL_NAME.fullmatch, named - declared))


def _is_coarray(node: nodes.Node) -> bool:
    return (
        bool(node.codimensions)
        if isinstance(node, nodes.Entity)
        else isinstance(node, nodes.Attribute) and node.name == "codimension"
    )


def starter_of(unit: nodes.Unit) -> str:
    """The name of the procedure that creates the static coarrays of a unit, and of all in it."""
    name = f"caf_start_{f'{unit.ancestor.name}_' if isinstance(unit, nodes.Submodule) else ''}{unit.name.name}"
    return name if len(name) <= _LONGEST_NAME else f"{name[:48]}_{digest(name)[:8]}"


def starters_in(parsed: nodes.ParsedFile) -> list[str]:
    """A main program has none, since it creates its own."""
    units = (each for each in parsed.items if isinstance(each, nodes.Unit) and not isinstance(each, nodes.Program))
    return [starter_of(unit) for unit in units if _has_statics(unit)]


def _has_statics(unit: nodes.Unit) -> bool:
    return any(_static_names(each) for each in nodes.walk(unit) if isinstance(each, nodes.Unit | nodes.Block))


def _static_names(scope: nodes.Unit | nodes.Block) -> set[str]:
    return set(_explicit_coarrays(scope)) - {
        each.name for each in getattr(scope, "arguments", ()) if isinstance(each, nodes.Name)
    }


def _explicit_coarrays(scope: nodes.Unit | nodes.Block) -> Iterator[str]:
    for item in scope.specification:
        if isinstance(item, nodes.TypeDeclaration | nodes.AttributeStatement):
            common = [each.dimensions for each in getattr(item, "attributes", ()) if each.name == "codimension"]
            for entity in item.entities:
                if (cobounds := entity.codimensions or next(iter(common), None)) and cobounds[-1].upper:
                    yield entity.name.name
