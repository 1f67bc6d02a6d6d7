"""Finds the running minima and maxima that are written as tests, so that they can be reordered like `min` and `max`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Access, Callees, effects_of, effects_of_value
from loopwright.analysis.linear import is_exact, structure_of
from loopwright.analysis.liveness import Fate, fate_of, outlives_procedure
from loopwright.analysis.places import has_flag, root_of, takes_any_store
from loopwright.dialects import prog

_MIRRORED = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_DEEPEST = 6


class _Extremum(NamedTuple):
    """`if (value RELATION variable) variable = value`. The relation `max` stands for C's `fmax`."""

    statement: Operation
    variable: SSAValue
    value: SSAValue
    relation: str

    @property
    def function(self) -> str:
        return "min" if self.relation in ("lt", "le") else "max"


@dataclass(frozen=True)
class RecogniseExtremaPass(ModulePass):
    """Turns a test that keeps the largest or least value of a loop into `max` or `min`.

    for i { if (abs(a(i)) > e) e = abs(a(i)) }  ->  t = -inf; for i { t = max(t, abs(a(i))) }; if (t > e) e = t

    A real must be one that is never -0, since the test keeps the first of two zeros and `max` either.
    """

    name = "recognise-extrema"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, callees = prog.settings_of(op), Callees()
        reals: dict[tuple[SSAValue, str], list[_Extremum]] = defaultdict(list)
        for branch in [each for each in prog.statements_in(op) if isinstance(each, prog.IfOp) and settings.auto]:
            _take_the_extreme(branch)
        for found in [each for statement in prog.statements_in(op) if (each := _extremum(statement))]:
            if not settings.auto or not _loops_around(found.statement):
                continue
            if isinstance(found.value.type, IntegerType) and takes_any_store(found.variable):
                _accumulate(found, found.variable)
            elif isinstance(found.value.type, AnyFloat) and settings.fp_model != "strict":
                if settings.fp_model == "fast" or _is_never_negative(found.value, found.statement):
                    reals[found.variable, found.relation].append(found)
        for group in reals.values():
            while group:
                loop, inside = _widest_loop(group, callees)
                if loop is not None:
                    _take_out(loop, inside)
                group = [each for each in group if each not in inside]


def _take_the_extreme(branch: prog.IfOp) -> None:
    """For integers: if (a > b) x = a else x = b  ->  x = max(a, b)"""
    test, (first, second) = branch.condition.owner, map(_lone_store, (branch.then, branch.otherwise))
    if first is None or second is None or not isinstance(test, prog.ApplyOp) or test.function.data not in _MIRRORED:
        return
    compared, stored = (list(map(structure_of, pair)) for pair in (test.operands, (first.value, second.value)))
    if structure_of(first.place) != structure_of(second.place) or compared not in (stored, stored[::-1]):
        return
    effects = effects_of(branch)
    is_plain = (
        not effects.others
        and len(effects.writes) == 2
        and not any(has_flag(root_of(each.place), "volatile") for each in effects.accesses)
    )
    if is_plain and isinstance(first.value.type, IntegerType) and _loops_around(branch):
        builder, is_max = prog.Builder.before(branch), (test.function.data in ("gt", "ge")) == (compared == stored)
        with builder.statement():
            extreme = builder.apply("max" if is_max else "min", *map(builder.copy, test.operands))
            builder.store(extreme, builder.copy(first.place))
        prog.erase(branch)


def _lone_store(region: Region) -> prog.StoreOp | None:
    statement = region.block.first_op
    is_alone = isinstance(statement, prog.StatementOp) and statement is region.block.last_op
    store = statement.regions[0].block.last_op if statement and is_alone else None
    return store if isinstance(store, prog.StoreOp) else None


def _only_store(statement: Operation | None) -> prog.StoreOp | None:
    store = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
    is_scalar = isinstance(store, prog.StoreOp) and isinstance(store.place.owner, prog.VariableOp)
    return store if is_scalar and isinstance(store, prog.StoreOp) else None


def _extremum(statement: Operation) -> _Extremum | None:
    if isinstance(statement, prog.IfOp):
        store = _lone_store(statement.then)
        if store is None or not isinstance(store.place.owner, prog.VariableOp):
            return None
        value = store.value
        relation = _relation(statement.condition, value, store.place) if statement.otherwise.block.is_empty else None
    else:
        store = _only_store(statement)
        if store is None or not isinstance(choice := store.value.owner, prog.ApplyOp):
            return None
        value, relation = _chosen(choice, store.place)
    if store is None or relation is None or has_flag(store.place, "volatile", "optional"):
        return None
    effects = effects_of(statement)
    is_plain = not effects.others and len(effects.writes) == 1 and not effects_of_value(value).may_read(store.place)
    return _Extremum(statement, store.place, value, relation) if is_plain else None


def _loads(value: SSAValue, variable: SSAValue) -> bool:
    return isinstance(value.owner, prog.LoadOp) and value.owner.place is variable


def _unwidened(value: SSAValue) -> SSAValue:
    """C compares narrow integers as `int`."""
    op = value.owner
    return op.operands[0] if isinstance(op, prog.ApplyOp) and op.function.data == "convert" and is_exact(op) else value


def _relation(condition: SSAValue, value: SSAValue, variable: SSAValue) -> str | None:
    test = condition.owner
    if not isinstance(test, prog.ApplyOp) or test.function.data not in _MIRRORED:
        return None
    left, right = test.operands if value.type == test.operands[0].type else map(_unwidened, test.operands)
    if _loads(right, variable) and structure_of(left) == structure_of(value):
        return test.function.data
    is_mirrored = _loads(left, variable) and structure_of(right) == structure_of(value)
    return _MIRRORED[test.function.data] if is_mirrored else None


def _chosen(choice: prog.ApplyOp, variable: SSAValue) -> tuple[SSAValue, str | None]:
    if choice.function.data == "convert" and isinstance(wide := choice.operands[0].owner, prog.ApplyOp):
        return _chosen_when_widened(wide, variable)
    if choice.function.data != "select":
        return choice.result, None
    condition, first, second = choice.operands
    if _is_fmax(choice) and (_loads(first, variable) or _loads(second, variable)):
        return second if _loads(first, variable) else first, "max"
    return first, _relation(condition, first, variable) if _loads(second, variable) else None


def _chosen_when_widened(choice: prog.ApplyOp, variable: SSAValue) -> tuple[SSAValue, str | None]:
    function, arms = choice.function.data, [_unwidened(each) for each in choice.operands[-2:]]
    if function not in ("select", "min", "max") or any(each.type != prog.content_of(variable) for each in arms):
        return choice.result, None
    if function == "select":
        return arms[0], _relation(choice.operands[0], arms[0], variable) if _loads(arms[1], variable) else None
    value, old = arms[::-1] if _loads(arms[0], variable) else arms
    return value, ("gt" if function == "max" else "lt") if _loads(old, variable) else None


def _is_fmax(choice: prog.ApplyOp) -> bool:
    """`a > b or b != b ? a : b`"""
    condition, first, second = choice.operands
    either = condition.owner
    if not isinstance(either, prog.ApplyOp) or either.function.data != "or":
        return False
    tests = [(op.function.data, *op.operands) for each in either.operands if isinstance(op := each.owner, prog.ApplyOp)]
    return tests == [("gt", first, second), ("ne", second, second)]


def _is_never_negative(value: SSAValue, statement: Operation, depth: int = _DEEPEST) -> bool:
    op = value.owner
    if isinstance(op, prog.ConstantOp):
        return (op.number or 0) > 0
    if depth and isinstance(op, prog.LoadOp) and (store := _last_setting(op.place, statement)):
        return _is_never_negative(store.value, store.parent_op() or store, depth - 1)
    if not depth or not isinstance(op, prog.ApplyOp):
        return False
    function, rest = op.function.data, list(op.operands)
    if function in ("mul", "fma") and structure_of(rest[0]) == structure_of(rest[1]):
        rest = rest[2:]
    elif function in ("abs", "hypot", "exp") or (function == "pow" and prog.integer_value(rest[1]) == 2):
        return True
    elif function not in ("add", "mul", "div", "fma", "sqrt", "paren", "convert", "min", "max"):
        return False
    return all(isinstance(each.type, AnyFloat) and _is_never_negative(each, statement, depth - 1) for each in rest)


def _last_setting(variable: SSAValue, statement: Operation) -> prog.StoreOp | None:
    """The statement of the same block whose value a local variable still holds."""
    op = None if outlives_procedure(variable) else statement.prev_op
    while op is not None and not isinstance(op, prog.LabelOp):
        if (store := _only_store(op)) is not None and store.place is variable:
            return store
        if fate_of(variable, [op]) is Fate.OVERWRITTEN or effects_of(op).may_write(variable):
            return None
        op = op.prev_op
    return None


def _loops_around(op: Operation) -> list[prog.LoopOp]:
    """From the inside out, as far as no directive has had its say."""
    parent = op.parent_op()
    if isinstance(parent, prog.LoopOp):
        is_directed = parent.width is not None or parent.has("parallel") or parent.has("grid")
        return [] if is_directed else [parent, *_loops_around(parent)]
    return _loops_around(parent) if isinstance(parent, prog.IfOp | prog.BlockOp) else []


def _widest_loop(group: list[_Extremum], callees: Callees) -> tuple[prog.LoopOp | None, list[_Extremum]]:
    """Around the first of the group, the outermost loop in which only such tests use the variable; and those."""
    found: tuple[prog.LoopOp | None, list[_Extremum]] = None, group[:1]
    variable = Access(group[0].statement, group[0].variable, True)
    for loop in _loops_around(group[0].statement):
        inside = [each for each in group if loop.is_ancestor(each.statement)]
        own = {op for each in inside for op in prog.walk(each.statement)}
        effects = effects_of(loop, callees)
        is_seen = effects.reads_exposed or any(
            each.op not in own and variable.overlaps(each) for each in effects.accesses
        )
        is_elsewhere = any(loop not in _loops_around(each.statement) for each in inside)
        if effects.others or is_seen or is_elsewhere or loop.is_ancestor(variable.place.owner):
            break
        found = loop, inside
    return found


def _accumulate(found: _Extremum, total: SSAValue) -> None:
    builder = prog.Builder.before(found.statement)
    builder.set(total, lambda: builder.apply(found.function, builder.load(total), builder.copy(found.value)))
    prog.erase(found.statement)


def _take_out(loop: prog.LoopOp, inside: list[_Extremum]) -> None:
    """The variable meets the loop's own extremum once, so that it stays as it would if it is not a number."""
    variable, relation, function = inside[0].variable, inside[0].relation, inside[0].function
    builder, worst = prog.Builder.before(loop), -inf if function == "max" else inf
    best = builder.temporary("best", lambda: builder.constant(worst, prog.content_of(variable)))
    for each in inside:
        _accumulate(each, best)
    builder = prog.Builder.after(loop)

    def wins() -> SSAValue:
        if relation != "max":
            return builder.apply(relation, builder.load(best), builder.load(variable))
        keeps = builder.apply("gt", builder.load(variable), builder.load(best))
        return builder.apply("and", builder.apply("not", keeps), builder.apply("gt", builder.load(best), worst))

    with builder.if_(wins):
        builder.set(variable, lambda: builder.load(best))
