"""The OpenMP or OpenACC directive for a loop that a pass has marked."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.liveness import is_read_after, scalars_left_by
from loopwright.analysis.own_directives import directives_around, own_directive
from loopwright.dialects import prog
from loopwright.targets.fortran.declarations import is_declared_in_place
from loopwright.targets.fortran.expressions import Expressions
from loopwright.targets.fortran.names import is_new, own_statements
from loopwright.targets.fortran.phrases import is_logical

_REDUCERS = {"add": "+", "mul": "*", "min": "min", "max": "max", "and": "iand", "or": "ior", "xor": "ieor"}
_ALLOWS_NO_THREADS = {"openmp": re.compile(r"\s*.\$omp[a-z\s]*simd"), "openacc": re.compile(r"\s*.\$acc")}
_LOGICAL_REDUCERS = {"and": ".and.", "or": ".or.", "xor": ".neqv."}


def is_marked(loop: Operation) -> bool:
    """Whether a pass has said how a loop is to run."""
    if not isinstance(loop, prog.LoopOp):
        return False
    return (
        loop.width is not None
        or loop.unroll is not None
        or any(map(loop.has, ("parallel", "grid", "block", "sequential")))
    )


class LoopDirectives:
    """Is asked about each loop from the outside in."""

    def __init__(self, expressions: Expressions, dialect: str) -> None:
        self.expressions = expressions
        self.dialect = dialect
        self.collapsed: set[Operation] = set()
        self.spread: set[Operation] = set()
        """The loops whose iterations a directive shares out."""

    def directive(self, loop: prog.LoopOp) -> str | None:
        if self.dialect == "none" or loop in self.collapsed or own_directive(loop):
            return None
        text = self._openacc(loop) if self.dialect == "openacc" else self._openmp(loop)
        return text or (f"!GCC$ unroll {loop.unroll.data}" if loop.unroll else None)

    def _may_spread(self, loop: prog.LoopOp) -> bool:
        if prog.is_in_pure_procedure(loop) or not (loop.has("parallel") or loop.has("grid")):
            return False
        return not any(map(_ALLOWS_NO_THREADS[self.dialect].match, directives_around(loop)))

    def _openmp(self, loop: prog.LoopOp) -> str | None:
        words, nest = [], [loop]
        if loop.has("block"):
            words.append("parallel do")
        elif self._may_spread(loop) and self.spread.isdisjoint(prog.ancestors(loop)):
            words += ["target teams distribute"] * loop.has("grid") + ["parallel do"] * (not prog.has_blocks(loop))
            nest = self._collapse(loop)
        if (width := nest[-1].width) is not None and width.data > 1:
            is_free = any(nest[-1].has(flag) for flag in ("independent", "parallel", "grid"))
            words.append("simd" if is_free else f"simd safelen({width.data})")
        mapped = self._brought_back(loop, "map(tofrom: ") if "target teams distribute" in words else []
        return " ".join(["!$omp", *words, *self._clauses(nest), *mapped]) if words else None

    def _openacc(self, loop: prog.LoopOp) -> str | None:
        if loop.has("sequential"):
            return "!$acc loop seq"
        if loop.has("block"):
            return " ".join(["!$acc loop vector", *self._portable_clauses([loop])])
        if not self._may_spread(loop) or not self.spread.isdisjoint(prog.ancestors(loop)):
            return None
        if prog.Sharing.LAST in loop.sharings.values():  # OpenACC cannot keep the final iteration's value.
            return None
        levels = "gang" if prog.has_blocks(loop) else "gang vector"
        clauses = self._portable_clauses(self._collapse(loop))
        return " ".join(["!$acc parallel loop", levels, *clauses, *self._brought_back(loop, "copy(")])

    def _brought_back(self, loop: prog.LoopOp, opening: str) -> list[str]:
        """A kernel would otherwise assign to its own copy of a scalar."""
        names = ", ".join(map(self.expressions.text, scalars_left_by(loop)))
        return [f"{opening}{names})"] if names else []

    def _portable_clauses(self, nest: list[prog.LoopOp]) -> list[str]:
        return [clause for clause in self._clauses(nest) if not clause.startswith("lastprivate")]

    def _collapse(self, loop: prog.LoopOp) -> list[prog.LoopOp]:
        """The loops of a perfect, rectangular nest that are all marked alike."""
        nest, flag = [loop], "grid" if loop.has("grid") else "parallel"
        while nest[-1].width is None and (inner := _only_loop(nest[-1])) and inner.has(flag):
            counters = {each.counter for each in nest}
            if any(not counters.isdisjoint(op.operands) for op in prog.walk(inner.bounds)):
                break
            nest.append(inner)
        self.spread.add(loop)
        self.collapsed.update(nest[1:])
        return nest

    def _clauses(self, nest: list[prog.LoopOp]) -> list[str]:
        loop, counters = nest[0], {each.counter for each in nest}
        ways = dict.fromkeys(_private(loop), prog.Sharing.PRIVATE)
        for each in reversed(nest):
            ways.update(each.sharings)
        for counter in counters:
            ways.pop(counter, None)
        if not is_new(_declaration(loop.counter)) and is_read_after(loop.counter, loop):
            ways[loop.counter] = prog.Sharing.LAST
        listed: dict[str, dict[str, None]] = {}
        for variable, way in ways.items():
            if not loop.is_ancestor(declaration := _declaration(variable)) or _is_hoisted(declaration):
                listed.setdefault(_opening(way, variable), {})[self.expressions.text(variable)] = None
        collapse = [f"collapse({len(nest)})"] if len(nest) > 1 else []
        return [*collapse, *(f"{opening}{', '.join(names)})" for opening, names in listed.items())]


def _declaration(variable: SSAValue) -> Operation:
    assert isinstance(variable.owner, Operation)
    return variable.owner


def _opening(way: prog.Sharing, variable: SSAValue) -> str:
    if way in (prog.Sharing.PRIVATE, prog.Sharing.LAST):
        return "private(" if way == prog.Sharing.PRIVATE else "lastprivate("
    reducers = _LOGICAL_REDUCERS if is_logical(prog.element_of(prog.content_of(variable))) else _REDUCERS
    return f"reduction({reducers[way]}: "


def _is_hoisted(op: Operation) -> bool:
    return isinstance(op, prog.VariableOp) and is_new(op) and not is_declared_in_place(op)


def _private(loop: prog.LoopOp) -> Iterator[SSAValue]:
    for op in own_statements(loop):
        if isinstance(op, prog.LoopOp):
            yield op.counter
        elif _is_hoisted(op):
            yield op.results[0]


def _only_loop(loop: prog.LoopOp) -> prog.LoopOp | None:
    written = [
        op
        for op in loop.body.block.ops
        if not _is_hoisted(op) and not (isinstance(op, prog.TextOp) and op.kind.data == "comment")
    ]
    return written[0] if len(written) == 1 and isinstance(written[0], prog.LoopOp) else None
