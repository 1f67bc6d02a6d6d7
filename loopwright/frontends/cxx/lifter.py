"""The top layer of the lifter: one nest, with its directives, its comments and what cannot be lifted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import FileLineColLoc, i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.finishing.completion import Completion
from loopwright.frontends.cxx.lifting.expansion import ExpansionLifter
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.lifting.objects import Frame, Lessons, Pointer, Unliftable
from loopwright.frontends.cxx.lifting.opaque import Description
from loopwright.frontends.cxx.lifting.scratch import adopt_scratch
from loopwright.frontends.cxx.nests import Nest
from loopwright.frontends.cxx.pragmas import Pragma, Role
from loopwright.frontends.cxx.syntax.kinds import is_integer
from loopwright.frontends.cxx.syntax.tree import FOR_LOOPS, Kind, Node
from loopwright.frontends.directives import Fragment

_MOST_ATTEMPTS = 24


@dataclass
class Lifted:
    procedure: prog.ProcedureOp
    lifter: NestLifter
    completion: Completion


def lift(nest: Nest, rules: Rules) -> Lifted:
    """Lifts on hopeful assumptions, and again without those that turn out false. It is not finished yet."""
    lessons = Lessons()
    for _ in range(_MOST_ATTEMPTS):
        known = len(lessons)
        procedure = prog.ProcedureOp("nest", prog.ascii_text(nest.function.node.spelling), ["bind_c"])
        procedure.location = prog.location_at(nest.function.unit.text.file, nest.statements[0].offset)
        lifter = NestLifter(procedure, nest, rules, lessons)
        try:
            lifter.lift()
        except Unliftable:
            if len(lessons) == known:
                raise
            continue
        completion = Completion(lifter)
        completion.check()
        if len(lessons) == known:
            return Lifted(procedure, lifter, completion)
    raise Unliftable(nest.statements[0], "a nest in which so much may change")


class NestLifter(ExpansionLifter):
    def __init__(self, procedure: prog.ProcedureOp, nest: Nest, rules: Rules, lessons: Lessons) -> None:
        super().__init__(procedure, nest.function.node, nest.statements, rules, lessons)
        self.nest = nest
        self.obstacles: dict[Node, Unliftable] = {}
        """The statements that are opaque, each with what made it so."""
        self._waiting = sorted(nest.directives, key=lambda each: each.span)
        self._commented = nest.span.start

    def lift(self) -> None:
        if self.rules.may_guess and not self.rules.keeps_arrays:
            adopt_scratch(self)
        self.walk_from_outside(self.nest.statements)
        self.block(self.nest.statements)
        self._place_directives(len(self.unit.text.code) + 1)

    def _location(self, offset: int) -> FileLineColLoc:
        return prog.location_at(self.unit.text.file, offset)

    # Statements

    def block(self, statements: Sequence[Node]) -> None:
        if self.frame is not self.own_frame:
            super().block(statements)
            return
        for index, statement in enumerate(statements):
            self._place_directives(statement.offset)
            self.builder.location = self._location(statement.offset)
            last, waiting, commented = self.builder.block.last_op, list(self._waiting), self._commented
            comments = self._comments_before(statement)
            try:
                with self.attempt(Unliftable):
                    is_last = self._lift_statement(statement, statements[index + 1 :])
            except Unliftable as obstacle:
                if not self.rules.keeps_text or (self.nest.is_automatic and not self.nest.may_be_opaque):
                    raise
                # What is declared must stay with its uses.
                is_last = statement.kind == Kind.DECLARATIONS
                self._waiting, self._commented = waiting, commented
                self._opaque(statements[index:] if is_last else [statement], obstacle)
            self._annotate(statement, last, comments)
            if is_last:
                return

    def _lift_statement(self, statement: Node, rest: Sequence[Node]) -> bool:
        """True if it has lifted the rest too."""
        pragmas = self.nest.function.pragmas_before(statement)
        is_top = statement in self.nest.statements
        if not is_top and self.nest.function.follows_parallel and any(each.role is Role.PARALLEL for each in pragmas):
            raise Unliftable(statement, "a statement under an OpenMP or OpenACC directive")
        if statement.kind == Kind.COMPOUND and any(each.role is Role.DIRECTIVE for each in pragmas):
            with self.builder.scope():
                self.block(statement.children)
        elif self.takes_rest(statement, rest):
            return True
        else:
            self.statement(statement)
        return False

    def _opaque(self, statements: Sequence[Node], obstacle: Unliftable) -> None:
        first, last = statements[0].statement_span, statements[-1].statement_span
        if first is None or last is None:
            raise obstacle
        pragmas = self.nest.function.pragmas_before(statements[0])
        start = min([first.start, *(each.span.start for each in pragmas if each.role is Role.PARALLEL)])
        self.obstacles.update(dict.fromkeys(statements, obstacle))
        self.builder.location = self._location(first.start)
        declares = statements[0].kind == Kind.DECLARATIONS
        with self.builder.statement() as statement:
            statement.add_flags("opaque", *[cxx.DECLARES] * declares)
            prog.set_span(statement, (start, last.end))
            Description(self, statements).build()
        self._commented = last.end

    def _comments_before(self, statement: Node) -> list[prog.Span]:
        if not self.rules.keeps_text:
            return []
        comments = self.unit.text.comments_in(self._commented, statement.offset)
        extent = statement.statement_extent
        is_simple = statement.is_expression and statement.span is not None
        self._commented = max(self._commented, extent.end if is_simple and extent else statement.offset)
        return [each for each in comments if not self.unit.is_skipped(each.start)]

    def _annotate(self, statement: Node, last: Operation | None, comments: list[prog.Span]) -> None:
        op = last.next_op if last is not None else self.builder.block.first_op
        while op is not None and (self.interface.is_at_top(op) or isinstance(op, prog.VariableOp)):
            op = op.next_op
        if op is None:
            return
        if comments:
            prog.set_span(op, *comments, key="comments")
        self._take_trailing_comment(statement, op)
        hints = [each for each in self.nest.function.pragmas_before(statement) if each.role is Role.HINT]
        if hints and self.rules.keeps_text:
            prog.set_span(op, *(each.span for each in hints), key="hints")
        # Such a hint speaks of vectors only, so the automatic scheduler must not take it as leave to use threads.
        if (
            isinstance(op, prog.LoopOp)
            and statement in self.nest.targets
            and any(each.asserts_independence for each in hints)
        ):
            op.add_flags("independent")
        if isinstance(op, prog.LoopOp) and statement.kind in FOR_LOOPS:
            op.add_flags(*["reassociate"] * self.nest.reorders_sums)
            op.set(names=prog.words(map(prog.ascii_text, self.nest.names.get(statement, ()))))

    def _take_trailing_comment(self, statement: Node, op: Operation) -> None:
        extent, content = statement.statement_extent, self.unit.text.file.content
        if self.rules.keeps_text and extent is not None and isinstance(op, prog.StatementOp):
            line_end = content.find(b"\n", extent.end, self.nest.span.end)
            comments = self.unit.text.comments_in(extent.end, line_end)
            if comments and not content[extent.end : comments[0].start].strip():
                prog.set_span(op, comments[0], key="trailing")
                self._commented = comments[0].end

    # Directives

    def _place_directives(self, before: int) -> None:
        while self._waiting and self._waiting[0].span.start < before:
            pragma = self._waiting.pop(0)
            self.builder.location = self._location(pragma.span.start)
            for request in pragma.requests:
                request.build(self.builder, _Clauses(self, pragma))


@dataclass
class _Clauses:
    """Evaluates the expressions of a directive, which clang has parsed in its place."""

    lifter: NestLifter
    pragma: Pragma

    def _node(self, expression: Fragment) -> Node:
        nodes = self.lifter.nest.function.probes.get(self.pragma.span.start, ())
        if len(nodes) != len(self.pragma.expressions):
            raise expression.malformed(f"cannot read the expression `{expression.text}`")
        return nodes[self.pragma.expressions.index(expression)]

    @contextmanager
    def _lifting(self, expression: Fragment) -> Iterator[None]:
        lifter, stores = self.lifter, self.lifter.stores
        try:
            with lifter.within(Frame(lifter.frame.function, bindings=lifter.frame.bindings)):
                yield
        except Unliftable as obstacle:
            raise expression.malformed(f"a clause cannot have {obstacle.construct}") from None
        if lifter.stores != stores:
            raise expression.malformed("a clause cannot have side effects")

    def integer(self, expression: Fragment) -> int | None:
        node = self._node(expression)
        return node.constant if is_integer(node.type.content) and isinstance(node.constant, int) else None

    def value(self, expression: Fragment) -> SSAValue:
        lifter, node = self.lifter, self._node(expression)
        if not is_integer(node.type.content):
            raise expression.malformed(f"`{expression.text}` is not an integer")
        with self._lifting(expression):
            value = lifter.scalar(node)
            return lifter.widening.exact(value) or lifter.numbers.convert(value, i64)

    def array(self, name: Fragment) -> SSAValue:
        lifter, node = self.lifter, self._node(name)
        with self._lifting(name), lifter.builder.statement():
            is_container = lifter.is_container(node.type)
            pointer = lifter.elements_of(lifter.evaluate(node), node) if is_container else lifter.value(node)
            array = lifter.row_behind(pointer, node).base if isinstance(pointer, Pointer) else None
        if array is None or not isinstance(array.owner, prog.VariableOp):
            raise name.malformed(f"`{name.text}` is not an array that stays in one place during the nest")
        return array
