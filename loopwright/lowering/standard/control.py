"""Statements and control flow. A construct stays structured unless something in it jumps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Code, Index
from loopwright.lowering.standard.creation import UNIT, number, number_list
from loopwright.lowering.standard.forms import INDEX, Parts, form_of
from loopwright.lowering.standard.leaving import leave, report
from loopwright.lowering.standard.place import Place, size_in
from loopwright.lowering.standard.state import Cleanup, Destination, Lowering, lowers

_FIRST = AffineMapAttr(AffineMap(0, 1, (AffineExpr.symbol(0),)))
_PAST_LAST = AffineMapAttr(AffineMap(0, 1, (AffineExpr.symbol(0) + 1,)))


@lowers(prog.ProcedureOp, prog.GlobalOp, prog.RecordOp, prog.TextOp, prog.RemarkOp)
def _nothing_here(state: Lowering, op: prog.Op) -> None:
    """Definitions are lowered by themselves, and the rest does not run."""


def run_body(state: Lowering, region: Region) -> None:
    """Lowers a list of statements, and then what they deferred."""
    depth = len(state.cleanups)
    run_statements(state, region)
    if len(state.cleanups) > depth:
        state.clean(depth)
        del state.cleanups[depth:]


def run_statements(state: Lowering, region: Region) -> None:
    holder = region.parent
    if holder not in state.survey.with_jumps and not isinstance(holder, prog.ProcedureOp):
        state.run(region)
        return
    labels = [(prog.Jump.GOTO.value, op.label.data) for op in region.block.ops if isinstance(op, prog.LabelOp)]
    with _destinations(state, {key: Destination(Block(), None, len(state.code.known), region) for key in labels}):
        state.run(region)


@contextmanager
def _destinations(state: Lowering, added: dict[tuple[str, str], Destination]) -> Iterator[None]:
    outer = state.destinations
    if added:
        state.destinations = outer | added
    yield
    state.destinations = outer


@contextmanager
def _jump_target(state: Lowering, jump: prog.Jump, label: StringAttr | None) -> Iterator[Block]:
    """A construct's `exit` or `cycle` arrives just after what is lowered inside."""
    code, block = state.code, Block()
    added = {(jump.value, label.data): Destination(block, len(state.cleanups))} if label else {}
    with _destinations(state, added), code.scope():
        yield block
    if block.first_use is not None:
        code.jump(block)
        code.begin(block)


def is_within(op: Operation | None, flag: str) -> bool:
    """Whether the op has a flag, or any around it has."""
    while isinstance(op, prog.Op) and not op.has(flag):
        op = op.parent_op()
    return isinstance(op, prog.Op)


@contextmanager
def _what_is_shown(state: Lowering, op: prog.Op) -> Iterator[None]:
    outer = state.code.disjoint
    if op.has("disjoint") and outer is None:
        state.code.disjoint = state.unit.fresh("tested")
    yield
    state.code.disjoint = outer


@lowers(prog.StatementOp)
def _statement(state: Lowering, op: prog.StatementOp) -> None:
    if op.has("opaque"):
        raise state.not_covered(op, "this statement")
    run_body(state, op.body)


@lowers(prog.BlockOp)
def _block(state: Lowering, op: prog.BlockOp) -> None:
    with _jump_target(state, prog.Jump.EXIT, op.label), _what_is_shown(state, op):
        run_body(state, op.body)


def _value_of(state: Lowering, region: Region) -> Parts:
    with state.lifetime():
        return state.parts(state.run(region)[0])


@lowers(prog.IfOp)
def _if(state: Lowering, op: prog.IfOp) -> None:
    (condition,) = _value_of(state, op.test)
    with _jump_target(state, prog.Jump.EXIT, op.label):
        state.code.choose(
            condition,
            lambda: run_body(state, op.then),
            None if op.otherwise.block.is_empty else lambda: run_body(state, op.otherwise),
            jumps=op in state.survey.with_jumps,
            unlikely=op.has("unlikely"),
        )


@lowers(prog.ConditionalOp)
def _conditional(state: Lowering, op: prog.ConditionalOp) -> Parts | Place:
    is_place = isinstance(op.result.type, prog.RefType)
    branch = _words_of_place if is_place else _value_of
    then, otherwise = (lambda: branch(state, op.then)), (lambda: branch(state, op.otherwise))
    chosen = state.code.choose(
        state.value(op.condition), then, otherwise, jumps=op in state.survey.with_jumps, unlikely=op.has("unlikely")
    )
    if not is_place:
        return chosen
    content = prog.content_of(op.result)
    address, element_size, table, *dimensions = chosen
    place = Place(
        address, content, size_in(content) or element_size, dimensions[::3], dimensions[1::3], dimensions[2::3]
    )
    place.table = table if isinstance(prog.element_of(content), prog.ClassType) else None
    place.may_be_absent = True
    return place


def _words_of_place(state: Lowering, region: Region) -> Parts:
    with state.lifetime():
        place = state.place(state.run(region)[0])
        table = state.table_of(place) if isinstance(prog.element_of(place.content), prog.ClassType) else state.code.null
        dimensions = [word for each in zip(place.lowers, place.extents, place.strides, strict=True) for word in each]
        return tuple(map(state.code.word, (place.address, place.element_size, table, *dimensions)))


def _hints(state: Lowering, op: prog.Op) -> dict[str, Attribute]:
    hints: dict[str, Attribute] = {"vectorised": UNIT} if op in state.survey.with_vectors else {}
    if is_within(op, "fallback") or (isinstance(op, prog.LoopOp) and op.width is not None and op.width.data == 1):
        hints |= {"vectorised": UNIT, "unroll": number(1)}
    if isinstance(op, prog.LoopOp) and op.unroll is not None:
        hints["unroll"] = number(op.unroll.data)
    return hints


@lowers(prog.WhileOp)
def _while(state: Lowering, op: prog.WhileOp) -> None:
    code, head, body = state.code, Block(), Block()
    code.jump(head)
    code.begin(head)
    with _jump_target(state, prog.Jump.EXIT, op.label) as after:
        code.fork(_value_of(state, op.test)[0], body, after)
        code.begin(body)
        with _jump_target(state, prog.Jump.CYCLE, op.label):
            run_body(state, op.body)
        run_body(state, op.advance)
        code.jump(head).attributes.update(_hints(state, op), loop=UNIT)
        code.begin(Block())


@dataclass
class _Steps:
    """A loop's iterations as `first` to `last` by a known positive `step`, and the counter's value in each."""

    first: Index
    last: Index
    step: int
    counter: Callable[[SSAValue], Index]


def _steps(code: Code, first: Index, last: Index, step: Index) -> _Steps:
    if not isinstance(step, int) or step == 0:
        return _Steps(
            1, code.count(first, last, step), 1, lambda k: code.add(code.multiply(code.add(k, -1), step), first)
        )
    if step > 0:
        return _Steps(first, last, step, lambda k: k)
    return _Steps(code.subtract(0, first), code.subtract(0, last), -step, lambda k: code.subtract(0, k))


@lowers(prog.LoopOp)
def _loop(state: Lowering, op: prog.LoopOp) -> None:
    code, counter, jumps = state.code, state.place(op.counter), op in state.survey.with_jumps
    first, last, step = state.indices_of(op.bounds)
    steps = _steps(code, first, last, step)

    def set_counter(value: Index) -> None:
        state.write((state.narrowed(value, form_of(counter.content)),), counter)

    def iteration(position: SSAValue) -> None:
        value = code.word(steps.counter(position))
        code.known["counter", op.counter] = (value,)
        if jumps or state.survey.writers_of(op.counter) is None:
            set_counter(value)
        with _jump_target(state, prog.Jump.CYCLE, op.label):
            run_body(state, op.body)

    with _jump_target(state, prog.Jump.EXIT, op.label), _what_is_shown(state, op):
        (_jumping_loop if jumps else _affine_loop)(code, steps, iteration, _hints(state, op))
        set_counter(code.add(first, code.multiply(code.count(first, last, step), step)))


def _affine_loop(code: Code, steps: _Steps, iteration: Callable[[SSAValue], None], hints: dict[str, Attribute]) -> None:
    ends = [code.pure("arith.index_cast", (code.word(end),), INDEX) for end in (steps.first, steps.last)]
    body = code.nested(lambda at: iteration(code.pure("arith.index_cast", (at[0],), i64)), "affine.yield", INDEX)
    properties = {
        "lowerBoundMap": _FIRST,
        "upperBoundMap": _PAST_LAST,
        "step": IntegerAttr(steps.step, INDEX),
        "operandSegmentSizes": number_list(1, 1, 0),
    }
    loop = code.emit("affine.for", ends, (), properties)
    loop.add_region(body)
    loop.attributes.update(hints)


def _jumping_loop(
    code: Code, steps: _Steps, iteration: Callable[[SSAValue], None], hints: dict[str, Attribute]
) -> None:
    head, body, done = Block(arg_types=[i64]), Block(), Block()
    position = head.args[0]
    code.jump(head, [code.word(steps.first)])
    code.begin(head)
    code.fork(code.condition(code.test("le", position, steps.last)), body, done)
    code.begin(body)
    with code.scope():
        iteration(position)
        code.jump(head, [code.word(code.add(position, steps.step))]).attributes.update(hints, loop=UNIT)
    code.begin(done)


@lowers(prog.DeferOp)
def _defer(state: Lowering, op: prog.DeferOp) -> None:
    state.cleanups.append(Cleanup(lambda: run_body(state, op.body), op.parent_region()))


def _depth_at(state: Lowering, destination: Destination) -> int:
    """The cleanups due at a label are those of its block that came before the first `goto` to it."""
    if destination.cleanups is None:
        labelled, due = destination.region, state.cleanups
        assert labelled is not None
        is_inner = [
            each.region not in (None, labelled) and labelled.is_ancestor(each.region or labelled) for each in due
        ]
        destination.cleanups = is_inner.index(True) if True in is_inner else len(due)
    return destination.cleanups


@lowers(prog.JumpOp)
def _jump(state: Lowering, op: prog.JumpOp) -> None:
    if op.target is None:
        leave(state)
        return
    destination = state.destinations.get((op.kind.data, op.target.data))
    if destination is None:
        raise state.not_covered(op, "a jump into a construct")
    state.clean(_depth_at(state, destination))
    state.code.jump(destination.block)
    state.code.begin(Block())


@lowers(prog.LabelOp)
def _label(state: Lowering, op: prog.LabelOp) -> None:
    code, destination = state.code, state.destinations[prog.Jump.GOTO.value, op.label.data]
    depth = _depth_at(state, destination)
    state.clean(depth)
    del state.cleanups[depth:]
    code.jump(destination.block)
    code.begin(destination.block)
    code.forget(destination.known)


@lowers(prog.FailOp)
def _fail(state: Lowering, op: prog.FailOp) -> None:
    report(state, op.message.data, [state.index(value) for value in op.values])
    if state.survey.failure_returns:
        leave(state)
