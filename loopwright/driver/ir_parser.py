"""xDSL's parser, with a location for every op, and short cuts for what each line of IR repeats."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, ModuleOp
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer, MLIRToken, MLIRTokenKind, PunctuationSpelling

from loopwright.dialects import prog
from loopwright.support.source import SourceFile

_USUAL_TOKEN = re.compile(r"\s*+(?:([a-zA-Z_][\w$.]*)|(%(?:\d+|[a-zA-Z$._-][\w$.-]*))|([:,()}\[\]<>=]))", re.ASCII)
_USUAL_KINDS = (None, MLIRTokenKind.BARE_IDENT, MLIRTokenKind.PERCENT_IDENT, None)
_LOCATION = re.compile(r'loc\("[^"\n]*":\d+:\d+\)')
_TYPE = re.compile(r"!?[\w.$]++(?:<(?:[^<>\n]|<(?:[^<>\n]|<[^<>\n]*+>)*+>)*+>)?(?!\s*<)")

Parsed = TypeVar("Parsed", bound=Attribute)


class _Lexer(MLIRLexer):
    # The same strings as xDSL's own pattern, which takes exponential time over one that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')

    def lex(self) -> MLIRToken:
        found = _USUAL_TOKEN.match(self.input.content, self.pos)
        if found is None or (group := found.lastindex) is None:
            return super().lex()
        start, self.pos = found.span(group)
        span: Any = object.__new__(Span)  # Its constructor takes longer than all the rest.
        span.__dict__.update(start=start, end=self.pos, input=self.input)
        return Token(_USUAL_KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[found[group]], span)


class IRParser(Parser):
    def __init__(self, context: Context, file: SourceFile) -> None:
        super().__init__(context, "", file.path)
        self._file, self._known = file, dict[str, Attribute]()
        # One character for each byte keeps the offsets true.
        self._parser_state.lexer = _Lexer(Input(file.content.decode("latin-1"), file.path))

    def parse_file(self) -> ModuleOp:
        self._resume_from(0)
        module = self.parse_module()
        if not isinstance(module.location, FileLineColLoc):
            module.location = prog.location_at(self._file, 0)
        return module

    def parse_operation(self) -> Operation:
        """An op that states no location gets the place where it is written."""
        start = self.pos
        op = super().parse_operation()
        if not isinstance(op.location, FileLineColLoc):
            op.location = prog.location_at(self._file, start)
        if op.name == "llvm.func" and "passthrough" in op.attributes:  # xDSL reads this property as an attribute.
            op.properties["passthrough"] = op.attributes.pop("passthrough")
        return op

    def parse_optional_punctuation(self, punctuation: PunctuationSpelling) -> PunctuationSpelling | None:
        state = self._parser_state
        if state.current_token.kind is not KIND_BY_PUNCTUATION_SPELLING[punctuation]:
            return None
        state.current_token = state.lexer.lex()
        return punctuation

    def parse_optional_location(self) -> LocationAttr | None:
        return self._once(_LOCATION, super().parse_optional_location)

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._once(_TYPE, super().parse_optional_type)

    def _once(self, pattern: re.Pattern[str], parse: Callable[[], Parsed | None]) -> Parsed | None:
        """Parses each text that the pattern finds only the first time."""
        text = self.lexer.input.content
        if (found := pattern.match(text, self.pos)) is None:
            return parse()
        if (known := self._known.get(found[0])) is not None:
            self._resume_from(found.end())
            return cast(Parsed, known)
        parsed = parse()
        if parsed is not None and self.pos >= found.end() and not text[found.end() : self.pos].strip():
            self._known[found[0]] = parsed
        return parsed
