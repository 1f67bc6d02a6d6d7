"""Names for the variables and constructs that passes made, which clash with nothing in their procedure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from loopwright.dialects import prog
from loopwright.targets.fortran.source_text import NAME, SourceText

_LONGEST_STEM = 56
_CONSTRUCT_NAME = re.compile(r"([a-z][\w$]*)\s*:(?!:)", re.IGNORECASE)
_INTRINSICS_PRINTED = frozenset(["min", "max", "mod", "modulo", "merge", "size", "lbound", "ubound", "int", "real"])

Looping = prog.LoopOp | prog.WhileOp
Nameable = prog.LoopOp | prog.WhileOp | prog.IfOp | prog.BlockOp | prog.WhereOp | prog.ForallOp


def is_new(op: Operation) -> bool:
    """Whether this is a variable that the source does not have."""
    is_global = isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.GLOBAL
    return isinstance(op, prog.Declaration) and prog.place_in_text(op) is None and not is_global


def own_statements(root: Operation) -> Iterator[Operation]:
    """The statements and declarations that are written one by one, without those of the procedures inside."""
    pending = [op for region in reversed(root.regions) for op in reversed(region.block.ops)]
    while pending:
        op = pending.pop()
        if (op.results and not isinstance(op, prog.Declaration)) or ("seal" in op.attributes and prog.sealed_span(op)):
            continue
        yield op
        if not isinstance(op, prog.ProcedureOp | prog.NamespaceOp | prog.Declaration) and not (
            isinstance(op, prog.StatementOp) and prog.span_of(op)
        ):
            pending += [each for region in reversed(op.regions) for each in reversed(region.block.ops)]


def only_jump(op: Operation) -> prog.JumpOp | None:
    inner = op.body.block.first_op if isinstance(op, prog.StatementOp) and not op.has("opaque") else op
    return inner if isinstance(inner, prog.JumpOp) else None


def jump_target(jump: prog.JumpOp) -> Operation | None:
    around = jump.parent_op()
    while around is not None and around.properties.get("label") != jump.target:
        around = around.parent_op()
    return around


def needs_name(jump: prog.JumpOp) -> bool:
    """Whether an `exit` or `cycle` without a name would act on something else."""
    target, around = jump_target(jump), jump.parent_op()
    while around is not None and around is not target and not isinstance(around, Looping):
        around = around.parent_op()
    return around is not target or not isinstance(target, Looping)


class Names:
    """The names in one procedure."""

    def __init__(self, procedure: Operation, source: SourceText, host: Names | None) -> None:
        self.procedure = procedure
        self.source = source
        self.statements = list(own_statements(procedure))
        self.variables: dict[Operation, str] = dict(host.variables) if host else {}
        self.constructs: dict[Operation, str] = {}
        self.declared = {op.spelling.data.lower() for op in self.statements if isinstance(op, prog.Declaration)}
        self.declared |= host.declared if host else set()
        self._taken: set[str] | None = None
        self._name_variables()
        self._name_constructs()

    def of(self, variable: prog.Declaration) -> str:
        return self.variables.get(variable) or variable.spelling.data

    def written_name(self, construct: Operation) -> str | None:
        place = prog.place_in_text(construct)
        found = _CONSTRUCT_NAME.match(self.source.code(place)) if place else None
        return found[1] if found else None

    def fresh(self, wish: str) -> str:
        if self._taken is None:
            self._taken = self._names_in_use()
        stem = re.sub(r"\W", "_", wish, flags=re.ASCII).lstrip("_0123456789")[:_LONGEST_STEM] or "work"
        candidates = (f"{stem}_{number}" if number else stem for number in count())
        name = next(each for each in candidates if each.lower() not in self._taken)
        self._taken.add(name.lower())
        return name

    def _names_in_use(self) -> set[str]:
        place, closing = prog.place_in_text(self.procedure), prog.closing_spans(self.procedure)
        taken = self.source.names(place.start, closing[-1].end) if place and closing else set()
        taken.update(name.lower() for name in re.findall(r"#\s*define\s+(\w+)", self.source.text))
        taken.update(name.lower() for name in self.variables.values())
        imported = self.procedure.attributes.get("imported")
        taken.update(imported.data if isinstance(imported, prog.WordsAttr) else (), _INTRINSICS_PRINTED)
        for op in prog.walk(self.procedure):
            if not is_new(op):  # Text that was moved here from another procedure brings its names along.
                if span := prog.span_of(op) if isinstance(op, prog.StatementOp) else None:
                    taken |= self.source.names(*span)
                taken.update(_spelled_names(op, "spelling"))
            taken.update(_spelled_names(op, "type_spelling"), _spelled_names(op, "text"))
        return taken | set(_spelled_names(self.procedure, "spelling"))

    def _name_variables(self) -> None:
        new = [op for op in self.statements if isinstance(op, prog.Declaration) and is_new(op)]
        old = {
            op.spelling.data.lower()
            for op in self.statements
            if isinstance(op, prog.Declaration) and not is_new(op) and op.place.first_use
        }
        order = {op: index for index, op in enumerate(self.statements)}
        reusable: dict[tuple[object, ...], dict[str, int]] = {}
        for op in sorted(new, key=lambda each: not _is_in_header(each)):
            wish = op.spelling.data
            if _is_in_header(op) and wish.lower() not in old and NAME.fullmatch(wish):
                old.add(wish.lower())
                self.variables[op] = wish
            elif isinstance(op, prog.VariableOp) and not op.bound_values and not _is_in_header(op):
                earlier = reusable.setdefault((wish, op.content, op.type_spelling, op.flags), {})
                self._name_scalar(op, earlier, _life(op, order))
            else:
                self.variables[op] = self.fresh(wish)

    def _name_scalar(self, op: prog.VariableOp, ends: dict[str, int], life: tuple[int, int]) -> None:
        """Scalars of one spelling and type, such as the counters of two nests, share a name if their lives allow."""
        name = next((name for name, end in ends.items() if end < life[0]), None) or self.fresh(op.spelling.data)
        self.variables[op], ends[name] = name, life[1]

    def _name_constructs(self) -> None:
        jumps = [jump for op in self.statements if (jump := only_jump(op)) and jump.kind.data in ("exit", "cycle")]
        wanted = {jump_target(jump) for jump in jumps if needs_name(jump)}
        seen = set()
        for op in self.statements:
            if not isinstance(op, Nameable):
                continue
            written = self.written_name(op)
            if written is not None and written.lower() not in seen:
                seen.add(written.lower())
                self.constructs[op] = written
            elif op in wanted:
                label = next(iter(_spelled_names(op, "label")), "outer")
                self.constructs[op] = self.fresh(written or label)


def _is_in_header(op: Operation) -> bool:
    return isinstance(op, prog.VariableOp) and op.storage.data in (prog.Storage.ARGUMENT, prog.Storage.RESULT)


def _spelled_names(op: Operation, key: str) -> list[str]:
    found = op.properties.get(key)
    return NAME.findall(found.data.lower()) if isinstance(found, StringAttr) else []


def _life(variable: prog.VariableOp, order: dict[Operation, int]) -> tuple[int, int]:
    """The first and last statement of those in the variable's block that use it, and all inside them."""
    users = set()
    for use in variable.place.uses:
        user: Operation | None = use.operation
        while user is not None and user.parent is not variable.parent:
            user = user.parent_op()
        if user not in order or isinstance(user, prog.ProcedureOp | prog.Declaration):
            return 0, len(order)
        users.add(user)
    last = max(users, key=order.__getitem__, default=variable)
    inside = sum(1 for each in own_statements(last) if each in order)
    return min((order[user] for user in users), default=order[variable]), order[last] + inside
