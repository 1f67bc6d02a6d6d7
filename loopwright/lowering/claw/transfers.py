"""The `copy`, `create` and `update` clauses: directives that move data to and from an accelerator."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import path_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.signatures import Signature
from loopwright.lowering.claw.editing import is_filler
from loopwright.lowering.claw.texts import Texts

_DATA = {"openacc": "!$acc {}data", "openmp": "!$omp {}target data"}
_UPDATE = {"openacc": "!$acc update {}({}) if_present", "openmp": "!$omp target update {}({})"}
_WORDS = {
    "openacc": {
        "create": "create(",
        "in": "copyin(",
        "out": "copyout(",
        "both": "copy(",
        "to": "device",
        "from": "host",
    },
    "openmp": {
        "create": "map(alloc: ",
        "in": "map(to: ",
        "out": "map(from: ",
        "both": "map(tofrom: ",
        "to": "to",
        "from": "from",
    },
}


def surround(
    ops: Sequence[Operation], flags: Iterable[str], used: Iterable[SSAValue], written: Iterable[SSAValue]
) -> None:
    """What is written also goes to the device first, since it may be written only in part."""
    settings, asked, variables = prog.settings_of(ops[0]), set(flags), list(dict.fromkeys(used))
    if (settings.output, settings.target) != ("source", "gpu") or settings.directive not in _DATA or not variables:
        return
    language, changed = settings.directive, [each for each in dict.fromkeys(written) if each in variables]
    before, after, words = prog.Builder.before(ops[0]), prog.Builder.after(ops[-1]), _WORDS[language]
    ways = [way for way in ("in", "out") if f"copy_{way}" in asked]
    kind = "both" if len(ways) == 2 else ways[0] if ways else "create" if "create" in asked else None
    if kind:
        opening, closing = data_directive(language, {kind: [holes(variables)]})
        before.add(prog.DirectiveOp(opening, variables))
    if "update_in" in asked:
        before.add(prog.DirectiveOp(_UPDATE[language].format(words["to"], holes(variables)), variables))
    if "update_out" in asked and changed:
        after.add(prog.DirectiveOp(_UPDATE[language].format(words["from"], holes(changed)), changed))
    if kind:
        after.add(prog.DirectiveOp(closing))


def data_directive(language: str, lists: Mapping[str, Sequence[str]]) -> tuple[str, str]:
    """The lines that open and close a region. The lists are `create`, `in`, `out` or `both`."""
    clauses = (f"{_WORDS[language][kind]}{', '.join(items)})" for kind, items in lists.items())
    return " ".join([_DATA[language].format(""), *clauses]), _DATA[language].format("end ")


def holes(variables: Sequence[SSAValue]) -> str:
    return ", ".join(f"{{{index}}}" for index in range(len(variables)))


def mark_device_routine(procedure: prog.ProcedureOp) -> None:
    """Puts the directive after the declarations, unless it is there already."""
    settings = prog.settings_of(procedure)
    if (settings.output, settings.target) != ("source", "gpu") or settings.directive not in _DATA:
        return
    texts, ops = Texts(procedure), list(procedure.body.block.ops)
    line = "!$acc routine seq" if settings.directive == "openacc" else "!$omp declare target"
    if any((found := texts.directive(op)) and found[1].startswith(line.split()[1]) for op in ops):
        return
    begun = next(
        (index for index, op in enumerate(ops) if not is_filler(op) or isinstance(op, prog.ProcedureOp)), len(ops)
    )
    declarations = [op for op in ops[:begun] if isinstance(op, prog.TextOp) and op.kind.data == "declaration"]
    builder = prog.Builder.after(declarations[-1]) if declarations else prog.Builder.at_start(procedure.body)
    builder.add(prog.DirectiveOp(line))


def surround_call(forward: claw.ForwardOp, call: prog.CallOp, signature: Signature) -> None:
    """A component is left to the kernel, which copies what is not on the device."""
    pairs = [
        (path.root, argument)
        for actual, argument in zip(call.arguments, signature.arguments, strict=False)
        if argument.layout and isinstance((path := path_of(actual)).root.owner, prog.VariableOp)
        if not any(isinstance(step, prog.ComponentOp) for step in path.steps)
    ]
    statement, written = call.parent_op(), [root for root, argument in pairs if argument.is_written]
    assert statement is not None
    surround([statement], forward.words_of("flags"), [root for root, _ in pairs], written)
