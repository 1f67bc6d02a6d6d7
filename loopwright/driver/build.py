"""`build` and `translate`: hands each input to its language's driver, links, and writes the outputs.

The driver of a language is the module named after it here. It has `compile_files(paths, request, scratch)`, which
gives a `Compiled`, and `translate_files(paths, request)`, which gives each file's new text.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from loopwright.driver.inputs import named_files, protect_sources
from loopwright.driver.languages import language_of, unknown_language
from loopwright.driver.linking import is_linker_input, link
from loopwright.driver.machine import with_machine
from loopwright.driver.request import Compiled, Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import protect_inputs, write_all, writing
from loopwright.support.limits import with_deep_stack
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import read_bytes

_ELF = b"\x7fELF"


class _LanguageDriver(Protocol):
    def compile_files(self, paths: Sequence[Path], request: Request, scratch: Path) -> Compiled: ...

    def translate_files(self, paths: Sequence[Path], request: Request) -> list[bytes]: ...


def build(request: Request) -> list[Path]:
    """Writes the executable, library or objects. Gives the files that they were made from."""
    given = [path for path in request.inputs if is_linker_input(path)]
    sources = [path for path in request.inputs if path not in given]
    outputs = _object_paths(sources, given, request) if request.product == "object" else {}
    linked = request.output or Path("a.out")
    products = list(outputs.values()) or [linked]
    rules = {each: request.dependency_file or rule_file(each) for each in products if request.write_dependencies}
    written = [*products, *dict.fromkeys(rules.values())]
    protect_inputs(written, named_files(request))
    refuse_source_names(products)
    request, groups = _for_native_code(request), _by_language(sources)
    with scratch_folder() as scratch:
        results = _compile(groups, request, scratch)
        read = list(dict.fromkeys([*(path for each in results for path in each.dependencies), *named_files(request)]))
        files = {path: content for each in results for path, content in each.by_products.items()}
        protect_inputs(written, read)
        files |= {rule: make_rule(output, read) for output, rule in rules.items()}
        if request.product == "object":
            for paths, compiled in zip(groups.values(), results, strict=True):
                files |= {outputs[path]: made.read_bytes() for path, made in zip(paths, compiled.objects, strict=True)}
        with writing(files):
            if request.product != "object":
                link(results, given, linked, request)
    return read


def refuse_source_names(products: Iterable[Path]) -> None:
    """`-o *.f90` names the first source file as the output, and not as an input."""
    for path in products:
        if language_of(path) and path.is_file() and read_bytes(path, len(_ELF)) != _ELF:
            text = f"the output {path} would overwrite a source file"
            raise Refusal("output-is-input", None, text, help="give the output's own name after -o")


def compile_only(request: Request) -> None:
    """Compiles as `build` would, for the sake of what is reported, and writes nothing."""
    with scratch_folder() as scratch:
        _compile(_by_language(request.inputs), replace(_for_native_code(request), only_reports=True), scratch)


def translate(request: Request) -> None:
    """One file goes to the output file or to standard output; several go to the output folder."""
    is_tree = len(request.inputs) != 1
    if not request.inputs and request.compile_commands:
        from loopwright.driver.cxx_database import files_in

        request = replace(request, inputs=tuple(files_in(request.compile_commands)))
    inputs, output = request.inputs, request.output
    if is_tree and (output is None or not inputs):
        raise Refusal("bad-option", None, "several files need a folder: give -o FOLDER" if inputs else "no input files")
    to_folder = output is not None and (is_tree or output.is_dir())
    outputs = _mirrored(inputs, output) if output and to_folder else dict.fromkeys(inputs, output)
    protect_sources([path for path in outputs.values() if path], request)
    texts = translations(request)
    write_all({to: texts[path] for path, to in outputs.items() if to}, make_folder=to_folder)
    if output is None:
        sys.stdout.buffer.write(texts[inputs[0]])


def translations(request: Request) -> dict[Path, bytes]:
    """The new text of each input."""
    request = replace(request, settings=replace(with_machine(request.settings, request.march), output="source"))

    def translate_all() -> dict[Path, bytes]:
        return {
            path: text
            for language, paths in _by_language(request.inputs).items()
            for path, text in zip(paths, _driver(language).translate_files(paths, request), strict=True)
        }

    return with_deep_stack(translate_all)


def _for_native_code(request: Request) -> Request:
    settings = replace(
        with_machine(request.settings, request.march),
        shared=request.settings.shared or request.product == "library",
        separate=request.product == "object",
        may_spread=request.product == "object" or request.transport == "mpi",
        whole_program=request.product == "executable" and len(request.inputs) == 1,
    )
    return replace(request, settings=settings)


def _compile(groups: dict[str, list[Path]], request: Request, scratch: Path) -> list[Compiled]:
    def compile_one(language: str) -> Compiled:
        folder = scratch / language
        folder.mkdir()
        return _driver(language).compile_files(groups[language], request, folder)

    return with_deep_stack(lambda: [compile_one(language) for language in groups])


def _driver(language: str) -> _LanguageDriver:
    return cast(_LanguageDriver, import_module(f"{__package__}.{language}"))


def _by_language(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        language = language_of(path)
        if language is None or language == "python":
            raise unknown_language(path)
        groups.setdefault(language, []).append(path)
    return groups


def _object_paths(sources: Sequence[Path], given: Sequence[Path], request: Request) -> dict[Path, Path]:
    if given:
        raise Refusal("bad-option", None, f"-c does not link, so {given[0]} would not be used")
    if request.output and len(sources) > 1:
        raise Refusal("bad-option", None, "-o with -c needs exactly one input")
    return {path: request.output or Path(path.with_suffix(".o").name) for path in sources}


def _mirrored(inputs: Sequence[Path], folder: Path) -> dict[Path, Path | None]:
    """Keeps the inputs' folders below the one that they share."""
    resolved = [Path(os.path.normpath(path.absolute())) for path in inputs]
    root = os.path.commonpath([path.parent for path in resolved])
    return {path: folder / full.relative_to(root) for path, full in zip(inputs, resolved, strict=True)}


def rule_file(output: Path) -> Path:
    return output.parent / f"{output.stem}.d"


def make_rule(output: Path, dependencies: Sequence[Path]) -> bytes:
    escapes = str.maketrans({" ": "\\ ", "#": "\\#", "$": "$$", ":": "\\:"})
    target, *needed = (str(path).translate(escapes) for path in (output, *dependencies))
    return os.fsencode(" \\\n  ".join([f"{target}:", *needed]) + "\n")
