"""`matmul`, as a plain nest that the scheduler tiles like any other contraction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i1

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import Elements, Filled, Position, Source, broadcast, common_shape, remembered
from loopwright.lowering.arrays.reductions import inner_product, reordering
from loopwright.lowering.arrays.searches import SHORT
from loopwright.lowering.arrays.terms import ZERO, Index, Literal, Term, apply

if TYPE_CHECKING:
    from xdsl.ir import Attribute, SSAValue

    from loopwright.lowering.arrays.evaluator import Evaluator


def _factor(evaluator: Evaluator, value: SSAValue, is_reused: bool) -> Elements:
    factor = evaluator.operand(value)
    return evaluator.keep(value) if is_reused and not factor.sample.is_a(prog.LoadOp) else factor


def _runs_along_rows(matrix: Elements) -> bool:
    """Whether neighbours in memory differ in the second index, as those of a transposed matrix do."""
    here, there = matrix.at([ZERO, ZERO]), matrix.at([ZERO, Index(1)])
    if not here.is_a(prog.LoadOp) or not here.operands[0].is_a(prog.ElementOp):
        return False
    return here.operands[0].operands[1] != there.operands[0].operands[1]


def _multiply_add(total: Term, left: Term, right: Term) -> Term:
    product = apply("and" if total.type == i1 else "mul", left, right)
    return apply("or" if total.type == i1 else "add", total, product)


def _written_out(left: Elements, right: Elements, depth: int, kind: Attribute) -> Elements:
    """A product with short sums is an expression like any other, and needs no place of its own."""
    rows = len(left.shape) - 1

    def at(position: Position) -> Term:
        total: Term = Literal(0, kind)
        for k in map(Index, range(depth)):
            total = _multiply_add(total, left.at([*position[:rows], k]), right.at([k, *position[rows:]]))
        return total

    return Elements([*left.shape[:-1], *right.shape[1:]], remembered(at))


def _matmul(evaluator: Evaluator, op: prog.IntrinsicOp) -> Source:
    writer, kind = evaluator.writer, prog.element_of(op.results[0].type)
    rows, columns = (prog.rank_of(operand.type) - 1 for operand in op.operands)
    left, right = _factor(evaluator, op.operands[0], columns > 0), _factor(evaluator, op.operands[1], rows > 0)
    writer.check_conformance(left.shape[-1:], right.shape[:1])
    depth, shape = common_shape([left.shape[-1:], right.shape[:1]])[0], [*left.shape[:-1], *right.shape[1:]]
    if depth.number is not None and depth.number <= SHORT:
        # The loops around a written-out sum should run down the columns of the left factor.
        is_turned = rows and columns and shape[0].number is None and _runs_along_rows(left)
        return _written_out(writer.materialised(left) if is_turned else left, right, depth.number, kind)
    # The loop over the sum goes where it leaves the innermost one running through memory in order.
    inner = 0 if rows and _runs_along_rows(left) else 1

    def sum_columns(destination: Elements) -> None:
        with writer.loops(writer.nest(shape, destination.starts)) as (column,):
            writer.assign(destination.at([column]), inner_product(writer, left, right.line(0, [column]), kind))

    def fill(destination: Elements) -> None:
        writer.copy(destination, broadcast(Literal(0, kind), shape))
        starts = list(destination.starts)
        nest = writer.nest([*shape[:inner], depth, *shape[inner:]], [*starts[:inner], right.starts[0], *starts[inner:]])
        position = nest.position
        k = position.pop(inner)
        total = destination.at(position)
        factors = left.at([position[0], k]), right.at([k, *position[1:]])
        value = _multiply_add(terms.convert(terms.load(total), kind), *factors)
        writer.sweep(nest, {total: value}, flags=reordering(writer, [depth]))

    return Filled(shape, kind, fill if rows else sum_columns)


FUNCTIONS = {"matmul": _matmul}
