"""Replaces each statement that works on arrays by the statements and loops that do its work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.arrays import assignment, calls, terms
from loopwright.lowering.arrays.allocatables import note_fixed_bounds
from loopwright.lowering.arrays.conformance import Conformance, keeps_extents
from loopwright.lowering.arrays.demands import needs_lowering
from loopwright.lowering.arrays.evaluator import Evaluator
from loopwright.lowering.arrays.forall import lower_forall
from loopwright.lowering.arrays.places import has_vector_subscript, initialiser_of, is_array
from loopwright.lowering.arrays.results import pass_result_as_argument
from loopwright.lowering.arrays.shapes import spread_shapes
from loopwright.lowering.arrays.terms import Literal, Term, Variable
from loopwright.lowering.arrays.where import lower_where
from loopwright.lowering.arrays.writer import Unit, Writer


@dataclass(frozen=True)
class LowerArrays(ModulePass):
    """Turns array expressions, `where` and `forall` into loops, and makes calls keep Fortran's calling rules.

    a(2:n) = a(1:n-1) + b  ->  do i = n, 2, -1; a(i) = a(i-1) + b(i-1); end do
    """

    name = "lower-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        unit, procedures = Unit(op, prog.settings_of(op)), list(prog.procedures_in(op))
        sharpens = unit.settings.auto and unit.settings.target != "gpu" and not unit.settings.check_bounds
        note_fixed_bounds(op, sharpens)
        if sharpens:
            spread_shapes(op)
        for procedure in procedures:
            _lower_block(unit, procedure.body.block)
        for procedure in procedures:
            pass_result_as_argument(procedure)


def _lower_block(unit: Unit, block: Block) -> None:
    conformance = Conformance()
    for op in list(block.ops):
        if op.regions and not isinstance(op, prog.ProcedureOp):
            bodies = [region for region in op.regions if not _is_expression(region)]
            for region in () if isinstance(op, prog.StatementOp | prog.WhereOp | prog.ForallOp) else bodies:
                _lower_block(unit, region.block)
            if unit.settings.auto and keeps_extents(op):
                unit.conformance, conformance.holds_in = conformance, op
            else:
                conformance = Conformance()
            _lower_own_expressions(unit, op)
        else:
            conformance = Conformance()


def _is_expression(region: Region) -> bool:
    return isinstance(region.block.last_op, prog.YieldOp)


def _lower_own_expressions(unit: Unit, op: Operation) -> None:
    if isinstance(op, prog.WhereOp | prog.ForallOp) or (isinstance(op, prog.StatementOp) and needs_lowering(op.body)):
        with _writing(unit, op) as writer:
            _lower_statement(Evaluator(writer), op)
        prog.erase(op)
        return
    for number, region in enumerate(op.regions):
        if _is_expression(region) and needs_lowering(region):
            if isinstance(op, prog.WhileOp):
                _lower_own_expressions(unit, _test_in_body(unit, op))
            elif isinstance(op, prog.AssociateOp) and number == 0:
                _lower_selector(unit, op)
            else:
                _lower_yields(unit, op, number)


@contextmanager
def _writing(unit: Unit, replaced: Operation, is_scoped: bool = True) -> Iterator[Writer]:
    """Temporaries that hold memory get a block, so that they are freed as soon as the statement is over."""
    writer, before = Writer(unit, replaced), replaced.prev_op
    yield writer
    assert replaced.parent is not None
    written, op = [], before.next_op if before else replaced.parent.first_op
    while op is not replaced and op is not None:
        written.append(op)
        op = op.next_op
    if is_scoped and any(isinstance(op, prog.VariableOp) and op.has("temporary") for op in written):
        builder = prog.Builder.before(replaced)
        with builder.scope():
            for op in written:
                builder.move(op)
    for op in writer.unfinished:
        _lower_own_expressions(unit, op)


def _lower_statement(evaluator: Evaluator, op: Operation) -> None:
    if isinstance(op, prog.WhereOp):
        lower_where(evaluator, op)
    elif isinstance(op, prog.ForallOp):
        lower_forall(evaluator, op, _lower_statement)
    elif isinstance(op, prog.StatementOp | prog.BlockOp) and not op.properties.get("label"):
        _lower_steps(evaluator, list(op.body.block.ops))
    else:
        writer = evaluator.writer
        with writer.builder.scope() as scope:
            writer.builder.move(op)
        _lower_block(writer.unit, scope.body.block)


def _lower_steps(evaluator: Evaluator, ops: Sequence[Operation]) -> None:
    """Each op that does something becomes a statement of its own."""
    live: dict[SSAValue, None] = {}
    order = {op: number for number, op in enumerate(ops)}
    initialisers = {op: initialiser_of(op) for op in ops if isinstance(op, prog.VariableOp)}
    on_demand = {each for pair in initialisers.items() if pair[1] is not None for each in pair}
    for op in (op for op in ops if op not in on_demand):
        if isinstance(op, prog.Declaration):
            evaluator.writer.builder.move(op)
            _lower_own_expressions(evaluator.writer.unit, op)
        elif op.results:
            live[op.results[0]] = None
            if isinstance(op, prog.CallOp | prog.AtomicOp) and not is_array(op.results[0]):
                evaluator.pin(op.results[0])
        else:
            for value in live if op.next_op else ():
                if any(_position(use.operation, order) > order[op] for use in value.uses):
                    evaluator.pin(value)
            live.clear()
            _lower_step(evaluator, op)


def _position(op: Operation | None, order: dict[Operation, int]) -> int:
    while op is not None and op not in order:
        op = op.parent_op()
    return -1 if op is None else order[op]


def _lower_step(evaluator: Evaluator, op: Operation) -> None:
    if op.regions:
        _lower_statement(Evaluator(evaluator.writer, evaluator.replaced), op)
    elif isinstance(op, prog.AssignOp) and assignment.holds_array(op.place):
        assignment.lower_assignment(evaluator, op)
    elif isinstance(op, prog.AllocateOp) and assignment.takes_elements(op):
        assignment.lower_allocation(evaluator, op)
    elif isinstance(op, prog.CallOp):
        calls.lower_subroutine(evaluator, op)
    elif isinstance(op, prog.JumpOp | prog.LabelOp):
        evaluator.writer.builder.move(op)
    else:
        evaluator.writer.perform(op, [evaluator.term(operand) for operand in op.operands])
    evaluator.prepare_to_write(())


def _refill(writer: Writer, op: Operation, number: int, values: Sequence[Term]) -> None:
    for inner in reversed(list(op.regions[number].block.ops)):
        prog.erase(inner)
    writer.yield_in(op, number, values)


def _lower_yields(unit: Unit, op: Operation, number: int) -> None:
    """Bounds and tests are computed into variables beforehand."""
    yielded, outside = op.regions[number].block.last_op, Writer(unit, op)
    assert yielded is not None
    values: list[Term] = [
        outside.variable("value", value.type)
        if (known := prog.integer_value(value)) is None
        else Literal(known, value.type)
        for value in yielded.operands
    ]
    with _writing(unit, op) as writer:
        evaluator = Evaluator(writer)
        for value, holder in zip(yielded.operands, values, strict=True):
            if isinstance(holder, Variable):
                writer.assign(holder, evaluator.term(value))
    _refill(outside, op, number, [terms.load(value) if value.is_place else value for value in values])
    if isinstance(op, prog.IfOp):
        op.remove_flags("chained")


def _lower_selector(unit: Unit, op: prog.AssociateOp) -> None:
    """What the name stands for lasts as long as the name."""
    with _writing(unit, op, is_scoped=False) as writer:
        evaluator, selected = Evaluator(writer), op.selected
        if isinstance(selected.type, prog.RefType) and not has_vector_subscript(selected):
            place = evaluator.term(selected)
        else:
            place = assignment.whole_source(evaluator, selected)
        place = place if place.is_place else writer.hold("selector", place)
    _refill(writer, op, 0, [place])


def _test_in_body(unit: Unit, loop: prog.WhileOp) -> prog.IfOp:
    """while (test) body  ->  while (true) { if (test) {} else exit; body }"""
    label = loop.label.data if loop.label else Writer(unit, loop).label("while")
    loop.set(label=label)
    builder = prog.Builder.at_start(loop.body)
    test = builder.add(prog.IfOp())
    with builder.inside(test.test):
        for op in list(loop.test.block.ops):
            builder.move(op)
    with builder.inside(test.otherwise):
        builder.add(prog.JumpOp(prog.Jump.EXIT, label))
    builder.fill(loop.test, lambda: [1], i1)
    return test
