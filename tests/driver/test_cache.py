"""`run` builds again whenever the program could differ, and the cache does not grow for ever."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from programs import run

import loopwright
from loopwright.cli.options import parse
from loopwright.driver import build, launch
from loopwright.support.cache import load_entry, store_entry
from loopwright.support.files import write_whole


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("main.c").write_text('#include "value.h"\nint main(void) { return VALUE; }\n')
    define("late", 1)


def define(folder, value):
    write_whole(Path(folder, "value.h"), b"#define VALUE %d\n" % value, make_folder=True)


def status(*flags):
    return run([launch.cached_program(parse(["run", "main.c", *flags]).request)], Path(), check=False).returncode


@pytest.mark.parametrize(
    ("flags", "changed"), [("-Iearly -Ilate", "early"), ("-Ilate", "."), ("-isystem late", "late")]
)
def test_a_header_that_is_new_or_changed_is_seen(flags, changed):
    assert status(*flags.split()) == 1
    define(changed, 2)
    assert status(*flags.split()) == 2


def test_an_edit_during_the_build_is_seen(monkeypatch):
    with monkeypatch.context() as patch:
        link = build.link
        patch.setattr(build, "link", lambda *given: (define("late", 2), link(*given)))
        assert status("-Ilate") == 1
    assert status("-Ilate") == 2


def test_another_compiler_on_the_path_is_seen(tmp_path, monkeypatch):
    assert status("-Ilate") == 1
    define("other", 2)
    Path("other/cc").write_text('#!/bin/sh\nexec gcc -Iother "$@"\n')
    Path("other/cc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'other'}:{os.environ['PATH']}")
    assert status("-Ilate") == 2


def test_entries_that_nobody_uses_are_removed(tmp_path):
    (cache := tmp_path / "cache").mkdir()
    (cache / "left-by-a-killed-build").mkdir()
    for name in ("used", "unused"):
        store_entry(cache / name, b"code")
    for entry in cache.iterdir():
        os.utime(entry, (0, 0))
    assert load_entry(cache / "used") == b"code"
    store_entry(cache / "new", b"code")
    assert {each.name for each in cache.iterdir()} == {"used", "new", "swept"}


def test_modules_without_pyc_files_are_compiled_once(tmp_path, monkeypatch):
    shutil.copytree(Path(loopwright.__file__).parent, "loopwright", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(tmp_path / "cache"))
    script = (
        "import sys, loopwright.cli\n"
        "sys.addaudithook(lambda event, given: event == 'compile' and print(given[1]))\n"
        "import loopwright.cli.options"
    )
    compiled = ["options.py" in run([sys.executable, "-c", script], Path()).stdout for _ in range(2)]
    with Path("loopwright/cli/options.py").open("a") as source:
        source.write("print('edited')\n")
    assert compiled == [True, False] and "edited" in run([sys.executable, "-c", script], Path()).stdout
