"""Scalar expressions and places that belong to no statement yet, so that they can be compared and built many times."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce

from xdsl.dialects.builtin import ComplexType, IntAttr, IntegerType, StringAttr, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog


class Term:
    """Equal to any other that is built alike."""

    origin: SSAValue | None = None
    """For a place of the user's: the place in the IR that it is, or is an element of."""

    def __init__(self, kind: Attribute, label: Hashable, operands: Sequence[Term] = ()) -> None:
        self.type = kind
        self.label = label
        self.operands = tuple(operands)
        self._hash = hash((label, self.operands))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Term)
            and self._hash == other._hash
            and (self.label, self.operands) == (other.label, other.operands)
            and self.type == other.type
        )

    @property
    def is_place(self) -> bool:
        return isinstance(self.type, prog.RefType)

    @property
    def content(self) -> Attribute:
        return self.type.content if isinstance(self.type, prog.RefType) else self.type

    def is_a(self, kind: type[Operation] | tuple[type[Operation], ...]) -> bool:
        return isinstance(self, Node) and issubclass(self.op_class, kind)

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return self


class Variable(Term):
    def __init__(self, place: SSAValue, origin: SSAValue | None = None) -> None:
        super().__init__(place.type, place)
        self.place = place
        self.origin = origin

    def has(self, flag: str) -> bool:
        return isinstance(self.place.owner, prog.Op) and self.place.owner.has(flag)


class Literal(Term):
    def __init__(self, number: int | float, kind: Attribute) -> None:
        super().__init__(kind, number if isinstance(number, int) else repr(number))
        self.number = number


class Node(Term):
    """One op. Its `label` stands for its properties; a call's is the op that it came from."""

    def __init__(
        self,
        op_class: type[Operation],
        operands: Sequence[Term],
        kind: Attribute,
        properties: Mapping[str, Attribute] | None = None,
        label: Hashable = None,
    ) -> None:
        super().__init__(kind, (op_class, label), operands)
        self.op_class = op_class
        self.properties = properties or {}
        self.detail = label

    def with_operands(self, operands: Sequence[Term]) -> Term:
        changed = Node(self.op_class, operands, self.type, self.properties, self.detail)
        changed.origin = self.origin
        return changed


class Choice(Term):
    """Evaluates only the operand that the condition selects."""

    def __init__(self, condition: Term, then: Term, otherwise: Term) -> None:
        super().__init__(then.type, "choice", (condition, then, otherwise))

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return Choice(*operands)


class Edge(Term):
    """`usual` while `margin` is not negative, and `beyond` otherwise. A loop is split where that changes."""

    def __init__(self, margin: Term, usual: Term, beyond: Term) -> None:
        super().__init__(usual.type, "edge", (margin, usual, beyond))
        self.margin = Index.of(margin)

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return Edge(*operands)


class Index(Term):
    """An `i64` sum of multiples of integer terms."""

    def __init__(self, offset: int, parts: Mapping[Term, int] | None = None) -> None:
        self.offset = offset
        self.parts = {atom: factor for atom, factor in (parts or {}).items() if factor}
        super().__init__(i64, (offset, frozenset(self.parts.items())))
        self.operands = tuple(self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.label == other.label

    __hash__ = Term.__hash__

    @staticmethod
    def of(value: Term | int) -> Index:
        if isinstance(value, Index):
            return value
        if isinstance(value, int | Literal):
            return Index(value if isinstance(value, int) else int(value.number))
        function = function_of(value)
        if function == "narrow" or (function in ("convert", "paren") and _widens(value.operands[0].type, value.type)):
            return Index.of(value.operands[0])
        if function in ("add", "sub", "neg", "mul") and _widens(value.type, i64):
            *others, last = map(Index.of, value.operands)
            if function != "mul":
                return sum(others, last if function == "add" else -last)
            if last.number is not None or others[0].number is not None:
                return others[0] * last
        return Index(0, {value: 1})

    @property
    def number(self) -> int | None:
        return None if self.parts else self.offset

    def with_operands(self, operands: Sequence[Term]) -> Index:
        scaled = (Index.of(atom) * factor for atom, factor in zip(operands, self.parts.values(), strict=True))
        return sum(scaled, Index(self.offset))

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int) or not other.parts:
            shift = other if isinstance(other, int) else other.offset
            return Index(self.offset + shift, self.parts) if shift else self
        parts = dict(self.parts)
        for atom, factor in other.parts.items():
            parts[atom] = parts.get(atom, 0) + factor
        return Index(self.offset + other.offset, parts)

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index | int) -> Index:
        return self + -other

    def __mul__(self, other: Index | int) -> Index:
        if (by := other if isinstance(other, int) else other.number) is not None:
            return (
                self if by == 1 else Index(self.offset * by, {atom: factor * by for atom, factor in self.parts.items()})
            )
        other = Index.of(other)
        return other * self if self.number is not None else Index(0, {apply("mul", self, other): 1})

    def __floordiv__(self, divisor: int) -> Index:
        if any(factor % divisor for factor in self.parts.values()):
            return Index(0, {apply("floordiv", self, Index(divisor)): 1})
        return Index(self.offset // divisor, {atom: factor // divisor for atom, factor in self.parts.items()})

    @property
    def is_natural(self) -> bool:
        """Whether it is sure not to be negative."""
        return self.offset >= 0 and all(factor > 0 and _is_natural(atom) for atom, factor in self.parts.items())

    def at_least(self, other: Index | int) -> Index:
        other = Index.of(other)
        if (self - other).is_natural or (other - self).is_natural:
            return self if (self - other).is_natural else other
        return Index(0, {apply("max", self, other): 1})

    def at_most(self, other: Index | int) -> Index:
        other = Index.of(other)
        if (self - other).is_natural or (other - self).is_natural:
            return other if (self - other).is_natural else self
        return Index(0, {apply("min", self, other): 1})


def _widens(given: Attribute, kind: Attribute) -> bool:
    signed = [each.bitwidth for each in (given, kind) if isinstance(each, IntegerType) and not prog.is_unsigned(each)]
    return len(signed) == 2 and 1 < signed[0] <= signed[1]


def _is_natural(atom: Term) -> bool:
    naturals = (Index.of(operand).is_natural for operand in atom.operands)
    if function_of(atom) in ("max", "mul", "min"):
        return any(naturals) if function_of(atom) == "max" else all(naturals)
    return isinstance(atom, Node) and atom.is_a(prog.InquireOp) and atom.properties["what"] == _EXTENT


ZERO, ONE = Index(0), Index(1)
TRUE, FALSE = Literal(1, i1), Literal(0, i1)
_COSTLY = {"div", "rem", "mod", "floordiv", "pow", "sqrt", "hypot", "atan2", *prog.LIBRARY_MATHS}
_EXTENT = StringAttr(prog.Inquiry.EXTENT.value)
_ANSWERS = dict.fromkeys((prog.Inquiry.ALLOCATED, prog.Inquiry.PRESENT, prog.Inquiry.CONTIGUOUS), i1)


def function_of(term: Term) -> str | None:
    """Which `prog.apply` this is, if it is one without flags."""
    is_apply = isinstance(term, Node) and term.op_class is prog.ApplyOp
    return term.detail if is_apply and isinstance(term, Node) and isinstance(term.detail, str) else None


def like(op: Operation, operands: Sequence[Term], kind: Attribute) -> Term:
    """What an op does, with other operands and perhaps another type."""
    label: Hashable = op
    if isinstance(op, prog.ApplyOp) and op.flags is None:
        label = op.function.data
    elif isinstance(op, prog.InquireOp):
        label = (op.what.data, None if op.dimension is None else op.dimension.data)
    elif isinstance(op, prog.ComponentOp):
        label = (op.field.data, op.offset.data)
    elif isinstance(op, prog.SectionOp):
        label = op.forms.data
    elif isinstance(op, prog.PartOp | prog.LoadOp):
        label = None
    return Node(type(op), operands, kind, op.properties, label)


def apply(function: str, *operands: Term, kind: Attribute | None = None) -> Term:
    kind = kind or (i1 if function in prog.COMPARISONS else operands[-1].type)
    return Node(prog.ApplyOp, operands, kind, {"function": StringAttr(function)}, function)


def intrinsic(function: str, kind: Attribute, **arguments: Term) -> Term:
    properties = {"function": StringAttr(function), "keywords": prog.WordsAttr(tuple(arguments))}
    return Node(prog.IntrinsicOp, list(arguments.values()), kind, properties, function)


def convert(value: Term, kind: Attribute) -> Term:
    if value.type == kind:
        return value
    if kind == i1 and function_of(value) == "convert" and value.operands[0].type == i1:
        return value.operands[0]
    if isinstance(value, Index) and value.number is not None:
        return Literal(value.number, kind)
    return apply("convert", value, kind=kind)


def narrowed(index: Index, kind: Attribute) -> Term:
    """An index that is known to fit in a type."""
    if kind == i64 or index.number is not None:
        return convert(index, kind)
    properties = {"function": StringAttr("convert"), "flags": prog.WordsAttr(("exact",))}
    return Node(prog.ApplyOp, (index,), kind, properties, "narrow")


def load(place: Term) -> Term:
    return Node(prog.LoadOp, (place,), place.content)


def index_in(variable: Term) -> Index:
    return Index(0, {load(variable): 1})


def element(base: Term, subscripts: Sequence[Term]) -> Term:
    place = Node(prog.ElementOp, (base, *subscripts), prog.ref(prog.element_of(base.content)))
    place.origin = base.origin
    return place


def target(box: Term) -> Term:
    assert isinstance(box.content, prog.BoxType)
    place = Node(prog.DerefOp, (box,), prog.ref(box.content.target))
    place.origin = box.origin
    return place


def inquire(what: prog.Inquiry, place: Term, dimension: int | None = None) -> Term:
    properties: dict[str, Attribute] = {"what": StringAttr(what.value)}
    if dimension is not None:
        properties["dimension"] = IntAttr(dimension)
    return Node(prog.InquireOp, (place,), _ANSWERS.get(what, i64), properties, (what.value, dimension))


def compare(function: str, left: Index, right: Index | int) -> Term:
    if (gap := (left - right).number) is None:
        return apply(function, left, Index.of(right))
    truths = {"eq": gap == 0, "ne": gap != 0, "lt": gap < 0, "le": gap <= 0, "gt": gap > 0, "ge": gap >= 0}
    return TRUE if truths[function] else FALSE


def select(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition in (TRUE, FALSE) or then == otherwise:
        return then if condition == TRUE else otherwise
    return apply("select", condition, then, otherwise)


def negation(condition: Term) -> Term:
    return Literal(1 - condition.number, i1) if isinstance(condition, Literal) else apply("not", condition)


def _joined(function: str, conditions: Iterable[Term], neutral: Term, decisive: Term) -> Term:
    open_ones = [condition for condition in conditions if condition != neutral]
    if decisive in open_ones or not open_ones:
        return decisive if open_ones else neutral
    return reduce(lambda one, other: apply(function, one, other), open_ones)


def all_of(conditions: Iterable[Term]) -> Term:
    return _joined("and", conditions, TRUE, FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _joined("or", conditions, FALSE, TRUE)


def subterms(*roots: Term) -> Iterator[Term]:
    """Each once. Places that are alike have origins that overlap alike, so one stands for all."""
    seen: set[Term] = set()
    pending = list(reversed(roots))
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            yield term
            pending += reversed(term.operands)


def is_cheap(root: Term) -> bool:
    """Whether it is a few instructions on numbers, all of which have vector forms."""
    return not any(
        term.is_a((prog.CallOp, prog.IntrinsicOp))
        or function_of(term) in _COSTLY
        or isinstance(term.type, prog.CharacterType | ComplexType)
        for term in subterms(root)
    )


def rewritten(root: Term, rule: Callable[[Term], Term | None]) -> Term:
    """Applies a rule to each subterm, after its operands."""
    done: dict[Term, Term] = {}

    def visit(term: Term) -> Term:
        if term not in done:
            operands = [visit(operand) for operand in term.operands]
            changed = term if operands == list(term.operands) else term.with_operands(operands)
            done[term] = rule(changed) or changed
        return done[term]

    return visit(root)


def root_variable(place: Term) -> Variable | None:
    while place.is_a(prog.PartOp):
        place = place.operands[0]
    return place if isinstance(place, Variable) else None
