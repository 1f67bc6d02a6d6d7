"""Private copies of variables."""

from __future__ import annotations

from xdsl.ir import SSAValue

from loopwright.dialects import prog


def bounds_like(builder: prog.Builder, variable: SSAValue) -> prog.Values | None:
    """The bounds for another variable of this one's shape."""
    content = prog.content_of(variable)
    rank, element = prog.rank_of(content), prog.element_of(content)
    has_length = isinstance(element, prog.CharacterType) and element.length is None

    def bounds() -> list[SSAValue]:
        ends = (prog.Inquiry.LOWER, prog.Inquiry.UPPER)
        values = [builder.inquire(end, variable, dimension) for dimension in range(rank) for end in ends]
        return [*values, builder.inquire(prog.Inquiry.ELEMENT_SIZE, variable)] if has_length else values

    return bounds if rank or has_length else None
