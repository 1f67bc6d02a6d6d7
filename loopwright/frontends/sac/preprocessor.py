"""ISO C's preprocessor, on tokens. What a macro gives is located at the macro's use."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.expressions import ExpressionParser
from loopwright.frontends.sac.tokens import Token, lines_of
from loopwright.support.limits import DEEPEST_CONSTRUCT
from loopwright.support.settings import Reading
from loopwright.support.source import SourceFile

MOST_TOKENS = 2_000_000
_PRAGMAS = ("linkname", "linksign", "effect", "borrowed", "refcounting", "sacarg")


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[Token]


@dataclass
class _Conditional:
    start: Token
    is_live: bool
    is_taken: bool


def _tokens_of(text: str, at: Token) -> list[Token]:
    made = [each for line in lines_of(SourceFile("", text.encode("latin-1"))) for each in line]
    return [each._replace(file=at.file, offset=at.offset) for each in made]


class Preprocessor:
    def __init__(self, reading: Reading, files: list[SourceFile]) -> None:
        """Adds the headers that it reads to `files`."""
        self._folders, self._files = reading.include_folders, files
        self._macros: dict[str, _Macro] = {}
        self._budget = MOST_TOKENS
        for define in reading.defines:
            name, has_value, value = define.partition("=")
            line = SourceFile("-D", os.fsencode(f"define {name} {value if has_value else 1}"))
            self._command(next(lines_of(line)), 0)

    def tokens(self, file: SourceFile, depth: int = 0) -> list[Token]:
        done: list[Token] = []
        pending: list[Token] = []
        conditionals: list[_Conditional] = []
        for line in filter(None, lines_of(file)):
            is_live = not conditionals or conditionals[-1].is_live
            if line[0].text != "#":
                pending += line if is_live else []
            elif len(line) > 1:
                done += self._expanded(pending)
                pending = []
                if line[1].text in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                    self._branch(line[1:], conditionals)
                elif is_live:
                    done += line if _is_about_linking(line) else self._command(line[1:], depth)
        if conditionals:
            raise conditionals[-1].start.refusal("preprocessor", "this conditional has no '#endif'")
        return done + self._expanded(pending)

    def _branch(self, line: list[Token], conditionals: list[_Conditional]) -> None:
        keyword = line[0].text
        if keyword.startswith("if"):
            conditionals.append(_Conditional(line[0], False, bool(conditionals) and not conditionals[-1].is_live))
        elif not conditionals:
            raise line[0].refusal("preprocessor", f"this '#{keyword}' has no '#if'")
        if keyword == "endif":
            conditionals.pop()
            return
        current = conditionals[-1]
        current.is_live = not current.is_taken and (keyword == "else" or self._holds(line))
        current.is_taken |= current.is_live

    def _holds(self, line: list[Token]) -> bool:
        if line[0].text.endswith("def"):
            return (_name_after(line) in self._macros) == (line[0].text == "ifdef")
        rest, condition = line[1:], []
        while rest:
            token, length = rest[0], 1
            if token.text == "defined":
                length = 4 if rest[1:] and rest[1].text == "(" else 2
                token = token._replace(kind="number", text=str(int(_name_after(rest[length // 4 :]) in self._macros)))
            condition.append(token)
            rest = rest[length:]
        numbers = [t._replace(kind="number", text="0") if t.kind == "name" else t for t in self._expanded(condition)]
        parser = ExpressionParser([*numbers, line[0]._replace(kind="end", text="the end of the line")])
        expression = parser.expression()
        parser.expect("the end of the line")
        return bool(_value_of(expression))

    def _command(self, line: list[Token], depth: int) -> list[Token]:
        keyword = line[0].text
        if keyword == "define":
            name, parameters, body = _name_after(line), None, line[2:]
            if body and body[0].text == "(" and not body[0].is_spaced:
                end = next((index for index, each in enumerate(body) if each.text == ")"), len(body))
                parameters, body = [each.text for each in body[1:end:2]], body[end + 1 :]
            self._macros[name] = _Macro(parameters, body)
        elif keyword == "undef":
            self._macros.pop(_name_after(line), None)
        elif keyword == "include":
            return self._included(line, depth)
        elif keyword not in ("warning", "line", "pragma"):
            raise line[0].refusal("preprocessor", "#" + " ".join(each.text for each in line))
        return []

    def _included(self, line: list[Token], depth: int) -> list[Token]:
        name = os.fsdecode("".join(each.text for each in self._expanded(line[1:]))[1:-1].encode("latin-1"))
        self._spend(100, depth, line[0])
        for folder in (Path(line[0].file.path).parent, *self._folders):
            if os.path.isfile(folder / name):  # noqa: PTH113
                self._files.append(SourceFile.read(folder / name))
                return self.tokens(self._files[-1], depth + 1)
        raise line[0].refusal("missing-include", f"cannot find '{name}'; name its folder with -I")

    def _spend(self, tokens: int, depth: int, at: Token) -> None:
        self._budget -= tokens
        if self._budget < 0 or depth > DEEPEST_CONSTRUCT:
            limits = f"give more than {MOST_TOKENS} tokens or nest more than {DEEPEST_CONSTRUCT} deep"
            raise at.refusal("limit", f"macros and headers {limits}")

    def _expanded(self, tokens: list[Token], hidden: frozenset[str] = frozenset()) -> list[Token]:
        done, pending = [], [(each, hidden) for each in reversed(tokens)]
        while pending:
            token, active = pending.pop()
            macro = self._macros.get(token.text) if token.kind == "name" else None
            if macro and token.text in active:
                done.append(token._replace(kind="finished name"))
            elif macro is None and token.text.startswith("__") and (known := _built_in(token)):
                done += known
            elif macro is None or (macro.parameters is not None and not (pending and pending[-1][0].text == "(")):
                done.append(token)
            else:
                given = {} if macro.parameters is None else _arguments(token, macro.parameters, pending)
                body = self._instance(macro, given, token, active)
                # Pasting and quoting can double one token at each level, so a long one counts as many.
                self._spend(sum(1 + len(each.text) // 16 for each in body) + 1, len(active), token)
                pending += [(each, active | {token.text}) for each in reversed(body)]
        return done

    def _instance(self, macro: _Macro, given: dict[str, list[Token]], at: Token, active: frozenset[str]) -> list[Token]:
        made: list[Token] = []
        texts = ["", *(each.text for each in macro.body), ""]
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            if token.text == "##" or (token.text == "#" and after in given):
                continue
            piece = given.get(token.text, [token._replace(file=at.file, offset=at.offset)])
            if token.text in given and before == "#":
                text = "".join(" " * each.is_spaced + each.text for each in piece).strip()
                piece = _quoted(text, at)
            elif before == "##" and made and piece:
                piece = _tokens_of(made.pop().text + piece[0].text, at) + piece[1:]
            elif token.text in given and after != "##":
                piece = self._expanded(piece, active)
            made += piece
        return made


def _is_about_linking(line: list[Token]) -> bool:
    """The parser reads these pragmas. The others only advise sac2c's optimiser or name files to link."""
    return line[1].text == "pragma" and len(line) > 2 and line[2].text in _PRAGMAS


def _built_in(token: Token) -> list[Token] | None:
    """The date and time are unknown, as C allows, so that a build can be repeated."""
    if token.text == "__LINE__":
        return [token._replace(kind="number", text=str(token.file.line_and_column(token.offset)[0]))]
    texts = {
        "__FILE__": os.fsencode(token.file.path).decode("latin-1"),
        "__DATE__": "??? ?? ????",
        "__TIME__": "??:??:??",
    }
    return _quoted(texts[token.text], token) if token.text in texts else None


def _quoted(text: str, at: Token) -> list[Token]:
    return _tokens_of('"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"', at)


def _name_after(line: list[Token]) -> str:
    if len(line) < 2 or line[1].kind != "name":
        raise line[0].refusal("preprocessor", "expected the name of a macro")
    return line[1].text


def _arguments(at: Token, names: list[str], pending: list[tuple[Token, frozenset[str]]]) -> dict[str, list[Token]]:
    pending.pop()
    arguments: list[list[Token]] = [[]]
    depth = 0
    while pending and ((token := pending.pop()[0]).text != ")" or depth):
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if token.text == "," and not depth and names[len(arguments) - 1 :] != ["..."]:
            arguments.append([])
        else:
            arguments[-1].append(token)
    if len(arguments) != max(1, len(names)) or (not names and arguments[0]):
        raise at.refusal("preprocessor", f"the macro '{at.text}' takes {len(names)} arguments")
    return {name.replace("...", "__VA_ARGS__"): each for name, each in zip(names, arguments, strict=False)}


def _value_of(node: nodes.Expression) -> int:
    match node:
        case nodes.Literal(value=int(number)):
            return number
        case nodes.Choice():
            return _value_of(node.then if _value_of(node.condition) else node.otherwise)
        case nodes.Call(name="!" | "-", arguments=[operand]):
            return -_value_of(operand) if node.name == "-" else not _value_of(operand)
        case nodes.Call(arguments=[left, right]) if (function := nodes.OPERATORS.get(node.name, "")) in terms.FOLDS:
            operands = (terms.constant(_value_of(each), "long") for each in (left, right))
            if (value := terms.apply(function, *operands).known) is not None:
                return value
    raise node.at.refusal("preprocessor", "cannot evaluate this in a condition")
