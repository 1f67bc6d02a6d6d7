"""Images in shared memory and under MPI: what they share, and how they end."""

import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from programs import loopwright, run

PROGRAMS = Path(__file__).parent / "programs"
MPIEXEC = Path(sys.prefix, "bin", "mpiexec")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Both transports link the same objects."""
    folder = tmp_path_factory.mktemp("images")
    for name in ("sharing", "endings"):
        loopwright("build", "-c", PROGRAMS / f"{name}.f90", folder=folder)
        for transport in ("shm", "mpi"):
            loopwright("build", f"{name}.o", "--comm", transport, "-o", f"{name}-{transport}", folder=folder)
    return folder


def ending(built, folder, choice, **options):
    return run([built / "endings-shm", choice], folder, env={"LOOPWRIGHT_IMAGES": "3"}, check=False, **options)


@pytest.mark.parametrize(("images", "limit"), [(1, ""), (2, ""), (7, ""), (2, "-v 20000000"), (2, "-s hard")])
def test_shared_memory(built, images, limit):
    command = ["bash", "-c", f"ulimit {limit} >/dev/null && exec ./sharing-shm"]
    assert run(command, built, env={"LOOPWRIGHT_IMAGES": str(images)}).stdout == f"passed on {images}\n"


@pytest.mark.parametrize(
    ("images", "environment"),
    [(1, {}), (3, {}), (3, {"LOOPWRIGHT_NODE_SHARING": "off"}), (2, {"MPIR_CVAR_NOLOCAL": "1"})],
    ids=["alone", "one node", "windows", "sockets"],
)
def test_mpi(built, images, environment):
    assert run([MPIEXEC, "-n", images, built / "sharing-mpi"], built, env=environment).stdout == f"passed on {images}\n"


@pytest.mark.parametrize(("choice", "status", "output"), [("error stop", 7, ""), ("failed holder", 0, "T\nT\n")])
@pytest.mark.parametrize("sharing", ["on", "off"])
def test_endings_under_mpi(built, tmp_path, choice, status, output, sharing):
    environment = {"LOOPWRIGHT_NODE_SHARING": sharing}
    result = run([MPIEXEC, "-n", "3", built / "endings-mpi", choice], tmp_path, env=environment, check=False)
    assert result.returncode == status
    assert result.stdout.startswith(output)


@pytest.mark.parametrize(
    ("choice", "status", "message"),
    [
        ("error stop", 7, r"\AERROR STOP 7\n\Z"),
        ("signal", 134, r"\Aerror: image 2 was ended by a signal: Aborted\n\Z"),
        ("deadlock", 2, r"deadlock.*\n.*:43:\d+: note: image 1 waits here\n.*:70:3: note: image 2 waits here\n"),
        ("mismatch", 2, r":4[56]:\d+: error: on image \d: this statement does not match"),
        ("uneven", 2, r":48:\d+: error: on image \d: this statement does not match"),
        ("no such image", 2, r":50:\d+: error: on image 3: image 4 is not among the 3 images of the team"),
        ("stopped", 2, r":70:3: error: on image [12]: image 3 has stopped"),
        ("private", 2, r":56:\d+: error: on image 1: the target of this pointer is in memory that other images cannot"),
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
    run(["sh", "-c", '"$0" order > log', built / "endings-shm"], tmp_path, env={"LOOPWRIGHT_IMAGES": "3"})
    assert (tmp_path / "log").read_text() == "3\n2\n1\n"


@pytest.mark.parametrize("count", ["0", "two", "3x", "100000"])
def test_a_bad_count_of_images(built, count):
    result = run([built / "sharing-shm"], built, env={"LOOPWRIGHT_IMAGES": count}, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "LOOPWRIGHT_IMAGES must be a number from 1 to" in result.stderr


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_image_outlives_the_program(built, tmp_path, sent, status):
    environment = {**os.environ, "LOOPWRIGHT_IMAGES": "3"}
    with subprocess.Popen(
        [built / "endings-shm", "sleep"], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    ) as first:
        assert len({first.stdout.readline() for _ in range(3)}) == 3
        first.send_signal(sent)
        assert first.wait() == status
        # The pipe ends once no process has it.
        assert select.select([first.stdout], [], [], 50)[0]
        assert first.stdout.read() == b""
