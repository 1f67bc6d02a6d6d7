"""Finds the loops that directives could speed up, and writes directives into their file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from loopwright.analysis.effects import Callees
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.model import Loop, Statement, spelling_of
from loopwright.analysis.polyhedral.schedule import Schedule, original_schedule
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.dialects import looptransform, prog
from loopwright.driver import cxx
from loopwright.driver.cxx_database import request_for
from loopwright.driver.fortran_files import Summaries, in_build_order
from loopwright.driver.languages import language_of
from loopwright.driver.machine import with_machine
from loopwright.driver.request import Request
from loopwright.lowering.schedule.trials import shaped
from loopwright.support.diagnostics import Position
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import SourceFile

_DEEPEST = 5
_FIXED_FORM = (".f", ".for", ".ftn", ".f77", ".fpp")


@dataclass(eq=False)
class Target:
    """A chain of loops, from the outside in, around its statement that runs most."""

    file: SourceFile
    lines: list[int]
    names: list[str]
    """A directive can mean no other loop by them."""
    counters: list[str]
    statement: Statement
    schedule: Schedule
    """Its loops have these names for keys."""

    def __str__(self) -> str:
        return f"{self.file.path}:{self.lines[0]}"


def targets_at(places: Sequence[Position], request: Request) -> Iterator[list[Target]]:
    """For each place of a loop, the chains in it. Those with directives of their own are left alone."""
    modules = list(_modules(request))
    loops = {
        (at.path, at.line): op for module in modules for op in _loops_in(module)[::-1] if (at := prog.position_of(op))
    }
    nests = {
        procedure.symbol.data: [op for op in procedure.body.ops if isinstance(op, prog.LoopOp)]
        for module in modules
        for procedure in prog.procedures_in(module)
    }
    for place in places:
        loop = loops.get((place.path, place.line))
        chosen = [] if loop is None else _inlined_in(loop, nests) or [loop]
        placed = (
            (each, at.path) for each in chosen if (at := prog.position_of(each)) and Path(at.path) in request.inputs
        )
        yield [target for each, path in placed for target in _targets_in(each, SourceFile.read(path))]


def _loops_in(op: Operation) -> list[prog.LoopOp]:
    return [each for each in (op, *prog.statements_in(op)) if isinstance(each, prog.LoopOp)]


def _inlined_in(loop: prog.LoopOp, nests: Mapping[str, list[prog.LoopOp]]) -> list[prog.LoopOp]:
    """The nests of other procedures that the loop repeats. Inlining gives the loop their time."""

    def counters(nest: prog.LoopOp) -> list[str]:
        return [spelling_of(op.counter) for op in _loops_in(nest)]

    if not (inner := _loops_in(loop)[1:]):
        calls = dict.fromkeys(op.symbol.data for op in prog.walk(loop) if isinstance(op, prog.CallOp))
        return [nest for symbol in calls for nest in nests.get(symbol, ())]
    # C's frontend has inlined already, and all loops of a copy have the place of the call.
    places = Counter(op.location for op in inner)
    copies = [counters(op) for op in inner if places[op.location] > 1]
    return [nest for each in nests.values() for nest in each if nest is not loop and counters(nest) in copies]


def _modules(request: Request) -> Iterator[ModuleOp]:
    request = replace(request, settings=replace(with_machine(request.settings, request.march), auto=True))
    for path in (each for each in request.inputs if language_of(each) == "cxx"):
        yield cxx.lifted(SourceFile.read(path), request_for(path, request))
    with scratch_folder() as scratch:
        summaries = Summaries(request, scratch)
        for file in in_build_order([path for path in request.inputs if language_of(path) == "fortran"], request):
            module, parts = summaries.lift(file)
            summaries.add(parts)
            yield module


def _targets_in(loop: prog.LoopOp, file: SourceFile) -> Iterator[Target]:
    if _is_directed(loop):
        return
    try:
        schedule = original_schedule(model_nest([loop], prog.settings_of(loop), Callees()))
    except TooHard:
        return
    statement = max(schedule.nest.statements, key=lambda each: (each.depth, len(each.references)), default=None)
    if statement is None or not statement.depth:
        return
    inner = [each.op for each in schedule.nest.loops if each.depth == 1]
    if statement.depth > _DEEPEST or (inner and _only_repeats(statement.loops[0])):
        yield from (target for each in inner for target in _targets_in(each, file))
    elif target := _target(schedule, statement, file):
        yield target


def _is_directed(loop: prog.LoopOp) -> bool:
    inside = [loop, *prog.statements_in(loop)]
    beside = [loop.prev_op, loop.next_op]
    return any(isinstance(op, looptransform.RequestOp) and not op.has("hint") for op in (*inside, *beside)) or any(
        isinstance(op, prog.LoopOp) and (op.width or op.has("parallel") or op.has("transformed")) for op in inside
    )


def _only_repeats(loop: Loop) -> bool:
    """Whether no subscript follows it, as with a loop over time."""
    subscripts = (value for each in loop.statements for reference in each.references for value in reference.subscripts)
    return not any(value is not None and loop.depth in value.counters for value in subscripts)


def _target(schedule: Schedule, statement: Statement, file: SourceFile) -> Target | None:
    positions = [prog.position_of(each.op) for each in statement.loops]
    lines = [each.line for each in positions if each and each.path == file.path and _starts_its_line(file, each)]
    if len(set(lines)) < statement.depth:
        return None
    counters = [each.spelling.lower() if _is_fortran(file) else each.spelling for each in statement.loops]
    uses = _uses_of_counters(statement.loops[0].op, file)
    names = [name if uses[name.lower()] == 1 else f"{name}{line}" for name, line in zip(counters, lines, strict=True)]
    keys = {band.origin: band.key for band in schedule.bands}
    requests = (looptransform.NameOp([keys[loop]], [name]) for loop, name in zip(statement.loops, names, strict=True))
    named = shaped(schedule, *requests)
    return None if named is None else Target(file, lines, names, counters, statement, named)


def _uses_of_counters(loop: prog.LoopOp, file: SourceFile) -> Counter[str]:
    """The IR of C has nests for procedures, and does not tell which of them share a function."""
    scope = (_is_fortran(file) and prog.procedure_of(loop)) or prog.module_of(loop)
    loops = (op for op in prog.statements_in(scope) if isinstance(op, prog.LoopOp))
    return Counter(spelling_of(op.counter).lower() for op in loops)


def _is_fortran(file: SourceFile) -> bool:
    return language_of(file.path) == "fortran"


def _starts_its_line(file: SourceFile, position: Position) -> bool:
    before = (file.at(position.line, 1).excerpt or "")[: position.column - 1].strip()
    return not before or (_is_fortran(file) and before.isdecimal())


def with_directives(file: SourceFile, chosen: Mapping[Target, Sequence[str]]) -> bytes:
    """All else keeps its bytes."""
    above: dict[int, list[str]] = {}
    for target, directives in chosen.items():
        if target.file.path == file.path and directives:
            # Above a nest, they apply from the bottom up.
            above[target.lines[0]] = [*reversed(directives)]
            for line, name, counter in zip(target.lines, target.names, target.counters, strict=True):
                above.setdefault(line, []).extend([f"loop id({name})"] * (name != counter))
    content, sentinel = file.content, "!$" if _is_fortran(file) else "#pragma clang "
    for line in sorted(above, reverse=True):
        start = file.line_starts[line - 1]
        rest = file.content[start:]
        margin = b"" if Path(file.path).suffix.lower() in _FIXED_FORM else rest[: len(rest) - len(rest.lstrip(b" \t"))]
        added = b"".join(margin + f"{sentinel}{each}".encode() + file.line_end for each in above[line])
        content = content[:start] + added + content[start:]
    return content
