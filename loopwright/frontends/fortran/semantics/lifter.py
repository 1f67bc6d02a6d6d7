"""The state of lifting one file, and the services that every part of the frontend uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, NoReturn

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran import flags
from loopwright.frontends.fortran.semantics import (
    assignment,
    constants,
    conversions,
    definability,
    designators,
    expressions,
    externals,
    frames,
    intrinsic_modules,
    loops,
    opaque,
    representation,
    statements,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.modules import Modules
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.statics import Statics
from loopwright.frontends.fortran.semantics.symbols import Procedure, Variable
from loopwright.frontends.fortran.semantics.typed import (
    Computed,
    Constant,
    Designator,
    Expression,
    ProcedureDesignator,
    Shape,
)
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered, Position, Refusal
from loopwright.support.settings import Reading, Settings

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from loopwright.frontends.fortran.semantics.arguments import Pair


class Lifter:
    def __init__(self, parsed: nodes.ParsedFile, settings: Settings, reading: Reading) -> None:
        self.parsed = parsed
        self.settings = settings
        self.reading = reading
        self.choices = flags.choices_of(reading.host_flags)
        self.is_source = settings.output == "source"
        self.lifts_coarrays = not self.is_source
        """Otherwise a coarray is an ordinary variable, and what involves other images is kept as text."""
        self.module = ModuleOp([])
        self.module.location = prog.location(parsed.files[0].path, 1, 1)
        self.builder = prog.Builder.at_end(self.module.body)
        self.scope = Scope(Kind.FILE, None)
        self.frame = frames.Frame(prog.ProcedureOp(""))
        self.modules = Modules(self)
        self.statics = Statics()
        self.places: dict[Variable, SSAValue] = {}
        self.defined: set[str] = set()
        self.definitions: list[Operation] = []
        self.serial = count(1)
        self.wants_constant = False
        self.marks_spans = self.is_source
        self.has_columns = False
        """The file has CLAW directives, whose passes may look into any procedure, and change any."""
        self.first_entries: dict[nodes.Item, str] = {}
        self.implicit_calls: list[externals.ImplicitCall] = []
        self.referenced: set[Procedure] = set()
        """Those that have been called or passed so far."""
        self.has_failed = False
        """A refusal has left its statement, so no construct around that may catch it."""
        self.accepts_unknown = False
        """A variable whose type is not known may be named, since only its place is wanted."""
        self.has_gaps = False
        """For source output: the file depends on text that was not seen, so what seems an error may not be one."""

    # Messages

    def position(self, node: nodes.Node) -> Position:
        return self.parsed.position(node.start)

    def location(self, node: nodes.Node) -> FileLineColLoc:
        return prog.location_at(*self.parsed.locate(node.start))

    def text(self, node: nodes.Node) -> str:
        file, start = self.parsed.locate(node.start)
        return file.content[start : start + node.end - node.start].decode(errors="replace")

    def refuse(self, node: nodes.Node, code: str, text: str, help: str | None = None) -> NoReturn:
        raise Refusal(code, self.position(node), text, help=help)

    def not_covered(self, node: nodes.Node, construct: str) -> NoReturn:
        raise NotCovered(self.position(node), construct)

    def tolerates(self, refusal: Refusal) -> bool:
        """Whether the text that was refused can be kept as it is, without being understood."""
        is_final = not self.is_source or self.has_failed or refusal.code in ("limit", "stale-summary")
        return not is_final and (self.has_gaps or isinstance(refusal, NotCovered))

    def require_impure(self, node: nodes.Node, what: str) -> None:
        """For input, output and `stop`, which `do concurrent` allows."""
        if self.frame.op.has("pure"):
            self.refuse(node, "purity", f"{what} is not allowed in a pure procedure")

    # What a survey of the file takes note of

    def meet(self, item: nodes.Item) -> None:
        """Is called in the scope of each statement."""

    def meet_unit(self, unit: nodes.Unit, is_pure: bool = False) -> None:
        """Is called in the scope of each unit and interface body."""

    def meet_definition(self, call: externals.ImplicitCall, procedure: Procedure) -> None:
        """Of a procedure that is called without an interface."""

    def meet_call(self, node: nodes.Node, pairs: Sequence[Pair], is_pure: bool) -> None:
        """Is called for each reference to a procedure that is not intrinsic."""

    # Analysis, which builds no ops

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        outside, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outside

    def expression(self, node: nodes.Expression) -> Expression:
        return expressions.analyse(self, node)

    def constant(self, node: nodes.Expression, what: str = "this") -> Constant:
        outside, self.wants_constant = self.wants_constant, True
        try:
            found = self.expression(node)
        finally:
            self.wants_constant = outside
        if not isinstance(found, Constant):
            self.refuse(node, "constant", f"{what} must be a constant")
        return found

    def integer_constant(self, given: Expression | nodes.Expression, what: str = "this") -> int:
        found = self.constant(given, what) if isinstance(given, nodes.Expression) else given
        self.expect(found, Category.INTEGER, what=what)
        if not isinstance(found, Constant) or not isinstance(found.scalar, int):
            self.refuse(found.node, "constant", f"{what} must be a constant")
        return found.scalar

    def scalar(self, node: nodes.Expression, category: Category, what: str) -> Expression:
        return self.expect(self.expression_or_unknown(node, Type(category, 4)), category, what=what)

    def expression_or_unknown(self, node: nodes.Expression, kind: Type) -> Expression:
        """For source output, what cannot be understood is taken for some scalar of this type."""
        try:
            found = self.expression(node)
        except Refusal as refusal:
            if not self.tolerates(refusal):
                raise
            return opaque.unknown_value(self, node, kind)
        return opaque.unknown_value(self, node, kind) if found.type.category is Category.UNKNOWN else found

    def expect(self, given: Expression, *categories: Category, rank: int | None = 0, what: str = "this") -> Expression:
        """Checks the type, unless no category is named, and the rank, unless it is None."""
        if categories and given.type.category not in categories:
            self.refuse(given.node, "type", f"{what} must be {' or '.join(categories)}, not {given.type}")
        if rank is not None and given.rank != rank:
            wanted = f"an array of rank {rank}" if rank else "a scalar"
            self.refuse(given.node, "rank", f"{what} must be {wanted}, but has rank {given.rank}")
        return given

    def conform(self, node: nodes.Node, *operands: Expression) -> Shape:
        """The shape of an elemental operation."""
        shape: Shape = ()
        for operand in operands:
            if not shape or not operand.shape or shape == operand.shape:
                shape = shape or operand.shape
                continue
            if len(shape) != operand.rank:
                self.refuse(node, "rank", f"arrays of ranks {len(shape)} and {operand.rank} do not conform")
            for dimension, (one, other) in enumerate(zip(shape, operand.shape, strict=True), 1):
                if one is not None and other is not None and one != other:
                    self.refuse(node, "shape", f"the extents {one} and {other} differ in dimension {dimension}")
            shape = tuple(other if one is None else one for one, other in zip(shape, operand.shape, strict=True))
        return shape

    def convert(self, given: Expression, kind: Type) -> Expression:
        return conversions.convert(self, given, kind)

    def variable(self, variable: Variable, node: nodes.Node) -> Designator:
        return designators.whole(self, variable, node)

    def definable(self, given: Expression, *, association: bool = False) -> Designator:
        """Checks that a variable may be given a value; or, for a pointer's `association`, another target."""
        return definability.definable(self, given, association)

    def counter(self, name: nodes.Name) -> Designator:
        return loops.counter(self, name)

    def covers(self, kind: Type) -> bool:
        return kind.is_common or ((kind.is_wide or kind.is_long) and not self.is_source)

    def require_covered(self, node: nodes.Node, kind: Type) -> None:
        if not self.covers(kind):
            self.not_covered(node, f"values of type {kind}")

    def default_kind(self, category: Category) -> int:
        return 1 if category is Category.CHARACTER else self.promoted(Type(category, 4)).kind

    def promoted(self, kind: Type) -> Type:
        """What the flags make of default real, double precision and their complex types."""
        if kind.category not in (Category.REAL, Category.COMPLEX):
            return kind
        return Type(kind.category, self.choices.real_kind if kind.kind == 4 else self.choices.double_kind)

    def intrinsic_type(self, module: str, name: str) -> Type:
        return intrinsic_modules.derived_type(module, name)

    def labelled(self, label: int, node: nodes.Node) -> nodes.Item:
        return self.frame.labels.statement(self, label, node)

    # Types of the IR

    def ir_type(self, kind: Type, shape: Shape = ()) -> Attribute:
        """As it is stored."""
        if kind.derived:
            representation.define_record(self, kind.derived)
        return representation.shaped(representation.element_type(kind), shape)

    def value_type(self, kind: Type, shape: Shape = ()) -> Attribute:
        """As it is computed."""
        return representation.shaped(i1, shape) if kind.category is Category.LOGICAL else self.ir_type(kind, shape)

    # Building

    def define(self, op: Operation) -> None:
        """Adds a record, global or helper procedure to the top of the module."""
        op.location = self.builder.location
        self.definitions.append(op)

    def mark(self, value: SSAValue, node: nodes.Node) -> SSAValue:
        """For source output, notes which text the value's op stands for."""
        if self.marks_spans and node.end > node.start:
            if isinstance(value.owner, prog.Declaration):
                value = self.builder.value(prog.NameOp(value))
            assert isinstance(value.owner, Operation)
            prog.set_span(value.owner, (node.start, node.end))
        return value

    def value(self, given: Expression) -> SSAValue:
        """A logical value is `i1`."""
        if isinstance(given, Computed | ProcedureDesignator):
            built = given.build()
        elif isinstance(given, Constant):
            built = self._constant_value(given)
        else:
            built = self.builder.load(self.place(self._of_known_shape(given)))
        if given.type.category is Category.LOGICAL:
            built = self.builder.convert(built, i1)
        return self.mark(built, given.node)

    def _of_known_shape(self, given: Expression) -> Designator:
        if not isinstance(given, Designator):
            self.refuse(given.node, "type", "null() has no value")
        if given.has("assumed_size") or given.has("assumed_rank"):
            what = "size" if given.has("assumed_size") else "rank"
            self.refuse(given.node, "rank", f"an assumed-{what} array cannot be used whole here")
        return given

    def _constant_value(self, given: Constant) -> SSAValue:
        if any(lower != 1 for lower in given.lowers) or (given.type.derived and constants.addresses(given)):
            return self.builder.load(self.place(given))
        if given.type.category is Category.BOZ:
            self.refuse(given.node, "type", "a BOZ constant needs a conversion here, such as int(...)")
        kind = self.ir_type(given.type, given.shape)
        match None if given.shape else given.scalar:
            case bool(truth):
                return self.builder.constant(truth, i1)
            case int(number) | float(number):
                return self.builder.constant(number, kind)
            case complex(real=real, imag=imaginary):
                part = self.ir_type(Type(Category.REAL, given.type.kind))
                parts = self.builder.constant(real, part), self.builder.constant(imaginary, part)
                return self.builder.apply("complex", *parts, kind=kind)
        if kind == prog.ADDRESS:
            return self.builder.constant(0, kind)
        return self.builder.literal(constants.encode(given), kind)

    def stored(self, given: Expression) -> SSAValue:
        """The value, with logicals as variables of their kind hold them."""
        if given.type.category is not Category.LOGICAL:
            return self.value(given)
        if isinstance(given, Designator):
            return self.mark(self.builder.load(self.place(self._of_known_shape(given))), given.node)
        value = given.build() if isinstance(given, Computed) and given.is_stored else self.value(given)
        return self.mark(self.builder.convert(value, self.ir_type(given.type)), given.node)

    def index(self, given: Expression) -> SSAValue:
        """An integer as `i64`."""
        if isinstance(given, Constant) and not given.shape and isinstance(given.scalar, int):
            return self.mark(self.builder.constant(given.scalar), given.node)
        return self.mark(self.builder.convert(self.value(given), i64), given.node)

    def box(self, given: Expression) -> SSAValue:
        """The place of an allocatable or pointer itself."""
        assert isinstance(given, Designator)
        return self.mark(given.locate(), given.node)

    def place(self, given: Expression) -> SSAValue:
        """The place of a variable's data, or of a constant."""
        if isinstance(given, Constant):
            return self.mark(variables.constant_place(self, given), given.node)
        place = self.box(given)
        target = self.builder.target(place)
        return place if target is place else self.mark(target, given.node)

    def operand(self, given: Expression) -> SSAValue:
        """The place of a variable, or the stored value of anything else."""
        return self.place(given) if isinstance(given, Designator) else self.stored(given)

    def assign(self, variable: Expression, value: Expression) -> None:
        """Intrinsic assignment, in a statement that is open."""
        assignment.assign(self, self.definable(variable), value)

    @contextmanager
    def statement(self, node: nodes.Node) -> Iterator[prog.StatementOp]:
        self.builder.location = self.location(node)
        with self.builder.statement() as op:
            yield op

    def implied_do(self, node: nodes.ImpliedDo) -> AbstractContextManager[prog.LoopOp]:
        """The loop of an input or output list, whose counter is an ordinary variable."""
        return loops.counted(self, node)

    def goto(self, label: int, node: nodes.Node) -> None:
        self.frame.labels.goto(self, label, node)

    def lift(self, item: nodes.Item) -> None:
        """Builds one statement or construct."""
        statements.lift(self, item)
