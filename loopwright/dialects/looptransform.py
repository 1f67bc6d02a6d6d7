"""Requests to transform loops. Each stands among the statements, where its directive stood.

`loops` names the loops that a request acts on, outermost first: by `prog.loop`'s `names`, by a counter's spelling, or
by the `ids` of another request in the procedure. The name `..` stands for the loops between its neighbours. Without
`loops` a request takes the next loop and as many inside it as it needs, or the result of the request that follows it.

Requests above their nest apply from the bottom up, and then those below it from the top down. One whose names do not
exist yet waits for them. `ids` name the loops that result, in the order each op gives; an empty one names nothing.

Flags of every request: `assume_safety` (the user vouches for what cannot be proved), and `hint` (dropped, not refused,
if it cannot be followed).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import NoTerminator

from loopwright.dialects.base import NumbersAttr, Op, WordsAttr, dialect_of, numbers, words

CHAIN = ".."
FILL = -1
"""Among the `counts` of a split: the piece that takes the remaining iterations."""


class _Marker(Op):
    def declared_effects(self) -> Iterator[tuple[str, SSAValue | None]]:
        yield from ()


class RequestOp(_Marker):
    """Built as in `TileOp(["i", "j"], ids=..., flags=..., sizes=[32, 8])`."""

    loops = opt_prop_def(WordsAttr)
    ids = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(
        self,
        loops: Iterable[str] = (),
        ids: Iterable[str] = (),
        flags: Iterable[str] = (),
        operands: Sequence[SSAValue] = (),
        **clauses: int | str | Sequence[int] | Sequence[str] | None,
    ) -> None:
        regions = len(self.get_irdl_definition().regions)
        self.build_from(operands, None, regions, loops=words(loops), ids=words(ids), flags=words(flags))
        for key, value in clauses.items():
            if value is None or isinstance(value, int | str):
                self.set(**{key: value})
            elif all(isinstance(each, str) for each in value):
                self.set(**{key: words(map(str, value))})
            else:
                self.set(**{key: numbers(map(int, value))})

    @property
    def verb(self) -> str:
        return self.name.partition(".")[2]


@irdl_op_definition
class SectionOp(_Marker):
    """Names the next statement, for `distribute`."""

    name = "looptransform.section"
    HEADLINE: ClassVar = "section"
    section = prop_def(StringAttr)

    def __init__(self, section: str) -> None:
        self.build_from(section=section)


@irdl_op_definition
class NameOp(RequestOp):
    """Only gives `ids` to a loop: the next one, or the first that the next request leaves."""

    name = "looptransform.name"


@irdl_op_definition
class TileOp(RequestOp):
    """n loops become n loops over tiles, around n loops within a tile; `ids` name them in that order.

    Under the flag `peel`, full tiles get a copy of their own.
    """

    name = "looptransform.tile"
    sizes = opt_prop_def(NumbersAttr)


@irdl_op_definition
class SlantOp(RequestOp):
    """Cuts a loop over time, and the grid that its body sweeps, into tiles that lean with time.

    Family k of cuts is `sizes[k]` apart in `slopes[k] * time + signs[k] * position + offset`. A statement's position
    is its element's subscript `axes[k]`, counted from the slowest. `offsets` has one for each family and each part of
    the body, in that order. `ids` name the loops over tiles; inside a tile everything keeps its order.
    """

    name = "looptransform.slant"
    sizes = opt_prop_def(NumbersAttr)
    slopes = opt_prop_def(NumbersAttr)
    axes = opt_prop_def(NumbersAttr)
    signs = opt_prop_def(NumbersAttr)
    offsets = opt_prop_def(NumbersAttr)


@irdl_op_definition
class StripeOp(RequestOp):
    """n loops become n loops over `sizes` offsets, around n loops with those strides; `ids` name them in that order."""

    name = "looptransform.stripe"
    sizes = opt_prop_def(NumbersAttr)


@irdl_op_definition
class InterchangeOp(RequestOp):
    """Puts nested loops in the order of `permutation` (names) or `depths` (old depths from 1); else swaps two.

    `ids` are in the new order.
    """

    name = "looptransform.interchange"
    permutation = opt_prop_def(WordsAttr)
    depths = opt_prop_def(NumbersAttr)


@irdl_op_definition
class ReverseOp(RequestOp):
    """The same iterations, last first."""

    name = "looptransform.reverse"


@irdl_op_definition
class SkewOp(RequestOp):
    """Adds `factor` (or 1) times the outer loop's position to the inner one's, which `ids` names."""

    name = "looptransform.skew"
    factor = opt_prop_def(IntAttr)


@irdl_op_definition
class ShiftOp(RequestOp):
    """Delays part k of a loop's body by `offsets[k]` iterations. With one offset, all of the body."""

    name = "looptransform.shift"
    offsets = opt_prop_def(NumbersAttr)


@irdl_op_definition
class DistributeOp(RequestOp):
    """One copy of the loops for each part of the innermost one's body; `ids` name the outermost loop of each copy.

    A part starts at each of `sections` (sections or inner loops), or after each `split_at` statements; with neither,
    at every statement. Under the flag `by_node`, blocks and affine `if`s count as the statements in them.
    With `copies`, the k-th simple statement at any depth goes to copy number `copies[k]`.
    """

    name = "looptransform.distribute"
    sections = opt_prop_def(WordsAttr)
    split_at = opt_prop_def(NumbersAttr)
    copies = opt_prop_def(NumbersAttr)


@irdl_op_definition
class FuseOp(RequestOp):
    """Joins adjacent loops, `depth` levels deep (or 1), pairing iterations by number; the names of all survive.

    Without `loops` it takes those in the next block, or the next loop and those that follow it: all, or `count` of
    them from number `first` on, counted from 1. Loop k is delayed by `offsets[k]` iterations.

    Flags: `by_value` pairs iterations with equal counters, and `across` moves statements that stand between the loops
    to after them.
    """

    name = "looptransform.fuse"
    depth = opt_prop_def(IntAttr)
    first = opt_prop_def(IntAttr)
    count = opt_prop_def(IntAttr)
    offsets = opt_prop_def(NumbersAttr)


@irdl_op_definition
class SeamOp(RequestOp):
    """Cuts a loop into blocks of `size` iterations, and runs all blocks twice.

    The first time, node k of the body skips the first `margins[k]` iterations of each block; the second time it runs
    only those. If dependences reach no further back than that, the blocks of each phase are independent.
    """

    name = "looptransform.seam"
    size = opt_prop_def(IntAttr)
    margins = opt_prop_def(NumbersAttr)


@irdl_op_definition
class SplitOp(RequestOp):
    """Cuts a loop into consecutive loops: where the counter reaches each value that `at` yields, or by `counts`."""

    name = "looptransform.split"
    counts = opt_prop_def(NumbersAttr)
    at = region_def("single_block")
    traits = traits_def(NoTerminator())


@irdl_op_definition
class UnrollOp(RequestOp):
    """`factor` copies of the body and a remainder; without a factor, straight-line code.

    Under the flag `jam` the copies go inside the inner loops. `ids` names the loop that remains.
    """

    name = "looptransform.unroll"
    factor = opt_prop_def(IntAttr)


@irdl_op_definition
class PackOp(RequestOp):
    """Before the first loop, copies what it touches of `array` to a dense buffer; afterwards back, if it is written.

    The buffer is laid out in loop order, as the isl map `layout` from subscripts says, or under the flag `plain` as
    the array is. With `reads`, only those reads of the array go to the buffer, counted from 0 in each statement; the
    buffer then holds the largest expression of each that needs nothing else but constants and invariant scalars.
    Flags: `heap`, and `repeat` (loop order may put an element in several places).
    """

    name = "looptransform.pack"
    array = operand_def()
    """The array's place, or the variable that holds its address."""
    layout = opt_prop_def(StringAttr)
    reads = opt_prop_def(NumbersAttr)


@irdl_op_definition
class VectorizeOp(RequestOp):
    """Runs `width` iterations of any loop in lockstep; without a width, as many as fill a vector register.

    With `relay`, for an innermost loop in native code, each lane gets what it needs of the one before it.
    """

    name = "looptransform.vectorize"
    width = opt_prop_def(IntAttr)


@irdl_op_definition
class ParallelizeOp(RequestOp):
    """Runs a loop's iterations on threads."""

    name = "looptransform.parallelize"


DIALECT = dialect_of("looptransform", globals())
