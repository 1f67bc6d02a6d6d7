"""Explicit vectors, in the extension that gcc and clang share. What it cannot say is done lane by lane."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from xdsl.dialects.builtin import IntegerType, VectorType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.targets.cxx import arithmetic
from loopwright.targets.cxx.code import Binds, Code, binary, call, cast, choice, integer, subscript, unary
from loopwright.targets.cxx.expressions import ExpressionPrinter
from loopwright.targets.cxx.places import at_offset, pointer_to

_REDUCTIONS = {"add": "+", "mul": "*", "and": "&", "or": "|", "xor": "^"}


class VectorPrinter(ExpressionPrinter):
    """A mask is a vector of `int`s that are 0 or -1."""

    def vector(self, op: Operation) -> Code:
        if isinstance(op, prog.LoadLanesOp):
            return self._load(op)
        if isinstance(op, prog.LanesOp):
            return self._lanes(op)
        if isinstance(op, prog.ApplyOp):
            return self._whole(op) or self._applied_by_lane(op)
        return self.other(op)

    def _name(self, lane: Attribute, model: SSAValue) -> str:
        assert isinstance(model.owner, Operation)
        return self.type_of(VectorType(lane, [_width(model)]), model.owner)

    def _by_lane(self, result: SSAValue, compute: Callable[[Code], Code]) -> Code:
        name, lane = self.names.fresh("lanes"), Code(self.names.fresh("lane"))
        value = compute(lane)
        if prog.lane_of(result.type) == i1:
            value = unary("-", cast("int", binary(value, "!=", integer(0))))
        self.lines.add(f"{self._name(prog.lane_of(result.type), result)} {name} = {{0}};")
        self._each_lane(lane, result, f"{name}[{lane.text}] = {value.at(Binds.CHOICE)};")
        return self.remember(result, Code(name))

    def _each_lane(self, lane: Code, model: SSAValue, statement: str) -> None:
        self.lines.add(f"for (int {lane.text} = 0; {lane.text} < {_width(model)}; {lane.text}++) {statement}")

    def _simple(self, value: SSAValue) -> Code:
        code = self.code(value)
        return code if code.text.isidentifier() else self.keep(value, code)

    # Memory

    def _lane_place(self, op: prog.LoadLanesOp | prog.StoreLanesOp) -> Callable[[Code], Code]:
        name = self.type_of(prog.content_of(op.place), op)
        start, offsets = self.temporary(pointer_to(name), self.address(op.place), "start"), op.option("offsets")
        if offsets is None:
            return partial(subscript, start)
        distances = self._simple(offsets)
        return lambda lane: at_offset(start, subscript(distances, lane), name)

    def _is_whole(self, op: prog.LoadLanesOp | prog.StoreLanesOp, value: SSAValue) -> bool:
        return not op.words_of("options") and _width(value).bit_count() == 1

    def _load(self, op: prog.LoadLanesOp) -> Code:
        if self._is_whole(op, op.result):
            return at_offset(self.address(op.place), integer(0), self.type_of(op.result.type, op))
        place, mask = self._lane_place(op), op.option("mask")
        if mask is None:
            return self._by_lane(op.result, place)
        active = self._simple(mask)
        return self._by_lane(op.result, lambda lane: choice(subscript(active, lane), place(lane), integer(0)))

    def store_lanes(self, op: prog.StoreLanesOp) -> None:
        if self._is_whole(op, op.value):
            place = at_offset(self.address(op.place), integer(0), self.type_of(op.value.type, op))
            self.lines.add(f"{place.text} = {self.code(op.value).at(Binds.CHOICE)};")
            return
        value, target, mask = self._simple(op.value), self._lane_place(op), op.option("mask")
        lane = Code(self.names.fresh("lane"))
        test = "" if mask is None else f"if ({subscript(self._simple(mask), lane).text}) "
        self._each_lane(lane, op.value, f"{test}{target(lane).text} = {subscript(value, lane).text};")

    # Lanes

    def _lanes(self, op: prog.LanesOp) -> Code:
        function, result = op.function.data, op.result
        if function.startswith("reduce_"):
            return self._reduced(function.removeprefix("reduce_"), op)
        if function == "extract":
            lane = subscript(self._simple(op.operands[0]), self.index(op.operands[1]))
            return binary(lane, "!=", integer(0)) if result.type == i1 else lane
        name = self.type_of(result.type, op)
        if function == "iota":
            return Code(f"({name}){{{', '.join(map(str, range(_width(result))))}}}", Binds.UNARY)
        if function == "broadcast":
            value, zero = self.code(op.operands[0]), Code(f"({name}){{0}}", Binds.UNARY)
            if op.operands[0].type == i1:
                return binary(zero, "-", cast("int", value))
            is_narrow = (prog.size_of(op.operands[0].type) or 0) < 4
            return binary(cast(self.type_of(op.operands[0].type, op), value) if is_narrow else value, "-", zero)
        if function == "insert":
            whole, value, position = self._simple(op.operands[0]), *map(self.repeatable, op.operands[1:])
            return self._by_lane(
                result, lambda lane: choice(binary(lane, "==", position), value, subscript(whole, lane))
            )
        width, sources = _width(op.operands[0]), [self._simple(each) for each in op.operands]
        if width.bit_count() == _width(result).bit_count() == 1:
            return call("__builtin_shufflevector", sources[0], sources[-1], *map(integer, op.numbers_of("order")))
        lanes = (subscript(sources[each // width], integer(each % width)).text for each in op.numbers_of("order"))
        return Code(f"({name}){{{', '.join(lanes)}}}", Binds.UNARY)

    def _reduced(self, function: str, op: prog.LanesOp) -> Code:
        whole = self._simple(op.operands[0])
        lanes = [subscript(whole, integer(lane)) for lane in range(_width(op.operands[0]))]
        if function in _REDUCTIONS:
            total = reduce(lambda left, right: binary(left, _REDUCTIONS[function], right), lanes)
            return (
                binary(total, "!=", integer(0))
                if op.result.type == i1
                else cast(self.type_of(op.result.type, op), total)
            )
        best, lane = Code(self.names.fresh("best")), Code(self.names.fresh("lane"))
        self.lines.add(f"{self.type_of(op.result.type, op)} {best.text} = {lanes[0].text};")
        wins = binary(subscript(whole, lane), "<" if function == "min" else ">", best)
        self._each_lane(lane, op.operands[0], f"if ({wins.text}) {best.text} = {subscript(whole, lane).text};")
        return self.remember(op.result, best)

    # Arithmetic

    def _whole(self, op: prog.ApplyOp) -> Code | None:
        function, result = op.function.data, op.result
        lane, own = prog.lane_of(op.operands[-1].type), prog.lane_of(result.type)
        if function == "paren":
            return Code(self.code(op.operands[0]).at(Binds.PRIMARY))
        if function == "bitcast":
            return cast(self._name(own, result), self.code(op.operands[0]))
        if function == "convert" and i1 not in (lane, own) and not isinstance(own, prog.LogicalType):
            return self._converted(self.code(op.operands[0]), own, result)
        if function in ("neg", "not") and not op.has("wraps"):
            return unary("-" if function == "neg" else "~", self.code(op.operands[0]))
        if function == "fma":
            factor, other, term = map(self.code, op.operands)
            return binary(binary(factor, "*", other), "+", term)
        if function == "select" and isinstance(op.operands[0].type, VectorType):
            mask = self._converted(self.code(op.operands[0]), _bits_of(own), result, source=i32)
            return self._blend(mask, self.code(op.operands[1]), self.code(op.operands[2]), result)
        if function in ("min", "max"):
            left, right = map(self._simple, op.operands)
            mask = cast(self._name(_bits_of(own), result), binary(left, "<" if function == "min" else ">", right))
            return self._blend(mask, left, right, result)
        is_inexact = function in ("div", "rem") and (_width(result).bit_count() > 1 or function == "rem")
        if function not in arithmetic.OPERATORS or op.has("wraps") or is_inexact:
            return None
        first, second = op.operands
        if (scalar := self._scalar(second)) is not None:
            second = scalar
        else:
            first = self._scalar(first) or first
        value = binary(self.code(first), arithmetic.OPERATORS[function], self.code(second))
        return self._converted(value, i32, result) if function in prog.COMPARISONS else value

    def _scalar(self, vector: SSAValue) -> SSAValue | None:
        """What fills all its lanes, if C would spread that by itself."""
        op = vector.owner
        is_spread = isinstance(op, prog.LanesOp) and op.function.data == "broadcast" and vector not in self.known
        is_wide = isinstance(op, Operation) and (prog.size_of(prog.lane_of(vector.type)) or 0) >= 4
        return op.operands[0] if is_spread and is_wide and isinstance(op, Operation) else None

    def _converted(self, code: Code, lane: Attribute, model: SSAValue, source: Attribute | None = None) -> Code:
        return code if source == lane else call("__builtin_convertvector", code, Code(self._name(lane, model)))

    def _blend(self, mask: Code, then: Code, otherwise: Code, result: SSAValue) -> Code:
        bits = self._name(_bits_of(prog.lane_of(result.type)), result)
        chosen = self.temporary(bits, mask, "mask")
        parts = binary(cast(bits, then), "&", chosen), binary(cast(bits, otherwise), "&", unary("~", chosen))
        return cast(self._name(prog.lane_of(result.type), result), binary(parts[0], "|", parts[1]))

    def _applied_by_lane(self, op: prog.ApplyOp) -> Code:
        operands = [(self._simple(each), each.type) for each in op.operands]

        def one(lane: Code) -> Code:
            scalars = [subscript(code, lane) if isinstance(kind, VectorType) else code for code, kind in operands]
            is_mask = [isinstance(kind, VectorType) and kind.element_type == i1 for _, kind in operands]
            scalars = [
                binary(each, "!=", integer(0)) if mask else each for each, mask in zip(scalars, is_mask, strict=True)
            ]
            return arithmetic.applied(op, scalars, partial(self.type_of, user=op))

        return self._by_lane(op.result, one)


def _width(vector: SSAValue) -> int:
    assert isinstance(vector.type, VectorType)
    return vector.type.element_count()


def _bits_of(lane: Attribute) -> IntegerType:
    return i32 if lane == i1 else IntegerType(8 * (prog.size_of(lane) or 0))
