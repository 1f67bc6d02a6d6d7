"""Makes a Python function of a compiled procedure.

Its text is written for the signature, since a loop over the arguments would take longer than the call itself. That text
holds numbers and positions, and nothing of the user's. Argument k is `ak`, and what is passed for it is `pk`.
"""

from __future__ import annotations

import ctypes
import keyword
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from struct import Struct
from typing import Any

import numpy

from loopwright.driver.loading import conversions, descriptors
from loopwright.driver.loading.repeats import quickened
from loopwright.driver.loading.signatures import Argument, Signature

Function = Callable[..., Any]

_DATA_OFFSET = object.__basicsize__
"""Where NumPy's C interface finds an array's address. `array.ctypes.data` would take longer than the whole call."""


class RunTimeError(RuntimeError):
    """Compiled code met an error or a `stop`. A program would have ended with `exit_status`."""

    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message, exit_status)
        self.message, self.exit_status = message, exit_status

    def __str__(self) -> str:
        return self.message


def python_function(signature: Signature, library: ctypes.CDLL) -> Function:
    """A call through ctypes releases the GIL."""
    code, result = library[signature.symbol], signature.result
    code.restype = conversions.cell_type(result) if result and not result.order else None
    scope: dict[str, Any] = {"code": code, "name": signature.name, "arguments": signature.arguments}
    scope |= {"ndarray": numpy.ndarray, "word_at": ctypes.c_void_p.from_address, "byref": ctypes.byref}
    scope |= {"conversions": conversions, "size_t": ctypes.c_size_t, **_endings(library)}
    for at, each in _numbered(signature):
        if each.order:
            scope |= {
                f"dtype{at}": numpy.dtype(each.dtype),
                f"pack{at}": Struct(f"{descriptors.words_for(each)}q").pack,
            }
            scope |= {f"cell{at}": descriptors.cell_type(each), f"adopt{at}": descriptors.adopter(each, library)}
        elif each.dtype != "str":
            scope[f"cell{at}"] = conversions.cell_type(each)
    exec(_text(signature, "take_ending" in scope, "flush" in scope), scope)
    function: Function = scope["call"]
    names = _parameter_names([each for each in signature.arguments if each.is_passed])
    local_names = (f".{each}" for each in function.__code__.co_varnames[len(names) :])
    function.__code__ = function.__code__.replace(co_name=signature.name, co_varnames=(*names, *local_names))
    function.__name__ = function.__qualname__ = signature.name
    function.__doc__ = "\n".join(map(_described, signature.arguments)).strip()
    return quickened(function, signature, library, scope)


def _numbered(signature: Signature) -> list[tuple[int, Argument]]:
    """In the order of the call. A function that gives an array takes that first, though it has the last number."""
    listed, result = list(enumerate(signature.arguments)), signature.result
    return [(len(listed), result), *listed] if result and result.order else listed


def _parameter_names(arguments: Sequence[Argument]) -> list[str]:
    names: list[str] = []
    for each in arguments:
        name = each.name.replace("$", "_") or "_"
        while keyword.iskeyword(name) or name in names or (name != each.name and name in (a.name for a in arguments)):
            name += "_"
        names.append(name)
    return names


def _described(argument: Argument) -> str:
    rank = f" array of rank {len(argument.extents) or 'any'}, {argument.order} order" * bool(argument.order)
    role = "returned" if not argument.is_passed else argument.intent
    facts = filter(None, [argument.dtype + rank, role, "optional" * argument.is_optional])
    return "" if argument.formula else f"{argument.name}: {', '.join(facts)}"


def _endings(library: ctypes.CDLL) -> dict[str, Any]:
    """What must follow each call. Code that cannot fail is linked without the runtime, and needs nothing."""

    def error(ending: int) -> RunTimeError:
        status = ctypes.c_int64.from_address(ending)
        message = ctypes.string_at(ending + ctypes.sizeof(status)).decode(errors="replace")
        return RunTimeError(message.strip() or "STOP", status.value)

    if not hasattr(library, "lw_control_catch_endings"):
        return {}
    library.lw_control_catch_endings()
    take_ending = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("lw_control_take_ending", library))
    prints = any(hasattr(library, each) for each in ("lw_io_statement_end", "lw_sac_start"))
    flush = {"flush": library.lw_control_flush_output} if prints else {}
    return {"take_ending": take_ending, "error": error, **flush}


def _text(signature: Signature, may_fail: bool, may_print: bool) -> str:
    listed, result = _numbered(signature), signature.result
    visible = [(at, each) for at, each in listed if each.is_passed]
    last_needed = max((at for at, each in visible if not each.is_optional), default=-1)
    lines = [line for at, each in sorted(listed, key=lambda pair: not pair[1].is_passed) for line in _passing(at, each)]
    lines += [line for at, each in visible for line in _shape_test(at, each)]
    lines += _overlap_tests([(at, each) for at, each in visible if each.order])
    lengths = [f"size_t(0 if p{at} is None else len(p{at}))" for at, each in listed if each.dtype == "str"]
    lines.append(f"value = code({', '.join([*(f'p{at}' for at, _ in listed), *lengths])})")
    lines += ["flush()"] * may_print + ["if ending := take_ending(): raise error(ending)"] * may_fail
    values = [] if result is None or result.order else ["bool(value)" if result.is_logical else "value"]
    values = [f"{each}.value" if result and "complex" in result.dtype else each for each in values]
    values += [_returned(at, each) for at, each in listed if each.is_returned]
    heading = f"def call({', '.join(f'a{at}' + '=None' * (at > last_needed) for at, _ in visible)}):"
    return "\n    ".join([heading, *lines, f"return {', '.join(values)}"])


def _passing(at: int, argument: Argument) -> Iterator[str]:
    if argument.formula:
        yield f"a{at} = {argument.formula}"
    elif argument.dtype == "str" and not argument.is_passed:
        yield f"a{at} = ''"
    elif not argument.is_passed:
        yield f"c{at} = cell{at}(); p{at} = byref(c{at})"
        return
    lines = _array_passing(at, argument) if argument.order else _scalar_passing(at, argument)
    if argument.is_optional:
        yield from (f"if a{at} is None: c{at} = p{at} = None", "else:")
    yield from ("    " * argument.is_optional + line for line in lines)


def _scalar_passing(at: int, argument: Argument) -> Iterator[str]:
    if argument.dtype == "str":
        yield f"c{at} = p{at} = conversions.as_text(arguments[{at}], name, a{at})"
        return
    if argument.is_logical or "int" not in argument.dtype:
        is_usual = f"type(a{at}) is {'bool' if argument.is_logical else 'float'}"
    else:
        limits = numpy.iinfo(argument.dtype)
        is_usual = f"type(a{at}) is int and {limits.min} <= a{at} <= {limits.max}"
    yield f"c{at} = cell{at}(a{at}) if {is_usual} else conversions.as_cell(arguments[{at}], name, a{at})"
    yield f"p{at} = c{at}" if argument.passing == "value" else f"p{at} = byref(c{at})"


def _array_passing(at: int, argument: Argument) -> Iterator[str]:
    rank, flags = len(argument.extents), conversions.needed_flags(argument)
    tests = [f"type(a{at}) is ndarray", f"a{at}.dtype is dtype{at}", f"a{at}.flags.num & {flags} == {flags}"]
    is_usual = " and ".join([*tests, *[f"a{at}.ndim == {rank}"] * bool(rank)])
    yield f"if not ({is_usual}): conversions.check_array(arguments[{at}], name, a{at})"
    yield f"p{at} = word_at(id(a{at}) + {_DATA_OFFSET})"
    if argument.passing != "reference":
        is_allocatable = argument.passing == "allocatable"
        axes = [f"{int(not is_allocatable)}, shape[{axis}], strides[{axis}]" for axis in range(rank)]
        head = f"p{at}.value, {numpy.dtype(argument.dtype).itemsize}, 0, {rank}"
        yield f"shape, strides = a{at}.shape, a{at}.strides"
        yield f"p{at} = pack{at}({head}, {', '.join(axes[::-1] if is_allocatable else axes)})"


def _shape_test(at: int, argument: Argument) -> Iterator[str]:
    """Only the dimension that runs slowest may be longer than declared, since it moves no element."""
    slowest = 0 if argument.order == "C" else len(argument.extents) - 1
    tests = [
        f"shape[{axis}] {'<' if axis == slowest else '!='} {extent}"
        for axis, extent in enumerate(argument.extents)
        if extent is not None
    ]
    if tests:
        yield f"if a{at} is not None and (shape := a{at}.shape) and ({' or '.join(tests)}):"
        wanted = ", ".join(map(str, argument.extents))
        yield f"    raise conversions.wrong_shape(arguments[{at}], name, [{wanted}], shape)"


def _overlap_tests(arrays: Sequence[tuple[int, Argument]]) -> Iterator[str]:
    """Two arrays that each own their memory need no closer look."""
    for (one, first), (other, second) in combinations(arrays, 2):
        if first.must_not_overlap(second):
            is_given = f"a{one} is not None and a{other} is not None"
            yield f"if {is_given} and (a{one} is a{other} or not a{one}.base is a{other}.base is None):"
            yield f"    conversions.check_apart(arguments[{one}], arguments[{other}], name, a{one}, a{other})"


def _returned(at: int, argument: Argument) -> str:
    if argument.order:
        return f"adopt{at}(c{at})"
    value = f"conversions.text_in(c{at})" if argument.dtype == "str" else f"{'bool' * argument.is_logical}(c{at}.value)"
    return f"(None if c{at} is None else {value})"
