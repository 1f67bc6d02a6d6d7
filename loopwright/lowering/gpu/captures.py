"""What a kernel takes from outside: numbers, arrays, and the variables that each thread has for itself.

The way to an array through components and descriptors is followed on the host, so the device only sees plain memory.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, may_overlap, path_of, root_of
from loopwright.dialects import prog
from loopwright.lowering.gpu.drafts import Draft
from loopwright.lowering.gpu.obstacles import BYTE_MOVES, Obstacle
from loopwright.lowering.gpu.uses import DIVISIONS, final_uses, has_no_size, is_inside, is_place, name_of

_NUMBERS = (IntegerType, AnyFloat, ComplexType, prog.LogicalType)
_EXPRESSIONS = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.InquireOp, prog.NameOp, prog.ComponentOp)


class Kind(Enum):
    ANSWER = auto()
    """The result of a question about a place."""
    NUMBER = auto()
    """A scalar that is only read."""
    SCALAR = auto()
    ARRAY = auto()


@dataclass(eq=False)
class Capture:
    value: SSAValue
    """One of the equal places or answers."""
    uses: list[tuple[Operation, int]] = field(default_factory=list)
    """Each op, with the number of its operand."""
    is_written: bool = False

    @property
    def kind(self) -> Kind:
        content = prog.content_of(self.value)
        if not isinstance(self.value.type, prog.RefType):
            return Kind.ANSWER
        if isinstance(content, prog.ArrayType):
            return Kind.ARRAY
        may_be_asked = has_flag(self.value, "optional") and any(isinstance(op, prog.CallOp) for op in self.users)
        return (
            Kind.NUMBER if isinstance(content, _NUMBERS) and not self.is_written and not may_be_asked else Kind.SCALAR
        )

    @property
    def users(self) -> list[Operation]:
        return [op for op, _ in self.uses]

    @property
    def elements(self) -> list[prog.ElementOp] | None:
        """None if it is also used in other ways."""
        elements = [op for op in self.users if isinstance(op, prog.ElementOp)]
        is_passed_on = any(isinstance(use.operation, prog.CallOp) for op in elements for use in op.place.uses)
        return elements if len(elements) == len(self.uses) and not is_passed_on else None

    def replace_by(self, place: SSAValue) -> None:
        """For an answer, the place holds it."""
        for op, index in self.uses:
            op.operands[index] = prog.Builder.before(op).load(place) if self.kind is Kind.ANSWER else place


class Captures:
    def __init__(self, draft: Draft) -> None:
        self.root = draft.block
        self.dummies = draft.dummies
        self.written = [part for op in prog.walk(self.root) for part in self._places_written_by(op)]
        self._found: dict[Hashable, Capture] = {}
        self._on_host: set[Operation] = set()
        views = (op for op in prog.walk(self.root) if isinstance(op, prog.ViewOp))
        self._on_host.update(view for view in views if all(map(self._is_fixed, view.operands)))
        for op in list(prog.walk(self.root)):
            self._visit(op)
        self.listed = list(self._found.values())
        self._check()

    def may_change(self, place: SSAValue) -> bool:
        """The loop is parallel, so only under its own name can a scalar that all threads read be written."""
        root = root_of(place)
        is_box = isinstance(prog.content_of(place), prog.BoxType)
        return not is_box and any(root_of(each) is root and may_overlap(each, place) for each in self.written)

    def _places_written_by(self, op: Operation) -> list[SSAValue]:
        match op:
            case prog.StoreOp():
                return [op.place]
            case prog.LoopOp():
                return [op.counter]
            case prog.CallOp() if op.symbol.data in self.dummies:
                pairs = zip(op.arguments, self.dummies[op.symbol.data], strict=True)
                return [actual for actual, dummy in pairs if is_place(actual) and self._is_written(dummy.place)]
            case prog.CallOp() if op.symbol.data in BYTE_MOVES:
                return [each for each in op.values[:1] if is_place(each)]
            case prog.InquireOp() if op.what.data == prog.Inquiry.ADDRESS:
                return [op.base]
            case prog.PointOp():
                return list(op.named.values())
        return []

    def _is_written(self, place: SSAValue) -> bool:
        return any(
            part in self._places_written_by(op)
            for op, part in final_uses(place, self.dummies)
            if not isinstance(op, prog.CallOp) or op.symbol.data not in self.dummies
        )

    def _is_fixed(self, value: SSAValue) -> bool:
        """Whether an expression is the same for all threads, and safe to compute before the launch."""
        for op in expression_ops(value):
            names = [each for each in op.operands if isinstance(each.owner, prog.Declaration)]
            if not isinstance(op, _EXPRESSIONS) or any(is_inside(each, self.root) for each in names):
                return False
            if any(has_flag(each, "optional") for each in names):
                return False
            if isinstance(op, prog.LoadOp) and self.may_change(op.place):
                return False
            if (
                isinstance(op, prog.ApplyOp)
                and op.function.data in DIVISIONS
                and not prog.integer_value(op.operands[1])
            ):
                return False
        return True

    def _is_from_host(self, value: SSAValue) -> bool:
        return is_place(value) and (value.owner in self._on_host or not is_inside(value, self.root))

    def _visit(self, op: Operation) -> None:
        if op in self._on_host or self._only_serves_the_host(op):
            return
        for index, place in enumerate(op.operands):
            if not self._is_from_host(place):
                continue
            if isinstance(op, prog.PartOp) and self._is_followed_on_host(op):
                self._on_host.add(op)
            elif isinstance(op, prog.InquireOp) and op.what.data not in (prog.Inquiry.ADDRESS, prog.Inquiry.TYPE):
                self._capture(op.result).uses += [(use.operation, use.index) for use in op.result.uses]
            elif not isinstance(op, prog.LoopOp) or index == 0:
                capture = self._capture(place)
                capture.uses.append((op, index))
                capture.is_written = capture.is_written or self._is_written_through(op, place)

    def _only_serves_the_host(self, op: Operation) -> bool:
        """Whether it is a part of the address or bounds of views that the host makes."""
        if not isinstance(op, _EXPRESSIONS) or not self._on_host:
            return False
        users = [use.operation for use in op.results[0].uses]
        return all(
            (isinstance(user, prog.ViewOp) and user in self._on_host) or self._only_serves_the_host(user)
            for user in users
        )

    def _capture(self, value: SSAValue) -> Capture:
        return self._found.setdefault(structure_of(value), Capture(value))

    def _is_written_through(self, op: Operation, place: SSAValue) -> bool:
        named = op.parent_op() if isinstance(op, prog.YieldOp) else op
        if isinstance(named, prog.PartOp | prog.AssociateOp | prog.ConditionalOp):
            return self._is_written(named.results[0])
        return place in self._places_written_by(op)

    def _is_followed_on_host(self, op: prog.PartOp) -> bool:
        if isinstance(op, prog.ElementOp):
            return _leads_to_a_descriptor(op.place) and all(map(self._is_fixed, op.subscripts))
        if isinstance(op, prog.ComponentOp):
            return not prog.rank_of(prog.content_of(op.base))
        return isinstance(op, prog.NameOp | prog.CastOp | prog.DerefOp)

    def _check(self) -> None:
        for capture in self.listed:
            if capture.kind in (Kind.SCALAR, Kind.ARRAY, Kind.NUMBER):
                self._check_place(capture)
        for op in prog.walk(self.root):
            if isinstance(op, prog.DerefOp) and op not in self._on_host and not _is_local(op.base, self.root):
                raise Obstacle(f"its threads would each follow their own way to `{name_of(op.place)}`")
            if isinstance(op, prog.LoadOp) and op.result.type == prog.ADDRESS and not self._only_serves_the_host(op):
                if not _is_local(op.place, self.root):
                    raise Obstacle(f"it follows or copies the pointer `{name_of(op.place)}`")
            if isinstance(op, prog.PointOp) and not _is_local(op.box, self.root):
                raise Obstacle(f"it sets the pointer `{name_of(op.box)}`")

    def _check_place(self, capture: Capture) -> None:
        place, name = capture.value, name_of(capture.value)
        element = prog.element_of(prog.content_of(place))
        if has_flag(root_of(place), "volatile", "thread_local"):
            raise Obstacle(f"`{name}` is volatile or belongs to a thread")
        if prog.size_of(element) is None or isinstance(prog.content_of(place), prog.AssumedRankType | prog.BoxType):
            raise Obstacle(f"the type or length of `{name}` is known only at run time")
        if capture.kind is Kind.ARRAY and has_no_size(place) and capture.elements is None:
            raise Obstacle(f"the size of `{name}` is not known, and it is passed on")
        for other in self.listed if capture.kind is Kind.SCALAR else ():
            if other is not capture and other.kind is not Kind.ANSWER and (capture.is_written or other.is_written):
                is_apart = any(isinstance(step, prog.DerefOp) for step in path_of(other.value).steps)
                if root_of(other.value) is root_of(place) and may_overlap(other.value, place) and not is_apart:
                    raise Obstacle(f"it uses `{name}` both whole and in parts")


def _is_local(place: SSAValue, root: Operation) -> bool:
    """Whether it is a thread's own variable, all of whose addresses are then the device's."""
    op = place.owner
    return isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.LOCAL and root.is_ancestor(op)


def _leads_to_a_descriptor(place: SSAValue) -> bool:
    return isinstance(prog.content_of(place), prog.BoxType) or any(
        isinstance(use.operation, prog.PartOp) and _leads_to_a_descriptor(use.operation.place) for use in place.uses
    )
