"""What the statements of a specification part say about a name, before any of it is worked out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.semantics.symbols import (
    Procedure,
)
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


@dataclass
class Declared:
    """All that the statements of a specification part say about one name."""

    name: nodes.Name
    attributes: list[str] = field(default_factory=list)
    type: nodes.TypeSpec | None = None
    intent: str | None = None
    dimensions: list[nodes.Bounds] | None = None
    codimensions: list[nodes.Bounds] | None = None
    length: nodes.Expression | None = None
    initial: nodes.Expression | None = None
    points: bool = False
    binding: nodes.Attribute | None = None
    passed: str | None = None
    interface: nodes.Name | None = None
    body: Procedure | None = None
    is_contradictory: bool = False
    """Branches of the preprocessor declare it in different ways."""

    @property
    def is_plain(self) -> bool:
        return not (self.dimensions or self.intent or self.body)

    def imply(self, *attributes: str) -> None:
        self.attributes += [each for each in attributes if each not in self.attributes]

    def declare(
        self, lifter: Lifter, item: nodes.TypeDeclaration | nodes.ProcedureDeclaration, entity: nodes.Entity
    ) -> None:
        if self.type or self.interface or self.body:
            self._repeated(lifter, entity.name, "is already declared")
        self.name = entity.name
        kind = item.type if isinstance(item, nodes.TypeDeclaration) else item.interface
        if isinstance(kind, nodes.Name):
            self.interface = kind
        else:
            self.type = kind
        if isinstance(item, nodes.ProcedureDeclaration):
            self.imply("external")
        self.add(lifter, item.attributes, entity)

    def give_body(self, lifter: Lifter, procedure: Procedure) -> None:
        if self.type or self.interface or self.body:
            self._repeated(lifter, procedure.node, "is already declared")
        self.body = procedure
        self.imply("external")

    def add(self, lifter: Lifter, attributes: Sequence[nodes.Attribute], entity: nodes.Entity) -> None:
        dimensions = entity.dimensions
        for attribute in attributes:
            if attribute.name == "intent":
                self.intent = attribute.word
            elif attribute.name == "pass":
                self.passed = attribute.word
            elif attribute.name == "codimension":
                self.codimensions = attribute.dimensions
            elif attribute.name == "dimension":
                dimensions = dimensions or attribute.dimensions
            else:
                self.imply(attribute.name)
                self.binding = attribute if attribute.name == "bind" else self.binding
        if dimensions and self.dimensions:
            self._repeated(lifter, entity.name, "already has dimensions")
        if entity.initial and self.initial:
            self._repeated(lifter, entity.name, "already has a value")
        self.dimensions, self.length = dimensions or self.dimensions, entity.length or self.length
        self.initial, self.points = entity.initial or self.initial, entity.points or self.points
        self.codimensions = entity.codimensions or self.codimensions
        self.imply(*["initialised"] * bool((entity.initial or entity.values) and "parameter" not in self.attributes))

    def _repeated(self, lifter: Lifter, mention: nodes.Node, problem: str) -> None:
        if not lifter.has_gaps:
            lifter.refuse(mention, "declaration", f"'{self.name.spelling}' {problem}")
        self.is_contradictory = True
