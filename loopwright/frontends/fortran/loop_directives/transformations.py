"""`!$loop ...`, and OpenMP's constructs such as `!$omp tile`, as `looptransform` requests."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import looptransform, prog
from loopwright.frontends import directives
from loopwright.frontends.fortran.loop_directives.clauses import fragment_of, name_of, parse_fragment
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Constant, Designator
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


class _Host:
    def __init__(self, lifter: Lifter, directive: nodes.Directive) -> None:
        self.lifter = lifter
        self.directive = directive

    def _parsed(self, fragment: directives.Fragment) -> nodes.Expression:
        return parse_fragment(fragment, self.directive, self.lifter.parsed)

    def integer(self, expression: directives.Fragment) -> int | None:
        found = self.lifter.expression(self._parsed(expression))
        is_integer = isinstance(found, Constant) and found.type.category is Category.INTEGER and not found.shape
        return self.lifter.integer_constant(found) if is_integer else None

    def value(self, expression: directives.Fragment) -> SSAValue:
        return self.lifter.index(self.lifter.scalar(self._parsed(expression), Category.INTEGER, "this"))

    def array(self, name: directives.Fragment) -> SSAValue:
        written = self._parsed(name)
        found = self.lifter.expression(written) if isinstance(written, nodes.Name) else None
        if not isinstance(found, Designator) or not found.rank:
            raise name.malformed(f"`{name.text}` is not the name of an array")
        return found.locate()


def lift(lifter: Lifter, directive: nodes.Directive) -> None:
    """Any other OpenMP line stays as it is."""
    text, builder = fragment_of(directive, lifter.parsed), lifter.builder
    builder.location = lifter.location(directive)
    if directive.sentinel == "loop":
        section = re.match(r"section\b", text.text)
        requests = directives.parse_section(text.part(section.end())) if section else directives.parse_loop(text)
    elif directives.is_openmp_transformation(text.text):
        requests = directives.parse_openmp(text)
    elif (name := name_of(directive)).startswith("end") and directives.is_openmp_transformation(name[len("end") :]):
        requests = []
        if name == "endfuse":
            _enclose_sequence(lifter, text)
    else:
        requests = []
        statements.keep(lifter, directive)
    for request in requests:
        request.build(builder, _Host(lifter, directive))


def _enclose_sequence(lifter: Lifter, ending: directives.Fragment) -> None:
    """Puts the loops since `!$omp fuse` in a block, so that it takes no later one."""
    builder, sequence = lifter.builder, []
    op = builder.block.last_op
    while op is not None and not (isinstance(op, looptransform.FuseOp) and not _is_enclosed(op)):
        sequence.append(op)
        op = op.prev_op
    if op is None:
        raise ending.malformed("this has no `!$omp fuse` before it")
    written = [each for each in sequence if not isinstance(each, prog.TextOp | prog.VariableOp)]
    if len(written) != 1 or not isinstance(written[0], prog.BlockOp):
        with builder.scope():
            for each in reversed(sequence):
                if not isinstance(each, prog.VariableOp):
                    builder.move(each)
    op.add_flags("enclosed")


def _is_enclosed(request: looptransform.FuseOp) -> bool:
    return request.has("enclosed") or bool(request.loops)
