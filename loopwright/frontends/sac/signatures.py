"""Matches values against declared types and their patterns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.values import Shape, Value, fixed, known, scalar, vector
from loopwright.frontends.sac.writer import Writer

_ADDRESSES = ("string", "File", "TermFile", "RTimer")


def model_of(writer: Writer, base: str, typedefs: Mapping[str, nodes.Type], depth: int = 0) -> Value:
    """A scalar of this type, without its items."""
    if base in typedefs and depth <= len(typedefs):
        inner, axes = model_of(writer, typedefs[base].base, typedefs, depth + 1), typedefs[base].axes
        extents = [each.extent for each in axes if isinstance(each.extent, int)]
        if len(extents) != len(axes):
            raise writer.refusal("unsupported", f"the type '{base}' needs a fixed shape")
        return Value(base, inner.kind, fixed(extents) + inner.shape, hidden=len(extents) + inner.hidden)
    if base not in (*terms.TYPES, *_ADDRESSES):
        raise writer.refusal("unknown-type", f"there is no type '{base}'")
    return Value(base, "address" if base in _ADDRESSES else base)


@dataclass
class Match:
    """What the patterns have bound so far, and what must hold at run time."""

    names: dict[str, Value] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    conditions: list[Term] = field(default_factory=list)
    """These choose between instances."""
    constraints: list[Term] = field(default_factory=list)
    """These come from a name that occurs twice."""

    def add(self, kind: nodes.Type, value: Value) -> bool:
        """Whether the value may have the type."""
        base = self.bases.setdefault(kind.base, value.base) if kind.base.startswith("<") else kind.base
        counts = [self._count(each) for each in kind.axes]
        spare = value.rank - sum(each or 0 for each in counts)
        if base != value.base or spare < 0 or (spare and None not in counts) or counts.count(None) > 1:
            return False
        rest = value.frame
        for axes, count in zip(kind.axes, counts, strict=True):
            length = spare if count is None else count
            if (axes.run == "+" and not length) or not self._add_axes(axes, rest[:length]):
                return False
            rest = rest[length:]
        return terms.FALSE not in (*self.conditions, *self.constraints)

    def _count(self, axes: nodes.Axes) -> int | None:
        if not isinstance(axes.run, str):
            return 1 if axes.run is None else axes.run
        return self.names[axes.run].term.known if axes.run in self.names else None

    def _add_axes(self, axes: nodes.Axes, extents: Shape) -> bool:
        if isinstance(axes.run, str) and axes.run not in "*+":
            self.names.setdefault(axes.run, scalar(terms.constant(len(extents))))
        if isinstance(axes.extent, int):
            self.conditions.append(terms.apply("eq", extents[0], terms.constant(axes.extent)))
        elif axes.extent is not None and axes.extent != "_":
            found = scalar(extents[0]) if axes.run is None else vector(extents)
            earlier = self.names.setdefault(axes.extent, found)
            if len(earlier.items) != len(extents) or earlier.base != "int":
                return False
            self.constraints += [terms.apply("eq", *pair) for pair in zip(earlier.items, extents, strict=True)]
        return True


def matched(function: nodes.Function, arguments: Sequence[Value]) -> Match | None:
    match, count = Match(), len(function.parameters)
    if len(arguments) != count and not ("variadic" in function.flags and len(arguments) > count):
        return None
    pairs = list(zip(function.parameters, arguments, strict=False))
    if not all(match.add(kind, value) for (kind, _), value in pairs):
        return None
    for (_, name), value in pairs:
        if name in match.names and value.base == "int" and known(value.shape) == known(match.names[name].shape):
            match.constraints += [
                terms.apply("eq", *p) for p in zip(value.items, match.names[name].items, strict=False)
            ]
        match.names[name] = value
    return match


def generality(function: nodes.Function) -> int:
    """Of two instances where one is more specific, that one has the lower number."""

    def of_type(kind: nodes.Type) -> int:
        runs = [each.run for each in kind.axes if isinstance(each.run, str)]
        is_fixed = all(isinstance(each.extent, int) for each in kind.axes)
        shape = 0 if is_fixed else 1 if not runs else 2 if runs == ["+"] or len(kind.axes) > 1 else 3
        return shape + 4 * kind.base.startswith("<")

    return sum(of_type(kind) for kind, _ in function.parameters)


def declared_shape(kind: nodes.Type, value: Value) -> Shape:
    """The value's shape, with the extents that its type fixes."""
    if len(kind.axes) != value.rank or any(each.run is not None for each in kind.axes):
        return value.shape
    stated = [terms.constant(each.extent) if isinstance(each.extent, int) else None for each in kind.axes]
    return (*(new or old for new, old in zip(stated, value.frame, strict=True)), *value.shape[value.rank :])


def spelled(kind: nodes.Type) -> str:
    axes = [":".join(str(part) for part in each[::-1] if part is not None) or "." for each in kind.axes]
    return f"{kind.base}[{','.join(axes)}]" if axes else kind.base
