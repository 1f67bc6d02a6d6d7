"""A layer of the lifter: library functions, and the inlining of small functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.checks import lift_check
from loopwright.frontends.cxx.lifting.closures import ClosureLifter
from loopwright.frontends.cxx.lifting.objects import (
    Frame,
    Meaning,
    NeedsStatements,
    Place,
    Register,
    Unliftable,
    Value,
)
from loopwright.frontends.cxx.lifting.tables import numbers_in
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import VARIABLES, Kind, Node

_HIGHEST_POWER = 6
_DEEPEST_INLINING = 16
_MOST_INLINED_CALLS = 2000
_NAMINGS = (Kind.TYPEDEF, Kind.TYPE_ALIAS, Kind.USING, Kind.USING_NAMESPACE, Kind.NAMESPACE_ALIAS, Kind.STATIC_ASSERT)
_PARALLEL_PRAGMA = re.compile(rb"pragma\s+(?:omp|acc)\b")


def _prints_values(arguments: Sequence[Node]) -> bool:
    return all(each.type.is_number or each.bare.kind == Kind.STRING for each in arguments)


class CallLifter(ClosureLifter):
    _inlined = 0

    def call(self, node: Node) -> Meaning:
        callee = self.callee_of(node)
        if callee is None and not node.children and node.type.scalar is not None:
            return self.builder.constant(0, node.type.scalar)
        if callee is None:
            raise Unliftable(node, "a call through a pointer")
        known = self._library_call(node, callee) or self._copy(node, callee) or self.container_call(node, callee)
        if known is not None:
            return known
        function = self.inlinable(node)
        frame = self.frame_for(node, function)
        for parameter, argument in self.pairs(node, function):
            frame.bindings[parameter] = self.bound(parameter, argument)
        assert function.body is not None
        try:
            with self.within(frame):
                meaning = self.run(function.body.children, function)
        except Unliftable as obstacle:
            if isinstance(obstacle, NeedsStatements) and not (self.rules.keeps_text or function.is_from_system):
                self.lessons.expanded.add(function)
            raise
        self._note_accessor(meaning, node)
        return meaning

    # What is known by name

    def _library_call(self, node: Node, callee: Node) -> Meaning | None:
        name, arguments = library.library_name(callee), node.arguments
        if name in ("move", "forward", "as_const") and len(arguments) == 1:
            return self.evaluate(arguments[0])
        if name is not None and name.endswith("is_constant_evaluated"):
            return self.builder.constant(0, i1)
        if is_constant(node):
            return self.builder.constant(node.constant if node.constant is not None else 0, node.type.content)
        if name in ("min", "max") and len(arguments) == 1 and node.type.scalar is not None and node.type.is_number:
            return self._extreme_of(name, node)
        if name == "printf" and self.rules.keeps_arrays and not self.rules.keeps_text and _prints_values(arguments):
            call = self.builder.call(name, *map(self.scalar, arguments), result=node.type.scalar, flags=["infallible"])
            call.set(fixed=1)
            return call.results[0]
        if name is None or not library.is_known(name) or not all(each.type.is_number for each in arguments):
            return None
        if node.type.scalar is None:
            raise Unliftable(node, f"a value of type `{node.type.spelling}`")
        if name in ("pow", "powf") and (exponent := self._whole_exponent(arguments[-1])):
            return self.builder.apply(
                "pow", self.scalar(arguments[0], node.type.scalar), self.builder.constant(exponent, i32)
            )
        operands = [self.scalar(each) for each in arguments]
        if library.is_constant_call(callee):
            return self.builder.call(name, *operands, result=node.type.scalar, flags=("const", "infallible")).results[0]
        return library.computed(self.numbers, name, operands, node.type.scalar)

    def _whole_exponent(self, exponent: Node) -> int | None:
        """If it is worth multiplying out. Only a square then has the same bits."""
        number = exponent.constant if exponent.bare.kind in (Kind.INTEGER, Kind.REAL) else None
        highest = _HIGHEST_POWER if self.rules.may_round_otherwise else 2
        return int(number) if number and number in range(2, highest + 1) and not self.rules.keeps_text else None

    def _extreme_of(self, name: str, call: Node) -> SSAValue:
        """`std::min({a, b, c})`."""
        listed, kind = call.arguments[0].bare, call.type.content
        if listed.kind != Kind.LIST or not listed.children:
            raise Unliftable(call, f"a call of `std::{name}`")
        return reduce(partial(self.numbers.extreme, name), [self.scalar(each, kind) for each in listed.children])

    def _copy(self, node: Node, callee: Node) -> Meaning | None:
        """The construction or assignment of plain data from another of its type."""
        arguments, kind = node.arguments, node.type
        if not kind.is_record or not arguments or arguments[-1].type.key != kind.key:
            return None
        is_bitwise = kind.is_plain_data or (self.is_bundle(kind) and self.assigns_plainly(kind))
        if not is_bitwise or not clang.CXXMethod_isDefaulted(callee.cursor):
            return None
        if callee.kind == Kind.CONSTRUCTOR and len(arguments) == 1:
            return self.value(arguments[0])
        if callee.spelling == "operator=" and len(arguments) == 2:
            value, target = self.value(arguments[1]), self.evaluate(arguments[0])
            self.write(target, value, node)
            return target
        return None

    def assigns_plainly(self, kind: CType) -> bool:
        """Whether neither a bundle's class nor that of a part has its own assignment from its like."""
        kind = kind.levels[-1]
        if not kind.is_record:
            return True
        own = (each for each in self.unit.methods_of(kind) if not clang.CXXMethod_isDefaulted(each.cursor))
        if any(each.spelling == "operator=" and each.arguments[0].type.referent.key == kind.key for each in own):
            return False
        return all(map(self.assigns_plainly, self.part_kinds(kind)))

    # Inlining

    def inlinable(self, call: Node) -> Node:
        """The definition of the function that is called."""
        callee = self.callee_of(call)
        if callee is None or callee.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR):
            raise Unliftable(call, f"a call of `{call.spelling}`")
        return self.body_for(callee, call)

    def body_for(self, callee: Node, call: Node) -> Node:
        function, construct = callee.definition, f"a call of `{call.spelling}`"
        if function is None or function.body is None:
            raise Unliftable(call, construct)
        if clang.CXXMethod_isVirtual(function.cursor) or clang.Cursor_isVariadic(function.cursor):
            raise Unliftable(call, construct)
        self._inlined += 1
        if self.frame.depth >= _DEEPEST_INLINING or self._inlined > _MOST_INLINED_CALLS or function.has_error:
            raise Unliftable(call, construct)
        if self.rules.follows_parallel and not function.is_from_system and self._has_pragma(function):
            raise Unliftable(call, construct)
        # A copy of its loops would not follow their directives.
        is_directed = function.extent and any(each in range(*function.extent) for each in self.rules.directives)
        if is_directed or function is self.frame.function or function is self.own_frame.function:
            raise Unliftable(call, construct)
        return function

    def _has_pragma(self, function: Node) -> bool:
        text, macros = self.unit.text_of(function), self.unit.pragma_macros
        return bool(_PARALLEL_PRAGMA.search(text) or (macros and macros.search(text)))

    def frame_for(self, call: Node, function: Node) -> Frame:
        if function.scope is not None and function.scope.type.is_closure and function.is_method:
            return self.lambda_frame(call, function)
        return Frame(function, self.frame.depth + 1, self.receiver(call, function) if function.is_method else None)

    def pairs(self, call: Node, function: Node) -> list[tuple[Node, Node]]:
        """Each parameter with its argument."""
        parameters, arguments = function.arguments, call.arguments
        if len(arguments) - len(parameters) not in (0, function.is_method):
            raise Unliftable(call, f"a call of `{call.spelling}` with other arguments than it has")
        declared = (self.callee_of(call) or function).arguments or parameters  # C's `f()` names none.
        given = []
        for parameter, argument in zip(declared, arguments[len(arguments) - len(parameters) :], strict=False):
            is_default = argument.kind == Kind.OTHER_EXPRESSION and not argument.children
            default = parameter.initializer if is_default else argument
            if default is None or (is_default and any(each.variable for each in default.walk())):
                raise Unliftable(call, "this default argument")
            given.append(default)
        return list(zip(parameters, given, strict=False))

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def bound(self, declaration: Node, initial: Node | None) -> Meaning:
        kind = declaration.type
        if declaration.kind not in VARIABLES and not declaration.bindings:
            raise Unliftable(declaration, "this declaration")
        if self.is_bundle(kind) and not declaration.is_static_storage:
            return self.zeroed(kind) if initial is None else self.as_type(self.value(initial), kind, initial)
        is_value = kind.is_reference or kind.is_closure or kind.scalar is not None
        if declaration.is_static_storage or not is_value or kind.is_volatile:
            raise NeedsStatements(declaration, f"the variable `{declaration.spelling}` of an inlined function")
        if initial is None:
            return Register(kind, None, self.builder.block)
        is_default = initial.parent is not None and initial.parent.kind == Kind.PARAMETER
        with self.within(Frame(self.frame.function, self.frame.depth + 1) if is_default else self.frame):
            if kind.is_reference:
                return self.referred(initial)
            return Register(kind, self.as_type(self.value(initial), kind, initial), self.builder.block)

    def unpacked(self, declaration: Node, whole: Meaning) -> dict[Node, Place]:
        """What each name of a structured binding stands for."""
        parts, kind = self.parts_of(whole, declaration), declaration.type.referent
        library_name = self.unit.record_of(kind).qualified_name if kind.is_record else ""
        if library_name == "std::array":
            parts = self.parts_of(parts[0], declaration)
        is_plain = library_name in ("std::array", "std::pair") or not (
            library_name.startswith("std::") or self.unit.mentions(b"tuple_size")
        )
        if not is_plain or len(parts) != len(declaration.bindings):
            raise Unliftable(declaration, "this structured binding")
        return dict(zip(declaration.bindings, parts, strict=True))

    def referred(self, initial: Node) -> Meaning:
        """What a reference is bound to. A temporary is just its value."""
        meaning = self.evaluate(initial)
        return self.as_type(meaning, initial.type, initial) if isinstance(meaning, SSAValue) else meaning

    def run(self, statements: Sequence[Node], function: Node) -> Meaning:
        """The result of an inlined function's remaining statements."""
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if statement.kind == Kind.RETURN and statement.children:
                return self._result(statement.children[0], function)
            if statement.kind == Kind.RETURN:
                break
            if statement.kind == Kind.COMPOUND:
                return self.run([*statement.children, *rest], function)
            if statement.kind == Kind.IF and _returns(statement):
                return self._branch(statement, rest, function)
            self._step(statement)
        if not function.result_type.is_void:
            raise Unliftable(function, f"`{function.spelling}`, which may return no value")
        return self.builder.constant(0, i32)

    def _result(self, value: Node, function: Node) -> Meaning:
        kind = function.result_type
        if kind.referent.is_closure:
            raise Unliftable(value, "a function that returns a lambda")
        if kind.is_reference:
            return self.referred(value)
        return self.value(value) if kind.is_void else self.as_type(self.value(value), kind, value)

    def _branch(self, choice: Node, rest: Sequence[Node], function: Node) -> Meaning:
        test, then, otherwise = parts_of_if(choice)
        condition = self.condition(test)
        arms = [[then, *rest], [otherwise, *rest] if otherwise else rest]
        if (known := prog.integer_value(condition)) is not None:
            return self.run(arms[not known], function)
        self._inlined += len(rest)
        if self._inlined > _MOST_INLINED_CALLS:
            raise Unliftable(choice, f"`{function.spelling}`, which is too large to inline")

        def arm(statements: Sequence[Node]) -> Value:
            return self.read(self.run(statements, function), choice)

        return self.choice(
            condition, function.result_type.referent, partial(arm, arms[0]), partial(arm, arms[1]), choice
        )

    def _step(self, statement: Node) -> None:
        if statement.is_expression:
            self.evaluate(statement)
        elif statement.kind == Kind.DECLARATIONS:
            for each in statement.children:
                if each.bindings:
                    self.frame.bindings.update(self.unpacked(each, self.bound(each, each.initializer)))
                elif not does_nothing(each):
                    self.frame.bindings[each.declared] = self.bound(each, each.initializer)
        elif statement.kind == Kind.COMPOUND:
            for each in statement.children:
                self._step(each)
        elif statement.kind == Kind.IF:
            if not lift_check(self, statement):
                self._assign_conditionally(statement)
        elif runs_once(statement):
            self._step(statement.children[0])
        elif statement.kind != Kind.EMPTY:
            raise NeedsStatements(statement, f"a call of `{self.frame.function.spelling}`")

    def _assign_conditionally(self, choice: Node) -> None:
        """`if (c) x = a; else if (d) x = b;`, where x is the function's own."""
        target = next((each.children[0].variable for each in choice.walk() if each.is_binary("=")), None)
        register = self.frame.bindings.get(target) if target else None
        if not isinstance(register, Register):
            test, *branches = parts_of_if(choice)
            if (known := prog.integer_value(self.condition(test))) is None:
                raise NeedsStatements(choice, f"a call of `{self.frame.function.spelling}`")
            if (branch := branches[not known]) is not None:
                self._step(branch)
            return

        def outcome(statement: Node | None) -> Value:
            while statement is not None and statement.kind == Kind.COMPOUND and len(statement.children) == 1:
                statement = statement.children[0]
            if statement is None:
                return self.read(register, choice)
            if statement.kind == Kind.IF:
                test, then, otherwise = parts_of_if(statement)
                arms = partial(outcome, then), partial(outcome, otherwise)
                return self.choice(self.condition(test), register.kind, *arms, statement)
            if not statement.is_binary("=") or statement.children[0].variable is not target:
                raise NeedsStatements(choice, f"a call of `{self.frame.function.spelling}`")
            return self.value(statement.children[1])

        self.write(register, outcome(choice), choice)

    def _note_accessor(self, result: Meaning, call: Node) -> None:
        """Lets source output read a private member as the user did."""
        load = result.owner if isinstance(result, SSAValue) else None
        argument = self.interface.arguments.get(load.place) if isinstance(load, prog.LoadOp) else None
        if argument is None or argument.outside.text or not self.is_spelling or call.span is None or call.arguments:
            return
        is_local = any(each.referenced in self.frame.bindings for each in call.walk())
        if not is_local and isinstance(load, Operation) and not argument.is_derived:
            cxx.set_text(argument.variable, host_value=self.unit.text.code_in(call.span))


def is_constant(call: Node) -> bool:
    """Whether clang can fold it, and it names no variable that it might change."""
    if not call.type.is_number or call.type.scalar is None or (call.referenced and call.referenced.is_method):
        return False
    return not any(each.variable for each in call.walk() if each.kind == Kind.NAME) and call.constant is not None


def does_nothing(declaration: Node) -> bool:
    """Whether it only gives a name to a type, or to constants that are known beforehand."""
    if declaration.kind == Kind.VARIABLE and declaration.is_static_storage:
        return numbers_in(declaration) is not None
    is_sized_here = any(each.is_variable_array for each in declaration.type.levels)
    return declaration.kind in _NAMINGS and not is_sized_here


def parts_of_if(choice: Node) -> tuple[Node, Node, Node | None]:
    """Its condition and its branches."""
    parts = choice.children
    if not parts[0].is_expression or not 2 <= len(parts) <= 3:
        raise Unliftable(choice, "an `if` with a declaration")
    # In `if (start; test) then` the second part is not a branch.
    if len(parts) == 3 and choice.unit.is_cplusplus and parts[1].is_expression and parts[1].type.is_bool:
        if parts[0].extent is None or choice.unit.text.next_character(parts[0].extent.end) != b")":
            raise Unliftable(choice, "an `if` with an initialising statement")
    return parts[0], parts[1], parts[2] if len(parts) == 3 else None


def runs_once(statement: Node) -> bool:
    """Whether it is a `do ... while (0)` that nothing leaves early."""
    if statement.kind != Kind.DO or statement.children[1].bare.kind not in (Kind.INTEGER, Kind.BOOLEAN):
        return False
    jumps = (Kind.BREAK, Kind.CONTINUE, Kind.RETURN)
    return not statement.children[1].constant and not any(each.kind in jumps for each in statement.walk())


def _returns(statement: Node) -> bool:
    return any(each.kind == Kind.RETURN for each in statement.walk())
