"""A layer of the lifter, for native code: pointers and iterators that step through an array become subscripts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.loops import Index
from loopwright.frontends.cxx.lifting.memory import is_same_start
from loopwright.frontends.cxx.lifting.objects import (
    Alias,
    Bundle,
    Frame,
    Meaning,
    Outside,
    Pointer,
    Register,
    Row,
    Unliftable,
    Value,
    Walker,
)
from loopwright.frontends.cxx.lifting.range_loops import RangeLifter
from loopwright.frontends.cxx.lifting.statements import continues_in, jumps_out
from loopwright.frontends.cxx.syntax.loop_headers import header_of
from loopwright.frontends.cxx.syntax.tree import CASTS, STEPS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import assigned_in


class WalkingLifter(RangeLifter):
    def read(self, meaning: Meaning, node: Node, is_spelled: bool = False) -> Value:
        if isinstance(meaning, Walker):
            return Pointer(meaning.start, meaning.kind.inner, self.builder.load(meaning.place))
        return super().read(meaning, node, is_spelled)

    def write(self, meaning: Meaning, value: Value, node: Node) -> Value:
        if not isinstance(meaning, Walker):
            return super().write(meaning, value, node)
        if not isinstance(value, Pointer) or not is_same_start(value.start, meaning.start):
            raise self._no_walker(meaning, node)
        self.stores += 1
        self.builder.store(self.offset_of(value), meaning.place)
        return value

    def place_of(self, meaning: Meaning, node: Node) -> SSAValue:
        if isinstance(meaning, Walker):
            raise self._no_walker(meaning, node)
        return super().place_of(meaning, node)

    def _no_walker(self, walker: Walker, node: Node) -> Unliftable:
        self.lessons.in_memory.add(walker.variable)
        return Unliftable(node, "a pointer that moves to another array")

    # Variables

    def _may_walk(self, variable: Node, frame: Frame) -> bool:
        is_pointer = variable.type.is_pointer and not variable.type.is_volatile and frame.usage.is_private(variable)
        is_iterator = self.is_iterator(variable.type)
        return not self.rules.keeps_text and (is_pointer or is_iterator) and variable not in self.lessons.in_memory

    def _bind_walker(self, variable: Node, start: Pointer | None, place: SSAValue, frame: Frame) -> Walker:
        is_iterator = variable.type.is_record
        kind = self.part_kinds(variable.type)[0] if is_iterator else variable.type
        origin = start.start if start is not None and start.pointee.key == kind.inner.key else None
        if not (isinstance(origin, Outside) or (isinstance(origin, Row) and self._is_whole(origin))):
            self.lessons.in_memory.add(variable)
            raise Unliftable(variable, f"the pointer `{variable.spelling}`")
        walker = Walker(place, kind, start=origin, variable=variable)
        frame.bindings[variable] = Bundle(variable.type, (walker,), variable) if is_iterator else walker
        return walker

    @staticmethod
    def _is_whole(array: Row) -> bool:
        return not array.subscripts and isinstance(array.base.owner, prog.VariableOp)

    def _start_walking(self, variable: Node, initial: Node | Outside, frame: Frame) -> None:
        place = self.builder.variable(prog.ascii_text(f"{variable.spelling}.index"), i64)
        with self.builder.statement():
            start = Pointer(initial, initial.kind.inner) if isinstance(initial, Outside) else self.pointer_in(initial)
            walker = self._bind_walker(variable, start, place, frame)
            assert start is not None
            self.write(walker, start, variable)

    def walk_from_outside(self, statements: Sequence[Node]) -> None:
        """For the pointers that the nest finds set, and whose final values nothing needs."""
        usage = self.frame.usage
        for variable in dict.fromkeys(each for statement in statements for each in _stepped_in(statement)):
            if not variable.type.is_pointer or not self._may_walk(variable, self.frame):
                continue
            is_outer = not any(node.kind == Kind.VARIABLE and node.declared is variable for node in _nodes(statements))
            is_given = usage.is_read_before_set(variable, statements) and not usage.is_read_after(variable, statements)
            if is_outer and is_given:
                outside = self.interface.named(variable, variable.spelling)
                if self.interface.assume_fixed(outside):
                    self._start_walking(variable, outside, self.frame)

    def introduce(self, declaration: Node, initial: Node | None, frame: Frame) -> None:
        is_steady, kind = declaration not in self.lessons.unstable, declaration.type
        walks = not is_steady if kind.is_record else declaration in frame.usage.stepped
        if initial is not None and is_steady and kind.is_pointer and _only_marches(declaration, frame):
            self.alias(declaration, lambda: self.as_type(self.value(initial), kind, initial), frame)
        elif initial is not None and walks and self._may_walk(declaration, frame):
            self._start_walking(declaration, initial, frame)
        else:
            super().introduce(declaration, initial, frame)

    def takes_rest(self, statement: Node, rest: Sequence[Node]) -> bool:
        """Takes `p = row; rest` as if it declared `p`, when the rest steps it and nothing else reads it."""
        pointer = statement.children[0].variable if statement.is_binary("=") else None
        if pointer is None or pointer in self.frame.bindings or not self._may_walk(pointer, self.frame):
            return super().takes_rest(statement, rest)
        is_stepped = pointer in self.frame.usage.stepped and any(pointer in _stepped_in(each) for each in rest)
        if not is_stepped or self.frame.usage.is_read_after(pointer, [statement, *rest]):
            return super().takes_rest(statement, rest)
        self._start_walking(pointer, statement.children[1], self.frame)
        try:
            self.block(rest)
        finally:
            del self.frame.bindings[pointer]
        return True

    # Loops

    def for_loop(self, node: Node) -> None:
        if (
            node.kind != Kind.FOR
            or node in self.lessons.unstable
            or not (self._march(node) or self._pointer_loop(node))
        ):
            super().for_loop(node)

    def _march(self, node: Node) -> bool:
        """`for (; first != last; ++first, ++out)`, in which an inlined function steps what it was given."""
        variables = _marchers(node, self.frame.function) if self.frame.depth else []
        starts = {k: alias.meaning for k in variables if isinstance(alias := self.frame.bindings.get(k), Alias)}
        are_pointers = (self.is_iterator(each.type) or isinstance(start, Pointer) for each, start in starts.items())
        if not variables or len(starts) != len(variables) or not all(are_pointers):
            return False
        header = header_of(node)
        assert header.test is not None

        def count() -> SSAValue:
            stores = self.stores
            first, end = map(self.pointer_in, _operation(header.test or node)[1])
            if first is None or end is None or first.pointee.key != end.pointee.key or self.stores != stores:
                raise Unliftable(node, "this loop")
            return self.distance(first, end, node)

        def move_all(steps: Callable[[], SSAValue]) -> None:
            with self.defining(node):
                moved = {k: self._moved(self.copied(start), steps(), k) for k, start in starts.items()}
            self.frame.bindings.update((variable, Alias(meaning)) for variable, meaning in moved.items())

        def turn(index: Index) -> None:
            move_all(index)
            self.body(header.body)

        self.repeat(node, variables[0], count, turn)
        self.frame.bindings.update((variable, Alias(start)) for variable, start in starts.items())
        move_all(lambda: self.numbers.apply("max", count(), 0))
        return True

    def _moved(self, start: Meaning, steps: SSAValue, variable: Node) -> Meaning:
        if not isinstance(start, Bundle):
            return self.advanced(self.read(start, variable), steps, variable)
        pointer = self.advanced(self.read(start.parts[0], variable), steps, variable)
        return replace(start, parts=(Register(start.parts[0].kind, pointer, variable),))

    def _pointer_loop(self, node: Node) -> bool:
        """`for (T *p = first; p != end; ++p)`, and the same with an iterator."""
        header = header_of(node)
        if header.start is None or header.start.kind != Kind.DECLARATIONS or not header.test or not header.advance:
            return False
        declared, *others = header.start.children
        variable, (advance, *advances) = declared.declared, header.advance.joined_by(",")
        test, operands = _operation(header.test)
        step, stepped = _operation(advance)
        if declared.kind != Kind.VARIABLE or declared.initializer is None or not self._may_walk(variable, self.frame):
            return False
        if test not in ("!=", "<") or step not in ("++", "x++") or (advances and continues_in(header.body)):
            return False
        mentions = (each.variable for part in (operands[1], *others, *advances) for each in part.walk())
        if operands[0].variable is not variable or stepped[0].variable is not variable or variable in mentions:
            return False
        if any(each.kind != Kind.VARIABLE or any(assigned_in(each.initializer or node)) for each in others):
            return False
        with self.builder.scope():
            for each in others:
                self.declare(each)
            self._counted_walk(node, variable, declared.initializer, operands[1], [header.body, *advances])
        return True

    def _counted_walk(self, node: Node, variable: Node, initial: Node, limit: Node, body: list[Node]) -> None:
        counter, stores = self.new_counter(variable, i64, "_index"), self.stores

        def bounds() -> list[prog.Operand]:
            first, end = self.pointer_in(initial), self.pointer_in(limit)
            walker = self._bind_walker(variable, first, counter, self.frame)
            if first is None or end is None or end.pointee.key != first.pointee.key or self.stores != stores:
                raise self._no_walker(walker, node)
            past = self.distance(Pointer(first.start, first.pointee), end, node)
            return [self.offset_of(first), self.numbers.apply("sub", past, 1), 1]

        with self.builder.loop(counter, bounds) as loop, self.looping(loop):
            self.loops[loop] = node
            self.body(body[0])
            for advance in body[1:]:
                self.declare(advance)


def _marchers(loop: Node, function: Node) -> list[Node]:
    """The variables that a loop at the top of a function steps by one, until the first of them reaches an end."""
    header = header_of(loop) if loop.kind == Kind.FOR and loop.parent is function.body else None
    if header is None or header.start or not header.test or not header.advance:
        return []
    parts = (each.bare for each in header.advance.joined_by(","))
    steps = [_operation(each.children[-1] if each.kind in CASTS and each.type.is_void else each) for each in parts]
    variables = [operands[0].variable if step in ("++", "x++") else None for step, operands in steps]
    test, operands = _operation(header.test)
    if test not in ("!=", "<") or None in variables or len(set(variables)) != len(variables):
        return []
    if operands[0].variable not in variables or any(each.variable in variables for each in operands[1].walk()):
        return []
    return [] if any(each.kind == Kind.BREAK for each in jumps_out(header.body)) else list(filter(None, variables))


def _only_marches(pointer: Node, frame: Frame) -> bool:
    body = frame.function.body
    if not frame.depth or body is None or not frame.usage.is_private(pointer):
        return False
    changes = sum(each is pointer for each in assigned_in(body)) - (pointer.kind == Kind.VARIABLE)
    return changes == sum(pointer in _marchers(loop, frame.function) for loop in body.children) > 0


def _nodes(statements: Sequence[Node]) -> list[Node]:
    return [node for statement in statements for node in statement.walk()]


def _stepped_in(node: Node) -> list[Node]:
    steps = (each for each in node.walk() if each.is_unary(*STEPS) or each.is_binary("+=", "-="))
    return [variable for each in steps if (variable := each.children[0].variable) and variable.type.is_pointer]


def _operation(node: Node) -> tuple[str, list[Node]]:
    """The operator and its operands, whether or not it is overloaded."""
    node = node.bare
    if node.is_rewritten:
        operator, operands = _operation(node.children[0].children[0])
        return "!=" if operator == "==" else "", operands
    if node.kind == Kind.CALL and node.referenced is not None and node.referenced.is_from_system:
        return node.spelling.removeprefix("operator") if node.arguments else "", node.arguments
    return node.operator, node.children
