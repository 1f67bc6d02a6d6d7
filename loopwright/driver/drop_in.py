"""Does what one call of gcc or gfortran would: compiles each source in turn, then links in the order given."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from loopwright.driver.build import build, make_rule, refuse_source_names, rule_file
from loopwright.driver.host_tools import host_compiler, host_flags, run_host
from loopwright.driver.languages import language_of
from loopwright.driver.linking import link
from loopwright.driver.request import Compiled, Request
from loopwright.driver.runtime_library import objects_for
from loopwright.support.cache import digest
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import protect_inputs, write_all, write_whole, writing
from loopwright.support.process import become
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import read_bytes

_FOR_THE_HOST = (".s", ".S", ".sx", ".i", ".ii")


@dataclass
class Rules:
    """What `-MD` and its companions ask for."""

    file: Path | None = None
    targets: list[str | Path] = field(default_factory=list)
    """A string is written as it is, and a path is escaped."""
    has_empty_rules: bool = False


@dataclass
class Invocation:
    compiler: str
    """`FC`, `CC` or `CXX`."""
    link_line: list[str | Path] = field(default_factory=list)
    """Flags, and every input as a path."""
    links: bool = True
    output: Path | None = None
    rules: Rules | None = None
    request_for: Callable[[Path], Request] = lambda source: Request((source,), product="object")


def hand_to_host(compiler: str, arguments: Sequence[str]) -> NoReturn:
    command = [*host_compiler(compiler), *arguments]
    try:
        become(command[0], command)
    except OSError as error:
        text, advice = f"cannot run {command[0]}: {error.strerror}", f"install it, or set LOOPWRIGHT_{compiler}"
        raise Refusal("host-compiler", None, text, help=advice) from None


def carry_out(call: Invocation) -> None:
    inputs = [each for each in call.link_line if isinstance(each, Path)]
    sources = [each for each in inputs if language_of(each) or each.suffix in _FOR_THE_HOST]
    if call.links:
        output = call.output or Path("a.out")
        protect_inputs([output], inputs)
        refuse_source_names([output])
        with scratch_folder() as scratch:
            objects = {source: scratch / f"{index}.o" for index, source in enumerate(sources)}
            read = [path for source in sources for path in _compile(source, objects[source], call)]
            line = [objects.get(each, each) if isinstance(each, Path) else each for each in call.link_line]
            with writing(_rule_files(call.rules if sources else None, output, read, inputs)):
                _link(line, output, call)
    elif not sources or (call.output and len(sources) > 1):
        raise Refusal("bad-option", None, "-c needs a source file, and with -o exactly one")
    else:
        for source in sources:
            output = call.output or Path(source.with_suffix(".o").name)
            write_all(_rule_files(call.rules, output, _compile(source, output, call), inputs))


def _compile(source: Path, output: Path, call: Invocation) -> list[Path]:
    request = replace(call.request_for(source), output=output)
    if source.suffix in _FOR_THE_HOST:
        if warnings := run_host(call.compiler, [*host_flags(request), "-c", source, "-o", output]):
            request.report(warnings)
        return [source]
    read = build(request)
    if language_of(source) == "fortran" and request.route != "source":
        _write_module_files(request)
    return read


def _write_module_files(request: Request) -> None:
    """Build systems wait for `NAME.mod`, and rebuild its users when it changes. So one stands for each summary."""
    from loopwright.driver.fortran_files import in_build_order
    from loopwright.frontends.fortran.module_files import file_name
    from loopwright.support.limits import with_deep_stack

    folder = request.reading.module_folder or Path()
    for name in with_deep_stack(lambda: in_build_order(request.inputs, request))[0].defines:
        summary = folder / file_name(name, request.settings)
        content = f"Loopwright's module is in {summary.name}\n{digest(read_bytes(summary))}\n".encode()
        for suffix in (".smod",) if "@" in name else (".mod", ".smod"):
            path = folder / f"{name}{suffix}"
            if not path.is_file() or read_bytes(path) != content:
                write_whole(path, content)


def _rule_files(rules: Rules | None, output: Path, read: Sequence[Path], inputs: Sequence[Path]) -> dict[Path, bytes]:
    files = [] if rules is None else [rules.file or rule_file(output)]
    protect_inputs([output, *files], [*inputs, *read])
    if rules is None:
        return {}
    targets = [
        make_rule(each, []).removesuffix(b":\n") if isinstance(each, Path) else os.fsencode(each)
        for each in rules.targets or [output]
    ]
    needed = make_rule(Path("target"), read).removeprefix(b"target")
    empty = [make_rule(path, []) for path in read[1:] if rules.has_empty_rules]
    return {files[0]: b"".join([b" ".join(targets), needed, *empty])}


def _link(line: Sequence[str | Path], output: Path, call: Invocation) -> None:
    runtime = objects_for(map(read_bytes, _linked_code(line)))
    # Native Fortran needs no Fortran compiler, but objects from elsewhere may need its libraries.
    linker = "CC" if call.compiler == "FC" and not shutil.which(host_compiler("FC")[0]) else call.compiler
    flags = [
        str(each.absolute()) if isinstance(each, Path) and str(each)[0] in "-@" else str(each)
        for each in (*line, *runtime)
    ]
    link([Compiled(linker=linker, link_flags=flags)], [], output, Request(()))


def _linked_code(line: Sequence[str | Path]) -> Iterator[Path]:
    """The objects and static libraries, whose code may name the runtime."""
    flags = [each for each in line if isinstance(each, str)]
    folders = [*(flag[2:] for flag in flags if flag.startswith("-L")), *os.environ.get("LIBRARY_PATH", "").split(":")]
    names = [flag[3:] if flag.startswith("-l:") else f"lib{flag[2:]}.a" for flag in flags if flag.startswith("-l")]
    yield from (each for each in line if isinstance(each, Path) and ".so" not in each.suffixes)
    yield from (path for folder in folders for name in names if (path := Path(folder, name)).is_file())
