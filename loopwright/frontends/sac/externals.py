"""Calls of C functions, and the strings that they take."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import i8

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.values import Value, scalar
from loopwright.frontends.sac.writer import Writer

_PROMOTED = {"bool": "int", "char": "int", "float": "double"}
_SCANNED = {
    size + bytes([letter]): kind
    for letters, kinds in ((b"dioxu", ("int", "long")), (b"efg", ("float", "double")))
    for letter in letters
    for size, kind in zip((b"", b"l"), kinds, strict=True)
}
STREAMS = ("stdin", "stdout", "stderr")
_CONVERSION = re.compile(rb"%([-+ #0-9.*]*)([hlzL]*)(.?)", re.DOTALL)


def string(writer: Writer, text: bytes, symbol: str) -> Value:
    top = prog.Builder.at_start(writer.procedure.body)
    place = top.variable(
        "text", prog.array([len(text) + 1], i8), None, prog.Storage.GLOBAL, ["constant"], symbol=symbol
    )
    assert isinstance(place.owner, prog.VariableOp)
    top.fill(place.owner.bounds, lambda: [0, len(text)])
    return Value("string", "address", (), (Term("address", "address", (), place),), text=text)


def _check_format(writer: Writer, text: bytes, values: list[Value]) -> None:
    wanted = []
    for options, size, letter in _CONVERSION.findall(text):
        wanted += ["int"] * options.count(b"*")
        if letter and letter in b"diouxXc":
            wanted.append("long" if b"l" in size or b"z" in size else "int")
        elif letter and letter in b"eEfFgGaAs" and b"L" not in size:
            wanted.append("string" if letter == b"s" else "double")
        elif letter != b"%":
            raise writer.refusal("format", f"there is no conversion '%{(size + letter).decode('latin-1')}'")
    given = [_PROMOTED.get(each.kind, each.kind if each.base != "string" else "string") for each in values]
    if given[: len(wanted)] != wanted:
        raise writer.refusal("format", f"the format takes ({', '.join(wanted)}), not ({', '.join(map(str, values))})")


def stream(writer: Writer, name: str) -> Value:
    place = writer.builder.variable(name, prog.ADDRESS, None, prog.Storage.GLOBAL, symbol=name)
    return Value("File", "address", (), (terms.load(place),))


def _scanned_kinds(writer: Writer, text: bytes | None) -> list[str]:
    if text is None:
        raise writer.refusal("format", "the format must be a literal, since it decides the types of the results")
    found = [
        size + letter for options, size, letter in _CONVERSION.findall(text) if b"*" not in options and letter != b"%"
    ]
    for conversion in found:
        if conversion not in _SCANNED:
            raise writer.refusal("format", f"cannot scan with '%{conversion.decode('latin-1')}'")
    return [_SCANNED[each] for each in found]


def call(writer: Writer, function: nodes.Function, arguments: list[Value], results: list[Value]) -> list[Value]:
    """`results` are models. The first is returned, and the others are passed by address before the arguments."""
    builder, count = writer.builder, len(function.parameters)
    if any(each.shape for each in (*arguments, *results)) or any(each.axes for each in function.results):
        raise writer.refusal("unsupported", f"'{function.at.text}' is a C function, which takes and gives only scalars")
    if function.symbol.endswith("scanf") and len(arguments) > count:
        raise writer.refusal(
            "format", f"'{function.at.text}' returns what it scans, and takes nothing after the format"
        )
    if "variadic" in function.flags and function.symbol.endswith("printf") and (text := arguments[count - 1].text):
        _check_format(writer, text, arguments[count:])
    passed = [
        terms.apply("convert", each.term, kind=_PROMOTED.get(each.kind, each.kind))
        if position >= count or each.kind == "bool"
        else each.term
        for position, each in enumerate(arguments)
    ]
    kinds = ["int" if each.kind == "bool" else each.kind for each in results]
    variables = [writer.variable("result", kind) for kind in kinds]
    is_scanf = function.symbol.endswith("scanf") and "variadic" in function.flags
    scanned = [
        writer.variable("scanned", kind) for kind in (_scanned_kinds(writer, arguments[-1].text) if is_scanf else ())
    ]
    for each in scanned:
        writer.set(each, terms.constant(0, terms.load(each).kind))
    with builder.statement():
        values = [*variables[1:], *(terms.emit(builder, each) for each in passed), *scanned]
        op = builder.call(function.symbol, *values, result=terms.TYPES[kinds[0]] if kinds else None)
        op.set(fixed=count + len(variables[1:]) if "variadic" in function.flags else None)
        if op.result is not None:
            builder.store(op.result, variables[0])
    writer.effects += 1
    loaded = [terms.load(each) for each in variables]
    return [
        Value(model.base, model.kind, (), (terms.apply("ne", term, terms.ZERO) if model.kind == "bool" else term,))
        for model, term in zip(results, loaded, strict=True)
    ] + [scalar(terms.load(each)) for each in scanned]
