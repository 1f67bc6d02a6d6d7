"""What LLVM is told beside the code: who owns memory, how to treat loops, and source lines."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from xdsl.dialects.builtin import FileLineColLoc, IntegerAttr, LocationAttr
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.targets.llvm.spelling import quoted

_LAST_COLUMN = 0xFFFF
_MOST_SCOPES = 48
"""In one construct. LLVM's time grows with their square."""


class Metadata:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._nodes: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._scopes: dict[str, dict[str, tuple[str, str]]] = {}
        self._unit: str | None = None

    def node(self, text: str) -> str:
        name = self._nodes.get(text)
        if name is None:
            name = self._nodes[text] = self._define(text)
        return name

    def _define(self, text: str) -> str:
        name = f"!{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def owner(self, path: str) -> str:
        """Paths become a tree of types for type-based alias analysis, whose cost does not grow with their number."""
        found = self._owners.get(path)
        if found is None:
            root, *steps = path.split("/")
            kind = self.node(f"!{{!{quoted(root)}}}")
            for step in steps:
                kind = self.node(f"!{{!{quoted(step)}, {kind}, i64 0}}")
            found = self._owners[path] = ", !tbaa " + self.node(f"!{{{kind}, {kind}, i64 0}}")
        return found

    def apart(self, name: str) -> str:
        """`construct|variable`: within the construct, that variable overlaps no other."""
        construct = name.partition("|")[0]
        scopes = self._scopes.setdefault(construct, {})
        if name not in scopes:
            if len(scopes) == _MOST_SCOPES:
                return ""
            domain = self.node(f"!{{!{quoted(construct)}}}")
            scopes[name] = (self.node(f"!{{!{quoted(name)}, {domain}}}"), self._define(""))
        own, others = scopes[name]
        return f", !alias.scope {self.node(f'!{{{own}}}')}, !noalias {others}"

    def _list_scopes(self) -> None:
        for scopes in self._scopes.values():
            for own, others in scopes.values():
                self.lines[int(others[1:])] += f"!{{{', '.join(each for each, _ in scopes.values() if each != own)}}}"

    def unlikely(self) -> str:
        return ", !prof " + self.node('!{!"branch_weights", i32 1, i32 2000}')

    def loop(self, hints: Mapping[str, Attribute]) -> str:
        """LLVM unrolls a loop of unknown length only on request, and leaves one that has vectors as it is."""
        unroll = hints.get("unroll")
        wishes = ['!"llvm.loop.unroll.runtime.disable"']
        if isinstance(unroll, IntegerAttr):
            wishes = [f'!"llvm.loop.unroll.count", i32 {unroll.value.data}']
        if "vectorised" in hints:
            wishes.append('!"llvm.loop.isvectorized", i32 1')
        nodes = ", ".join(self.node(f"!{{{wish}}}") for wish in wishes)
        return ", !llvm.loop " + self._define(f"distinct !{{!{len(self.lines)}, {nodes}}}")

    def _file(self, location: FileLineColLoc) -> str:
        path = prog.plain_text(location.filename.data)
        return self.node(f"!DIFile(filename: {quoted(path)}, directory: {quoted(str(Path.cwd()))})")

    def subprogram(self, name: str, location: FileLineColLoc) -> str:
        file, line = self._file(location), location.line.data
        if self._unit is None:
            self._unit = self._define(
                f'distinct !DICompileUnit(language: DW_LANG_C99, file: {file}, producer: "Loopwright", '
                "isOptimized: true, emissionKind: FullDebug)"
            )
        kind = self.node("!DISubroutineType(types: !{})")
        return self._define(
            f"distinct !DISubprogram(name: {quoted(name)}, scope: {file}, file: {file}, line: {line}, type: {kind}, "
            f"scopeLine: {line}, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: {self._unit})"
        )

    def line(self, location: LocationAttr, subprogram: str) -> str:
        if not isinstance(location, FileLineColLoc):
            return ", !dbg " + self.node(f"!DILocation(line: 0, scope: {subprogram})")
        scope = self.node(f"!DILexicalBlockFile(scope: {subprogram}, file: {self._file(location)}, discriminator: 0)")
        column = min(location.column.data, _LAST_COLUMN)
        return ", !dbg " + self.node(f"!DILocation(line: {location.line.data}, column: {column}, scope: {scope})")

    def text(self) -> list[str]:
        self._list_scopes()
        flags = ['i32 8, !"PIC Level", i32 2']
        named = []
        if self._unit:
            flags += ['i32 7, !"Dwarf Version", i32 4', 'i32 2, !"Debug Info Version", i32 3']
            named.append(f"!llvm.dbg.cu = !{{{self._unit}}}")
        named.append(f"!llvm.module.flags = !{{{', '.join(self.node(f'!{{{flag}}}') for flag in flags)}}}")
        return [*named, *self.lines]
