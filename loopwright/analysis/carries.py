"""Finds the values that each iteration of an innermost loop takes from the one before, and how they feed each other.

Lanes can hand such values on. One that does not depend on itself, as in `left = right`, is only moved by a lane. One
that does, as in `x(j) = max(a(j), x(j - 1) - gap)`, is guessed by a scan and then checked, so whatever is said here of
its slope can cost time, but never change a result. The body runs on guesses, so nothing that follows them may fault.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, IntegerType, i1
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import effects_of, effects_of_value, expression_ops
from loopwright.analysis.linear import linear_form, row_and_position, structure_of
from loopwright.dialects import prog

_LARGEST_BODY = 400
"""Ops. It is built several times."""
_MOST_CARRIES = 6
_MOST_SLOPES = 8
_PASSIVE = (prog.ConstantOp, prog.PartOp, prog.ViewOp, prog.InquireOp, prog.TextOp, prog.NameOp)
_NEVER_FAULT = prog.COMPARISONS | {"add", "sub", "mul", "neg", "abs", "min", "max", "select", "paren", "convert"}
_NEVER_FAULT |= {"and", "or", "xor", "not"}

Slope = tuple[tuple[int, SSAValue], ...]
"""Values that are added to a carry, each with its sign."""


class Influence(NamedTuple):
    """How a value follows one carry. With no slopes, it does only through tests."""

    slopes: frozenset[Slope | None] = frozenset()
    """One for each way through the body. None is by more than additions."""
    extremes: frozenset[str] = frozenset()
    """`min` and `max`, as far as those are taken on the way."""


Flow = Mapping["Carry", Influence]
_UNCHANGED = Influence(frozenset([()]))


@dataclass(eq=False)
class Carry:
    """A variable that the body sets, or the element that it stores in a row."""

    place: SSAValue
    stores: list[Operation] = field(default_factory=list)
    loads: list[Operation] = field(default_factory=list)
    trailing: list[Operation] = field(default_factory=list)
    """The loads of the element that the iteration before has stored."""
    is_taken: bool = False
    """Whether an iteration uses what the one before has left."""
    is_always_stored: bool = False
    flow: Flow = field(default_factory=dict)
    """What it follows at the end of an iteration."""

    @property
    def is_variable(self) -> bool:
        return isinstance(self.place.owner, prog.Declaration)

    @property
    def sources(self) -> set[Carry]:
        """Also those of earlier iterations."""
        found = set(self.flow)
        while more := {each for source in found for each in source.flow} - found:
            found |= more
        return found


class Carries(NamedTuple):
    written: list[Carry]
    rounds: list[list[Carry]]
    """Those that are taken, and follow only the ones of earlier rounds."""
    guessed: list[Carry]
    """The others that are taken."""

    @property
    def links(self) -> int:
        """How many loads take an element that the loop stores."""
        return sum(len(each.loads) + len(each.trailing) for each in self.written if not each.is_variable)


class _Unsuited(Exception):
    pass


def carries_of(loop: prog.LoopOp, private: Container[SSAValue]) -> Carries | None:
    """None if there is nothing to hand on, or lanes cannot. Elements that are spelled apart are taken to be apart."""
    try:
        written = _Tracer(loop, private).trace()
    except _Unsuited:
        return None
    pending, settled, rounds = [each for each in written if each.is_taken], set[Carry](), []
    while ready := [each for each in pending if settled.issuperset(each.flow)]:
        rounds.append(ready)
        settled.update(ready)
        pending = [each for each in pending if each not in settled]
    is_few = 0 < len(settled) + len(pending) <= _MOST_CARRIES
    return Carries(written, rounds, pending) if is_few and all(map(_can_be_guessed, pending)) else None


def _can_be_guessed(carry: Carry) -> bool:
    """Reals round, so a scan would seldom hit their bits."""
    kind, own = prog.content_of(carry.place), carry.flow.get(carry)
    if not isinstance(kind, IntegerType) or kind == i1:
        return False
    if own is None:
        return carry not in carry.sources or any(each in each.flow for each in carry.sources)
    return bool(own.slopes) and None not in own.slopes and len(own.extremes) == 1


def _joined(flows: Iterable[Flow]) -> dict[Carry, Influence]:
    joined: dict[Carry, Influence] = {}
    for carry, (slopes, extremes) in (item for flow in flows for item in flow.items()):
        known = joined.get(carry, Influence())
        slopes |= known.slopes
        joined[carry] = Influence(
            slopes if len(slopes) <= _MOST_SLOPES else frozenset([None]), extremes | known.extremes
        )
    return joined


def _plus(flow: Flow, sign: int, value: SSAValue | None) -> Flow:
    """Without a value, something other than an addition is done."""
    return {
        carry: each._replace(
            slopes=frozenset(
                None if slope is None or value is None else (*slope, (sign, value)) for slope in each.slopes
            )
        )
        for carry, each in flow.items()
    }


def _taking(extreme: str, influence: Influence) -> Influence:
    return influence._replace(extremes=influence.extremes | {extreme}) if influence.slopes else influence


@dataclass
class _State:
    """At one point of the body."""

    held: dict[Hashable, Flow]
    """For variables and carries."""
    touched: set[Hashable]
    """The places that are known to exist, since every way here has used them."""
    stored: set[Hashable]
    is_guessed: bool = False
    """Whether a wrong guess may lead here."""


class _Tracer:
    def __init__(self, loop: prog.LoopOp, private: Container[SSAValue]) -> None:
        self.loop, self.private = loop, private
        self.flows: dict[SSAValue, Flow] = {}
        self.effects = effects_of(list(loop.body.ops))
        self.carries: dict[Hashable, Carry] = {}
        self.behind: dict[Hashable, Carry] = {}

    def trace(self) -> list[Carry]:
        ops = list(prog.walk(self.loop.body))
        if len(ops) > _LARGEST_BODY or self.effects.others:
            raise _Unsuited
        for store in (op for op in ops if isinstance(op, prog.StoreOp) and not self._is_private(op.place)):
            self._add(store)
        state = _State({}, set(), set())
        self._block(self.loop.body.block, state)
        for key, carry in self.carries.items():
            if not carry.is_variable and (carry.loads or carry.trailing) and key not in state.touched:
                raise _Unsuited
            carry.flow, carry.is_always_stored = self._held(key, state), key in state.stored
        return list(self.carries.values())

    def _is_private(self, place: SSAValue) -> bool:
        op = place.owner
        is_local = (
            isinstance(op, prog.VariableOp) and self.loop.is_ancestor(op) and op.storage.data == prog.Storage.LOCAL
        )
        return is_local or place in self.private

    def _add(self, store: prog.StoreOp) -> None:
        op, key = store.place.owner, _key_of(store.place)
        if not isinstance(store.value.type, IntegerType | AnyFloat):
            raise _Unsuited
        self.carries.setdefault(key, Carry(store.place)).stores.append(store)
        if isinstance(op, prog.ElementOp):
            row, position = row_and_position(op)
            self.behind[row, position - self._way_of(op)] = self.carries[key]
        elif not isinstance(op, prog.VariableOp):
            raise _Unsuited

    def _way_of(self, element: prog.ElementOp) -> int:
        """The step along its row, which must be all that changes its place."""
        counter, along = self.loop.counter, linear_form(element.subscripts[0])
        way = along.coefficient(counter) * (prog.integer_value(self.loop.range[2]) or 0)
        rest = [element.base, *element.subscripts[1:], *(t.value for t in along.terms if t.variable is not counter)]
        if abs(way) != 1 or not all(is_steady(each, self.loop) for each in rest):
            raise _Unsuited
        return way

    def _held(self, key: Hashable, state: _State) -> Flow:
        carry = self.carries.get(key)
        return state.held.get(key, {carry: _UNCHANGED} if carry and carry.is_variable else {})

    def _flow(self, value: SSAValue) -> Flow:
        return self.flows.get(value, {})

    def _block(self, block: Block, state: _State) -> None:
        for op in block.ops:
            if isinstance(op, prog.LoadOp):
                self.flows[op.result] = self._load(op, state)
            elif isinstance(op, prog.StoreOp):
                state.held[_key_of(op.place)] = self._flow(op.value)
                state.touched.add(_key_of(op.place))
                state.stored.add(_key_of(op.place))
            elif isinstance(op, prog.ApplyOp):
                self.flows[op.result] = self._apply(op, state)
            elif isinstance(op, prog.IfOp | prog.ConditionalOp):
                self._branch(op, state)
            elif isinstance(op, prog.StatementOp | prog.BlockOp):
                self._block(op.regions[0].block, state)
            elif isinstance(op, prog.YieldOp) or (isinstance(op, prog.VariableOp) and not op.bound_values):
                continue
            elif not isinstance(op, _PASSIVE) or any(map(self._flow, op.operands)):
                raise _Unsuited

    def _load(self, op: prog.LoadOp, state: _State) -> Flow:
        key, variable = _key_of(op.place), op.place.owner
        is_plain = isinstance(variable, prog.VariableOp) and not variable.has("optional")
        flow = self._held(key, state)
        if key in self.carries:
            if key in self.behind:
                raise _Unsuited
            self.carries[key].loads.append(op)
        elif key in self.behind:
            self.behind[key].trailing.append(op)
            flow = {self.behind[key]: _UNCHANGED}
        elif state.is_guessed and not is_plain and not (key in state.touched and self._stays(op.place)):
            raise _Unsuited
        state.touched.add(key)
        for carry in flow:
            carry.is_taken = True
        return flow

    def _stays(self, place: SSAValue) -> bool:
        return not self.effects.may_change(effects_of_value(place))

    def _apply(self, op: prog.ApplyOp, state: _State) -> Flow:
        function, flows = op.function.data, [self._flow(each) for each in op.operands]
        is_whole = isinstance(op.result.type, IntegerType) and op.result.type != i1
        is_rounded = function != "select" and not isinstance(op.operands[0].type, IntegerType | prog.LogicalType)
        if is_whole and (is_rounded or function not in _NEVER_FAULT) and (state.is_guessed or any(flows)):
            raise _Unsuited
        if function in ("convert", "paren"):
            return flows[0]
        if function == "select":
            return self._chosen(op.operands[0], *flows[1:])
        if function in ("min", "max"):
            return {carry: _taking(function, each) for carry, each in _joined(flows).items()}
        if function in ("add", "sub") and not any(each.slopes for each in flows[1].values()):
            return _joined([_plus(flows[0], 1 if function == "add" else -1, op.operands[1]), flows[1]])
        if function == "add":
            is_twice = any(each.slopes and carry in flows[1] for carry, each in flows[0].items())
            return _joined(_plus(flows[at], 1, None if is_twice else op.operands[1 - at]) for at in (0, 1))
        return dict.fromkeys(_joined(flows), Influence()) if op.result.type == i1 else _plus(_joined(flows), 1, None)

    def _branch(self, op: prog.IfOp | prog.ConditionalOp, state: _State) -> None:
        if isinstance(op, prog.IfOp):
            self._block(op.test.block, state)
        is_guessed = state.is_guessed or bool(self._flow(op.condition))
        one, other = (_State(dict(state.held), set(state.touched), set(state.stored), is_guessed) for _ in range(2))
        self._block(op.then.block, one)
        self._block(op.otherwise.block, other)
        for key in {**one.held, **other.held}:
            if (flows := (self._held(key, one), self._held(key, other)))[0] is not flows[1]:
                state.held[key] = self._chosen(op.condition, *flows)
        state.touched |= one.touched & other.touched
        state.stored |= one.stored & other.stored
        if isinstance(op, prog.ConditionalOp):
            values = (self._flow(prog.yielded(op, index)[0]) for index in (0, 1))
            self.flows[op.result] = self._chosen(op.condition, *values)

    def _chosen(self, condition: SSAValue, then: Flow, otherwise: Flow) -> Flow:
        """A test that keeps a carry where it is the greater takes a maximum."""
        flow, test = _joined([then, otherwise, dict.fromkeys(self._flow(condition), Influence())]), condition.owner
        if isinstance(test, prog.ApplyOp) and test.function.data in ("lt", "le", "gt", "ge"):
            sides = [*map(self._flow, test.operands), then, otherwise]
            for carry in flow:
                left, right, first, second = (bool(each.get(carry, Influence()).slopes) for each in sides)
                if left != right and first != second:
                    is_max = (test.function.data in ("gt", "ge")) == (left == first)
                    flow[carry] = _taking("max" if is_max else "min", flow[carry])
        return flow


def _key_of(place: SSAValue) -> Hashable:
    return row_and_position(place.owner) if isinstance(place.owner, prog.ElementOp) else structure_of(place)


def is_steady(value: SSAValue, loop: prog.LoopOp) -> bool:
    """Whether it names no variable that the loop sets. The loop core sees to the elements that it reads."""
    variables = {each for op in expression_ops(value) if isinstance(op, prog.LoadOp) for each in op.operands}
    stores = (use.operation for each in variables if isinstance(each.owner, prog.Declaration) for use in each.uses)
    return not any(op is loop or (isinstance(op, prog.StoreOp) and loop.is_ancestor(op)) for op in stores)
