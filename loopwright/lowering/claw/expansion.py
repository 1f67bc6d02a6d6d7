"""One array assignment as loops that keep its text and every value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from loopwright.analysis.effects import Callees, effects_of, effects_of_value, expression_ops, is_reached_by_callee
from loopwright.analysis.linear import Linear, linear_form, structure_of
from loopwright.analysis.places import has_flag, may_overlap, variable_of
from loopwright.dialects import prog
from loopwright.lowering.claw import editing, variables
from loopwright.lowering.claw.axes import Axis, axes_of, carrier_of, subscripted
from loopwright.lowering.claw.editing import refusal
from loopwright.lowering.claw.references import Mention, replace_place
from loopwright.lowering.claw.sums import ONE, build_linear, numeric, scaled


def array_assignment(op: Operation) -> prog.AssignOp | None:
    last = op.body.block.last_op if isinstance(op, prog.StatementOp) and not op.has("opaque") else None
    content = prog.content_of(last.place) if isinstance(last, prog.AssignOp) else None
    is_array = isinstance(content.target if isinstance(content, prog.BoxType) else content, prog.ArrayType)
    return last if is_array and isinstance(last, prog.AssignOp) else None


def _is_array(value: SSAValue) -> bool:
    return prog.rank_of(prog.content_of(value)) > 0


def _is_pointwise(op: object) -> bool:
    is_elemental = isinstance(op, prog.CallOp | prog.IntrinsicOp) and op.has("elemental")
    return is_elemental or isinstance(op, prog.ApplyOp | prog.LoadOp)


def _operands(user: Operation, indices: Sequence[int] | None = None) -> Iterator[Mention]:
    """What an expression's pointwise part is computed from: scalars, places, and other array values."""
    for index in range(len(user.operands)) if indices is None else indices:
        value = user.operands[index]
        op = value.owner
        is_opaque_load = isinstance(op, prog.LoadOp) and carrier_of(op.place) is None
        if _is_array(value) and _is_pointwise(op) and isinstance(op, Operation) and not is_opaque_load:
            yield from _operands(op)
        elif not isinstance(op, prog.AbsentOp):
            yield Mention(user, index, value)


class Expansion:
    def __init__(
        self, statement: Operation, callees: Callees, names: Sequence[str] = (), is_parallel: bool = False
    ) -> None:
        assignment = array_assignment(statement)
        assert assignment is not None
        self.statement, self.assignment, self.callees = statement, assignment, callees
        self.names, self.is_parallel = names, is_parallel

    @property
    def leaves(self) -> list[Mention]:
        return list(_operands(self.assignment, [0]))

    @property
    def arrays(self) -> list[Mention]:
        return [each for each in self.leaves if _is_array(each.place)]

    def _is_direct(self, value: SSAValue) -> bool:
        return isinstance(value.type, prog.RefType) and carrier_of(value) is not None

    def obstacle(self) -> str | None:
        target = self.assignment.place
        content = prog.content_of(target)
        content = content.target if isinstance(content, prog.BoxType) else content
        element = prog.element_of(content)
        if carrier_of(target) is None:
            return "the left side must be an array or a section without vector subscripts"
        if self.names and len(self.names) != prog.rank_of(content):
            return f"`induction` must name one counter for each of the {prog.rank_of(content)} dimensions"
        if isinstance(element, prog.ClassType) or (isinstance(element, prog.CharacterType) and element.length is None):
            return "the left side is polymorphic, or its strings have no constant length"
        if effects_of(self.statement, self.callees).others:
            return "the assignment calls a procedure that is not known to be free of side effects"
        if any(isinstance(each.place.type, prog.RefType) and not self._is_direct(each.place) for each in self.arrays):
            return "an elemental procedure is given an array with vector subscripts"
        passed = (each.place for each in self.arrays if isinstance(each.user, prog.CallOp))
        if any(has_flag(variable_of(each) or each, "optional") for each in passed):
            return "an elemental procedure is given an array that may be absent"
        if self._reallocates() and effects_of_value(self.assignment.value, self.callees).may_read(target):
            return "the left side may be allocated anew while it is read; write it as a section"
        if self._reallocates() and not any(self._is_direct(each.place) for each in self.arrays):
            return "the left side may be allocated anew; write it as a section"
        return None

    def check(self) -> None:
        if problem := self.obstacle():
            raise refusal("bad-expand", self.statement, f"cannot expand this assignment: {problem}")

    def is_plain(self) -> bool:
        """Whether one nest without any temporary will do."""
        if isinstance(prog.content_of(self.assignment.place), prog.BoxType) or self.obstacle():
            return False
        if not all(self._is_direct(each.place) for each in self.arrays) or any(self._unstable_scalars()):
            return False
        with editing.scratch(self.statement) as scratch:
            return self._directions(scratch) is not None

    def apply(self) -> list[prog.LoopOp]:
        """Gives the nests, which are two if the values must first go to a temporary."""
        with editing.scratch(self.statement) as scratch:
            self._allocate(scratch)
            for mention in list(self._unstable_scalars()):
                self._hold_scalar(mention)
            for mention in self.arrays:
                if not self._is_direct(mention.place):
                    self._hold_array(mention, scratch)
            upwards = self._directions(scratch)
            if upwards is not None:
                return [self._nest(scratch, upwards)]
            first = self._hold_array(Mention(self.assignment, 0, self.assignment.value), scratch)
        earlier = Expansion(first, self.callees, self.names).apply()
        return [*earlier, *self.apply()]

    # What must happen before the loops

    def _reallocates(self) -> bool:
        target = self.assignment.place
        if not isinstance(prog.content_of(target), prog.AllocatableType) or not self.arrays:
            return False
        carriers = [
            carrier.owner for each in self.arrays if self._is_direct(each.place) and (carrier := carrier_of(each.place))
        ]
        return not any(
            isinstance(op, prog.DerefOp) and structure_of(op.base) == structure_of(target) for op in carriers
        )

    def _allocate(self, scratch: prog.Builder) -> None:
        """Where the shape must change, the assignment as it was written does that."""
        box = self.assignment.place
        if not isinstance(prog.content_of(box), prog.BoxType):
            return
        if self._reallocates():
            builder = editing.ahead_of(self.statement)
            model = next(each.place for each in self.arrays if self._is_direct(each.place))
            with builder.if_(
                lambda: builder.apply("not", builder.inquire(prog.Inquiry.ALLOCATED, builder.copy(box)))
            ) as test:
                builder.move(self.statement.clone())
            with builder.inside(test.otherwise), builder.if_(lambda: _shapes_differ(builder, box, model), ["chained"]):
                builder.move(self.statement.clone())
        builder = prog.Builder.before(self.assignment)
        replace_place(Mention(self.assignment, 1, box), builder.target(builder.copy(box)))

    def _unstable_scalars(self) -> Iterator[Mention]:
        """Those that the loops would change, or that cost too much to compute for each element."""
        target = self.assignment.place
        places = [target, *(each.place for each in self.arrays if self._is_direct(each.place))]
        parts = [op for place in places for op in _parts(place)]
        subscripts = [Mention(op, index, each) for op in parts for index, each in enumerate(op.operands) if index]
        for mention in (*subscripts, *(each for each in self.leaves if not _is_array(each.place))):
            value = mention.place
            is_costly = any(isinstance(op, prog.CallOp | prog.IntrinsicOp) for op in expression_ops(value))
            reads = [each.place for each in effects_of_value(value, self.callees).reads if not each.descriptor]
            reads += [value] if isinstance(value.type, prog.RefType) else []
            if (is_costly and prog.size_of(prog.content_of(value))) or any(may_overlap(each, target) for each in reads):
                yield mention

    def _hold_scalar(self, mention: Mention) -> None:
        builder, value = editing.ahead_of(self.statement), mention.place
        content = prog.content_of(value)
        held = variables.declare(self.statement, "claw_value", _stored(content), self.assignment.place)
        with builder.statement() as holder:
            copy = builder.copy(value)
            copy = builder.load(copy) if isinstance(copy.type, prog.RefType) else copy
            builder.add(prog.AssignOp(builder.convert(copy, _stored(content)), held))
        variables.make_private(held, holder)
        self._replace(mention, prog.Builder.before(mention.user).value(prog.NameOp(held)))

    def _hold_array(self, mention: Mention, scratch: prog.Builder) -> Operation:
        """Gives the statement that fills a new array, of the left side's bounds, with the value."""
        builder, element = editing.ahead_of(self.statement), _stored(prog.element_of(mention.place.type))
        axes = axes_of(self.assignment.place, scratch)
        ends = [each[:2] if each.step == ONE else (ONE, each.trips(scratch)) for each in axes]
        content = prog.AllocatableType(prog.array([None] * len(axes), element))
        held = variables.declare(self.statement, "claw_values", content, self.assignment.place)
        with builder.statement():
            builder.add(prog.AllocateOp(held, [build_linear(builder, each) for pair in ends for each in pair]))
        with builder.statement() as filler:
            builder.add(
                prog.AssignOp(builder.convert(builder.copy(mention.place), element), _all_of(builder, held, ends))
            )
        with (after := prog.Builder.after(self.statement)).statement():
            after.add(prog.DeallocateOp(held))
        variables.make_private(held, filler)
        self._replace(mention, _all_of(prog.Builder.before(mention.user), held, ends))
        return filler

    def _replace(self, mention: Mention, new: SSAValue) -> None:
        builder, old = prog.Builder.before(mention.user), mention.place
        if not isinstance(old.type, prog.RefType):
            new = builder.convert(builder.load(new), prog.element_of(old.type))
        _swap(mention, new)
        editing.erase_dead(self.statement)

    # The loops

    def _directions(self, scratch: prog.Builder) -> list[bool] | None:
        """For each axis, whether it runs forwards. None if some element would be read too late either way."""
        target = self.assignment.place
        calls = [
            op
            for op in expression_ops(self.assignment.value)
            if isinstance(op, prog.CallOp) and _is_array(op.results[0])
        ]
        if any(is_reached_by_callee(target, call, self.callees) for call in calls):
            return None
        pending = [_lead(target, each.place, scratch) for each in self.arrays if may_overlap(each.place, target)]
        leads = [each for each in pending if each is not None]
        if len(leads) < len(pending) or (self.is_parallel and any(map(any, leads))):
            return None
        forwards = []
        for axis in reversed(range(prog.rank_of(prog.content_of(target)))):
            signs = {each[axis] > 0 for each in leads if each[axis]}
            if len(signs) > 1:
                return None
            forwards.append(signs != {False})
            leads = [each for each in leads if not each[axis]]
        return forwards[::-1]

    def _nest(self, scratch: prog.Builder, forwards: list[bool]) -> prog.LoopOp:
        axes = axes_of(self.assignment.place, scratch)
        names = self.names or [f"claw_{'ijklmn'[index % 6]}{index // 6 or ''}" for index in range(len(axes))]
        counters: list[SSAValue] = []
        for name in names:
            found = variables.counter_named(name, self.statement)
            counters.append(
                variables.declare(self.statement, name, prog.content_of(found)) if found in counters else found
            )
        indices = [linear_form(scratch.load(counter)) for counter in counters]
        builder, loops = prog.Builder.before(self.statement), []
        with ExitStack() as stack:
            for counter, axis, is_forwards in reversed(list(zip(counters, axes, forwards, strict=True))):
                ends = axis if is_forwards else _reversed(scratch, axis)
                kind = prog.content_of(counter)
                bounds = lambda ends=ends, kind=kind: [build_linear(builder, each, kind) for each in ends]  # noqa: E731
                loops.append(stack.enter_context(builder.loop(counter, bounds)))
            builder.move(self.statement)
        mentions = [*self.arrays, Mention(self.assignment, 1, self.assignment.place)]
        positions = [
            [_index(scratch, *triple) for triple in zip(indices, axes, axes_of(each.place, scratch), strict=True)]
            for each in mentions
        ]
        for mention, position in zip(mentions, positions, strict=True):
            _swap(mention, subscripted(prog.Builder.before(mention.user), mention.place, position))
        editing.erase_dead(self.statement)
        _make_scalar(self.assignment.value)
        return loops[0]


def _stored(kind: Attribute) -> Attribute:
    return prog.logical(4) if kind == i1 else kind


def _all_of(builder: prog.Builder, box: SSAValue, ends: Sequence[tuple[Linear, Linear]]) -> SSAValue:
    ranges = [prog.Range(*(build_linear(builder, each) for each in pair)) for pair in ends]
    return builder.value(prog.SectionOp(builder.target(box), ranges))


def _parts(place: SSAValue) -> Iterator[Operation]:
    while isinstance(op := place.owner, prog.PartOp):
        yield op
        place = op.base


def _swap(mention: Mention, new: SSAValue) -> None:
    old = mention.place.owner
    mention.user.operands[mention.operand] = new
    span = prog.place_in_text(old) if isinstance(old, Operation) and not isinstance(old, prog.Declaration) else None
    if span is not None and isinstance(new.owner, Operation):
        prog.set_span(new.owner, span, key="replaces")


def _make_scalar(value: SSAValue) -> None:
    op = value.owner
    if isinstance(value.type, prog.ArrayType) and isinstance(op, prog.Op):
        for operand in op.operands:
            _make_scalar(operand)
        op.remove_flags(*["elemental"] * isinstance(op, prog.CallOp))
        Rewriter.replace_value_with_new_type(value, value.type.element)


def _shapes_differ(builder: prog.Builder, box: SSAValue, model: SSAValue) -> SSAValue:
    arrays, differs = (builder.target(builder.copy(box)), builder.copy(model)), None
    for dimension in range(prog.rank_of(prog.content_of(model))):
        test = builder.apply("ne", *(builder.inquire(prog.Inquiry.EXTENT, each, dimension) for each in arrays))
        differs = test if differs is None else builder.apply("or", differs, test)
    assert differs is not None
    return differs


def _reversed(scratch: prog.Builder, axis: Axis) -> Axis:
    last = axis.first + scaled(scratch, "mul", axis.trips(scratch) - ONE, axis.step)
    return Axis(last, axis.first, axis.step * -1)


def _index(scratch: prog.Builder, counter: Linear, ours: Axis, theirs: Axis) -> Linear:
    """The subscript of another array's element, when that of the left side is `counter`."""
    passed = counter - ours.first
    if ours.step != theirs.step:
        passed = scaled(scratch, "mul", scaled(scratch, "div", passed, ours.step), theirs.step)
    return passed + theirs.first


def _lead(target: SSAValue, read: SSAValue, scratch: prog.Builder) -> list[int] | None:
    """How far ahead of the element that is written each axis reads the same array. None if there is no such rule."""
    carriers = [carrier_of(each) or each for each in (target, read)]
    bases = [each.owner.base if isinstance(each.owner, prog.SectionOp) else each for each in carriers]
    rank = prog.rank_of(prog.content_of(bases[0]))
    forms = [
        [isinstance(each, prog.Range) for each in carrier.owner.subscripts]
        if isinstance(carrier.owner, prog.SectionOp)
        else [True] * rank
        for carrier in carriers
    ]
    if structure_of(bases[0]) != structure_of(bases[1]) or forms[0] != forms[1]:
        return None
    leads = []
    for ours, theirs in zip(axes_of(target, scratch), axes_of(read, scratch), strict=True):
        gap, step = numeric(theirs.first - ours.first).number, numeric(ours.step).number
        if gap is None or numeric(ours.step - theirs.step).number != 0 or (gap and step is None):
            return None
        leads.append(gap * (step or 0))
    return leads
