"""Gives a lifted loop what its OpenMP directives ask for.

One thread is a valid team, so a loop that threads cannot be trusted with runs in order, with its private copies.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.dialects import looptransform, prog
from loopwright.frontends.fortran.loop_directives.clauses import Clause, clauses_of, name_of
from loopwright.frontends.fortran.semantics import variables
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Designator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_expression

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_WITHOUT_EFFECT = frozenset(
    ["default", "schedule", "collapse", "proc_bind", "order", "simdlen", "aligned", "nontemporal", "nowait"]
)
_IN_ORDER = frozenset(["safelen", "linear"])
"""Clauses that describe a dependence, which running the iterations in order keeps."""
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
    obstacle: str | None = None


def share(lifter: Lifter, node: nodes.Do, loop: prog.LoopOp) -> None:
    request = _Request()
    for directive in node.openmp:
        for clause in clauses_of(directive, lifter.parsed):
            _read(lifter, clause, request)
    effects = effects_of(loop, Callees())
    _privatise(lifter, loop, request, effects)
    if any(way is not prog.Sharing.LAST for way in request.shared.values()):
        loop.add_flags("reassociate")
    if name_of(node.openmp[-1]) == "simd":
        if not request.shared and not request.obstacle and not _writes_shared_scalar(loop):
            loop.add_flags("independent")
        return
    if effects.has("input", "output"):
        request.obstacle = "it reads or writes a file"
    if request.obstacle:
        prog.remark(loop, "decision", f"this OpenMP loop stays on one thread: {request.obstacle}")
    else:
        _spread(lifter, loop, request)


def _read(lifter: Lifter, clause: Clause, request: _Request) -> None:
    at, argument = nodes.Node(start=clause.start), clause.argument
    if clause.name in _IN_ORDER or (clause.name == "default" and argument and "private" in argument.text.lower()):
        if clause.name == "default":
            lifter.not_covered(at, "OpenMP's private default")
        request.obstacle = f"it has a `{clause.name}` clause"
    elif clause.name in _WITHOUT_EFFECT:
        return
    elif clause.name not in ("private", "firstprivate", "lastprivate", "shared", "reduction", "if"):
        lifter.not_covered(at, f"the OpenMP clause `{clause.name}`")
    elif argument is None:
        lifter.refuse(at, "directive", f"`{clause.name}` needs a list in parentheses")
    else:
        _read_list(lifter, clause.name, argument, request)


def _read_list(lifter: Lifter, name: str, argument: nodes.Joined, request: _Request) -> None:
    modifier = re.match(r"([^:()]*):|", argument.text)
    assert modifier is not None
    word, rest = (modifier[1] or "").strip().lower(), argument.part(modifier.end())
    if name == "if":
        request.condition = parse_expression(rest, lifter.parsed)
        return
    if (word not in _REDUCERS) if name == "reduction" else word:
        lifter.not_covered(nodes.Node(start=argument.offset(0)), f"this form of the OpenMP clause `{name}`")
    if "/" in rest.text or "(" in rest.text:
        lifter.not_covered(nodes.Node(start=rest.offset(0)), "a common block or an array section in an OpenMP clause")
    for found in re.finditer(r"[^,]+", rest.text):
        written = parse_expression(rest.part(*found.span()), lifter.parsed)
        if name == "shared":
            lifter.expression(written)
            continue
        designator = _variable(lifter, written)
        variable = designator.locate()
        if name in ("private", "firstprivate"):
            (request.private if name == "private" else request.first)[variable] = designator
            continue
        request.shared[variable] = _REDUCERS[word] if name == "reduction" else prog.Sharing.LAST
        content = prog.content_of(variable)
        if isinstance(content, prog.ArrayType | prog.BoxType | prog.RecordType | prog.CharacterType):
            request.obstacle = f"its `{name}` clause names more than a number"


def _variable(lifter: Lifter, written: nodes.Expression) -> Designator:
    found = lifter.expression(written) if isinstance(written, nodes.Name) else None
    if not isinstance(found, Designator):
        lifter.refuse(written, "directive", "expected the name of a variable")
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
    return any(isinstance(each, prog.Declaration) and not loop.is_ancestor(each) for each in places)


def _spread(lifter: Lifter, loop: prog.LoopOp, request: _Request) -> None:
    first: Operation = loop
    while isinstance(first.prev_op, looptransform.RequestOp):
        first = first.prev_op
    if first is not loop:  # The threads share the loop that the transformations leave.
        prog.Builder.before(first).add(looptransform.ParallelizeOp(flags=["assume_safety"]))
        return
    if request.condition is not None:
        condition = lifter.scalar(request.condition, Category.LOGICAL, "the condition")
        with lifter.builder.if_(lambda: lifter.value(condition)) as choice:
            lifter.builder.move(loop)
        prog.Builder.at_end(choice.otherwise).move(loop.clone())
    loop.share(request.shared)
    loop.add_flags("parallel")
