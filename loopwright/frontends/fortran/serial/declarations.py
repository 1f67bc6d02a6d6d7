"""Specification parts: coarrays lose their cobounds, and all but arguments become pointers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from loopwright.frontends.fortran.semantics import entities
from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Generic
from loopwright.frontends.fortran.serial.expressions import PRIF_NAMES, is_prif_name
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, colons, listed
from loopwright.frontends.fortran.syntax import nodes

_Declaring = nodes.TypeDeclaration | nodes.AttributeStatement
_RESTATED = ("codimension", "dimension", "allocatable", "target")


def coarrays_in(rewriter: Rewriter, items: Sequence[nodes.Item], dummies: Sequence[str] = ()) -> dict[str, Declared]:
    said: dict[str, Declared] = {}
    for item in items:
        for entity in item.entities if isinstance(item, _Declaring) else ():
            assert isinstance(item, _Declaring)
            declared = said.setdefault(
                entity.name.name, Declared(entity.name, ["dummy"] * (entity.name.name in dummies))
            )
            if isinstance(item, nodes.TypeDeclaration):
                declared.declare(rewriter.survey, item, entity)
            else:
                declared.add(rewriter.survey, [item.attribute], entity)
    return {name: each for name, each in said.items() if each.codimensions}


def is_pointer(declared: Declared) -> bool:
    return "dummy" not in declared.attributes or "allocatable" in declared.attributes


def pointer_declaration(
    rewriter: Rewriter, declared: Declared, kept: Sequence[str] = (), *, is_null: bool = False
) -> str:
    rank = len(declared.dimensions or ())
    length = f"*({rewriter.text(declared.length) or ':'})" if declared.length else ""
    entity = f"{declared.name.spelling}{colons(rank)}{length}"
    if declared.type is None:
        return f"pointer :: {entity}"
    heading = listed(rewriter.text(declared.type), *kept, "pointer", "contiguous" * bool(rank))
    return f"{heading} :: {entity}{' => null()' * is_null}"


def translate(
    rewriter: Rewriter, items: Sequence[nodes.Item], coarrays: dict[str, Declared], holder: DerivedType | None = None
) -> None:
    """`holder` is the type whose components these are."""
    for item in items:
        if isinstance(item, nodes.DerivedType):
            found = rewriter.scope.find(item.name.name)
            found = found.hidden if isinstance(found, Generic) else found
            translate(
                rewriter,
                item.components,
                coarrays_in(rewriter, item.components),
                found if isinstance(found, DerivedType) else None,
            )
            continue
        with rewriter.new_block() as block:
            lines = _statement(rewriter, item, coarrays, holder)
        if block.opening:
            rewriter.not_covered(item, "components of another image in a declaration")
        if lines is not None:
            rewriter.replace(item, lines)


def _statement(
    rewriter: Rewriter, item: nodes.Item, coarrays: dict[str, Declared], holder: DerivedType | None
) -> Lines | None:
    match item:
        case nodes.Use():
            return use_statement(rewriter, item)
        case nodes.Import(mode, names):
            return _without_prif_names(rewriter, listed("import", mode) + (": " if mode else " :: "), names)
        case nodes.AttributeStatement(nodes.Attribute("public" | "private" as access), named):
            return _without_prif_names(rewriter, f"{access} :: ", [each.name for each in named])
        case nodes.TypeDeclaration() | nodes.AttributeStatement() if any(
            each.name.name in coarrays for each in item.entities
        ):
            return _declaration(rewriter, item, coarrays, is_component=holder is not None)
        case nodes.TypeDeclaration() if (
            holder
            and holder.module
            and any(getattr(holder.component(each.name.name), "has_coarrays", False) for each in item.entities)
        ):
            kept = [rewriter.text(each) for each in item.attributes if each.name not in ("public", "private")]
            return [
                f"{listed(rewriter.text(item.type), *kept, 'public')} :: {listed(*map(rewriter.text, item.entities))}"
            ]
        case nodes.Data(sets):
            for written in (each for pair in sets for target in pair.objects for each in nodes.walk(target)):
                root = entities.root_of(written) if isinstance(written, nodes.Expression) else None
                if root is not None and rewriter.names_coarray(root.name):
                    rewriter.not_covered(root, "a coarray in a `data` statement")
    return [text] if isinstance(item, nodes.Specification) and (text := rewriter.changed(item)) else None


def use_statement(rewriter: Rewriter, item: nodes.Use) -> Lines | None:
    def is_dropped(each: nodes.Rename) -> bool:
        is_direct = item.module.name == "iso_fortran_env" and each.original.name in PRIF_NAMES
        return is_direct or is_prif_name(rewriter.scope.find(each.local.name))

    kept = [rewriter.written(each) for each in item.names if not is_dropped(each)]
    if len(kept) == len(item.names):
        return None
    heading = rewriter.flat(item.start, item.module.end).strip()
    return [f"{heading}, only: {listed(*kept)}"] * bool(kept) if item.only else [listed(heading, *kept)]


def _without_prif_names(rewriter: Rewriter, heading: str, names: Sequence[nodes.Name]) -> Lines | None:
    kept = [rewriter.written(each) for each in names if not is_prif_name(rewriter.scope.find(each.name))]
    return None if len(kept) == len(names) else [heading + listed(*kept)] * bool(kept)


def _declaration(rewriter: Rewriter, item: _Declaring, coarrays: dict[str, Declared], *, is_component: bool) -> Lines:
    """The entities keep their order, since a bound may name an earlier one."""
    is_typed = isinstance(item, nodes.TypeDeclaration)
    attributes = item.attributes if isinstance(item, nodes.TypeDeclaration) else [item.attribute]
    kind = rewriter.text(item.type) if isinstance(item, nodes.TypeDeclaration) else None

    def spelled(*omitted: str) -> list[str]:
        return [
            rewriter.text(each) if is_typed or each.word else each.name
            for each in attributes
            if each.name not in omitted
        ]

    def parts(entity: nodes.Entity) -> list[tuple[str, str]]:
        if (declared := coarrays.get(entity.name.name)) is None:
            return [(listed(kind, *spelled()), rewriter.text(entity))]
        name, is_first = entity.name.spelling, entity.name is declared.name
        if not is_pointer(declared):
            shape = f"({listed(*map(rewriter.text, entity.dimensions))})" if entity.dimensions else ""
            length = f"*({rewriter.text(entity.length)})" if entity.length else ""
            needs_target = is_first and "target" not in declared.attributes
            if not is_typed and attributes[0].name == "codimension":
                return [("dimension", name + shape)] * bool(shape) + [("target", name)] * needs_target
            own = [
                (listed(kind, *spelled("codimension"), "target" * (needs_target and is_typed)), name + shape + length)
            ]
            return own + [("target", name)] * (needs_target and not is_typed)
        # Whoever has a variable of the type must be able to release its coarrays.
        is_opened = is_component and rewriter.scope.module is not None and rewriter.scope.kind.name == "MODULE"
        kept = spelled(*_RESTATED, *("public", "private") * is_opened) + ["public"] * is_opened
        variable = rewriter.scope.names.get(entity.name.name)
        is_null = is_component or (
            getattr(variable, "static", None) is not None and "allocatable" in declared.attributes
        )
        pointer = pointer_declaration(rewriter, declared, kept, is_null=is_null).split(" :: ", 1)
        return [(pointer[0], pointer[1])] * is_first + [(each, name) for each in kept if not is_typed]

    groups = groupby((part for entity in item.entities for part in parts(entity)), key=lambda part: part[0])
    return [f"{heading} :: {listed(*(entity for _, entity in group))}" for heading, group in groups]
