"""Storage that a schedule adds: copies of private variables, and packed copies of arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.polyhedral.boxes import Extent
from loopwright.analysis.polyhedral.expressions import ZERO, Expr, Floor, symbol
from loopwright.analysis.polyhedral.model import Reference, Statement
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.site import Site

_LARGEST_ON_STACK = 64 << 10


@dataclass(eq=False, repr=False)
class Buffer:
    spelling: str
    element: Attribute
    original: SSAValue
    """The variable that it stands in for, or that its elements come from."""
    extents: Sequence[Extent] = ()
    """The fastest first."""
    elements: dict[Reference, Sequence[Expr]] = field(default_factory=dict)
    """The references that go to the buffer, and their subscripts there, which count from the extents' starts."""
    statements: dict[Statement, Sequence[Expr]] = field(default_factory=dict)
    """The statements in which it replaces each mention of `original`, likewise."""
    expression: SSAValue | None = None
    """What it holds in the place of the one element that this is computed from."""
    is_on_heap: bool = False
    replaces_declaration: bool = False
    """It holds a private variable, and not a copy of an array."""
    is_expanded: bool = False
    """It has an element for each iteration that needs one."""

    @property
    def users(self) -> set[Statement]:
        return {*self.statements, *(each.statement for each in self.elements)}

    def declare(self, site: Site) -> SSAValue:
        builder, model = site.builder, self.original.owner
        if self.statements and not self.extents:
            return declare_like(builder, self.original)
        sizes = [each.size for each in self.extents if each.size.number != 1]
        content = prog.array([each.number for each in sizes], self.element) if sizes else self.element
        total = prod(each.number or _LARGEST_ON_STACK for each in sizes) * (prog.size_of(self.element) or prog.WORD)
        is_plain = isinstance(model, prog.VariableOp) and prog.element_of(model.content) == self.element
        return builder.variable(
            self.spelling,
            content,
            (lambda: [site.integer(end) for size in sizes for end in (ZERO, size - 1)]) if sizes else None,
            flags=["heap"] if sizes and (self.is_on_heap or total > _LARGEST_ON_STACK) else [],
            type_spelling=model.type_spelling if isinstance(model, prog.VariableOp) and is_plain else None,
        )

    def offsets(self, indices: Sequence[Expr], values: Sequence[Expr]) -> list[Expr]:
        """The subscripts of its variable, for a statement in loops with these values."""
        pairs = zip(indices, self.extents, strict=True)
        return [_by_loops(index, values) - each.start for index, each in pairs if each.size.number != 1]

    def place(self, site: Site, indices: Sequence[Expr]) -> SSAValue:
        """In source output it is the result of a new op, which can take the place of some text."""
        variable, offsets = site.buffers[self], self.offsets(indices, site.run_values)
        if not offsets:
            return variable if site.parameters.is_native else site.builder.value(prog.NameOp(variable))
        return site.builder.element(variable, *map(site.integer, offsets))


def _by_loops(index: Expr, values: Sequence[Expr]) -> Expr:
    """The number of a tile is at hand in its loop, and need not be found by a division."""
    for depth, value in reversed(list(enumerate(values))):
        outer = {atoms for each in values[:depth] for atoms in each.terms}
        own = [atoms for atoms in value.terms if atoms and isinstance(atoms[0], Floor) and atoms not in outer]
        if len(own) == 1 and value.terms[own[0]] == 1:
            index += (symbol(f"v{depth}") - value) * index.terms.get(own[0], 0)
    return index


def declare_like(builder: prog.Builder, variable: SSAValue) -> SSAValue:
    """A new local variable with the name, type and bounds of another, whose bounds mean the same here."""
    model = variable.owner
    assert isinstance(model, prog.VariableOp)
    new = builder.add(prog.VariableOp(model.spelling.data, model.content, type_spelling=model.type_spelling))
    if model.bound_values:
        builder.fill(new.bounds, lambda: [builder.copy(each) for each in model.bound_values])
    return new.place
