"""Cuts a large module of core IR into parts that several processes can compile, and drops what nothing can call.

The cut depends only on the module, so the code is the same on any number of cores. It keeps a procedure with those
whose bodies could make it faster: small ones are copied, and those that an analysable loop calls stay in its part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from loopwright.analysis.effects import Callees, effects_of
from loopwright.dialects import prog

_WEIGHT_IN_A_LOOP = 5
"""How much longer an op takes to compile there."""
_LIGHTEST_TO_CUT = 8_000
_WEIGHT_OF_A_PART = 5_000
_HEAVIEST_COPIED = 80
_HEAVIEST_COPIED_FOR_A_LOOP = 600
"""LLVM inlines no heavier one."""


@dataclass(eq=False)
class _Definition:
    op: prog.ProcedureOp | prog.GlobalOp
    weight: int = 0
    loops: int = 0
    called: dict[str, None] = field(default_factory=dict)
    named: dict[str, None] = field(default_factory=dict)
    """The symbols whose addresses it takes."""
    called_in_loops: dict[prog.LoopOp | prog.WhileOp, list[str]] = field(default_factory=dict)

    def survey(self, holder: Operation, loop: prog.LoopOp | prog.WhileOp | None = None) -> None:
        for op in (op for region in holder.regions for op in region.block.ops):
            self.weight += _WEIGHT_IN_A_LOOP if loop else 1
            if op.results and (table := _table_of(op.results[0].type)):
                self.named[table] = None
            if type(op) in _MENTIONS:
                self._note(op, loop)
            if op.regions:
                self.loops += isinstance(op, prog.LoopOp)
                self.survey(op, op if isinstance(op, prog.LoopOp | prog.WhileOp) else loop)

    def _note(self, op: Operation, loop: prog.LoopOp | prog.WhileOp | None) -> None:
        if isinstance(op, prog.CallOp):
            self.called[op.symbol.data] = None
            if loop is not None:
                self.called_in_loops.setdefault(loop, []).append(op.symbol.data)
        elif isinstance(op, prog.TypeTableOp):
            self.named[prog.table_symbol(op.kind)] = None
        elif isinstance(op, prog.VariableOp | prog.ProcedureValueOp) and op.symbol is not None:
            self.named[op.symbol.data] = None


_MENTIONS = frozenset([prog.CallOp, prog.TypeTableOp, prog.VariableOp, prog.ProcedureValueOp])


@lru_cache(maxsize=4096)
def _table_of(kind: Attribute) -> str | None:
    """A descriptor of such a value names its type's table."""
    match kind:
        case prog.RefType():
            return _table_of(kind.content)
        case prog.ArrayType() | prog.AssumedRankType():
            return _table_of(kind.element)
        case prog.AllocatableType() | prog.PointerType():
            return _table_of(kind.target)
    return prog.table_symbol(kind) if isinstance(kind, prog.RecordType | prog.ClassType) else None


def _top_level(scope: Operation) -> Iterator[Operation]:
    for op in scope.regions[0].block.ops:
        yield from _top_level(op) if isinstance(op, prog.NamespaceOp) else [op]


def _closure(
    first: Iterable[_Definition], following: Callable[[_Definition], Iterable[_Definition]]
) -> list[_Definition]:
    found = dict.fromkeys(first)
    pending = list(found)
    for each in pending:
        new = [other for other in dict.fromkeys(following(each)) if other not in found]
        found.update(dict.fromkeys(new))
        pending += new
    return pending


class _Graph:
    def __init__(self, module: ModuleOp) -> None:
        self.definitions: dict[str, _Definition] = {}
        for op in _top_level(module):
            if isinstance(op, prog.ProcedureOp | prog.GlobalOp) and not op.has("interface"):
                definition = self.definitions[op.symbol.data] = _Definition(op)
                definition.named = dict.fromkeys(op.words_of("targets"))
                definition.survey(op)
        tables = {_table_of(op.kind) for op in _top_level(module) if isinstance(op, prog.RecordOp)}
        self.addressed = {
            name for symbol, each in self.definitions.items() if symbol not in tables for name in each.named
        }
        """The symbols whose addresses a program may compare."""

    def found(self, symbols: Iterable[str]) -> list[_Definition]:
        return [self.definitions[symbol] for symbol in symbols if symbol in self.definitions]

    def used_by(self, user: _Definition) -> list[_Definition]:
        return self.found((*user.called, *user.named))

    def is_everywhere(self, definition: _Definition) -> bool:
        """Whether each part that uses it may have its own."""
        op = definition.op
        if isinstance(op, prog.GlobalOp):
            return op.has("constant") and (op.has("private") or op.has("merged"))
        return op.has("merged") or (op.has("private") and op.symbol.data not in self.addressed)

    def with_helpers(self, first: Iterable[_Definition]) -> list[_Definition]:
        return _closure(first, lambda each: filter(self.is_everywhere, self.used_by(each)))

    def state_of(self, user: _Definition) -> list[_Definition]:
        """What it uses that has one place, which no other object can name."""
        used = (each for helper in self.with_helpers([user]) for each in self.used_by(helper))
        return [each for each in used if each.op.has("private") and not self.is_everywhere(each)]

    def is_small(self, callee: _Definition, limit: int) -> bool:
        is_only_called = isinstance(callee.op, prog.ProcedureOp) and callee.op.symbol.data not in self.addressed
        return callee.weight <= limit and is_only_called and not self.state_of(callee)

    def analysed_with(self, caller: _Definition, callees: Callees) -> list[_Definition]:
        """The procedures that the scheduler must see to reorder or thread this one's loops."""
        called = [
            callee
            for loop, symbols in caller.called_in_loops.items()
            if isinstance(loop, prog.LoopOp) and (found := self.found(symbols)) and _is_analysable(loop, callees)
            for callee in found
        ]
        return _closure(called, lambda each: self.found(each.called))

    def needed(self, is_whole_program: bool) -> list[_Definition]:
        def is_root(op: prog.Op) -> bool:
            if op.has("program") or op.has("bind_c") or op.has("startup"):
                return True
            is_public = not op.has("private") and not (op.has("merged") and not _is_variable(op))
            return is_public and (isinstance(op, prog.GlobalOp) or not is_whole_program)

        reached = set(_closure([each for each in self.definitions.values() if is_root(each.op)], self.used_by))
        return [each for each in self.definitions.values() if each in reached]


def _is_variable(op: prog.Op) -> bool:
    return isinstance(op, prog.GlobalOp) and not op.has("constant")


def _is_analysable(loop: prog.LoopOp, callees: Callees) -> bool:
    return loop.has("independent") or loop.width is not None or not effects_of(loop, callees).others


def _groups(graph: _Graph, owned: list[_Definition]) -> list[list[_Definition]]:
    """Those that must stay together."""
    callees, ties = Callees(), {each: list[_Definition]() for each in owned}
    for each in owned:
        seen = (callee for callee in graph.analysed_with(each, callees) if callee in ties)
        large = [callee for callee in seen if not graph.is_small(callee, _HEAVIEST_COPIED_FOR_A_LOOP)]
        for other in (*graph.state_of(each), *large):
            ties[each].append(other)
            ties[other].append(each)
    groups, placed = [], set[_Definition]()
    for each in owned:
        if each not in placed:
            groups.append(_closure([each], ties.__getitem__))
            placed.update(groups[-1])
    return groups


def _weight(definitions: Iterable[_Definition]) -> int:
    return sum(each.weight for each in definitions)


def _shares(groups: list[list[_Definition]]) -> list[list[_Definition]]:
    """Neighbours in the file stay together. The heaviest part comes first, so that it starts first."""
    shares: list[list[_Definition]] = []
    room, left = 0, sum(map(_weight, groups))
    for group in groups:
        if not shares or (room <= 0 and left > _WEIGHT_OF_A_PART // 3):
            shares.append([])
            room = _WEIGHT_OF_A_PART
        shares[-1] += group
        room, left = room - _weight(group), left - _weight(group)
    return sorted(shares, key=_weight, reverse=True)


def _copies_for(graph: _Graph, own: list[_Definition]) -> list[_Definition]:
    """Other parts' procedures that are worth inlining or analysing here."""
    callees = Callees()
    in_loops = [symbol for each in own for symbols in each.called_in_loops.values() for symbol in symbols]
    hot = [*graph.found(in_loops), *(callee for each in own for callee in graph.analysed_with(each, callees))]
    wanted = [each for each in dict.fromkeys(hot) if graph.is_small(each, _HEAVIEST_COPIED_FOR_A_LOOP)]

    def tiny_callees(caller: _Definition) -> list[_Definition]:
        return [each for each in graph.found(caller.called) if graph.is_small(each, _HEAVIEST_COPIED)]

    return _closure([*own, *wanted], tiny_callees)[len(own) :]


def _assemble(module: ModuleOp, members: list[_Definition], flags: dict[_Definition, str], loops: int) -> ModuleOp:
    """Of copies, so that the parts can be made in any order, or in other processes."""
    part = ModuleOp([])
    part.location, part.attributes = module.location, dict(module.attributes)
    other_loops = loops - sum(each.loops for each in members)
    prog.store_settings(part, replace(prog.settings_of(module), other_loops=other_loops))
    builder = prog.Builder.at_end(part.body)
    chosen: dict[Operation, _Definition] = {each.op: each for each in members}
    for op in _top_level(module):
        if op in chosen or isinstance(op, prog.SourceOp | prog.RecordOp):
            assert isinstance(op, prog.Op)
            copy = builder.move(op.clone())
            if op in chosen and chosen[op] in flags:
                copy.add_flags(flags[chosen[op]])
    return part


def parts_of(module: ModuleOp) -> list[Callable[[], ModuleOp]]:
    """What makes each part. Their objects, linked together, are the module's."""
    graph = _Graph(module)
    needed = graph.needed(prog.settings_of(module).whole_program)
    loops = sum(each.loops for each in graph.definitions.values())
    owned = [each for each in needed if not graph.is_everywhere(each)]
    shares = _shares(_groups(graph, owned)) if _weight(needed) > _LIGHTEST_TO_CUT else []
    if len(shares) < 2:
        for each in set(graph.definitions.values()).difference(needed):
            prog.erase(each.op)
        return [lambda: module]
    copies = [_copies_for(graph, own) for own in shares]
    members = [graph.with_helpers([*own, *copied]) for own, copied in zip(shares, copies, strict=True)]
    exported: set[_Definition] = set()
    for present in members:
        exported |= {used for each in present for used in graph.used_by(each)}.difference(present)
    makers: list[Callable[[], ModuleOp]] = []
    for own, copied, present in zip(shares, copies, members, strict=True):
        flags = dict.fromkeys((each for each in copied if not graph.is_everywhere(each)), "private")
        flags |= dict.fromkeys(exported.intersection(own), "exported")
        makers.append(partial(_assemble, module, present, flags, loops))
    return makers
