"""A layer of the lifter: for native code, calls that become statements and loops of the nest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx import library
from loopwright.frontends.cxx.calls import is_constant
from loopwright.frontends.cxx.checks import is_check
from loopwright.frontends.cxx.headers import counter_of
from loopwright.frontends.cxx.memory import Frame
from loopwright.frontends.cxx.objects import Alias, Bundle, Cell, Outside, Place, Pointer, Unliftable
from loopwright.frontends.cxx.statements import AliasScope, Target
from loopwright.frontends.cxx.tree import CASTS, FUNCTIONS, LOOPS, STEPS, Kind, Node
from loopwright.frontends.cxx.walking import WalkingLifter


@dataclass
class _Callee:
    scope: Target
    body: Node
    result: Cell | Bundle | None


class ExpansionLifter(WalkingLifter):
    _callee: _Callee | None = None

    def expand_calls(self, expression: Node) -> bool:
        if self.rules.keeps_text:
            return False
        bare = expression.bare
        is_statement = expression.parent is not None and expression.parent.kind != Kind.VARIABLE
        is_whole = bare.kind == Kind.CALL and is_statement and not _is_tested(expression)
        if is_whole and (self._set_or_copy(bare) or (bare.type.is_void and _needs_statements(bare))):
            if bare.type.is_void:
                self._expand_all(bare.arguments)
                self._inline(bare)
            return True
        self._expand_all([expression])
        return False

    def _expand_all(self, expressions: list[Node]) -> None:
        """C leaves the order of operands open, so a call that is certain to happen may come first."""
        for call in (call for each in expressions for call in _certain_calls(each)):
            is_value = call.type.is_number or (self.is_bundle(call.type) and _gives_a_value(call))
            if is_value and not call.type.is_complex and _needs_statements(call) and not is_constant(call):
                self.frame.bindings.pop(call, None)
                result = self._inline(call)
                self.frame.bindings.update({} if result is None else {call: result})

    def _inline(self, call: Node) -> Cell | Bundle | None:
        function = self.inlinable(call)
        assert function.body is not None
        kind, last = function.result_type, function.body.children[-1]
        if kind.is_reference or (_has_nest(function) and not self.rules.keeps_arrays and not _is_time_step(call)):
            raise Unliftable(call, f"a call of `{call.spelling}`")
        # With `return sum;` as its only way out, that variable is the result.
        returns = [each for each in function.body.walk() if each.kind == Kind.RETURN]
        named = _copied(last.children[0]).variable if returns == [last] and last.children else None
        is_direct = named is not None and named.type.key == kind.key and named.kind == Kind.VARIABLE
        is_direct = is_direct and named in self.unit.usage_in(function).declared and not self._is_view(kind)
        result = None if kind.is_void or is_direct else self._result_of(call, function)
        with self.builder.scope() as scope:
            frame = self._enter(call, function)
            outer, self._callee = self._callee, _Callee(self.target(scope), function.body, result)
            try:
                with self.within(frame), self.looping(None):
                    self.block(function.body.children[: -1 if is_direct else None])
            finally:
                self._callee = outer
        if scope.label is None:
            for op in list(scope.body.block.ops):
                prog.Builder.before(scope).move(op)
            prog.erase(scope)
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
        if callee is None or (node.children and callee.result is None):
            raise Unliftable(node, "a `return`")
        if callee.result is not None:
            self._expand_all(node.children)
            with self.builder.statement():
                self.write(callee.result, self.value(node.children[0]), node)
        if node is not callee.body.children[-1]:
            self.jump_to(prog.Jump.EXIT, callee.scope, node)

    def _set_or_copy(self, call: Node) -> bool:
        """Lifts `memset(p, 0, n * sizeof *p)` and `memcpy` as the loops that they are."""
        name = library.library_name(call.referenced) if call.referenced is not None else None
        if name not in ("memset", "memcpy") or any(each.operator in ("=", *STEPS) for each in call.walk()):
            return False
        target, source, size = call.arguments
        target, source = _uncast(target), _uncast(source)
        element = target.type.inner
        count = next(_factors_besides(size, element.size), None)
        is_alike = (
            source.type.inner.key == element.key
            if name == "memcpy"
            else source.kind == Kind.INTEGER and not source.constant
        )
        if count is None or not is_alike or not element.is_number or element.scalar is None:
            return False
        counter = self.interface.declare(prog.VariableOp("element", i64))

        def last() -> SSAValue:
            length = self.widening.exact(self.scalar(count.bare))
            if length is None:
                raise Unliftable(call, f"a call of `{name}`")
            return self.widening.plus(length, -1)

        def at(pointer: Node) -> Place:
            start = self.value(pointer)
            if not isinstance(start, Pointer):
                raise Unliftable(call, f"a call of `{name}`")
            return self.dereference(self.advanced(start, self.builder.load(counter), call), call)

        if call in self.lessons.unstable:
            return False
        with self.builder.loop(counter, lambda: [0, last(), 1]) as loop, self.builder.statement():
            value = self.read(at(source), call) if name == "memcpy" else self.builder.constant(0, element.scalar)
            self.write(at(target), value, call)
        self.loops[loop] = call
        return True


def _uncast(node: Node) -> Node:
    """As far as the pointer to which `void *` is a conversion."""
    while (node.is_implicit or node.kind in (Kind.PARENTHESES, *CASTS)) and not node.children[-1].type.is_array:
        if node.type.is_pointer and not node.type.inner.is_void:
            break
        node = node.children[-1]
    return node


def _factors_besides(size: Node, element_size: int | None) -> Iterator[Node]:
    product = size.bare
    for factor, other in (product.children, product.children[::-1]) if product.is_binary("*") else ():
        if factor.bare.kind == Kind.SIZEOF and factor.bare.constant == element_size:
            yield other


def _gives_a_value(call: Node) -> bool:
    callee = call.referenced
    return callee is not None and callee.kind != Kind.CONSTRUCTOR and not callee.result_type.is_reference


def _copied(value: Node) -> Node:
    """What `return` copies, without the constructor that does it."""
    bare = value.bare
    is_copy = bare.kind == Kind.CALL and [each.type.key for each in bare.children] == [bare.type.key]
    return bare.children[0] if is_copy and (not bare.referenced or bare.referenced.kind == Kind.CONSTRUCTOR) else value


def _is_tested(expression: Node) -> bool:
    return (
        expression.parent is not None
        and expression.parent.kind == Kind.IF
        and expression is expression.parent.children[0]
    )


def _certain_calls(node: Node) -> Iterator[Node]:
    """Those that are evaluated whatever the values are, each after those in its arguments."""
    if node.kind in (Kind.LAMBDA, Kind.SIZEOF) or not node.is_expression:
        return
    is_sequenced = node.kind == Kind.CONDITIONAL or node.is_binary("&&", "||", ",")
    for child in node.children[:1] if is_sequenced else node.children:
        yield from _certain_calls(child)
    if node.kind == Kind.CALL:
        yield node


def _needs_statements(call: Node) -> bool:
    """Whether its body is more than an expression can say."""
    function = call.referenced.definition if call.referenced is not None else None
    if function is None or function.body is None or function.is_from_system:
        return False
    for node in function.body.walk():
        if is_check(node):
            continue
        if node.kind in (*LOOPS, Kind.SWITCH) or (
            node.kind == Kind.VARIABLE and node.type.is_array and not node.is_static_storage
        ):
            return True
        if node.kind == Kind.IF and (function.result_type.is_void or not all(map(_is_one_choice, node.children[1:]))):
            return True
    return False


def _has_nest(function: Node) -> bool:
    loops = (node for node in function.walk() if node.kind in LOOPS)
    return any(each.kind in LOOPS for loop in loops for each in loop.ancestors())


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
