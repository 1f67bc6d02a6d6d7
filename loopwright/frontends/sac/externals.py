"""Calls of C functions."""

from __future__ import annotations

import re

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, nodes, strings
from loopwright.frontends.sac.values import Value, is_made_string
from loopwright.frontends.sac.writer import Writer

_PROMOTED = {**dict.fromkeys(("bool", "char", "short", "ubyte", "ushort"), "int"), "float": "double"}
_PRINTED = {**_PROMOTED, "uint": "int", "ulong": "long"}
_SCANNED = {
    b"c": "char",
    **{size + bytes([letter]): kind for letter in b"dioxu" for size, kind in ((b"", "int"), (b"l", "long"))},
    **{size + bytes([letter]): kind for letter in b"efg" for size, kind in ((b"", "float"), (b"l", "double"))},
}
_CONVERSION = re.compile(rb"%([-+ #0-9.*]*)([hlzL]*)(.?)", re.DOTALL)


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
    given = ["string" if each.base == "string" else _PRINTED.get(each.kind, each.kind) for each in values]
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
        if conversion not in _SCANNED or re.search(rb"%\d+c", text):
            raise writer.refusal("format", f"cannot scan with '%{conversion.decode('latin-1')}'")
    return [_SCANNED[each] for each in found]


def has_effects(function: nodes.Function) -> bool:
    """As in SaC, a function is taken to be pure if nothing in its declaration says otherwise."""
    types = {kind.base for kind in (*function.results, *(kind for kind, _ in function.parameters))}
    is_plain = function.results and function.parameters and types.isdisjoint(nodes.SYSTEM_TYPES)
    return not is_plain or bool(function.references) or "effect" in function.flags


def call(writer: Writer, function: nodes.Function, arguments: list[Value], results: list[Value]) -> list[Value]:
    """`results` are models. Gives the results, and then the new values of the reference parameters."""
    builder, count, is_variadic = writer.builder, len(function.parameters), "variadic" in function.flags
    if any(each.shape for each in results) or any(each.axes for each in function.results):
        raise writer.refusal("unsupported", f"'{function.at.text}' is a C function, which can give only scalars")
    if arrays_given := [each for each in arguments[count:] if each.shape and not is_made_string(each)]:
        raise writer.refusal(
            "format", f"'{function.at.text}' takes only scalars after its format, not {arrays_given[0]}"
        )
    is_scanf = is_variadic and function.symbol.endswith("scanf")
    if is_scanf and len(arguments) > count:
        raise writer.refusal(
            "format", f"'{function.at.text}' returns what it scans, and takes nothing after the format"
        )
    if is_variadic and function.symbol.endswith("printf") and count and (text := arguments[count - 1].text):
        _check_format(writer, text, arguments[count:])
    models = results + [Value(kind, kind) for kind in (_scanned_kinds(writer, arguments[-1].text) if is_scanf else ())]
    outputs = [writer.variable("result", "int" if each.kind == "bool" else each.kind) for each in models]
    for each in outputs[len(results) :]:
        writer.set(each, terms.constant(0, terms.load(each).kind))
    inputs = [_passed(writer, each, position >= count) for position, each in enumerate(arguments)]
    for position in function.references:
        if arguments[position].kind != "address":
            raise writer.refusal("unsupported", "a C function takes a reference only to an external type")
    # A new string is freed once for each call.
    is_repeatable = not has_effects(function) and not any(_is_new_string(function, each) for each in results)
    returned, listed = _linked(writer, function, outputs[: len(results)], inputs[:count])
    with builder.statement():
        given = [*listed, *inputs[count:], *outputs[len(results) :]]
        values = [terms.emit(builder, each) if isinstance(each, Term) else each for each in given]
        kind = prog.content_of(returned) if returned else None
        op = builder.call(function.symbol, *values, result=kind, flags=["pure"] * is_repeatable)
        op.set(fixed=len(listed) if is_variadic else None)
        op.set(intents=prog.words("out" if each in outputs else "in" for each in values))
        if returned:
            builder.store(op.results[0], returned)
    writer.effects += has_effects(function)
    received = [_received(writer, function, *pair) for pair in zip(models, outputs, strict=True)]
    return received + [arguments[position] for position in function.references]


def _passed(writer: Writer, value: Value, is_promoted: bool) -> Term | SSAValue:
    """An array goes as the address of its elements, which C must leave as they are."""
    if value.shape:
        place = (strings.terminated if is_made_string(value) else arrays.stored)(writer, value).place
        assert place is not None
        return place
    if is_promoted or value.kind == "bool":
        term = terms.converted(value.term, "ubyte") if value.base == "char" else value.term
        return terms.apply("convert", term, kind=_PROMOTED.get(value.kind, value.kind))
    return value.term


def _linked(
    writer: Writer, function: nodes.Function, outputs: list[SSAValue], inputs: list[Term | SSAValue]
) -> tuple[SSAValue | None, list[Term | SSAValue]]:
    """What C returns, and its parameters. Without `linksign`: the first result; the others, and the arguments."""
    everything = [*outputs, *inputs]
    positions = list(function.link_positions or range(not outputs, len(everything) + (not outputs)))
    if len(positions) == len(everything):
        # A result and a parameter at one position are one variable, which C gets by its address.
        for index in reversed(range(len(outputs), len(everything))):
            if positions[index] in positions[: len(outputs)] and isinstance(given := everything[index], Term):
                if (shared := outputs[positions.index(positions[index])]) and terms.load(shared).kind == given.kind:
                    writer.set(shared, given)
                    del everything[index], positions[index]
    is_returned = 0 in positions[: len(outputs)]
    if sorted(positions) != list(range(not is_returned, len(everything) + (not is_returned))):
        raise writer.refusal("unsupported", f"the linksign of '{function.at.text}' must name each position once")
    ordered = [everything[positions.index(each)] for each in sorted(positions) if each]
    return outputs[positions.index(0)] if is_returned else None, ordered


def _is_new_string(function: nodes.Function, result: Value) -> bool:
    """A string is the caller's to free, unless the pragma `borrowed` says that it lasts for ever."""
    return result.base == "string" and "borrowed" not in function.flags


def _received(writer: Writer, function: nodes.Function, model: Value, variable: SSAValue) -> Value:
    term = terms.load(variable)
    value = Value(model.base, model.kind, (), (terms.apply("ne", term, terms.ZERO) if model.kind == "bool" else term,))
    return strings.made(writer, value, is_freed=True) if _is_new_string(function, model) else value
