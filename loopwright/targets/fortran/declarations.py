"""Declares the variables that passes made or changed."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

from xdsl.ir import Operation

from loopwright.analysis.own_directives import directives_around
from loopwright.dialects import prog
from loopwright.targets.fortran.expressions import Expressions
from loopwright.targets.fortran.names import is_new
from loopwright.targets.fortran.phrases import type_text, unprintable
from loopwright.targets.fortran.source_text import NAME, STRING, from_property
from loopwright.targets.fortran.writer import Edit

_LEADING = re.compile(r"(?:use|import|implicit)(?![\w$]*\s*[=(])|implicit\s+\w+", re.IGNORECASE)
_RESTATED = re.compile(r"(?:dimension|intent|value)(?![\w$]*\s*=)", re.IGNORECASE)
"""The attributes that come from a changed variable's op, and not from its old declaration."""
_LONGEST_LIST = 80
_PLAIN_FLAGS = ("optional", "target", "contiguous", "volatile")


def is_executable(op: Operation) -> bool:
    return not isinstance(op, prog.TextOp | prog.Declaration | prog.ProcedureOp | prog.GlobalOp | prog.RecordOp)


def is_declared_in_place(variable: prog.VariableOp) -> bool:
    """Whether a new variable needs a `block`: its bounds are not known when the procedure is entered, or each of the
    program's own threads must have one."""
    if variable.storage.data != prog.Storage.LOCAL:
        return False
    if _would_be_shared(variable):
        return True
    if not variable.bound_values:
        return False
    if variable.has("heap"):
        return True
    procedure, earlier = variable.parent_op(), variable.prev_op
    while earlier is not None and not is_executable(earlier):
        earlier = earlier.prev_op
    is_first = isinstance(procedure, prog.ProcedureOp) and earlier is None and not procedure.has("program")
    return not all(_is_fixed(op, is_first=is_first) for op in prog.walk(variable))


def _would_be_shared(variable: prog.VariableOp) -> bool:
    """The counter of a loop is private by itself, and a pass that names a variable in a directive has seen to it."""
    users = [use.operation for use in variable.place.uses]
    if any(
        isinstance(op, prog.DirectiveOp) or (isinstance(op, prog.LoopOp) and op.counter is variable.place)
        for op in users
    ):
        return False
    return any(directives_around(variable))


def _is_fixed(op: Operation, *, is_first: bool) -> bool:
    for operand in op.operands:
        used = operand.owner
        if isinstance(used, prog.AssociateOp):
            return False
        if not isinstance(used, prog.VariableOp) or used.has("constant"):
            continue
        is_local = used.storage.data in (prog.Storage.LOCAL, prog.Storage.RESULT)
        has_fixed_shape = isinstance(op, prog.InquireOp) and not isinstance(used.content, prog.BoxType)
        if (
            has_fixed_shape
            and isinstance(used.parent_op(), prog.ProcedureOp)
            and not is_new(used)
            and not used.has("optional")
        ):
            continue
        if is_local or used.has("optional") or used.has("intent_out") or not (is_first or used.has("intent_in")):
            return False
    return True


def _after_shape(text: str) -> str:
    """What follows the name and bounds in an entity."""
    name = NAME.match(text)
    rest = text[name.end() if name else 0 :].lstrip()
    depth = 0
    for token in re.finditer(rf"{STRING}|[()]", rest) if rest.startswith("(") else ():
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            return rest[token.end() :]
    return text[name.end() if name else 0 :]


@dataclass
class Plan:
    """What changes in a specification part. Positions count the ops of its block."""

    inserted: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    removed: dict[Operation, set[prog.Span]] = field(default_factory=lambda: defaultdict(set))
    edits: dict[Operation, list[Edit]] = field(default_factory=lambda: defaultdict(list))


class Declarer:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.source = expressions.source
        self.names = expressions.names

    def shape(self, variable: prog.VariableOp) -> str:
        content, bounds = variable.content, variable.bound_values
        rank = prog.rank_of(content.target if isinstance(content, prog.BoxType) else content)
        if not rank:
            return ""
        if isinstance(content, prog.BoxType) or variable.has("heap"):
            return f"({', '.join(':' * rank)})"
        if variable.passing is not None and variable.passing.data == prog.Passing.DESCRIPTOR:
            lowers = [self.expressions.text(bound) for bound in bounds[:rank]] or ["1"] * rank
            return f"({', '.join(':' if lower == '1' else f'{lower}:' for lower in lowers)})"
        if not bounds and isinstance(content, prog.ArrayType):
            return f"({', '.join(map(str, content.shape))})"
        return self.expressions.explicit_shape(bounds[: 2 * rank - variable.has("assumed_size")])

    def declaration(self, variable: prog.VariableOp) -> str:
        content = variable.content
        element = prog.element_of(content.target if isinstance(content, prog.BoxType) else content)
        kind = from_property(variable.type_spelling.data) if variable.type_spelling else type_text(element, variable)
        if re.search(r"[(=]\s*\*", kind) and variable.storage.data == prog.Storage.LOCAL:
            raise unprintable(variable, "a work array for strings of assumed length")
        attributes = [flag for flag in _PLAIN_FLAGS if variable.has(flag)]
        if isinstance(content, prog.BoxType) or variable.has("heap"):
            attributes.append("pointer" if isinstance(content, prog.PointerType) else "allocatable")
        return (
            f"{', '.join([kind, *attributes, *_restated(variable)])} :: {self.names.of(variable)}{self.shape(variable)}"
        )

    def has_changed(self, variable: prog.VariableOp) -> bool:
        is_own = variable.storage.data != prog.Storage.GLOBAL or prog.span_of(variable) is None
        return is_own and prog.place_in_text(variable) is not None and self.expressions.edits(variable) != []

    def plan(self, ops: list[Operation], new: list[prog.VariableOp]) -> Plan:
        """`ops` are the block of a procedure or `block` construct, and `new` the variables to be declared in it."""
        changed = [op for op in ops if isinstance(op, prog.VariableOp) and self.has_changed(op)]
        return _Planner(self, ops).plan(changed, new) if changed or new else Plan()

    def without(self, op: Operation, removed: set[prog.Span]) -> list[Edit] | None:
        """The edits that take entities out of a declaration, or None if nothing is left of it."""
        entities = prog.spans_of(op, "entities")
        kept = [index for index, entity in enumerate(entities) if entity not in removed]
        if not kept:
            return None
        edits = [Edit(entities[i].start, entities[i + 1].start, "") for i in range(kept[-1]) if entities[i] in removed]
        return [*edits, Edit(entities[kept[-1]].end, entities[-1].end, "")]


def _restated(variable: prog.VariableOp) -> list[str]:
    intents = [
        f"intent({flag.removeprefix('intent_')})" for flag in variable.words_of("flags") if flag.startswith("intent_")
    ]
    is_value = variable.passing is not None and variable.passing.data == prog.Passing.VALUE
    return [*intents, *["value"] * (is_value and variable.content != prog.PROCEDURE)]


class _Planner:
    def __init__(self, declarer: Declarer, ops: list[Operation]) -> None:
        self.declarer = declarer
        self.source = declarer.source
        self.result = Plan()
        stop = next((i for i, op in enumerate(ops) if is_executable(op) or _kind(op) == "unit"), len(ops))
        self.ops = ops[:stop]
        self.mentions: dict[str, list[tuple[int, prog.Span]]] = defaultdict(list)
        for index, op in enumerate(self.ops):
            for entity in prog.spans_of(op, "entities"):
                if name := NAME.match(self._flat(entity).lower()):
                    self.mentions[name[0]].append((index, entity))
        self.declared_by = {name: found[-1][0] + 1 for name, found in self.mentions.items()}
        """The position from which each name may be used."""
        self.unconditional = self._unconditional_positions()

    def _flat(self, span: prog.Span) -> str:
        return self.source.flat(*span).strip()

    def _unconditional_positions(self) -> list[int]:
        positions, depth = [0], 0
        for index, op in enumerate(self.ops):
            if _kind(op) == "preprocessor" and (span := prog.span_of(op)):
                keyword = re.match(r"\s*#\s*(if|endif)|", self.source.text[span.start : span.end])
                depth += {"if": 1, "endif": -1}.get(keyword[1] if keyword else "", 0)
            positions += [index + 1] if depth == 0 else []
        return positions

    def _outside_conditionals(self, position: int) -> int:
        return next((each for each in self.unconditional if each >= position), self.unconditional[-1])

    def plan(self, changed: list[prog.VariableOp], new: list[prog.VariableOp]) -> Plan:
        declarations = [(index, prog.span_of(op)) for index, op in enumerate(self.ops) if _kind(op) == "declaration"]
        codes = {index: self.source.code(span) for index, span in declarations if span}
        start = max((index + 1 for index, code in codes.items() if _LEADING.match(code)), default=0)
        end = max((index + 1 for index in codes), default=0)
        if not any(code.lower().startswith("implicit") for code in codes.values()):  # It may be in an included file.
            first = min((index for index in codes if index >= start), default=len(self.ops))
            start = max([start, *(index + 1 for index in range(first) if _kind(self.ops[index]) == "preprocessor")])
        arguments = [each for each in new if each.storage.data != prog.Storage.LOCAL]
        for variable in sorted(arguments, key=lambda each: bool(each.bound_values)):
            self._remove(self.declarer.names.of(variable))
            self._insert(variable, self.declarer.declaration(variable), self._outside_conditionals(start))
        for variable in changed:
            self._redeclare(variable, self._outside_conditionals(max(start, end)))
        for variable in new:
            if variable not in arguments:
                self._insert(variable, self.declarer.declaration(variable), self._outside_conditionals(max(start, end)))
        return self.result

    def _insert(self, variable: prog.VariableOp, text: str, position: int) -> None:
        own = self.declarer.names.of(variable).lower()
        needed = max((self.declared_by.get(name, 0) for name in NAME.findall(text.lower()) if name != own), default=0)
        position = self._outside_conditionals(needed) if needed > position else position
        lines, (heading, _, entity) = self.result.inserted[position], text.partition(" :: ")
        if lines and lines[-1].startswith(f"{heading} :: ") and len(lines[-1]) + len(entity) < _LONGEST_LIST:
            lines[-1] += f", {entity}"
        else:
            lines.append(text)
        self.declared_by[own] = position

    def _remove(self, name: str) -> None:
        for index, entity in self.mentions.get(name.lower(), ()):
            self.result.removed[self.ops[index]].add(entity)

    def _redeclare(self, variable: prog.VariableOp, end: int) -> None:
        name, shape, is_typed = variable.spelling.data, self.declarer.shape(variable), False
        for index, entity in self.mentions.get(name.lower(), ()):
            op, written = self.ops[index], self._flat(entity)
            if heading := prog.spans_of(op, "heading"):
                kind, *attributes = map(self._flat, heading)
                kept = [each for each in attributes if not _RESTATED.match(each)]
                entity_text = f"{written[: len(name)]}{shape}{_after_shape(written)}"
                self._insert(variable, f"{', '.join([kind, *kept, *_restated(variable)])} :: {entity_text}", index + 1)
                is_typed = True
            elif not _RESTATED.match(self._flat(prog.spans_of(op, "statement")[0])):
                self.result.edits[op].append(Edit(*entity, name + _after_shape(written)))
                continue
            self.result.removed[op].add(entity)
        if not is_typed:
            statements = [f"dimension :: {name}{shape}"] * bool(shape)
            for text in (*statements, *(f"{each} :: {name}" for each in _restated(variable))):
                self._insert(variable, text, end)


def _kind(op: Operation) -> str | None:
    return op.kind.data if isinstance(op, prog.TextOp) else None
