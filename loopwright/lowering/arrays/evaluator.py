"""Reads the expressions of a statement into terms and elements, and writes whatever must be computed beforehand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import cast

from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.arrays import assignment, calls, constructors, overlap, places, terms
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Guard,
    Position,
    Source,
    Stored,
    common_shape,
    remembered,
    stored,
    unguarded,
)
from loopwright.lowering.arrays.places import is_array
from loopwright.lowering.arrays.terms import ONE, Choice, Index, Literal, Term, Variable
from loopwright.lowering.arrays.writer import Writer, storage_type, values_in
from loopwright.support.cache import digest

Lowering = Callable[["Evaluator", prog.IntrinsicOp], Term | Source]

_FAMILIES = {
    "reductions": "sum product maxval minval iall iany iparity all any parity count norm2 dot_product",
    "locations": "maxloc minloc findloc",
    "products": "matmul",
    "rearrangements": "transpose spread reshape cshift eoshift pack unpack transfer resized",
    "inquiries": "size shape lbound ubound len list item range",
}
INTRINSICS = {name: family for family, names in _FAMILIES.items() for name in names.split()}
"""For each intrinsic that is not elemental, the module whose `FUNCTIONS` has it."""


class Evaluator:
    """Evaluates each value once. It only reads the IR, so the same ops can be evaluated again elsewhere."""

    def __init__(self, writer: Writer, replaced: Mapping[SSAValue, Term] | None = None) -> None:
        self.writer = writer
        self.callees = writer.unit.callees
        self.replaced = dict(replaced or {})
        """Values and places for which something else stands."""
        self.written: Sequence[SSAValue] = ()
        """What the loops that are being prepared will change."""
        self.is_masked = False
        """Under `where`, a scalar that may trap is left for the elements that are selected."""
        self._values: dict[SSAValue, Term | Source] = dict(self.replaced)
        self._places: dict[SSAValue, Stored] = {}
        self._settled: dict[Term, Term] = {}

    def prepare_to_write(self, written: Sequence[SSAValue]) -> None:
        self.written, self._settled, self._places = written, {}, {}

    def pin(self, value: SSAValue) -> None:
        """Evaluates a value, or the subscripts of a place, before something else changes what they read."""
        op = value.owner
        if isinstance(op, prog.Declaration | prog.ConstantOp):
            self.evaluate(value)
            return
        if isinstance(value.type, prog.RefType):
            for operand in op.operands if isinstance(op, prog.PartOp | prog.ViewOp) else ():
                self.pin(operand)
        elif is_array(value):
            self.keep(value)
        elif not is_private_load(term := self.term(value)):
            self._values[value] = terms.load(self.writer.hold("kept", term))

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        """Forgets afterwards what was evaluated meanwhile."""
        outside = self._values, self._places, self._settled
        self._values, self._places, self._settled = dict(self._values), dict(self._places), dict(self._settled)
        yield
        self._values, self._places, self._settled = outside

    # Any value

    def evaluate(self, value: SSAValue) -> Term | Source:
        if value not in self._values:
            op = value.owner
            assert isinstance(op, Operation)
            self._values[value] = self._evaluate(op, value)
        return self._values[value]

    def _evaluate(self, op: Operation, value: SSAValue) -> Term | Source:
        match op:
            case prog.VariableOp() if initialiser := places.initialiser_of(op):
                return self._initialised(op, initialiser)
            case prog.VariableOp() | prog.AssociateOp():
                return Variable(value, value)
            case prog.NameOp():
                return self.evaluate(op.base)
            case prog.ConstantOp() if op.number is not None:
                return Literal(op.number, value.type)
            case prog.CallOp() if not calls.is_elementwise(op):
                return calls.lower_function(self, op)
            case prog.IntrinsicOp() if op.function.data in INTRINSICS:
                return _lowering_of(op.function.data)(self, op)
            case prog.ConditionalOp():
                return self._conditional(op)
            case prog.InquireOp() if op.dimension is not None and is_array(op.base) and op.what.data != "stride":
                array, dimension = self.places(op.base), op.dimension.data
                lower_bound, extent = array.lowers[dimension], array.shape[dimension]
                return {"lower": lower_bound, "upper": lower_bound + extent - 1}.get(op.what.data) or extent.at_least(0)
            case prog.StructureOp():
                return terms.like(op, [self._field_value(each) for each in op.operands], value.type)
        if isinstance(value.type, prog.ArrayType):
            return self._array(op, value.type)
        term = terms.like(op, [self.term(operand) for operand in op.operands], value.type)
        if term.is_place and (not isinstance(op, prog.PartOp) or term.operands[0].origin is not None):
            term.origin = value
        return term

    def _initialised(self, op: prog.VariableOp, initialiser: prog.AssignOp) -> Term:
        variable = self.writer.variable(op.spelling.data, op.content, [self.term(bound) for bound in op.bound_values])
        self._values[op.place] = self.replaced[op.place] = variable
        if assignment.holds_array(op.place):
            outside = self.written
            assignment.lower_assignment(self, initialiser)
            self.prepare_to_write(outside)
        else:
            self.writer.assign(variable, self.term(initialiser.value))
        return variable

    def _field_value(self, value: SSAValue) -> Term:
        if not isinstance(value.type, prog.ArrayType):
            return self.term(value)
        op = value.owner
        if isinstance(op, prog.LoadOp) and not places.has_vector_subscript(op.place):
            return terms.load(self.term(op.place))
        home = self.writer.materialised(self.source(value), assignment.lowers_of(self, value)).home
        assert home is not None
        return terms.load(home)

    def _conditional(self, op: prog.ConditionalOp) -> Term | Source:
        writer, kind, condition = self.writer, op.result.type, self.term(op.condition)
        results = [prog.yielded(op, region)[0] for region in (0, 1)]
        if not any(map(places.needs_statement, (op, *prog.walk(op)))):
            return Choice(condition, *map(self.term, results))
        is_sized = prog.size_of(kind) is not None and not isinstance(kind, prog.ArrayType)
        held = prog.array([None] * kind.rank, storage_type(kind.element)) if isinstance(kind, prog.ArrayType) else kind
        variable = writer.variable("chosen", held if is_sized else prog.AllocatableType(held))
        with writer.when(condition) as choice:
            pass
        for region, result in zip(choice.regions[1:], results, strict=True):
            with writer.builder.inside(region), self.conditionally():
                assignment.assign_to_temporary(self, variable, result)
        return calls.held_value(variable, kind)

    # Scalars

    def term(self, value: SSAValue) -> Term:
        """A scalar, or any place as a whole."""
        found = self.evaluate(value)
        assert isinstance(found, Term)
        return found

    def scalar(self, value: SSAValue) -> Term:
        return self.settled(self.term(value))

    def index(self, value: SSAValue) -> Index:
        return Index.of(self.settled(Index.of(self.term(value))))

    def settled(self, term: Term) -> Term:
        """The same scalar or place in a form that loops can use: it costs little, and they do not change it."""
        if term not in self._settled:
            self._settled[term] = self._settle(term)
        return self._settled[term]

    def _settle(self, term: Term) -> Term:
        if (
            isinstance(term, Index | Literal | Variable)
            or term.is_place
            or term.is_a((prog.InquireOp, prog.ConstantOp, prog.BindingOp))
        ):
            is_subscripted = term.is_a((prog.ElementOp, prog.SubstringOp))
            operands = [Index.of(each) if is_subscripted and not each.is_place else each for each in term.operands]
            return term.with_operands([self.settled(operand) for operand in operands])
        if term.is_a(prog.LoadOp) and not any(overlap.overlaps(term.operands[0], each) for each in self.written):
            is_element = any(each.is_a(prog.ElementOp) for each in terms.subterms(term))
            if not is_element or not isinstance(term.type, IntegerType):
                return terms.load(self.settled(term.operands[0]))
        if terms.function_of(term) == "convert" and isinstance(term.operands[0], Literal):
            return term
        if self.is_masked and term.is_a(prog.ApplyOp) and any(map(_may_trap, terms.subterms(term))):
            return term.with_operands([self.settled(operand) for operand in term.operands])
        return terms.load(self.writer.hold("invariant", term))

    # Arrays

    def places(self, place: SSAValue) -> Stored:
        if place not in self._places:
            self._places[place] = places.elements_of(self, place)
        return self._places[place]

    def source(self, value: SSAValue) -> Source:
        found = self.evaluate(value)
        assert not isinstance(found, Term)
        return found

    def elements(self, value: SSAValue) -> Elements:
        source = self.source(value)
        return self.keep(value) if isinstance(source, Filled) else source

    def keep(self, value: SSAValue, guard: Guard = unguarded) -> Elements:
        """Evaluates an array now."""
        kept = self._values[value] = self.writer.materialised(self.source(value), guard=guard)
        return kept

    def operand(self, value: SSAValue, reused: bool = False) -> Elements:
        """Elements that may be taken in any order, or not at all; and, if they are `reused`, many times."""
        array = self.elements(value)
        is_pure = all(call.has("pure") for call in overlap.calls_in(array.sample))
        return array if is_pure and (not reused or terms.is_cheap(array.sample)) else self.keep(value)

    def spread_over(self, value: SSAValue) -> Callable[[Position], Term]:
        """The elements of an array, or a scalar at every position."""
        if is_array(value):
            return self.operand(value).at
        scalar = self.scalar(value)
        return lambda _: scalar

    def home(self, value: SSAValue) -> Term:
        """A contiguous place that holds an array value."""
        home = self.keep(value).home
        assert home is not None
        return home

    def items(self, value: SSAValue, count: int) -> list[Index]:
        """The elements of a short vector of integers."""
        listed = constructors.listed(self, value)
        if listed is None:
            vector = self.operand(value)
            listed = [vector.at([Index(position)]) for position in range(count)]
        return [Index.of(self.settled(Index.of(item))) for item in listed]

    def _array(self, op: Operation, kind: prog.ArrayType) -> Source:
        if isinstance(op, prog.LoadOp):
            return self.places(op.place).loaded()
        if isinstance(op, prog.ConstructorOp):
            return constructors.lower(self, op)
        if isinstance(op, prog.ConstantOp):
            return self._constant(op.content or b"", kind)
        operands = self.elementwise(op)
        at = remembered(lambda position: _scalar_op(op, operands.at(position), kind.element))
        return Elements(operands.shape, at, operands.starts)

    def elementwise(self, op: Operation) -> Elements:
        """At each position, a term whose operands are those of the op there."""
        arrays: dict[SSAValue, Elements] = {}
        scalars: dict[SSAValue, Term] = {}
        for operand in op.operands:
            if not is_array(operand):
                scalars[operand] = self.scalar(operand)
            else:
                arrays[operand] = (
                    self.places(operand) if isinstance(operand.type, prog.RefType) else self.elements(operand)
                )
        doubtful = _may_be_absent(op)
        certain = [array for operand, array in arrays.items() if operand not in doubtful] or list(arrays.values())
        for other in certain[1:]:
            self.writer.check_conformance(certain[0].shape, other.shape)

        def operand_at(operand: SSAValue, position: Position) -> Term:
            term = scalars.get(operand) or arrays[operand].at(position)
            if operand in scalars or operand not in doubtful:
                return term
            is_present = terms.inquire(prog.Inquiry.PRESENT, self.term(operand))
            return Choice(is_present, term, terms.Node(prog.AbsentOp, (), term.type))

        return Elements(
            common_shape([array.shape for array in certain]),
            lambda position: Term(i1, "operands", [operand_at(operand, position) for operand in op.operands]),
            certain[0].starts,
        )

    def _constant(self, content: bytes, kind: prog.ArrayType) -> Elements:
        unit, location = self.writer.unit, self.writer.builder.location
        if content not in unit.constants:
            symbol = unit.constants[content] = f"array.{digest(content.hex())[:16]}"
            definition = prog.GlobalOp(symbol, max(len(content), 1), content, ["constant", "private"])
            prog.Builder(unit.module.body.block, location).add(definition)
        shape = [Index(extent or 0) for extent in kind.shape]
        procedure = prog.procedure_of(self.writer.replaced)
        assert procedure is not None
        place = prog.Builder.at_start(procedure.body).variable(
            "constant",
            kind,
            lambda: [bound for extent in shape for bound in (1, extent.offset)],
            prog.Storage.GLOBAL,
            ["constant"],
            symbol=unit.constants[content],
        )
        return values_in(stored(Variable(place), [ONE] * kind.rank, shape))


def _lowering_of(name: str) -> Lowering:
    return cast("Lowering", import_module(f"{__package__}.{INTRINSICS[name]}").FUNCTIONS[name])


def _may_be_absent(op: Operation) -> list[SSAValue]:
    """Optional dummies, and the allocatables and pointers that an elemental call passes to optional dummies."""
    positions = op.attributes.get("optional")
    given = [op.operands[position] for position in positions.data] if isinstance(positions, prog.NumbersAttr) else []
    boxes = [each for each in given if isinstance(each.owner, prog.DerefOp)]
    return boxes + [each for each in op.operands if has_flag(each, "optional")]


def is_private_load(term: Term) -> bool:
    """Whether it reads a temporary, which nothing else changes."""
    return (
        term.is_a(prog.LoadOp) and term.operands[0].origin is None and terms.root_variable(term.operands[0]) is not None
    )


def _scalar_op(op: Operation, given: Term, element: Attribute) -> Term:
    function = op.function.data if isinstance(op, prog.ApplyOp) else None
    if function == "convert":
        return terms.convert(given.operands[0], element)
    if function == "select" and any(map(_may_trap, terms.subterms(*given.operands[1:]))):
        return Choice(*given.operands)
    return terms.like(op, given.operands, element)


def _may_trap(term: Term) -> bool:
    """Programs rely on `merge` to keep them from dividing by zero."""
    is_division = terms.function_of(term) in ("div", "rem", "mod") and isinstance(term.type, IntegerType)
    return is_division and not isinstance(term.operands[1], Literal)
