"""A layer of the lifter, for native code: the library's ways to fill, copy and search an array, as plain loops."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.checks import require_order
from loopwright.frontends.cxx.lifting.loops import Index
from loopwright.frontends.cxx.lifting.memory import is_same_start
from loopwright.frontends.cxx.lifting.objects import Cell, Meaning, Place, Pointer, Unliftable, Value
from loopwright.frontends.cxx.lifting.walking import WalkingLifter
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node

_OPERATIONS = {
    **dict.fromkeys(["memset", "memcpy", "fill", "fill_n", "copy", "copy_n"], 3),
    **{"vector::operator=": 2, "vector::assign": 2, "array::fill": 1},
}
"""With the numbers of their arguments."""


def is_array_operation(call: Node) -> bool:
    name = library.library_name(call.referenced) if call.referenced is not None else None
    return _OPERATIONS.get(name or "") == len(call.arguments)


class AlgorithmLifter(WalkingLifter):
    def array_operation(self, call: Node) -> None:
        assert call.referenced is not None
        name, first, last = library.library_name(call.referenced), call.arguments[0], call.arguments[-1]
        if call in self.lessons.unstable:
            raise self._obstacle(call)
        if name in ("memset", "memcpy"):
            self._on_bytes(call, name == "memcpy")
        elif call.referenced.is_method:
            self._on_container(call, call.referenced)
        else:
            is_counted = name in ("fill_n", "copy_n")
            count = partial(self._exact_count, call.arguments[1]) if is_counted else partial(self._between, call)
            if name in ("fill", "fill_n"):
                self._assign(call, count, partial(self._start, first), partial(self.value, last))
            else:
                self._assign(call, count, partial(self._start, last), partial(self._start, first), is_copy=True)

    def extreme_element(self, call: Node) -> None:
        """`*std::max_element(first, last)`."""
        user = next(each for each in call.ancestors() if not each.is_implicit)
        is_followed = user.is_unary("*") or (user.kind == Kind.CALL and user.spelling == "operator*")
        if not is_followed or len(call.arguments) != 2 or user.type.scalar is None or not user.type.is_number:
            raise self._obstacle(call)
        if call in self.lessons.unstable:
            raise self._obstacle(call)
        first = partial(self._start, call.arguments[0])
        best = Cell(self.builder.variable("extreme", user.type.content), user.type)
        with self.builder.statement():
            self.write(best, self.read(self.dereference(first(), call), call), call)

        def turn(index: Index) -> None:
            with self.defining(call):
                start = first()
            with self.builder.statement():
                pair = [
                    self.number(self.read(each, call), user.type.content, call)
                    for each in (best, self._at(start, index, call))
                ]
                self.write(best, self.numbers.extreme(call.spelling[:3], *pair), call)

        self.repeat(call, call, partial(self._between, call), turn)
        self.frame.bindings[user] = best

    def _on_bytes(self, call: Node, is_copy: bool) -> None:
        target, source, size = _uncast(call.arguments[0]), _uncast(call.arguments[1]), call.arguments[2]
        if not (target.type.is_pointer or target.type.is_array):
            raise self._obstacle(call)
        element, factors = target.type.inner, _factors(size)
        each_size = element.size if element.levels[-1].is_number else None
        whole = next(
            (
                k
                for k in factors
                if k.kind in (Kind.SIZEOF, Kind.INTEGER) and each_size and (k.constant or 0.5) % each_size == 0
            ),
            None,
        )
        is_zero = source.bare.kind == Kind.INTEGER and not source.constant
        if whole is None or not (_shape(source.type.inner) == _shape(element) if is_copy else is_zero):
            raise self._obstacle(call)

        def count() -> SSAValue:
            lengths = [self._exact_count(each) for each in factors if each is not whole]
            if (times := int(whole.constant or 0) // (each_size or 1)) != 1 or not lengths:
                lengths.append(self.builder.constant(times))
            return reduce(partial(self.numbers.apply, "mul"), lengths)

        value = partial(self._start, source) if is_copy else partial(self.builder.constant, 0)
        self._assign(call, count, partial(self._start, target), value, is_copy)

    def _on_container(self, call: Node, method: Node) -> None:
        """Provided that a vector keeps its size."""
        given, own = call.arguments[-1], partial(self.receiver, call, method)
        is_copy = method.spelling == "operator="
        if method.scope is None or not self.is_container(method.scope.type) or method.arguments[-1].type.is_moved:
            raise self._obstacle(call)
        if given.type.key != method.scope.type.key if is_copy else not method.arguments[-1].type.is_reference:
            raise self._obstacle(call)

        def count() -> SSAValue:
            length = self.length_of(own(), call)
            if method.spelling != "fill":
                wanted = self.length_of(self.evaluate(given), call) if is_copy else self._exact_count(call.arguments[0])
                if not require_order(self, length, wanted, 0) or not require_order(self, wanted, length, 0):
                    raise self._obstacle(call)
            return length

        value = (lambda: self.elements_of(self.evaluate(given), call)) if is_copy else partial(self.value, given)
        self._assign(call, count, lambda: self.elements_of(own(), call), value, is_copy)

    def _assign(
        self,
        call: Node,
        count: Callable[[], SSAValue],
        target: Callable[[], Pointer],
        source: Callable[[], Value],
        is_copy: bool = False,
    ) -> None:
        """`source` is where a copy starts, or else the value for all."""

        def checked_count() -> SSAValue:
            stores, length = self.stores, count()
            if self.stores != stores:
                raise self._obstacle(call)
            return length

        def turn(index: Index) -> None:
            with self.defining(call):
                start, given = target(), source()
            kind = start.pointee.levels[-1]
            if not (kind.is_number or (self.is_bundle(kind) and self.assigns_plainly(kind))):
                raise self._obstacle(call)
            # The library would move elements that overlap, although it need not.
            if is_copy and isinstance(given, Pointer) and is_same_start(start.start, given.start):
                raise self._obstacle(call)
            value = partial(self._at, given, index, call) if is_copy else partial(self.copied, given)
            self._set_all(call, start.pointee, partial(self._at, start, index, call), value, is_copy)

        self.repeat(call, call, checked_count, turn)

    def _set_all(
        self, call: Node, kind: CType, place: Callable[[], Place], value: Callable[[], Meaning], is_copy: bool
    ) -> None:
        if not kind.is_array:
            with self.builder.statement():
                self.write(place(), self.read(value(), call), call)
            return

        def inside(row: Callable[[], Meaning], index: Index) -> Place:
            return self.dereference(self.advanced(self.read(row(), call), index(), call), call)

        def turn(index: Index) -> None:
            self._set_all(
                call,
                kind.inner,
                partial(inside, place, index),
                partial(inside, value, index) if is_copy else value,
                is_copy,
            )

        self.repeat(call, call, partial(self.extent, kind, self.builder, call), turn)

    def _at(self, start: Value, index: Index, call: Node) -> Place:
        return self.follow(self.advanced(self.read(self.copied(start), call), index(), call), call)

    def _start(self, iterator: Node) -> Pointer:
        if (pointer := self.pointer_in(iterator)) is None:
            raise Unliftable(iterator, "this iterator")
        return pointer

    def _between(self, call: Node) -> SSAValue:
        return self.distance(self._start(call.arguments[0]), self._start(call.arguments[1]), call)

    def _exact_count(self, count: Node) -> SSAValue:
        length = self.widening.exact(self.scalar(count)) if not count.type.is_real else None
        if length is None:
            raise Unliftable(count, "a length that might wrap around")
        return length

    @staticmethod
    def _obstacle(call: Node) -> Unliftable:
        return Unliftable(call, f"a call of `{call.spelling}`")


def _uncast(node: Node) -> Node:
    """As far as the pointer to which `void *` is a conversion."""
    while (node.is_implicit or node.kind in (Kind.PARENTHESES, *CASTS)) and not node.children[-1].type.is_array:
        if node.type.is_pointer and not node.type.inner.is_void:
            break
        node = node.children[-1]
    return node


def _factors(size: Node) -> list[Node]:
    """Of a product that does not wrap."""
    product = size.bare
    if product.is_binary("*") and (product.type.size == prog.WORD or not prog.is_unsigned(product.type.content)):
        return [factor for each in product.children for factor in _factors(each)]
    return [product]


def _shape(kind: CType) -> list[int | None]:
    return [*(each.count for each in kind.levels[:-1]), kind.levels[-1].key]
