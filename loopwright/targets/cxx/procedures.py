"""A module of core IR that has no text of its own, as a C file. It calls and is called as its native code would be."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import NotCovered
from loopwright.targets.cxx.code import Code, binary, call, cast, integer, string, unary
from loopwright.targets.cxx.descriptors import WORD_DEFINITION, WORD_TYPE, DescriptorPrinter
from loopwright.targets.cxx.names import Names, Types, declaration
from loopwright.targets.cxx.places import address_at, at_offset, pointer_to

_ALIGNMENT = 64


class _File:
    """What the procedures share: the C names of symbols, and the declarations that those need."""

    def __init__(self, module: ModuleOp) -> None:
        self.names = Names()
        self.types = Types(self.names, is_cplusplus=False, has_user_records=False)
        self.declarations: dict[str, str] = {}
        self._symbols: dict[str, str] = {}
        self.procedures = {each.symbol.data: each for each in prog.procedures_in(module)}
        for symbol in self.procedures:
            self.name_of(symbol)

    def name_of(self, symbol: str) -> str:
        if symbol not in self._symbols:
            self._symbols[symbol] = self.names.fresh_everywhere(symbol)
        return self._symbols[symbol]

    def declare(self, symbol: str, text: str, is_private: bool = False) -> str:
        """`text` shows the name as `@`."""
        name = self.name_of(symbol)
        label = "" if name == symbol or is_private else f" __asm__({string(symbol.encode()).text})"
        self.declarations.setdefault(symbol, f"{text.replace('@', name)}{label};")
        return name

    def function(self, symbol: str, result: str, parameters: Sequence[str]) -> str:
        return self.declare(symbol, f"{declaration(result, '@')}({', '.join(parameters) or 'void'})")


class _ProcedurePrinter(DescriptorPrinter):
    def __init__(self, procedure: prog.ProcedureOp, file: _File) -> None:
        super().__init__(procedure, b"", file.names, file.types)
        self.file = file
        self._parameters: dict[prog.VariableOp, str] = {}

    def print(self) -> str:
        procedure = self.procedure
        if prog.procedure_of(procedure) is not None:
            raise NotCovered(prog.position_of(procedure), "a procedure inside another in C")
        with self.names.scope():
            self._parameters = {each: self.name_for(each) for each in procedure.arguments}
            listed = ", ".join(declaration(self._parameter_type(op), name) for op, name in self._parameters.items())
            result = procedure.result_variable
            returned = self.type_of(result.content, result) if result else "void"
            is_private = procedure.has("private") or procedure.has("program")
            head = f"{'static ' * is_private}{declaration(returned, '@')}({listed or 'void'})"
            self.file.declarations.pop(procedure.symbol.data, None)
            name = self.file.declare(procedure.symbol.data, head, is_private)
            self.lines.add(head.replace("@", name))
            with self.lines.braces():
                self.block(procedure.body.block)
                if result is not None:
                    self.lines.add(self.return_statement(procedure))
        if procedure.has("program"):
            self._main(name)
        return self.lines.joined()

    def _main(self, program: str) -> None:
        start = self.file.function("lw_control_start", "void", ["int", "void *"])
        finish = self.file.function("lw_control_finish", "int", [])
        self.lines.add("")
        self.lines.add("int main(int argc, char **argv)")
        with self.lines.braces():
            for line in (f"{start}(argc, argv);", f"{program}();", f"return {finish}();"):
                self.lines.add(line)

    def return_statement(self, user: Operation) -> str:
        result = self.procedure.result_variable
        return f"return {self.code(result.place).text};" if result else "return;"

    def _parameter_type(self, argument: prog.VariableOp) -> str:
        if isinstance(prog.element_of(argument.content), prog.CharacterType):
            raise NotCovered(prog.position_of(argument), "a string argument in C")
        if _passing(argument) == prog.Passing.VALUE:
            return self.type_of(argument.content, argument)
        is_described = _passing(argument) == prog.Passing.DESCRIPTOR and not isinstance(argument.content, prog.BoxType)
        pointer = pointer_to(WORD_TYPE if is_described else self.type_of(prog.element_of(argument.content), argument))
        return pointer if argument.has("target") or argument.has("may_overlap") else f"{pointer}restrict"

    # Variables

    def variable(self, op: prog.VariableOp) -> None:
        if op.storage.data == prog.Storage.GLOBAL:
            self._at_address(op, self._global(op))
        elif op.storage.data != prog.Storage.ARGUMENT:
            if isinstance(op.content, prog.BoxType) or op.storage.data == prog.Storage.RESULT:
                self.known[op.place] = Code(self.name_for(op))
                self.lines.add(f"{declaration(self.type_of(op.content, op), self.known[op.place].text)} = {{0}};")
            else:
                super().variable(op)
        elif _passing(op) == prog.Passing.VALUE:
            self.known[op.place] = Code(self._parameters[op])
        elif _passing(op) == prog.Passing.DESCRIPTOR and isinstance(op.content, prog.ArrayType):
            array = self.described(Code(self._parameters[op]), op.content, op, op.has("contiguous"))
            self.arrays[op.place] = replace(array, lowers=self.bounds_of(op) or [integer(1)] * op.content.rank)
        else:
            self._at_address(op, Code(self._parameters[op]))

    def _at_address(self, op: prog.VariableOp, pointer: Code) -> None:
        if isinstance(op.content, prog.ArrayType):
            self.arrays[op.place] = self.shaped(pointer, op.place, self.bounds_of(op))
        else:
            self.known[op.place] = unary("*", pointer)

    def _global(self, op: prog.VariableOp) -> Code:
        assert op.symbol is not None
        name = self.file.declare(op.symbol.data, f"extern {'_Thread_local ' * op.has('thread_local')}unsigned char @[]")
        offset = integer(0 if op.offset is None else op.offset.data)
        return address_at(Code(name), offset, self.type_of(prog.element_of(op.content), op))

    def type_of(self, kind: Attribute, user: Operation) -> str:
        if isinstance(kind, prog.CharacterType) and kind.length is None:
            raise NotCovered(prog.position_of(user), "a string of unknown length in C")
        return super().type_of(kind, user)

    def address(self, place: SSAValue) -> Code:
        return integer(0) if isinstance(place.owner, prog.AbsentOp) else super().address(place)

    def other(self, op: Operation) -> Code:
        if (
            isinstance(op, prog.InquireOp)
            and op.what.data == prog.Inquiry.PRESENT
            and op.base.owner in self._parameters
        ):
            assert isinstance(op.base.owner, prog.VariableOp)
            return binary(Code(self._parameters[op.base.owner]), "!=", integer(0))
        if isinstance(op, prog.SubstringOp):
            start = binary(self.code(op.first), "-", integer(1))
            return at_offset(self.address(op.base), start, "char")
        return super().other(op)

    def other_statement(self, op: Operation) -> None:
        if not isinstance(op, prog.ProcedureOp | prog.GlobalOp | prog.RecordOp):
            super().other_statement(op)

    # Calls

    def _argument(self, value: SSAValue, passing: str) -> Code:
        content = prog.content_of(value)
        if isinstance(value.owner, prog.ConstantOp) and value.owner.content is not None:
            return cast("void *", self.code(value))
        if passing == prog.Passing.VALUE:
            return self.code(value)
        if not isinstance(value.type, prog.RefType):
            assert isinstance(value.owner, Operation)
            name = self.names.fresh("argument")
            self.lines.add(f"{declaration(self.type_of(content, value.owner), name)} = {self.code(value).text};")
            return Code(f"(void *)&{name}")
        if (
            passing == prog.Passing.DESCRIPTOR
            and isinstance(content, prog.ArrayType)
            and not isinstance(value.owner, prog.AbsentOp)
        ):
            words = Code(self.names.fresh("descriptor"))
            self.lines.add(f"{WORD_TYPE} {words.text}[{prog.descriptor_size(content) // prog.WORD}] = {{0}};")
            self.describe(words, value)
            return words
        return cast("void *", self.address(value))

    def call(self, op: prog.CallOp) -> Code:
        if op.has("indirect") or op.symbol.data in ("memcpy", "memmove", "memset", "memcmp"):
            return super().call(op)
        arguments, parameters, lengths = [], [], []
        for value, passing in zip(op.arguments, op.words_of("passing"), strict=True):
            kind = prog.element_of(prog.content_of(value))
            type_name = self.type_of(kind, op)
            arguments.append(self._argument(value, passing))
            parameters.append(type_name if passing == prog.Passing.VALUE else "void *")
            if isinstance(kind, prog.CharacterType) and passing == prog.Passing.REFERENCE and not op.has("bind_c"):
                lengths.append(integer(kind.length or 0))
        parameters = parameters + ["long"] * len(lengths) if op.fixed is None else [*parameters[: op.fixed.data], "..."]
        result = "void" if op.result is None else self.type_of(op.result.type, op)
        return call(self.file.function(op.symbol.data, result, parameters), *arguments, *lengths)

    def fail(self, op: Operation, message: str, values: Sequence[Code] = ()) -> None:
        function = self.file.function("lw_control_fail", "void", ["const char *", "const char *", "const long *"])
        listed = Code(f"(const long[]){{{', '.join(each.text for each in values) or '0'}}}")
        texts = (string(os.fsencode(each)) for each in (str(prog.position_of(op)), message))
        self.lines.add(f"{call(function, *texts, listed).text};")


def _passing(argument: prog.VariableOp) -> str | None:
    return None if argument.passing is None else argument.passing.data


def _definition(op: prog.GlobalOp, file: _File) -> str:
    if op.words_of("targets"):
        raise NotCovered(prog.position_of(op), "a global that holds addresses in C")
    storage = f"{'static ' * op.has('private')}{'_Thread_local ' * op.has('thread_local')}"
    text = f"{storage}unsigned char @[{max(op.size.data, 1)}]"
    name = file.declare(op.symbol.data, text if op.has("private") else f"extern {text}", op.has("private"))
    attributes = f"__attribute__((aligned({_ALIGNMENT}){', weak' * op.has('merged')}))"
    content = b"" if op.initial is None else op.initial.data.rstrip(b"\0")
    if op.has("constant") and len(content) < op.size.data and re.fullmatch(rb"[\t\n -~]+", content):
        return f"{text.replace('@', name)} {attributes} = {string(content).text};"
    rows = re.findall(r"(?:\d+,){1,24}", "".join(f"{byte}," for byte in content or b"\0"))
    return "\n    ".join([f"{text.replace('@', name)} {attributes} = {{", *rows]) + "\n};"


def whole_file(module: ModuleOp) -> bytes:
    file = _File(module)
    data = [_definition(op, file) for op in prog.walk(module) if isinstance(op, prog.GlobalOp)]
    bodies = [_ProcedurePrinter(op, file).print() for op in file.procedures.values() if not op.has("interface")]
    head = [WORD_DEFINITION, *file.types.definitions, *file.declarations.values()]
    return os.fsencode("\n\n".join(["\n".join(head), *data, *bodies]) + "\n")
