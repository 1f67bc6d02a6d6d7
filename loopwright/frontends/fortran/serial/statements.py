"""Executable statements and constructs, and the scopes that hold them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from loopwright.frontends.fortran.semantics import labels
from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.intrinsic_modules import COARRAY_PROCEDURES
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import StatementFunction, Variable
from loopwright.frontends.fortran.serial import (
    access,
    allocation,
    constructs,
    control,
    declarations,
    masked,
    statics,
    subroutines,
)
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, Varies
from loopwright.frontends.fortran.syntax import nodes, spans

_OF_ALLOCATABLES = frozenset(["allocate", "deallocate", "allocated", "move_alloc"])


@dataclass
class Frame:
    """A unit or construct around the statement in hand."""

    node: nodes.Unit | nodes.Construct
    specification: Sequence[nodes.Item] = ()
    locals: list[allocation.Pointer] = field(default_factory=list)
    """The coarrays that end with it."""

    @property
    def labels(self) -> set[int | None]:
        return {item.label for item, _ in labels.nested_items([self.node])}

    def is_named_by(self, jump: nodes.Exit | nodes.Cycle) -> bool:
        return self.node.name == jump.construct if jump.construct else isinstance(self.node, nodes.Loop)


class Walker:
    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self.frames: list[Frame] = []
        self.startup: Lines = []
        """What creates the static coarrays of the outermost unit."""

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()

    @contextmanager
    def scope_of(self, items: Sequence[nodes.Item]) -> Iterator[None]:
        survey = self.rewriter.survey
        found = next((survey.scopes[each] for each in items if each in survey.scopes), survey.scope)
        with survey.within(found):
            yield

    # Scopes

    def specify(self, frame: Frame, dummies: Sequence[str] = ()) -> tuple[Lines, Lines]:
        """Gives the new declarations, and what is to be done on entry."""
        rewriter = self.rewriter
        coarrays = declarations.coarrays_in(rewriter, frame.specification, dummies)
        declarations.translate(rewriter, frame.specification, coarrays)
        with rewriter.new_block() as block:
            for variable in rewriter.scope.variables:
                if variable.name in coarrays:
                    self._enter(variable, coarrays[variable.name])
                if variable.static is None and not variable.has("dummy"):
                    frame.locals += allocation.pointers_in(variable.spelling, variable)
        return block.declarations, block.before

    def _enter(self, variable: Variable, declared: Declared) -> None:
        rewriter = self.rewriter
        if statics.is_static(declared) and rewriter.scope.kind in (Kind.MODULE, Kind.PROGRAM):
            self.startup += statics.creation(rewriter, declared, variable)
        elif statics.is_static(declared):
            inner = [each for each in self.frames if isinstance(each.node, nodes.Subprogram | nodes.Block)]
            hidden = [each.specification for each in inner]
            creation, entry = statics.creation_elsewhere(rewriter, declared, variable, hidden)
            self.startup += creation
            rewriter.block.before += entry
        elif None in variable.known_cobounds:
            hold_cobounds(rewriter, variable, [(each.lower, each.upper) for each in declared.codimensions or ()])
        elif variable.static is None and not variable.has("dummy"):
            rewriter.block.before.append(f"nullify ({variable.spelling})")

    def leaving(self, frames: Sequence[Frame], node: nodes.Node) -> Lines:
        pointers = [pointer for each in reversed(frames) for pointer in each.locals]
        with self.rewriter.new_block() as block:
            lines = allocation.release_all(self.rewriter, pointers, node)
        return block.around([self.rewriter.at(node), *lines]) if lines else []

    def _left_by(self, item: nodes.Item) -> list[Frame]:
        start = max(index for index, each in enumerate(self.frames) if isinstance(each.node, nodes.Unit))
        if isinstance(item, nodes.Return):
            return self.frames[start:]
        inner = self.frames[start + 1 :]
        if isinstance(item, nodes.Exit | nodes.Cycle):
            meant = [k for k, each in enumerate(inner) if each.is_named_by(item)]
            return inner[meant[-1] :] if meant else []
        left = [each for each in inner if each.locals and not each.labels.issuperset(labels.targets_of(item))]
        if left and not isinstance(item, nodes.GoTo):
            self.rewriter.not_covered(item, "such a jump out of a block that has coarrays")
        return left

    # Statements

    def items(self, items: Sequence[nodes.Item]) -> None:
        rewriter = self.rewriter
        for item in items:
            with self.scope_of([item]), _refusing_variation(rewriter, item):
                if isinstance(item, nodes.Construct) and item.closing is not None and not masked.is_taken_apart(item):
                    constructs.translate(self, item)
                elif isinstance(item, nodes.Specification):
                    declarations.translate(rewriter, [item], {})
                elif (lines := self.lines(item)) is not None:
                    self._replace(item, lines)

    def _replace(self, item: nodes.Item, lines: Lines) -> None:
        around = self.frames[-1].node
        if item.label is not None:
            if isinstance(around, nodes.Loop) and around.terminal == item.label and len(lines) > 1:
                unit = self.rewriter.unit
                if unit and any(item.label in labels.targets_of(each) for each, _ in labels.nested_items(unit.body)):
                    self.rewriter.not_covered(item, "this statement as both the end of a loop and the goal of a jump")
                lines = [*lines, f"{item.label} continue"]
            else:
                lines = [f"{item.label} {lines[0]}", *lines[1:]]
        self.rewriter.revise(spans.extent(item), lines)

    def lines(self, item: nodes.Item) -> Lines | None:
        """What takes the place of a simple statement, or of a one-line construct."""
        with self.rewriter.new_block() as block:
            lines = self._action(item)
            if lines is None and isinstance(item, nodes.Executable) and (text := self.rewriter.changed(item)):
                lines = [text]
        return lines and block.around(lines)

    def _action(self, item: nodes.Item) -> Lines | None:
        rewriter = self.rewriter
        match item:
            case nodes.Construct():
                return constructs.one_line(self, item)
            case nodes.Assignment():
                return access.assignment(rewriter, item)
            case nodes.Call():
                return subroutines.call(rewriter, item)
            case nodes.Allocate():
                return allocation.allocate(rewriter, item)
            case nodes.Deallocate():
                return allocation.deallocate(rewriter, item)
            case nodes.ImageControl():
                return control.statement(rewriter, item)
            case nodes.Stop():
                return control.stop(rewriter, item)
            case nodes.InputOutput():
                return _input_output(rewriter, item)
            case nodes.Unparsed(reference=nodes.Apply() as reference):
                return [text] if (text := rewriter.changed_inside(reference)) else None
            case nodes.Unparsed(error, names):
                is_special = "[" in rewriter.written(item) or not _OF_ALLOCATABLES.isdisjoint(names)
                if any(map(COARRAY_PROCEDURES.fullmatch, names)) or (
                    is_special and any(map(rewriter.names_coarray, names))
                ):
                    raise error
        if leaving := self.leaving(self._left_by(item), item):
            return [*leaving, rewriter.text(item)]
        return None


@contextmanager
def _refusing_variation(rewriter: Rewriter, item: nodes.Item) -> Iterator[None]:
    try:
        yield
    except Varies:
        rewriter.not_covered(item, "this access to another image's components for each value of a counter")


def hold_cobounds(
    rewriter: Rewriter, variable: Variable, pairs: Sequence[tuple[nodes.Expression | None, nodes.Expression | None]]
) -> None:
    held = rewriter.cobounds[variable] = rewriter.declare("cobounds", "integer(caf_word)", f"({2 * len(pairs) - 1})")
    rewriter.block.before.append(f"{held} = {allocation.cobounds(rewriter, pairs)}")


def _input_output(rewriter: Rewriter, item: nodes.InputOutput) -> Lines | None:
    """Anything on another image that the statement may set."""
    settable = [each.value for each in item.specifiers if each.name != "fmt"] + item.items * (item.kind == "read")
    for loop in (each for each in settable if isinstance(each, nodes.ImpliedDo)):
        if any(
            access.is_coindexed(each)
            for inner in nodes.walk(loop)
            if isinstance(inner, nodes.ImpliedDo)
            for each in inner.items
        ):
            rewriter.not_covered(loop, "reading into another image in an implied `do`")
    if not any(map(access.is_coindexed, settable)):
        return None
    earlier: set[str] = set()
    for each in item.items if item.kind == "read" else ():
        names = [part.name for part in nodes.walk(each) if isinstance(part, nodes.Name)]
        if access.is_coindexed(each) and earlier.intersection(names[1:]):
            rewriter.not_covered(each, "reading into another image at subscripts that the statement reads")
        earlier.update(names if isinstance(each, nodes.ImpliedDo) else names[:1])
    parts = [*(each.value for each in item.specifiers if each.value.end > each.value.start), *item.items]
    return [
        rewriter.spliced(
            item,
            [(each, access.variable(rewriter, each) if each in settable else rewriter.text(each)) for each in parts],
        )
    ]


def start_of_execution(
    scope: Scope, specification: Sequence[nodes.Item], body: Sequence[nodes.Item], opening: nodes.Item
) -> int:
    """The offset after all declarations and statement functions, outside any conditional of the preprocessor."""
    offset, depth, is_open = opening.tile[1], 0, False
    for index, item in enumerate([*specification, *body]):
        defined = (
            item.target.base if isinstance(item, nodes.Assignment) and isinstance(item.target, nodes.Apply) else None
        )
        is_function = isinstance(defined, nodes.Name) and isinstance(scope.find(defined.name), StatementFunction)
        if isinstance(item, nodes.Executable) and not is_function and index >= len(specification):
            break
        if isinstance(item, nodes.Preprocessor):
            depth += item.keyword.startswith("if") - (item.keyword == "endif")
        is_open |= is_function or index < len(specification) or getattr(item, "keyword", "") == "include"
        if is_open and depth <= 0:
            offset, is_open = spans.extent(item)[1], False
    return offset
