"""A layer of the lifter: library functions, containers, and the inlining of small functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx import library
from loopwright.frontends.cxx.checks import lift_check, require_order
from loopwright.frontends.cxx.complex_numbers import ComplexLifter
from loopwright.frontends.cxx.kinds import CType, is_integer
from loopwright.frontends.cxx.libclang import clang
from loopwright.frontends.cxx.memory import Frame
from loopwright.frontends.cxx.objects import Bundle, Cell, Meaning, Outside, Pointer, Register, Row, Unliftable, Value
from loopwright.frontends.cxx.swaps import Swaps
from loopwright.frontends.cxx.tree import FUNCTIONS, Kind, Node

_DEEPEST_INLINING = 16
_MOST_INLINED_CALLS = 2000
_PARALLEL_PRAGMA = re.compile(rb"pragma\s+(?:omp|acc)\b")
_VECTOR_SIZE = 3 * prog.WORD


def _prints_values(arguments: Sequence[Node]) -> bool:
    return all(each.type.is_number or each.bare.kind == Kind.STRING for each in arguments)


class CallLifter(ComplexLifter):
    _inlined = 0

    @cached_property
    def swaps(self) -> Swaps:
        return Swaps(self)

    def call(self, node: Node) -> Meaning:
        if isinstance(result := self.frame.bindings.get(node), Cell | Bundle):
            return self.read(result, node)
        callee = node.referenced
        if callee is None and not node.children and node.type.scalar is not None:
            return self.builder.constant(0, node.type.scalar)
        if callee is None or callee.kind not in FUNCTIONS:
            raise Unliftable(node, "a call through a pointer")
        known = self._library_call(node, callee) or self._container_call(node, callee) or self._copy(node, callee)
        if known is not None:
            return known
        function = self.inlinable(node)
        frame = self.frame_for(node, function)
        for parameter, argument in self.pairs(node, function):
            frame.bindings[parameter] = self.bound(parameter, argument)
        assert function.body is not None
        with self.within(frame):
            meaning = self.run(function.body.children, function)
        self._note_accessor(meaning, node)
        return meaning

    # What is known by name

    def _library_call(self, node: Node, callee: Node) -> Meaning | None:
        name, arguments = library.library_name(callee), node.arguments
        if name in ("move", "forward") and len(arguments) == 1:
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
        operands = [self.scalar(each) for each in arguments]
        if library.is_constant_call(callee):
            return self.builder.call(name, *operands, result=node.type.scalar, flags=("const", "infallible")).results[0]
        return library.computed(self.numbers, name, operands, node.type.scalar)

    def _extreme_of(self, name: str, call: Node) -> SSAValue:
        """`std::min({a, b, c})`. The first of equals wins, and a NaN only if it comes first."""
        listed, kind = call.arguments[0].bare, call.type.content
        if listed.kind != Kind.LIST or not listed.children:
            raise Unliftable(call, f"a call of `std::{name}`")
        best, *others = [self.scalar(each, kind) for each in listed.children]
        for other in others:
            if is_integer(kind):
                best = self.numbers.apply(name, best, other)
            else:
                best = self.numbers.select(
                    self.numbers.apply("lt" if name == "min" else "gt", other, best), other, best
                )
        return best

    def _container_call(self, node: Node, callee: Node) -> Meaning | None:
        """Containers are known by name, so that the output does not depend on how the library writes them."""
        if not callee.is_method or callee.scope is None or not self.is_container(callee.scope.type):
            return None
        if callee.spelling == "operator[]":
            elements = self.elements_of(self._receiver(node, callee), node)
            return self.dereference(self.advanced(elements, self.index(node.arguments[-1]), node), node)
        if callee.spelling == "swap" and callee.scope.spelling == "vector":
            return self.swaps.lift(self._receiver(node, callee), self.evaluate(node.arguments[0]), node)
        if callee.spelling == "data":
            return self.elements_of(self._receiver(node, callee), node)
        if callee.spelling == "size":
            length = self.numbers.convert(self.length_of(self._receiver(node, callee), node), node.type.content)
            if isinstance(length.owner, prog.ApplyOp):
                length.owner.add_flags("exact")
            return length
        is_known = callee.spelling in ("at", "empty", "front", "back", "begin", "end", "cbegin", "cend")
        if is_known and not self.rules.keeps_text:
            return self._container_part(callee.spelling, self._receiver(node, callee), node)
        raise Unliftable(node, f"a call of `{callee.qualified_name}`")

    def _container_part(self, name: str, container: Meaning, node: Node) -> Meaning:
        pointer = self.elements_of(container, node)
        if name == "empty":
            return self.numbers.apply("eq", self.length_of(container, node), 0)
        if name == "at":
            index = self.index(node.arguments[-1])
            if not require_order(self, index, self.length_of(container, node), 1):
                raise Unliftable(node, "a check that cannot be made beforehand")
            pointer = self.advanced(pointer, index, node)
        elif name in ("back", "end", "cend"):
            steps = self.numbers.apply("sub", self.length_of(container, node), int(name == "back"))
            pointer = self.advanced(pointer, steps, node)
        if name in ("at", "front", "back"):
            return self.dereference(pointer, node)
        if node.type.is_pointer:
            return pointer
        if not self.is_bundle(node.type) or [each.is_pointer for each in self.part_kinds(node.type)] != [True]:
            raise Unliftable(node, "this iterator")
        return self.new_bundle(node.type, lambda kind: Register(kind, pointer, self.builder.block), None)

    def is_container(self, kind: CType) -> bool:
        name = self.unit.record_of(kind).qualified_name if kind.is_record else ""
        is_vector = name == "std::vector" and kind.size == _VECTOR_SIZE and not kind.template_argument(0).is_bool
        return is_vector or name == "std::array"

    def _container(self, meaning: Meaning, node: Node) -> tuple[Outside | Cell, CType, int | None]:
        """The container, its elements' type, and how many of them are inline."""
        if not isinstance(meaning, Outside | Cell):
            raise Unliftable(node, "a temporary container")
        element = meaning.kind.template_argument(0)
        if self.unit.record_of(meaning.kind).spelling == "array":
            return meaning, element, (meaning.kind.size or 0) // (element.size or 1)
        if isinstance(meaning, Outside) and not self.interface.assume_fixed(meaning):
            raise Unliftable(node, "a vector whose size or storage may change")
        if isinstance(meaning, Outside):
            self.interface.vectors.add(meaning.key)
        elif any(each.kind.key == meaning.kind.key for each in self.lessons.swapped.values()):
            raise Unliftable(node, "a vector that may be one of those that are swapped")
        return meaning, element, None

    def elements_of(self, meaning: Meaning, node: Node) -> Pointer:
        if isinstance(meaning, Bundle) and isinstance(inline := meaning.parts[0], Bundle):
            return Pointer(inline, inline.kind.inner)
        container, element, count = self._container(meaning, node)
        if isinstance(container, Outside) and container.key in self.lessons.swapped:
            return Pointer(self.builder.load(self.swaps.handle_of(container)), element)
        if isinstance(container, Outside):
            return Pointer(Row(self.interface.elements(container, element, count is not None), (), element), element)
        if count is None:
            return Pointer(self._vector_end(container, "data()", 0), element)
        content = prog.array(
            [*(level.count for level in reversed(element.levels[:-1])), count], element.levels[-1].content
        )
        elements = prog.ComponentOp(container.place, "data()", 0, content, [0] * content.rank)
        return Pointer(Row(self.builder.value(elements), (), element), element)

    def length_of(self, meaning: Meaning, node: Node) -> SSAValue:
        if isinstance(meaning, Bundle):
            return self.builder.constant(meaning.parts[0].kind.count or 0)
        container, element, count = self._container(meaning, node)
        if count is not None:
            return self.builder.constant(count)
        if isinstance(container, Outside):
            return self.builder.load(self.interface.length(container, element))
        ends = [self._vector_end(container, "", prog.WORD), self._vector_end(container, "data()", 0)]
        size = self.numbers.apply("sub", *(self.numbers.convert(each, i64) for each in ends))
        return self.numbers.apply("max", self.numbers.apply("div", size, self.size_of(element, node)), 0)

    def _vector_end(self, vector: Cell, name: str, offset: int) -> SSAValue:
        """Every standard library begins a vector with the addresses of its two ends."""
        return self.builder.load(self.builder.value(prog.ComponentOp(vector.place, name, offset, prog.ADDRESS)))

    def _copy(self, node: Node, callee: Node) -> Meaning | None:
        """The construction or assignment of plain data from another of its type."""
        arguments, kind = node.arguments, node.type
        if not kind.is_record or not arguments or arguments[-1].type.key != kind.key:
            return None
        is_bitwise = kind.is_plain_data or (self.is_bundle(kind) and self._assigns_plainly(kind))
        if not is_bitwise or not clang.CXXMethod_isDefaulted(callee.cursor):
            return None
        if callee.kind == Kind.CONSTRUCTOR and len(arguments) == 1:
            return self.value(arguments[0])
        if callee.spelling == "operator=" and len(arguments) == 2:
            value, target = self.value(arguments[1]), self.evaluate(arguments[0])
            self.write(target, value, node)
            return target
        return None

    def _assigns_plainly(self, kind: CType) -> bool:
        """Whether neither a bundle's class nor that of a part has its own assignment from its like."""
        kind = kind.levels[-1]
        if not kind.is_record:
            return True
        own = (each for each in self.unit.methods_of(kind) if not clang.CXXMethod_isDefaulted(each.cursor))
        if any(each.spelling == "operator=" and each.arguments[0].type.referent.key == kind.key for each in own):
            return False
        return all(map(self._assigns_plainly, self.part_kinds(kind)))

    # Inlining

    def inlinable(self, call: Node) -> Node:
        """The definition of the function that is called."""
        callee = call.referenced
        if callee is None or callee.kind not in FUNCTIONS or callee.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR):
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
        if function is self.frame.function or function is self.own_frame.function:
            raise Unliftable(call, construct)
        return function

    def _has_pragma(self, function: Node) -> bool:
        text, macros = self.unit.text_of(function), self.unit.pragma_macros
        return bool(_PARALLEL_PRAGMA.search(text) or (macros and macros.search(text)))

    def frame_for(self, call: Node, function: Node) -> Frame:
        if function.scope is not None and function.scope.type.spelling.startswith("(lambda"):
            return self._lambda_frame(call, function)
        return Frame(function, self.frame.depth + 1, self._receiver(call, function) if function.is_method else None)

    def _lambda_frame(self, call: Node, function: Node) -> Frame:
        """A lambda sees the variables of the function that made it, if what it holds of them cannot be stale."""
        holder = call.arguments[0].variable if call.arguments else None
        made = holder.initializer if holder is not None and holder in self.frame.usage.declared else None
        extent = next((each.extent for each in made.walk() if each.kind == Kind.LAMBDA), None) if made else None
        if self.frame.depth or extent is None or made is None or made.bare.kind not in (Kind.LAMBDA, Kind.CALL):
            raise Unliftable(call, "a call of this lambda")
        captures = self.unit.text.code_in(prog.Span(extent.start, self.unit.text.closing(extent.start)))
        names = [each.strip() for each in captures[1:-1].split(",") if each.strip()]
        assert function.body is not None
        for variable in filter(None, (each.variable for each in function.body.walk() if each.kind == Kind.NAME)):
            is_shared = f"&{variable.spelling}" in names or ("&" in names and variable.spelling not in names)
            is_own = variable in self.unit.usage_in(function).declared or variable.is_static_storage
            if not (is_own or is_shared or (self.frame.usage.is_fixed(variable) and variable.type.scalar)):
                raise Unliftable(call, "a lambda that holds a copy")
        if any(len(name) > 1 and not name.lstrip("&").isidentifier() for name in names):
            raise Unliftable(call, "a lambda with these captures")
        return Frame(function, 1)

    def _receiver(self, call: Node, method: Node) -> Meaning:
        arguments = call.arguments
        if len(arguments) > len(method.arguments) and method.scope is not None:
            return self.base_class(self.evaluate(arguments[0]), method.scope.type, call)
        member = call.children[0].bare if call.children else call
        if member.kind != Kind.MEMBER:
            raise Unliftable(call, f"a call of `{call.spelling}`")
        return self.object_of(member)

    def pairs(self, call: Node, function: Node) -> list[tuple[Node, Node]]:
        """Each parameter with its argument."""
        parameters, arguments = function.arguments, call.arguments
        if len(arguments) - len(parameters) not in (0, function.is_method):
            raise Unliftable(call, f"a call of `{call.spelling}` with other arguments than it has")
        declared = call.referenced.arguments if call.referenced else parameters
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
        if self.is_bundle(kind) and not declaration.is_static_storage:
            return self.zeroed(kind) if initial is None else self.as_type(self.value(initial), kind, initial)
        if declaration.is_static_storage or (not kind.is_reference and kind.scalar is None) or kind.is_volatile:
            raise Unliftable(declaration, f"the variable `{declaration.spelling}` of an inlined function")
        if initial is None:
            return Register(kind, None, self.builder.block)
        is_default = initial.parent is not None and initial.parent.kind == Kind.PARAMETER
        with self.within(Frame(self.frame.function, self.frame.depth + 1) if is_default else self.frame):
            if kind.is_reference:
                return self.referred(initial)
            return Register(kind, self.as_type(self.value(initial), kind, initial), self.builder.block)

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
                if each.kind == Kind.VARIABLE:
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
            raise Unliftable(statement, f"a call of `{self.frame.function.spelling}`")

    def _assign_conditionally(self, choice: Node) -> None:
        """`if (c) x = a; else if (d) x = b;`, where x is the function's own."""
        target = next((each.children[0].variable for each in choice.walk() if each.is_binary("=")), None)
        register = self.frame.bindings.get(target) if target else None
        if not isinstance(register, Register):
            test, *branches = parts_of_if(choice)
            if (known := prog.integer_value(self.condition(test))) is None:
                raise Unliftable(choice, f"a call of `{self.frame.function.spelling}`")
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
                raise Unliftable(choice, f"a call of `{self.frame.function.spelling}`")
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
