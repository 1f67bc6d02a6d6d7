"""New variables, which threads that the program starts itself must not share."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerType, i32
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.lowering.claw.editing import markers_of, name_of, procedure_around
from loopwright.lowering.claw.texts import Texts


def declare(near: Operation, spelling: str, content: Attribute, like: SSAValue | None = None) -> SSAValue:
    """A scalar or allocatable of the procedure. Its type is spelled as that of `like`, if it is the same."""
    element = prog.element_of(content.target if isinstance(content, prog.BoxType) else content)
    builder = prog.Builder.at_start(procedure_around(near).body)
    return builder.variable(spelling, content, type_spelling=type_spelling(element, like))


def type_spelling(element: Attribute, like: SSAValue | None) -> Attribute | None:
    model = root_of(like).owner if like is not None else None
    if not isinstance(model, prog.VariableOp) or isinstance(element, prog.CharacterType):
        return None
    content = model.content.target if isinstance(model.content, prog.BoxType) else model.content
    return model.type_spelling if prog.element_of(content) == element else None


def counter_named(name: str, op: Operation) -> SSAValue:
    """A counter for a loop around `op`: the variable of that name, if nothing needs its value."""
    active = {root_of(each.counter) for each in prog.loops_around(op)}
    for variable in procedure_around(op).variables:
        place = variable.place
        if name_of(variable) == name and isinstance(variable.content, IntegerType) and place not in active:
            if not any(op.is_ancestor(use.operation) for use in place.uses) and not is_read_after(place, op):
                return place
    return declare(op, name, i32)


def make_private(variable: SSAValue, user: Operation) -> None:
    """Names the variable in the OpenMP and OpenACC directives that share out the code around `user`."""
    texts, done = Texts(user), set()
    for line in open_directives(user, texts):
        language, rest = texts.directive(line) or ("", "")
        is_team = language == "omp" and re.match(r"(?:target\s*)?(?:parallel|teams)", rest)
        is_shared_loop = texts.loop_directive(line) and not re.search(r"\bseq\b", rest)
        if language not in done and (is_team or is_shared_loop or (language == "acc" and rest.startswith("parallel"))):
            done.add(language)
            add_private(line, variable, texts)


def open_directives(user: Operation, texts: Texts) -> Iterator[Operation]:
    """Innermost first."""
    for op in (user, *prog.ancestors(user)):
        markers = markers_of(op)
        yield from (each for each in reversed(markers) if op is not user and texts.directive(each))
        closed: list[str] = []
        earlier = [*markers, op][0].prev_op
        while earlier is not None:
            line = texts.directive(earlier)
            if line and re.match(r"end\s*parallel\s*(?:!|$)", line[1]):
                closed.append(line[0])
            elif line and line[1].startswith("parallel") and not texts.loop_directive(earlier):
                yield from () if line[0] in closed else (earlier,)
                closed = [each for each in closed if each != line[0]]
            earlier = earlier.prev_op


def add_private(line: Operation, variable: SSAValue, texts: Texts) -> None:
    if isinstance(line, prog.DirectiveOp):
        text, variables = line.text.data, [*line.variables, variable]
    else:
        pieces = re.findall(
            r"^\s*[!c*]\$(\w+)[ \t]*&?([^!&\r\n]*)", texts.as_written(line), re.MULTILINE | re.IGNORECASE
        )
        text, variables = (
            prog.ascii_text(f"!${pieces[0][0]} {' '.join(rest.strip() for _, rest in pieces)}"),
            [variable],
        )
    prog.Builder.before(line).add(prog.DirectiveOp(f"{text} private({{{len(variables) - 1}}})", variables))
    prog.erase(line)
