"""Matches values against declared types and their patterns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, nodes
from loopwright.frontends.sac.datatypes import SYNONYMS
from loopwright.frontends.sac.values import AnyValue, Shape, Unranked, Value, extents_of, rank_of, scalar, vector
from loopwright.frontends.sac.writer import Writer


@dataclass
class Match:
    """What the patterns have bound so far, and what must hold at run time."""

    names: dict[str, AnyValue] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    conditions: list[Term] = field(default_factory=list)
    """These choose between instances."""
    constraints: list[Term] = field(default_factory=list)
    """These come from a name that occurs twice."""
    deferred: list[tuple[nodes.Type, AnyValue]] = field(default_factory=list)
    """Patterns whose names only code can bind, since a number of axes is not known."""

    def add(self, kind: nodes.Type, value: AnyValue) -> bool:
        """Whether the value may have the type."""
        base = self.bases.setdefault(kind.base, value.base) if kind.base.startswith("<") else kind.base
        if SYNONYMS.get(base, base) != value.base:
            return False
        counts = [self._count(each) for each in kind.axes]
        if isinstance(value, Unranked) or counts.count(None) > 1 or any(map(self._is_late, kind.axes)):
            fewest = terms.constant(sum(each.length or each.fewest for each in kind.axes))
            if kind.rank is not None or fewest != terms.ZERO:
                self.conditions.append(terms.apply("ge" if kind.rank is None else "eq", rank_of(value), fewest))
            self.deferred.append((kind, value))
            return terms.FALSE not in self.conditions
        spare, rest = value.rank - sum(each or 0 for each in counts), value.frame
        if spare < 0 or (spare and None not in counts):
            return False
        for axes, count in zip(kind.axes, counts, strict=True):
            length = spare if count is None else count
            if length < axes.fewest or not self._add_axes(axes, rest[:length]):
                return False
            rest = rest[length:]
        return terms.FALSE not in (*self.conditions, *self.constraints)

    def _count(self, axes: nodes.Axes) -> int | None:
        bound = self.names.get(axes.run) if isinstance(axes.run, str) else None
        return bound.term.known if isinstance(bound, Value) and bound.items else axes.length

    def _is_late(self, axes: nodes.Axes) -> bool:
        """Whether it mentions a name that a deferred pattern binds, or a number of axes that is not known."""
        late = {name for kind, _ in self.deferred for name in kind.names}
        return not late.isdisjoint(axes[:2]) or (axes.run in self.names and self._count(axes) is None)

    def _add_axes(self, axes: nodes.Axes, extents: Shape) -> bool:
        if isinstance(axes.run, str) and axes.run not in "*+_":
            self.names.setdefault(axes.run, scalar(terms.constant(len(extents))))
        if isinstance(axes.extent, int):
            self.conditions.append(terms.apply("eq", extents[0], terms.constant(axes.extent)))
        elif axes.extent is not None and axes.extent != "_":
            found = scalar(extents[0]) if axes.run is None else vector(extents)
            earlier = self.names.setdefault(axes.extent, found)
            if not isinstance(earlier, Value) or len(earlier.items) != len(extents) or earlier.base != "int":
                return False
            self.constraints += [terms.apply("eq", *pair) for pair in zip(earlier.items, extents, strict=True)]
        return True

    def bind_deferred(self, writer: Writer, require_equal: Callable[[AnyValue, Value], object]) -> None:
        for kind, value in self.deferred:
            extents, start = extents_of(value), terms.ZERO
            counts = [self._late_count(each) for each in kind.axes]
            if counts.count(None) > 1:
                raise writer.refusal("type", f"nothing tells how the axes of {spelled(kind)} are divided")
            spare = reduce(partial(terms.apply, "sub"), filter(None, counts), rank_of(value))
            fits = terms.apply("ge" if None in counts else "eq", spare, terms.ZERO)
            writer.require(fits, f"the rank {{}} does not fit {spelled(kind)}", rank_of(value))
            for axes, count in zip(kind.axes, counts, strict=True):
                length = count or spare
                if isinstance(axes.run, str) and axes.run not in "*+_":
                    self.names.setdefault(axes.run, scalar(length))
                if axes.extent not in (None, "_"):
                    found = _slice(writer, extents, start, length if axes.run is not None else None)
                    wanted = scalar(terms.constant(axes.extent)) if isinstance(axes.extent, int) else None
                    if (earlier := wanted or self.names.setdefault(str(axes.extent), found)) is not found:
                        require_equal(earlier, found)
                start = terms.apply("add", start, length)
        self.deferred = []

    def _late_count(self, axes: nodes.Axes) -> Term | None:
        if axes.length is not None:
            return terms.constant(axes.length)
        bound = self.names.get(str(axes.run))
        return bound.term if isinstance(bound, Value) and str(bound) == "int" else None

    def shape_by(self, kind: nodes.Type, value: Value) -> Shape:
        """The value's shape, in terms of the numbers and names in its type, which it is known to fit."""
        if any(value is each for _, each in self.deferred):
            return value.shape
        stated: list[Term | None] = []
        for axes in kind.axes:
            bound = self.names.get(axes.extent) if isinstance(axes.extent, str) else None
            if isinstance(bound, Value) and bound.base == "int" and bound.place is None:
                stated += bound.items
            else:
                stated += [terms.constant(axes.extent) if isinstance(axes.extent, int) else None] * (axes.length or 0)
                if axes.length is None:
                    return value.shape
        if len(stated) != value.rank:
            return value.shape
        return (*(new or old for new, old in zip(stated, value.frame, strict=True)), *value.shape[value.rank :])


def _slice(writer: Writer, extents: Value, start: Term, length: Term | None) -> Value:
    if length is None:
        return writer.bound(scalar(arrays.element(writer, extents, (start,))), "extent")
    if start == terms.ZERO and terms.same(length, extents.shape[0]):
        return extents

    def moved(index: Shape) -> Term:
        return arrays.element(writer, extents, (terms.apply("add", start, index[0]),))

    return writer.bound(arrays.tabulate(writer, extents, (length,), moved))


def matched(function: nodes.Function, arguments: Sequence[AnyValue]) -> Match | None:
    match, count = Match(), len(function.parameters)
    if len(arguments) != count and not ("variadic" in function.flags and len(arguments) > count):
        return None
    pairs = list(zip(function.parameters, arguments, strict=False))
    mentioned = {name for kind, _ in function.parameters for name in kind.names}
    # A parameter may be what a pattern names, as in `f(int r, int[r:outer,d:inner] a)`.
    match.names = {name: value for (_, name), value in pairs if name in mentioned and value.base == "int"}
    if not all(match.add(kind, value) for (kind, _), value in pairs):
        return None
    match.names |= {name: value for (_, name), value in pairs}
    return match


def generality(function: nodes.Function) -> int:
    """Of two instances where one is more specific, that one has the lower number."""

    def of_type(kind: nodes.Type) -> int:
        runs = [each.run for each in kind.axes if isinstance(each.run, str)]
        is_fixed = all(isinstance(each.extent, int) for each in kind.axes)
        shape = 0 if is_fixed else 1 if not runs else 2 if kind.axes[0].fewest or len(kind.axes) > 1 else 3
        return shape + 4 * kind.base.startswith("<")

    return sum(of_type(kind) for kind, _ in function.parameters)


def spelled(kind: nodes.Type) -> str:
    axes = [":".join(str(part) for part in each[1::-1] if part is not None) or "." for each in kind.axes]
    return f"{kind.base}[{','.join(axes)}]" if axes else kind.base
