"""Specification parts: coarrays lose their cobounds, and all but arguments become pointers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Generic, Variable
from loopwright.frontends.fortran.serial.expressions import PRIF_NAMES, is_prif_name
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, colons, listed
from loopwright.frontends.fortran.syntax import nodes

_Declaring = nodes.TypeDeclaration | nodes.AttributeStatement
_Part = tuple[str, str]
"""What stands before `::`, and one entity."""
_RESTATED = ("codimension", "dimension", "allocatable", "target")


def coarrays_in(rewriter: Rewriter, items: Sequence[nodes.Item], dummies: Sequence[str] = ()) -> dict[str, Declared]:
    said: dict[str, Declared] = {}
    for item, entity in ((each, one) for each in items if isinstance(each, _Declaring) for one in each.entities):
        name = entity.name.name
        declared = said.setdefault(name, Declared(entity.name, ["dummy"] * (name in dummies)))
        if isinstance(item, nodes.TypeDeclaration):
            declared.declare(rewriter.survey, item, entity)
        else:
            declared.add(rewriter.survey, [item.attribute], entity)
    return {name: each for name, each in said.items() if each.codimensions}


def as_pointer(rewriter: Rewriter, declared: Declared, attributes: Sequence[str] = ()) -> _Part:
    rank = len(declared.dimensions or ())
    entity = f"{declared.name.spelling}{colons(rank)}{_length(rewriter, declared.length)}"
    if declared.type is None:
        return "pointer", entity
    return listed(rewriter.text(declared.type), *attributes, "pointer", "contiguous" * bool(rank)), entity


def _length(rewriter: Rewriter, length: nodes.Expression | None) -> str:
    return f"*({rewriter.text(length) or ':'})" if length else ""


def translate(
    rewriter: Rewriter, items: Sequence[nodes.Item], coarrays: dict[str, Declared], holder: DerivedType | None = None
) -> None:
    """`holder` is the type whose components these are."""
    for item in items:
        if isinstance(item, nodes.DerivedType):
            found = rewriter.scope.find(item.name.name)
            if isinstance(found := found.hidden if isinstance(found, Generic) else found, DerivedType):
                translate(rewriter, item.components, coarrays_in(rewriter, item.components), found)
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
    held = [each.name for each in holder.components if each.has_coarrays] if holder else []
    match item:
        case nodes.Use():
            return use_statement(rewriter, item)
        case nodes.Import(mode, names):
            return _without_prif_names(rewriter, listed("import", mode) + (": " if mode else " :: "), names)
        case nodes.AttributeStatement(nodes.Attribute("public" | "private" as access), named):
            return _without_prif_names(rewriter, f"{access} :: ", [each.name for each in named])
        case nodes.TypeDeclaration() | nodes.AttributeStatement():
            if any(each.name.name in coarrays or each.name.name in held for each in item.entities):
                return _Declaration(rewriter, item, holder is not None).lines(coarrays, held)
        case nodes.Data(sets):
            for name in (each for pair in sets for target in pair.objects for each in nodes.walk(target)):
                if isinstance(name, nodes.Name) and rewriter.names_coarray(name.name):
                    rewriter.not_covered(name, "a coarray in a `data` statement")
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


class _Declaration:
    """A statement that declares some coarrays, or gives them an attribute."""

    def __init__(self, rewriter: Rewriter, item: _Declaring, is_in_type: bool) -> None:
        self.rewriter, self.entities, self.is_in_type = rewriter, item.entities, is_in_type
        self.attributes = item.attributes if isinstance(item, nodes.TypeDeclaration) else [item.attribute]
        self.kind = rewriter.text(item.type) if isinstance(item, nodes.TypeDeclaration) else None

    def lines(self, coarrays: dict[str, Declared], held: Sequence[str]) -> Lines:
        """The entities keep their order, since a bound may name an earlier one."""
        parts: list[_Part] = []
        for entity in self.entities:
            if (declared := coarrays.get(entity.name.name)) is None:
                attributes = self._opened() if entity.name.name in held else self._spelled()
                parts.append((listed(self.kind, *attributes), self.rewriter.text(entity)))
            elif "dummy" in declared.attributes and "allocatable" not in declared.attributes:
                parts += self._target(entity, declared)
            else:
                parts += self._pointer(entity, declared)
        groups = groupby(parts, key=lambda part: part[0])
        return [f"{heading} :: {listed(*(entity for _, entity in group))}" for heading, group in groups]

    def _spelled(self, *omitted: str) -> list[str]:
        kept = [each for each in self.attributes if each.name not in omitted]
        return [self.rewriter.text(each) if self.kind or each.word else each.name for each in kept]

    def _opened(self, *omitted: str) -> list[str]:
        """Whoever has a variable of a module's type must be able to release its coarrays."""
        if self.is_in_type and self.rewriter.scope.kind is Kind.MODULE:
            return [*self._spelled(*omitted, "public", "private"), "public"]
        return self._spelled(*omitted)

    def _target(self, entity: nodes.Entity, declared: Declared) -> list[_Part]:
        name, kept = entity.name.spelling, self._spelled("codimension")
        shape = f"({listed(*map(self.rewriter.text, entity.dimensions))})" if entity.dimensions else ""
        target = ["target"] * (entity.name is declared.name and "target" not in declared.attributes)
        if self.kind:
            return [(listed(self.kind, *kept, *target), name + shape + _length(self.rewriter, entity.length))]
        stated = kept or ["dimension"] * bool(shape)
        return [(each, name + shape) for each in stated] + [(each, name) for each in target]

    def _pointer(self, entity: nodes.Entity, declared: Declared) -> list[_Part]:
        kept, variable = self._opened(*_RESTATED), self.rewriter.scope.names.get(entity.name.name)
        is_saved = isinstance(variable, Variable) and variable.static is not None
        is_null = self.kind is not None and "allocatable" in declared.attributes and (self.is_in_type or is_saved)
        heading, text = as_pointer(self.rewriter, declared, kept)
        own = [(heading, text + " => null()" * is_null)] if entity.name is declared.name else []
        return own + [(each, entity.name.spelling) for each in kept if not self.kind]
