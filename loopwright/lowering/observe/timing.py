"""Marks where each nest begins and ends, for the sampler of `runtime/profile.py`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.extents import constant_trips
from loopwright.dialects import prog
from loopwright.support.sites import site_name

_FLAGS = ("infallible",)


@dataclass(frozen=True)
class TimeNestsPass(ModulePass):
    """Under `--profile`, tells the runtime which nest is running. It follows the scheduler, which so decides as usual.

    for i { S }  ->  { outer = enter("file:line"); defer leave(outer); for i { S } }
    """

    name = "time-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).profile:
            for number, loop in enumerate(list(_nests_in(op))):
                _mark(loop, op, f"profile.site.{number}")


def _loops_in(op: Operation) -> Iterator[prog.LoopOp | prog.WhileOp]:
    """The outermost ones."""
    for each in (each for region in op.regions for each in region.block.ops if not each.results):
        if isinstance(each, prog.LoopOp | prog.WhileOp):
            yield each
        elif not isinstance(each, prog.StatementOp):
            yield from _loops_in(each)


def _nests_in(op: Operation) -> Iterator[Operation]:
    for loop in _loops_in(op):
        if not _is_trivial(loop):
            yield loop
            yield from _nests_in(loop) if _holds_nests(loop) else ()


def _is_shared(loop: Operation) -> bool:
    return isinstance(loop, prog.LoopOp) and (loop.has("parallel") or loop.has("grid"))


def _is_trivial(loop: Operation) -> bool:
    is_short = isinstance(loop, prog.LoopOp) and (constant_trips(loop)[1] or 2 * SHORT_LOOP) <= SHORT_LOOP
    return is_short and all(map(_is_trivial, _loops_in(loop)))


def _holds_nests(loop: Operation) -> bool:
    """Whether it is like a loop over time, whose parts have their own times."""
    if _is_shared(loop) or (isinstance(loop, prog.LoopOp) and loop.width is not None):
        return False
    large = [each for each in _loops_in(loop) if _is_shared(each) or any(_loops_in(each))]
    is_whole = isinstance(loop, prog.LoopOp) and loop.has("transformed")
    is_opaque = not is_whole and any(isinstance(each, prog.CallOp) for each in prog.walk(loop))
    return is_opaque or len({each.location for each in large}) > 1


def _mark(loop: Operation, module: ModuleOp, symbol: str) -> None:
    if (position := prog.position_of(loop)) is None:
        return
    name, builder = site_name(position).encode(), prog.Builder.before(loop)
    prog.Builder(module.body.block, loop.location).add(
        prog.GlobalOp(symbol, len(name) + 1, name, ["constant", "private"])
    )
    with builder.scope():
        site = builder.variable("site", prog.character(len(name)), storage=prog.Storage.GLOBAL, symbol=symbol)
        outer = builder.temporary(
            "outer", lambda: builder.call("lw_profile_enter", site, result=i64, flags=_FLAGS).results[0]
        )
        with builder.inside(builder.add(prog.DeferOp()).body), builder.statement():
            builder.call("lw_profile_leave", outer, flags=_FLAGS)
        builder.move(loop)
