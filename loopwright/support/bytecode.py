"""Keeps in the cache what Python would compile again for every command. A cache that cannot be kept only costs time."""

from __future__ import annotations

import collections
import dataclasses
import marshal
import os
import sys
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from loopwright.support.cache import cache_folder, digest, load_entry, store_entry
from loopwright.support.diagnostics import Refusal

_new_methods: dict[str, bytes] = {}


def install() -> None:
    # These two compile each class's methods from text, which is a quarter of a small build.
    vars(dataclasses)["exec"] = partial(_run_compiled, "exec")
    vars(collections)["eval"] = partial(_run_compiled, "eval")
    SourceFileLoader.source_to_code = _module_code  # type: ignore[method-assign, assignment]


def remember_methods() -> None:
    if _new_methods:
        _known_methods().update(_new_methods)
        _new_methods.clear()
        _store("methods", marshal.dumps(_known_methods()))


@cache
def _known_methods() -> dict[str, bytes]:
    """The code for each text."""
    return dict(_load("methods") or {})


def _run_compiled(mode: str, text: str, *namespaces: dict[str, Any]) -> Any:
    if (code := _known_methods().get(text) or _new_methods.get(text)) is None:
        code = _new_methods[text] = marshal.dumps(compile(text, "<string>", mode, dont_inherit=True))
    return eval(marshal.loads(code), *namespaces)


def _module_code(_: SourceFileLoader, source: bytes, path: str, *unused: object, _optimize: int = -1) -> Any:
    """Python asks for this if a module has no `.pyc` file. In many containers and shared installations it gets none."""
    is_kept_by_python = not sys.dont_write_bytecode and os.access(Path(path).parent, os.W_OK)
    name = digest(path, source, str(_optimize))
    if is_kept_by_python or (code := _load(name)) is None:
        code = compile(source, path, "exec", dont_inherit=True, optimize=_optimize)
        if not is_kept_by_python:
            _store(name, marshal.dumps(code))
    return code


def _entry(name: str) -> Path:
    return cache_folder("bytecode") / digest(name, sys.version, str(sys.flags.optimize))


def _load(name: str) -> Any:
    with suppress(Refusal):
        if stored := load_entry(_entry(name)):
            return marshal.loads(stored)
    return None


def _store(name: str, content: bytes) -> None:
    with suppress(Refusal, OSError):
        store_entry(_entry(name), content)
