"""Which loops of a parallel nest become the axes of a grid. Neighbours along x take neighbouring elements."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Effects, effects_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import root_of, variable_of
from loopwright.dialects import offload, prog
from loopwright.lowering.reductions import reductions_of

_WEIGHT_OF_A_LOOP = 4


def is_parallel(op: Operation) -> bool:
    return isinstance(op, prog.LoopOp) and (op.has("parallel") or op.has("grid"))


def is_outermost(loop: prog.LoopOp) -> bool:
    return is_parallel(loop) and not any(map(is_parallel, prog.ancestors(loop)))


def loops_in(root: Operation) -> list[prog.LoopOp]:
    return [op for op in (root, *prog.walk(root)) if isinstance(op, prog.LoopOp)]


@dataclass
class Grid:
    chain: list[prog.LoopOp]
    """Parallel loops, each around the next. Every thread runs what else lies between them."""
    axes: list[prog.LoopOp]
    """Those of them that are spread along x, y and z."""

    @classmethod
    def of(cls, loop: prog.LoopOp) -> Grid:
        chain = [loop]
        while prog.Sharing.LAST not in loop.sharings.values() and (inner := _next_in(chain[-1], chain)):
            chain.append(inner)
        lanes = max(reversed(chain), key=partial(_neighbours_along, loops_in(loop)))
        others = sorted((each for each in reversed(chain) if each is not lanes), key=_is_short)
        return cls(chain, [lanes, *sorted(others[: offload.AXES - 1], key=chain.index, reverse=True)])

    @property
    def privates(self) -> list[SSAValue]:
        """Those from outside the nest."""
        outer = self.chain[0]
        found = [each for loop in loops_in(outer) for each in (loop.counter, *_private_in(loop, self.chain))]
        return [each for each in dict.fromkeys(found) if not outer.is_ancestor(each.owner)]


def _private_in(loop: prog.LoopOp, chain: list[prog.LoopOp]) -> list[SSAValue]:
    return [each for each, way in loop.sharings.items() if way is prog.Sharing.PRIVATE and loop in chain]


def _is_short(loop: prog.LoopOp) -> bool:
    return (constant_trips(loop)[1] or SHORT_LOOP + 1) <= SHORT_LOOP


def _neighbours_along(loops: list[prog.LoopOp], loop: prog.LoopOp) -> float:
    """How many accesses it moves by one element, less a little for those that it moves far."""
    score = 0.0
    for op in prog.walk(loop.body):
        if isinstance(op, prog.ElementOp):
            weight = 1.5 if any(isinstance(use.operation, prog.StoreOp) for use in op.place.uses) else 1
            weight *= _WEIGHT_OF_A_LOOP ** sum(each.is_ancestor(op) for each in loops)
            first, *others = (linear_form(each).coefficient(loop.counter) for each in op.subscripts)
            score += -weight / 2 if any(others) else weight * (abs(first) == 1)
    return score


def _next_in(holder: Operation, chain: list[prog.LoopOp]) -> prog.LoopOp | None:
    """The one parallel loop in a body, if all that lies beside it can be repeated by each of its iterations."""
    ops = [op for region in holder.regions[isinstance(holder, prog.LoopOp) :] for op in region.block.ops]
    holders = [op for op in ops if any(map(is_parallel, loops_in(op)))]
    if len(holders) != 1:
        return None
    inner = holders[0]
    if not _can_be_repeated(effects_of(op for op in ops if op is not inner), effects_of(inner), chain):
        return None
    if isinstance(inner, prog.BlockOp | prog.IfOp):
        return _next_in(inner, chain)
    if not isinstance(inner, prog.LoopOp) or not is_parallel(inner) or prog.Sharing.LAST in inner.sharings.values():
        return None
    bounds = effects_of(list(inner.bounds.ops))
    is_steady = bounds.is_pure and _can_be_repeated(bounds, effects_of(list(inner.body.ops)), chain)
    is_gathered = reductions_of(inner).items() <= reductions_of(chain[0]).items()
    return inner if is_steady and is_gathered and not effects_of(inner).has("jump") else None


def _can_be_repeated(beside: Effects, inner: Effects, chain: list[prog.LoopOp]) -> bool:
    outer = chain[0]
    own = {each for loop in loops_in(outer) for each in (loop.counter, *_private_in(loop, chain))}
    for variable in (variable_of(each.place) for each in beside.writes):
        if variable is None or not (variable in own or outer.body.is_ancestor(variable.owner)):
            return False
    if beside.others:
        return False
    if not is_disjoint(outer):
        return not inner.may_change(beside)
    return {root_of(each.place) for each in inner.writes}.isdisjoint(
        root_of(each.place) for each in beside.reads if not each.descriptor
    )


def is_disjoint(op: Operation | None) -> bool:
    """Whether a test has shown that different variables do not overlap."""
    while isinstance(op, prog.Op) and not op.has("disjoint"):
        op = op.parent_op()
    return isinstance(op, prog.Op)
