"""A layer of the lifter, for native code: constructors and braces, which make bundles."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from loopwright.frontends.cxx.lifting.bundles import is_as_defaulted
from loopwright.frontends.cxx.lifting.calls import CallLifter
from loopwright.frontends.cxx.lifting.objects import (
    AddressOf,
    Bundle,
    Frame,
    Meaning,
    Place,
    Pointer,
    Register,
    Unliftable,
)
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang, file_and_offset
from loopwright.frontends.cxx.syntax.tree import Kind, Node


class ConstructionLifter(CallLifter):
    def _evaluate(self, node: Node) -> Meaning:
        kind = node.type
        is_made = node.kind in (Kind.CALL, Kind.LIST, Kind.COMPOUND_LITERAL)
        if not (is_made and kind.is_record and self.is_bundle(kind)):
            return super()._evaluate(node)
        if node.kind == Kind.COMPOUND_LITERAL:
            return self.evaluate(node.children[-1])
        if node.kind == Kind.LIST:
            self._fill(made := self.zeroed(kind), node.children, node)
            return _movable(made, node)
        callee = node.referenced
        if callee is None and [each.type.key for each in node.children] == [kind.key]:
            return self.value(node.children[0])  # A copy that may be left out names no constructor.
        if callee is None or callee.kind != Kind.CONSTRUCTOR:
            return super()._evaluate(node)
        if is_as_defaulted(callee) and node.arguments:
            return self.value(node.arguments[0])
        self._construct_in(made := self.zeroed(kind), callee, node, has_arguments=True)
        return _movable(made, node)

    def _fill(self, made: Bundle, items: Sequence[Node], node: Node) -> None:
        """libclang shows braces as they are written: without conversions, and without those that are implied."""
        first = made.parts[0] if len(made.parts) == 1 else None
        if made.kind.is_record and self.unit.bases_of(made.kind) and items:
            raise Unliftable(node, "this initialiser")
        if isinstance(first, Bundle) and items and items[0].type.key != first.kind.key:
            self._fill(first, items, node)
            return
        if len(items) > len(made.parts):
            raise Unliftable(node, "this initialiser")
        fields = self.unit.fields_of(made.kind) if made.kind.is_record else []
        for index, part in enumerate(made.parts):
            if index < len(items):
                self._set(part, items[index])
            else:
                self._set_default(made, part, fields[index] if fields else None, node)

    def _set(self, part: Place, initial: Node) -> None:
        if isinstance(part, Bundle) and part.kind.is_array and initial.kind == Kind.LIST:
            self._fill(part, initial.children, initial)
        elif initial.type.is_void:
            raise Unliftable(initial, "this initialiser")
        elif not _is_empty_parentheses(initial, part.kind):
            self.write(part, self.value(initial), initial)

    def _set_default(self, whole: Bundle, part: Place, field: Node | None, node: Node) -> None:
        if field is not None and (initial := _default_of(field)) is not None:
            with self.within(Frame(self.frame.function, self.frame.depth + 1, whole)):
                self._set(part, initial)
        elif isinstance(part, Bundle) and part.kind.is_array:
            self._fill(part, [], node)
        elif isinstance(part, Bundle) and part.kind.is_record and not part.kind.is_plain_data:
            made = [each for each in self.unit.methods_of(part.kind) if each.kind == Kind.CONSTRUCTOR]
            usual = [each for each in made if clang.CXXConstructor_isDefaultConstructor(each.cursor)]
            if len(usual) != 1:
                raise Unliftable(node, f"a member of type `{part.kind.spelling}`")
            self._construct_in(part, usual[0], node, has_arguments=False)

    def _construct_in(self, made: Bundle, constructor: Node, node: Node, has_arguments: bool) -> None:
        if clang.CXXMethod_isDefaulted(constructor.cursor):
            self._fill(made, [], node)
            return
        function = self.body_for(constructor, node)
        frame = Frame(function, self.frame.depth + 1, made)
        pairs = self.pairs(node, function) if has_arguments else [(p, p.initializer) for p in function.arguments]
        for parameter, argument in pairs:
            frame.bindings[parameter] = self.bound(parameter, argument)
        written = {
            name.referenced if name.kind == Kind.MEMBER_REFERENCE else None: initial
            for name, initial in pairwise(function.all_children)
            if initial.is_expression
        }
        with self.within(frame):
            if None in written:  # It hands the work to another constructor.
                self.write(made, self.value(written[None]), node)
            for field, part in zip(self.unit.fields_of(made.kind), made.parts, strict=True):
                if field in written:
                    self._set(part, written[field])
                elif None not in written:
                    self._set_default(made, part, field, node)
            assert function.body is not None
            self.run(function.body.children, function)


def _movable(made: Bundle, node: Node) -> Bundle:
    """It is built in one place and then copied to its own, which a pointer to itself would show."""
    for value in (each.value for each in made.scalars if isinstance(each, Register)):
        target = value.target if isinstance(value, AddressOf) else value.start if isinstance(value, Pointer) else None
        if isinstance(target, Bundle | Register):
            raise Unliftable(node, "an object that may point at itself")
    return made


def _default_of(field: Node) -> Node | None:
    """The expressions of a field may also be extents, and those in its type."""
    name = file_and_offset(clang.getCursorLocation(field.cursor))[1]
    for each in (each for each in reversed(field.children) if each.is_expression):
        start = file_and_offset(clang.getCursorLocation(each.cursor))[1]
        if start == name:
            raise Unliftable(field, "a member that a macro declares")
        is_extent = field.type.is_array and each.type.is_number
        return each if start > name and not is_extent else None
    return None


def _is_empty_parentheses(initial: Node, kind: CType) -> bool:
    """As in `x()`, which leaves a zero."""
    is_empty = initial.kind == Kind.OTHER_EXPRESSION and not initial.children and initial.type.key == kind.key
    return is_empty and kind.is_plain_data and (kind.scalar is None or initial.constant == 0)
