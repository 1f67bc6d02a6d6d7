"""Finds the parts of the runtime that some objects need, and compiles each on its first use."""

from __future__ import annotations

import fcntl
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from loopwright.driver.workers import Workers
from loopwright.support.cache import cache_folder, compiler_version, digest, load_entry, store_entry
from loopwright.support.limits import with_deep_stack

_SOURCES = Path(__file__).parent.parent / "runtime"
_MADE_BY = ("runtime", "frontends/python", "frontends/fortran/io", "dialects", "lowering/standard", "targets/llvm")


def objects_for(objects: Iterable[bytes]) -> list[Path]:
    """The runtime's objects that these name, and all that those name in turn."""
    contents = list(objects)
    paths, missing = _cached_for(contents)
    if missing:
        print("loopwright: compiling the runtime; later builds take it from the cache", file=sys.stderr)
        with_deep_stack(lambda: _compile_all(contents))
        paths, _ = _cached_for(contents)
    return paths


def _cached_for(objects: list[bytes]) -> tuple[list[Path], list[str]]:
    """The objects that are needed, as far as the cache can tell, and the modules that it lacks."""
    found: dict[str, Path] = {}
    pending, missing = list(objects), []
    while pending:
        for name in sorted(_modules_named_in(pending.pop()) - found.keys()):
            found[name] = _cached_path(name)
            if (code := load_entry(found[name])) is None:
                missing.append(name)
            else:
                pending.append(code)
    return list(found.values()), missing


def _compile_all(objects: list[bytes]) -> None:
    """What a module needs is known only once it is compiled."""
    started: set[str] = set()
    with Workers[None](_import_the_compiler) as workers:
        while (names := [name for name in _cached_for(objects)[1] if name not in started]) or workers.collect():
            for name in names:
                started.add(name)
                workers.start(partial(_compile_once, _modules()[name], _cached_path(name)), lambda _: None)


def _import_the_compiler() -> None:
    """Once, rather than in each worker."""
    for name in ("frontends.python.entry", "driver.pipelines", "lowering.standard.convert", "targets.llvm.entry"):
        import_module(f"loopwright.{name}")


@cache
def _modules() -> dict[str, Path]:
    """The source of each module, by the name that its symbols carry."""
    return {"_".join(path.relative_to(_SOURCES).with_suffix("").parts): path for path in _SOURCES.rglob("[a-z]*.py")}


def _modules_named_in(content: bytes) -> set[str]:
    longest_first = sorted(_modules(), key=len, reverse=True)
    return {name.decode() for name in re.findall(f"lw_({'|'.join(longest_first)})_".encode(), content)}


def _cached_path(name: str) -> Path:
    return cache_folder("runtime") / f"{name}-{digest(compiler_version(*_MADE_BY), os.uname().machine)}.o"


def _compile_once(source: Path, path: Path) -> None:
    """A build that comes second waits for the first, rather than do the same work."""
    with path.with_suffix(".lock").open("wb") as lock:
        # The lock only saves work, so a file system without locks is no obstacle.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if load_entry(path) is None:
            # Linkers ignore the digest that follows the object.
            store_entry(path, compile_module(source))


def compile_module(source: Path) -> bytes:
    """An object that runs on any processor of this architecture, in a program or a shared library."""
    from loopwright.driver import languages
    from loopwright.driver.machine import with_machine
    from loopwright.driver.pipelines import run_pipeline
    from loopwright.support.settings import Reading, Settings
    from loopwright.support.source import SourceFile
    from loopwright.targets.llvm.entry import compile_object

    baseline = "armv8-a" if os.uname().machine == "aarch64" else "x86-64"
    settings = with_machine(Settings(level=2, fp_model="strict", shared=True), baseline)
    module = languages.read(SourceFile.read(source), settings, Reading())
    run_pipeline("runtime-to-native", module)
    return compile_object(module)
