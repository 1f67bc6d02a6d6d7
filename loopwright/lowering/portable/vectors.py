"""Writes vector loops with explicit vector types, where C can say what they do without a mask."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, VectorType, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.extents import constant_trips
from loopwright.dialects import prog
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.ranges import widened
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.registers import promote_to_registers
from loopwright.lowering.vector.shapes import NotVectorisable, Shapes
from loopwright.lowering.vector.statements import Statements

_MOST_COPIES = 8
_LANE_BY_LANE = frozenset(
    [*prog.LIBRARY_MATHS, "sqrt", "pow", "atan2", "hypot", "abs", "floor", "ceil", "trunc", "round", "roundeven"]
) | {"rem", "mod", "floordiv"}


@dataclass(frozen=True)
class SpellVectorsPass(ModulePass):
    """Gives a loop with a width a body of whole vectors, and keeps the loop as written for the remainder.

    for i in 0..n, width 4 { a[i] += b[i] }
      ->  for (i = 0; i + 3 <= n; i += 4) a[i..i+3] += b[i..i+3];  for (; i <= n; i++) a[i] += b[i]

    Other loops keep their width, which the target spells as `omp simd`.
    """

    name = "spell-vectors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op):
            if "worksharing" in procedure.attributes:
                continue
            loops = [
                each for each in prog.statements_in(procedure) if isinstance(each, prog.LoopOp) and _may_spell(each)
            ]
            if [loop for loop in loops if _spell(loop)]:
                promote_to_registers(procedure)
                _drop_final_values(procedure)


def _may_spell(loop: prog.LoopOp) -> bool:
    width = 1 if loop.width is None else loop.width.data
    if width == 1 or width.bit_count() > 1 or loop.has("parallel") or prog.integer_value(loop.range[2]) != 1:
        return False
    if any(way is not prog.Sharing.PRIVATE for way in loop.sharings.values()):
        return False
    return not any(
        isinstance(op, prog.AccessOp | prog.EffectOp | prog.UnknownOp | prog.TextOp) for op in prog.walk(loop)
    )


def _spell(loop: prog.LoopOp) -> bool:
    counter = loop.counter.owner
    assert loop.width is not None and isinstance(counter, prog.VariableOp)
    width, builder, (fewest, most) = _width_for(loop, loop.width.data), prog.Builder.before(loop), constant_trips(loop)
    is_even = fewest == most and fewest % width == 0 and not counter.has("live_out")
    with builder.scope() as scope:
        index = builder.variable(f"{counter.spelling.data}_lanes", i64)
        try:
            if is_even and fewest <= _MOST_COPIES * width:
                _write_copies(loop, builder, index, range(0, fewest, width))
            else:
                _write_loop(loop, builder, index, width)
            is_whole = not any(map(_needs_single_lanes, prog.walk(scope)))
        except NotVectorisable:
            is_whole = False
    if not is_whole or (most is not None and most < width):
        prog.erase(scope)
        return False
    for op in prog.walk(scope):
        prog.drop_spelling(op)
    if is_even:
        prog.erase(loop)
    else:
        _resume(loop, index)
        prog.Builder.at_end(scope.body).move(loop)
    if index.first_use is None and isinstance(index.owner, Operation):
        prog.erase(index.owner)
    prog.dissolve(scope, scope.body.block)
    return True


def _width_for(loop: prog.LoopOp, width: int) -> int:
    """gcc keeps a vector that is wider than a register in memory. Fewer lanes in lockstep are as safe as more."""
    stored = (op.value.type for op in prog.walk(loop.body) if isinstance(op, prog.StoreOp))
    widest = max((prog.size_of(kind) or 1 for kind in stored), default=1)
    return min(width, max(2, prog.settings_of(loop).vector_bytes // widest))


def _write_loop(loop: prog.LoopOp, builder: prog.Builder, index: SSAValue, width: int) -> None:
    def bounds() -> list[prog.Operand]:
        first, last = (widened(builder, each) for each in loop.range[:2])
        return [first, builder.apply("sub", last, width - 1), width]

    with builder.loop(index, bounds):
        _fill(loop, builder, width, index)


def _write_copies(loop: prog.LoopOp, builder: prog.Builder, index: SSAValue, offsets: range) -> None:
    """One for each vector, so that a loop around them can keep its sums in registers."""
    for offset in offsets:
        _fill(loop, builder, offsets.step, index)
        for load in [use.operation for use in index.uses]:
            here = prog.Builder.before(load)
            first = here.convert(here.copy(loop.range[0]), i64)
            load.results[0].replace_all_uses_with(here.apply("add", first, offset) if offset else first)
            prog.erase(load)


def _fill(loop: prog.LoopOp, builder: prog.Builder, width: int, index: SSAValue) -> None:
    shapes = Shapes(loop)
    statements = Statements(
        Lockstep(builder, shapes, width, has_cheap_masks=False, index=index, is_dense=lambda _: True), None
    )
    for variable in shapes.contents:
        if not loop.is_ancestor(variable.owner):
            statements.declare(variable, bounds_like(builder, variable))
    statements.emit_body()


def _resume(loop: prog.LoopOp, index: SSAValue) -> None:
    """Starts the loop where the vectors ended."""
    end = loop.bounds.block.last_op
    assert end is not None
    builder = prog.Builder.before(end)
    end.operands = (builder.convert(builder.load(index), end.operands[0].type), *end.operands[1:])
    loop.set(width=None)
    prog.erase_unused(loop)


def _drop_final_values(procedure: prog.ProcedureOp) -> None:
    """A counter that only its loop sets can be declared in the loop's header."""
    for loop in [each for each in prog.statements_in(procedure) if isinstance(each, prog.LoopOp)]:
        users = [use.operation for use in loop.counter.uses if not loop.is_ancestor(use.operation)]
        is_own = isinstance(loop.counter.owner, prog.VariableOp) and "host" not in loop.counter.owner.attributes
        if is_own and users and all(isinstance(op, prog.StoreOp) for op in users):
            for store in users:
                statement = store.parent_op()
                prog.erase(store)
                if statement is not None:
                    prog.erase_unused(statement)
                    if statement.regions[0].block.is_empty:
                        prog.erase(statement)


def _needs_single_lanes(op: Operation) -> bool:
    if isinstance(op, prog.LoadLanesOp | prog.StoreLanesOp):
        return bool(op.words_of("options"))
    if isinstance(op, prog.LanesOp):
        return op.function.data not in ("broadcast", "iota", "shuffle")
    return isinstance(op, prog.ApplyOp) and isinstance(op.result.type, VectorType) and op.function.data in _LANE_BY_LANE
