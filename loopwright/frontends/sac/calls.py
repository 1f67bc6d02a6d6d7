"""Resolves overloading, and inlines the instance or calls a procedure that is specialised for the arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import arrays, control, externals, joins, nodes, primitives, signatures
from loopwright.frontends.sac.joins import Join, Outline
from loopwright.frontends.sac.modules import Modules
from loopwright.frontends.sac.signatures import Match
from loopwright.frontends.sac.values import SMALL, Value, known, small_extents
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Note, Refusal
from loopwright.support.limits import DEEPEST_CONSTRUCT

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_INLINED = 600
_MOST_INLINED_ON_REQUEST = 40_000
"""How many tokens all further copies of one function may have."""
_LARGEST_SHARED = 500
"""A function of more tokens is inlined only if the program has just one call of it."""
_MOST_SPECIALISATIONS = 8
"""After so many procedures for one function, the next are for any extents."""

Form = tuple[Value, Outline]
"""A model of a value's type, and its constant extents."""


@dataclass
class _Instance:
    symbol: str
    results: list[Form] | None = None
    has_effects: bool = False
    is_recursive: bool = False


def _form(value: Value, is_general: bool = False) -> Form:
    """A general form fixes only the extents of typedefs and of small arrays that are held as scalars."""
    outline = [each if each.known is not None and not is_general else None for each in value.frame]
    return value, (*outline, *value.shape[value.rank :])


class Program:
    """What all procedures share."""

    def __init__(self, modules: Modules, module: ModuleOp) -> None:
        self.modules, self.module = modules, module
        self.active: list[nodes.Function] = []
        self._inlined: Counter[nodes.Function] = Counter()
        self._instances: dict[nodes.Function, dict[Hashable, _Instance]] = {}
        self._strings: dict[bytes, str] = {}
        self._symbols = 0
        self._unfinished: list[_Instance] = []
        own = [each.functions.values() for each in modules.loaded.values() if not each.is_library]
        everything = nodes.walk([list(each) for each in own])
        self._calls = Counter(each.name for each in everything if isinstance(each, nodes.Call))

    def string(self, writer: Writer, text: bytes) -> Value:
        if text not in self._strings:
            self._strings[text] = f"sac_text_{len(self._strings)}"
            op = prog.GlobalOp(self._strings[text], len(text) + 1, text or None, ["constant", "private"])
            prog.Builder(self.module.body.block, writer.builder.location).add(op)
        return externals.string(writer, text, self._strings[text])

    def model(self, writer: Writer, base: str) -> Value:
        return signatures.model_of(writer, base, self.modules.typedefs)

    def call(self, caller: Evaluator, call: nodes.Call, arguments: list[Value]) -> list[Value]:
        writer = caller.writer
        home = self.modules.named(call.module, call.at) if call.module else self.modules.loaded[caller.function.module]
        instances = self.modules.instances(call.name, home)
        candidates = [(each, match) for each in instances if (match := signatures.matched(each, arguments))]
        candidates.sort(key=lambda each: signatures.generality(each[0]))
        elemental = primitives.elemental(writer, call.name, arguments)
        if elemental and not any(each.shape for each in arguments):
            # A function's instance for arrays of any rank is written with the one for scalars.
            candidates = [each for each in candidates if not signatures.generality(each[0])]

        def otherwise() -> list[Value] | None:
            found = elemental() if elemental else primitives.structural(caller, call, arguments)
            return [found] if found else None

        def dispatch(remaining: Sequence[tuple[nodes.Function, Match]]) -> list[Value]:
            if not remaining:
                return otherwise() or self._refuse(writer, call, arguments, instances)
            (function, match), rest = remaining[0], remaining[1:]
            applies = terms.all_of(match.conditions)
            if not rest and not elemental:
                writer.require(applies, f"no instance of '{call.name}' takes arguments of these shapes")
                applies = terms.TRUE
            return control.choose(
                writer, applies, lambda: self.apply(caller, function, match, arguments), lambda: dispatch(rest)
            )

        return dispatch(candidates)

    def _refuse(self, writer: Writer, call: nodes.Call, given: list[Value], known: list[nodes.Function]) -> list[Value]:
        if not known and not primitives.exists(call.name):
            raise writer.refusal("undefined", f"there is no function '{call.name}'")
        notes = [
            Note(each.at.file.position(each.at.offset), f"this one takes ({listed})")
            for each in known
            if not self.modules.loaded[each.module].is_library
            for listed in [", ".join(signatures.spelled(kind) for kind, _ in each.parameters)]
        ]
        text = f"no instance of '{call.name.removeprefix('_step')}' takes ({', '.join(map(str, given))})"
        raise Refusal("no-instance", writer.at.file.position(writer.at.offset), text, notes)

    def apply(self, caller: Evaluator, function: nodes.Function, match: Match, arguments: list[Value]) -> list[Value]:
        writer = caller.writer
        if "external" in function.flags:
            return externals.call(writer, function, arguments, [self.model(writer, r.base) for r in function.results])
        if len(self.active) > DEEPEST_CONSTRUCT:
            raise writer.refusal("limit", f"calls are specialised more than {DEEPEST_CONSTRUCT} deep")
        text = f"the shapes of the arguments do not fit the type patterns of '{function.at.text}'"
        writer.require(terms.all_of(match.constraints), text)
        arguments = [
            arrays.with_shape(writer, value, signatures.declared_shape(kind, value))
            for (kind, _), value in zip(function.parameters, arguments, strict=True)
        ]
        if not self._is_inlined(function):
            return self._call_procedure(caller, function, arguments)
        self._inlined[function] += 1
        at = writer.at
        results = self._run(caller, writer, function, arguments)
        writer.locate(at)
        return results

    def _is_inlined(self, function: nodes.Function) -> bool:
        if self.modules.loaded[function.module].is_library:
            return True
        budget = _MOST_INLINED_ON_REQUEST if "inline" in function.flags else _MOST_INLINED
        is_allowed = "noinline" not in function.flags and function not in self.active
        is_allowed &= function.size <= _LARGEST_SHARED or self._calls[function.at.text] <= 1
        return is_allowed and self._inlined[function] * function.size <= budget

    def _run(self, caller: Evaluator, writer: Writer, function: nodes.Function, arguments: list[Value]) -> list[Value]:
        named = zip(function.parameters, arguments, strict=True)
        match = signatures.matched(function, [writer.bound(value, name) for (_, name), value in named])
        assert match is not None
        self.active.append(function)
        try:
            with writer.trusting(self.modules.loaded[function.module].is_library):
                return type(caller)(self, writer, function, dict(match.names)).run_function(match)
        finally:
            self.active.pop()

    def _call_procedure(self, caller: Evaluator, function: nodes.Function, arguments: list[Value]) -> list[Value]:
        writer, builder = caller.writer, caller.writer.builder
        instances = self._instances.setdefault(function, {})
        forms = [_form(each) for each in arguments]
        is_recursive = function in self.active
        if _key(forms) not in instances and (is_recursive or len(instances) >= _MOST_SPECIALISATIONS):
            forms = [
                _form(value, not _keeps_shape(kind, value))
                for (kind, _), value in zip(function.parameters, arguments, strict=True)
            ]
        if (instance := instances.get(_key(forms))) is None:
            self._symbols += 1
            stem = function.at.text if function.at.text.isidentifier() else "operator"
            instance = instances[_key(forms)] = _Instance(f"sac_{stem}_{self._symbols}")
            self._unfinished.append(instance)
            try:
                self._define(caller, function, instance, forms)
            except BaseException:
                del instances[_key(forms)]
                raise
            finally:
                self._unfinished.pop()
        for each in (
            self._unfinished if instance.is_recursive or any(instance is one for one in self._unfinished) else ()
        ):
            each.is_recursive = True
        if instance.results is None:
            instance.results = [self._declared(writer, kind, arguments) for kind in function.results]
        passed = [each for value, form in zip(arguments, forms, strict=True) for each in _passed(writer, value, form)]
        results = [Join(writer, *form, "result") for form in instance.results]
        with builder.statement():
            values = [each if isinstance(each, SSAValue) else terms.emit(builder, each) for each in passed]
            places = [place for each in results for place in each.variables]
            op = builder.add(prog.CallOp(instance.symbol, values + places))
            op.set(intents=prog.words(["in"] * len(values) + ["out"] * len(places)))
        writer.effects += instance.has_effects
        return [each.value for each in results]

    def _declared(self, writer: Writer, kind: nodes.Type, arguments: list[Value]) -> Form:
        """The form of a recursive function's result. An open rank is taken to be that of the first array."""
        model = self.model(writer, kind.base)
        outline = [terms.constant(each.extent) if isinstance(each.extent, int) else None for each in kind.axes]
        if any(each.run is not None for each in kind.axes):
            outline = [None] * next((each.rank for each in arguments if each.rank), 0)
        return replace(model, shape=(terms.ZERO,) * len(outline) + model.shape), (*outline, *model.shape)

    def _define(self, caller: Evaluator, function: nodes.Function, instance: _Instance, forms: list[Form]) -> None:
        procedure = prog.ProcedureOp(instance.symbol, flags=["private", *function.flags & {"noinline"}])
        procedure.location = prog.location_at(function.at.file, function.at.offset)
        writer = Writer(procedure, function.at)
        inputs = [Join(writer, *form, name) for form, (_, name) in zip(forms, function.parameters, strict=True)]
        results = self._run(caller, writer, function, [each.value for each in inputs])
        instance.results = instance.results or [_form(each) for each in results]
        if not all(value.is_like(model) for value, (model, _) in zip(results, instance.results, strict=True)):
            raise function.at.refusal("unsupported", "cannot tell the rank of this recursive function's result")
        outputs = [Join(writer, *form, "result") for form in instance.results]
        joins.assign(writer, zip(outputs, results, strict=True))
        top = prog.Builder.at_start(procedure.body)
        listed = [(place, each in inputs) for each in inputs + outputs for place in each.variables]
        for position, (place, is_input) in enumerate(listed):
            assert isinstance(place.owner, prog.VariableOp)
            passing = prog.Passing.VALUE if is_input and not withloop.is_array(place) else prog.Passing.REFERENCE
            top.move(place.owner).set(storage=prog.Storage.ARGUMENT, position=position, passing=passing)
            place.owner.add_flags("intent_in" if is_input else "intent_out")
        procedure.add_flags(*["recursive"] * instance.is_recursive)
        instance.has_effects = writer.effects > 0
        self.module.body.block.add_op(procedure)


def _keeps_shape(kind: nodes.Type, value: Value) -> bool:
    """Whether even a general procedure fixes it: it is declared, or the value may well be an index."""
    is_declared = all(isinstance(each.extent, int) for each in kind.axes)
    extents = known(value.shape)
    return is_declared or (
        value.base == "int" and extents is not None and len(extents) == 1 and extents[0] <= SMALL // 4
    )


def _key(forms: list[Form]) -> Hashable:
    return tuple((model.base, outline) for model, outline in forms)


def _passed(writer: Writer, value: Value, form: Form) -> list[terms.Term | SSAValue]:
    outline = form[1]
    extents: list[terms.Term | SSAValue] = [new for old, new in zip(outline, value.shape, strict=True) if old is None]
    if not extents and small_extents(value.shape) is not None:
        return list(value.items)
    value = arrays.stored(writer, value)
    assert value.place is not None
    if withloop.storage_type(value.place).shape[::-1] != tuple(each and each.known for each in outline):
        retyped = writer.array(value, tuple(each or terms.Term("unknown", "int") for each in outline))
        writer.copy(retyped, value)
        value = retyped
    assert value.place is not None
    return [*extents, value.place]
