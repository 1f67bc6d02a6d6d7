"""The files of a Fortran program: the order in which they compile, and the summaries that pass between them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.driver.pipelines import passes_of, run_passes
from loopwright.driver.request import Request
from loopwright.frontends.fortran import module_files
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.diagnostics import Note, Position, Refusal
from loopwright.support.files import write_whole
from loopwright.support.source import SourceFile, read_bytes

Parts = dict[str, dict[str, bytes]]
"""The parts of each module's summary."""


@dataclass(eq=False)
class ProgramFile:
    path: Path
    source: SourceFile
    included: list[SourceFile]
    defines: dict[str, Position] = field(default_factory=dict)
    uses: dict[str, Position] = field(default_factory=dict)
    """The modules and submodules of other files that it needs."""
    reaches: set[str] = field(default_factory=set)
    """Those, and the ones that they need in turn."""
    parsed: nodes.ParsedFile | None = None
    """As native code reads it, until it is lifted."""
    has_main: bool = False


def in_build_order(paths: Sequence[Path], request: Request) -> list[ProgramFile]:
    """Each file comes after those whose modules it uses."""
    files = [_surveyed(path, request) for path in dict.fromkeys(paths)]
    providers: dict[str, ProgramFile] = {}
    for file in files:
        for name, position in file.defines.items():
            # Translating a source tree may meet variants of a module, which no one program links.
            if (other := providers.setdefault(name, file)) is not file and request.settings.output != "source":
                notes = [Note(other.defines[name], "it is also defined here")]
                raise Refusal("duplicate-module", position, f"module '{name}' is defined twice", notes)
    graph = {file: [providers[name] for name in file.uses if name in providers] for file in files}
    try:
        ordered = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise _cycle(error.args[1]) from None
    for file in ordered:
        file.reaches = set(file.uses).union(*(used.reaches for used in graph[file]))
    return ordered


def _surveyed(path: Path, request: Request) -> ProgramFile:
    source = SourceFile.read(path)
    try:  # What the macros select is what the program uses, whichever the output.
        parsed = parse_file(source, replace(request.settings, output="native"), request.reading)
    except Refusal:
        if request.settings.output != "source":
            raise
        parsed = parse_file(source, request.settings, request.reading)
    file = ProgramFile(path, source, parsed.files[1:], parsed=parsed)
    file.has_main = any(isinstance(item, nodes.Program) for item in parsed.items)
    for item in _items(parsed.items):
        position = parsed.position(item.start) if isinstance(item, nodes.Use | nodes.Module | nodes.Submodule) else None
        match item:
            case nodes.Use(module, nature) if position and nature != "intrinsic":
                file.uses.setdefault(module.name, position)
            case nodes.Module(name) if position:
                file.defines[name.name] = position
            case nodes.Submodule(name, ancestor, parent) if position:
                file.defines[f"{ancestor.name}@{name.name}"] = position
                file.uses.setdefault(ancestor.name + (f"@{parent.name}" if parent else ""), position)
    file.uses = {name: position for name, position in file.uses.items() if name not in file.defines}
    return file


def _items(items: Iterable[nodes.Node]) -> Iterator[nodes.Item]:
    for item in items:
        if isinstance(item, nodes.Item):
            yield item
        if isinstance(item, (nodes.Unit, nodes.Construct, nodes.Branch, nodes.Interface)):
            yield from _items(nodes.children(item))


def _cycle(files: list[ProgramFile]) -> Refusal:
    """Each of the files defines a module that the next one uses."""
    links = [
        next((name, at) for name, at in user.uses.items() if name in used.defines) for used, user in pairwise(files)
    ]
    notes = [Note(position, f"this needs module '{name}'") for name, position in links[1:]]
    return Refusal("module-cycle", links[0][1], f"module '{links[0][0]}' needs this file to be compiled first", notes)


class Summaries:
    """The summaries that one build has made so far. They stay in a scratch folder until the build has succeeded."""

    def __init__(self, request: Request, scratch: Path) -> None:
        self.given = request.reading
        self.folder = scratch / f"summaries-{request.settings.output}"
        self.folder.mkdir()
        searched = (*filter(None, [self.given.module_folder]), *self.given.include_folders)
        self.request = replace(
            request, reading=replace(self.given, module_folder=self.folder, include_folders=searched)
        )
        self.made: dict[str, bytes] = {}
        """By file name."""

    def lift(self, file: ProgramFile) -> tuple[ModuleOp, Parts]:
        """A file's IR and its summaries, which CLAW's directives have a part in."""
        settings, reading, parsed, file.parsed = self.request.settings, self.request.reading, file.parsed, None
        if parsed is None or settings.output == "source":
            module = languages.read(file.source, settings, reading)
        else:
            from loopwright.frontends.fortran.entry import lift  # A build that the cache has need not wait for this.

            module = lift(parsed, file.source, settings, reading)
        run_passes(passes_of(["claw"], module), module)
        parts: Parts = {}
        for op in list(module.body.block.ops):
            if isinstance(op, prog.SummaryOp):
                name, _, part = op.module.data.partition(":")
                parts.setdefault(name, {})[part] = op.content.data
                prog.erase(op)
        return module, parts

    def add(self, parts: Parts) -> None:
        for module, own in parts.items():
            name = module_files.file_name(module, self.request.settings)
            self.made[name] = module_files.encode(own)
            write_whole(self.folder / name, self.made[name])

    def parts_for(self, file: ProgramFile, part: str) -> list[bytes]:
        """That part of each summary that a file may need."""
        settings, reading = self.request.settings, self.request.reading
        found = (module_files.load(name, settings, reading, file.uses.get(name), part) for name in sorted(file.reaches))
        return [each for each in found if each is not None]

    def read_by(self, file: ProgramFile) -> list[Path]:
        found = (
            module_files.locate(name, self.request.settings, self.request.reading) for name in sorted(file.reaches)
        )
        return [*filter(None, found), *(module_files.mpi_headers(self.given) if "mpi" in file.reaches else ())]

    def dependencies_of(self, file: ProgramFile) -> list[Path]:
        outside = [path for path in self.read_by(file) if path.parent != self.folder]
        return [file.path, *(Path(each.path) for each in file.included), *outside]


def by_products(files: dict[str, bytes], request: Request) -> dict[Path, bytes]:
    """Module files go where `-J` says, or here if later commands need them. One that has not changed keeps its time,
    so that `make` leaves its users alone."""
    folder = request.reading.module_folder
    if not request.writes_modules or (folder is None and request.product == "executable"):
        return {}
    placed = {(folder or Path()) / name: content for name, content in files.items()}
    return {path: content for path, content in placed.items() if not path.is_file() or read_bytes(path) != content}
