"""Gives a lifted loop what its OpenMP directives ask for.

One thread is a valid team, so a loop that threads cannot be trusted with runs in order, with its private copies.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.dialects import looptransform, prog
from loopwright.frontends.directives.clauses import Clause, Fragment
from loopwright.frontends.fortran.loop_directives.clauses import clauses_of, name_of, parse_fragment
from loopwright.frontends.fortran.semantics import variables
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Designator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_WITHOUT_EFFECT = frozenset(["schedule", "collapse", "proc_bind", "order", "aligned", "nontemporal", "nowait"])
_LISTS = frozenset(["private", "firstprivate", "lastprivate", "shared", "reduction"])
_BYTES_OF_A_LANE = 4
_REDUCERS = {
    **dict.fromkeys(["+", "-"], prog.Sharing.ADD),
    **dict.fromkeys([".and.", "iand"], prog.Sharing.AND),
    **dict.fromkeys([".or.", "ior"], prog.Sharing.OR),
    **dict.fromkeys([".neqv.", "ieor"], prog.Sharing.XOR),
    **{"*": prog.Sharing.MUL, "min": prog.Sharing.MIN, "max": prog.Sharing.MAX},
}


@dataclass
class _Request:
    private: dict[SSAValue, Designator] = field(default_factory=dict)
    first: dict[SSAValue, Designator] = field(default_factory=dict)
    shared: dict[SSAValue, prog.Sharing] = field(default_factory=dict)
    condition: nodes.Expression | None = None
    lengths: dict[str, int] = field(default_factory=dict)
    """`simdlen` and `safelen`."""
    obstacle: str | None = None


def share(lifter: Lifter, node: nodes.Do, loop: prog.LoopOp) -> None:
    request, name = _Request(), name_of(node.openmp[-1])
    for directive in node.openmp:
        for clause in clauses_of(directive, lifter.parsed):
            _read(lifter, directive, clause, request)
    effects = effects_of(loop, Callees())
    _privatise(lifter, loop, request, effects)
    if any(way is not prog.Sharing.LAST for way in request.shared.values()):
        loop.add_flags("reassociate")
    if effects.has("input", "output"):
        request.obstacle = "it reads or writes a file"
    if request.obstacle:
        prog.remark(loop, "decision", f"this OpenMP loop runs in order: {request.obstacle}")
    elif isinstance(loop.prev_op, looptransform.RequestOp):
        _after_transformations(loop, name)
    else:
        _mark(lifter, loop, name, request)


def _read(lifter: Lifter, directive: nodes.Directive, clause: Clause, request: _Request) -> None:
    def expression(fragment: Fragment) -> nodes.Expression:
        return parse_fragment(fragment, directive, lifter.parsed)

    name = clause.name
    if name == "if":
        request.condition = expression(clause.item.split(":")[-1])
    elif name in ("simdlen", "safelen"):
        request.lengths[name] = max(1, lifter.integer_constant(expression(clause.item), f"`{name}`"))
    elif name == "linear":
        request.obstacle = "it has a `linear` clause"
    elif name in _LISTS:
        operator, items = _list_of(clause)
        for item in items:
            _note(lifter, name, operator, expression(item), request)
    elif name not in _WITHOUT_EFFECT and not (name == "default" and clause.item.text in ("shared", "none")):
        raise NotCovered(clause.word.locate(clause.word.offset), f"this OpenMP clause `{name}`")


def _list_of(clause: Clause) -> tuple[str, list[Fragment]]:
    """The operator, if it is a reduction, and the variables."""
    assert clause.items and clause.argument is not None
    *modifiers, listed = clause.argument.split(":")
    operator = ":".join(each.text for each in modifiers)
    if (operator not in _REDUCERS if clause.name == "reduction" else operator) or not {"/", "("}.isdisjoint(
        listed.text
    ):
        raise NotCovered(clause.word.locate(clause.word.offset), f"this form of the OpenMP clause `{clause.name}`")
    return operator, Clause(clause.word, listed).items


def _note(lifter: Lifter, clause: str, operator: str, written: nodes.Expression, request: _Request) -> None:
    if clause == "shared":
        lifter.expression(written)
        return
    designator = _variable(lifter, written)
    variable = designator.locate()
    if clause in ("private", "firstprivate"):
        (request.private if clause == "private" else request.first)[variable] = designator
        return
    request.shared[variable] = _REDUCERS[operator] if clause == "reduction" else prog.Sharing.LAST
    if not isinstance(prog.content_of(variable), IntegerType | AnyFloat | prog.LogicalType):
        request.obstacle = f"its `{clause}` clause names more than a single integer, real or logical"


def _variable(lifter: Lifter, written: nodes.Expression) -> Designator:
    found = lifter.expression(written) if isinstance(written, nodes.Name) else None
    if not isinstance(found, Designator):
        lifter.refuse(written, "bad-directive", "expected the name of a variable")
    is_plain = isinstance(found.locate().owner, prog.VariableOp) and not found.type.is_polymorphic
    if not is_plain or found.has("assumed_size") or found.has("optional"):
        lifter.not_covered(written, "a private copy of this kind of variable")
    return found


def _privatise(lifter: Lifter, loop: prog.LoopOp, request: _Request, effects: Effects) -> None:
    """A variable that is declared in the body is private, and leaves the original as it was."""
    counters = {op.counter for op in (loop, *prog.statements_in(loop)) if isinstance(op, prog.LoopOp)}
    if request.shared.get(loop.counter) is prog.Sharing.LAST:
        del request.shared[loop.counter]
    for variable, designator in request.private.items():
        if variable not in counters and variable not in request.shared:
            _substitute(lifter, prog.Builder.at_start(loop.body), loop, designator)
    for variable, designator in request.first.items():
        if effects.may_write(variable):
            request.obstacle = "it changes a `firstprivate` variable"
            if variable not in request.shared:
                builder = prog.Builder.before(loop)
                _initialise(builder, _substitute(lifter, builder, loop, designator), variable)


def _substitute(lifter: Lifter, builder: prog.Builder, loop: prog.LoopOp, model: Designator) -> SSAValue:
    """Declares a variable like another, and has the loop's body use it instead."""
    variable = model.locate()
    uses = [use for use in variable.uses if loop.body.is_ancestor(use.operation)]
    content, flags = prog.content_of(variable), ["target"] * model.has("target")
    declaration = builder.add(prog.VariableOp(model.root.spelling if model.root else "private", content, flags=flags))
    copy = declaration.place
    if not model.is_box:
        bounds, length = variables.inquired_bounds(lifter, model)
        if bounds or length:
            lifter.builder.fill(declaration.bounds, lambda: [lifter.value(each) for each in (*bounds, length) if each])
    elif isinstance(content, prog.AllocatableType):
        with builder.if_(partial(builder.inquire, prog.Inquiry.ALLOCATED, variable)), builder.statement():
            builder.add(prog.AllocateOp(copy, options={"mold": builder.target(variable)}))
    for use in uses:
        use.operation.operands[use.index] = copy
    return copy


def _initialise(builder: prog.Builder, copy: SSAValue, variable: SSAValue) -> None:
    content = prog.content_of(variable)
    if isinstance(content, prog.PointerType):
        with builder.statement():
            builder.add(prog.PointOp(copy, options={"target": builder.target(variable)}))
        return
    is_box = isinstance(content, prog.BoxType)
    with builder.if_(lambda: builder.inquire(prog.Inquiry.ALLOCATED, variable) if is_box else 1), builder.statement():
        builder.add(prog.AssignOp(builder.load(builder.target(variable)), builder.target(copy)))


def _writes_shared_scalar(loop: prog.LoopOp) -> bool:
    places = (op.place.owner for op in prog.walk(loop) if isinstance(op, prog.StoreOp | prog.AssignOp))
    outer = (each for each in places if isinstance(each, prog.Declaration) and not loop.is_ancestor(each))
    return any(each.place not in loop.shared for each in outer)


def _after_transformations(loop: prog.LoopOp, name: str) -> None:
    """The directive is for the loop that the transformations leave, which only a request can name."""
    first: Operation = loop
    while isinstance(first.prev_op, looptransform.RequestOp):
        first = first.prev_op
    kind = looptransform.VectorizeOp if name == "simd" else looptransform.ParallelizeOp
    prog.Builder.before(first).add(kind(flags=["assume_safety", "hint"]))


def _mark(lifter: Lifter, loop: prog.LoopOp, name: str, request: _Request) -> None:
    if request.condition is not None:
        condition = lifter.scalar(request.condition, Category.LOGICAL, "the condition")
        with lifter.builder.if_(lambda: lifter.value(condition)) as choice:
            lifter.builder.move(loop)
        prog.Builder.at_end(choice.otherwise).move(loop.clone())
    loop.share(request.shared)
    if name != "simd":
        loop.add_flags("parallel")
    if name.endswith("simd") and not _writes_shared_scalar(loop):
        width = request.lengths.get("simdlen", lifter.settings.vector_bytes // _BYTES_OF_A_LANE)
        width = min(width, request.lengths.get("safelen", width), lifter.settings.vector_bytes)
        loop.set(width=1 << (width.bit_length() - 1))
