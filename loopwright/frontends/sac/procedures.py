"""The procedures that a function becomes, each for some types of arguments, and the calls of them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, joins, nodes, strings
from loopwright.frontends.sac.joins import Form, Meeting, Outline
from loopwright.frontends.sac.values import SMALL, AnyValue, Value, elements_of, known, small_extents
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.sac.calls import Program
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_SHAPES = 8
_MOST_RANKS = 8
"""After so many procedures for one function, the next are for any extents; and after so many more, for any rank."""


@dataclass(eq=False)
class _Instance:
    symbol: str
    results: list[Form] | None = None
    is_general: bool = False
    is_recursive: bool = False
    has_effects: bool = False
    callees: set[_Instance] = field(default_factory=set)


class Procedures:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._instances: dict[tuple[nodes.Function, Hashable], _Instance] = {}
        self._unfinished: list[_Instance] = []
        self._numbers = count(1)

    def call(self, caller: Evaluator, function: nodes.Function, arguments: list[AnyValue]) -> list[AnyValue]:
        writer, builder = caller.writer, caller.writer.builder
        forms, is_general = self._forms(function, arguments)
        if (instance := self._instances.get(key := (function, _key(forms)))) is None:
            stem = function.at.text.strip("_") if function.at.text.isidentifier() else "operator"
            instance = _Instance(f"sac_{stem}_{next(self._numbers)}", is_general=is_general)
            self._define(caller, key, instance, forms)
        for each in self._unfinished if instance.is_recursive or instance in self._unfinished else ():
            each.is_recursive = True
        for each in self._unfinished[-1:]:
            each.callees.add(instance)
        if instance.results is None:
            instance.results = [self._guess(writer, kind, arguments) for kind in _output_types(function)]
        passed = [each for value, form in zip(arguments, forms, strict=True) for each in _passed(writer, value, form)]
        results = [Meeting(writer, form, "result") for form in instance.results]
        with builder.statement():
            values = [each if isinstance(each, SSAValue) else terms.emit(builder, each) for each in passed]
            places = [place for each in results for place in each.variables]
            op = builder.add(prog.CallOp(instance.symbol, values + places))
            op.set(intents=prog.words(["in"] * len(values) + ["out"] * len(places)))
        writer.effects += instance.has_effects
        return [each.value for each in results]

    def mark_pure_calls(self) -> None:
        """At the end, since the effects of a recursion are not known while it is being written."""
        instances = list(self._instances.values())
        while tainted := [one for one in instances if not one.has_effects and any(x.has_effects for x in one.callees)]:
            for each in tainted:
                each.has_effects = True
        pure = {each.symbol for each in instances if not each.has_effects}
        for op in prog.walk(self._program.module) if instances else ():
            if isinstance(op, prog.CallOp) and op.symbol.data in pure:
                op.add_flags("pure")
            elif isinstance(op, prog.CallOp) and not op.has("bind_c"):
                parent = op.parent_op()
                while parent is not None:
                    if isinstance(parent, withloop.GeneratorOp):
                        parent.add_flags(withloop.ORDERED)
                    parent = parent.parent_op()

    def _forms(self, function: nodes.Function, arguments: list[AnyValue]) -> tuple[list[Form], bool]:
        """What the procedure will know of its arguments, and whether that is less than the caller knows."""
        forms = [_constant_form(each) for each in arguments]
        others = [instance for (owner, _), instance in self._instances.items() if owner is function]
        # A recursion that changes its shapes would need a procedure for each level.
        outer = [_key(list(map(_constant_form, given))) for owner, given in self._program.active if owner is function]
        is_shared = (bool(outer) and _key(forms) not in outer) or self._program.is_library(function)
        is_shared |= self._program.is_thrifty and bool(others)
        if (function, _key(forms)) in self._instances or not (is_shared or len(others) >= _MOST_SHAPES):
            return forms, False
        kinds = [kind for kind, _ in function.parameters + function.objects]
        keeps_indices = not self._program.is_library(function)
        forms = [_general_form(*pair, keeps_indices) for pair in zip(kinds, arguments, strict=True)]
        if (function, _key(forms)) not in self._instances and sum(each.is_general for each in others) >= _MOST_RANKS:
            forms = [
                Form.of_any_rank(value) if kind.rank is None else _general_form(kind, value, keeps_indices=False)
                for kind, value in zip(kinds, arguments, strict=True)
            ]
        return forms, True

    def _guess(self, writer: Writer, kind: nodes.Type, arguments: list[AnyValue]) -> Form:
        """The form of a recursive function's result. An open rank is taken to be that of the first array."""
        model = self._program.model(writer, kind.base)
        if model.base == "string":
            return Form(strings.of_characters(Value("char", "char", (terms.ZERO,))), (None,))
        if kind.rank is not None:
            return declared_form(model, kind)
        first = next((each for each in arguments if not isinstance(each, Value) or each.rank), None)
        if not isinstance(first, Value):
            return Form.of_any_rank(model)
        return declared_form(model, kind._replace(axes=(nodes.Axes(None),) * first.rank))

    def _define(
        self, caller: Evaluator, key: tuple[nodes.Function, Hashable], instance: _Instance, forms: list[Form]
    ) -> None:
        """If the rank of a result was guessed and that went wrong, tries again without one."""
        function, earlier = key[0], dict(self._instances)
        is_open = [kind.rank is None for kind in _output_types(function)]
        self._unfinished.append(instance)
        try:
            self._instances[key] = instance
            try:
                if self._write(caller, function, instance, forms, may_give_up=any(is_open)):
                    return
            except Refusal:
                if instance.results is None or not any(is_open):
                    raise
            self._forget_since(earlier)
            self._instances[key] = instance
            guesses = zip(instance.results or (), is_open, strict=True)
            instance.results = [Form.of_any_rank(form.model) if is_free else form for form, is_free in guesses]
            self._write(caller, function, instance, forms, may_give_up=False)
        except Refusal:
            self._forget_since(earlier)
            raise
        finally:
            self._unfinished.pop()

    def _forget_since(self, earlier: dict[tuple[nodes.Function, Hashable], _Instance]) -> None:
        symbols = {each.symbol for key, each in self._instances.items() if key not in earlier}
        self._instances = dict(earlier)
        for procedure in prog.procedures_in(self._program.module):
            if procedure.symbol.data in symbols:
                prog.erase(procedure)

    def _write(
        self, caller: Evaluator, function: nodes.Function, instance: _Instance, forms: list[Form], may_give_up: bool
    ) -> bool:
        # The library has no lines of its own that a user would know.
        at = caller.writer.at if self._program.is_library(function) else function.at
        procedure = prog.ProcedureOp(instance.symbol, flags=["private", *function.flags & {"noinline"}])
        procedure.location = prog.location_at(at.file, at.offset)
        writer, names = Writer(procedure, at), [name for _, name in function.parameters + function.objects]
        inputs = [Meeting(writer, *pair) for pair in zip(forms, names, strict=True)]
        results = self._program.run(caller, writer, function, [each.value for each in inputs])
        instance.results = instance.results or [_constant_form(each) for each in results]
        if may_give_up and not all(map(_has_rank_of, results, instance.results)):
            procedure.erase()
            return False
        outputs = [Meeting(writer, form, "result") for form in instance.results]
        joins.meet(writer, zip(outputs, results, strict=True))
        given = [place for each in inputs for place in each.variables]
        _declare_arguments(procedure, given, [place for each in outputs for place in each.variables])
        procedure.add_flags(*["recursive"] * instance.is_recursive)
        is_bookkeeping = self._program.is_library(function) and not function.at.text.endswith("_ravel")
        for op in prog.statements_in(procedure) if is_bookkeeping else ():
            # Unless it moves a whole ravel, only the time to compile counts for what the library does not inline.
            if isinstance(op, withloop.GeneratorOp):
                op.add_flags(withloop.SHORT)
            elif isinstance(op, prog.LoopOp):
                op.set(width=1)
        instance.has_effects = writer.effects > 0
        self._program.module.body.block.add_op(procedure)
        return True


def declared_form(model: Value, kind: nodes.Type) -> Form:
    """Of a type that has a rank."""
    outline = [
        terms.constant(each.extent) if isinstance(each.extent, int) else None
        for each in kind.axes
        for _ in range(each.length or 0)
    ]
    return Form(replace(model, shape=(terms.ZERO,) * len(outline) + model.shape), (*outline, *model.shape))


def _declare_arguments(procedure: prog.ProcedureOp, inputs: list[SSAValue], outputs: list[SSAValue]) -> None:
    top = prog.Builder.at_start(procedure.body)
    for position, place in enumerate([*inputs, *outputs]):
        assert isinstance(place.owner, prog.VariableOp)
        is_input = position < len(inputs)
        passing = prog.Passing.VALUE if is_input and not withloop.is_array(place) else prog.Passing.REFERENCE
        top.move(place.owner).set(storage=prog.Storage.ARGUMENT, position=position, passing=passing)
        place.owner.add_flags("intent_in" if is_input else "intent_out")


def _output_types(function: nodes.Function) -> list[nodes.Type]:
    return function.results + [kind for kind, _ in function.handed_back]


def _has_rank_of(value: AnyValue, form: Form) -> bool:
    return not isinstance(form.model, Value) or (isinstance(value, Value) and value.rank == form.model.rank)


def _key(forms: list[Form]) -> Hashable:
    return tuple(each.key for each in forms)


def _constant_form(value: AnyValue) -> Form:
    return Form.of(value).fixing(lambda _, extent: extent.known is not None and value.base != "string")


def _general_form(kind: nodes.Type, value: AnyValue, keeps_indices: bool) -> Form:
    """Fixes only the extents that are declared or a typedef's, and that of a vector that may well be an index."""
    elements = elements_of(value)
    extents = known(elements.shape)
    if keeps_indices and value.base == "int" and extents is not None and len(extents) == 1 and extents[0] <= SMALL // 4:
        return _constant_form(value)
    is_declared = [isinstance(each.extent, int) and kind.rank == len(kind.axes) for each in kind.axes]
    return _constant_form(value).fixing(lambda axis, _: axis >= elements.rank or is_declared[axis : axis + 1] == [True])


def _passed(writer: Writer, value: AnyValue, form: Form) -> list[Term | SSAValue]:
    parts = form.parts_of(writer, value)
    outlines = [*[(None,)] * (len(parts) - 1), form.outline]
    return [each for pair in zip(parts, outlines, strict=True) for each in _passed_part(writer, *pair)]


def _passed_part(writer: Writer, value: Value, outline: Outline) -> list[Term | SSAValue]:
    extents: list[Term | SSAValue] = [new for old, new in zip(outline, value.shape, strict=True) if old is None]
    if not extents and small_extents(value.shape) is not None:
        return list(value.items)
    place = arrays.stored(writer, value).place
    assert place is not None
    return [*extents, place]
