"""The kernels to the standard dialects, with NVIDIA's intrinsics for the grid."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import ModuleOp, i32, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import offload, prog
from loopwright.lowering.gpu.threads import Question, answer_questions
from loopwright.lowering.standard.affine import ConvertAffineToScf
from loopwright.lowering.standard.convert import ConvertProgToStandard

_REGISTERS = {gpu.ThreadIdOp: "tid", gpu.BlockIdOp: "ctaid", gpu.BlockDimOp: "ntid", gpu.GridDimOp: "nctaid"}
_SHARED_ALIGNMENT = 16


@dataclass(frozen=True)
class ConvertGpuToNvvm(ModulePass):
    """Lowers each `gpu.module` as the `standard` stage does the host's code. A kernel keeps its attributes."""

    name = "convert-gpu-to-nvvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for device in [each for each in op.body.block.ops if isinstance(each, gpu.ModuleOp)]:
            module = ModuleOp([source.clone() for source in prog.sources_of(op)])
            prog.store_settings(
                module, replace(prog.settings_of(op), triple=offload.TRIPLE, shared=False, whole_program=False)
            )
            bounds = {}
            for kernel in [each for each in device.body.block.ops if isinstance(each, prog.ProcedureOp)]:
                _use_intrinsics(prog.Builder(module.body.block, kernel.location).move(kernel))
                bounds[kernel.symbol] = kernel.attributes
            ConvertProgToStandard().apply(ctx, module)
            ConvertAffineToScf().apply(ctx, module)
            for each in list(module.body.block.ops):
                prog.Builder(device.body.block, each.location).move(each)
                if isinstance(each, llvm.FuncOp) and each.sym_name in bounds:
                    each.attributes.update(bounds[each.sym_name])


def shared_offsets(kernel: prog.ProcedureOp) -> tuple[dict[prog.VariableOp, int], int]:
    """Where each shared array starts, and the bytes of them all."""
    offsets, total = {}, 0
    for op in prog.walk(kernel):
        if isinstance(op, prog.VariableOp) and op.has("shared"):
            offsets[op] = total
            total = prog.aligned(total + (prog.size_of(op.content) or 0), _SHARED_ALIGNMENT)
    return offsets, total


def _read_register(builder: prog.Builder, question: Question, axis: int) -> SSAValue:
    name = f"llvm.nvvm.read.ptx.sreg.{_REGISTERS[question]}.{'xyz'[axis]}"
    return builder.convert(builder.call(name, result=i32).results[0], i64)


def _use_intrinsics(kernel: prog.ProcedureOp) -> None:
    answer_questions(kernel, _read_register)
    for barrier in [op for op in prog.walk(kernel) if isinstance(op, gpu.BarrierOp)]:
        with (builder := prog.Builder.before(barrier)).statement():
            builder.call("llvm.nvvm.barrier.cta.sync.aligned.all", builder.constant(0, i32))
        prog.erase(barrier)
    for array, offset in shared_offsets(kernel)[0].items():
        _share(array, offset)


def _share(array: prog.VariableOp, offset: int) -> None:
    builder = prog.Builder.before(array)

    def view() -> SSAValue:
        start = builder.call(offload.SHARED_MEMORY, result=prog.ADDRESS).results[0]
        address = builder.apply("offset", start, builder.constant(offset))
        return builder.value(prog.ViewOp(address, array.content, [*map(builder.copy, array.bound_values)]))

    prog.replace_op(array, builder.associate(array.spelling.data, view))
