"""The text of a whole module: its globals and functions."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects import llvm
from xdsl.dialects.builtin import FileLineColLoc, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import NotCovered
from loopwright.targets.llvm import flow, instructions, spelling  # noqa: F401  (They register their rules.)
from loopwright.targets.llvm.metadata import Metadata
from loopwright.targets.llvm.writer import Writer, literal

_NO_GATHERS = "+prefer-no-gather,+prefer-no-scatter"
_FAR_DATA = 32 << 20
"""Globals of this size lie apart from the code, since together they may be out of reach of 32-bit offsets."""


def _size_of(kind: Attribute) -> int:
    """Of a global, which is made of bytes and addresses."""
    if isinstance(kind, llvm.LLVMStructType):
        return sum(map(_size_of, kind.types))
    return kind.size.data if isinstance(kind, llvm.LLVMArrayType) else prog.WORD


def _initial_value(value: SSAValue) -> str:
    fields = {}
    op = value.owner
    while isinstance(op, llvm.InsertValueOp):
        fields[op.position.get_values()[0]] = f"{spelling.type_name(op.value.type)} {_initial_value(op.value)}"
        op = op.container.owner
    assert isinstance(op, Operation)
    return f"{{{', '.join(fields[index] for index in sorted(fields))}}}" if fields else literal(op)


class ModuleText:
    def __init__(self, module: Operation, embedded: Mapping[str, bytes] | None = None) -> None:
        """`embedded` gives the content of constants that the module only declares."""
        self.module, self.embedded = module, embedded or {}
        self.settings = prog.settings_of(module)
        self.metadata = Metadata()
        self.declarations: dict[str, str] = {}
        self.kept: list[str] = []

    def text(self, data_layout: str) -> str:
        lines = [f'target datalayout = "{data_layout}"', f"target triple = {spelling.quoted(self.settings.triple)}"]
        symbols = set()
        for op in self.module.regions[0].block.ops:
            if isinstance(op, llvm.GlobalOp | llvm.FuncOp):
                symbols.add(op.sym_name.data)
                lines += self._function(op) if isinstance(op, llvm.FuncOp) else [self._global(op)]
            elif not isinstance(op, prog.RemarkOp) and op.name != "gpu.module":
                raise NotCovered(prog.position_of(op), f"`{op.name}` in LLVM IR")
        lines += [text for symbol, text in self.declarations.items() if symbol not in symbols]
        if kept := [*self.kept, *(f"@{symbol}" for symbol in self.declarations if symbol.startswith("_ZGV"))]:
            # Only the loader or the vectoriser uses these, so LLVM would drop them.
            listed = f"[{len(kept)} x ptr] [{', '.join(f'ptr {each}' for each in kept)}]"
            lines.append(f'@llvm.compiler.used = appending global {listed}, section "llvm.metadata"')
        lines.append(f"attributes #0 = {{ {' '.join(self._machine_traits())} }}")
        return "\n".join([*lines, *self.metadata.text(), ""])

    def _machine_traits(self) -> list[str]:
        settings = self.settings
        traits = {"target-cpu": settings.cpu, "target-features": settings.features}
        if settings.triple.startswith("x86_64"):
            # Gathers and scatters are slow where LLVM would choose them. Those that it is given are kept.
            traits["target-features"] = ",".join(filter(None, [settings.features, _NO_GATHERS]))
            traits |= dict.fromkeys(["prefer-vector-width", "min-legal-vector-width"], str(8 * settings.vector_bytes))
        if settings.debug:
            traits["frame-pointer"] = "all"
        return ["nounwind", "uwtable", *(f'"{key}"={spelling.quoted(value)}' for key, value in traits.items() if value)]

    def _linkage(self, op: llvm.GlobalOp | llvm.FuncOp) -> str:
        """Of a definition. Only in a shared library can another object's take its place."""
        linkage = op.linkage.linkage.data
        is_own = linkage == "internal" or (not self.settings.shared and linkage == "external")
        return ("" if linkage == "external" else f"{linkage} ") + ("dso_local " if is_own else "")

    def _global(self, op: llvm.GlobalOp) -> str:
        name, kind = spelling.symbol(op.sym_name.data), spelling.type_name(op.global_type)
        if content := self.embedded.get(op.sym_name.data):
            return f"{name} = internal constant [{len(content)} x i8] c{spelling.quoted(content)}"
        storage = "constant" if op.constant else "global"
        if op.thread_local_:
            storage = f"thread_local{'' if self.settings.shared else '(initialexec)'} {storage}"
        is_far = _size_of(op.global_type) >= _FAR_DATA and self.settings.triple.startswith("x86_64")
        model = ', code_model "large"' if is_far and not op.thread_local_ else ""
        if op.value is not None:
            value = spelling.constant(op.value)
        elif op.body.blocks and op.body.block.last_op:
            value = _initial_value(op.body.block.last_op.operands[0])
        else:
            return f"{name} = external {storage} {kind}{model}"
        alignment = f", align {op.alignment.value.data}" if op.alignment else ""
        section = f", section {spelling.quoted(op.section.data)}" if op.section else ""
        self.kept += [name] * bool(section)
        return f"{name} = {self._linkage(op)}{storage} {kind} {value}{section}{model}{alignment}"

    def _function(self, op: llvm.FuncOp) -> list[str]:
        signature, name, blocks = op.function_type, op.sym_name.data, list(op.body.blocks)
        notes = [*map(spelling.notes, op.arg_attrs.data)] if op.arg_attrs else [""] * len(signature.inputs)
        parameters = [spelling.type_name(kind) + note for kind, note in zip(signature.inputs, notes, strict=True)]
        result = (
            f"{spelling.notes(op.res_attrs.data[0]) if op.res_attrs else ''} {spelling.type_name(signature.output)}"
        )
        passed = [each.data for each in op.passthrough or () if isinstance(each, StringAttr)]
        traits = "".join(f' "{each}"="true"' if "-" in each else f" {each}" for each in passed)
        if not blocks:
            listed = ", ".join([*parameters, *["..."] * signature.is_variadic])
            return [f"declare{result} {spelling.symbol(name)}({listed}) nounwind{traits}"]
        has_lines = self.settings.debug and isinstance(op.location, FileLineColLoc)
        subprogram = self.metadata.subprogram(name, op.location) if has_lines else None  # type: ignore[arg-type]
        out = Writer(self.metadata, self.declarations, subprogram)
        listed = ", ".join(f"{each} {out.names[value]}" for each, value in zip(parameters, blocks[0].args, strict=True))
        for block in blocks:
            out.begin(out.names[block], () if block is blocks[0] else block.args)
            out.write_ops(block)
        head = f"define {self._linkage(op)}{result.lstrip()} {spelling.symbol(name)}({listed}) #0{traits}"
        return [f"{head}{f' !dbg {subprogram}' if subprogram else ''} {{", *out.finish(), "}"]
