"""Translates as the CLAW compiler does: after preprocessing, and with the sources of the modules that a file uses."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from loopwright.driver.build import make_rule, rule_file, translations
from loopwright.driver.inputs import named_files, protect_sources
from loopwright.driver.languages import language_of
from loopwright.driver.remarks import Remark
from loopwright.driver.request import Request
from loopwright.frontends.fortran import module_files
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.options import options_for
from loopwright.frontends.fortran.syntax.preprocessor import Preprocessor
from loopwright.support.diagnostics import Note, Position, Refusal
from loopwright.support.files import write_all, write_whole
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import SourceFile, read_bytes

_USE = re.compile(rb"^[ \t]*use\b[ \t]*(?:,[ \t]*non_intrinsic[ \t]*)?(?:::)?[ \t]*(\w+)", re.IGNORECASE | re.MULTILINE)
_MODULE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*module[ \t]+(\w+)[ \t]*(?:[!;\r]|$)", re.IGNORECASE | re.MULTILINE)


def translate_as_claw(
    request: Request, outputs: Mapping[Path, Path | None], *, preprocess: bool, find_sources: bool
) -> None:
    """An input without an output goes to standard output."""
    products = {path: output for path, output in outputs.items() if output}
    rules = {output: rule_file(output) for output in products.values() if request.write_dependencies}
    written = [*products.values(), *rules.values()]
    with scratch_folder() as scratch:
        files = _Files(request, scratch, preprocess)
        copies = {path: files.add(path) for path in request.inputs}
        needed = [files.add(path) for path in files.sources_of_modules()] if find_sources else []
        read = list(dict.fromkeys([*files.read, *named_files(request)]))
        protect_sources(written, replace(request, inputs=tuple(read)))
        try:
            texts = translations(replace(request, inputs=(*needed, *copies.values()), report=files.report))
        except Refusal as refusal:
            raise files.located(refusal) from None
    contents = {output: texts[copies[path]] for path, output in products.items()}
    write_all(contents | {rule: make_rule(output, read) for output, rule in rules.items()}, make_folder=True)
    sys.stdout.buffer.writelines(texts[copies[path]] for path in outputs if path not in products)


def _names(pattern: re.Pattern[bytes], content: bytes) -> set[str]:
    return {name.decode().lower() for name in pattern.findall(content)}


class _Files:
    """The preprocessed copies of the files, and the way back from a copy's line to where it was written."""

    def __init__(self, request: Request, scratch: Path, preprocess: bool) -> None:
        self.request, self.scratch, self.preprocess = request, scratch, preprocess
        self.read: list[Path] = []
        self.origins: dict[str, tuple[nodes.ParsedFile, list[int]]] = {}
        self.uses: set[str] = set()
        self.defines: set[str] = set()

    def add(self, path: Path) -> Path:
        """Gives the file to translate in its place."""
        if language_of(path) != "fortran":
            raise Refusal("unknown-language", None, f"{path} does not have the suffix of a Fortran file")
        source = SourceFile.read(path)
        self.read.append(path)
        copy = self._preprocessed(source) if self.preprocess else path
        content = read_bytes(copy)
        self.uses |= _names(_USE, content)
        self.defines |= _names(_MODULE, content)
        return copy

    def _preprocessed(self, source: SourceFile) -> Path:
        options = options_for(source, self.request.settings, self.request.reading)
        parsed = nodes.ParsedFile([], [source], [0], options.fixed_form, options.width)
        try:
            lines = list(Preprocessor(parsed, options._replace(preprocess=True, for_source=False)).lines())
        except Malformed as error:
            raise error.refusal(parsed) from None
        copy = self.scratch / str(len(self.origins)) / Path(source.path).name
        write_whole(copy, b"".join(line.text.encode("latin-1") + source.line_end for line in lines), make_folder=True)
        self.origins[str(copy)] = parsed, [line.start for line in lines]
        self.read += [Path(each.path) for each in parsed.files[1:]]
        return copy

    def sources_of_modules(self) -> Iterator[Path]:
        """For each module that has no summary yet. The caller adds each file before it asks for the next."""
        settings, reading = replace(self.request.settings, output="source"), self.request.reading
        providers: dict[str, Path] | None = None
        settled: set[str] = set()
        while missing := sorted(self.uses - self.defines - settled):
            settled.add(name := missing[0])
            if summary := module_files.locate(name, settings, reading):
                self.read.append(summary)
                continue
            providers = self._providers() if providers is None else providers
            if name in providers:
                yield providers[name]

    def _providers(self) -> dict[str, Path]:
        """A folder may also hold earlier translations, so a file that still has directives is preferred."""
        folders = dict.fromkeys([*(path.parent for path in self.request.inputs), *self.request.reading.include_folders])
        paths = [path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir())]
        contents = {path: read_bytes(path) for path in paths if language_of(path) == "fortran" and path.is_file()}
        ranked = sorted(contents, key=lambda path: b"!$claw" not in contents[path].lower())
        return {name: path for path in reversed(ranked) for name in _names(_MODULE, contents[path])}

    def _position(self, position: Position | None) -> Position | None:
        parsed, starts = self.origins.get(position.path, (None, [])) if position else (None, [])
        if position is None or parsed is None or not starts:
            return position
        return replace(parsed.position(starts[min(position.line, len(starts)) - 1]), column=position.column)

    def located(self, refusal: Refusal) -> Refusal:
        notes = [Note(self._position(note.position), note.text) for note in refusal.notes]
        return Refusal(refusal.code, self._position(refusal.position), refusal.text, notes, refusal.help)

    def report(self, message: object) -> None:
        if isinstance(message, Remark):
            message = replace(message, position=self._position(message.position))
        self.request.report(message)
