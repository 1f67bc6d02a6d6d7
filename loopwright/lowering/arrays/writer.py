"""Writes terms out as statements, loops and temporaries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count

from xdsl.dialects.builtin import ModuleOp, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.callers import may_have_concurrent_callers
from loopwright.analysis.effects import Callees
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.arrays import overlap, terms
from loopwright.lowering.arrays.conformance import Conformance
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Guard,
    Position,
    Shape,
    Source,
    Stored,
    stored,
    unguarded,
)
from loopwright.lowering.arrays.nests import Nest, pieces_of
from loopwright.lowering.arrays.places import is_unsized_choice
from loopwright.lowering.arrays.terms import ONE, Choice, Edge, Index, Literal, Node, Term, Variable
from loopwright.support.diagnostics import NotCovered
from loopwright.support.settings import Settings

_COUNTERS = "ijklmn"


@dataclass
class Unit:
    """What the statements of one module share."""

    module: ModuleOp
    settings: Settings
    callees: Callees = field(default_factory=Callees)
    constants: dict[bytes, str] = field(default_factory=dict)
    serial: Iterator[int] = field(default_factory=lambda: count(1))
    conformance: Conformance = field(default_factory=Conformance)
    declared_bounds: dict[prog.VariableOp, tuple[Position, Shape]] = field(default_factory=dict)
    _only_read: dict[prog.VariableOp, bool] = field(default_factory=dict)

    def is_only_read(self, variable: prog.VariableOp) -> bool:
        """Whether it is an argument that keeps its value throughout the call."""
        if variable not in self._only_read:
            is_own = variable.storage.data == prog.Storage.ARGUMENT and not has_flag(
                variable.place, "target", "volatile"
            )
            self._only_read[variable] = is_own and (
                variable.has("intent_in") or all(isinstance(use.operation, prog.LoadOp) for use in variable.place.uses)
            )
        return self._only_read[variable]


def is_copied_by_bits(kind: Attribute) -> bool:
    return not isinstance(kind, prog.CharacterType | prog.RecordType | prog.ClassType | prog.BoxType | prog.ArrayType)


class Writer:
    """Writes just before the op that is being replaced."""

    def __init__(self, unit: Unit, replaced: Operation) -> None:
        self.unit = unit
        self.replaced = replaced
        self.builder = prog.Builder.before(replaced)
        self.unfinished: dict[Operation, None] = {}
        """What has been written with calls or choices in it that are yet to be lowered."""
        self.conformance = unit.conformance if unit.conformance.holds_in is replaced else None
        self._owner = replaced
        self._built: dict[Term, SSAValue] = {}

    def label(self, stem: str) -> str:
        return f"{stem}.{next(self.unit.serial)}"

    # Expressions

    def build(self, term: Term) -> SSAValue:
        if isinstance(term, Variable):
            return term.place
        if term not in self._built:
            self._built[term] = self._build(term)
        return self._built[term]

    def _build(self, term: Term) -> SSAValue:
        builder = self.builder
        if isinstance(term, Node):
            if isinstance(term.detail, prog.CallOp):
                self.unfinished[self._owner] = None
            operands = [self.build(operand) for operand in term.operands]
            op = term.op_class.create(operands=operands, result_types=[term.type], properties=dict(term.properties))
            return builder.value(op)
        if isinstance(term, Literal):
            return builder.constant(term.number, term.type)
        if isinstance(term, Index):
            return self._sum(term)
        if isinstance(term, Edge):
            make = terms.select if isinstance(term.operands[1], Index) else Choice
            return self.build(make(terms.compare("ge", term.margin, 0), *term.operands[1:]))
        condition, *branches = term.operands
        choice = builder.add(prog.ConditionalOp(self.build(condition), term.type))
        for region, branch in zip(choice.regions, branches, strict=True):
            outside, self._built = self._built, dict(self._built)
            with builder.inside(region):
                builder.add(prog.YieldOp(self.build(branch)))
            self._built = outside
        if is_unsized_choice(choice):
            self.unfinished[self._owner] = None
        return choice.result

    def _sum(self, index: Index) -> SSAValue:
        builder, total = self.builder, None
        for atom, factor in sorted(index.parts.items(), key=lambda part: part[1] < 0):
            value = self.build(terms.convert(atom, i64))
            by = factor if total is None else abs(factor)
            value = value if by == 1 else builder.apply("mul", value, self.build(Index(by)))
            total = value if total is None else builder.apply("add" if factor > 0 else "sub", total, value)
        if total is None:
            return builder.constant(index.offset)
        return builder.apply("add", total, self.build(Index(index.offset))) if index.offset else total

    def yield_in(self, owner: Operation, region: int, values: Sequence[Term]) -> None:
        self._owner, self._built = owner, {}
        with self.builder.inside(owner.regions[region]):
            self.builder.add(prog.YieldOp(*map(self.build, values)))

    # Statements

    @contextmanager
    def statement(self) -> Iterator[None]:
        with self.builder.statement() as self._owner:
            self._built = {}
            yield

    def perform(self, model: Operation, operands: Sequence[Term]) -> Operation:
        """A statement that does what an op does, with other operands."""
        with self.statement():
            values = [self.build(operand) for operand in operands]
            self.builder.add(
                model.create(operands=values, result_types=model.result_types, properties=dict(model.properties))
            )
        return self._owner

    def assign(self, place: Term, value: Term, rank: int = 0) -> None:
        """Converts a number or a logical to the place's type. `rank` is that of the array that the place is in."""
        is_record = isinstance(place.content, prog.RecordType)
        with self.statement():
            if is_copied_by_bits(place.content) or (is_record and (_is_raw(place) or _is_raw(value))):
                self.builder.store(self.build(terms.convert(value, place.content)), self.build(place))
            else:
                op = self.builder.add(prog.AssignOp(self.build(value), self.build(place)))
                op.set(rank=rank if is_record and rank else None)

    def act(
        self,
        action: type[prog.AllocateOp | prog.DeallocateOp | prog.PointOp],
        box: Term,
        bounds: Sequence[Term] = (),
        options: Mapping[str, Term] | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        if self.conformance:
            self.conformance.forget(box)
        with self.statement():
            named = {name: self.build(value) for name, value in (options or {}).items()}
            self.builder.add(action(self.build(box), [self.build(bound) for bound in bounds], named, flags))

    def allocate(self, box: Term, lowers: Position, shape: Shape, length: Index | None = None) -> Stored:
        flags = ["raw"] if _is_raw(box) else []
        self.act(prog.AllocateOp, box, bounds_of(lowers, shape), {"element_size": length} if length else {}, flags)
        return stored(terms.target(box), lowers, shape)

    def move(self, origin: Term, goal: Term, lowers: Position = ()) -> None:
        """Hands what one allocatable holds to another."""
        self.act(prog.DeallocateOp, goal, flags=["if_allocated"])
        self.act(prog.PointOp, goal, lowers, {"target": terms.target(origin)})
        self.act(prog.PointOp, origin)

    def check(self, problem: Term, message: str, *values: Index) -> None:
        """A run-time error, under `-fcheck=bounds`."""
        if self.unit.settings.check_bounds and problem != terms.FALSE:
            with self.when(problem, ["unlikely"]), self.statement():
                self.builder.add(prog.FailOp(message, [self.build(value) for value in values]))

    def check_conformance(self, one: Shape, other: Shape) -> None:
        """Without `-fcheck=bounds`, takes the language's word for it."""
        for dimension, extents in enumerate(zip(one, other, strict=True), 1):
            if self.unit.settings.check_bounds:
                sizes = [extent.at_least(0) for extent in extents]
                message = f"the extents {{}} and {{}} differ in dimension {dimension}"
                self.check(terms.compare("ne", *sizes), message, *sizes)
            elif self.conformance and self.builder.block is self.replaced.parent:
                self.conformance.learn(*extents)

    @contextmanager
    def when(self, condition: Term, flags: Sequence[str] = ()) -> Iterator[prog.IfOp]:
        op = self.builder.add(prog.IfOp(flags=flags))
        self.yield_in(op, 0, [terms.convert(condition, i1)])
        with self.builder.inside(op.then):
            yield op

    @contextmanager
    def guarded(self, conditions: Sequence[Term], flags: Sequence[str] = ()) -> Iterator[None]:
        """Tests each condition only if those before it hold."""
        with ExitStack() as stack:
            for condition in conditions:
                if condition != terms.TRUE:
                    stack.enter_context(self.when(condition, flags))
            yield

    def leave(self, label: str) -> None:
        self.builder.add(prog.JumpOp(prog.Jump.EXIT, label))

    # Loops

    @contextmanager
    def loop(
        self, counter: Term, first: Term, last: Term, step: Term = ONE, flags: Sequence[str] = ()
    ) -> Iterator[prog.LoopOp]:
        op = self.builder.add(prog.LoopOp(self.build(counter), flags=flags))
        self.yield_in(op, 0, [terms.convert(bound, counter.content) for bound in (first, last, step)])
        with self.builder.inside(op.body):
            yield op

    def nest(self, shape: Shape, starts: Position = (), up: bool = True) -> Nest:
        shape = [self.conformance.preferred(extent) for extent in shape] if self.conformance else shape
        counters = [self.variable(_COUNTERS[dimension % len(_COUNTERS)], i64) for dimension in range(len(shape))]
        return Nest(counters, starts or [ONE] * len(shape), shape, [up] * len(shape))

    @contextmanager
    def loops(self, nest: Nest, flags: Sequence[str] = (), skipped: int = 0) -> Iterator[list[Index]]:
        """The loops of a nest, but for the `skipped` innermost."""
        with ExitStack() as stack:
            for dimension in reversed(range(skipped, len(nest.counters))):
                start, up = nest.starts[dimension], nest.up[dimension]
                bounds = _bounds(start, start + nest.shape[dimension] - 1, up)
                stack.enter_context(self.loop(nest.counters[dimension], *bounds, flags=flags))
            yield nest.position

    def over(self, array: Source) -> Nest:
        return self.nest(array.shape, array.starts if isinstance(array, Elements) else ())

    def sweep(
        self, nest: Nest, stores: Mapping[Term, Term], guards: Sequence[Term] = (), flags: Sequence[str] = ()
    ) -> None:
        """Loops around some assignments, which are given by place. The `guards` are elements of masks."""
        masking = self.masking()
        with self.loops(nest, flags, skipped=1):
            # On a GPU each edge would be a kernel of its own.
            parts = [] if self.unit.settings.target == "gpu" else [*stores, *stores.values(), *guards]
            for piece in pieces_of(nest, parts):
                with (
                    self.loop(nest.counters[0], *_bounds(piece.first, piece.last, nest.up[0]), flags=flags),
                    self.guarded(piece.tests),
                    self.guarded([piece.resolved(guard) for guard in guards], masking),
                ):
                    for place, value in stores.items():
                        self.assign(piece.resolved(place), piece.resolved(value), len(nest.counters))

    def masking(self) -> list[str]:
        """The flags for a mask's branch. Other threads may be setting the elements that it leaves out."""
        holder = self.builder.block.parent_op()
        assert holder is not None
        loops = (op for op in (holder, *prog.ancestors(holder)) if isinstance(op, prog.LoopOp))
        is_shared = any(loop.has("independent") for loop in loops) or may_have_concurrent_callers(holder)
        return [] if is_shared else ["masking"]

    def copy(self, destination: Elements, source: Source, guard: Guard = unguarded) -> None:
        """For arrays that do not overlap."""
        if isinstance(source, Filled):
            source.fill(destination)
        else:
            nest = self.nest(source.shape, destination.starts)
            nest.follow_edges_of(value := source.at(nest.position), source)
            self.store_each(nest, destination.at(nest.position), value, guard(nest.position))

    def store_each(self, nest: Nest, place: Term, value: Term, guards: Sequence[Term]) -> None:
        """Says that the loops are independent where they are, since not all subscripts let an analysis see it."""
        is_free = is_copied_by_bits(place.content) and overlap.is_free(place, [value, *guards])
        self.sweep(nest, {place: value}, guards, ["independent"] * is_free)

    # Temporaries

    def variable(
        self, name: str, content: Attribute, bounds: Sequence[Term] = (), flags: Sequence[str] = ()
    ) -> Variable:
        """Records in a variable that is `raw` are copies of the bits of others, and own nothing."""
        flags = flags if is_copied_by_bits(content) else ["temporary", *flags]
        op = self.builder.add(prog.VariableOp(name, content, flags=flags))
        if bounds:
            self.yield_in(op, 0, bounds)
        return Variable(op.place)

    def hold(self, name: str, value: Term) -> Term:
        """Evaluates a scalar now, and gives the place that has it."""
        is_sized = prog.size_of(value.type) is not None
        variable = self.variable(name, value.type if is_sized else prog.AllocatableType(value.type))
        self.assign(variable, value)
        return variable if is_sized else terms.target(variable)

    def fixed(self, name: str, index: Index) -> Index:
        """The value that an index has now."""
        return index if index.number is not None else terms.index_in(self.hold(name, index))

    def array(
        self,
        name: str,
        shape: Shape,
        element: Attribute,
        length: Index | None = None,
        lowers: Position = (),
        flags: Sequence[str] = (),
    ) -> Stored:
        lowers = lowers or [ONE] * len(shape)
        extents = [None if extent.number is None else max(extent.number, 0) for extent in shape]
        bounds = [*bounds_of(lowers, shape), *([length] if length else [])]
        return stored(self.variable(name, prog.array(extents, storage_type(element)), bounds, flags), lowers, shape)

    def array_like(
        self, name: str, model: Source, shape: Shape = (), lowers: Position = (), flags: Sequence[str] = ()
    ) -> Stored:
        """A new array for elements like those of another."""
        shape = shape or model.shape
        if not isinstance(model.element, prog.ClassType):
            return self.array(name, shape, model.element, model.length, lowers, flags)
        box = self.variable(name, prog.AllocatableType(prog.array([None] * len(shape), model.element)))
        return self.allocate_like(box, model, shape, lowers)

    def allocate_like(self, box: Term, model: Source, shape: Shape = (), lowers: Position = ()) -> Stored:
        shape = shape or model.shape
        lowers = lowers or [ONE] * len(shape)
        if not isinstance(model.element, prog.ClassType):
            return self.allocate(box, lowers, shape, model.length)
        if (mold := model.mold) is None:
            raise NotCovered(prog.position_of(self.replaced), "this polymorphic array expression")
        self.act(prog.AllocateOp, box, bounds_of(lowers, shape), {"mold": mold})
        return stored(terms.target(box), lowers, shape)

    def materialised(self, source: Source, lowers: Position = (), guard: Guard = unguarded) -> Elements:
        """Evaluates an array now, unless it already has a place of its own."""
        if isinstance(source, Elements) and source.home is not None:
            return source
        places = self.array_like("values", source, lowers=lowers)
        self.copy(places, source, guard)
        return values_in(places, source.element)


def _bounds(low: Index, high: Index, up: bool) -> tuple[Index, Index, Index]:
    return (low, high, ONE) if up else (high, low, -ONE)


def _is_raw(term: Term) -> bool:
    root = terms.root_variable(term.operands[0] if term.is_a(prog.LoadOp) else term)
    return root is not None and root.has("raw")


def storage_type(element: Attribute) -> Attribute:
    return prog.logical(1) if element == i1 else element


def values_in(places: Stored, kind: Attribute | None = None) -> Elements:
    """What a temporary holds."""
    values = places.loaded().converted(i1) if kind == i1 else places.loaded()
    values.home = places.whole
    return values


def bounds_of(lowers: Position, shape: Shape) -> list[Index]:
    return [bound for lower, extent in zip(lowers, shape, strict=True) for bound in (lower, lower + extent - 1)]
