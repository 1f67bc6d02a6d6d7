"""Clocks, random numbers, the command line and GNU's system calls. They stay `prog.intrinsic` ops, for the runtime."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NoReturn

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.signatures import FUNCTIONS, SUBROUTINES, checked, function
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation
from loopwright.frontends.fortran.semantics.datatypes import INDEX, INTEGER, LOGICAL, REAL, Type, character
from loopwright.frontends.fortran.semantics.typed import Computed, Expression

_ASKED = "length?:i0! status?:i0!"
_SUBROUTINES = {
    "system_clock": "count?:i0! count_rate?:ir0! count_max?:i0!",
    "cpu_time": "time:r0!",
    "date_and_time": "date?:s0! time?:s0! zone?:s0! values?:i1!",
    "random_number": "harvest:r!",
    "random_seed": "size?:i0! put?:i1 get?:i1!",
    "random_init": "repeatable:l0 image_distinct:l0",
    "get_command": f"command?:s0! {_ASKED} errmsg?:s0!",
    "get_command_argument": f"number:i0 value?:s0! {_ASKED} errmsg?:s0!",
    "get_environment_variable": f"name:s0 value?:s0! {_ASKED} trim_name?:l0 errmsg?:s0!",
    "execute_command_line": "command:s0 wait?:l0 exitstat?:i0! cmdstat?:i0! cmdmsg?:s0!",
    "getarg": "pos:i0 value:s0!",
    "getenv": "name:s0 value:s0!",
    "exit": "status?:i0",
    "abort": "",
    "flush": "unit?:i0",
    "sleep": "seconds:i0",
    "system": "command:s0 status?:i0!",
    "srand": "seed:i0",
    "second": "time:r0!",
    "etime": "values:r1! time:r0!",
    "dtime": "values:r1! time:r0!",
    "ctime": "time:i0 result:s0!",
    "ftell": "unit:i0 offset:i0!",
    "fseek": "unit:i0 offset:i0 whence:i0 status?:i0!",
    "getcwd": "c:s0! status?:i0!",
    "chdir": "name:s0 status?:i0!",
    "hostnm": "c:s0! status?:i0!",
    "unlink": "path:s0 status?:i0!",
    "rename": "path1:s0 path2:s0 status?:i0!",
    "fdate": "date:s0!",
    "itime": "values:i1!",
    "idate": "values:i1!",
}
"""A `!` marks an argument that is written."""
_FUNCTIONS: dict[str, tuple[str, Type]] = {
    "command_argument_count": ("", INTEGER),
    "iargc": ("", INTEGER),
    "system": ("command:s0", INTEGER),
    "rand": ("flag?:i0", REAL),
    "irand": ("flag?:i0", INTEGER),
    "second": ("", REAL),
    "etime": ("values:r1!", REAL),
    "dtime": ("values:r1!", REAL),
    "secnds": ("x:r0", REAL),
    "mclock": ("", INTEGER),
    "mclock8": ("", INDEX),
    "access": ("name:s0 mode:s0", INTEGER),
    "ftell": ("unit:i0", INDEX),
    "time": ("", INTEGER),
    "time8": ("", INDEX),
    "getpid": ("", INTEGER),
    "getcwd": ("c:s0!", INTEGER),
    "chdir": ("name:s0", INTEGER),
    "hostnm": ("c:s0!", INTEGER),
    "unlink": ("path:s0", INTEGER),
    "rename": ("path1:s0 path2:s0", INTEGER),
    "isatty": ("unit:i0", LOGICAL),
}
_DATE_LENGTH = 24
_PURE = ("command_argument_count", "iargc")


@function("is_iostat_end is_iostat_eor", "i:i")
def _is_iostat(call: Call) -> Expression:
    code = -1 if call.name.endswith("end") else -2
    return call.elemental(
        LOGICAL, lambda status: status == code, lambda builder, status: builder.apply("eq", status, code)
    )


@function("compiler_version compiler_options", "")
def _compiler(call: Call) -> Expression:
    if call.lifter.is_source:
        return call.as_written(character(None), ())
    text = "Loopwright" if call.name == "compiler_version" else f"-O{call.lifter.settings.level}"
    return call.constant(character(len(text)), text.encode())


def _operands(call: Call, signature: str) -> dict[str, SSAValue]:
    lifter = call.lifter
    written = {word.split(":")[0].removesuffix("?") for word in signature.split() if word.endswith("!")}
    return {
        name: lifter.place(lifter.definable(argument)) if name in written else lifter.operand(argument)
        for name, argument in call.arguments.items()
    }


def _lift(signature: str, kind: Type | None, invocation: Invocation) -> Expression | None:
    call = checked(invocation, signature.replace("!", ""))

    def build() -> prog.IntrinsicOp:
        result = None if kind is None else call.lifter.value_type(kind)
        return call.builder.add(prog.IntrinsicOp(call.name, _operands(call, signature), result, ["impure"]))

    if kind is None:
        build()
        return None
    return Computed(call.node, kind, (), lambda: build().results[0])


SUBROUTINES.update({name: Intrinsic(partial(_lift, each, None), True, False) for name, each in _SUBROUTINES.items()})
FUNCTIONS.update({name: Intrinsic(partial(_lift, *each), False, name in _PURE) for name, each in _FUNCTIONS.items()})


def _date(signature: str, answer: str, invocation: Invocation) -> Expression:
    """The function that goes with a subroutine."""
    call, kind = checked(invocation, signature), character(_DATE_LENGTH)

    def build() -> SSAValue:
        text = call.builder.variable("date", call.lifter.ir_type(kind))
        call.builder.add(prog.IntrinsicOp(call.name, {**_operands(call, signature), answer: text}, None, ["impure"]))
        return call.builder.load(text)

    return call.as_written(kind, (), ["impure"]) if call.lifter.is_source else Computed(call.node, kind, (), build)


FUNCTIONS["ran"] = Intrinsic(lambda given: FUNCTIONS["rand"].lift(replace(given, name="rand")), is_pure=False)
FUNCTIONS["fdate"] = Intrinsic(partial(_date, "", "date"), is_pure=False)
FUNCTIONS["ctime"] = Intrinsic(partial(_date, "time:i0", "result"), is_pure=False)


def _refuse(invocation: Invocation) -> NoReturn:
    invocation.lifter.not_covered(invocation.node, f"the intrinsic procedure '{invocation.name}'")


_EITHER = "chmod fget fgetc fput fputc fstat kill link lstat signal stat symlnk ttynam umask"
for name in f"{_EITHER} fnum getgid getuid ierrno malloc".split():
    FUNCTIONS[name] = Intrinsic(_refuse)
for name in f"{_EITHER} alarm backtrace free gerror getlog gmtime ltime perror".split():
    SUBROUTINES[name] = Intrinsic(_refuse, is_subroutine=True)
