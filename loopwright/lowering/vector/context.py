"""What the parts of the vectoriser share while they build one loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import IntegerType, VectorType, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.vector.shapes import Shapes


@dataclass
class Lockstep:
    """What all statements of one copy of the vector loop share."""

    builder: prog.Builder
    shapes: Shapes
    width: int
    has_cheap_masks: bool
    index: SSAValue
    """The `i64` variable that holds the first lane's counter."""
    is_dense: Callable[[SSAValue], bool]
    """Whether an array's first stride is its element's size."""
    renamed: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """The new variable for each old one; it holds vectors if the old one's lanes differ."""
    first_lanes: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For a variable with a constant stride, an `i64` variable with its first lane."""
    counters: dict[Operation, SSAValue] = field(default_factory=dict)
    held: dict[Operation, SSAValue] = field(default_factory=dict)
    """For a load or store in a window or a blend, the variable that stands for its memory."""
    changed: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For some of those variables, one with the lanes that have stored to it."""
    handed: dict[Operation, SSAValue] = field(default_factory=dict)
    """The same as `held`, for what lanes hand on to each other."""
    owns_idle_lanes: bool = False
    """Whether a store may write back what the lanes that are off hold, and should, since its mask costs more."""

    def variable_for(self, access: Operation) -> SSAValue | None:
        return self.handed.get(access) or self.held.get(access)

    def vector_of(self, kind: Attribute) -> VectorType[Attribute]:
        return prog.vector(stored_as(kind), self.width)

    def lanes(self, function: str, *values: SSAValue, kind: Attribute) -> SSAValue:
        return self.builder.value(prog.LanesOp(function, values, kind))

    def broadcast(self, value: SSAValue) -> SSAValue:
        stored = stored_as(value.type)
        scalar = value if stored == value.type else self.builder.convert(self.builder.convert(value, i1), stored)
        return self.lanes("broadcast", scalar, kind=self.vector_of(stored))

    def numbered(self, step: int, kind: Attribute = i64) -> SSAValue:
        """0, step, 2 * step and so on."""
        iota = self.lanes("iota", kind=self.vector_of(kind))
        return iota if step == 1 else self.builder.apply("mul", iota, step)

    def shuffle(self, one: SSAValue, other: SSAValue, order: Sequence[int]) -> SSAValue:
        assert isinstance(one.type, VectorType)
        if list(order) == list(range(one.type.element_count())):
            return one
        kind = VectorType(one.type.element_type, [len(order)])
        return self.builder.value(prog.LanesOp("shuffle", [one, other], kind, order))

    def any_of(self, mask: SSAValue) -> SSAValue:
        return self.lanes("reduce_or", mask, kind=i1)

    def both(self, mask: SSAValue | None, condition: SSAValue) -> SSAValue:
        # A lane that is off may hold poison, which `and` would pass on.
        return condition if mask is None else self.builder.apply("select", mask, condition, 0)


def stored_as(kind: Attribute) -> Attribute:
    return IntegerType(8 * kind.size.data) if isinstance(kind, prog.LogicalType) else kind
