"""Parses types and the expressions that hold no statements."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.tokens import Token
from loopwright.frontends.sac.values import KINDS, SUFFIXES
from loopwright.support.limits import DEEPEST_CONSTRUCT, DEEPEST_EXPRESSION

Item = TypeVar("Item")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "++", "<< >>", "+ -", "* / %")
PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_NUMBER = re.compile(
    r"(0x[\da-f]+|\d{1,30})(u?(?:ll|[bsil])?)|([\d.]+(?:e[-+]?\d+)?|0x[\da-f]*\.?[\da-f]*p[-+]?\d+)([df]?)"
)
_PRIMITIVE = re.compile(r"_([a-zA-Z]+)_[SVA](?:x[SVA])*_")
"""sac2c's built-in functions, such as `_add_SxS_`, are those of `Array`."""
_PRIMITIVES = {
    **{name: symbol for symbol, name in nodes.OPERATORS.items()},
    **{"mod": "%", "aplmod": "mod", "neq": "!=", "neg": "-", "not": "!", "cat": "++", "mask": "where"},
    **{"bitand": "&", "bitor": "|", "bitxor": "^", "size": "_size", "toc": "tochar"},
    **dict.fromkeys(("hideValue", "hideShape", "hideDim"), "_second"),
}


class ExpressionParser:
    def __init__(self, tokens: list[Token]) -> None:
        """The last token is of the kind `end`."""
        self.tokens, self.cursor = tokens, 0
        self._depth = 0
        self.is_before_body = False
        """Then `name {` is no struct."""

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.cursor + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        self.cursor += 1
        return self.peek(-1)

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.peek().text in texts else None

    def expect(self, *texts: str) -> Token:
        if self.peek().text not in texts:
            wanted = " or ".join(f"'{text}'" for text in texts)
            raise self.peek().refusal("syntax", f"expected {wanted}, not '{self.peek().text}'")
        return self.take()

    def name(self) -> Token:
        if not self.peek().kind.endswith("name"):
            raise self.peek().refusal("syntax", f"expected a name, not '{self.peek().text}'")
        return self.take()

    def qualified(self) -> tuple[str | None, Token]:
        """The next token, and the module if it is written before it."""
        first = self.take()
        return (first.text, self.take()) if self.accept("::") else (None, first)

    def listed(self, item: Callable[[], Item], end: str) -> list[Item]:
        if self.accept(end):
            return []
        items = [item()]
        while self.expect(",", end).text == ",":
            items.append(item())
        return items

    def nested(self, parse: Callable[[], Item]) -> Item:
        self._depth += 1
        if self._depth > 5 * DEEPEST_CONSTRUCT:
            raise self.peek().refusal("limit", f"this is nested more than {5 * DEEPEST_CONSTRUCT} deep")
        parsed = parse()
        self._depth -= 1
        return parsed

    def type(self) -> nodes.Type:
        is_struct = self.accept("struct")
        base = f"<{self.name().text}{self.expect('>').text}" if self.accept("<") else self.name().text
        if self.accept("::"):
            base = self.name().text
        base = f"struct {base}" if is_struct else base
        return nodes.Type(base, tuple(self.listed(self._axes, "]")) if self.accept("[") else ())

    def _axes(self) -> nodes.Axes:
        if token := self.accept(".", "*", "+"):
            return nodes.Axes(None, None if token.text == "." else token.text, int(token.text == "+"))
        first = int(self.take().text) if self.peek().text.isdecimal() else self.name().text
        fewest = self.whole_number() + 1 if self.accept(">") else 0
        if not self.accept(":"):
            return nodes.Axes(first)
        return nodes.Axes(None if self.accept(".") else self.name().text, first, fewest)

    def whole_number(self) -> int:
        if not self.peek().text.isdecimal():
            raise self.peek().refusal("syntax", f"expected a number, not '{self.peek().text}'")
        return int(self.take().text)

    def expression(self) -> nodes.Expression:
        condition = self.binary(0)
        if not (at := self.accept("?")):
            return condition
        then = self.nested(self.expression)
        self.expect(":")
        return nodes.Choice(at, condition, then, self.nested(self.expression))

    def binary(self, lowest: int) -> nodes.Expression:
        left, start = self.nested(self._unary), self.cursor
        while (
            PRECEDENCE.get(self.peek(2 * (self.peek(1).text == "::")).text, -1) >= lowest and not self.ends_expression()
        ):
            module, at = self.qualified()
            if self.cursor - start > 2 * DEEPEST_EXPRESSION:
                raise at.refusal("limit", f"this expression has more than {2 * DEEPEST_EXPRESSION} tokens")
            right = self.binary(PRECEDENCE[at.text] + 1)
            if at.text in ("&&", "||"):
                true, false = (nodes.Literal(at, "bool", value) for value in (1, 0))
                left = nodes.Choice(at, left, *((right, false) if at.text == "&&" else (true, right)))
            else:
                left = nodes.Call(at, at.text, [left, right], module)
        return left

    def ends_expression(self) -> bool:
        """Whether the next token only looks like an operator."""
        return False

    def _unary(self) -> nodes.Expression:
        if at := self.accept("-", "!", "+"):
            operand = self.nested(self._unary)
            is_plus = at.text == "+" and not isinstance(operand, nodes.Several)
            return operand if is_plus else nodes.Call(at, at.text, [operand])
        if self.peek().text in ("++", "--") and self.peek(1).text != "(":
            at = self.take()
            return nodes.Call(at, f"_step{at.text[0]}", [self.nested(self._unary)])
        return self.parts_of(self.primary())

    def parts_of(self, value: nodes.Expression) -> nodes.Expression:
        """Selections and fields."""
        while self.peek().text == "[" or (self.peek().text == "." and self.peek(1).kind.endswith("name")):
            if (at := self.take()).text == "[":
                value = nodes.Selection(at, value, self.listed(self.expression, "]"))
            elif isinstance(value, nodes.Field):
                value.names.append(self.name().text)
            else:
                value = nodes.Field(at, value, [self.name().text])
        return value

    def _is_cast(self) -> bool:
        """After `(`. A name in parentheses is a type if an operand follows."""
        if self.accept(":") or self.peek().text == "struct":
            return True
        ahead = 3 if self.peek(1).text == "::" else 1
        if self.peek(ahead).text == "[":
            while self.peek(ahead - 1).text != "]" and self.peek(ahead).kind != "end":
                ahead += 1
        after = self.peek(ahead + 1)
        if not self.peek().kind.endswith("name") or self.peek(ahead).text != ")" or after.text in ("step", "width"):
            return False
        is_operand = after.text == "(" or (after.kind not in ("symbol", "end") and self.peek(ahead + 2).text != "::")
        return is_operand or self.is_type(self.peek().text)

    def is_type(self, name: str) -> bool:
        return name in KINDS or name == "complex"

    def primary(self) -> nodes.Expression:
        at = self.take()
        if at.text == "(":
            if self._is_cast():
                kind = self.type()
                self.expect(")")
                return nodes.Cast(at, kind, self.nested(self._unary))
            items = self.listed(self.expression, ")")
            return items[0] if len(items) == 1 else nodes.Several(at, items)
        if at.text == "[":
            if self.accept(":"):
                return nodes.Vector(at, [], (self.type(), self.expect("]"))[0])
            return nodes.Vector(at, self.listed(self.expression, "]"))
        if at.text in (".", "..."):
            return nodes.Dots(at)
        if at.text in ("true", "false"):
            return nodes.Literal(at, "bool", at.text == "true")
        is_prefix = at.text in PRECEDENCE and self.peek().text == "("
        return self._named(at) if is_prefix or at.kind.endswith("name") else self._literal(at)

    def _named(self, at: Token) -> nodes.Expression:
        module, name = (at.text, self.take().text) if self.accept("::") else (None, at.text)
        if not self.is_before_body and self.accept("{"):
            return self._constructor(at, f"struct {name}")
        if not self.accept("("):
            return nodes.Name(at, name)
        if primitive := _PRIMITIVE.fullmatch(name):
            module, name = "Array", _PRIMITIVES.get(primitive[1], primitive[1])
        return nodes.Call(at, name, self.listed(self.expression, ")"), module)

    def _constructor(self, at: Token, base: str) -> nodes.Constructor:
        names, is_named = list[str](), self.peek().text == "."

        def value() -> nodes.Expression:
            if is_named:
                _, name, _ = self.expect("."), self.name(), self.expect("=")
                names.append(name.text)
            return self.expression()

        return nodes.Constructor(at, base, names, self.listed(value, "}"))

    def _literal(self, at: Token) -> nodes.Literal:
        if at.kind == "character":
            return nodes.Literal(at, "char", at.content[0])
        if at.kind == "string":
            content = at.content
            while self.peek().kind == "string":
                content += self.take().content
            return nodes.Literal(at, "string", content)
        if at.kind != "number" or not (found := _NUMBER.fullmatch(at.text.lower())):
            raise at.refusal("syntax", f"expected an expression, not '{at.text}'")
        if found[3]:
            try:
                real = float.fromhex(found[3]) if "x" in found[3] else float(found[3])
            except (ValueError, OverflowError):
                raise at.refusal("syntax", f"'{at.text}' is not a real number") from None
            return nodes.Literal(at, "float" if found[4] == "f" else "double", real)
        number = int(found[1], 16 if "x" in found[1] else 8 if re.fullmatch("0[0-7]+", found[1]) else 10)
        base = SUFFIXES[{"": "i", "u": "ui"}.get(found[2], found[2])]
        least, most = terms.range_of(KINDS[base])
        if number > (most - least if "x" in found[1] else max(most, -least)):
            raise at.refusal("type", f"this number is too large for '{base}'")
        return nodes.Literal(at, base, number)
