"""Turns short loops over tables and small work arrays into straight code on constants and scalars."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, prod

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.liveness import is_read_after, outlives_procedure
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog

_MOST_ELEMENTS = 32
_TINY_LOOP = 4
_MOST_OPS = 2000
"""That one loop may become."""


@dataclass(frozen=True)
class ExpandTablesPass(ModulePass):
    """Unrolls the short loops, inside other loops, that index a small constant or local array.

    for d in 1..2 { f(d) = a(i + offset(d)) }  ->  f1 = a(i - 1); f2 = a(i + 1)

    The loop around them then has affine subscripts and private scalars, which the scheduler can work with.
    """

    name = "expand-tables"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not prog.settings_of(op).auto:
            return
        statements = list(prog.statements_in(op))
        contents = {
            each.symbol.data: each.initial.data
            for each in statements
            if isinstance(each, prog.GlobalOp) and each.initial is not None
        }
        hosts = set()
        pending = [each for each in statements if isinstance(each, prog.LoopOp)]
        while pending:
            if _is_worth_expanding(loop := pending.pop()):
                hosts.add(prog.procedure_of(loop))
                pending += _expand(loop)
        for host in filter(None, hosts):
            _count_along(host)
            # One table may hold the subscripts of another, or of a work array.
            arrays = [
                each for each in prog.statements_in(host) if isinstance(each, prog.VariableOp) and _is_small(each.place)
            ]
            for array in 2 * [each for each in arrays if each.has("constant")]:
                _look_up(array, contents)
            for array in arrays:
                _scatter(array)
            prog.erase_unused(host)


def _is_small(place: SSAValue) -> bool:
    variable, content = place.owner, prog.content_of(place)
    if not isinstance(variable, prog.VariableOp) or not isinstance(content, prog.ArrayType) or None in content.shape:
        return False
    is_own = variable.storage.data == prog.Storage.LOCAL and not has_flag(
        place, "target", "may_overlap", "volatile", "live_out"
    )
    is_plain = (
        isinstance(content.element, IntegerType | AnyFloat)
        and prod(each or 0 for each in content.shape) <= _MOST_ELEMENTS
    )
    return is_plain and (is_own or variable.has("constant"))


def _is_worth_expanding(loop: prog.LoopOp) -> bool:
    fewest, most = constant_trips(loop)
    if not 0 < fewest == most or fewest > _MOST_ELEMENTS or not _is_repeated(loop):
        return False
    ops = list(prog.walk(loop.body))
    is_plain = not any(isinstance(op, prog.JumpOp | prog.LabelOp | prog.CallOp | prog.DeferOp) for op in ops)
    is_plain &= all(isinstance(op, prog.LoadOp) for op in ops if loop.counter in op.operands)
    if not is_plain or fewest * len(ops) > _MOST_OPS or loop.width or loop.has("parallel") or loop.has("transformed"):
        return False
    is_tiny = fewest <= _TINY_LOOP and _shares_an_innermost_loop(loop)
    if linear_form(loop.range[0]).terms:
        start = effects_of(list(loop.bounds.ops))
        return is_tiny and start.is_pure and not effects_of(loop).may_change(start)
    if is_tiny:
        return True
    indexed = (op for op in ops if isinstance(op, prog.ElementOp) and _is_small(op.base))
    moving = {loop.counter, *(op.place for op in ops if isinstance(op, prog.StoreOp) and _counts(op))}
    return any(term.variable in moving for op in indexed for each in op.subscripts for term in linear_form(each).terms)


def _counts(store: prog.StoreOp) -> bool:
    """As `k = k + 1` does, in every iteration."""
    statement, form = store.parent_op(), linear_form(store.value)
    is_certain = statement is not None and not isinstance(statement.parent_op(), prog.IfOp)
    return is_certain and [term.variable for term in form.terms] == [store.place] and form.constant != 0


def _shares_an_innermost_loop(loop: prog.LoopOp) -> bool:
    """Whether the loop around it has other work too, and no inner loop that is worth vectors."""
    outer = prog.loop_around(loop)
    if outer is None or outer.has("transformed"):
        return False
    if outer.body.block.first_op is outer.body.block.last_op and (constant_trips(outer)[1] or inf) <= _TINY_LOOP:
        return _shares_an_innermost_loop(outer)
    others = [op for op in prog.statements_in(outer) if not loop.is_ancestor(op)]
    inner = [op for op in (loop, *prog.statements_in(outer)) if isinstance(op, prog.LoopOp | prog.WhileOp)]
    return any(isinstance(op, prog.StatementOp) for op in others) and all(
        isinstance(op, prog.LoopOp) and (constant_trips(op)[1] or _MOST_ELEMENTS) <= _TINY_LOOP for op in inner
    )


def _is_repeated(op: Operation) -> bool:
    """Whether it is in a loop that is long enough to be scheduled."""
    parent = op.parent_op()
    is_long = isinstance(parent, prog.LoopOp) and (constant_trips(parent)[1] or _MOST_ELEMENTS) > _TINY_LOOP
    return is_long or (parent is not None and _is_repeated(parent))


def _expand(loop: prog.LoopOp) -> list[prog.LoopOp]:
    """Gives the copies of its inner loops, whose bounds may now be constant."""
    inner: list[prog.LoopOp] = []
    builder, kind, start = prog.Builder.before(loop), prog.content_of(loop.counter), linear_form(loop.range[0])
    step, trips = linear_form(loop.range[2]).constant, constant_trips(loop)[0]

    def counter_after(builder: prog.Builder, done: int) -> SSAValue:
        if not start.terms:
            return builder.constant(start.constant + done * step, kind)
        return builder.apply("add", builder.convert(builder.copy(loop.range[0]), kind), done * step)

    for done in range(trips):
        copies: dict[SSAValue, SSAValue] = {}
        for statement in loop.body.ops:
            copy = builder.move(statement.clone(copies))
            inner += [op for op in (copy, *prog.statements_in(copy)) if isinstance(op, prog.LoopOp)]
            for op in prog.walk(copy):
                if isinstance(op, prog.LoadOp) and op.place is loop.counter:
                    prog.replace_op(op, counter_after(prog.Builder.before(op), done))
    if is_read_after(loop.counter, loop):
        builder.set(loop.counter, lambda: counter_after(builder, trips))
    prog.erase(loop)
    return inner


def _count_along(host: prog.ProcedureOp) -> None:
    """Through straight code, puts numbers in place of an integer such as `k` in `k = 0; p[k++] = a; p[k++] = b`."""
    known: dict[SSAValue, int] = {}
    for statement in list(prog.statements_in(host)):
        if not isinstance(statement.prev_op, prog.StatementOp | prog.VariableOp):
            known.clear()
        for op in list(statement.body.ops) if isinstance(statement, prog.StatementOp) else ():
            if isinstance(op, prog.LoadOp) and op.place in known:
                prog.replace_op(op, prog.Builder.before(op).constant(known[op.place], op.result.type))
            elif isinstance(op, prog.StoreOp) and _is_own_integer(op.place):
                known.pop(op.place, None)
                known |= {} if (number := linear_form(op.value).number) is None else {op.place: number}
            elif op.regions:
                known.clear()


def _is_own_integer(place: SSAValue) -> bool:
    """Nothing but its own loads and stores can reach it."""
    is_plain = (isinstance(use.operation, prog.LoadOp | prog.StoreOp) for use in place.uses)
    return prog.content_of(place) in (i32, i64) and not outlives_procedure(place) and all(is_plain)


def _position(element: Operation, array: prog.VariableOp) -> int | None:
    """Counted from 0 in the order of memory, if the subscripts are constant and in bounds."""
    if not isinstance(element, prog.ElementOp) or not isinstance(array.content, prog.ArrayType):
        return None
    position, stride = 0, 1
    for subscript, lower, extent in zip(element.subscripts, array.bound_values[::2], array.content.shape, strict=False):
        offset = (linear_form(subscript) - linear_form(lower)).number
        if offset is None or not 0 <= offset < (extent or 0):
            return None
        position, stride = position + offset * stride, stride * (extent or 0)
    return position if array.bound_values else None


def _look_up(table: prog.VariableOp, contents: dict[str, bytes]) -> None:
    kind = prog.element_of(table.content)
    size, content = prog.size_of(kind) or 0, contents.get(table.symbol.data) if table.symbol else None
    for element in [use.operation for use in table.place.uses] if content else ():
        if (position := _position(element, table)) is not None:
            start = position * size + (0 if table.offset is None else table.offset.data)
            for load in [use.operation for use in element.results[0].uses if isinstance(use.operation, prog.LoadOp)]:
                prog.replace_op(load, prog.Builder.before(load).decoded((content or b"")[start:], kind))


def _scatter(array: prog.VariableOp) -> None:
    """Gives each element of a local array a variable, if all are only ever named by constants."""
    positions = {use.operation: _position(use.operation, array) for use in array.place.uses}
    users = (use.operation for element in positions for result in element.results for use in result.uses)
    if (
        array.has("constant")
        or None in positions.values()
        or not all(isinstance(op, prog.LoadOp | prog.StoreOp) for op in users)
    ):
        return
    builder, kind = prog.Builder.before(array), prog.element_of(array.content)
    scalars = {each: builder.variable(array.spelling.data, kind) for each in sorted(set(positions.values()), key=str)}
    for element, position in positions.items():
        prog.replace_op(element, scalars[position])
    prog.erase(array)
