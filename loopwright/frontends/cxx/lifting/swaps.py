"""For native code: `std::swap` of two vectors in a time loop, as the swap of two pointers that the scheduler knows.

The nest moves only a pointer for each vector. The vectors themselves change places once, when it has ended.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.checks import require_order
from loopwright.frontends.cxx.lifting.objects import Meaning, Outside, Unliftable
from loopwright.frontends.cxx.lifting.overlap import Test
from loopwright.frontends.cxx.syntax.tree import Node

if TYPE_CHECKING:
    from loopwright.frontends.cxx.lifting.containers import ContainerLifter

_WORDS = 3


class Swaps:
    def __init__(self, lifter: ContainerLifter) -> None:
        self.lifter, self.interface, self.vectors = lifter, lifter.interface, lifter.lessons.swapped
        self._handles: dict[object, SSAValue] = {}

    def handle_of(self, vector: Outside) -> SSAValue:
        if vector.key not in self._handles:
            name = prog.ascii_text(vector.name)
            self._handles[vector.key] = self.interface.declare(prog.VariableOp(name, prog.ADDRESS))
        return self._handles[vector.key]

    def lift(self, one: Meaning, other: Meaning, call: Node) -> SSAValue:
        lifter, builder = self.lifter, self.lifter.builder
        obstacle = Unliftable(call, "this swap of vectors")
        if not isinstance(one, Outside) or not isinstance(other, Outside) or lifter.rules.keeps_text:
            raise obstacle
        if not one.kind.template_argument(0).is_number:
            raise obstacle
        if not {one.key, other.key} <= self.vectors.keys():
            self.vectors.update({one.key: one, other.key: other})
            raise obstacle
        first, second = (lifter.length_of(each, call) for each in (one, other))
        if not require_order(lifter, first, second, gap=0) or not require_order(lifter, second, first, gap=0):
            raise obstacle
        handles = [self.handle_of(each) for each in (one, other)]
        for value, handle in zip([builder.load(each) for each in handles], reversed(handles), strict=True):
            builder.store(value, handle)
        lifter.stores += 1
        return builder.constant(0)

    def finish(self) -> list[Test]:
        """Gives tests that no swapped vector is in the nest under a second name."""
        if not self.vectors:
            return []
        with (builder := self.interface.at_top()).statement():
            for vector in self.vectors.values():
                builder.store(builder.load(self._word(builder, vector, 0)), self.handle_of(vector))
        self._hand_back(prog.Builder.at_end(self.interface.procedure.body))
        used = [each for key, each in self.interface.assumed.items() if key in self.interface.vectors]
        pairs = ((one, other) for one in self.vectors.values() for other in used if one.key != other.key)
        return [partial(self._differ, *pair) for pair in pairs]

    def _hand_back(self, builder: prog.Builder) -> None:
        """Each vector gets all the words of the one whose elements it now has."""
        builder.location = self.interface.procedure.location
        with builder.statement():
            places = [[self._word(builder, each, index) for index in range(_WORDS)] for each in self.vectors.values()]
            before = [list(map(builder.load, each)) for each in places]
            for vector, own, words in zip(self.vectors.values(), places, before, strict=True):
                held = builder.convert(builder.load(self.handle_of(vector)), i64)
                for other in before:
                    is_source = builder.apply("eq", held, builder.convert(other[0], i64))
                    words = [builder.apply("select", is_source, *pair) for pair in zip(other, words, strict=True)]
                for word, place in zip(words, own, strict=True):
                    builder.store(word, place)

    def _address(self, builder: prog.Builder, vector: Outside, more: int = 0) -> SSAValue:
        whole = self.interface.bytes_of(vector.root)
        self.interface.arguments[whole].variable.add_flags("may_overlap", "live_out")
        return builder.apply(
            "offset", builder.inquire(prog.Inquiry.ADDRESS, whole), builder.constant(vector.offset + more)
        )

    def _word(self, builder: prog.Builder, vector: Outside, index: int) -> SSAValue:
        return builder.value(prog.ViewOp(self._address(builder, vector, index * prog.WORD), prog.ADDRESS))

    def _differ(self, one: Outside, other: Outside, builder: prog.Builder) -> SSAValue:
        return builder.apply("ne", *(builder.convert(self._address(builder, each), i64) for each in (one, other)))
