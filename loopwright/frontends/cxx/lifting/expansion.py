"""A layer of the lifter: for native code, calls that become statements and loops of the nest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import i1

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.algorithms import AlgorithmLifter, is_array_operation
from loopwright.frontends.cxx.lifting.calls import is_constant
from loopwright.frontends.cxx.lifting.checks import is_check
from loopwright.frontends.cxx.lifting.declarations import AliasScope
from loopwright.frontends.cxx.lifting.objects import Alias, Bundle, Cell, Frame, Outside, Unliftable
from loopwright.frontends.cxx.lifting.statements import Target
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.loop_headers import counter_of
from loopwright.frontends.cxx.syntax.tree import FUNCTIONS, LOOPS, Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit

_LEAST_TRIPS_ALONE = 512


@dataclass
class _Callee:
    scope: Target
    body: Node
    result: Cell | Bundle | None


class ExpansionLifter(AlgorithmLifter):
    _callee: _Callee | None = None

    def expand_calls(self, expression: Node) -> bool:
        if self.rules.keeps_text:
            return False
        bare = expression.bare
        is_statement = expression.parent is not None and expression.parent.kind != Kind.VARIABLE
        is_whole = bare.kind == Kind.CALL and is_statement and not _is_tested(expression)
        is_whole = is_whole and expression.parent is not None and not expression.parent.bindings
        if is_whole and is_array_operation(bare):
            self.array_operation(bare)
            return True
        if is_whole and self._needs_statements(bare):
            self._expand_all(bare.arguments)
            self._inline(bare, is_discarded=True)
            return True
        self._expand_all([expression])
        return False

    def _needs_statements(self, call: Node) -> bool:
        callee = self.callee_of(call)
        return needs_statements(callee) or (callee is not None and callee.definition in self.lessons.expanded)

    def _expand_all(self, expressions: list[Node]) -> None:
        """C leaves the order of operands open, so a call that is certain to happen may come first."""
        for call in (call for each in expressions for call in _certain_calls(each)):
            if call.kind != Kind.CALL:
                self._expand_choice(call)
                continue
            is_value = call.type.is_number or (self.is_bundle(call.type) and _gives_a_value(call))
            if library.library_name(call.referenced or call) in ("min_element", "max_element"):
                self.extreme_element(call)
            elif is_value and not call.type.is_complex and self._needs_statements(call) and not is_constant(call):
                self.frame.bindings.pop(call, None)
                result = self._inline(call)
                self.frame.bindings.update({} if result is None else {call: result})

    def _expand_choice(self, choice: Node) -> None:
        """`?:`, `&&` or `||` becomes an `if`, when such a call is in a part that may be skipped."""
        test, *arms = choice.children
        calls = (each for arm in arms for each in arm.walk() if each.kind == Kind.CALL)
        if (
            not choice.type.is_number
            or choice.type.scalar is None
            or not any(self._needs_statements(each) for each in calls)
        ):
            return
        self.frame.bindings.pop(choice, None)
        result = Cell(self.builder.variable("chosen", choice.type.content), choice.type)

        def take(arm: Node | None) -> None:
            self._expand_all([arm] if arm else [])
            with self.builder.statement():
                value = self.value if choice.kind == Kind.CONDITIONAL else self.condition
                self.write(result, value(arm) if arm else self.builder.constant(choice.operator == "||", i1), choice)

        then, otherwise = {"&&": [*arms, None], "||": [None, *arms]}.get(choice.operator, [*arms])
        with self.conditionally():
            with self.builder.if_(partial(self.condition, test)) as branch:
                take(then)
            with self.builder.inside(branch.otherwise):
                take(otherwise)
        self.frame.bindings[choice] = result

    def _inline(self, call: Node, is_discarded: bool = False) -> Cell | Bundle | None:
        function = self.inlinable(call)
        assert function.body is not None
        kind, last = function.result_type, function.body.children[-1]
        is_wanted = self.rules.keeps_arrays or _is_time_step(call) or is_given_a_function(call)
        if (kind.is_reference and not is_discarded) or (
            not is_wanted and _has_large_nest(function, dict(self.pairs(call, function)))
        ):
            raise Unliftable(call, f"a call of `{call.spelling}`")
        # With `return sum;` as its only way out, that variable is the result.
        returns = [each for each in function.body.walk() if each.kind == Kind.RETURN]
        named = _copied(last.children[0]).variable if returns == [last] and last.children else None
        is_direct = named is not None and named.type.key == kind.key and named.kind == Kind.VARIABLE
        is_direct = is_direct and named in self.unit.usage_in(function).declared and not self.is_view(kind)
        result = None if kind.is_void or is_direct or is_discarded else self._result_of(call, function)
        with self.builder.scope() as scope:
            frame = self._enter(call, function)
            outer, self._callee = self._callee, _Callee(self.target(scope), function.body, result)
            try:
                with self.within(frame), self.looping(None):
                    self.block(function.body.children[: -1 if is_direct else None])
            finally:
                self._callee = outer
        if scope.label is None:
            prog.dissolve(scope, scope.body.block)
        direct = frame.bindings.get(named) if is_direct and named else None
        return direct if isinstance(direct, Cell | Bundle) else result

    def _result_of(self, call: Node, function: Node) -> Cell | Bundle:
        kind = function.result_type
        if self.is_bundle(kind) and call not in self.lessons.in_memory:
            return self._in_scalars(call, kind)
        return Cell(self.builder.variable(function.spelling, kind.content), kind)

    def _enter(self, call: Node, function: Node) -> Frame:
        with self.builder.statement() as receiver:
            frame = self.frame_for(call, function)
        this = frame.this
        lasts = isinstance(this, Outside | Cell | None) or (isinstance(this, Bundle) and this.variable)
        if (
            not lasts
            or call in self.lessons.unstable
            or any(isinstance(op, prog.StoreOp) for op in prog.walk(receiver))
        ):
            raise Unliftable(call, f"a call of `{call.spelling}`")
        if isinstance(this, Cell | Bundle):
            frame.this = Alias(this)
            self.aliases.append(AliasScope(call, receiver))
        else:
            prog.erase(receiver)
        for parameter, argument in self.pairs(call, function):
            self.introduce(parameter, argument, frame)
        return frame

    def return_from(self, node: Node) -> None:
        callee = self._callee
        if callee is None:
            raise Unliftable(node, "a `return`")
        if callee.result is None and node.children and _copied(node.children[0]).variable is None:
            self.statement(node.children[0])
        if callee.result is not None:
            self._expand_all(node.children)
            with self.builder.statement():
                self.write(callee.result, self.value(node.children[0]), node)
        if node is not callee.body.children[-1]:
            self.jump_to(prog.Jump.EXIT, callee.scope, node)


def _gives_a_value(call: Node) -> bool:
    callee = call.referenced
    return callee is not None and callee.kind != Kind.CONSTRUCTOR and not callee.result_type.is_reference


def _copied(value: Node) -> Node:
    """What `return` copies, without the constructor that does it."""
    bare = value.bare
    is_copy = bare.kind == Kind.CALL and [each.type.key for each in bare.children] == [bare.type.key]
    return bare.children[0] if is_copy and (not bare.referenced or bare.referenced.kind == Kind.CONSTRUCTOR) else value


def _is_tested(expression: Node) -> bool:
    parent = expression.parent
    if parent is None or parent.kind not in (Kind.IF, Kind.SWITCH):
        return False
    return expression is next(each for each in parent.children if each.kind != Kind.DECLARATIONS)


def _certain_calls(node: Node) -> Iterator[Node]:
    """The calls and choices that are evaluated whatever the values are, each after those in its arguments."""
    if node.kind in (Kind.LAMBDA, Kind.SIZEOF) or not node.is_expression:
        return
    is_sequenced = node.kind == Kind.CONDITIONAL or node.is_binary("&&", "||", ",")
    for child in node.children[:1] if is_sequenced else node.children:
        yield from _certain_calls(child)
    if node.kind in (Kind.CALL, Kind.CONDITIONAL) or node.is_binary("&&", "||"):
        yield node


def needs_statements(function: Node | None) -> bool:
    """Whether its body is more than an expression can say."""
    if function is not None and library.library_name(function) in library.LOOPING:
        return True
    function = function and function.definition
    if function is None or function.body is None or function.is_from_system:
        return False
    if clang.CXXMethod_isDefaulted(function.cursor):
        return False
    return function.unit.remembered(_has_statements, function)


def _has_statements(function: Node, unit: Unit) -> bool:
    assert function.body is not None
    for node in (each for each in function.body.walk() if not is_check(each)):
        is_array = node.kind == Kind.VARIABLE and node.type.is_array and not node.is_static_storage
        if is_array or node.kind in (*LOOPS, Kind.SWITCH):
            return True
        if node.kind == Kind.IF and (function.result_type.is_void or not all(map(_is_one_choice, node.children[1:]))):
            return True
        if node.kind == Kind.CALL and (is_array_operation(node) or needs_statements(node.referenced)):
            return True
    return False


def is_given_a_function(call: Node) -> bool:
    return any(
        each.type.is_closure or each.bare.type.is_function for each in call.arguments[call.spelling == "operator()" :]
    )


def _has_large_nest(function: Node, given: dict[Node, Node]) -> bool:
    """One whose sizes are small constants is no more than a long statement."""

    def trips(loop: Node) -> float:
        test = loop.children[1].bare if loop.kind == Kind.FOR and len(loop.children) == 4 else loop
        bound = test.children[1] if test.is_binary("<", "<=") else None
        if bound is not None and any(
            counter_of(each) is bound.variable for each in loop.ancestors() if each.kind == Kind.FOR
        ):
            return 1 if bound.variable else math.inf
        size = given.get(bound.variable or bound, bound).constant if bound else None
        return math.inf if size is None else size

    nests = (
        [each for each in (loop, *loop.ancestors()) if each.kind in LOOPS]
        for loop in function.walk()
        if loop.kind in LOOPS
    )
    return any(len(nest) > 1 and math.prod(map(trips, nest)) >= _LEAST_TRIPS_ALONE for nest in nests)


def _is_time_step(call: Node) -> bool:
    """Whether the loop around it only repeats such calls. Otherwise the callee's nest is better off on its own."""
    loop = next((each for each in call.ancestors() if each.kind != Kind.COMPOUND), None)
    if loop is None or loop.kind != Kind.FOR:
        return loop is not None and loop.kind in FUNCTIONS
    body, counter = loop.children[-1], counter_of(loop)
    return not any(
        node.kind in (*LOOPS, Kind.IF) or (node.kind == Kind.NAME and node.variable is counter) for node in body.walk()
    )


def _is_one_choice(branch: Node) -> bool:
    statements = branch.children if branch.kind == Kind.COMPOUND else [branch]
    if statements and statements[-1].kind == Kind.RETURN:
        return True
    return len(statements) == 1 and (
        statements[0].kind == Kind.IF or (statements[0].is_binary("=") and bool(statements[0].children[0].variable))
    )
