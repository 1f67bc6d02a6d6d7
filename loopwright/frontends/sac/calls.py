"""Resolves overloading, and evaluates the instance in place or calls a procedure that is specialised for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import arrays, control, externals, nodes, primitives, signatures, tails
from loopwright.frontends.sac.modules import Modules
from loopwright.frontends.sac.procedures import Procedures
from loopwright.frontends.sac.signatures import Match
from loopwright.frontends.sac.tables import Tables
from loopwright.frontends.sac.values import AnyValue, Unranked, Value
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Note, Refusal
from loopwright.support.limits import DEEPEST_CONSTRUCT
from loopwright.support.settings import Settings

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_INLINED = 600
_MOST_INLINED_ON_REQUEST = 40_000
"""How many tokens all further copies of one function may have."""
_MOST_CALLS = 10_000
"""Once so many calls have been evaluated, the library's too, no function gets further copies for its shapes."""
_FURTHER_CALLS_PER_TOKEN = 3
"""What is left then needs each function about once more. A program that takes more is growing, and is refused."""
_LARGEST_SHARED = 500
"""A function of more tokens is inlined only if the program has just one call of it."""


class Program:
    """What all procedures share."""

    def __init__(self, modules: Modules, module: ModuleOp, settings: Settings) -> None:
        self.modules, self.module = modules, module
        self.may_reorder = settings.level > 0 and settings.fp_model != "strict"
        self.active: list[tuple[nodes.Function, list[AnyValue]]] = []
        """The functions that are being evaluated, with their arguments."""
        self.procedures, self.tables = Procedures(self), Tables(module)
        self.index_lengths: set[terms.Term] = set()
        """Of the vectors of unknown length that have been used as indices or shapes."""
        self.offsets: dict[SSAValue | None, tuple[Value, terms.Term]] = {}
        """For the index vector of a generator whose length only the run tells: the frame, and the offset in it."""
        self._inlined: Counter[nodes.Function] = Counter()
        self.reached: set[nodes.Function] = set()
        self._evaluated = 0
        self._loops: dict[nodes.Function, nodes.Function | None] = {}
        own = [each.functions.values() for each in modules.loaded.values() if not each.is_library]
        tokens = sum(function.size for named in own for instances in named for function in instances)
        self._call_limit = _MOST_CALLS + _FURTHER_CALLS_PER_TOKEN * tokens
        everything = nodes.walk([list(each) for each in own])
        self._calls = Counter(each.name for each in everything if isinstance(each, nodes.Call))

    @property
    def is_thrifty(self) -> bool:
        return self._evaluated > _MOST_CALLS

    def model(self, writer: Writer, base: str) -> Value:
        return self.modules.types.model(writer, base)

    def finish(self) -> None:
        self.procedures.mark_pure_calls()
        lengths = {each for each in self.index_lengths if each.known is None}
        for op in prog.statements_in(self.module) if lengths else ():
            if isinstance(op, withloop.GeneratorOp) and len(op.counters) == 1:
                op.add_flags(*[withloop.SHORT] * (terms.term_of(prog.yielded(op)[1]) in lengths))

    def redefines(self, name: str, base: str | None = None) -> bool:
        """Whether the program has a function of this name, for this type if one is given."""
        own = (
            each
            for module in self.modules.loaded.values()
            if not module.is_library
            for each in module.functions.get(name, ())
        )
        return any(base in (None, *(kind.base for kind, _ in each.parameters[:1])) for each in own)

    def is_library(self, function: nodes.Function) -> bool:
        return self.modules.loaded[function.module].is_library

    def count_evaluation(self, writer: Writer) -> None:
        """Of a call, or of a loop's body."""
        self._evaluated += 1
        if self._evaluated > self._call_limit:
            text = f"specialising this program for its shapes takes more than {self._call_limit} calls and loops"
            raise writer.refusal("limit", text)

    def call(self, caller: Evaluator, call: nodes.Call, arguments: list[AnyValue]) -> list[AnyValue]:
        """Gives the results, and then the value of each variable that the call may change."""
        self.count_evaluation(caller.writer)
        home = self.modules.named(call.module, call.at) if call.module else self.modules.loaded[caller.function.module]
        instances = self.modules.instances(call.name, home)
        return _Dispatch(caller, call, arguments, instances).among(sorted(instances, key=signatures.generality))

    def apply(self, caller: Evaluator, function: nodes.Function, match: Match, given: list[AnyValue]) -> list[AnyValue]:
        """Gives the results, and then what the function hands back."""
        writer = caller.writer
        if "external" in function.flags:
            ranks = [kind.rank for kind, _ in function.parameters] + [0] * (len(given) - len(function.parameters))
            values = [
                arrays.ravel_of(writer, each) if rank != 0 else arrays.ranked(writer, each, 0, "an argument")
                for each, rank in zip(given, ranks, strict=True)
            ]
            return [*externals.call(writer, function, values, [self.model(writer, r.base) for r in function.results])]
        if len(self.active) > DEEPEST_CONSTRUCT:
            raise writer.refusal("limit", f"calls are specialised more than {DEEPEST_CONSTRUCT} deep")
        text = f"the shapes of the arguments do not fit the type patterns of '{function.at.text}'"
        writer.require(terms.all_of(match.constraints), text)
        arguments = [caller.value(nodes.Name(writer.at, name)) for _, name in function.objects]
        arguments[:0] = _as_stated(writer, function, match, given)
        at = writer.at
        if self._is_inlined(function):
            self._inlined[function] += 1
            results = self.run(caller, writer, function, arguments)
        else:
            results = self.procedures.call(caller, function, arguments)
            results[: len(function.results)] = [
                arrays.with_shape(writer, each, match.shape_by(kind, each)) if isinstance(each, Value) else each
                for kind, each in zip(function.results, results, strict=False)
            ]
        writer.locate(at)
        return results

    def _as_loop(self, function: nodes.Function) -> nodes.Function | None:
        """Only if its calls of its own name can mean nothing else."""
        if function not in self._loops:
            name = function.at.text
            is_alone = self.modules.instances(name, self.modules.loaded[function.module]) == [function]
            self._loops[function] = tails.as_loop(function) if is_alone and not primitives.exists(name) else None
        return self._loops[function]

    def _is_inlined(self, function: nodes.Function) -> bool:
        if "noinline" in function.flags or self.is_library(function):
            return "noinline" not in function.flags
        budget = _MOST_INLINED_ON_REQUEST if "inline" in function.flags else _MOST_INLINED
        is_allowed = function.size <= _LARGEST_SHARED or self._calls[function.at.text] <= 1
        is_allowed &= not self.is_thrifty or not self._inlined[function]
        is_allowed &= all(each is not function for each, _ in self.active)
        return is_allowed and self._inlined[function] * function.size <= budget

    def run(self, caller: Evaluator, writer: Writer, function: nodes.Function, given: list[AnyValue]) -> list[AnyValue]:
        """Evaluates the body on its arguments and objects."""
        named = list(zip([name for _, name in function.parameters + function.objects], given, strict=True))
        bound = {name: writer.bound(value, name) for name, value in named}
        match = signatures.matched(function, [bound[name] for _, name in function.parameters])
        assert match is not None
        names = [name for _, name in function.parameters]
        bound |= dict(zip(names, _as_stated(writer, function, match, [bound[name] for name in names]), strict=True))
        match.names |= bound
        self.reached.add(function)
        self.active.append((function, given))
        try:
            with writer.trusting(self.is_library(function)):
                if looped := self._as_loop(function):
                    with suppress(Refusal), writer.attempt() as attempt:
                        results = type(caller)(self, writer, looped, {}).run_function(
                            replace(match, names=dict(match.names))
                        )
                        attempt.is_kept = True
                        return results
                return type(caller)(self, writer, function, {}).run_function(match)
        finally:
            self.active.pop()


def _as_stated(writer: Writer, function: nodes.Function, match: Match, given: list[AnyValue]) -> list[AnyValue]:
    """Arguments that a pattern makes equal get the same terms for their extents."""
    return [
        arrays.with_shape(writer, value, match.shape_by(kind, value)) if isinstance(value, Value) else value
        for (kind, _), value in zip(function.parameters, given, strict=True)
    ]


@dataclass
class _Dispatch:
    caller: Evaluator
    call: nodes.Call
    arguments: list[AnyValue]
    instances: list[nodes.Function]

    def among(self, functions: Sequence[nodes.Function]) -> list[AnyValue]:
        """Takes the first that applies, at run time if need be."""
        matches = [(each, match) for each in functions if (match := signatures.matched(each, self.arguments))]
        is_elemental = primitives.is_elemental(self.call.name, self.arguments)
        if is_elemental and all(isinstance(each, Value) and not each.shape for each in self.arguments):
            # A function's instance for arrays of any rank is written with the one for scalars.
            matches = [each for each in matches if not signatures.generality(each[0])]
        return self._first(matches, is_elemental)

    def _first(self, matches: list[tuple[nodes.Function, Match]], has_primitive: bool) -> list[AnyValue]:
        if not matches:
            return self._primitive()
        writer, ((function, match), *rest) = self.caller.writer, matches
        applies = terms.all_of(match.conditions)
        if not rest and not has_primitive:
            writer.require(applies, f"no instance of '{self.call.name}' takes arguments of these shapes")
            applies = terms.TRUE
        otherwise = partial(self._first, rest, has_primitive)
        kinds = [kind for kind, _ in function.parameters]
        if any(
            isinstance(value, Unranked) and kind.rank is not None
            for kind, value in zip(kinds, self.arguments, strict=False)
        ):
            return control.choose(writer, applies, partial(self._with_ranks, kinds, [function, *dict(rest)]), otherwise)
        return control.choose(writer, applies, partial(self._applied, function, match), otherwise)

    def _with_ranks(self, kinds: list[nodes.Type], functions: list[nodes.Function]) -> list[AnyValue]:
        """Begins again, now that the ranks are known to be those of these types."""
        arguments = list(self.arguments)
        for position, kind in enumerate(kinds):
            if kind.rank is not None:
                arguments[position] = arrays.ranked(self.caller.writer, arguments[position], kind.rank, "an argument")
        return _Dispatch(self.caller, self.call, arguments, self.instances).among(functions)

    def _applied(self, function: nodes.Function, match: Match) -> list[AnyValue]:
        results = self.caller.program.apply(self.caller, function, match, self.arguments)
        given = [self.call.arguments[each] if each < len(self.call.arguments) else None for each in function.references]
        names = [each.name if isinstance(each, nodes.Name) else "" for each in given]
        names += [name for _, name in function.objects]
        if not set(names) <= {"", *self.call.changes}:
            raise self.caller.writer.refusal(
                "unsupported", f"'{self.call.name}' changes an object, so it cannot be used here"
            )
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise self.caller.writer.refusal(
                "type", f"'{self.call.name}' would reach the object '{twice[0]}' in two ways"
            )
        count = len(results) - len(names)
        return self._with_changes(results[:count], dict(zip(names, results[count:], strict=True)))

    def _with_changes(self, results: list[AnyValue], new: dict[str, AnyValue]) -> list[AnyValue]:
        return results + [
            new.get(name) or self.caller.value(nodes.Name(self.call.at, name)) for name in self.call.changes
        ]

    def _primitive(self) -> list[AnyValue]:
        if found := primitives.evaluate(self.caller, self.call.name, self.arguments):
            return self._with_changes([found], {})
        writer, name = self.caller.writer, self.call.name
        if not self.instances and not primitives.exists(name):
            raise writer.refusal("undefined", f"there is no function '{name}'")
        notes = [
            Note(each.at.file.position(each.at.offset), f"this one takes ({listed})")
            for each in self.instances
            if not self.caller.program.is_library(each)
            for listed in [", ".join(signatures.spelled(kind) for kind, _ in each.parameters)]
        ]
        text = f"no instance of '{name.removeprefix('_step')}' takes ({', '.join(map(str, self.arguments))})"
        raise Refusal("no-instance", writer.at.file.position(writer.at.offset), text, notes)
