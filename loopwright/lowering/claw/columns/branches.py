"""For source output: takes divisions, roots and library functions out of branches that differ between columns.

Fortran compilers do not vectorise a loop in which a condition guards something that may trap. So it becomes three:

    if (x > 0) y = a / x   ->   taken = 0; if (x > 0) taken = 1
                                value = a / (x*taken - (taken - 1))
                                if (x > 0) y = value

The operand is exactly `x` where the branch is taken, and 1 elsewhere, so no column divides by zero that did not before.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.columns import Divergence
from loopwright.analysis.columns_usage import nested
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, root_of, variable_of
from loopwright.dialects import prog
from loopwright.lowering.claw import editing, variables

_GUARDED_OPERAND = {"div": 1, "pow": 0, **dict.fromkeys(prog.LIBRARY_MATHS - {"atanh"} | {"sqrt"}, 0)}
_MOST_NEIGHBOURS = 64
_MOST_VALUES = 16
"""Each is an array for a block of columns, and is computed for all of them."""


def take_out_of_branches(divergence: Divergence) -> set[Operation]:
    """Gives the statements that must each begin a new loop over the columns."""
    breaks: set[Operation] = set()
    for op in list(nested(divergence.usages.procedure.body.block.ops)):
        if isinstance(op, prog.IfOp) and op in divergence.per_column and _is_alone(op, divergence):
            tree = _Tree(op, divergence)
            if tree.is_suitable():
                breaks.update(tree.apply())
    return breaks


def _is_alone(choice: prog.IfOp, divergence: Divergence) -> bool:
    assert choice.parent is not None
    is_outermost = choice.parent_op() not in divergence.per_column and not choice.has("chained")
    return is_outermost and divergence.leaving.isdisjoint(choice.parent.ops) and not editing.markers_of(choice)


def _neighbours(op: Operation) -> list[Operation]:
    """The op, and the statements and `if`s on either side, up to a loop or a preprocessor line."""
    found = [op]
    for way in ("prev_op", "next_op"):
        other = getattr(op, way)
        while len(found) < _MOST_NEIGHBOURS and other is not None and _is_straight(other):
            found.append(other)
            other = getattr(other, way)
    return found


def _is_straight(op: Operation) -> bool:
    if isinstance(op, prog.TextOp):
        return op.kind.data == "comment"
    return isinstance(op, prog.StatementOp | prog.IfOp) and not any(
        isinstance(each, prog.JumpOp) for each in nested([op])
    )


def _guarded_operand(op: Operation) -> int | None:
    if not isinstance(op, prog.ApplyOp) or not isinstance(op.result.type, AnyFloat):
        return None
    index = _GUARDED_OPERAND.get(op.function.data)
    if index is None or isinstance(op.operands[index].owner, prog.ConstantOp):
        return None
    return None if op.function.data == "pow" and (prog.integer_value(op.operands[1]) or -1) > 0 else index


def _store_of(op: Operation) -> prog.StoreOp | None:
    last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
    return last if isinstance(last, prog.StoreOp) else None


def _may_trap(op: Operation) -> bool:
    return any(_guarded_operand(each) is not None for each in prog.walk(op))


class _Tree:
    """An `if`, with those inside it."""

    def __init__(self, choice: prog.IfOp, divergence: Divergence) -> None:
        self.choice, self.usages = choice, divergence.usages
        self.ops = [op for op in nested([choice]) if not (editing.is_comment(op))]
        self.early = list(self._early(choice))
        """The statements whose values are computed beforehand."""

    def _early(self, choice: prog.IfOp) -> Iterator[Operation]:
        for region in (choice.then, choice.otherwise):
            ops = editing.executable(region.block.ops)
            count = max((index + 1 for index, op in enumerate(ops) if _may_trap(op)), default=0)
            for op in ops[:count]:
                yield from self._early(op) if isinstance(op, prog.IfOp) else [op]

    def is_suitable(self) -> bool:
        choices = [op for op in self.ops if isinstance(op, prog.IfOp)]
        usage = self.usages.total([self.choice])
        if (
            not 0 < len(self.early) <= _MOST_VALUES
            or usage.effects
            or not all(op in choices or _store_of(op) for op in self.ops)
        ):
            return False
        for choice in choices:
            for op in choice.test.block.ops:
                is_late = isinstance(op, prog.LoadOp) and self._source(op, choice) is not None
                is_guarded = choice is not self.choice and _guarded_operand(op) is not None
                if is_late or is_guarded or isinstance(op, prog.CallOp | prog.IntrinsicOp):
                    return False
        touched = self._always_touched()
        return all(self._can_run_early(op, touched) for op in self.early)

    def _always_touched(self) -> set[Hashable]:
        """The elements that are sure to exist, since the statements around the `if` use them too."""
        siblings = _neighbours(self.choice)
        changing = self.usages.total(siblings).writes
        blocks = [self.choice.test.block, *(op.body.block for op in siblings if isinstance(op, prog.StatementOp))]
        elements: list[SSAValue] = [op.place for block in blocks for op in block.ops if isinstance(op, prog.ElementOp)]
        stores = [
            [store.place for op in region.block.ops if (store := _store_of(op))] for region in self.choice.regions[1:]
        ]
        elements += [each for each in stores[0] if structure_of(each) in map(structure_of, stores[1])]
        return {structure_of(each) for each in elements if changing.isdisjoint(self.usages.reads_of(each))}

    def _can_run_early(self, statement: Operation, touched: set[Hashable]) -> bool:
        store = _store_of(statement)
        assert store is not None
        for op in expression_ops(store.value):
            if isinstance(op, prog.LoadOp):
                is_scalar = variable_of(op.place) is not None and not has_flag(root_of(op.place), "optional")
                if (not is_scalar and structure_of(op.place) not in touched) or self._source(
                    op, statement
                ) is self.choice:
                    return False
            elif isinstance(op, prog.ApplyOp):
                is_real = isinstance(op.result.type, AnyFloat)
                if op.function.data in ("rem", "mod", "atanh") or (op.function.data in ("div", "pow") and not is_real):
                    return False
            elif not isinstance(op, prog.ConstantOp | prog.PartOp):
                return False
        return isinstance(store.value.type, AnyFloat)

    def _source(self, load: prog.LoadOp, statement: Operation) -> Operation | None:
        """The earlier statement of the tree that sets what is loaded; the whole tree if no single one does."""
        root = root_of(load.place)
        for op in (statement, *prog.ancestors(statement)):
            if op is self.choice:
                break
            earlier = op.prev_op
            while earlier is not None:
                if root in self.usages.total([earlier]).writes:
                    is_whole = earlier in self.early and root in self.usages.own(earlier).defines
                    return earlier if is_whole else self.choice
                earlier = earlier.prev_op
        return None

    def apply(self) -> tuple[Operation, Operation]:
        builder = prog.Builder.before(self.choice)
        masks = self._set_masks(builder)
        values: dict[Operation, SSAValue] = {}
        computing = []
        for statement in self.early:
            store = _store_of(statement)
            assert store is not None and statement.parent is not None
            name = f"{editing.spelling_of(root_of(store.place))[:48]}_value"
            values[statement] = variables.declare(statement, name, store.value.type, store.place)
            with builder.statement() as op:
                builder.store(
                    self._guarded(builder, store.value, statement, values, masks[statement.parent]), values[statement]
                )
            computing.append(op)
        for statement, value in values.items():
            store = _store_of(statement)
            assert store is not None
            store.operands[0] = prog.Builder.before(store).load(value)
            editing.erase_dead(statement)
        return computing[0], self.choice

    def _set_masks(self, builder: prog.Builder) -> dict[Block, SSAValue]:
        masks: dict[Block, SSAValue] = {}
        for statement in self.early:
            store = _store_of(statement)
            if statement.parent is not None and statement.parent not in masks and store is not None:
                masks[statement.parent] = variables.declare(statement, "taken", store.value.type, store.place)
                builder.set(masks[statement.parent], lambda: 0)
        self._copy_tests(builder, self.choice, masks)
        return masks

    def _copy_tests(self, builder: prog.Builder, choice: prog.IfOp, masks: dict[Block, SSAValue]) -> None:
        with builder.if_(lambda: builder.copy(choice.condition)) as copy:
            pass
        for old, new in zip(choice.regions[1:], copy.regions[1:], strict=True):
            with builder.inside(new):
                if old.block in masks:
                    builder.set(masks[old.block], lambda: 1)
                for op in old.block.ops:
                    if isinstance(op, prog.IfOp) and _may_trap(op):
                        self._copy_tests(builder, op, masks)

    def _guarded(
        self,
        builder: prog.Builder,
        value: SSAValue,
        statement: Operation,
        values: dict[Operation, SSAValue],
        mask: SSAValue,
    ) -> SSAValue:
        copies: dict[SSAValue, SSAValue] = {}
        for op in expression_ops(value):
            if isinstance(op, prog.LoadOp) and (source := self._source(op, statement)) is not None:
                copies[op.result] = builder.load(values[source])
            elif isinstance(op, prog.ApplyOp) and (index := _guarded_operand(op)) is not None:
                operands = [builder.copy(each, copies) for each in op.operands]
                taken = builder.convert(builder.load(mask), operands[index].type)
                kept, rest = builder.apply("mul", operands[index], taken), builder.apply("sub", taken, 1)
                operands[index] = builder.apply("sub", kept, builder.apply("paren", rest))
                copies[op.result] = builder.apply(op.function.data, *operands, kind=op.result.type)
        return builder.copy(value, copies)
