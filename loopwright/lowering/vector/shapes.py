"""Finds how the values, variables and control flow of a loop's body differ from lane to lane."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.analysis.cost import NEAR_ELEMENTS
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.endings import ends_the_program
from loopwright.analysis.magnitudes import Magnitudes
from loopwright.dialects import prog

Stride = int | None
"""How much a value grows from one lane to the next: 0 if it is uniform, None if there is no rule.
For a place it counts elements along the first dimension."""

_SAME_IN_ALL_LANES = (prog.ConstantOp, prog.InquireOp, prog.DerefOp, prog.ViewOp, prog.SectionOp, prog.CastOp)
_PASSIVE = (prog.YieldOp, prog.TextOp, prog.PrefetchOp)


class NotVectorisable(Exception):
    """Says why the loop stays scalar, which is always right too."""


def fits_a_lane(kind: Attribute) -> bool:
    part = kind.element_type if isinstance(kind, ComplexType) else kind
    return isinstance(part, IntegerType | AnyFloat | prog.LogicalType) and not prog.is_wide(part)


def _ancestors(op: Operation, root: Operation) -> Iterator[Operation]:
    """From the op itself out to `root`, which is left out."""
    current: Operation | None = op
    while current is not None and current is not root:
        yield current
        current = current.parent_op()


def _named(variable: SSAValue) -> str:
    return f"`{variable.owner.spelling.data}`" if isinstance(variable.owner, prog.Declaration) else "one place"


class Shapes:
    """Starts from the hope that all is uniform, and gives up on one thing at a time until nothing changes."""

    def __init__(self, loop: prog.LoopOp) -> None:
        step = prog.integer_value(loop.range[2])
        if not step:
            raise NotVectorisable("its step is not a constant")
        if any(
            way is prog.Sharing.MUL and isinstance(prog.content_of(each), ComplexType)
            for each, way in loop.sharings.items()
        ):
            raise NotVectorisable("it forms a complex product")
        self.loop = loop
        self.step = step
        self.strides: dict[SSAValue, Stride] = {}
        self.divergent: set[Operation] = set()
        """Constructs in which some of the lanes that enter are switched off."""
        self.masked_jumps: set[prog.JumpOp] = set()
        self.contents: dict[SSAValue, Stride] = {
            variable: None for variable, sharing in loop.sharings.items() if sharing is not prog.Sharing.PRIVATE
        }
        """The stride of what each private variable holds."""
        self._ops = list(prog.walk(loop.body))
        self.private = set(loop.shared)
        self._mentions: dict[SSAValue, list[Operation]] = defaultdict(list)
        for op in self._ops:
            if isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.LOCAL:
                self.private.add(op.place)
            elif isinstance(op, prog.LoopOp):
                self.private.add(op.counter)
            for operand in op.operands:
                if isinstance(operand.owner, prog.Declaration):
                    self._mentions[operand].append(op)
        self.magnitudes = Magnitudes(self._definition_of)
        known = None
        while known != (state := (dict(self.contents), len(self.divergent), len(self.masked_jumps))):
            known = state
            self._visit(loop.body.block)

    def stride(self, value: SSAValue) -> Stride:
        return self.strides.get(value, 0)

    def _definition_of(self, place: SSAValue) -> SSAValue | None:
        """What the one store gives a variable that each iteration has for itself."""
        if place not in self.private or self.loop.sharings.get(place, prog.Sharing.PRIVATE) is not prog.Sharing.PRIVATE:
            return None
        writers = [op for op in self._mentions[place] if not isinstance(op, prog.LoadOp)]
        return writers[0].value if len(writers) == 1 and isinstance(writers[0], prog.StoreOp) else None

    def step_along_a_row(self, place: SSAValue) -> int | None:
        """In elements, if the lanes take every element of one row, or every few."""
        op = place.owner
        if not isinstance(op, prog.ElementOp) or any(self.stride(each) != 0 for each in (op.base, *op.subscripts[1:])):
            return None
        step = self.stride(op.subscripts[0])
        return step if step and abs(step) <= NEAR_ELEMENTS else None

    def is_fixed_row(self, place: SSAValue) -> bool:
        """Whether the lanes are neighbours, and nothing but the counters says where."""
        if self.stride(place) not in (1, -1) or self.private_root(place):
            return False
        loads = (op for op in expression_ops(place) if isinstance(op, prog.LoadOp))
        return all(
            isinstance(op.place.owner, prog.Declaration) and (op.place not in self.private or self.counting_loop(op))
            for op in loads
        )

    def holds_lanes(self, variable: SSAValue) -> bool:
        return self.contents.get(variable, 0) != 0

    def private_root(self, place: SSAValue) -> SSAValue | None:
        """The private variable that a place is, or is an element of."""
        root = place.owner.base if isinstance(place.owner, prog.ElementOp) else place
        return root if root in self.private else None

    def counting_loop(self, load: prog.LoadOp) -> prog.LoopOp | None:
        """The inner loop whose index this is."""
        for op in _ancestors(load, self.loop):
            parent = op.parent_op()
            if isinstance(parent, prog.LoopOp) and parent.counter is load.place and op.parent is parent.body.block:
                return None if parent is self.loop else parent
        return None

    def is_ending(self, region: Region) -> bool:
        """Only among columns may a later iteration be the one that stops the program."""
        return self.loop.has("columns") and ends_the_program(region)

    def variables_in(self, ending: Region) -> list[SSAValue]:
        """Those from outside it."""
        return list(
            dict.fromkeys(
                each for op in prog.walk(ending) for each in op.operands if not ending.is_ancestor(each.owner)
            )
        )

    def loop_counted_by(self, variable: SSAValue, ending: Region) -> prog.LoopOp | None:
        assert ending.parent is not None
        around = _ancestors(ending.parent, self.loop)
        return next((op for op in around if isinstance(op, prog.LoopOp) and op.counter is variable), None)

    def _check_ending(self, ending: Region) -> None:
        counters = {op.counter for op in self._ops if isinstance(op, prog.LoopOp) and not ending.is_ancestor(op)}
        for variable in self.variables_in(ending):
            is_array = self.holds_lanes(variable) and prog.rank_of(prog.content_of(variable)) > 0
            if is_array or (variable in counters and self.loop_counted_by(variable, ending) is None):
                raise NotVectorisable(f"it may show {_named(variable)} and stop")

    def target_of(self, jump: prog.JumpOp) -> Operation:
        if jump.kind.data in (prog.Jump.EXIT, prog.Jump.CYCLE):
            for op in [*_ancestors(jump, self.loop), *([self.loop] if jump.kind.data == prog.Jump.CYCLE else [])]:
                if op.properties.get("label") == jump.target:
                    return op
        raise NotVectorisable(f"it is left by `{jump.kind.data}`")

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            for region in op.regions:
                self._check_ending(region) if self.is_ending(region) else self._visit(region.block)
            if isinstance(op, prog.ApplyOp):
                self.strides[op.result] = self._applied(op)
            elif isinstance(op, prog.LoadOp):
                self.strides[op.result] = self._loaded(op)
            elif isinstance(op, prog.ElementOp | prog.ComponentOp):
                self.strides[op.place] = self._reached(op)
            elif isinstance(op, prog.StoreOp):
                self._store(op)
            else:
                self._control(op)
            if op.results and not isinstance(op.results[0].type, prog.RefType):
                if self.stride(op.results[0]) != 0 and not fits_a_lane(op.results[0].type):
                    raise NotVectorisable("it computes with values that do not fit a lane")

    def _applied(self, op: prog.ApplyOp) -> Stride:
        strides = [self.stride(each) for each in op.operands]
        kind, function = op.result.type, op.function.data
        if all(stride == 0 for stride in strides):
            return 0
        if function == "bitcast" and any(isinstance(each, ComplexType) for each in (kind, op.operands[0].type)):
            raise NotVectorisable("it takes the bits of a complex number")
        if None in strides or not isinstance(kind, IntegerType) or kind.bitwidth < 32 or op.has("wraps"):
            return None
        if prog.is_unsigned(kind) and kind.bitwidth < 64 and self._innermost_divergent_block(op) is not None:
            # The first lane may be off, and its value wrapped.
            return None
        first, last = strides[0] or 0, strides[-1] or 0
        factor = next((each for each in map(prog.integer_value, op.operands) if each is not None), None)
        rules = {"convert": first, "paren": first, "neg": -first, "add": first + last, "sub": first - last}
        # Strides that cancel count as no rule, since the operands are not scalars.
        return {**rules, "mul": factor and (first + last) * factor}.get(function) or None

    def _loaded(self, op: prog.LoadOp) -> Stride:
        if self.counting_loop(op) is not None:
            return 0
        if op.place is self.loop.counter:
            return self.step
        if (root := self.private_root(op.place)) is None:
            return 0 if self.stride(op.place) == 0 else None
        if self.stride(op.place) != 0:
            self.contents[root] = None
        return self.contents.setdefault(root, 0)

    def _reached(self, op: prog.ElementOp | prog.ComponentOp) -> Stride:
        first, *others = [self.stride(each) for each in op.subscripts] or [0]
        if isinstance(op, prog.ComponentOp):
            if op.base in self.private or self.private_root(op.base) is not None or first != 0 or any(others):
                raise NotVectorisable("it has a record of its own")
            return 0 if self.stride(op.base) == 0 else None
        is_own_complex = op.base in self.private and isinstance(prog.content_of(op.place), ComplexType)
        if is_own_complex and any(each != 0 for each in (first, *others)):
            raise NotVectorisable("each iteration takes another element of its own complex array")
        regular = self.stride(op.base) == 0 and first in (-1, 0, 1) and all(each == 0 for each in others)
        return first if regular else None

    def _store(self, op: prog.StoreOp) -> None:
        root = self.private_root(op.place)
        if root is None:
            if self.stride(op.place) == 0:
                raise NotVectorisable(f"all iterations write {_named(op.place)}")
            if not fits_a_lane(op.value.type):
                raise NotVectorisable("it stores values that do not fit a lane")
            return
        stride = self.stride(op.value)
        self._hold(root, op, stride if root is op.place or (stride, self.stride(op.place)) == (0, 0) else None)

    def _hold(self, variable: SSAValue, writer: Operation, stride: Stride) -> None:
        block = self._innermost_divergent_block(writer)
        regular = block is None or block is self.loop.body.block or self._lives_in(variable, block)
        if not regular or self.contents.setdefault(variable, stride) != stride:
            self.contents[variable] = None
        if self.holds_lanes(variable) and not fits_a_lane(prog.element_of(prog.content_of(variable))):
            raise NotVectorisable(f"{_named(variable)} does not fit a lane")

    def _innermost_divergent_block(self, op: Operation) -> Block | None:
        return next((each.parent for each in _ancestors(op, self.loop) if each.parent_op() in self.divergent), None)

    def _lives_in(self, variable: SSAValue, block: Block) -> bool:
        """Only lanes that have just set the variable read it, so it is no matter what the others had."""
        if block.is_ancestor(variable.owner):
            return True
        first = self._mentions[variable][0]
        statement = first.parent_op()
        starts_here = isinstance(first, prog.StoreOp) and statement is not None and statement.parent is block
        return starts_here and all(block.is_ancestor(each) for each in self._mentions[variable])

    def _control(self, op: Operation) -> None:
        if isinstance(op, prog.IfOp | prog.WhileOp):
            if self.stride(op.condition) != 0:
                self.divergent.add(op)
        elif isinstance(op, prog.ConditionalOp):
            if self.stride(op.condition) != 0:
                self.divergent.add(op)
            values = [op.condition, *prog.yielded(op, 0), *prog.yielded(op, 1)]
            self.strides[op.result] = 0 if all(self.stride(each) == 0 for each in values) else None
        elif isinstance(op, prog.LoopOp):
            self._inner_loop(op)
        elif isinstance(op, prog.JumpOp):
            crossed = list(_ancestors(op, (target := self.target_of(op))))[1:]
            if target is self.loop or any(each in self.divergent for each in [*crossed, target]):
                self.masked_jumps.add(op)
                self.divergent.update(
                    [target, *(each for each in crossed if isinstance(each, prog.LoopOp | prog.WhileOp))]
                )
        elif isinstance(op, (*_SAME_IN_ALL_LANES, prog.Declaration)):
            for operand in [*op.operands, *(prog.yielded(op) if isinstance(op, prog.Declaration) else ())]:
                inquires = isinstance(op, prog.InquireOp) and op.what.data in ("lower", "upper", "extent")
                if self.stride(operand) != 0 or (self.private_root(operand) is not None and not inquires):
                    raise NotVectorisable("each iteration works on an array of its own")
        elif not isinstance(op, (*_PASSIVE, prog.StatementOp, prog.BlockOp)):
            what = f"calls `{(op.spelling or op.symbol).data}`" if isinstance(op, prog.CallOp) else f"has {op.name}"
            raise NotVectorisable(f"it {what}")

    def _inner_loop(self, loop: prog.LoopOp) -> None:
        first, last, step = (self.stride(each) for each in loop.range)
        constant_step = prog.integer_value(loop.range[2])
        if (first, last, step) != (0, 0, 0):
            if not constant_step or (first != 0 and abs(constant_step) != 1):
                raise NotVectorisable("an inner loop takes other steps in each iteration")
            self.divergent.add(loop)
        is_read_after = self.loop.sharings.get(loop.counter) is prog.Sharing.LAST or any(
            isinstance(each, prog.LoadOp) and self.counting_loop(each) is None for each in self._mentions[loop.counter]
        )
        if is_read_after:
            self._hold(loop.counter, loop, None if loop in self.divergent else 0)
