"""The pragmas before a loop: OpenMP for threads and vectors, and the user's own parallel constructs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Settings
from loopwright.targets.cxx.names import IDENTIFIER

_CLAUSES = {
    prog.Sharing.PRIVATE: "private(",
    prog.Sharing.LAST: "lastprivate(",
    **{
        prog.Sharing(name): f"reduction({operator}: " for name, operator in (("add", "+"), ("mul", "*"), ("min", "min"))
    },
    **{
        prog.Sharing(name): f"reduction({sign}: "
        for name, sign in (("max", "max"), ("and", "&"), ("or", "|"), ("xor", "^"))
    },
}
_OFFLOADING = {
    "openacc": {
        "grid": "#pragma acc parallel loop gang vector",
        "blocks": "#pragma acc parallel loop gang",
        "block": "#pragma acc loop vector",
    },
    "openmp": {
        "grid": "#pragma omp target teams distribute parallel for",
        "blocks": "#pragma omp target teams distribute",
        "block": "#pragma omp parallel for",
    },
}
_RUNS_ONCE = re.compile(r"\b(?:parallel|taskloop|kernels|teams)\b|omp\s+simd")
Namer = Callable[[SSAValue], str | None]


def before_loop(loop: prog.LoopOp, settings: Settings, worksharing: Sequence[str], name_of: Namer) -> list[str]:
    """A loop whose variables no clause can name stays sequential, which is always right."""
    sharings = _sharings(loop)
    if worksharing:
        return [*worksharing[:-1], _with_private(worksharing[-1], sharings, name_of)]
    if loop.has("grid") or loop.has("block"):
        return _offloading(loop, settings.directive, name_of)
    width = loop.width.data if loop.width else 1
    clauses = _clauses(sharings, name_of)
    is_parallel = loop.has("parallel")
    is_possible = clauses is not None and prog.integer_value(loop.range[2]) is not None and not _is_in_vector_loop(loop)
    if is_possible and clauses is not None and settings.directive == "openmp" and (is_parallel or width > 1):
        constructs = ["parallel for"] * is_parallel + ["simd"] * (width > 1)
        lengths = [f"simdlen({width})", *[f"safelen({width})"] * (not loop.has("independent") and not is_parallel)]
        return [" ".join(["#pragma omp", *constructs, *(lengths if width > 1 else ()), *clauses])]
    if is_possible and clauses is not None and settings.directive == "openacc" and is_parallel:
        if not any(each.startswith("last") for each in clauses):
            return [" ".join(["#pragma acc parallel loop", *clauses])]
    return [f"#pragma GCC unroll {loop.unroll.data}"] if loop.unroll else []


def _offloading(loop: prog.LoopOp, language: str, name_of: Namer) -> list[str]:
    """The loops of a grid are perfectly nested, and the outermost's line serves them all."""
    outer = loop.parent_op()
    if loop.has("grid") and isinstance(outer, prog.LoopOp) and outer.has("grid"):
        return []
    nest = [loop, *(op for op in prog.statements_in(loop) if isinstance(op, prog.LoopOp) and op.has("grid"))]
    sharings = {variable: way for each in reversed(nest) for variable, way in _sharings(each).items()}
    clauses = _clauses(
        {key: way for key, way in sharings.items() if all(key is not each.counter for each in nest)}, name_of
    )
    level = "block" if loop.has("block") else "blocks" if prog.has_blocks(loop) else "grid"
    return [" ".join([_OFFLOADING[language][level], *[f"collapse({len(nest)})"] * (len(nest) > 1), *(clauses or ())])]


def _is_in_vector_loop(loop: prog.LoopOp) -> bool:
    """OpenMP allows no threads there."""
    outer = loop.parent_op()
    while outer is not None and not (isinstance(outer, prog.LoopOp) and outer.width and outer.width.data > 1):
        outer = outer.parent_op()
    return outer is not None and loop.has("parallel")


def _sharings(loop: prog.LoopOp) -> dict[SSAValue, prog.Sharing]:
    loops = [op for op in prog.statements_in(loop) if isinstance(op, prog.LoopOp)]
    counters = [each.counter for each in loops if not loop.is_ancestor(each.counter.owner)]
    own = loop.counter.owner
    is_kept = isinstance(own, prog.VariableOp) and own.has("live_out")
    return {
        **dict.fromkeys(counters, prog.Sharing.PRIVATE),
        **({loop.counter: prog.Sharing.LAST} if is_kept else {}),
        **loop.sharings,
    }


def _clauses(sharings: dict[SSAValue, prog.Sharing], name_of: Namer) -> list[str] | None:
    listed: dict[str, list[str]] = defaultdict(list)
    for variable, sharing in sharings.items():
        name = name_of(variable)
        if name is None:
            return None
        if name:
            listed[_CLAUSES[sharing]].append(name)
    return [f"{opening}{', '.join(names)})" for opening, names in listed.items()]


def _with_private(line: str, sharings: dict[SSAValue, prog.Sharing], name_of: Namer) -> str:
    """The counters of the loops that the construct took were private without a clause."""
    named = set(IDENTIFIER.findall(line))
    rest = {variable: sharing for variable, sharing in sharings.items() if (name_of(variable) or "") not in named}
    clauses = _clauses({variable: sharing for variable, sharing in rest.items() if name_of(variable)}, name_of)
    if not clauses:
        return line
    if line.startswith("_Pragma"):
        return re.sub(r'"\s*\)$', lambda end: " ".join(["", *clauses]) + end[0], line)
    return " ".join([re.sub(r"\s*//.*$", "", line), *clauses])


def check_has_loop(nest: prog.ProcedureOp, worksharing: Sequence[str]) -> None:
    if worksharing and not any(isinstance(op, prog.LoopOp) for op in prog.statements_in(nest)):
        text = "the directives leave no loop for the parallel construct above them"
        raise Refusal("parallel-construct", prog.position_of(nest), text)


def share_strays(block: Block, worksharing: Sequence[str]) -> None:
    """Under `omp for`, every thread would run what a transformation has moved out of the loop, such as a remainder.

    A loop of one iteration around it takes the user's construct, with all its clauses.
    """
    if not worksharing or any(_RUNS_ONCE.search(each) for each in worksharing):
        return
    for has_loops, group in groupby(list(block.ops), key=_has_loops):
        ops = list(group)
        if has_loops:
            for region in (region for op in ops if not isinstance(op, prog.LoopOp) for region in op.regions):
                share_strays(region.block, worksharing)
        elif shared := [index for index, op in enumerate(ops) if any(map(_is_shared_work, prog.walk(op)))]:
            builder = prog.Builder.before(ops[shared[0]])
            with builder.loop(builder.variable("once", i32), lambda: [0, 0, 1]):
                for op in ops[shared[0] : shared[-1] + 1]:
                    builder.move(op)


def _has_loops(op: Operation) -> bool:
    return any(isinstance(each, prog.LoopOp) for each in (op, *prog.walk(op)))


def _is_shared_work(op: Operation) -> bool:
    variable = op.place.owner if isinstance(op, prog.StoreOp) else None
    is_own = isinstance(variable, prog.VariableOp) and "host" not in variable.attributes
    return isinstance(op, prog.EffectOp | prog.AccessOp) or (variable is not None and not is_own)
