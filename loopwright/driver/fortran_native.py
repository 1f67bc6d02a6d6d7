"""The native route for Fortran. Of a program of many files, only what changed is compiled again."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from loopwright.driver.compile import lower, native_object
from loopwright.driver.fortran_files import Parts, ProgramFile, Summaries, by_products, in_build_order
from loopwright.driver.linking import joined
from loopwright.driver.parts import parts_of
from loopwright.driver.pipelines import PIPELINES
from loopwright.driver.registry import stage_passes, stage_target
from loopwright.driver.request import Compiled, Request
from loopwright.driver.workers import Workers
from loopwright.frontends.fortran import flags
from loopwright.support.cache import cache_folder, digest, installation, load_entry, store_entry
from loopwright.support.diagnostics import NotCovered, Refusal
from loopwright.support.files import write_whole
from loopwright.support.source import read_bytes

_INLINING_LEVEL = 2
_ERRORS_THAT_FLAGS_ALLOW = ("constant", "type", "format", "syntax", "argument")


class _Built(NamedTuple):
    code: bytes
    summaries: Parts
    messages: list[object]


def compile_natively(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    if flag := flags.first_not_covered(request.reading.host_flags):
        raise NotCovered(None, f"the flag {flag}")
    try:
        return _compile(paths, request, scratch)
    except Refusal as refusal:
        flag = flags.first_lenient(request.reading.host_flags)
        if flag is None or refusal.code not in _ERRORS_THAT_FLAGS_ALLOW:
            raise
        raise NotCovered(refusal.position, f"what {flag} may allow here ({refusal.text})") from None


def _compile(paths: Sequence[Path], request: Request, scratch: Path) -> Compiled:
    compiled, summaries = Compiled(), Summaries(request, scratch)
    files, results = in_build_order(paths, summaries.request), dict[Path, _Built]()
    with Workers[_Piece](_import_last_stages) as workers:
        for file in files:
            entry = _CacheEntry(file, summaries) if len(files) > 1 else None
            if entry is not None and (built := entry.load()) is not None:
                results[file.path] = built
                summaries.add(built.summaries)
            else:
                job = _Job(file, summaries, partial(_keep, results, file.path, entry))
                for number in range(len(job.parts)):
                    is_last = file is files[-1] and number == len(job.parts) - 1
                    workers.start(partial(job.finish, number), job.receive, is_last=is_last)
            compiled.dependencies += summaries.dependencies_of(file)
    # Only now, since a later file might have sent the whole program by the source route.
    for message in (message for file in files for message in results[file.path].messages):
        request.report(message)
    for index, path in enumerate(paths):
        compiled.objects.append(scratch / f"{index}.o")
        write_whole(compiled.objects[-1], results[path].code)
    compiled.by_products = by_products(summaries.made, request)
    return compiled


class _Piece(NamedTuple):
    part: int
    code: bytes
    messages: list[object]


class _Job:
    """Compiles a file as far as other files depend on. Its `parts` can then be finished anywhere."""

    def __init__(self, file: ProgramFile, summaries: Summaries, then: Callable[[_Built], None]) -> None:
        self.messages: list[object] = []
        self.pieces: list[_Piece] = []
        self.request, self.then = summaries.request, then
        request, settings = replace(self.request, report=self.messages.append), self.request.settings
        module, self.summaries = summaries.lift(file)
        lower(module, "to-core", request)
        if settings.level >= _INLINING_LEVEL and not settings.whole_program:
            from loopwright.driver.fortran_bodies import exported_bodies, import_bodies

            import_bodies(module, summaries.parts_for(file, "bodies"))
            for name, bodies in exported_bodies(module).items():
                self.summaries.get(name, {})["bodies"] = bodies
        summaries.add(self.summaries)
        lower(module, "core-to-prepared", request)
        is_for_host = settings.target != "gpu" and settings.triple.startswith(os.uname().machine)
        self.parts = (
            parts_of(module) if is_for_host and not (settings.explain or settings.profile) else [lambda: module]
        )

    def finish(self, part: int) -> _Piece:
        messages: list[object] = []
        request = replace(self.request, report=messages.append)
        return _Piece(part, native_object(self.parts[part](), request, "prepared-to-native"), messages)

    def receive(self, piece: _Piece) -> None:
        self.pieces.append(piece)
        if len(self.pieces) == len(self.parts):
            self.pieces.sort(key=attrgetter("part"))
            later = dict.fromkeys(message for each in self.pieces for message in each.messages)
            self.then(_Built(joined([each.code for each in self.pieces]), self.summaries, [*self.messages, *later]))


def _import_last_stages() -> None:
    """Once, rather than in each worker."""
    for stage in PIPELINES["prepared-to-native"]:
        for load in stage_passes(stage).values() if stage_target(stage) is None else ():
            load()
    for name in ("lowering.schedule.nests", "targets.llvm.entry"):
        import_module(f"loopwright.{name}")


def _keep(results: dict[Path, _Built], path: Path, entry: _CacheEntry | None, built: _Built) -> None:
    results[path] = built
    if entry is not None:
        entry.store(built)


class _CacheEntry:
    """There is one for each file and set of flags: the newest build, with a digest of all that it read."""

    def __init__(self, file: ProgramFile, summaries: Summaries) -> None:
        request, reading = summaries.request, summaries.given
        options = repr((request.settings, reading, request.only_reports))
        self.path = cache_folder("objects") / digest(str(file.path.absolute()), str(file.path), options, sys.version)
        also_read = [*summaries.read_by(file), *filter(None, [reading.model_file])]
        sources = (text for each in (file.source, *file.included) for text in (each.path, each.content))
        self.key = digest(installation(), *sources, *map(read_bytes, also_read))

    def load(self) -> _Built | None:
        if (entry := load_entry(self.path)) is None:
            return None
        key, *stored = pickle.loads(entry)
        return _Built(*stored) if key == self.key else None

    def store(self, built: _Built) -> None:
        store_entry(self.path, pickle.dumps((self.key, *built)))
