"""Images in shared memory: what they share, and how they end."""

import os
import random
import re
import select
import signal
import stat
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from programs import run

THREE = {"LOOPWRIGHT_IMAGES": "3"}
FULL_SHM = 'mount -t tmpfs -o size=4k none /dev/shm && head -c 4096 /dev/zero >/dev/shm/full && exec "$0"'


def ending(built, folder, choice, **options):
    return run([built("endings", "shm"), choice], folder, env=THREE, check=False, **options)


@contextmanager
def busy_images(built, folder, *prefix):
    """Gives the first process, which leads a group as a shell's job does, and each image's number."""
    options = {"env": os.environ | THREE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*prefix, built("endings", "shm"), "busy"]
    with subprocess.Popen(command, cwd=folder, process_group=0, stdin=subprocess.DEVNULL, **options) as first:
        try:
            yield first, dict(map(int, first.stdout.readline().split()) for _ in range(3))
            first.wait(50)
            # The pipe ends once no process has it, and memory without a name ends with the last that maps it.
            assert select.select([first.stdout], [], [], 50)[0]
            assert first.stdout.read() == ""
        finally:
            first.kill()


@pytest.mark.parametrize(
    ("name", "images", "limit"),
    [
        ("sharing", 1, ""),
        ("sharing", 2, ""),
        ("sharing", 11, ""),
        ("sharing", 4, "-v 40000000"),
        ("sharing", 2, "-s hard"),
        ("sharing", 3, "-f 10000"),
        ("transfers", 3, ""),
        ("crowd", 5, ""),
        ("crowd", 70, ""),
    ],
)
def test_a_program_that_checks_itself(built, tmp_path, name, images, limit):
    command = ["bash", "-c", f'ulimit {limit} >/dev/null && exec "$0"', built(name, "shm")]
    assert run(command, tmp_path, env={"LOOPWRIGHT_IMAGES": str(images)}).stdout == f"passed on {images}\n"


def test_a_full_dev_shm_is_no_obstacle(built, tmp_path):
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", FULL_SHM, built("sharing", "shm")]
    assert run(command, tmp_path, env=THREE).stdout == "passed on 3\n"


@pytest.mark.parametrize(
    ("choice", "status", "message"),
    [
        ("error stop", 7, r"\AERROR STOP 7\n\Z"),
        ("signal", 134, r"\Aerror: image 2 was ended by a signal: Aborted\n\Z"),
        ("deadlock", 2, r"deadlock.*\n.*:50:\d+: note: image 1 waits here\n.*:88:3: note: image 2 waits here\n"),
        ("mismatch", 2, r":5[23]:\d+: error: on image \d: this statement does not match"),
        ("uneven", 2, r":55:\d+: error: on image \d: this statement does not match"),
        ("no such image", 2, r":57:\d+: error: on image 3: image 4 is not among the 3 images of the team"),
        ("stopped", 2, r":88:3: error: on image [12]: image 3 has stopped"),
        ("private", 2, r":63:\d+: error: on image 1: the target of this pointer is in memory that other images cannot"),
    ],
)
def test_an_error_ends_every_image_and_loses_no_output(built, tmp_path, choice, status, message):
    result = ending(built, tmp_path, choice)
    assert result.returncode == status
    assert re.search(message, result.stderr), result.stderr
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["buffered\n"] * 3


def test_a_failed_image_releases_its_lock(built, tmp_path):
    result = ending(built, tmp_path, "failed holder")
    assert (result.returncode, result.stdout) == (0, "T\nT\n")


def test_only_the_first_image_reads_standard_input(built, tmp_path):
    assert ending(built, tmp_path, "input", stdin="5\n" * 100_000).stdout == "5\n"


def test_output_to_a_file_keeps_the_order_of_synchronisation(built, tmp_path):
    run(["sh", "-c", '"$0" order > log', built("endings", "shm")], tmp_path, env=THREE)
    assert (tmp_path / "log").read_text() == "3\n2\n1\n"


@pytest.mark.parametrize("count", ["0", "two", "3x", "100000"])
def test_a_bad_count_of_images(built, tmp_path, count):
    result = run([built("sharing", "shm")], tmp_path, env={"LOOPWRIGHT_IMAGES": count}, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "LOOPWRIGHT_IMAGES must be a number from 1 to" in result.stderr


@pytest.mark.parametrize(("sent", "name"), [(signal.SIGKILL, "Killed"), (signal.SIGTERM, "Terminated")] * 3)
def test_an_image_that_is_killed_at_any_moment_is_named(built, tmp_path, sent, name):
    with busy_images(built, tmp_path) as (first, processes):
        time.sleep(random.uniform(0, 0.02))
        os.kill(processes[victim := random.randint(1, 3)], sent)
        assert first.stderr.read() == f"error: image {victim} was ended by a signal: {name}\n"
    assert first.returncode == 128 + sent


def test_control_c_ends_every_image_and_loses_no_output(built, tmp_path):
    with busy_images(built, tmp_path, "env", "--default-signal=INT") as (first, _):
        os.killpg(first.pid, signal.SIGINT)
        assert re.fullmatch(r"error: .* was ended by a signal: Interrupt\n", first.stderr.read())
    assert first.returncode == 130
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["buffered\n"] * 3


def test_a_hangup_is_ignored_under_nohup(built, tmp_path):
    with busy_images(built, tmp_path, "nohup") as (first, _):
        os.killpg(first.pid, signal.SIGHUP)
        first.terminate()
    assert first.returncode == 143


def test_no_image_outlives_the_supervisor(built, tmp_path):
    with busy_images(built, tmp_path) as (first, _):
        first.kill()
    assert first.returncode == -9


def test_the_shared_memory_has_no_name_and_is_its_users_alone(built, tmp_path):
    with busy_images(built, tmp_path) as (first, processes):
        mappings = Path(f"/proc/{processes[2]}/maps").read_text().splitlines()
        shared = {line.split(maxsplit=5)[5] for line in mappings if line.split()[1].endswith("s")}
        files = [path for path in Path(f"/proc/{first.pid}/fd").iterdir() if "memfd" in str(path.readlink())]
        assert shared == {"/memfd:loopwright-images (deleted)", "/dev/zero (deleted)"}
        assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600]
        first.terminate()
