"""The runtime call for each intrinsic that asks the system, or draws random numbers."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import f64, i1, i64
from xdsl.ir import SSAValue

from loopwright.dialects import io, prog
from loopwright.lowering.io.descriptions import category_of
from loopwright.lowering.io.runtime_call import RuntimeCall, is_array

SIGNATURES = {
    "system_clock": "clocks: count= count_rate?real count_rate= count_max=",
    "cpu_time": "clocks: time=",
    "second": "clocks: time=",
    "etime": "clocks: values[] time=",
    "dtime": "clocks: values[] time=",
    "secnds": "clocks: x",
    "mclock": "clocks:",
    "mclock8": "clocks:",
    "ctime": "clocks: time result=",
    "date_and_time": "clocks: date= time= zone= values[]",
    "itime": "clocks: values[]",
    "idate": "clocks: values[]",
    "fdate": "clocks: date=",
    "time": "clocks:",
    "time8": "clocks:",
    "sleep": "clocks: seconds",
    "random_number": "random: harvest=",
    "random_seed": "random: size= put[] get[] @",
    "random_init": "random: repeatable image_distinct",
    "rand": "random: flag",
    "irand": "random: flag",
    "srand": "random: seed",
    "command_argument_count": "system:",
    "iargc": "system:",
    "get_command": "system: command= length= status=",
    "get_command_argument": "system: number value= length= status= errmsg=",
    "getarg": "system: pos value=",
    "get_environment_variable": "system: name value= length= status= trim_name",
    "getenv": "system: name value=",
    "execute_command_line": "system: command wait exitstat= cmdstat= cmdmsg= @",
    "system": "system: command status=",
    "exit": "system: status",
    "abort": "system:",
    "getpid": "system:",
    "getcwd": "system: c= status=",
    "hostnm": "system: c= status=",
    "chdir": "system: name status=",
    "unlink": "system: path status=",
    "rename": "system: path1 path2 status=",
    "access": "system: name mode",
    "pause": "io_extensions: message",
    "ftell": "io_extensions: unit offset=",
    "fseek": "io_extensions: unit offset whence status=",
    "flush": "io_extensions: unit",
    "isatty": "io_extensions: unit",
}
"""The runtime's module, and the parameters of its function `NAME_intrinsic`.

A bare name is a scalar, as `bytes`, and `x=` one that is set. `x[]` is an array, `x?real` tells whether `x` is real,
and `@` is the source position.
"""


def lower_intrinsic(op: prog.IntrinsicOp, builder: prog.Builder) -> SSAValue | None:
    name, given = op.function.data, op.arguments
    module, _, parameters = SIGNATURES[name].partition(":")
    if name == "random_number" and is_array(given["harvest"]):
        name, parameters = "random_array", "harvest[]"
    call = RuntimeCall(builder, f"{module}_{name}_intrinsic")
    for parameter in parameters.split():
        _pass(call, parameter, given)
    if op.result is None:
        call.build()
        return None
    is_real = category_of(op.result.type) is io.Category.REAL
    result = call.build(f64 if is_real else i64).results[0]
    is_truth = op.result.type == i1 or isinstance(op.result.type, prog.LogicalType)
    return builder.convert(builder.apply("ne", result, 0) if is_truth else result, op.result.type)


def _pass(call: RuntimeCall, parameter: str, given: dict[str, SSAValue]) -> None:
    value = given.get(re.split(r"\W", parameter)[0])
    if parameter == "@":
        call.where()
    elif parameter.endswith("[]"):
        call.descriptor(value, "in" if parameter == "put[]" else "inout")
    elif parameter.endswith("?real"):
        call.number(value is not None and category_of(prog.content_of(value)) is io.Category.REAL)
    else:
        call.storage(value, "inout" if parameter.endswith("=") else "in")
