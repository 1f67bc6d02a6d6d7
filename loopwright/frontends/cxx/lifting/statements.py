"""A layer of the lifter: blocks, branches, jumps, and loops that do not count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import i1

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.calls import does_nothing, parts_of_if, runs_once
from loopwright.frontends.cxx.lifting.checks import is_check, lift_check
from loopwright.frontends.cxx.lifting.declarations import DeclarationLifter
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.lifting.objects import (
    Lessons,
    Unliftable,
)
from loopwright.frontends.cxx.lifting.switches import lift_switch
from loopwright.frontends.cxx.syntax.loop_headers import Header
from loopwright.frontends.cxx.syntax.tree import LOOPS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import assigned_in
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import DEEPEST_CONSTRUCT

_DESCRIPTIONS: dict[int, str] = {
    Kind.RETURN: "a `return`",
    Kind.GOTO: "a `goto`",
    Kind.LABEL: "a label",
    Kind.TRY: "a `try` block",
}


@dataclass
class Target:
    """A construct that jumps may name."""

    op: prog.Op
    label: str


class StatementLifter(DeclarationLifter):
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        super().__init__(procedure, function, statements, rules, lessons)
        self._loop: Target | None = None
        self._switch: Target | None = None
        self._labels = 0
        self._depth = 0

    def for_loop(self, node: Node) -> None:
        raise NotImplementedError

    def expand_calls(self, expression: Node) -> bool:
        """Builds the calls in it that need statements of their own. True if nothing else is left of it."""
        raise NotImplementedError

    def return_from(self, node: Node) -> None:
        raise NotImplementedError

    def block(self, statements: Sequence[Node]) -> None:
        for index, statement in enumerate(statements):
            if self.takes_rest(statement, statements[index + 1 :]):
                return
            self.statement(statement)

    def body(self, node: Node) -> None:
        """The statement under a loop or branch, whose region is a scope already."""
        self.block(node.children if node.kind == Kind.COMPOUND else [node])

    def takes_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Lifts a statement together with those after it, if it bears on how they are lifted."""
        return bool(rest) and (self._skips_rest(statement, rest) or self._points_for_rest(statement, rest))

    def _points_for_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Takes `row = a + i * n; rest` as if it declared `row`, when nothing else reads that value."""
        pointer = statement.children[0].variable if statement.is_binary("=") else None
        if pointer is None or not pointer.type.is_pointer or pointer in self.lessons.unstable:
            return False
        usage, value = self.frame.usage, statement.children[1]
        if not usage.is_private(pointer) or usage.is_read_after(pointer, [statement, *rest]):
            return False
        if any(pointer in assigned_in(each) for each in (value, *rest)):
            return False
        outer = self.frame.bindings.get(pointer)
        self.alias(pointer, lambda: self.as_type(self.value(value), pointer.type, value), self.frame)
        try:
            self.block(rest)
        finally:
            del self.frame.bindings[pointer]
            self.frame.bindings.update({} if outer is None else {pointer: outer})
        return True

    def _skips_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Lifts `if (c) continue; rest` as `if (!c) rest`."""
        is_loop_body = self._loop is not None and self.builder.block.parent_op() is self._loop.op
        # The rest of an inner block is not all that `continue` skips.
        holder = statement.parent and statement.parent.parent
        if (
            not is_loop_body
            or holder is None
            or holder.kind not in LOOPS
            or statement.kind != Kind.IF
            or len(statement.children) != 2
        ):
            return False
        test, then = statement.children
        if not test.is_expression or [each.kind for each in then.walk() if each.kind != Kind.COMPOUND] != [
            Kind.CONTINUE
        ]:
            return False
        self.expand_calls(test)
        with self.builder.if_(lambda: self.numbers.negation(self.condition(test))) as choice, self.conditionally():
            assert self._loop is not None
            loop, self._loop = self._loop, _Through(choice, self._loop)
            try:
                self.block(rest)
            finally:
                self._loop = loop
        return True

    def statement(self, node: Node) -> None:
        if self.frame is self.own_frame:
            self.builder.location = prog.location_at(self.unit.text.file, node.offset)
        if node.is_expression:
            self._expression_statement(node)
        elif node.kind == Kind.DECLARATIONS:
            for each in node.children:
                self.declare(each)
        elif node.kind in (Kind.BREAK, Kind.CONTINUE, Kind.RETURN):
            self._jump(node)
        elif node.kind != Kind.EMPTY:
            with self._deeper(node):
                self._construct(node)

    @contextmanager
    def _deeper(self, node: Node) -> Iterator[None]:
        step = not _is_else_if(node)
        if self._depth >= DEEPEST_CONSTRUCT:
            position = self.unit.text.file.position(node.offset)
            raise Refusal("limit", position, f"constructs are nested more than {DEEPEST_CONSTRUCT} deep")
        self._depth += step
        try:
            yield
        finally:
            self._depth -= step

    def _construct(self, node: Node) -> None:
        if node.kind == Kind.COMPOUND and any(each.kind == Kind.DECLARATIONS for each in node.children):
            with self.builder.scope():
                self.block(node.children)
        elif node.kind == Kind.COMPOUND or (node.kind == Kind.LABEL and not self.rules.keeps_text):
            self.block(node.children)
        elif node.kind == Kind.IF and is_check(node) and not self.rules.keeps_text:
            with self.builder.statement():
                lift_check(self, node)
        elif node.kind == Kind.IF:
            self._if(node)
        elif node.kind == Kind.SWITCH:
            lift_switch(self, node)
        elif node.kind in (Kind.FOR, Kind.RANGE_FOR) or (node.kind == Kind.WHILE and len(node.children) == 2):
            self.for_loop(node)
        elif node.kind == Kind.DO:
            self._do(node)
        else:
            raise Unliftable(node, _DESCRIPTIONS.get(node.kind, "this kind of statement"))

    def _expression_statement(self, node: Node) -> None:
        if self.frees_its_own(node) or self.expand_calls(node):
            return
        parts = node.joined_by(",")
        for part in parts:
            with self.builder.statement() as statement:
                self.evaluate(part)
            is_whole = len(parts) == 1 and node.parent is not None and node.parent.kind != Kind.FOR
            is_body = node.parent is not None and node is node.parent.children[-1] and len(parts) == 1
            if self.is_spelling and (is_whole or is_body) and (span := node.statement_span) is not None:
                prog.set_span(statement, span)

    def declare(self, declaration: Node) -> None:
        is_native = not self.rules.keeps_text
        if declaration.is_expression:
            self._expression_statement(declaration)
        elif not (is_native and does_nothing(declaration)):
            is_variable = declaration.kind == Kind.VARIABLE or (is_native and declaration.bindings)
            if not is_variable or declaration.is_static_storage or declaration.has_attributes:
                raise Unliftable(declaration, "this declaration")
            if declaration.initializer is not None:
                self.expand_calls(declaration.initializer)
            self.introduce(declaration.declared, declaration.initializer, self.frame)
            self.unpack(declaration.declared)

    # Control flow

    def _if(self, node: Node) -> None:
        start, *parts = node.children
        if start.kind == Kind.DECLARATIONS and not self.rules.keeps_text and parts[0].is_expression:
            with self.builder.scope():
                self.statement(start)
                self._branches(node, parts[0], parts[1], parts[2] if len(parts) > 2 else None)
        else:
            self._branches(node, *parts_of_if(node))

    def _branches(self, node: Node, test: Node, then: Node, otherwise: Node | None) -> None:
        self.expand_calls(test)
        with self.builder.if_(lambda: self.condition(test), ["chained"] if _is_else_if(node) else []) as choice:
            with self.conditionally():
                self.body(then)
        if otherwise is not None:
            with self.builder.inside(choice.otherwise), self.conditionally():
                self.body(otherwise)

    def target(self, op: prog.Op) -> Target:
        self._labels += 1
        return Target(op, f"construct_{self._labels}")

    @contextmanager
    def looping(self, op: prog.Op | None) -> Iterator[None]:
        outer = self._loop, self._switch
        self._loop, self._switch = None if op is None else self.target(op), None
        try:
            yield
        finally:
            self._loop, self._switch = outer

    @contextmanager
    def switching(self, op: prog.Op) -> Iterator[None]:
        outer, self._switch = self._switch, self.target(op)
        try:
            yield
        finally:
            self._switch = outer

    def while_loop(self, header: Header) -> None:
        test = header.test
        with self.builder.while_(lambda: self.condition(test) if test else self.builder.constant(1, i1)) as loop:
            with self.looping(loop), self.conditionally():
                self.body(header.body)
        if header.advance is not None:
            with self.builder.inside(loop.advance), self.conditionally():
                self._expression_statement(header.advance)

    def _do(self, node: Node) -> None:
        body, test = node.children
        if runs_once(node):
            self.statement(body)
            return
        with self.builder.while_(lambda: self.builder.constant(1, i1)) as loop, self.looping(loop):
            self.body(body)
            with (
                self.builder.inside(loop.advance),
                self.builder.if_(lambda: self.numbers.negation(self.condition(test))),
            ):
                self.jump_to(prog.Jump.EXIT, self._loop, node)

    def _jump(self, node: Node) -> None:
        if node.kind == Kind.BREAK:
            self.jump_to(prog.Jump.EXIT, self._switch or self._loop, node)
        elif node.kind == Kind.CONTINUE:
            self.jump_to(prog.Jump.CYCLE, self._loop, node)
        else:
            self.return_from(node)

    def jump_to(self, kind: prog.Jump, target: Target | None, node: Node) -> None:
        while isinstance(target, _Through):
            target = target.loop
        if target is None:
            raise Unliftable(node, "a jump out of the nest")
        target.op.set(label=target.label)
        self.builder.add(prog.JumpOp(kind, target.label))


class _Through(Target):
    """A branch that runs to the end of a loop's body."""

    def __init__(self, op: prog.Op, loop: Target) -> None:
        super().__init__(op, loop.label)
        self.loop = loop


def _is_else_if(node: Node) -> bool:
    outer = node.parent
    return node.kind == Kind.IF and outer is not None and outer.kind == Kind.IF and node is not outer.children[1]


def jumps_out(statement: Node) -> Iterator[Node]:
    """The `break` and `continue` statements in it that act on a loop around it."""
    if statement.kind in (Kind.BREAK, Kind.CONTINUE):
        yield statement
    elif statement.kind not in (*LOOPS, Kind.LAMBDA):
        for child in statement.children:
            yield from (each for each in jumps_out(child) if statement.kind != Kind.SWITCH or each.kind != Kind.BREAK)


def continues_in(body: Node) -> bool:
    return any(each.kind == Kind.CONTINUE for each in jumps_out(body))
