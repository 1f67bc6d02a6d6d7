"""Weighs the ways in which a vector loop may run the iterations that fill no whole vector."""

from __future__ import annotations

from functools import cached_property

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from loopwright.analysis.cost import calls_the_maths_library, cycles_of
from loopwright.analysis.effects import effects_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog
from loopwright.lowering.reductions import reductions_of
from loopwright.lowering.vector.shapes import Shapes
from loopwright.support.settings import Settings

TINY = 5
_MOST_SINGLE_LANES = 8
_CYCLES_OF_A_MASKED_END = 64
_CYCLES_THAT_HIDE_A_MASK = 16
"""Where masks are cheap, a body that costs this much is built once, masked, and needs no copy for the remainder."""


class Remainder:
    def __init__(self, shapes: Shapes, width: int, lasting: list[SSAValue], settings: Settings) -> None:
        """`lasting` are the variables that outlive an iteration."""
        self.shapes, self.loop, self.width, self.lasting = shapes, shapes.loop, width, lasting
        self.register, self.cheap_masks = settings.vector_bytes, settings.has_cheap_masks

    @cached_property
    def may_be_tiny(self) -> bool:
        """A few cheap iterations are quicker one by one. Library maths, which would round apart, is not cheap."""
        fewest, most = constant_trips(self.loop)
        is_open = fewest <= TINY and (most is None or most > self.width)
        is_cheap = cycles_of(self.loop.body) < _CYCLES_THAT_HIDE_A_MASK
        return is_open and is_cheap and effects_of(list(self.loop.bounds.ops)).is_pure

    @cached_property
    def may_end_exactly(self) -> bool:
        """Whether the last vector may just be narrower, which LLVM builds from smaller loads and stores."""
        is_plain = not self.lasting and not any(map(calls_the_maths_library, prog.walk(self.loop.body)))
        return is_plain and not self.cheap_masks and not self.is_scattered

    @cached_property
    def masked_width(self) -> int:
        """Where masks are dear, each register that a wide vector does not need is worth sparing."""
        has_loops = any(isinstance(op, prog.LoopOp | prog.WhileOp) for op in prog.statements_in(self.loop))
        return self.width if self.cheap_masks or self.lasting or has_loops else self.lanes_of_a_register

    @cached_property
    def ends_one_by_one(self) -> bool:
        """Before AVX-512, that beats masks on a scatter, on an element that is stored twice, or on a cheap body.

        Nothing may round otherwise in a scalar loop.
        """
        ops = list(prog.walk(self.loop.body))
        stored = [op.place for op in ops if isinstance(op, prog.StoreOp) and not self.shapes.private_root(op.place)]
        scatters = any(self.shapes.stride(each) not in (0, 1, -1) for each in stored)
        is_straight = all(isinstance(op, prog.StatementOp) for op in self.loop.body.ops)
        repeats = is_straight and len(set(map(structure_of, stored))) < len(stored)
        lanes = self.masked_width
        is_cheap = lanes <= _MOST_SINGLE_LANES and cycles_of(self.loop.body) * lanes <= _CYCLES_OF_A_MASKED_END
        is_exact = all(
            variable in reductions_of(self.loop) and isinstance(prog.content_of(variable), IntegerType)
            for variable in self.lasting
        )
        is_quicker = (scatters or repeats or is_cheap) and not self.cheap_masks
        return is_quicker and is_exact and not any(map(calls_the_maths_library, ops))

    @cached_property
    def lanes_of_a_register(self) -> int:
        sizes = [
            prog.size_of(prog.content_of(op.place)) or 1
            for op in prog.walk(self.loop.body)
            if isinstance(op, prog.ElementOp)
        ]
        return min(self.width, self.register // min(max(sizes, default=prog.WORD), prog.WORD))

    @cached_property
    def is_scattered(self) -> bool:
        """Whole vectors may then be transposed, which masked ones cannot."""
        elements = (op for op in prog.walk(self.loop.body) if isinstance(op, prog.ElementOp | prog.ComponentOp))
        return any(self.shapes.stride(op.place) is None for op in elements)

    @cached_property
    def is_as_quick_masked(self) -> bool:
        fewest, most = constant_trips(self.loop)
        if (fewest == most and fewest % self.width == 0) or self.is_scattered:
            return False
        return self.cheap_masks and cycles_of(self.loop.body) >= _CYCLES_THAT_HIDE_A_MASK
