"""What happens to a build from outside: it ends with a message or a right result, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from programs import loopwright

from loopwright.driver import launch
from loopwright.driver.request import Request
from loopwright.support.cache import cache_folder
from loopwright.support.diagnostics import Refusal

LOOPWRIGHT = [sys.executable, "-m", "loopwright"]
MODULE = "module m{0}\ncontains\nsubroutine s{0}(a)\nreal :: a(:, :)\n{1}end subroutine\nend module\n"
SLOW = "a = matmul(a, a) + cshift(a, 1)\n" * 40


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("work", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    (tmp_path / "work" / "main.f90").write_text("use m\nstop three()\nend\n")
    (tmp_path / "work" / "m.f90").write_text("module m\ncontains\ninteger function three()\nthree = 3\nend\nend\n")
    return tmp_path / "work"


def files_around(folder):
    return {*folder.rglob("*"), *folder.with_name("scratch").rglob("*")}


def processes_in(group):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, own = path.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        found += [path] * (int(own) == group and state != "Z")
    return found


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGHUP, os.kill)]
)
def test_an_interrupted_build_leaves_no_file_or_process(folder, number, send):
    for index in range(4):
        # The comment keeps the cache from having them.
        (folder / f"m{index}.f90").write_text(MODULE.format(index, SLOW * (index > 0)) + f"! {time.time()}\n")
    before = files_around(folder)
    command = [*LOOPWRIGHT, "build", "-c", *(f"m{index}.f90" for index in range(4))]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True) as build:
        wanted = min(2, len(os.sched_getaffinity(0)))
        while build.poll() is None and (files_around(folder) == before or len(processes_in(build.pid)) < wanted):
            time.sleep(0.05)
        send(build.pid, number)
        assert build.communicate()[1] == "loopwright: interrupted\n"
    assert build.returncode == -number
    assert files_around(folder) == before and not processes_in(build.pid)


def test_a_build_whose_reader_has_gone_leaves_no_file(folder):
    (folder / "warns.c").write_text("#warning unread\nint main(void) { return 0; }\n")
    before = files_around(folder)
    with subprocess.Popen([*LOOPWRIGHT, "build", "warns.c"], cwd=folder, stderr=subprocess.PIPE) as build:
        build.stderr.close()
    assert build.returncode == -signal.SIGPIPE and files_around(folder) == before


def test_ctrl_c_among_the_first_imports_shows_no_traceback():
    script = (
        "import sys; from signal import SIGINT, raise_signal\n"
        "sys.addaudithook(lambda _, given: given[:1] == ('typing',) and raise_signal(SIGINT))\n"
        "import loopwright.cli.main"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (result.returncode, result.stderr) == (-signal.SIGINT, b"")


def test_the_system_compiler_ends_with_the_build(folder):
    os.mkfifo(folder / "never.h")
    (folder / "waits.c").write_text('#define NAME "never.h"\n#include NAME\n')
    before = files_around(folder)
    with subprocess.Popen([*LOOPWRIGHT, "build", "waits.c"], cwd=folder, start_new_session=True) as build:
        with (folder / "never.h").open("w"):  # This returns when the compiler has opened it too.
            build.terminate()
            build.wait()
            deadline = time.monotonic() + 60
            while processes_in(build.pid) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert not processes_in(build.pid) and files_around(folder) == before


@pytest.mark.parametrize(
    ("limit", "most", "command", "message"),
    [
        (resource.RLIMIT_FSIZE, 0, "build m.f90 main.f90", "[cannot-write]"),
        (resource.RLIMIT_FSIZE, 20, "translate m.f90 -o new.f90", "File too large"),
        (resource.RLIMIT_FSIZE, 8000, "build m.f90 main.f90", "error: "),
        (resource.RLIMIT_AS, 400 << 20, "translate m.f90 -o new.f90", "not enough memory [limit]"),
    ],
)
def test_a_build_without_room_says_so(folder, limit, most, command, message):
    before = files_around(folder)
    result = subprocess.run(
        [*LOOPWRIGHT, *command.split()],
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit, (most, most)),
    )
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr
    assert files_around(folder) == before


def test_a_full_standard_output_is_an_error(folder):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*LOOPWRIGHT, "translate", "m.f90"], cwd=folder, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and result.stderr.endswith(b"No space left on device [cannot-write]\n")


def test_builds_race_to_fill_one_cache_and_any_entry_may_be_damaged(folder, monkeypatch):
    cache = folder.with_name("cache")
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(cache))
    loopwright("translate", "m.f90", folder=folder)  # Or each would make the parser's tables.
    command = [*LOOPWRIGHT, "run", "main.f90", "m.f90"]
    racers = [subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) for _ in range(4)]
    messages = [racer.communicate()[1] for racer in racers]
    assert all(each.endswith("STOP 3\n") for each in messages), messages
    assert any("compiling the runtime" in each for each in messages)
    assert not list(cache.rglob(".*")) and not list(folder.glob(".*"))
    for entry in (each for each in cache.rglob("*") if each.is_file() and each.stat().st_size):
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes(content.replace(b"STOP", b"SPOT"))
    later = loopwright("run", "main.f90", "m.f90", folder=folder, check=False)
    assert later.returncode == 3 and later.stderr.endswith("STOP 3\n")


def test_each_processor_has_its_own_programs(folder, monkeypatch):
    monkeypatch.chdir(folder)
    builds, build = [], launch._build
    monkeypatch.setattr(launch, "_build", lambda *given: builds.append(given) or build(*given))
    for processor in ("one", "other", "one"):
        monkeypatch.setattr(launch, "host_fingerprint", lambda processor=processor: processor)
        launch.cached_program(Request((Path("m.f90"), Path("main.f90"))))
    assert len(builds) == 2


def test_the_cache_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(tmp_path))
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs").chmod(0o777)
    assert cache_folder("programs").stat().st_mode & 0o077 == 0
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(Refusal, match="belongs to another user"):
        cache_folder("programs")
