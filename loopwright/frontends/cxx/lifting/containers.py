"""A layer of the lifter: `std::vector` and `std::array`."""

from __future__ import annotations

from functools import cached_property

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.checks import require_order
from loopwright.frontends.cxx.lifting.complex_numbers import ComplexLifter
from loopwright.frontends.cxx.lifting.memory import ELEMENTS
from loopwright.frontends.cxx.lifting.objects import Bundle, Cell, Meaning, Outside, Pointer, Register, Row, Unliftable
from loopwright.frontends.cxx.lifting.ranges import copy_unspelled, counting_loop
from loopwright.frontends.cxx.lifting.swaps import Swaps
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.tree import Kind, Node

_VECTOR_SIZE = 3 * prog.WORD
_IS_RAGGED = (
    "({{ bool loopwright_differs = false; for (unsigned long loopwright_row = 1; loopwright_row < {0}.size(); "
    "loopwright_row++) loopwright_differs |= {0}[loopwright_row].size() != {0}[0].size(); loopwright_differs; }})"
)
_ITERATOR = "__gnu_cxx::__normal_iterator"


class ContainerLifter(ComplexLifter):
    @cached_property
    def swaps(self) -> Swaps:
        return Swaps(self)

    def receiver(self, call: Node, method: Node) -> Meaning:
        arguments = call.arguments
        if len(arguments) > len(method.arguments) and method.scope is not None:
            return self.base_class(self.evaluate(arguments[0]), method.scope.type, call)
        member = call.children[0].bare if call.children else call
        if member.kind != Kind.MEMBER:
            raise Unliftable(call, f"a call of `{call.spelling}`")
        return self.object_of(member)

    def container_call(self, node: Node, callee: Node) -> Meaning | None:
        """Containers are known by name, so that the output does not depend on how the library writes them."""
        if not callee.is_method or callee.scope is None or not self.is_container(callee.scope.type):
            return None
        if callee.spelling == "operator[]":
            elements = self.elements_of(self.receiver(node, callee), node)
            return self.dereference(self.advanced(elements, self.index(node.arguments[-1]), node), node)
        if callee.spelling == "swap" and callee.scope.spelling == "vector":
            return self.swaps.lift(self.receiver(node, callee), self.evaluate(node.arguments[0]), node)
        if callee.spelling == "data":
            return self.elements_of(self.receiver(node, callee), node)
        if callee.spelling == "size":
            length = self.numbers.convert(self.length_of(self.receiver(node, callee), node), node.type.content)
            if isinstance(length.owner, prog.ApplyOp):
                length.owner.add_flags("exact")
            return length
        is_known = callee.spelling in ("at", "empty", "front", "back", "begin", "end", "cbegin", "cend")
        if is_known and not self.rules.keeps_text:
            return self._container_part(callee.spelling, self.receiver(node, callee), node)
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

    def is_iterator(self, kind: CType) -> bool:
        """Whether it is a class around a pointer, which is all that it does."""
        return self.is_bundle(kind) and kind.is_record and self.unit.record_of(kind).qualified_name == _ITERATOR

    def pointer_in(self, node: Node) -> Pointer | None:
        """The value of a pointer or an iterator, if that is in an array."""
        value = self.value(node)
        if isinstance(value, Bundle) and self.is_iterator(value.kind):
            value = self.read(value.parts[0], node)
        return value if isinstance(value, Pointer) else None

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
        if isinstance(meaning, Row):
            return Pointer(meaning, meaning.kind.template_argument(0))
        if isinstance(meaning, Bundle) and isinstance(inline := meaning.parts[0], Bundle):
            return Pointer(inline, inline.kind.inner)
        container, element, count = self._container(meaning, node)
        # A copy of the whole goes through the member, and the loop core must see that both reach the same elements.
        if count is not None and self.is_bundle(container.kind):
            first = self.read(self.parts_of(container, node)[0], node)
            assert isinstance(first, Pointer)
            return first
        if isinstance(container, Outside) and container.key in self.lessons.swapped:
            return Pointer(self.builder.load(self.swaps.handle_of(container)), element)
        if isinstance(container, Outside):
            return Pointer(Row(self.interface.elements(container, element, count is not None), (), element), element)
        if count is None:
            return Pointer(self._vector_end(container, ELEMENTS, 0), element)
        content = prog.array(
            [*(level.count for level in reversed(element.levels[:-1])), count], element.levels[-1].content
        )
        elements = prog.ComponentOp(container.place, ELEMENTS, 0, content, [0] * content.rank)
        return Pointer(Row(self.builder.value(elements), (), element), element)

    def length_of(self, meaning: Meaning, node: Node) -> SSAValue:
        if isinstance(meaning, Bundle):
            return self.builder.constant(meaning.parts[0].kind.count or 0)
        if isinstance(meaning, Row) and isinstance(variable := meaning.base.owner, prog.VariableOp):
            return self.numbers.apply("add", copy_unspelled(self.builder, variable.bound_values[-1]), 1)
        container, element, count = self._container(meaning, node)
        if count is not None:
            return self.builder.constant(count)
        if isinstance(container, Outside):
            return self.builder.load(self.interface.length(container, element))
        if element.is_real and (common := self._common_length(container)) is not None:
            return common
        ends = [self._vector_end(container, "", prog.WORD), self._vector_end(container, ELEMENTS, 0)]
        size = self.numbers.apply("sub", *(self.numbers.convert(each, i64) for each in ends))
        return self.numbers.apply("max", self.numbers.apply("div", size, self.size_of(element, node)), 0)

    def _common_length(self, row: Cell) -> SSAValue | None:
        """Takes a vector of vectors, whose rows a loop goes through, for a rectangle."""
        element = row.place.owner
        if not self.rules.may_guess or not isinstance(element, prog.ElementOp) or len(element.subscripts) != 1:
            return None
        argument, subscript = self.interface.arguments.get(element.base), element.subscripts[0].owner
        while isinstance(subscript, prog.ApplyOp) and subscript.function.data == "convert":
            subscript = subscript.operands[0].owner
        if argument is None or not isinstance(subscript, prog.LoadOp) or counting_loop(subscript) is None:
            return None
        rows, name = argument.outside, argument.outside.text
        if name is None or rows.key not in self.interface.vectors:
            return None
        is_ragged = self.interface.derived(rows, _IS_RAGGED.format(name), True, f"{name} is ragged")
        if not self.ranges.require(-self.ranges.polynomial(self.builder.load(is_ragged))):
            return None
        first = f"({name}.empty() ? 0 : {name}[0].size())"
        return self.builder.load(self.interface.derived(rows, first, True, f"{name}[0].size()"))

    def _vector_end(self, vector: Cell, name: str, offset: int) -> SSAValue:
        """Every standard library begins a vector with the addresses of its two ends."""
        return self.builder.load(self.builder.value(prog.ComponentOp(vector.place, name, offset, prog.ADDRESS)))
