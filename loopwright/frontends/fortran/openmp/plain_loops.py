"""The loops of `!$omp simd`, and those of `!$omp parallel do` that never ask which thread runs them.

These become ordinary parallel or vector loops, whose results do not depend on the number of threads.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees, effects_of
from loopwright.dialects import looptransform, prog
from loopwright.frontends.fortran.openmp import privates, ranges
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.openmp.nesting import SHARED_LOOPS, TEAM_LOOPS
from loopwright.frontends.fortran.semantics import entities, statements
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.symbols import Procedure, Variable
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_BYTES_OF_A_LANE = 4
_REDUCERS = {
    **dict.fromkeys(["+", "-"], prog.Sharing.ADD),
    **dict.fromkeys([".and.", "iand"], prog.Sharing.AND),
    **dict.fromkeys([".or.", "ior"], prog.Sharing.OR),
    **dict.fromkeys([".neqv.", "ieor"], prog.Sharing.XOR),
    **{"*": prog.Sharing.MUL, "min": prog.Sharing.MIN, "max": prog.Sharing.MAX},
}


def lift_if_plain(lifter: Lifter, node: nodes.OpenMP) -> bool:
    """A region that holds only such loops, and barriers, is taken loop by loop."""
    if node.kind == "simd":
        _lift(lifter, node, Clauses(lifter, node))
        return True
    if node.kind in TEAM_LOOPS:
        loops = {node: Clauses(lifter, node)}
    elif node.kind in ("parallel", "parallelworkshare"):
        if node.kind == "parallelworkshare" and _needs_no_team(lifter, node):
            statements.lift_all(lifter, node.body)  # The scheduler gives array statements their threads.
            return True
        held = [each for each in node.body if not isinstance(each, nodes.Comment)]
        inner = [each for each in held if isinstance(each, nodes.OpenMP) and each.kind in (*SHARED_LOOPS, "barrier")]
        if not inner or len(inner) < len(held):
            return False
        loops = {each: Clauses(lifter, node, each) for each in inner if each.kind != "barrier"}
    else:
        return False
    if not all(_is_plain(lifter, *each) for each in loops.items()):
        return False
    for each, clauses in loops.items():
        _lift(lifter, each, clauses)
    return True


def _needs_no_team(lifter: Lifter, node: nodes.OpenMP) -> bool:
    clauses = Clauses(lifter, node)
    has_copies = any(variables for name, variables in clauses.lists.items() if name != "shared")
    return not has_copies and not clauses.others and not _looks_at_threads(lifter, node)


def _inside(node: nodes.OpenMP) -> Iterator[nodes.Node]:
    return (each for item in node.body for each in nodes.walk(item))


def _looks_at_threads(lifter: Lifter, node: nodes.OpenMP) -> bool:
    for each in _inside(node):
        if isinstance(each, nodes.InputOutput) or (isinstance(each, nodes.OpenMP) and each.kind != "simd"):
            return True
        if isinstance(each, nodes.Name):
            symbol = lifter.scope.lookup(each.name)
            if each.name.startswith("omp_") or (isinstance(symbol, Variable) and symbol.has("threadprivate")):
                return True
    return False


def _may_call_impure(lifter: Lifter, node: nodes.OpenMP) -> bool:
    for each in _inside(node):
        if isinstance(each, nodes.Call | nodes.Apply):
            called = each.procedure if isinstance(each, nodes.Call) else each.base
            symbol = lifter.scope.lookup(called.name) if isinstance(called, nodes.Name) else None
            if isinstance(symbol, Procedure):
                if not symbol.interface.has("pure"):
                    return True
            elif isinstance(each, nodes.Call) or (isinstance(symbol, Variable) and symbol.is_scalar):
                return True
    return False


def _may_change(lifter: Lifter, node: nodes.OpenMP, variables: list[SSAValue]) -> bool:
    """Whether a statement may change these, as far as its text tells."""
    names = {each.owner.spelling.data.lower() for each in variables if isinstance(each.owner, prog.VariableOp)}
    for each in _inside(node) if names else ():
        changed = [each.target] if isinstance(each, nodes.Assignment | nodes.PointerAssignment) else []
        changed += each.arguments if isinstance(each, nodes.Call) else []
        if any(name and name.name in names for name in map(entities.root_of, changed)):
            return True
    return False


def _sharings(clauses: Clauses) -> dict[SSAValue, prog.Sharing] | None:
    """None if an ordinary loop cannot share some variable as the clauses ask."""
    ways = {variable: _REDUCERS.get(operator) for variable, operator in clauses.operators.items()}
    ways |= dict.fromkeys(clauses.lists["lastprivate"], prog.Sharing.LAST)
    kinds = IntegerType | AnyFloat | prog.LogicalType
    found = {variable: way for variable, way in ways.items() if way and isinstance(prog.content_of(variable), kinds)}
    return found if len(found) == len(ways) else None


def _is_plain(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses) -> bool:
    if "num_threads" in clauses or "ordered" in clauses or clauses.lists["copyin"] or _sharings(clauses) is None:
        return False
    if clauses.word("default") not in (None, "shared", "none") or _looks_at_threads(lifter, node):
        return False
    # Only a static schedule promises a callee which thread's `threadprivate` variables each iteration meets.
    is_pinned = clauses.word("schedule") == "static" and _may_call_impure(lifter, node)
    return not is_pinned and not _may_change(lifter, node, clauses.lists["firstprivate"])


def _lift(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses) -> None:
    """One thread is a valid team, so a loop that threads cannot be trusted with runs in order, with its copies."""
    loop, sharings = ranges.lift_loop(lifter, node.body), _sharings(clauses)
    effects = effects_of(loop, Callees())
    obstacle = "it has a `linear` clause" if "linear" in clauses else None
    if sharings is None:
        obstacle, sharings = "it reduces or keeps more than single integers, reals and logicals", {}
    if effects.has("input", "output") or (node.kind == "simd" and _looks_at_threads(lifter, node)):
        obstacle = "it reads or writes a file, or deals with threads"
    sharings.pop(loop.counter, None)
    counters = {op.counter for op in (loop, *prog.statements_in(loop)) if isinstance(op, prog.LoopOp)}
    lasting = {*clauses.operators, *clauses.lists["lastprivate"]}
    for variable in dict.fromkeys(clauses.lists["private"]):
        if variable not in counters and variable not in lasting and variable not in clauses.lists["firstprivate"]:
            # A variable that is declared in the body is private, and leaves the original as it was.
            privates.privatise(prog.Builder.at_start(loop.body), variable, loop.body)
    for variable in filter(effects.may_write, clauses.lists["firstprivate"]):
        obstacle = "it may change a `firstprivate` variable"
        if variable not in lasting:
            builder = prog.Builder.before(loop)
            privates.transfer(builder, variable, privates.privatise(builder, variable, loop.body))
    loop.add_flags(*["reassociate"] * bool(clauses.operators))
    if obstacle:
        prog.remark(loop, "decision", f"this OpenMP loop runs in order: {obstacle}")
    elif isinstance(loop.prev_op, looptransform.RequestOp):
        _after_transformations(loop, node.kind)
    else:
        _mark(lifter, loop, node.kind, clauses, sharings)


def _writes_shared_scalar(loop: prog.LoopOp) -> bool:
    places = (op.place.owner for op in prog.walk(loop) if isinstance(op, prog.StoreOp | prog.AssignOp))
    outer = (each for each in places if isinstance(each, prog.Declaration) and not loop.is_ancestor(each))
    return any(each.place not in loop.shared for each in outer)


def _after_transformations(loop: prog.LoopOp, kind: str) -> None:
    """The directive is for the loop that the transformations leave, which only a request can name."""
    first: Operation = loop
    while isinstance(first.prev_op, looptransform.RequestOp):
        first = first.prev_op
    request = looptransform.VectorizeOp if kind == "simd" else looptransform.ParallelizeOp
    prog.Builder.before(first).add(request(flags=["assume_safety", "hint"]))


def _mark(
    lifter: Lifter, loop: prog.LoopOp, kind: str, clauses: Clauses, sharings: dict[SSAValue, prog.Sharing]
) -> None:
    if (condition := clauses.scalar("if", Category.LOGICAL)) is not None:
        with lifter.builder.if_(lambda: lifter.value(condition)) as choice:
            lifter.builder.move(loop)
        prog.Builder.at_end(choice.otherwise).move(loop.clone())
    loop.share(sharings)
    if kind != "simd":
        loop.add_flags("parallel", "openmp")
    if kind.endswith("simd") and not _writes_shared_scalar(loop):
        widest = lifter.settings.vector_bytes
        given = {name: clauses.scalar(name, Category.INTEGER) for name in ("simdlen", "safelen")}
        lengths = {name: max(1, lifter.integer_constant(each, f"`{name}`")) for name, each in given.items() if each}
        width = min(lengths.get("simdlen", widest // _BYTES_OF_A_LANE), lengths.get("safelen", widest), widest)
        loop.set(width=1 << (width.bit_length() - 1))
