"""A layer of the lifter: range-`for` over arrays, containers, lists in braces, and classes that begin and end."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext

from xdsl.ir import SSAValue

from loopwright.frontends.cxx.lifting.loops import Index, LoopLifter
from loopwright.frontends.cxx.lifting.objects import Bundle, Frame, Meaning, Place, Pointer, Unliftable
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import Kind, Node


class RangeLifter(LoopLifter):
    def for_loop(self, node: Node) -> None:
        if node.kind != Kind.RANGE_FOR:
            super().for_loop(node)
            return
        if len(node.children) != 3 or not (node.children[0].kind == Kind.VARIABLE or node.children[0].bindings):
            raise Unliftable(node, "this form of `for`")
        variable, over, _ = node.children
        if node in self.lessons.unstable:
            raise Unliftable(node, "a loop whose body may change what it goes through")
        listed = _list_in(over) if not self.rules.keeps_text else None
        with self.builder.scope() if listed else nullcontext():
            if listed:
                row = self.local(variable, listed.type)
                self.initialise(row, listed, is_fixed=True)
            self._range_loop(node, (lambda: row) if listed else lambda: self.evaluate(over))

    def _range_loop(self, node: Node, whole: Callable[[], Meaning]) -> None:
        variable, over, body = node.children

        def turn(index: Index) -> None:
            def element() -> Place:
                reach = self.dereference if over.type.is_array or self.is_container(over.type) else self.follow
                return reach(self.advanced(self._first(whole(), node), index(), over), over)

            with self.defining(node):
                self._first(whole(), node)
            self._bind_element(variable.declared, element)
            self.unpack(variable.declared)
            self.body(body)

        self.repeat(node, (variable.bindings or [variable])[0], lambda: self._count(whole(), node), turn)

    def _first(self, whole: Meaning, loop: Node) -> Pointer:
        over = loop.children[1]
        if self.is_container(over.type):
            return self.elements_of(whole, over)
        first = self.read(whole, over) if _is_array(whole) else self._end_of(whole, "begin", loop)
        assert isinstance(first, Pointer)
        return first

    def _count(self, whole: Meaning, loop: Node) -> SSAValue:
        over = loop.children[1]
        if self.is_container(over.type):
            return self.length_of(whole, over)
        if isinstance(whole, Place) and _is_array(whole):
            return self.builder.constant(whole.kind.count or 0)
        return self.distance(self._end_of(whole, "begin", loop), self._end_of(whole, "end", loop), over)

    def _end_of(self, whole: Meaning, name: str, loop: Node) -> Pointer:
        """Calls `begin` or `end` of a class."""
        over = loop.children[1]
        methods = self.unit.methods_of(over.type) if over.type.is_record and not self.rules.keeps_text else []
        found = [each for each in methods if each.spelling == name]
        if len(found) == 2:
            found = [each for each in found if bool(clang.CXXMethod_isConst(each.cursor)) == over.type.is_const]
        if len(found) == 1 and found[0].is_method and not found[0].arguments and isinstance(whole, Place):
            function = self.body_for(found[0], over)
            assert function.body is not None
            with self.within(Frame(function, self.frame.depth + 1, whole)):
                end = self.read(self.run(function.body.children, function), over)
            end = self.read(end.parts[0], over) if isinstance(end, Bundle) and self.is_iterator(end.kind) else end
            if isinstance(end, Pointer):
                return end
        raise Unliftable(loop, f"a loop over a `{over.type.spelling}`")

    def _bind_element(self, declaration: Node, element: Callable[[], Place]) -> None:
        kind = declaration.type
        if not kind.is_reference:
            self.frame.bindings[declaration] = place = self.local(declaration, kind)
            with self.builder.statement():
                self.write(place, self.read(element(), declaration), declaration)
        elif declaration in self.lessons.unstable:
            raise Unliftable(declaration, f"the reference `{declaration.spelling}`")
        else:
            self.alias(declaration, lambda: _of_type(element(), declaration), self.frame)


def _is_array(whole: Meaning) -> bool:
    return isinstance(whole, Place) and whole.kind.is_array and bool(whole.kind.count)


def _list_in(over: Node) -> Node | None:
    """The braces of `for (int step : {-1, 0, 1})`."""
    listed = over.bare
    is_list = listed.kind == Kind.LIST and listed.type.is_array and over.type.is_record
    return listed if is_list and listed.type.inner.is_number else None


def _of_type(element: Place, reference: Node) -> Place:
    kinds = element.kind.levels, reference.type.inner.levels
    if [each.count for each in kinds[0]] != [each.count for each in kinds[1]] or kinds[0][-1].key != kinds[1][-1].key:
        raise Unliftable(reference, "a reference to a converted element")
    return element
