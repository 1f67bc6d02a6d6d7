"""Prints the ops of one statement, bounds or test. A value gets a temporary only where C needs one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from xdsl.dialects.builtin import IntegerType, VectorType, i1, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.support.diagnostics import NotCovered
from loopwright.targets.cxx import arithmetic
from loopwright.targets.cxx.code import (
    Binds,
    Code,
    Lines,
    binary,
    binding_of,
    call,
    cast,
    choice,
    integer,
    minus,
    plus,
    string,
)
from loopwright.targets.cxx.copying import Copier
from loopwright.targets.cxx.names import Names, Types, declarable, declaration
from loopwright.targets.cxx.places import ArrayText, address_at, address_of, at_offset, pointer_to

_LONGEST_REPEATED = 48
_READERS = (prog.LoadOp, prog.LoadLanesOp, prog.ConditionalOp, prog.CallOp, prog.DerefOp, prog.InquireOp)
_UPDATES = ("add", "sub", "mul", "div", "and", "or", "xor")


class ExpressionPrinter:
    def __init__(self, names: Names, types: Types, copier: Copier, lines: Lines) -> None:
        self.names, self.types, self.copier, self.lines = names, types, copier, lines
        self.known: dict[SSAValue, Code] = {}
        """Scalar variables, and the values that are in temporaries."""
        self.arrays: dict[SSAValue, ArrayText] = {}
        self._kept: set[SSAValue] = set()
        self._may_add_lines = True

    def statement(self, op: Operation) -> None:
        """Prints an op that is not an expression."""
        raise NotImplementedError

    def vector(self, op: Operation) -> Code:
        raise NotImplementedError

    def type_of(self, kind: Attribute, user: Operation) -> str:
        return self.types.name(kind, user)

    # Blocks of expressions

    def run(self, block: Block) -> Sequence[SSAValue]:
        """Prints what a block does, and gives what it yields."""
        ops = list(block.ops)
        effects = [index for index, op in enumerate(ops) if has_effect(op)]
        last_uses = _last_uses(ops) if effects else {}
        for index, op in enumerate(ops):
            if isinstance(op, prog.YieldOp):
                return op.operands
            if not has_effect(op):
                continue
            # What was read before this op and is used after it must not be read again.
            for reader in ops[:index] if not isinstance(op, prog.Declaration) else ():
                if isinstance(reader, _READERS) and last_uses.get(reader, 0) > index and _may_change(op, reader):
                    if not isinstance(reader.results[0].type, prog.RefType):
                        self.keep(reader.results[0])
            self._effect(op)
        return ()

    def _effect(self, op: Operation) -> None:
        if isinstance(op, prog.StoreOp):
            self.lines.add(f"{self.assignment(op)};")
        elif isinstance(op, prog.CallOp) and (op.result is None or op.result.first_use is None):
            self.lines.add(f"{self.call(op).text};")
        elif isinstance(op, prog.CallOp | prog.ConditionalOp):
            self.keep(op.results[0])
        elif isinstance(op, prog.PrefetchOp):
            self.lines.add(f"{call('__builtin_prefetch', self.address(op.place)).text};")
        else:
            self.statement(op)

    def assignment(self, store: prog.StoreOp) -> str:
        place, change = self.code(store.place).at(Binds.UNARY), store.value.owner
        if isinstance(change, prog.ApplyOp) and change.function.data in _UPDATES and self._is_update(change, store):
            amount = self.code(change.operands[1])
            return f"{place} {arithmetic.OPERATORS[change.function.data]}= {self.plain(amount).at(Binds.CHOICE)}"
        return f"{place} = {self.stored(store, f'__typeof__({place})').at(Binds.CHOICE)}"

    def stored(self, store: prog.StoreOp, type_name: str) -> Code:
        value = self.code(store.value)
        return cast(type_name, value) if store.value.type == prog.ADDRESS else self.plain(value)

    @staticmethod
    def plain(code: Code) -> Code:
        return arithmetic.without_suffix(code)

    def _is_update(self, change: prog.ApplyOp, store: prog.StoreOp) -> bool:
        old = change.operands[0].owner
        is_fresh = change.result not in self.known and change.operands[0] not in self.known
        is_plain = not change.has("wraps") and prog.lane_of(change.result.type) != i1 and change.result.has_one_use()
        return isinstance(old, prog.LoadOp) and old.place is store.place and is_fresh and is_plain

    def keep(self, value: SSAValue, code: Code | None = None) -> Code:
        """Computes a value into a temporary. Give its code if that is at hand, since printing may add lines."""
        code = code or self.code(value)
        if value in self._kept or not self._may_add_lines:
            return code
        assert isinstance(value.owner, Operation)
        return self.remember(value, self.temporary(self.type_of(value.type, value.owner), code))

    def remember(self, value: SSAValue, variable: Code) -> Code:
        self.known[value] = variable
        self._kept.add(value)
        return variable

    def temporary(self, type_name: str, code: Code, wanted: str = "value") -> Code:
        name = self.names.fresh(wanted)
        if type_name.endswith("*"):
            self.lines.add(f"{type_name}const {name} = {cast(type_name, code).text};")
        else:
            self.lines.add(f"const {type_name} {name} = {self.plain(code).at(Binds.CHOICE)};")
        return Code(name)

    def repeatable(self, value: SSAValue) -> Code:
        code = self.code(value)
        return code if len(code.text) <= _LONGEST_REPEATED and "?" not in code.text else self.keep(value, code)

    @contextmanager
    def in_one_expression(self) -> Iterator[None]:
        outer, self._may_add_lines = self._may_add_lines, False
        try:
            yield
        finally:
            self._may_add_lines = outer

    def copied(self, op: Operation) -> str | None:
        if "span" not in op.attributes:
            return None
        with self.in_one_expression():
            return self.copier.copied(op, self._filling, self._kept)

    def _filling(self, value: SSAValue) -> Code:
        """For a hole, which shows whether it can be copied by itself."""
        return self.plain(self.code(value)) if value.type != i64 else self.code(value)

    # Values and places

    def code(self, value: SSAValue) -> Code:
        """A value, or a place that is not an array as an lvalue."""
        if value in self.known:
            return self.known[value]
        op = value.owner
        assert isinstance(op, Operation)
        if not isinstance(op, prog.Declaration) and (text := self.copied(op)) is not None:
            return Code(text, binding_of(cxx.text_of(op, "operator")))
        code = self._printed(op)
        is_shared = value.has_more_than_one_use() and not isinstance(value.type, prog.RefType)
        if is_shared and self._may_add_lines and (len(code.text) > _LONGEST_REPEATED or isinstance(op, prog.CallOp)):
            return self.keep(value, code)
        return code

    def _printed(self, op: Operation) -> Code:
        if any(isinstance(each.type, VectorType) for each in (*op.results, *op.operands)):
            if not isinstance(op, prog.LoadOp | prog.ConditionalOp):
                return self.vector(op)
        match op:
            case prog.ConstantOp():
                return self._constant(op)
            case prog.LoadOp():
                accessor = cxx.text_of(op.place.owner, "host_value") if isinstance(op.place.owner, Operation) else None
                return Code(accessor) if accessor else self.code(op.place)
            case prog.ApplyOp():
                return self._applied(op)
            case prog.ElementOp():
                return self.array(op.base).at([self.index(each) for each in op.subscripts])
            case prog.NameOp():
                return self.code(op.base)
            case prog.ComponentOp():
                return self._component(op)
            case prog.ViewOp():
                return at_offset(self.code(op.address), integer(0), self.type_of(prog.content_of(op.place), op))
            case prog.CastOp():
                return at_offset(self.address(op.base), integer(0), self.type_of(prog.content_of(op.place), op))
            case prog.ConditionalOp():
                return self._conditional(op)
            case prog.InquireOp():
                return self.inquiry(op)
            case prog.CallOp():
                return self.call(op)
            case prog.UnknownOp() if op.text is not None:
                return Code(prog.plain_text(op.text.data).format(*(self.code(each).text for each in op.operands)))
        return self.other(op)

    def other(self, op: Operation) -> Code:
        raise NotCovered(prog.position_of(op), f"`{op.name}` in C")

    def _constant(self, op: prog.ConstantOp) -> Code:
        if op.number is not None:
            return arithmetic.constant(op.number, op.result.type)
        assert op.content is not None
        return string(op.content)

    def index(self, value: SSAValue) -> Code:
        """An integer, where its type does not matter."""
        while value not in self.known and (narrow := _widened_from(value)) is not None:
            value = narrow
        return self.plain(self.code(value))

    def _applied(self, op: prog.ApplyOp) -> Code:
        function = op.function.data
        if function == "convert" and op.operands[0] not in self.known:
            narrow = _widened_from(op.operands[0])
            if narrow is not None and narrow.type == op.result.type:
                return self.code(narrow)
        is_signed_test = function in prog.COMPARISONS and op.operands[0].type == i64
        if is_signed_test and not any(prog.is_unsigned((_widened_from(each) or each).type) for each in op.operands):
            operands = [self.index(each) for each in op.operands]
        else:
            show = self.repeatable if function in arithmetic.REPEATS_OPERANDS else self.code
            operands = [show(each) for each in op.operands]
        if op.operands[-1].type == prog.ADDRESS and function in ("select", *prog.COMPARISONS):
            operands[-2:] = [cast("char *", each) for each in operands[-2:]]
        if function == "select" and op.operands[0].type == i1 and [each.text for each in operands[1:]] == ["1", "0"]:
            return Code(operands[0].at(Binds.PRIMARY))
        try:
            return arithmetic.applied(op, operands, partial(self.type_of, user=op))
        except KeyError:
            return self.other(op)

    def _conditional(self, op: prog.ConditionalOp) -> Code:
        test, arms = self.code(op.condition), []
        for region in op.regions:
            known, kept = dict(self.known), set(self._kept)
            with self.lines.aside() as before:
                (value,) = self.run(region.block)
                code = self.code(value)
            arms.append((before, cast("void *", code) if value.type == prog.ADDRESS else code))
            self.known, self._kept = known, kept
        (first_lines, then), (second_lines, otherwise) = arms
        if not first_lines and not second_lines:
            if op.result.type == i1 and otherwise.text == "0":
                return binary(test, "&&", then)
            return (
                binary(test, "||", otherwise)
                if op.result.type == i1 and then.text == "1"
                else choice(test, then, otherwise)
            )
        name = self.names.fresh("chosen")
        self.lines.add(f"{declaration(self.type_of(op.result.type, op), name)};")
        for opening, (before, code) in zip((f"if ({test.text})", "else"), arms, strict=True):
            with self.lines.braces(opening):
                self.lines.extend(before)
                self.lines.add(f"{name} = {code.text};")
        return self.remember(op.result, Code(name))

    def call(self, op: prog.CallOp) -> Code:
        """A nest calls only the C library, whose headers may not have been included."""
        if op.has("indirect") or not op.has("bind_c"):
            return self.other(op)
        arguments = [self.address(a) if isinstance(a.type, prog.RefType) else self.code(a) for a in op.arguments]
        return call(f"__builtin_{op.symbol.data}", *arguments)

    def _component(self, op: prog.ComponentOp) -> Code:
        name = prog.plain_text(op.field.data)
        if name and self._is_typed(op.base):
            return Code(f"{self.code(op.base).at(Binds.PRIMARY)}.{name}")
        return at_offset(self.address(op.base), integer(op.offset.data), self.type_of(prog.content_of(op.place), op))

    def _is_typed(self, place: SSAValue) -> bool:
        """Whether its text has the user's own type, with the names of its members."""
        op = place.owner
        if isinstance(op, prog.ComponentOp) and not op.field.data:
            return False
        if isinstance(op, prog.PartOp):
            return self._is_typed(op.base)
        host = cxx.text_of(op, "host") if isinstance(op, Operation) else None
        return "(char *)" not in host if host else self.types.is_nameable(prog.element_of(prog.content_of(place)))

    def address(self, place: SSAValue) -> Code:
        if isinstance(place.owner, prog.ConstantOp):
            return self.code(place)
        if isinstance(prog.content_of(place), prog.ArrayType):
            return self.array(place).address
        if isinstance(op := place.owner, prog.ElementOp) and "span" not in op.attributes:
            # A container may check its subscripts, and this element need not exist.
            array = self.array(op.base)
            return address_of(replace(array, base=array.address).at([self.index(each) for each in op.subscripts]))
        return address_of(self.code(place))

    # Arrays

    def array(self, place: SSAValue) -> ArrayText:
        if place in self.arrays:
            return self.arrays[place]
        op, kind = place.owner, prog.content_of(place)
        assert isinstance(op, Operation) and isinstance(kind, prog.ArrayType)
        if isinstance(op, prog.NameOp):
            return self.array(op.base)
        if isinstance(op, prog.ViewOp):
            bounds = [
                self.index(each) if prog.integer_value(each) is not None else self.code(each) for each in op.bounds
            ]
            return self.shaped(cast(pointer_to(self.type_of(kind.element, op)), self.code(op.address)), place, bounds)
        if isinstance(op, prog.ComponentOp) and not prog.rank_of(prog.content_of(op.base)):
            lowers = op.numbers_of("lowers") or [1] * kind.rank
            pairs = zip(lowers, kind.shape, strict=True)
            bounds = [integer(bound) for lower, extent in pairs for bound in (lower, lower + (extent or 0) - 1)]
            if op.field.data and self._is_typed(op.base):
                return self.shaped(self._component(op), place, bounds, is_nested=True)
            first = address_at(self.address(op.base), integer(op.offset.data), self.type_of(kind.element, op))
            return self.shaped(first, place, bounds)
        return self.other_array(op)

    def other_array(self, op: Operation) -> ArrayText:
        raise NotCovered(prog.position_of(op), f"`{op.name}` in C")

    def shaped(self, base: Code, place: SSAValue, bounds: Sequence[Code], is_nested: bool = False) -> ArrayText:
        """A contiguous array with these lower and upper bounds in turn."""
        element, lowers = prog.element_of(prog.content_of(place)), bounds[::2]
        extents: list[Code | None] = [_extent(*each) for each in zip(lowers, bounds[1::2], strict=False)]
        extents += [None] * (len(lowers) - len(extents))
        assert isinstance(place.owner, Operation)
        name = "" if is_nested else self.type_of(element, place.owner)
        return ArrayText(base, name, prog.size_of(element) or 0, lowers, extents, is_nested)

    def inquiry(self, op: prog.InquireOp) -> Code:
        what, dimension = op.what.data, 0 if op.dimension is None else op.dimension.data
        if what == prog.Inquiry.ADDRESS:
            return self.address(op.base)
        if what == prog.Inquiry.ELEMENT_SIZE:
            return arithmetic.constant(prog.size_of(prog.element_of(prog.content_of(op.base))) or 0, i64)
        if what not in ("lower", "upper", "extent", "stride", "contiguous"):
            return self.other(op)
        array = self.array(op.base)
        if what == "contiguous":
            return integer(array.byte_strides is None)
        lower, extent = array.lowers[dimension], array.extents[dimension] or integer(0)
        upper = minus(plus(extent, lower), integer(1))
        answer = {"lower": lower, "upper": upper, "extent": extent, "stride": array.stride(dimension)}[what]
        return answer if answer.number is None else arithmetic.constant(answer.number, i64)

    def declared_type(self, variable: prog.VariableOp) -> str:
        if variable.type_spelling is not None:
            return declarable(prog.plain_text(variable.type_spelling.data))
        return self.type_of(prog.element_of(variable.content), variable)


def _extent(lower: Code, upper: Code) -> Code:
    if lower.number == 0 and upper.binds == Binds.SUM and upper.text.endswith(" - 1"):
        return Code(upper.text.removesuffix(" - 1"), Binds.SUM if " " in upper.text[:-4] else Binds.UNARY)
    return minus(upper, minus(lower, integer(1))) if lower.number is not None else plus(minus(upper, lower), integer(1))


def _widened_from(value: SSAValue) -> SSAValue | None:
    op = value.owner
    if not isinstance(op, prog.ApplyOp) or op.function.data != "convert" or value.type != i64:
        return None
    source = op.operands[0].type
    return op.operands[0] if isinstance(source, IntegerType) and 1 < source.bitwidth < 64 else None


def has_effect(op: Operation) -> bool:
    if isinstance(op, prog.CallOp):
        return not op.has("const")
    if isinstance(op, prog.ConditionalOp):
        return any(has_effect(each) for region in op.regions for each in region.block.ops)
    return isinstance(op, prog.Declaration) or not (op.results or isinstance(op, prog.AccessOp | prog.YieldOp))


def _may_change(effect: Operation, reader: Operation) -> bool:
    """Variables that are only named cannot change unless they are stored to."""
    if isinstance(effect, prog.PrefetchOp) or (isinstance(reader, prog.InquireOp) and isinstance(effect, prog.StoreOp)):
        return False
    variable = reader.place.owner if isinstance(reader, prog.LoadOp) else None
    is_private = isinstance(variable, prog.VariableOp) and not (variable.has("target") or variable.has("may_overlap"))
    if is_private and isinstance(effect, prog.StoreOp | prog.StoreLanesOp):
        assert isinstance(variable, prog.VariableOp)
        return effect.place is variable.place or isinstance(variable.content, prog.RecordType)
    return True


def _last_uses(ops: list[Operation]) -> dict[Operation, int]:
    """For each op, the position of the last one with an effect that needs it."""
    last: dict[Operation, int] = {}
    for index in reversed(range(len(ops))):
        op = ops[index]
        needed = index if has_effect(op) or isinstance(op, prog.YieldOp) else last.get(op, 0)
        for user in (op, *prog.walk(op)):
            for owner in (each.owner for each in user.operands if isinstance(each.owner, Operation)):
                last[owner] = max(last.get(owner, 0), needed)
    return last
