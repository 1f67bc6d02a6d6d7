"""WITH-loop flattening."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.lowering.withloop.edits import erase_unused, set_access, set_ranges, set_terms
from loopwright.lowering.withloop.facts import (
    SHORT_AXIS,
    copied_together,
    counters_of,
    index_of,
    is_local,
    ranges_of,
    shape_of,
    users_of,
)

_Access = withloop.SelectOp | withloop.PutOp
_LARGEST_OFFSET = (1 << 31) - 1


@dataclass(frozen=True)
class FlattenPass(ModulePass):
    """Joins the last two axes of a generator that uses them only to select from whole rows, again and again.

    { [i,j] -> a[i + 1, j] | [l,0] <= [i,j] < [u,n] }  ->  { [k] -> a[k + n] | [l * n] <= [k] < [u * n] }

    So a generator may be partial in its first axis. Its arrays lose an axis too, and their other users compute
    offsets. That hides rows from the scheduler, so except for muTC those users must run only once.
    """

    name = "withloop-flatten"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        for procedure in prog.procedures_in(op) if settings.level and settings.target != "gpu" else ():
            while _flatten_once(procedure, keeps_rows=settings.emit != "mutc"):
                erase_unused(procedure)


def _flatten_once(procedure: prog.ProcedureOp, keeps_rows: bool) -> bool:
    groups = {
        array: group for group in copied_together(procedure) if _can_lose_an_axis(group, keeps_rows) for array in group
    }
    generators = [each for each in prog.statements_in(procedure) if isinstance(each, withloop.GeneratorOp)]
    flat = {each: found for each in generators if groups and (found := _row_accesses(each))}
    while True:
        flat = {each: found for each, found in flat.items() if all(op.array in groups for op in found)}
        along = {op for found in flat.values() for op in found}
        wanted = {array for op in along for array in groups[op.array]}
        spoilt = [
            each for each in wanted if keeps_rows and not all(_is_indifferent(op, along) for op in users_of(each))
        ]
        if not spoilt:
            break
        groups = {array: group for array, group in groups.items() if not any(each in group for each in spoilt)}
    shapes = {array: shape_of(array) or () for array in wanted}
    for generator, accesses in flat.items():
        _flatten(generator, accesses)
    for array, shape in shapes.items():
        _join_last_axes(array, shape, along)
    return bool(flat)


def _can_lose_an_axis(group: list[SSAValue], keeps_rows: bool) -> bool:
    """An offset is an `int`. Only muTC, whose families count in `int`, accepts that limit for unknown extents."""
    shape = withloop.storage_type(group[0]).shape
    if len(shape) < 2 or (shape[0] or SHORT_AXIS + 1) <= SHORT_AXIS or shape_of(group[0]) is None:
        return False
    if (keeps_rows and None in shape[:2]) or (shape[0] or 1) * (shape[1] or 1) > _LARGEST_OFFSET:
        return False
    is_own = all(is_local(each) and each.type == group[0].type for each in group)
    return is_own and not any(isinstance(op, prog.CallOp) for each in group for op in users_of(each))


def _row_accesses(generator: withloop.GeneratorOp) -> list[_Access]:
    """Those that use the last two counters, if they are all that do, and all walk whole rows."""
    if len(generator.counters) < 2:
        return []
    (rows, columns), (row, column) = ranges_of(generator)[-2:], counters_of(generator)[-2:]
    if columns != Range(ZERO, columns.limit) or (rows.step, rows.width) != (ONE, ONE):
        return []
    accesses, loads = [], 0
    for op in prog.walk(generator.body):
        if is_loop(op):
            return []
        loads += isinstance(op, prog.LoadOp) and op.place in (row.leaf, column.leaf)
        if isinstance(op, _Access) and len(index := index_of(op)) > 1 and index[-1] == column:
            shape, offset = shape_of(op.array), apply("sub", index[-2], row)
            is_plain = row.leaf not in terms.variables_of(offset) and not any(map(terms.reads_memory, index))
            if shape and shape[-1] == columns.limit and is_plain:
                accesses.append(op)
    return accesses if loads == 2 * len(accesses) else []


def _is_indifferent(op: Operation, along: set[_Access]) -> bool:
    """Whether a user loses nothing that matters when rows are joined."""
    if op in along or not isinstance(op, _Access):
        return True
    loops = [each for each in prog.ancestors(op) if is_loop(each)]
    procedure = prog.procedure_of(op)
    is_sweep = len(loops) == 1 and isinstance(loops[0], withloop.GeneratorOp) and index_of(op) == counters_of(loops[0])
    return not loops or (is_sweep and procedure is not None and procedure.has("program"))


def _flatten(generator: withloop.GeneratorOp, accesses: list[_Access]) -> None:
    (*outer, rows, columns), (row, column) = ranges_of(generator), counters_of(generator)[-2:]
    for op in accesses:
        *others, at, _ = index_of(op)
        set_access(op, op.array, [*others, apply("add", column, apply("mul", apply("sub", at, row), columns.limit))])
    generator.operands = [each for each in generator.counters if each is not row.leaf]
    set_ranges(generator, [*outer, Range(*(apply("mul", each, columns.limit) for each in rows[:2]))])


def _join_last_axes(array: SSAValue, shape: tuple[Term, ...], done: set[_Access]) -> None:
    for op in users_of(array):
        if isinstance(op, _Access) and op not in done:
            # The indices are kept as they are, since they may hold other accesses that are yet to change.
            builder, (*others, row, column) = prog.Builder.before(op), op.operands
            start = builder.apply("mul", row, terms.emit(builder, shape[-1], is_index=True))
            op.operands = [*others, builder.apply("add", start, column)]
        elif isinstance(op, withloop.WithOp) and op.arrays[0] is array:
            _require_modest(op, *shape[-2:])
            set_terms(op, [*shape[:-2], apply("mul", *shape[-2:])])
    extents = [*(each.known for each in shape[:-2]), apply("mul", *shape[-2:]).known]
    Rewriter.replace_value_with_new_type(array, prog.ref(withloop.array_type(extents, withloop.element_type(array))))


def _require_modest(loop: withloop.WithOp, rows: Term, columns: Term) -> None:
    size = apply("mul", *(apply("convert", each, kind="long") for each in (rows, columns)))
    is_small = apply("le", size, terms.constant(_LARGEST_OFFSET, "long"))
    terms.require(prog.Builder.before(loop), is_small, "{} elements are too many for one family", size)
