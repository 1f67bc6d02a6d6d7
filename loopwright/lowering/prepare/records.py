"""Gives each field of a local record a variable of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog

_NUMBERS = (IntegerType, AnyFloat, ComplexType, prog.LogicalType)
_MOST_COPIED = 32
"""Numbers in a record that is copied whole."""

Step = prog.FieldOp | tuple[int, ...]
"""A field, or the subscripts of an element."""


@dataclass(frozen=True)
class SplitRecordsPass(ModulePass):
    """Splits the records of numbers that a loop uses, unless they are passed on. Their fields can then fill lanes.

    for i { d = p(i); s = d%x * d%y }  ->  for i { x = p(i)%x; y = p(i)%y; s = x * y }
    """

    name = "split-records"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).level < 2 or not any(isinstance(each, prog.RecordOp) for each in op.body.ops):
            return
        records = _Records(op)
        variables = [each for each in prog.walk(op) if isinstance(each, prog.VariableOp) and records.can_split(each)]
        for variable in variables:
            records.copy_by_fields(variable.place)
        for variable in variables:
            _replace_by_fields(variable)


def _in_loop(op: Operation) -> bool:
    return any(isinstance(each, prog.LoopOp) for each in (op, *prog.ancestors(op)))


def _is_record(place: SSAValue) -> bool:
    return isinstance(prog.content_of(place), prog.RecordType)


def _users(place: SSAValue) -> list[Operation]:
    return [use.operation for use in place.uses]


def _gives_its_address(field: SSAValue) -> bool:
    """Programs do hand over one field for all that follow it, as to MPI. The runtime takes only what it is given."""
    return any(
        (isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.ADDRESS)
        or (isinstance(op, prog.CallOp) and not op.symbol.data.startswith("lw_"))
        or (isinstance(op, prog.PartOp) and _gives_its_address(op.place))
        for op in _users(field)
    )


class _Records:
    def __init__(self, module: ModuleOp) -> None:
        self.fields = {op.kind: op.fields for op in module.body.ops if isinstance(op, prog.RecordOp)}
        self.constants = {
            op.symbol: op.initial.data
            for op in module.body.ops
            if isinstance(op, prog.GlobalOp) and op.has("constant") and op.initial is not None
        }

    def can_split(self, variable: prog.VariableOp) -> bool:
        place = variable.place
        if variable.storage.data != prog.Storage.LOCAL or not _is_record(place):
            return False
        is_own = not has_flag(place, "target", "may_overlap", "volatile", "live_out")
        is_wanted = any(map(_in_loop, _users(place)))
        return is_own and is_wanted and self._is_plain(variable.content) and self._is_used_by_fields(place)

    def _is_plain(self, kind: Attribute) -> bool:
        """Whether it holds nothing but numbers, and is no union."""
        if not isinstance(kind, prog.RecordType):
            return isinstance(prog.element_of(kind), _NUMBERS) and bool(prog.size_of(kind))
        fields = self.fields.get(kind, [])
        is_union = any(a.offset.data + (prog.size_of(a.content) or 0) > b.offset.data for a, b in pairwise(fields))
        return bool(fields) and not is_union and all(self._is_plain(each.content) for each in fields)

    def _is_used_by_fields(self, place: SSAValue) -> bool:
        return all(self._can_follow(op, place) for op in _users(place))

    def _can_follow(self, user: Operation, place: SSAValue) -> bool:
        match user:
            case prog.NameOp() | prog.ComponentOp() if _is_record(user.place):
                return self._is_used_by_fields(user.place)
            case prog.ComponentOp():
                return not user.subscripts and not _gives_its_address(user.place)
            case prog.LoopOp():
                return user.sharings.get(place) is prog.Sharing.PRIVATE
            case prog.LoadOp():
                return self._is_small(place) and all(isinstance(op, prog.StoreOp) for op in _users(user.result))
            case prog.StoreOp():
                return self._is_small(place) and isinstance(user.value.owner, prog.LoadOp | prog.ConstantOp)
        return False

    def _is_small(self, place: SSAValue) -> bool:
        numbers = self._numbers_in(prog.content_of(place))
        return all(count < _MOST_COPIED for count, _ in enumerate(numbers))

    def _numbers_in(self, kind: Attribute, start: int = 0) -> Iterator[tuple[tuple[Step, ...], int, Attribute]]:
        """The way to each, its offset in bytes, and its type."""
        for field in self.fields[kind] if isinstance(kind, prog.RecordType) else ():
            content, offset = field.content, start + field.offset.data
            if isinstance(content, prog.RecordType):
                yield from (((field, *steps), *rest) for steps, *rest in self._numbers_in(content, offset))  # type: ignore[misc]
            elif isinstance(content, prog.ArrayType):
                ranges = (range(lower, upper + 1) for lower, upper in reversed(_bounds_of(field, content)))
                size = prog.size_of(content.element) or 0
                for index, subscripts in enumerate(product(*ranges)):
                    yield (field, subscripts[::-1]), offset + index * size, content.element
            else:
                yield (field,), offset, content

    def copy_by_fields(self, place: SSAValue) -> None:
        for op in _users(place):
            if isinstance(op, prog.NameOp | prog.ComponentOp) and _is_record(op.place):
                self.copy_by_fields(op.place)
            elif isinstance(op, prog.LoadOp | prog.StoreOp) and op.parent is not None:
                for store in _users(op.result) if isinstance(op, prog.LoadOp) else [op]:
                    assert isinstance(store, prog.StoreOp)
                    self._expand(store)

    def _expand(self, store: prog.StoreOp) -> None:
        source = store.value.owner
        assert isinstance(source, prog.LoadOp | prog.ConstantOp)
        reader, writer, content = prog.Builder.before(source), prog.Builder.before(store), self._bytes_of(source)
        for steps, offset, kind in self._numbers_in(store.value.type):
            if content is None:
                value = reader.load(_follow(reader, source.operands[0], steps))
            else:
                value = writer.decoded(content[offset:], kind)
            writer.store(value, _follow(writer, store.place, steps))
        prog.erase(store)
        if source.result.first_use is None:
            origins = [each.owner for each in source.operands]
            prog.erase(source)
            for each in origins:
                if content is not None and isinstance(each, prog.VariableOp) and each.place.first_use is None:
                    prog.erase(each)

    def _bytes_of(self, source: prog.LoadOp | prog.ConstantOp) -> bytes | None:
        if isinstance(source, prog.ConstantOp):
            return source.content
        variable = source.place.owner
        if isinstance(variable, prog.VariableOp) and variable.symbol is not None and variable.offset is None:
            return self.constants.get(variable.symbol)
        return None


def _bounds_of(field: prog.FieldOp | prog.ComponentOp, array: prog.ArrayType) -> list[tuple[int, int]]:
    lowers = field.numbers_of("lowers") or (1,) * array.rank
    return [(lower, lower + (extent or 0) - 1) for lower, extent in zip(lowers, array.shape, strict=True)]


def _follow(builder: prog.Builder, place: SSAValue, steps: tuple[Step, ...]) -> SSAValue:
    for step in steps:
        if isinstance(step, tuple):
            place = builder.element(place, *step)
        else:
            name, lowers = step.spelling.data, step.numbers_of("lowers")
            place = builder.value(prog.ComponentOp(place, name, step.offset.data, step.content, lowers))
    return place


def _outside_expressions(op: Operation) -> Operation:
    """The statement or construct in whose expressions a variable is declared; else the declaration itself."""
    parent = op.parent_op()
    assert parent is not None and op.parent is not None
    is_inside = isinstance(parent, prog.StatementOp) or isinstance(op.parent.last_op, prog.YieldOp)
    return _outside_expressions(parent) if is_inside else op


def _replace_by_fields(variable: prog.VariableOp) -> None:
    builder, fields = prog.Builder.before(_outside_expressions(variable)), dict[int, SSAValue]()

    def declared(op: prog.ComponentOp) -> SSAValue:
        content = prog.content_of(op.place)
        ends = [end for pair in _bounds_of(op, content) for end in pair] if isinstance(content, prog.ArrayType) else []
        return builder.variable(f"{variable.spelling.data}%{op.field.data}", content, (lambda: ends) if ends else None)

    def replace(place: SSAValue, start: int) -> None:
        for op in [each for each in _users(place) if isinstance(each, prog.NameOp | prog.ComponentOp)]:
            offset = start + (op.offset.data if isinstance(op, prog.ComponentOp) else 0)
            if isinstance(op, prog.NameOp) or _is_record(op.place):
                replace(op.place, offset)
                prog.erase(op)
                continue
            if offset not in fields:
                fields[offset] = declared(op)
            prog.replace_op(op, fields[offset])

    replace(variable.place, 0)
    for loop in _users(variable.place):
        assert isinstance(loop, prog.LoopOp)
        others = {each: way for each, way in loop.sharings.items() if each is not variable.place}
        loop.share(others | dict.fromkeys(fields.values(), prog.Sharing.PRIVATE))
    prog.erase(variable)
