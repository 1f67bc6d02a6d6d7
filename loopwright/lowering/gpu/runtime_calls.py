"""`offload` ops to calls of `runtime/gpu`, and kernels to a module of their own."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp, StringAttr, f64, i64
from xdsl.ir import Block, Region
from xdsl.passes import ModulePass

from loopwright.dialects import offload, prog
from loopwright.dialects.offload import Intent, Role, Shape
from loopwright.lowering.gpu.emulation import emulated
from loopwright.lowering.gpu.nvvm import shared_offsets
from loopwright.lowering.gpu.uses import name_of

_PROGRAM = "gpu.program"


@dataclass(frozen=True)
class ConvertOffloadToRuntime(ModulePass):
    """Each kernel also leaves a copy behind that emulates it, and a record that tells the runtime of both."""

    name = "convert-offload-to-runtime"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = {each.symbol.data: each for each in prog.procedures_in(op) if each.has("kernel")}
        launches = []
        for each in list(prog.walk(op)):
            if isinstance(each, offload.HostOp):
                _convert_intent(each)
            elif isinstance(each, offload.LaunchOp):
                launches.append(each)
        for launch in launches:
            _describe(kernels[launch.kernel.data], launch)
            _convert_launch(launch)
        if kernels:
            _gather(op, list(kernels.values()))


def _call(builder: prog.Builder, function: str, *arguments: prog.Operand, is_fallible: bool = False) -> prog.CallOp:
    """Places go by descriptor."""
    call = builder.call(f"lw_gpu_{function}", *arguments, result=i64 if is_fallible else None)
    ways = (
        prog.Passing.DESCRIPTOR if isinstance(each.type, prog.RefType) else prog.Passing.VALUE for each in call.values
    )
    call.set(passing=prog.words(ways))
    call.add_flags(*["infallible"] * (not is_fallible))
    return call


def _convert_intent(op: offload.HostOp) -> None:
    builder, intent, place = prog.Builder.before(op), op.intent.data, op.place
    if place is None:
        _call(builder, "mirrors_release_all" if intent == Intent.ALL else "device_wait")
    elif intent in (Intent.FRESH, Intent.FREE):
        _call(builder, f"mirrors_{intent}", place)
    elif (size := prog.size_of(prog.content_of(place))) is not None and not prog.rank_of(prog.content_of(place)):
        address = builder.inquire(prog.Inquiry.ADDRESS, place)
        _call(builder, "mirrors_touch_bytes", address, size, int(intent == Intent.WRITE))
    else:
        _call(builder, "mirrors_touch", place, int(intent == Intent.WRITE))
    prog.erase(op)


def _convert_launch(launch: offload.LaunchOp) -> None:
    builder = prog.Builder.before(launch)
    _call(builder, "launch_begin")
    for role, value in launch.arguments:
        code = list(Role).index(role)
        if isinstance(value.type, prog.RefType):
            call = _call(builder, "launch_add_place", code, value, builder.literal(name_of(value).encode() + b"\0"))
            call.set(passing=prog.words([*call.words_of("passing")[:-1], prog.Passing.REFERENCE]))
        else:
            _call(
                builder,
                "launch_add_word",
                code,
                builder.apply("bitcast", value, kind=i64) if value.type == f64 else value,
            )
    record = builder.variable("kernel", i64, storage=prog.Storage.GLOBAL, symbol=f"{launch.kernel.data}.record")
    address = builder.inquire(prog.Inquiry.ADDRESS, record)
    prog.replace_op(
        launch, _call(builder, "launch_run", address, launch.work, *launch.extents, is_fallible=True).results[0]
    )


def _describe(kernel: prog.ProcedureOp, launch: offload.LaunchOp) -> None:
    """Writes the `Kernel` of `runtime/gpu/launch.py`."""
    name, threads, builder = kernel.symbol.data, launch.threads.data, prog.Builder.before(kernel)
    builder.add(prog.GlobalOp(f"{name}.name", len(name) + 1, name.encode(), ["constant", "private"]))
    targets = [_PROGRAM, f"{name}.name", emulated(kernel, threads).symbol.data]
    words = [
        *[0] * len(targets),
        0,
        shared_offsets(kernel)[1],
        threads,
        list(Shape).index(Shape(launch.shape.data)),
    ]
    content = struct.pack(f"<{len(words)}q", *words)
    record = builder.add(prog.GlobalOp(f"{name}.record", len(content), content, ["private"]))
    record.set(targets=prog.words(targets), target_offsets=prog.numbers(range(0, prog.WORD * len(targets), prog.WORD)))


def _gather(module: ModuleOp, kernels: list[prog.ProcedureOp]) -> None:
    builder = prog.Builder(module.body.block, kernels[0].location)
    record = builder.add(prog.GlobalOp(_PROGRAM, 2 * prog.WORD, flags=["private"]))
    record.set(targets=prog.words([offload.PTX]), target_offsets=prog.numbers([0]))
    device = builder.add(
        gpu.ModuleOp.create(properties={"sym_name": StringAttr("gpu.kernels")}, regions=[Region(Block())])
    )
    with builder.inside(device.body):
        for kernel in kernels:
            builder.move(kernel)
