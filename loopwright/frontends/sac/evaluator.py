"""Runs a function's text on what is known of its values, and writes the code for the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import (
    arrays,
    control,
    externals,
    loops,
    nodes,
    notation,
    signatures,
    structs,
    unranked,
    withloops,
)
from loopwright.frontends.sac.calls import Program
from loopwright.frontends.sac.control import Scope
from loopwright.frontends.sac.signatures import Match
from loopwright.frontends.sac.values import HIGHEST_RANK, AnyValue, Shape, Unranked, Value, fixed, number, vector
from loopwright.frontends.sac.writer import Writer


@dataclass
class Evaluator:
    program: Program
    writer: Writer
    function: nodes.Function
    scope: Scope
    declared: dict[str, nodes.Type] = field(default_factory=dict)

    def within(self, scope: Scope) -> Evaluator:
        return replace(self, scope=scope)

    def run_function(self, match: Match) -> list[AnyValue]:
        """Gives the results, and then what the function hands back."""
        function, returned = self.function, self.function.returned
        assert returned is not None
        self._bind(match)
        self.scope |= match.names
        pending = self._require_constraints(function.constraints, match)
        names = [f"result {position}" for position in range(len(function.results))]
        self.run([*function.body, nodes.Assignment(returned.at, names, returned)])
        results = [self.value(nodes.Name(returned.at, name)) for name in names]
        if not self.writer.is_trusted:
            results = [
                self._as_declared(*pair, "the result", match) for pair in zip(results, function.results, strict=True)
            ]
        for constraint in self._require_constraints(pending, match):
            self.within(dict(match.names)).condition(constraint)
        return results + [self.value(nodes.Name(returned.at, name)) for _, name in function.handed_back]

    def make_objects(self) -> None:
        for name, home in self.program.modules.objects.items():
            kind, initial = home.objects[name]
            maker = replace(self, function=replace(self.function, module=home.name))
            self.scope[name] = self.writer.bound(
                self._as_declared(maker.value(initial), kind, f"'{name}'", Match()), name
            )

    def _bind(self, match: Match) -> None:
        match.bind_deferred(self.writer, lambda *pair: self.call_library("_require_equal", *pair))

    def _require_constraints(self, constraints: list[nodes.Expression], match: Match) -> list[nodes.Expression]:
        """Gives those that must wait for a name that the results bind."""
        ready = [each for each in constraints if nodes.free_names_in(each) <= match.names.keys()]
        for each in ready:
            holds = self.within(dict(match.names)).condition(each)
            self.writer.require(holds, f"a constraint of '{self.function.at.text}' does not hold")
        return [each for each in constraints if each not in ready]

    def _as_declared(self, value: AnyValue, kind: nodes.Type, what: str, outer: Match) -> AnyValue:
        """Adds the names that the type binds to `outer`."""
        match = Match(outer.names, outer.bases)
        value = value if kind.rank is None else arrays.ranked(self.writer, value, kind.rank, what)
        if not match.add(kind, value):
            raise self.writer.refusal("type", f"{what} is {value}, but is declared {signatures.spelled(kind)}")
        holds = terms.all_of(match.conditions + match.constraints)
        self.writer.require(holds, f"{what} does not have the declared shape {signatures.spelled(kind)}")
        self._bind(match)
        return arrays.with_shape(self.writer, value, match.shape_by(kind, value)) if isinstance(value, Value) else value

    # Statements

    def run(self, statements: Sequence[nodes.Node]) -> Scope:
        for statement in statements:
            self.writer.locate(statement.at)
            match statement:
                case nodes.Assignment():
                    self._assignment(statement)
                case nodes.Reentry():
                    self._reenter(statement)
                case nodes.Declaration():
                    self.declared |= dict.fromkeys(statement.names, statement.type)
                case nodes.If():
                    self._branch(statement)
                case nodes.Loop():
                    loops.run_loop(self, statement)
        return self.scope

    def _reenter(self, statement: nodes.Reentry) -> None:
        """Refuses arguments that a loop would know less of than a procedure: those of another rank or index length."""
        given = [self.writer.bound(value) for each in statement.arguments for value in self.values(each)]
        self.writer.locate(statement.at)
        match, old = (
            signatures.matched(self.function, given),
            [self.scope[name] for _, name in self.function.parameters],
        )
        if match is None or match.deferred or not all(map(_is_like, old, given)):
            raise self.writer.refusal("unsupported", "this call cannot be a turn of a loop")
        fits = terms.all_of(match.conditions + match.constraints)
        self.writer.require(fits, f"the shapes of the arguments do not fit '{self.function.at.text}'")
        for name in statement.names:
            new = match.names[name]
            self.scope[name] = self.scope[name] if new == self.scope[name] else new

    def _branch(self, statement: nodes.If) -> None:
        self.scope |= control.branch(
            self.writer,
            self.condition(statement.condition),
            lambda: self.within(dict(self.scope)).run(statement.then),
            lambda: self.within(dict(self.scope)).run(statement.otherwise),
        )

    def _assignment(self, statement: nodes.Assignment) -> None:
        values, names = self.values(statement.value), statement.names
        self.writer.locate(statement.at)
        is_return = statement.value is self.function.returned
        if len(values) != len(names) and (names or is_return):
            raise self.writer.refusal("type", f"this gives {len(values)} values, where {len(names)} are needed")
        for name, value in zip(names, values, strict=False):
            kind = self.declared.get(name)
            checked = self._as_declared(value, kind, f"'{name}'", Match()) if kind else value
            self.scope[name] = checked if is_return else self.writer.bound(checked, name.split()[0])

    # Expressions

    def values(self, node: nodes.Expression) -> list[AnyValue]:
        match node:
            case nodes.Call():
                return self._call(node)
            case nodes.Several():
                return [value for each in node.items for value in self.values(each)]
            case nodes.With():
                return withloops.evaluate(self, node)
            case nodes.Comprehension():
                return notation.comprehension(self, node)
            case nodes.Choice():
                return self._choice(node)
        return [self._simple(node)]

    def _call(self, node: nodes.Call) -> list[AnyValue]:
        # A later argument may change an object that an earlier one names.
        late = [isinstance(each, nodes.Name) and each.name in node.changes for each in node.arguments]
        early = [None if is_late else self.values(each) for each, is_late in zip(node.arguments, late, strict=True)]
        given = [
            self.values(each) if found is None else found for each, found in zip(node.arguments, early, strict=True)
        ]
        return self.call(node, [value for each in given for value in each])

    def _choice(self, node: nodes.Choice) -> list[AnyValue]:
        test, changed = self.condition(node.condition), list(nodes.changed_in([node.then, node.otherwise]))

        def side(expression: nodes.Expression) -> list[AnyValue]:
            inner = self.within(dict(self.scope)) if changed else self
            return inner.values(expression) + [inner.value(nodes.Name(node.at, name)) for name in changed]

        return self._rebound(
            control.choose(self.writer, test, lambda: side(node.then), lambda: side(node.otherwise)), changed
        )

    def _rebound(self, values: list[AnyValue], names: Sequence[str]) -> list[AnyValue]:
        """Gives the last values to these names."""
        count = len(values) - len(names)
        self.scope |= {name: self.writer.bound(value, name) for name, value in zip(names, values[count:], strict=True)}
        return values[:count]

    def _simple(self, node: nodes.Expression) -> AnyValue:
        match node:
            case nodes.Name() if node.name in nodes.STREAMS and node.name not in self.scope:
                return externals.stream(self.writer, node.name)
            case nodes.Name():
                if not isinstance(found := self.scope.get(node.name, "is not defined"), str):
                    return found
                self.writer.locate(node.at)
                shown = "the result" if node.name.startswith("result ") else f"'{node.name}'"
                raise self.writer.refusal("undefined", f"{shown} {found}")
            case nodes.Literal(value=bytes(text)):
                return self.program.tables.string(self.writer, text)
            case nodes.Literal(value=int(value) | float(value)):
                return number(value, node.base)
            case nodes.Field():
                return structs.field(self, node)
            case nodes.FieldUpdate():
                return structs.updated(self, node)
            case nodes.Constructor():
                return structs.constructed(self, node)
            case nodes.Selection():
                return notation.selection(self, node)
            case nodes.Vector():
                return self.program.tables.array(self.writer, node) or self._vector(node)
            case nodes.Cast():
                return self._cast(node)
        raise node.at.refusal("syntax", "a dot can stand only in a selection or a generator")

    def _vector(self, node: nodes.Vector) -> AnyValue:
        cells = [self.value(each) for each in node.items]
        self.writer.locate(node.at)
        if not cells:
            model = self.program.model(self.writer, node.empty.base if node.empty else "int")
            extents = [each.extent for each in (node.empty.axes if node.empty else ()) if isinstance(each.extent, int)]
            return arrays.stacked(self.writer, fixed([0]), [], replace(model, shape=fixed(extents) + model.shape))
        if ranked := [each for each in cells if isinstance(each, Value)]:
            return arrays.stacked(self.writer, fixed([len(cells)]), cells, ranked[0])
        return unranked.stacked(self, cells)

    def _cast(self, node: nodes.Cast) -> AnyValue:
        value, writer = self.value(node.value), self.writer
        writer.locate(node.at)
        model = self.program.model(writer, node.type.base)
        if isinstance(value, Unranked) and node.type.rank is None and value.ravel.shape[1:] == model.shape:
            return replace(value, ravel=self._recast(value.ravel, model))
        if isinstance(value, Unranked) and node.type.rank is None:
            raise writer.refusal("unsupported", f"cannot cast {value} to {model.base} without a rank")
        if isinstance(value, Unranked):
            value = arrays.ranked(
                writer, value, (node.type.rank or 0) + model.hidden - value.ravel.hidden, "what is cast"
            )
        cast = self._recast(value, model)
        return self._as_declared(cast, node.type, "what is cast", Match()) if node.type.axes else cast

    def _recast(self, value: Value, model: Value) -> Value:
        if model.kind != value.kind:
            raise self.writer.refusal(
                "type", f"cannot cast {value} to {model.base}; numbers are converted by toi and tod"
            )
        frame = value.shape[: max(0, len(value.shape) - model.hidden)]
        cast = replace(value, base=model.base, hidden=model.hidden)
        return arrays.conforming(self.writer, cast, model, frame + model.shape, "what is cast")

    def call(self, call: nodes.Call, arguments: list[AnyValue]) -> list[AnyValue]:
        self.writer.locate(call.at)
        return self._rebound(self.program.call(self, call, arguments), call.changes)

    def library(self, name: str, *arguments: AnyValue) -> AnyValue:
        """Calls a function of the library's module for arrays of unknown rank, or one that it uses."""
        return self.single(self.call_library(name, *arguments))

    def call_library(self, name: str, *arguments: AnyValue) -> list[AnyValue]:
        return self.call(nodes.Call(self.writer.at, name, [], "Unranked"), list(arguments))

    def single(self, values: list[AnyValue]) -> AnyValue:
        if len(values) != 1:
            raise self.writer.refusal("type", f"this gives {len(values)} values, where one is needed")
        return values[0]

    def value(self, node: nodes.Expression) -> AnyValue:
        return self.single(self.values(node))

    def scalar(self, node: nodes.Expression, base: str) -> Term:
        value = self.value(node)
        self.writer.locate(node.at)
        value = arrays.ranked(self.writer, value, 0, "this")
        if value.base != base or value.shape:
            raise self.writer.refusal("type", f"this is {value}, where {base} is needed")
        return value.term

    def condition(self, node: nodes.Expression) -> Term:
        return self.scalar(node, "bool")

    def vector(self, value: AnyValue) -> Value:
        """An index or a shape. A scalar counts as a vector of one."""
        if value.base != "int" or (isinstance(value, Value) and value.rank > 1):
            raise self.writer.refusal("type", f"an index or shape is a vector of int, not {value}")
        if isinstance(value, Unranked):
            rank = value.extents.shape[0]
            self.writer.require(terms.apply("le", rank, terms.ONE), "an index or shape has the rank {}", rank)
            return value.ravel
        return value if value.rank else vector(value.items)

    def index(self, value: AnyValue) -> Shape | None:
        """The components of an index or a shape, if their number is known and modest."""
        found = self.vector(value)
        if found.place is None and len(found.items) <= HIGHEST_RANK:
            return found.items
        self.program.index_lengths.add(found.shape[0])
        return None


def _is_like(old: AnyValue | str, new: AnyValue) -> bool:
    if not isinstance(old, Value) or not isinstance(new, Value) or (old.base, old.rank) != (new.base, new.rank):
        return False
    return old.base != "int" or old.place is not None or old.shape == new.shape
