"""Parses modules, statements, WITH-loops and set notation."""

from __future__ import annotations

from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.expressions import PRECEDENCE, ExpressionParser
from loopwright.frontends.sac.tokens import Token

_ARGUMENT_COUNTS = {"genarray": (1, 2), "modarray": (1,), "fold": (1,), "foldfix": (2,), "propagate": (1,)}
_HANDLE = nodes.Type(nodes.HANDLE)


class Parser(ExpressionParser):
    def __init__(self, tokens: list[Token], module: nodes.Module) -> None:
        super().__init__(tokens)
        self.module = module
        self._in_set = False

    def is_type(self, name: str) -> bool:
        return super().is_type(name) or name in self.module.typedefs

    def parse(self) -> None:
        while self.peek().kind != "end":
            if self.peek().text == "struct" and self.peek(2).text == "{":
                self._struct()
            elif at := self.accept("use", "import"):
                self._use(at)
            elif self.accept("export", "provide"):
                self.module.exports.append(self._name_set())
            elif self.accept("class"):
                self._class()
            elif self.accept("objdef"):
                kind, name, _ = self.type(), self.name(), self.expect("=")
                self.module.objects[name.text] = kind, self.expression()
                self.expect(";")
            elif self.accept("module", "specialize"):
                while self.peek().kind != "end" and self.take().text != ";":
                    pass
            elif "typedef" in (self.peek().text, self.peek(1).text):
                is_external, _ = self.accept("external"), self.expect("typedef")
                kind = _HANDLE if is_external else self.type()
                self.module.typedefs[self.name().text] = kind
                self.expect(";")
            else:
                self._function()

    def _struct(self) -> None:
        _, at, _ = self.take(), self.name(), self.take()
        fields = self.module.structs[f"struct {at.text}"] = []
        while not self.accept("}"):
            kind = self.type()
            fields += [(kind, name) for name in self._names()]
            self.expect(";")
        self.expect(";")
        if len({name for _, name in fields}) < len(fields):
            raise at.refusal("syntax", f"two fields of '{at.text}' have the same name")

    def _class(self) -> None:
        """A class is a type of its own name, which `to_NAME` and `from_NAME` convert."""
        at, _ = self.name(), self.expect(";")
        is_external, _ = self.accept("external"), self.expect("classtype")
        inner, own = _HANDLE if is_external else self.type(), nodes.Type(at.text)
        self.expect(";")
        self.module.typedefs[at.text] = inner
        for name, given, made in ((f"to_{at.text}", inner, own), (f"from_{at.text}", own, inner)):
            function = nodes.Function(at, self.module.name, [made], [(given, "value")], {"inline"}, name)
            function.returned = nodes.Several(at, [nodes.Cast(at, made, nodes.Name(at, "value"))])
            self.module.functions[name] = [function]

    def _use(self, at: Token) -> None:
        name = self.name()
        self.expect(":")
        self.module.uses.append((name, at.text, self._name_set()))

    def _name_set(self) -> nodes.Names:
        is_all, listed = self.accept("all") is not None, []
        if not is_all or self.accept("except"):
            self.expect("{")
            listed = self.listed(lambda: self.take().text, "}")
        self.expect(";")
        return nodes.Names(frozenset(listed), is_all)

    def _function(self) -> None:
        start, flags = self.cursor, set()
        while flag := self.accept("inline", "noinline", "external"):
            flags.add(flag.text)
        results = [] if self.accept("void") else [self.type()]
        while self.accept(","):
            if self.accept("..."):
                flags.add("variadic")
            else:
                results.append(self.type())
        is_enclosed = self.accept("(")
        at = self.take() if self.peek().text in (*PRECEDENCE, "!", "--") else self.name()
        if is_enclosed:
            self.expect(")")
        self.expect("(")
        listed = self.listed(self._parameter, ")")
        flags |= {"variadic"} if None in listed else set()
        parameters = [each for each in listed if each]
        function = nodes.Function(at, self.module.name, results, [each[:2] for each in parameters], flags, at.text)
        function.references = [position for position, each in enumerate(parameters) if each[2]]
        self.is_before_body = True
        while self.accept("," if function.constraints else "|"):
            function.constraints.append(self.expression())
        self.is_before_body = False
        self.module.functions.setdefault(at.text, []).append(function)
        if "external" in flags:
            self._external(function)
            return
        self.expect("{")
        while self.peek().text not in ("return", "}"):
            function.body += self._statement()
        end = self.accept("return")
        value = self.expression() if end and self.peek().text != ";" else nodes.Several(at, [])
        function.returned = nodes.Several(end or self.peek(), [value])
        if end:
            self.expect(";")
        self.expect("}")
        function.size = self.cursor - start

    def _external(self, function: nodes.Function) -> None:
        self.expect(";")
        while self.accept("#"):
            self.expect("pragma")
            at = self.take()
            if at.text == "linkname" and self.peek().kind == "string":
                function.symbol = self.take().text[1:-1]
            elif at.text == "linksign" and self.accept("["):
                function.link_positions = self.listed(self.whole_number, "]")
            elif at.text in ("effect", "borrowed"):
                function.flags.add(at.text)
                while at.text == "effect" and self.qualified() and self.accept(","):
                    pass
            else:
                raise at.refusal("unsupported", f"'#pragma {at.text}' is not supported")

    def _parameter(self) -> tuple[nodes.Type, str, bool] | None:
        if self.accept("..."):
            return None
        kind, is_reference = self.type(), self.accept("&") is not None
        return kind, self.name().text, is_reference and kind.base not in nodes.SYSTEM_TYPES

    def _block(self) -> list[nodes.Node]:
        if not self.accept("{"):
            return self.nested(self._statement)
        statements = []
        while not self.accept("}"):
            statements += self.nested(self._statement)
        return statements

    def _condition(self) -> nodes.Expression:
        self.expect("(")
        return (self.expression(), self.expect(")"))[0]

    def _statement(self) -> list[nodes.Node]:
        if at := self.accept("return"):
            raise at.refusal("syntax", "'return' must be the last statement of its function")
        if at := self.accept("if"):
            return [nodes.If(at, self._condition(), self._block(), self._block() if self.accept("else") else [])]
        if at := self.accept("while"):
            return [nodes.Loop(at, self._condition(), self._block())]
        if at := self.accept("do"):
            body, again = self._block(), f"do {at.offset}"
            self.expect("while")
            body.append(nodes.Assignment(at, [again], self._condition()))
            return [*body, nodes.Loop(at, nodes.Name(at, again), body)]
        if at := self.accept("for"):
            self.expect("(")
            start, condition, _ = self.listed(self._assignment, ";"), self.expression(), self.expect(";")
            advance = self.listed(self._assignment, ")")
            return [*start, nodes.Loop(at, condition, [*self._block(), *advance])]
        if self.accept(";"):
            return []
        statements = self._declaration() if self._is_declaration() else [self._assignment()]
        self.expect(";")
        return statements

    def _is_declaration(self) -> bool:
        ahead = 3 if self.peek(1).text == "::" else 1
        if self.peek(ahead).text == "[":
            while self.peek(ahead - 1).text != "]" and self.peek(ahead).kind != "end":
                ahead += 1
        return self.peek(ahead).kind.endswith("name")

    def _declaration(self) -> list[nodes.Node]:
        declaration = nodes.Declaration(self.peek(), self.type(), self._names())
        if at := self.accept("="):
            return [declaration, nodes.Assignment(at, declaration.names, self.expression())]
        return [declaration]

    def _names(self) -> list[str]:
        names = [self.name().text]
        while self.accept(","):
            names.append(self.name().text)
        return names

    def _assignment(self) -> nodes.Node:
        at = self.peek()
        if self.peek(1).text in ("(", "::") or at.text == "with":
            return nodes.Assignment(at, [], self.primary())
        prefix = self.accept("++", "--")
        names = self._names()
        part = self.parts_of(nodes.Name(at, names[0]))
        sign = prefix or self.expect("=", "+=", "-=", "*=", "/=", "%=", "++", "--")
        value: nodes.Expression
        if sign.text in ("++", "--"):
            value = nodes.Call(sign, f"_step{sign.text[0]}", [part])
        else:
            value = self.expression()
            value = value if sign.text == "=" else nodes.Call(sign, sign.text[0], [part, value])
        return nodes.Assignment(at, names, _whole_with(at, part, value))

    def primary(self) -> nodes.Expression:
        outer, self._in_set = self._in_set, False
        if at := self.accept("with"):
            value: nodes.Expression = self._with(at)
        elif at := self.accept("{"):
            parts = [self._set_part()]
            while self.accept(";") and self.peek().text != "}":
                parts.append(self._set_part())
            self.expect("}")
            value = nodes.Comprehension(at, parts)
        else:
            value = super().primary()
        self._in_set = outer
        return value

    def ends_expression(self) -> bool:
        return self._in_set and self.peek().text == "|"

    def _with(self, at: Token) -> nodes.With:
        self.expect("{")
        generators = []
        while not self.accept("}"):
            generator = nodes.Generator(self.expect("("))
            self._range(generator)
            self.expect(")")
            generator.body = self._block() if self.peek().text == "{" else []
            generator.values = [self.expression() if self.accept(":") else nodes.Several(self.peek(), [])]
            self.expect(";")
            generators.append(generator)
        self.expect(":")
        if self.accept("void"):
            return nodes.With(at, generators, [])
        return nodes.With(
            at, generators, self.listed(self._operation, ")") if self.accept("(") else [self._operation()]
        )

    def _operation(self) -> nodes.Operation:
        at, combiner = self.expect(*_ARGUMENT_COUNTS), None
        self.expect("(")
        if at.text.startswith("fold"):
            module, name = self.qualified()
            combiner = nodes.Call(name, {"&&": "&", "||": "|"}.get(name.text, name.text), [], module)
            self.expect(",")
        arguments = self.listed(self.expression, ")")
        if len(arguments) not in _ARGUMENT_COUNTS[at.text]:
            raise at.refusal("syntax", f"'{at.text}' has the wrong number of arguments")
        if at.text == "propagate" and not isinstance(arguments[0], nodes.Name):
            raise at.refusal("syntax", "'propagate' takes the name of an object")
        return nodes.Operation(at, arguments, combiner)

    def _index(self, generator: nodes.Generator) -> None:
        if self.peek().text != "[":
            generator.vector = self.name().text
            if not self.accept("="):
                return
        self.expect("[")
        generator.components = self.listed(lambda: (self.accept(".", "...") or self.name()).text, "]")

    def _bound(self) -> nodes.Expression | None:
        return None if self.accept(".") else self.binary(PRECEDENCE["++"])

    def _has_lower_bound(self, generator: nodes.Generator) -> bool:
        """Whether two comparisons come before the range ends; or in a comprehension one, which its index follows."""
        depth, ahead, after = 0, 0, list[list[str]]()
        while depth >= 0 and (token := self.peek(ahead)).kind != "end" and (depth or token.text != ";"):
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
            ahead += 1
            if not depth and token.text in ("<", "<="):
                after.append([])
            elif after and token.kind.endswith("name"):
                after[-1].append(token.text)
        index = [generator.vector] if generator.vector else [each for each in generator.components or () if each != "."]
        is_index_first = self.peek(self.peek().text == "[").text in index
        return len(after) > 1 or (len(after) == 1 and bool(index) and not is_index_first and after[0][:1] == index[:1])

    def _range(self, generator: nodes.Generator) -> None:
        if self._has_lower_bound(generator):
            generator.lower = self._bound()
            generator.excludes_lower = self.expect("<", "<=").text == "<"
        self._index(generator)
        if sign := self.accept("<", "<="):
            generator.upper = self._bound()
        generator.includes_upper = sign is None or sign.text == "<="
        generator.step = self.expression() if self.accept("step") else None
        generator.width = self.expression() if self.accept("width") else None

    def _set_part(self) -> nodes.Generator:
        generator = nodes.Generator(self.peek(), includes_upper=True)
        self._index(generator)
        self.expect("->")
        self._in_set = True
        generator.values = [self.expression()]
        self._in_set = False
        if self.accept("|"):
            pattern = generator.components
            self._range(generator)
            generator.components = pattern or generator.components
        return generator


def _whole_with(at: Token, part: nodes.Expression, value: nodes.Expression) -> nodes.Expression:
    """The variable that `part` is taken from, with this value there."""
    if isinstance(part, nodes.Field):
        return _whole_with(at, part.value, nodes.FieldUpdate(at, part, None, value))
    if not isinstance(part, nodes.Selection):
        return value
    index = part.indices[0] if len(part.indices) == 1 else nodes.Vector(at, part.indices)
    if isinstance(part.array, nodes.Field):
        return _whole_with(at, part.array.value, nodes.FieldUpdate(at, part.array, index, value))
    return _whole_with(at, part.array, nodes.Call(at, "modarray", [part.array, index, value]))
