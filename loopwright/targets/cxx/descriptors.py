"""Allocatables, pointers and sections, on the same descriptors as native code has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.targets.cxx.code import Code, binary, call, cast, choice, integer, minus, plus, subscript, times
from loopwright.targets.cxx.places import ArrayText, address_at, address_of, at_offset, pointer_to
from loopwright.targets.cxx.statements import StatementPrinter

WORD_TYPE = "descriptor_word"
WORD_DEFINITION = f"typedef long {WORD_TYPE} __attribute__((may_alias));"


class DescriptorPrinter(StatementPrinter):
    def fail(self, op: Operation, message: str, values: Sequence[Code] = ()) -> None:
        raise NotImplementedError

    def words_of(self, box: SSAValue) -> Code:
        # Nothing but words is ever stored in such a descriptor, so C need not read it again after each element's store.
        return cast(pointer_to("long" if has_flag(box, "zero_based") else WORD_TYPE), self.address(box))

    def described(self, words: Code, content: Attribute, user: Operation, is_contiguous: bool) -> ArrayText:
        element = prog.element_of(content)
        name, dimensions = self.type_of(element, user), range(prog.rank_of(content))
        lowers, extents, strides = (
            [_word(words, field, each) for each in dimensions] for field in prog.DESCRIPTOR_DIMENSION
        )
        first = cast(pointer_to(name), _word(words, "address"))
        return ArrayText(
            first, name, prog.size_of(element) or 0, lowers, extents, False, None if is_contiguous else strides
        )

    def describe(self, words: Code, place: SSAValue, array: ArrayText | None = None) -> None:
        """Fills a descriptor. All is read before anything is written, since the place may depend on it."""
        content = prog.content_of(place)
        array = array or (self.array(place) if prog.rank_of(content) else None)
        fields = {_word(words, "address"): cast("long", array.address if array else self.address(place))}
        if array is not None:
            fields[_word(words, "element_size")] = integer(array.element_size)
            fields[_word(words, "rank")] = integer(len(array.lowers))
            for each, (lower, extent) in enumerate(zip(array.lowers, array.extents, strict=True)):
                values = (lower, extent or integer(0), array.stride(each))
                fields.update(
                    (_word(words, field, each), value)
                    for field, value in zip(prog.DESCRIPTOR_DIMENSION, values, strict=True)
                )
        for word, value in [(word, self.held(value)) for word, value in fields.items()]:
            self.lines.add(f"{word.text} = {value.text};")

    def held(self, number: Code) -> Code:
        return number if number.number is not None or number.text.isidentifier() else self.temporary("long", number)

    # Places

    def other(self, op: Operation) -> Code:
        if isinstance(op, prog.DerefOp):
            first = _word(self.words_of(op.base), "address")
            return at_offset(first, integer(0), self.type_of(prog.content_of(op.place), op))
        if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.ALLOCATED:
            return binary(_word(self.words_of(op.base), "address"), "!=", integer(0))
        return super().other(op)

    def other_array(self, op: Operation) -> ArrayText:
        if isinstance(op, prog.DerefOp):
            is_contiguous = isinstance(prog.content_of(op.base), prog.AllocatableType)
            array = self.described(self.words_of(op.base), content := prog.content_of(op.place), op, is_contiguous)
            if has_flag(op.base, "zero_based") and isinstance(content, prog.ArrayType):
                extents = [
                    read if n is None else integer(n) for read, n in zip(array.extents, content.shape, strict=True)
                ]
                return replace(array, lowers=[integer(0)] * len(extents), extents=extents)
            return array
        if isinstance(op, prog.SectionOp):
            return self._section(op)
        return super().other_array(op)

    def _section(self, op: prog.SectionOp) -> ArrayText:
        whole, firsts, extents, strides = self.array(op.base), [], [], []
        for dimension, each in enumerate(op.subscripts):
            if not isinstance(each, prog.Range):
                firsts.append(self.index(each))
                continue
            lower, extent = whole.lowers[dimension], whole.extents[dimension] or integer(0)
            first, step = (
                self.code(each.first) if each.first else lower,
                self.code(each.step) if each.step else integer(1),
            )
            last = self.code(each.last) if each.last else minus(plus(lower, extent), integer(1))
            count = plus(minus(last, first), step)
            firsts.append(first)
            extents.append(_not_negative(count if step.number == 1 else binary(count, "/", step)))
            strides.append(times(whole.stride(dimension), step))
        name = self.type_of(prog.element_of(prog.content_of(op.place)), op)
        lowers = [integer(1)] * len(extents)
        return ArrayText(address_of(whole.at(firsts)), name, whole.element_size, lowers, extents, False, strides)

    # Statements

    def other_statement(self, op: Operation) -> None:
        if isinstance(op, prog.AllocateOp) and not op.named:
            self._allocate(op)
        elif isinstance(op, prog.DeallocateOp) and not op.named:
            self._deallocate(op)
        elif isinstance(op, prog.PointOp) and not op.has("remap"):
            self._point(op)
        elif isinstance(op, prog.FailOp):
            self.fail(op, prog.plain_text(op.message.data), [self.code(each) for each in op.values])
        else:
            super().other_statement(op)

    def _allocate(self, op: prog.AllocateOp) -> None:
        box, words = prog.content_of(op.box), self.words_of(op.box)
        assert isinstance(box, prog.BoxType)
        if isinstance(box, prog.AllocatableType) and not op.has("fresh"):
            with self.lines.braces(f"if ({_word(words, 'address').text})"):
                self.fail(op, "cannot allocate what is already allocated")
        bounds = [self.held(self.index(each)) for each in op.bounds]
        lowers, uppers = bounds[::2], bounds[1::2]
        extents = [
            self.held(_not_negative(plus(minus(u, lower), integer(1)))) for lower, u in zip(lowers, uppers, strict=True)
        ]
        element = prog.element_of(box.target)
        shape = ArrayText(integer(0), self.type_of(element, op), prog.size_of(element) or 0, lowers, extents)
        size = self.held(shape.stride(len(extents)))
        block = self.temporary("void *", call("__builtin_malloc", binary(size, "+", integer(1))), "block")
        with self.lines.braces(f"if (!{block.text})"):
            self.fail(op, "there is not enough memory for {} bytes", [size])
        if extents:
            self.describe(words, op.box, replace(shape, base=address_at(block, integer(0), shape.element)))
        else:
            self.lines.add(f"{_word(words, 'address').text} = (long){block.text};")

    def _deallocate(self, op: prog.DeallocateOp) -> None:
        address = _word(self.words_of(op.box), "address")
        if not op.has("if_allocated"):
            with self.lines.braces(f"if (!{address.text})"):
                self.fail(op, "cannot deallocate what is not allocated")
        self.lines.add(f"{call('__builtin_free', cast('void *', address)).text};")
        self.lines.add(f"{address.text} = 0;")

    def _point(self, op: prog.PointOp) -> None:
        words, target = self.words_of(op.box), op.named.get("target")
        if target is None or isinstance(target.owner, prog.AbsentOp):
            self.lines.add(f"{_word(words, 'address').text} = 0;")
        elif isinstance(prog.content_of(target), prog.BoxType) and not op.bounds:
            size = integer(prog.size_of(prog.content_of(op.box)) or 0)
            self.lines.add(f"{call('__builtin_memmove', words, self.words_of(target), size).text};")
        elif op.bounds:
            self.describe(
                words,
                target,
                replace(self.array(target), lowers=[self.code(each) for each in op.bounds], is_nested=False),
            )
        else:
            self.describe(words, target)


def _word(words: Code, field: str, dimension: int = 0) -> Code:
    return subscript(words, integer(prog.descriptor_offset(field, dimension) // prog.WORD))


def _not_negative(number: Code) -> Code:
    if number.number is not None:
        return integer(max(number.number, 0))
    return choice(binary(number, ">", integer(0)), number, integer(0))
