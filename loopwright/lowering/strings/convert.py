"""The pass that removes every scalar string value."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog
from loopwright.lowering.strings import functions
from loopwright.lowering.strings.pieces import Stored, Text, TextBuilder, is_string, reads
from loopwright.support.diagnostics import NotCovered


def _assign_to_box(b: TextBuilder, text: Text, box: SSAValue) -> None:
    """The length is deferred, or else the allocatable only has to exist."""
    content = prog.content_of(box)
    assert isinstance(content, prog.BoxType)
    is_deferred = prog.size_of(content.target) is None
    if reads(text if is_deferred else text[1:], box):
        text = [b.copied(text)]
    length = b.operand(b.length(text), i64)

    def does_not_fit() -> SSAValue:
        is_missing = b.apply("not", b.inquire(prog.Inquiry.ALLOCATED, box))
        return (
            b.apply("or", is_missing, b.apply("ne", b.whole(b.target(box)).length, length))
            if is_deferred
            else is_missing
        )

    with b.if_(does_not_fit), b.statement():
        b.add(prog.DeallocateOp(box, flags=["if_allocated", "raw"]))
        b.add(prog.AllocateOp(box, options={"element_size": length} if is_deferred else {}, flags=["raw"]))
    b.write(text, b.whole(b.target(box)), fits=is_deferred)


def _assign(b: TextBuilder, text: Text, place: SSAValue) -> None:
    if isinstance(prog.content_of(place), prog.BoxType):
        _assign_to_box(b, text, place)
    else:
        b.write([b.copied(text)] if reads(text[1:], place) else text, b.whole(place))


def _spell_out_choice(op: prog.ConditionalOp) -> None:
    """Has each branch assign to one variable, whose length need not be known before."""
    b, kind = prog.Builder.before(op), op.result.type
    is_deferred = prog.size_of(kind) is None
    variable = b.variable("chosen", prog.AllocatableType(kind) if is_deferred else kind, flags=["temporary"])
    if is_deferred:
        with b.inside(b.add(prog.DeferOp()).body), b.statement():
            b.add(prog.DeallocateOp(variable, flags=["if_allocated", "raw"]))
    with b.if_(lambda: op.condition) as choice:
        pass
    for old, new in ((op.then, choice.then), (op.otherwise, choice.otherwise)):
        *computed, final = old.block.ops
        with b.inside(new), b.statement():
            for each in computed:
                b.move(each)
            b.add(prog.AssignOp(final.operands[0], variable))
    op.result.replace_all_uses_with(b.load(b.target(variable)))
    prog.erase(op)


def _is_safe_to_share(piece: Stored, user: Operation) -> bool:
    """Whether nothing changes the piece while its user looks at it."""
    if piece.is_literal or has_flag(root_of(piece.source), "temporary", "constant"):
        return True
    return isinstance(user, prog.CallOp) and user.symbol.data.startswith("lw_")


def _in_memory(b: TextBuilder, text: Text, user: Operation) -> SSAValue:
    """What any other op takes in place of a string value."""
    piece = b.joined(text)
    if not _is_safe_to_share(piece, user) or (piece.is_literal and not isinstance(user, prog.CallOp)):
        piece = b.copied([piece])
    return b.exactly(piece)


class _Strings:
    def __init__(self) -> None:
        self.texts: dict[SSAValue, Text] = {}

    def visit(self, op: Operation) -> None:
        gives_string = bool(op.results) and type(op.results[0].type) is prog.CharacterType
        if gives_string:
            self.texts[op.results[0]] = self._text_of(op)
        elif self.texts and not self.texts.keys().isdisjoint(op.operands):
            self._rewrite_user(op)

    def _text_of(self, op: Operation) -> Text:
        b, result = TextBuilder.before(op), op.results[0]
        text: Text | None = None
        match op:
            case prog.ConstantOp():
                return [Stored(result, len(op.content or b""))]
            case prog.LoadOp():
                return [b.whole(op.place)]
            case prog.IntrinsicOp():
                text = functions.text_of_intrinsic(b, op, self.texts)
            case prog.ApplyOp():
                text = functions.text_of_operator(b, op, self.texts)
            case prog.CallOp() if (length := prog.size_of(result.type)) is not None:
                self._replace_operands(op)
                b = TextBuilder.after(op)
                text = [Stored(room := b.room(length), length)]
                b.store(result, room)
        if text is None:
            raise NotCovered(prog.position_of(op), "this string expression")
        return text

    def _rewrite_user(self, op: Operation) -> None:
        b, texts = TextBuilder.before(op), self.texts
        if isinstance(op, prog.AssignOp | prog.StoreOp):
            _assign(b, texts[op.value], op.place)
        elif isinstance(op, prog.ApplyOp) and op.function.data in prog.COMPARISONS:
            left, right = (texts[operand] for operand in op.operands)
            op.result.replace_all_uses_with(functions.compared(b, op.function.data, left, right))
        elif isinstance(op, prog.IntrinsicOp) and (number := functions.number_of_intrinsic(b, op, texts)) is not None:
            kind = op.results[0].type
            op.results[0].replace_all_uses_with(b.convert(b.operand(number, kind), kind))
        else:
            self._replace_operands(op)
            return
        prog.erase(op)

    def _replace_operands(self, op: Operation) -> None:
        b = TextBuilder.before(op)
        op.operands = [_in_memory(b, self.texts[each], op) if each in self.texts else each for each in op.operands]

    def erase_values(self) -> None:
        for value in reversed(self.texts):
            if value.first_use is None:
                assert isinstance(value.owner, Operation)
                prog.erase(value.owner)


@dataclass(frozen=True)
class LowerStrings(ModulePass):
    """Turns scalar string assignments, operators and intrinsics into moves of bytes and runtime calls."""

    name = "lower-strings"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        strings = _Strings()
        ops = list(prog.walk(op))
        if choices := [each for each in ops if type(each) is prog.ConditionalOp and is_string(each.result.type)]:
            for choice in choices:
                _spell_out_choice(choice)
            ops = list(prog.walk(op))
        for each in ops:
            strings.visit(each)
        strings.erase_values()
