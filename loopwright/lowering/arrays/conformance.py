"""Extents that the statements so far have shown to be equal, so that neighbouring loops get the same bounds."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Operation

from loopwright.analysis.places import is_exposed, is_indirect, path_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.overlap import overlaps
from loopwright.lowering.arrays.terms import Index, Term, Variable

_MOST_EXTENTS = 64


@dataclass
class Conformance:
    """Holds through a run of statements that change no bound and no integer variable. Any negative extent is zero."""

    holds_in: Operation | None = None
    """The statement of the run that is being lowered."""
    classes: dict[Index, dict[Index, None]] = field(default_factory=dict)
    used: list[frozenset[tuple[Term, int]]] = field(default_factory=list)
    """The variable parts of the extents that loops have run over."""

    def learn(self, one: Index, other: Index) -> None:
        if one != other and len(self.classes) < _MOST_EXTENTS and _is_lasting(one) and _is_lasting(other):
            merged = self.classes.get(one, {one: None}) | self.classes.get(other, {other: None})
            self.classes.update(dict.fromkeys(merged, merged))

    def forget(self, place: Term) -> None:
        """For an allocatable that may get other bounds."""
        for extent in list(self.classes):
            if any(term.is_a(prog.DerefOp) and overlaps(term, place.origin) for term in terms.subterms(extent)):
                del self.classes.pop(extent)[extent]

    def preferred(self, extent: Index) -> Index:
        """An equal extent, like one that an earlier loop has if there is one."""
        equals = dict(self.classes.get(extent, {extent: None}))
        for known in list(equals):
            for larger, members in self.classes.items():
                if larger.parts == known.parts and larger.offset > known.offset:
                    equals |= {member + (known.offset - larger.offset): None for member in members}
        by_parts = {frozenset(each.parts.items()): each for each in reversed(equals)}
        chosen = next((by_parts[parts] for parts in (frozenset(), *self.used) if parts in by_parts), extent)
        if (parts := frozenset(chosen.parts.items())) not in self.used:
            self.used.append(parts)
        return chosen


def keeps_extents(op: Operation) -> bool:
    """Whether a statement only assigns to numbers that no bound is made of, or allocates them for `forget` to see."""
    if not isinstance(op, (prog.StatementOp, prog.WhereOp)):
        return False
    for inner in prog.walk(op):
        if isinstance(inner, (prog.StoreOp, prog.AssignOp, prog.AllocateOp)):
            place = inner.box if isinstance(inner, prog.AllocateOp) else inner.place
            content = prog.content_of(place)
            held = content.target if isinstance(content, prog.AllocatableType) else content
            is_own = held is content or isinstance(place.owner, prog.VariableOp) or not is_indirect(path_of(place))
            element = prog.element_of(held)
            is_integers = (
                isinstance(element, IntegerType) and isinstance(held, prog.ArrayType) and not is_exposed(place)
            )
            if not is_own or not (isinstance(element, (AnyFloat, ComplexType, prog.LogicalType)) or is_integers):
                return False
            if isinstance(inner, prog.AllocateOp) and (
                held is content or "stat" in inner.named or "source" not in inner.named
            ):
                return False
        elif isinstance(inner, prog.CallOp):
            if not inner.has("pure") or not inner.results:
                return False
        elif not inner.results and not inner.regions and not isinstance(inner, (prog.YieldOp, prog.ItemOp)):
            return False
    return True


def _is_lasting(extent: Index) -> bool:
    """Whether it names only the user's variables, and reads no element."""
    for term in terms.subterms(extent):
        read = term.operands[0] if term.is_a(prog.LoadOp) else None
        if term.is_a(prog.ElementOp) or (isinstance(term, Variable) and term.origin is None):
            return False
        if read and read.origin and any(isinstance(step, prog.ElementOp) for step in path_of(read.origin).steps):
            return False
    return True
