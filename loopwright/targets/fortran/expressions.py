"""Expressions: copied with edits where they still have their text, and otherwise printed from their ops."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeGuard

from xdsl.dialects.builtin import AnyFloat, ComplexType, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import Refusal
from loopwright.targets.fortran.names import Names
from loopwright.targets.fortran.phrases import (
    LEVELS,
    Level,
    Phrase,
    is_integer,
    is_logical,
    kind_of,
    level_between,
    level_of,
    literal,
    unprintable,
)
from loopwright.targets.fortran.source_text import SourceText, from_property
from loopwright.targets.fortran.writer import Edit, edited

_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "concat": "//"},
    **{"eq": "==", "ne": "/=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
_LOGICAL_OPERATORS = {"and": ".and.", "or": ".or.", "xor": ".neqv.", "eq": ".eqv.", "ne": ".neqv."}
_FUNCTIONS = {
    **{name: name for name in prog.LIBRARY_MATHS - {"exp2", "expm1", "log2", "log1p", "cbrt"}},
    **{name: name for name in ("abs", "sqrt", "min", "max", "atan2", "hypot", "real", "not")},
    **{"rem": "mod", "mod": "modulo", "copysign": "sign", "imag": "aimag", "conjugate": "conjg"},
    **{"and": "iand", "or": "ior", "xor": "ieor", "shl": "shiftl", "shr": "shifta"},
    **{"tgamma": "gamma", "lgamma": "log_gamma", "trunc": "aint", "round": "anint"},
    **{"popcount": "popcnt", "leading_zeros": "leadz", "trailing_zeros": "trailz"},
}
_BIT_FUNCTIONS = frozenset(["shl", "not", "popcount", "leading_zeros", "trailing_zeros"])
_INQUIRIES = {"lower": "lbound", "upper": "ubound", "extent": "size", "present": "present", "rank": "rank"}
_GLANCE = 80
"""How many characters are searched for the operators beside an edit."""


def _element(value: SSAValue) -> Attribute:
    return prog.element_of(prog.content_of(value))


class Expressions:
    def __init__(self, source: SourceText, names: Names) -> None:
        self.source = source
        self.names = names

    # Text that stands

    def edits(self, op: Operation) -> list[Edit] | None:
        """What must change in an op's text. None if it has none, or if it must be printed anew."""
        span = prog.span_of(op)
        if span is None or not prog.is_as_written(op, self.names.of):
            return None
        edits = []
        pending, seen = self._parts(op), set()
        while pending:
            part = pending.pop()
            if part in seen or isinstance(part, prog.Declaration):
                continue
            seen.add(part)
            place = prog.place_in_text(part)
            if place is None or (place == prog.span_of(part) and prog.is_as_written(part, self.names.of)):
                pending += prog.spelled_by(part, is_nested=True)
            elif isinstance(op, prog.Declaration) or span.start <= place.start <= place.end <= span.end:
                edits.append(self._edit(part, place))
            else:
                return None
        return None if isinstance(op, prog.StatementOp) and _misses_a_change(op, edits) else edits

    def _parts(self, op: Operation) -> list[Operation]:
        is_opaque = isinstance(op, prog.StatementOp) and op.has("opaque")
        unused = (
            [each for each in op.regions[0].block.ops if each.results and not each.results[0].first_use]
            if is_opaque
            else []
        )
        return [*prog.spelled_by(op), *unused]

    def _edit(self, op: Operation, place: prog.Span) -> Edit:
        if self.source.has_preprocessor_line(*place):
            raise unprintable(op, "a change to text that has preprocessor lines in it")
        if not op.results:
            return Edit(*place, self.action(op))
        phrase = self.exact(op.results[0]) if self._needs_kind(op.results[0]) else self.phrase(op.results[0])
        before = self.source.text[max(self.source.line_start(place.start), place.start - _GLANCE) : place.start]
        after = self.source.text[place.end : place.end + _GLANCE]
        return Edit(*place, phrase.at(level_between(before, after, fixed_form=self.source.fixed_form)))

    def _needs_kind(self, value: SSAValue) -> bool:
        """Text that stands around a new expression was written for the kind of the old one."""
        indexing = (prog.ElementOp, prog.SectionOp, prog.YieldOp, prog.StoreOp, prog.AssignOp)
        return not all(isinstance(use.operation, indexing) for use in value.uses)

    # Values and places

    def text(self, value: SSAValue) -> str:
        """For a subscript or bound, where any kind of integer will do."""
        return self.phrase(self._unconverted(value)).text

    def _unconverted(self, value: SSAValue) -> SSAValue:
        op = value.owner
        while _is_bare_conversion(op) and is_integer(_element(value)) and is_integer(_element(op.operands[0])):
            value = op.operands[0]
            op = value.owner
        return value

    def exact(self, value: SSAValue) -> Phrase:
        """With the very kind that the value has."""
        return self._as(self.phrase(value), _element(value), value)

    def _as(self, phrase: Phrase, kind: Attribute | None, value: SSAValue) -> Phrase:
        if kind is None or not is_integer(kind) or phrase.kind in (None, kind):
            return phrase
        if re.fullmatch(r"-?\d+", phrase.text):
            return Phrase(f"{phrase.text}_{kind_of(kind)}", phrase.level, kind)
        return self._call(value, "int", [phrase.text, *_kind_argument(kind)], kind)

    def phrase(self, value: SSAValue) -> Phrase:
        op = value.owner
        assert isinstance(op, Operation)
        kind = _element(value) if is_integer(_element(value)) else None
        if isinstance(op, prog.Declaration):
            return Phrase(self.names.of(op), kind=kind)
        if not _is_bare_conversion(op) and (edits := self.edits(op)) is not None:
            span = prog.span_of(op)
            assert span is not None
            if self.source.has_preprocessor_line(*span):
                raise unprintable(op, "a copy of text that has preprocessor lines in it")
            text = edited(self.source, *span, edits, flat=True).strip()
            if (
                isinstance(op, prog.ConstantOp) and op.number is not None and "_" not in text
            ):  # A folded constant may have been converted.
                return literal(op) if text.isdigit() else Phrase(text, level_of(text), kind and literal(op).kind)
            # What was not understood may be a macro, which has no parentheses of its own.
            return Phrase(text, Level.DEFINED if isinstance(op, prog.UnknownOp) else level_of(text), kind)
        phrase = self._printed(op)
        return phrase._replace(kind=phrase.kind or kind)

    def _printed(self, op: Operation) -> Phrase:
        match op:
            case prog.ConstantOp():
                return literal(op)
            case prog.LoadOp() | prog.NameOp() | prog.DerefOp() | prog.CastOp():
                return self.phrase(op.operands[0])
            case prog.ApplyOp():
                return self._applied(op)
            case prog.InquireOp():
                return self._inquiry(op)
            case prog.CallOp():
                return self._reference(op)
            case prog.IntrinsicOp():
                return self._intrinsic(op)
            case prog.UnknownOp() if op.text is not None:
                text = self.filled(op.text.data, op.values)
                return Phrase(text, level_of(text))
            case prog.ConstructorOp():
                return Phrase(f"[{self._items(op.items.block.ops)}]")
        return Phrase(self._designator(op))

    def filled(self, template: str, values: Sequence[SSAValue]) -> str:
        def operand(found: re.Match[str]) -> str:
            return self.exact(values[int(found[1])]).at(Level.PRIMARY) if int(found[1]) < len(values) else found[0]

        return re.sub(r"\{(\d+)\}", operand, from_property(template))

    def _designator(self, op: Operation) -> str:
        if not isinstance(op, prog.ElementOp | prog.SectionOp | prog.ComponentOp | prog.SubstringOp):
            raise unprintable(op, f"'{op.name}'")
        base = self.phrase(op.base).text
        if isinstance(op, prog.SubstringOp):
            return f"{base}({self.text(op.first)}:{self.text(op.last)})"
        if isinstance(op, prog.ComponentOp):
            base = f"{base}%{op.field.data}"
        elif base.endswith(")"):
            raise unprintable(op, "a part of an array section")
        return f"{base}({', '.join(map(self._subscript, op.subscripts))})" if op.subscripts else base

    def _subscript(self, subscript: SSAValue | prog.Range) -> str:
        if not isinstance(subscript, prog.Range):
            return self.text(subscript)
        first, last, step = (self.text(each) if each is not None else "" for each in subscript)
        return f"{first}:{last}" if step in ("", "1") else f"{first}:{last}:{step}"

    def _items(self, ops: Iterable[Operation]) -> str:
        items = []
        for op in ops:
            if isinstance(op, prog.ItemOp):
                items.append(self.exact(op.value).text)
            elif isinstance(op, prog.StatementOp):
                items.append(self._items(op.body.block.ops))
            elif isinstance(op, prog.LoopOp):
                items.append(f"({self._items(op.body.block.ops)}, {self.loop_control(op)})")
        return ", ".join(items)

    def loop_control(self, loop: prog.LoopOp) -> str:
        first, last, step = map(self.text, loop.range)
        return f"{self.text(loop.counter)} = {first}, {last}" + (f", {step}" if step != "1" else "")

    # Operators and functions

    def _applied(self, op: prog.ApplyOp) -> Phrase:
        function, arguments = op.function.data, list(op.arguments)
        logical = is_logical(_element(arguments[0]))
        if function == "convert":
            return self._converted(op)
        if function == "paren":
            inner = self.phrase(arguments[0])
            return Phrase(f"({inner.text})", kind=inner.kind)
        if function == "neg":
            inner = self.phrase(arguments[0])
            return Phrase(f"-{inner.at(Level.PRODUCT)}", Level.SUM, inner.kind)
        if function == "not" and logical:
            return Phrase(f".not. {self.phrase(arguments[0]).at(Level.COMPARISON)}", Level.NOT)
        if (operator := (_LOGICAL_OPERATORS if logical else _OPERATORS).get(function)) is not None:
            return self._operation(op, operator)
        return self._function(op)

    def _operation(self, op: prog.ApplyOp, operator: str) -> Phrase:
        left, right = map(self.phrase, op.arguments)
        kind = _element(op.result)
        if is_integer(kind) and _widest([left, right]) != kind and not _may_be_narrow(op):
            if re.fullmatch(r"-?\d+", right.text):
                right = self._as(right, kind, op.arguments[1])
            else:
                left = self._as(left, kind, op.arguments[0])
        if operator in "+-" and re.fullmatch(r"-\d+(?:_\d+)?", right.text):
            operator, right = "-" if operator == "+" else "+", Phrase(right.text[1:], kind=right.kind)
        return _joined(left, operator, right, _widest([left, right]) if is_integer(_element(op.result)) else None)

    def _function(self, op: prog.ApplyOp) -> Phrase:
        function, result = op.function.data, op.result
        if function == "select":
            condition, choices = self.phrase(op.arguments[0]), self._alike(op.arguments[1:])
            return self._call(result, "merge", [*(each.text for each in choices), condition.text], choices[0].kind)
        arguments = list(map(self.exact, op.arguments)) if function in _BIT_FUNCTIONS else self._alike(_flattened(op))
        texts, kind = [each.text for each in arguments], arguments[0].kind
        if function == "floordiv":
            remainder = self._call(result, "modulo", texts, kind)
            return _joined(_joined(arguments[0], "-", remainder, kind), "/", arguments[1], kind)
        if function == "fma":
            return _joined(_joined(arguments[0], "*", arguments[1], None), "+", arguments[2], None)
        if function == "complex":
            return self._call(result, "cmplx", [*texts, str(kind_of(_element(result)))])
        if function in ("floor", "ceil"):
            whole = self._call(result, "floor" if function == "floor" else "ceiling", [*texts, "8"])
            return self._call(result, "real", [whole.text, str(kind_of(_element(result)))])
        if function not in _FUNCTIONS:
            raise unprintable(op, f"the function '{function}'")
        counts_bits = function in _BIT_FUNCTIONS - {"shl", "not"}
        return self._call(result, _FUNCTIONS[function], texts, i32 if counts_bits else kind)

    def _alike(self, values: Sequence[SSAValue]) -> list[Phrase]:
        phrases = list(map(self.phrase, values))
        return [self._as(phrase, _widest(phrases), value) for phrase, value in zip(phrases, values, strict=True)]

    def _converted(self, op: prog.ApplyOp) -> Phrase:
        operand, kind = self.phrase(op.arguments[0]), _element(op.result)
        if is_logical(_element(op.arguments[0])):
            if is_logical(kind):
                return operand
            operand = self._call(op.result, "merge", ["1", "0", operand.text], i32)
        if is_logical(kind):
            return _joined(operand, "/=", Phrase("0"), None)
        if is_integer(kind) and operand.kind is not None:
            return operand if kind_of(operand.kind) <= kind_of(kind) else self._as(operand, kind, op.result)
        if isinstance(kind, ComplexType):
            return self._call(op.result, "cmplx", [operand.text, f"kind={kind_of(kind)}"])
        if not is_integer(kind) and not isinstance(kind, AnyFloat):
            raise unprintable(op, f"a conversion to {kind}")
        arguments = [operand.text, *(_kind_argument(kind) if is_integer(kind) else [str(kind_of(kind))])]
        return self._call(op.result, "int" if is_integer(kind) else "real", arguments)

    def _inquiry(self, op: prog.InquireOp) -> Phrase:
        what, base = op.what.data, self.phrase(op.base).text
        if what == prog.Inquiry.ALLOCATED:
            is_pointer = isinstance(prog.content_of(op.base), prog.PointerType)
            return self._call(op.result, "associated" if is_pointer else "allocated", [base])
        if what == prog.Inquiry.ELEMENT_SIZE and isinstance(_element(op.base), prog.CharacterType):
            return self._call(op.result, "len", [base], i32)
        if what == prog.Inquiry.ELEMENT_SIZE:
            return _joined(self._call(op.result, "storage_size", [base], i32), "/", Phrase("8"), i32)
        if what == prog.Inquiry.ADDRESS:  # Not standard, but every current compiler has it.
            return self._call(op.result, "loc", [base], i64)
        if what not in _INQUIRIES:
            raise unprintable(op, f"the inquiry '{what}'")
        dimension = [] if op.dimension is None else [str(op.dimension.data + 1)]
        return self._call(op.result, _INQUIRIES[what], [base, *dimension], i32 if is_integer(op.result.type) else None)

    def _call(
        self, value: SSAValue | Operation, name: str, arguments: list[str], kind: Attribute | None = None
    ) -> Phrase:
        if name in self.names.declared:
            op = value if isinstance(value, Operation) else value.owner
            assert isinstance(op, Operation)
            problem = f"the new code needs the intrinsic '{name}', which a variable of that name hides"
            raise Refusal("unprintable", prog.position_of(op), problem, help="rename the variable")
        return Phrase(f"{name}({', '.join(arguments)})", kind=kind)

    def _intrinsic(self, op: prog.IntrinsicOp) -> Phrase:
        named = [(name, self.exact(value).text) for name, value in op.arguments.items()]
        is_listed = op.function.data in ("min", "max")
        unnamed = len(named) if is_listed else 0 if op.has("impure") else 1
        texts = [text if index < unnamed else f"{name}={text}" for index, (name, text) in enumerate(named)]
        return self._call(op, op.function.data, texts)

    def _reference(self, op: prog.CallOp) -> Phrase:
        name = from_property(op.spelling.data) if op.spelling else op.symbol.data
        if operator := re.fullmatch(r"(?:operator|assignment)\((.*)\)", name):
            *first, last = map(self.exact, op.arguments)
            if operator[1] == "=":
                return Phrase(f"{first[0].text} = {last.text}")
            return Phrase(
                " ".join([*(each.at(Level.PRIMARY) for each in first), operator[1], last.at(Level.PRIMARY)]),
                Level.DEFINED,
            )
        keywords = [*op.words_of("keywords"), *[""] * len(op.arguments)]
        given = [
            pair for pair in zip(keywords, op.arguments, strict=False) if pair[0] != "%" and not _is_left_out(pair[1])
        ]
        return Phrase(f"{name}({', '.join(f'{key}=' * bool(key) + self.exact(value).text for key, value in given)})")

    # Simple statements

    def action(self, op: Operation) -> str:
        """The statement that an op with an effect makes."""
        match op:
            case prog.StoreOp() | prog.AssignOp():
                value = op.value
                if _is_bare_conversion(last := value.owner) and not is_logical(_element(last.operands[0])):
                    value = last.operands[0]
                return f"{self.phrase(op.place).text} = {self.phrase(value).text}"
            case prog.CallOp():
                text = self.phrase(op.result).text if op.result else self._reference(op).text
                return text if op.spelling and op.spelling.data == "assignment(=)" else f"call {text}"
            case prog.IntrinsicOp():
                return f"call {self._intrinsic(op).text}"
            case prog.AllocateOp() | prog.DeallocateOp():
                return self._allocation(op)
            case prog.PointOp() if not op.bounds:
                target = op.named.get("target")
                return f"{self.text(op.box)} => {self.text(target) if target else 'null()'}"
            case prog.FailOp():
                return "error stop '" + from_property(op.message.data).replace("'", "''").replace("{}", "?") + "'"
        raise unprintable(op, f"'{op.name}'")

    def _allocation(self, op: prog.AllocateOp | prog.DeallocateOp) -> str:
        box = self.text(op.box)
        if unknown := set(op.named) - {"stat", "errmsg", "source", "mold"}:
            raise unprintable(op, f"an allocation with its {min(unknown).replace('_', ' ')}")
        options = "".join(f", {name}={self.exact(value).text}" for name, value in op.named.items())
        if isinstance(op, prog.AllocateOp):
            return f"allocate ({box}{self.explicit_shape(op.bounds)}{options})"
        return f"if (allocated({box})) " * op.has("if_allocated") + f"deallocate ({box}{options})"

    def explicit_shape(self, bounds: Sequence[SSAValue]) -> str:
        """An odd number of bounds makes an assumed size."""
        texts = [*map(self.text, bounds), *["*"] * (len(bounds) % 2)]
        pairs = zip(texts[::2], texts[1::2], strict=True)
        return (
            f"({', '.join(upper if lower == '1' else f'{lower}:{upper}' for lower, upper in pairs)})" if bounds else ""
        )


def _is_bare_conversion(op: object) -> TypeGuard[prog.ApplyOp]:
    """Whether this is a conversion that the source does not spell out."""
    if not isinstance(op, prog.ApplyOp) or op.function.data != "convert":
        return False
    operand = op.operands[0].owner
    return prog.span_of(op) in (None, prog.place_in_text(operand) if isinstance(operand, Operation) else None)


def _misses_a_change(statement: prog.StatementOp, edits: list[Edit]) -> bool:
    """Whether something was replaced that the search for edits did not reach. Copying would silently drop it."""
    used = (
        op for op in prog.walk(statement) if "replaces" in op.attributes and all(each.first_use for each in op.results)
    )
    places = filter(None, map(prog.place_in_text, used))
    return not all(any(edit.start <= start and end <= edit.end for edit in edits) for start, end in places)


def _is_left_out(value: SSAValue) -> bool:
    return isinstance(value.owner, prog.AbsentOp) and prog.span_of(value.owner) is None


def _may_be_narrow(op: Operation) -> bool:
    """Whether this is part of a sum of products that ends as a subscript, an array's bound or a narrower integer.

    That end fits the narrower kind, and so comes out the same in it. A comparison or a quotient would not.
    """
    if not isinstance(op, prog.ApplyOp) or op.function.data not in ("add", "sub", "mul", "neg"):
        return False
    return all(_takes_narrow(use.operation) for use in op.result.uses)


def _takes_narrow(user: Operation) -> bool:
    if isinstance(user, prog.ApplyOp) and user.function.data == "convert":
        return _element(user.result) == i32
    is_bound = isinstance(user, prog.YieldOp) and isinstance(user.parent_op(), prog.VariableOp)
    return is_bound or isinstance(user, prog.PartOp | prog.AllocateOp) or _may_be_narrow(user)


def _kind_argument(kind: Attribute) -> list[str]:
    return [] if kind == i32 else [str(kind_of(kind))]


def _widest(phrases: Iterable[Phrase]) -> Attribute | None:
    return max((each.kind for each in phrases if each.kind is not None), key=kind_of, default=None)


def _joined(left: Phrase, operator: str, right: Phrase, kind: Attribute | None) -> Phrase:
    level = LEVELS[operator]
    groups_right, groups_left = level == Level.POWER, level not in (Level.POWER, Level.COMPARISON)
    gap = "" if level >= Level.PRODUCT else " "
    return Phrase(
        f"{left.at(level + (not groups_left))}{gap}{operator}{gap}{right.at(level + (not groups_right))}", level, kind
    )


def _flattened(op: prog.ApplyOp) -> list[SSAValue]:
    """`min(min(a, b), c)` is `min(a, b, c)`."""
    inner = op.arguments[0].owner
    nests = isinstance(inner, prog.ApplyOp) and inner.function == op.function and op.function.data in ("min", "max")
    return [*_flattened(inner), op.arguments[1]] if nests and isinstance(inner, prog.ApplyOp) else list(op.arguments)
