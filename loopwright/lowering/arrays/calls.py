"""Fortran's calling rules: temporaries for values, contiguous copies, results as arguments, and elemental calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import TYPE_CHECKING

from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.places import has_flag, is_indirect, path_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import overlap, terms
from loopwright.lowering.arrays.elements import Elements, Guard, Position, Source, Stored, described, stored, unguarded
from loopwright.lowering.arrays.nests import Nest
from loopwright.lowering.arrays.places import has_vector_subscript, is_array, is_as_dense_as_its_base, is_contiguous
from loopwright.lowering.arrays.results import result_argument
from loopwright.lowering.arrays.terms import ONE, Index, Term, Variable
from loopwright.lowering.arrays.writer import Writer, is_copied_by_bits, values_in

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator

LONGEST_COPIED = 16


def is_elementwise(call: prog.CallOp) -> bool:
    return call.has("elemental") and any(map(is_array, call.arguments))


def needs_copy(argument: SSAValue, passing: str) -> bool:
    """Whether an array variable cannot be passed as it is, or may not be."""
    if not isinstance(argument.type, prog.RefType) or not is_array(argument):
        return False
    return has_vector_subscript(argument) or (passing != prog.Passing.DESCRIPTOR and not is_contiguous(argument))


def needs_temporary(argument: SSAValue, passing: str) -> bool:
    """Later stages store numbers and strings that are passed by address."""
    return isinstance(argument.type, prog.RecordType | prog.ClassType) and passing != prog.Passing.VALUE


def held_value(variable: Term, kind: Attribute) -> Term | Elements:
    """What a temporary holds, or has been allocated to hold."""
    if isinstance(kind, prog.RefType):
        return variable
    place = terms.target(variable) if isinstance(variable.content, prog.BoxType) else variable
    if not isinstance(kind, prog.ArrayType):
        return terms.load(place)
    if place is not variable:
        return values_in(described(place), kind.element)
    return values_in(stored(place, [ONE] * kind.rank, [Index(extent or 0) for extent in kind.shape]))


@dataclass
class _Passed:
    """A call that is being prepared."""

    evaluator: Evaluator
    op: prog.CallOp
    afterwards: list[Callable[[], None]] = field(default_factory=list)
    hides_arguments: bool = False

    def arguments(self) -> list[Term]:
        op = self.op
        intents = op.words_of("intents") or ("inout",) * len(op.arguments)
        lengths = op.attributes.get("lengths")
        used = chain(lengths.data if isinstance(lengths, prog.NumbersAttr) else (), repeat(0))
        passed = [
            self.argument(*each) for each in zip(op.arguments, op.words_of("passing"), intents, used, strict=False)
        ]
        return passed + [self.evaluator.term(callee) for callee in op.values[len(passed) :]]

    def argument(self, value: SSAValue, passing: str, intent: str, length: int) -> Term:
        """`length` is that of a dummy that is a vector, if it is known."""
        evaluator = self.evaluator
        if needs_copy(value, passing):
            return self.copied(value, intent, length)
        if isinstance(value.type, prog.ArrayType):
            return evaluator.home(value)
        term = evaluator.term(value)
        if not needs_temporary(value, passing):
            return term
        op = value.owner
        is_result = isinstance(op, prog.CallOp) and term.is_a(prog.LoadOp)
        return term.operands[0] if is_result else evaluator.writer.hold("argument", term)

    def copied(self, place: SSAValue, intent: str, length: int) -> Term:
        evaluator, writer, path = self.evaluator, self.evaluator.writer, path_of(place)
        comes_back = intent != "in" and (is_indirect(path) or not has_flag(path.root, "constant", "intent_in"))
        if has_vector_subscript(place):
            actual = evaluator.places(place)
        else:
            actual = _pinned(writer, evaluator.term(place))
            if _is_worth_a_copy(actual, length):
                return self.copied_in_part(actual, length, comes_back)
            if is_contiguous(place) is None:
                return self.copied_if_scattered(actual, comes_back, is_rare=is_as_dense_as_its_base(place))
        copy = writer.array_like("copy", actual, flags=["raw"])
        writer.copy(copy, actual.loaded())
        if comes_back:
            self.afterwards.append(lambda: writer.copy(actual, copy.loaded()))
        assert copy.whole is not None
        return copy.whole

    def copied_in_part(self, actual: Stored, length: int, comes_back: bool) -> Term:
        """Programs do pass fewer elements than a dummy has, and what follows those belongs to others."""
        writer = self.evaluator.writer
        copy = writer.array("copy", [Index(length)], actual.element)
        positions = [[Index(each)] for each in range(length)]
        for position in positions:
            writer.assign(copy.at(position), terms.load(actual.at(position)))

        def write_back() -> None:
            for position in positions:
                with writer.guarded([terms.compare("lt", position[0], actual.shape[0])]):
                    writer.assign(actual.at(position), terms.load(copy.at(position)))

        self.afterwards += [write_back] * comes_back
        assert copy.whole is not None
        return copy.whole

    def copied_if_scattered(self, actual: Stored, comes_back: bool, is_rare: bool) -> Term:
        """An actual argument that is absent, or a null pointer, stays so."""
        writer, whole = self.evaluator.writer, actual.whole
        assert whole is not None
        content = prog.array([None] * len(actual.shape), actual.element)
        passed = writer.variable("passed", prog.PointerType(content))
        flags = [] if isinstance(actual.element, prog.ClassType) else ["raw"]
        box = writer.variable("copy", prog.AllocatableType(content), flags=flags)
        is_plain = is_copied_by_bits(actual.element) and writer.unit.settings.target != "gpu"

        def transfer(target: Stored, source: Stored) -> None:
            if is_rare and is_plain:
                _copy_out_of_line(writer, target, source)
            else:
                writer.copy(target, source.loaded())

        writer.act(prog.PointOp, passed, options={"target": whole})
        is_there = terms.inquire(prog.Inquiry.ALLOCATED, passed)
        with writer.when(terms.all_of([is_there, terms.negation(terms.inquire(prog.Inquiry.CONTIGUOUS, whole))])):
            copy = writer.allocate_like(box, actual)
            transfer(copy, actual)
            writer.act(prog.PointOp, passed, options={"target": terms.target(box)})

        def release() -> None:
            with writer.when(terms.inquire(prog.Inquiry.ALLOCATED, box)):
                if comes_back:
                    transfer(actual, copy)
                if flags:
                    writer.act(prog.DeallocateOp, box, flags=flags)

        self.afterwards.append(release)
        self.hides_arguments = True
        return terms.target(passed)

    def write(self, arguments: list[Term], result: Term | None, is_result_argument: bool) -> None:
        op, writer = self.op, self.evaluator.writer
        passing = [prog.Passing.DESCRIPTOR if each == "contiguous" else each for each in op.words_of("passing")]
        with writer.statement():
            values = [writer.build(each) for each in ([result] if result and is_result_argument else []) + arguments]
            kinds = [] if is_result_argument else op.result_types
            call = writer.builder.add(op.create(operands=values, result_types=kinds, properties=dict(op.properties)))
            call.set(passing=prog.words([prog.Passing.REFERENCE] * is_result_argument + passing), keywords=None)
            if is_result_argument and op.intents is not None:
                call.set(intents=prog.words(["inout", *op.words_of("intents")]))
            if is_result_argument and isinstance(prog.content_of(values[0]), prog.CharacterType):
                call.add_flags("gives_string")
            if self.hides_arguments:
                call.remove_flags("pure", "const")
            if result and not is_result_argument:
                writer.builder.store(call.results[0], writer.build(result))
        for action in self.afterwards:
            action()


def _copy_out_of_line(writer: Writer, target: Stored, source: Stored) -> None:
    """Loops that seldom run would take as long to compile as any others."""
    assert target.whole is not None and source.whole is not None
    with writer.statement():
        arrays = [writer.build(target.whole), writer.build(source.whole)]
        call = prog.CallOp("lw_packing_copy", arrays, None, [prog.Passing.DESCRIPTOR] * 2, ["const", "infallible"])
        writer.builder.add(call).set(intents=prog.words(["out", "in"]))


def _is_worth_a_copy(actual: Stored, length: int) -> bool:
    """A few numbers are copied more cheaply than their strides are tested. A length of 1 is old code's `*`."""
    return 1 < length <= LONGEST_COPIED and len(actual.shape) == 1 and is_copied_by_bits(actual.element)


def _pinned(writer: Writer, place: Term) -> Stored:
    """The callee may change the subscripts and pointers that lead to its argument."""
    if not isinstance(place, Variable):
        name = writer.builder.add(prog.AssociateOp("actual", place.content))
        writer.yield_in(name, 0, [place])
        place = Variable(name.place)
    return described(place)


def lower_function(evaluator: Evaluator, op: prog.CallOp) -> Term | Source:
    """Writes the call, and gives its result."""
    assert op.result is not None
    passed, writer, kind = _Passed(evaluator, op), evaluator.writer, op.result.type
    arguments, content = passed.arguments(), result_argument(kind, op)
    bounds: list[Term] = []
    if isinstance(content, prog.ArrayType):
        bounds = [Index(bound) for extent in content.shape for bound in (1, extent or 0)]
    result = writer.variable("copy" if op.has("copies") else "result", content or kind, bounds)
    passed.write(arguments, result, content is not None)
    if isinstance(content, prog.PointerType):
        result.origin = op.result
    return held_value(result, kind)


def lower_subroutine(evaluator: Evaluator, op: prog.CallOp, guard: Guard = unguarded) -> None:
    if is_elementwise(op):
        _lower_elemental(evaluator, op, guard)
    else:
        evaluator.prepare_to_write(written_by(op))
        passed = _Passed(evaluator, op)
        passed.write(passed.arguments(), None, False)


def written_by(op: prog.CallOp) -> list[SSAValue]:
    intents = op.words_of("intents") or ("inout",) * len(op.arguments)
    pairs = zip(op.arguments, intents, strict=True)
    return [argument for argument, intent in pairs if isinstance(argument.type, prog.RefType) and intent != "in"]


def _lower_elemental(evaluator: Evaluator, op: prog.CallOp, guard: Guard) -> None:
    """Array values are complete before the first call, as the right side of a defined assignment must be."""
    writer = evaluator.writer
    evaluator.prepare_to_write(written := written_by(op))
    operands = evaluator.elementwise(op)
    nest = writer.over(operands)
    changed = [evaluator.places(place).at(nest.position) for place in written if is_array(place)]
    for argument in op.arguments:
        if isinstance(argument.type, prog.ArrayType) and not _is_read_in_time(evaluator, argument, changed, nest):
            evaluator.keep(argument, guard)
            operands = evaluator.elementwise(op)
    with writer.loops(nest) as position, writer.guarded(guard(position)):
        call_at(writer, op, operands, position)


def _is_read_in_time(evaluator: Evaluator, value: SSAValue, changed: Sequence[Term], nest: Nest) -> bool:
    computed = [evaluator.elements(value).at(nest.position)]
    return all(overlap.directions(place, computed, nest.ranges, evaluator.callees) == nest.up for place in changed)


def call_at(writer: Writer, op: prog.CallOp, operands: Elements, position: Position) -> None:
    """One call of an elemental subroutine."""
    writer.unfinished[writer.perform(op, operands.at(position).operands)] = None
