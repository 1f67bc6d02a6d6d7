"""Runs a function's text on what is known of its values, and writes the code for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, control, externals, nodes, notation, signatures, withloops
from loopwright.frontends.sac.calls import Program
from loopwright.frontends.sac.control import Scope
from loopwright.frontends.sac.signatures import Match
from loopwright.frontends.sac.values import Shape, Value, fixed, scalar
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal

HIGHEST_DYNAMIC_RANK = 5


class _UnknownLength(Refusal):
    """An index or shape whose length only the run tells. The statement around it may make a case for each."""

    source: nodes.Expression | None = None


@dataclass
class Evaluator:
    program: Program
    writer: Writer
    function: nodes.Function
    scope: Scope
    declared: dict[str, nodes.Type] = field(default_factory=dict)
    ready: dict[nodes.Expression, Value] = field(default_factory=dict)
    """Expressions that were evaluated ahead of their statement."""

    def within(self, scope: Scope) -> Evaluator:
        return replace(self, scope=scope)

    def run_function(self, match: Match) -> list[Value]:
        function, writer, returned = self.function, self.writer, self.function.returned
        assert returned is not None
        names = [f"result {position}" for position in range(len(function.results))]
        self.run([*function.body, nodes.Assignment(returned.at, names, returned)])
        results = [self.value(nodes.Name(returned.at, name)) for name in names]
        if writer.is_trusted:
            return results
        return [self._as_declared(*pair, "the result", match) for pair in zip(results, function.results, strict=True)]

    def _as_declared(self, value: Value, kind: nodes.Type, what: str, outer: Match | None = None) -> Value:
        match = Match(dict(outer.names), outer.bases) if outer else Match()
        if not match.add(kind, value):
            raise self.writer.refusal("type", f"{what} is {value}, but is declared {signatures.spelled(kind)}")
        holds = terms.all_of(match.conditions + match.constraints)
        self.writer.require(holds, f"{what} does not have the declared shape {signatures.spelled(kind)}")
        return arrays.with_shape(self.writer, value, signatures.declared_shape(kind, value))

    # Statements

    def run(self, statements: Sequence[nodes.Node]) -> Scope:
        for position, statement in enumerate(statements):
            block, effects = self.writer.builder.block, self.writer.effects
            last = block.last_op
            try:
                self._statement(statement)
            except _UnknownLength as unknown:
                if effects != self.writer.effects or not _is_always_evaluated(unknown.source, statement):
                    raise
                assert unknown.source is not None
                while block.last_op is not last and block.last_op is not None:
                    block.erase_op(block.last_op)
                self._run_for_each_length(unknown.source, statements[position:])
                break
        return self.scope

    def _run_for_each_length(self, source: nodes.Expression, statements: Sequence[nodes.Node]) -> None:
        writer, vector = self.writer, self.value(source)
        length = vector.shape[0]
        text = f"a rank that is only known at run time is {{}}, but may be at most {HIGHEST_DYNAMIC_RANK}"
        writer.require(terms.apply("le", length, terms.constant(HIGHEST_DYNAMIC_RANK)), text, length)
        refusals: list[Refusal] = []

        def case(count: int) -> Scope:
            known = arrays.with_shape(writer, vector, fixed([count]))
            return replace(self, scope=dict(self.scope), ready=self.ready | {source: known}).run(statements)

        def cases(counts: list[int]) -> Scope:
            is_first = terms.apply("eq", length, terms.constant(counts[0])) if counts[1:] else terms.TRUE
            return control.branch(writer, is_first, lambda: case(counts[0]), lambda: cases(counts[1:]))

        typed = []
        for count in range(HIGHEST_DYNAMIC_RANK + 1):
            with writer.trial():
                try:
                    case(count)
                    typed.append(count)
                except Refusal as refusal:
                    refusals.append(refusal)
        if not typed:
            raise refusals[1]
        writer.locate(source.at)
        for count in sorted(set(range(HIGHEST_DYNAMIC_RANK + 1)) - set(typed)):
            writer.require(terms.apply("ne", length, terms.constant(count)), "the length {} does not suit here", length)
        self.scope |= cases(typed)

    def _statement(self, statement: nodes.Node) -> None:
        self.writer.locate(statement.at)
        match statement:
            case nodes.Assignment():
                self._assignment(statement)
            case nodes.Declaration():
                self.declared |= dict.fromkeys(statement.names, statement.type)
            case nodes.If():
                self.scope |= control.branch(
                    self.writer,
                    self.condition(statement.condition),
                    lambda: self.within(dict(self.scope)).run(statement.then),
                    lambda: self.within(dict(self.scope)).run(statement.otherwise),
                )
            case nodes.Loop():
                control.run_loop(self, statement)

    def _assignment(self, statement: nodes.Assignment) -> None:
        values, names = self.values(statement.value), statement.names
        self.writer.locate(statement.at)
        is_return = statement.value is self.function.returned
        if len(values) != len(names) and (names or is_return):
            raise self.writer.refusal("type", f"this gives {len(values)} values, where {len(names)} are needed")
        for name, value in zip(names, values, strict=False):
            checked = self._as_declared(value, self.declared[name], f"'{name}'") if name in self.declared else value
            self.scope[name] = checked if is_return else self.writer.bound(checked, name.split()[0])

    # Expressions

    def values(self, node: nodes.Expression) -> list[Value]:
        writer = self.writer
        match node:
            case _ if node in self.ready:
                return [self.ready[node]]
            case nodes.Call():
                return self.call(node, [value for each in node.arguments for value in self.values(each)])
            case nodes.Several():
                return [value for each in node.items for value in self.values(each)]
            case nodes.With():
                return withloops.evaluate(self, node)
            case nodes.Choice():
                test = self.condition(node.condition)
                return control.choose(writer, test, lambda: self.values(node.then), lambda: self.values(node.otherwise))
        return [self._simple(node)]

    def _simple(self, node: nodes.Expression) -> Value:
        match node:
            case nodes.Name() if node.name in externals.STREAMS and node.name not in self.scope:
                return externals.stream(self.writer, node.name)
            case nodes.Name():
                if isinstance(found := self.scope.get(node.name, "is not defined"), Value):
                    return found
                self.writer.locate(node.at)
                shown = "the result" if node.name.startswith("result ") else f"'{node.name}'"
                raise self.writer.refusal("undefined", f"{shown} {found}")
            case nodes.Literal(value=bytes(text)):
                return self.program.string(self.writer, text)
            case nodes.Literal(value=int(number) | float(number)):
                return scalar(terms.constant(number, node.base))
            case nodes.Selection():
                return notation.selection(self, node)
            case nodes.Comprehension():
                return notation.comprehension(self, node)
            case nodes.Vector():
                return self._vector(node)
            case nodes.Cast():
                return self._cast(node)
        raise node.at.refusal("syntax", "a dot can stand only in a selection or a generator")

    def _vector(self, node: nodes.Vector) -> Value:
        cells = [self.value(each) for each in node.items]
        self.writer.locate(node.at)
        model = cells[0] if cells else self.program.model(self.writer, node.empty.base if node.empty else "int")
        return arrays.stacked(self.writer, fixed([len(cells)]), cells, model)

    def _cast(self, node: nodes.Cast) -> Value:
        value, writer = self.value(node.value), self.writer
        writer.locate(node.at)
        model = self.program.model(writer, node.type.base)
        frame = value.shape[: max(0, len(value.shape) - model.hidden)]
        if model.kind != value.kind:
            raise writer.refusal("type", f"cannot cast {value} to {model.base}; numbers are converted by toi and tod")
        cast = replace(value, base=model.base, hidden=model.hidden)
        return arrays.conforming(writer, cast, model, frame + model.shape, "what is cast")

    def call(self, call: nodes.Call, arguments: list[Value]) -> list[Value]:
        self.writer.locate(call.at)
        return self.program.call(self, call, arguments)

    def single(self, values: list[Value]) -> Value:
        if len(values) != 1:
            raise self.writer.refusal("type", f"this gives {len(values)} values, where one is needed")
        return values[0]

    def value(self, node: nodes.Expression) -> Value:
        return self.single(self.values(node))

    def scalar(self, node: nodes.Expression, base: str) -> Term:
        value = self.value(node)
        self.writer.locate(node.at)
        if value.base != base or value.shape:
            raise self.writer.refusal("type", f"this is {value}, where {base} is needed")
        return value.term

    def condition(self, node: nodes.Expression) -> Term:
        return self.scalar(node, "bool")

    def index(self, value: Value, source: nodes.Expression | None) -> Shape:
        """The components of an index or a shape. A scalar counts as a vector of one."""
        if value.base != "int" or value.rank > 1:
            raise self.writer.refusal("type", f"an index or shape is a vector of int, not {value}")
        if value.place is None:
            return value.items
        at = self.writer.at
        if value.shape[0].known is not None:
            raise at.refusal("limit", f"an index or shape cannot be as long as {value}")
        text = "the length of this vector is not known when compiling; give it a type such as int[2]"
        unknown = _UnknownLength("unsupported", at.file.position(at.offset), text)
        unknown.source = source
        raise unknown


def _is_always_evaluated(wanted: nodes.Expression | None, node: nodes.Node) -> bool:
    match node:
        case nodes.Assignment() | nodes.Cast():
            inner = [node.value]
        case nodes.Call():
            inner = node.arguments
        case nodes.Several() | nodes.Vector():
            inner = node.items
        case nodes.Selection():
            inner = [node.array, *node.indices]
        case nodes.With():
            inner = [each for operation in node.operations for each in operation.arguments]
        case _:
            inner = []
    return node is wanted or any(_is_always_evaluated(wanted, each) for each in inner)
