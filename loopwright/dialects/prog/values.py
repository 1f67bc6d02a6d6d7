"""Ops that compute values, read and write places, and call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import FloatAttr, IntAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import Op, WordsAttr, words
from loopwright.dialects.prog.structure import Passing
from loopwright.dialects.prog.types import PROCEDURE, RefType, content_of, is_unsigned


@irdl_op_definition
class ConstantOp(Op):
    """An integer, a real, or (as a string attribute of hexadecimal digits) the bytes of any other value."""

    name = "prog.constant"
    HEADLINE: ClassVar = "value"
    value = prop_def(Attribute)
    result = result_def()

    def __init__(self, value: Attribute, kind: Attribute) -> None:
        self.build_from((), kind, value=value)

    @property
    def number(self) -> int | float | None:
        value = self.value
        if isinstance(value, IntegerAttr):
            # xDSL stores a true i1 as -1.
            return abs(value.value.data) if value.type.bitwidth == 1 else value.value.data
        return value.value.data if isinstance(value, FloatAttr) else None

    @property
    def content(self) -> bytes | None:
        return bytes.fromhex(self.value.data) if isinstance(self.value, StringAttr) else None


def integer_value(value: SSAValue) -> int | None:
    """The value of an integer constant, also behind conversions that keep it."""
    op = value.owner
    if isinstance(op, ApplyOp) and op.function.data in ("convert", "paren") and hasattr(value.type, "signedness"):
        inner = integer_value(op.operands[0])
        return inner if inner is not None and (0 if is_unsigned(value.type) else -128) <= inner < 128 else None
    number = op.number if isinstance(op, ConstantOp) else None
    return number if isinstance(number, int) else None


DIVISIONS = frozenset(["div", "rem", "floordiv", "mod"])
COMPARISONS = frozenset(["eq", "ne", "lt", "le", "gt", "ge"])
LIBRARY_MATHS = frozenset(
    "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh "  # noqa: SIM905
    "cbrt erf erfc tgamma lgamma".split()
)
LIBRARY_SUFFIXES = {32: "f", 128: "f128"}
"""What C adds to the name of a function of reals with so many bits."""
ARITIES: dict[str, int] = {
    **dict.fromkeys(["convert", "bitcast", "paren", "neg", "abs", "not", "sqrt", "real", "imag", "conjugate"], 1),
    **dict.fromkeys(["floor", "ceil", "trunc", "round", "roundeven"], 1),
    **dict.fromkeys(["popcount", "leading_zeros", "trailing_zeros"], 1),
    **dict.fromkeys(LIBRARY_MATHS, 1),
    **dict.fromkeys(["add", "sub", "mul", "div", "rem", "floordiv", "mod", "pow", "min", "max", "copysign"], 2),
    **dict.fromkeys(["and", "or", "xor", "shl", "shr", "atan2", "hypot", "complex", "offset", "concat"], 2),
    **dict.fromkeys(COMPARISONS, 2),
    **dict.fromkeys(["select", "fma"], 3),
}


@irdl_op_definition
class ApplyOp(Op):
    """A pure function, applied to each element of arrays and each lane of vectors. `ARITIES` lists them.

    Operands have one element type, except that `pow` may have an integer exponent, `select` starts with a condition,
    and `offset` adds bytes to an address. A scalar may meet an array, but not a vector.

    `div` and `rem` truncate, as `convert` does; `floordiv` and `mod` round down. `round` takes halves away from zero,
    and `roundeven` to the even side, unless the program has set another rounding mode.
    `shr` keeps the sign of a signed type. `paren` is its operand, as a value that sums are not reordered across.
    Signed arithmetic never overflows, unless it has the flag `wraps`.
    """

    name = "prog.apply"
    HEADLINE: ClassVar = "function"
    function = prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    arguments = var_operand_def()
    result = result_def()

    def __init__(self, function: str, arguments: Sequence[SSAValue], kind: Attribute) -> None:
        self.build_from(arguments, kind, function=function)

    def verify_(self) -> None:
        if ARITIES.get(self.function.data) != len(self.arguments):
            raise VerifyException(f"no function '{self.function.data}' takes {len(self.arguments)} operands")
        if any(isinstance(argument.type, RefType) for argument in self.arguments):
            raise VerifyException("expected values, not places")


@irdl_op_definition
class ConditionalOp(Op):
    """What one of two regions yields; the other does not run. C's `?:`, `&&` and `||`. `unlikely` is of `then`."""

    name = "prog.conditional"
    flags = opt_prop_def(WordsAttr)
    condition = operand_def()
    result = result_def()
    then = region_def("single_block")
    otherwise = region_def("single_block")

    def __init__(self, condition: SSAValue, kind: Attribute) -> None:
        self.build_from((condition,), kind, 2)


@irdl_op_definition
class LoadOp(Op):
    """What a place holds. In core IR that is never an array, a string or a class."""

    name = "prog.load"
    place = operand_def(RefType)
    result = result_def()

    def __init__(self, place: SSAValue) -> None:
        self.build_from((place,), content_of(place))


@irdl_op_definition
class StoreOp(Op):
    """Copies the bits of a value to a place of the same type, which is not an array, a string or a class."""

    name = "prog.store"
    value = operand_def()
    place = operand_def(RefType)

    def __init__(self, value: SSAValue, place: SSAValue) -> None:
        self.build_from((value, place))

    def verify_(self) -> None:
        if self.value.type != content_of(self.place):
            raise VerifyException(f"cannot store {self.value.type} in {self.place.type}")


@irdl_op_definition
class AssignOp(Op):
    """Fortran's intrinsic assignment: the whole value is read first, strings are padded, and records copied deeply.

    A place that is an allocatable, not its `deref`, is allocated to fit. Numbers already have the place's type.
    `rank` says that this is one element of the assignment of an array, which decides how the old value is finalised.
    """

    name = "prog.assign"
    rank = opt_prop_def(IntAttr)
    value = operand_def()
    place = operand_def(RefType)

    def __init__(self, value: SSAValue, place: SSAValue) -> None:
        self.build_from((value, place))


@irdl_op_definition
class CallOp(Op):
    """Calls `symbol`; or, under the flag `indirect`, the procedure or code address that is the last operand.

    An argument is a place or a value, passed as `passing[k]` says. `keywords[k]` is how the source names it, or empty.
    Flags: `pure` (writes only its arguments, and reads globals), `const` (pure, and reads only its arguments),
    `elemental`, `bind_c`, `infallible` (never sets the run-time status), and `copies` (its result is not finalised).
    Under `gives_string`, the first argument stands for a function's result, and its length follows it directly.
    Under `by_sequence`, an argument that is an element may stand for the array that begins there.
    `intents[k]` is `in`, `out` or `inout`; without it any place may be read and written. A C function with `...` has
    `fixed` arguments before it.
    """

    name = "prog.call"
    HEADLINE: ClassVar = "symbol"
    symbol = prop_def(StringAttr)
    spelling = opt_prop_def(StringAttr)
    passing = opt_prop_def(WordsAttr)
    intents = opt_prop_def(WordsAttr)
    keywords = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)
    fixed = opt_prop_def(IntAttr)
    values = var_operand_def()
    result = opt_result_def()

    def __init__(
        self,
        symbol: str,
        values: Sequence[SSAValue],
        result: Attribute | None = None,
        passing: Iterable[Passing] | None = None,
        flags: Iterable[str] = (),
    ) -> None:
        self.build_from(values, result, symbol=symbol, flags=words(flags))
        if passing is None:
            passing = [Passing.REFERENCE if isinstance(a.type, RefType) else Passing.VALUE for a in self.arguments]
        self.set(passing=words(passing))

    @property
    def arguments(self) -> Sequence[SSAValue]:
        return self.values[:-1] if self.has("indirect") else self.values

    def call_directly(self, symbol: str) -> None:
        """For an indirect call whose procedure is known."""
        self.operands = self.arguments
        self.remove_flags("indirect")
        self.set(symbol=symbol)

    def verify_(self) -> None:
        if len(self.words_of("passing")) != len(self.arguments):
            raise VerifyException("each argument needs its way of passing")


@irdl_op_definition
class AbsentOp(Op):
    """An optional argument that is left out, or `null()`."""

    name = "prog.absent"
    place = result_def(RefType)

    def __init__(self, kind: RefType) -> None:
        self.build_from((), kind)


@irdl_op_definition
class ProcedureValueOp(Op):
    """The procedure `symbol`, with its host's frame if it is nested. As an address, only its code."""

    name = "prog.procedure_value"
    HEADLINE: ClassVar = "symbol"
    symbol = prop_def(StringAttr)
    result = result_def()

    def __init__(self, symbol: str, kind: Attribute = PROCEDURE) -> None:
        self.build_from((), kind, symbol=symbol)


@irdl_op_definition
class FailOp(Op):
    """A run-time error at this op's location: sets the status and returns. Each `{}` shows an integer operand."""

    name = "prog.fail"
    HEADLINE: ClassVar = "message"
    message = prop_def(StringAttr)
    values = var_operand_def()

    def __init__(self, message: str, values: Sequence[SSAValue] = ()) -> None:
        self.build_from(values, message=message)
