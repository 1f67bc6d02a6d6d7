"""For native code: the file with a call in front of each nest that is compiled apart.

The nest's own text stays, on its own lines, for when the precondition fails or the call returns 0.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from loopwright.dialects import cxx, prog
from loopwright.targets.cxx.code import Code, call, cast
from loopwright.targets.cxx.edits import Edit
from loopwright.targets.cxx.nests import Rewriting, precondition
from loopwright.targets.cxx.statements import StatementPrinter

_DONE = "loopwright_done"


@dataclass(frozen=True)
class Call:
    span: prog.Span
    declaration: str
    text: str
    removals: list[Edit]


def call_of(rewriting: Rewriting, procedure: prog.ProcedureOp) -> Call:
    """Taken before any pass has run."""
    printer = rewriting.printer(procedure)
    for variable in procedure.variables:
        if "host" in variable.attributes:
            printer.variable(variable)
    linkage = 'extern "C" ' if rewriting.source.has(cxx.CPLUSPLUS) else ""
    parameters = ", ".join(_parameter_type(printer, each) for each in procedure.arguments) or "void"
    attributes = '__attribute__((__nothrow__, __visibility__("hidden")))'
    declaration = f"{linkage}{attributes} int {procedure.symbol.data}({parameters});"
    span = prog.span_of(procedure)
    assert span is not None
    return Call(span, declaration, _guarded_call(printer), rewriting.leading_removals(procedure))


def header_and_edits(calls: Iterable[Call]) -> tuple[str, list[Edit]]:
    """The calls are macros of a system header, so that the user's warning flags do not apply to them."""
    header, edits = ["#pragma GCC system_header"], list[Edit]()
    for span, group in groupby(sorted(calls, key=lambda each: each.span), key=lambda each: each.span):
        versions, macro = list(group), f"LOOPWRIGHT_{span.start}"
        header += [each.declaration for each in versions]
        header.append(f"#define {macro} int {_DONE} = 0; {' '.join(each.text for each in versions)} if (!{_DONE})")
        edits += versions[0].removals
        edits.append(Edit(prog.Span(span.start, span.start), f"{{ {macro} {{ "))
        edits.append(Edit(prog.Span(span.end, span.end), " } }"))
    return "".join(f"{line}\n" for line in header), edits


def _is_by_value(argument: prog.VariableOp) -> bool:
    return argument.passing is not None and argument.passing.data == prog.Passing.VALUE


def _parameter_type(printer: StatementPrinter, argument: prog.VariableOp) -> str:
    is_number = _is_by_value(argument) and argument.content != prog.ADDRESS
    return printer.type_of(argument.content, argument) if is_number else "const volatile void *"


def _guarded_call(printer: StatementPrinter) -> str:
    procedure = printer.procedure
    before, after, arguments = [], [], []
    for number, argument in enumerate(procedure.arguments):
        if _is_by_value(argument):
            accessor = cxx.text_of(argument, "host_value")
            value = Code(accessor) if accessor else printer.code(argument.place)
        elif argument.has(cxx.UNSHARED):
            # The variable itself can then stay in a register.
            host, copy = printer.code(argument.place).text, f"loopwright_copy_{number}"
            before.append(f"__typeof__({host}) {copy} = {host};")
            after.append(f"{host} = {copy};")
            value = Code(f"&{copy}")
        else:
            value = printer.address(argument.place)
        arguments.append(cast(_parameter_type(printer, argument), value))
    test, instance = precondition(printer), cxx.text_of(procedure, "instance")
    steps = " ".join([*before, f"{_DONE} = {call(procedure.symbol.data, *arguments).text};", *after])
    text = f"{f'if ({test.text}) ' if test else ''}{{ {steps} }}"
    return f"if constexpr ({instance}) {{ {text} }}" if instance else text
