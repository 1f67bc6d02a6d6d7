"""Strings, which are C's addresses or vectors of characters, and the way between the two."""

from __future__ import annotations

from dataclasses import replace

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays
from loopwright.frontends.sac.values import Shape, Value, is_made_string, scalar
from loopwright.frontends.sac.writer import Writer

_CHARACTER = Value("char", "char")


def of_characters(characters: Value) -> Value:
    return replace(characters, base="string", hidden=1)


def characters_of(writer: Writer, string: Value, is_freed: bool = False) -> Value:
    """An address that `is_freed` afterwards is read at once; any other holds the same for ever."""
    if is_made_string(string):
        return replace(string, base="char", hidden=0)
    address = writer.named(string.term)

    def read(index: Shape) -> Term:
        writer.effects += is_freed
        return _called(writer, "lw_sac_character", "char", address, index[0])

    length = (
        _called(writer, "lw_sac_length", "int", address) if string.text is None else terms.constant(len(string.text))
    )
    effects = writer.effects
    characters = arrays.tabulate(writer, _CHARACTER, (length,), read)
    writer.effects = effects
    if is_freed:
        with writer.builder.statement():
            writer.builder.call("free", terms.emit(writer.builder, address))
    return characters


def _called(writer: Writer, symbol: str, kind: str, *arguments: Term) -> Term:
    builder, result = writer.builder, writer.variable("result", kind)
    with builder.statement():
        values = [terms.emit(builder, each) for each in arguments]
        builder.store(builder.call(symbol, *values, result=terms.TYPES[kind], flags=["pure"]).results[0], result)
    return terms.load(result)


def made(writer: Writer, string: Value, is_freed: bool = False) -> Value:
    return of_characters(characters_of(writer, string, is_freed))


def terminated(writer: Writer, string: Value) -> Value:
    """A string that the program has made, in memory and with the null character that C wants."""
    characters, length = characters_of(writer, string), string.shape[0]
    array = writer.array(_CHARACTER, (terms.plus(length, 1),), "string")
    with arrays.defining(writer, array):
        with arrays.generator(writer, arrays.whole((length,))) as index:
            writer.put(arrays.element(writer, characters, index), array, index)
        with arrays.generator(writer, [terms.Range(length, terms.plus(length, 1))]) as index:
            arrays.put_cell(writer, scalar(terms.constant(0, "char")), array, index)
    return array
