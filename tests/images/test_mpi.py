"""Images under MPI: on one node, spread over windows, and on hosts with a network between them."""

import re
import sys
from pathlib import Path

import pytest
from programs import loopwright, run

MPIEXEC = Path(sys.prefix, "bin", "mpiexec")
HOSTS = ["bash", Path(__file__).parent / "hosts.sh"]
SPREAD = {"LOOPWRIGHT_NODE_SHARING": "off"}
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
OPEN_MPI = ["mpiexec.openmpi", "--oversubscribe", "--mca", "plm_rsh_agent", "/run/login"]
ON_TWO_HOSTS = {
    "mpich": [MPIEXEC, "-launcher", "ssh", "-launcher-exec", "/run/login", "-iface", "cable", "-hosts"],
    "openmpi": [*OPEN_MPI, "--mca", "osc", "pt2pt", "-H"],
}


@pytest.mark.parametrize(
    ("name", "linking", "images", "environment"),
    [
        ("sharing", "mpich", 1, {}),
        ("sharing", "mpich", 3, {}),
        ("sharing", "standard", 3, SPREAD),
        ("transfers", "mpich", 3, SPREAD),
        ("crowd", "mpich", 7, SPREAD),
    ],
)
def test_on_one_machine(built, tmp_path, name, linking, images, environment):
    result = run([MPIEXEC, "-n", images, built(name, linking)], tmp_path, env=environment)
    assert result.stdout == f"passed on {images}\n"


def test_open_mpi_on_one_machine(built, tmp_path):
    """Here it has another implementation of windows than over TCP."""
    command = [*HOSTS, *OPEN_MPI, "-n", 2, built("sharing", "openmpi")]
    assert run(command, tmp_path, env=AS_ROOT | SPREAD).stdout == "passed on 2\n"


@pytest.mark.parametrize("linking", ON_TWO_HOSTS)
@pytest.mark.parametrize("name", ["sharing", "transfers"])
def test_two_images_on_one_host_and_a_third_on_another(built, tmp_path, name, linking):
    command = [*HOSTS, *ON_TWO_HOSTS[linking], "10.0.0.1:2,10.0.0.2:1", "-n", 3, built(name, linking)]
    result = run(command, tmp_path, env=AS_ROOT)
    assert result.stdout == "passed on 3\n"
    assert int(result.stderr.split()[-1]) > 1_000_000, "the data did not cross the network"


def test_a_program_may_call_mpi_itself(tmp_path):
    flags = [each for each in run(["mpicc.openmpi", "-show"], tmp_path).stdout.split() if each.startswith("-I")]
    command = ["build", Path(__file__).parent / "programs" / "hybrid.f90", *flags, "-lmpi_mpifh", "--comm", "mpi"]
    loopwright(*command, "-o", "hybrid", folder=tmp_path, env={"MPICC": "mpicc.openmpi"})
    for images in (1, 2):
        result = run([*HOSTS, *OPEN_MPI, "-n", images, "./hybrid"], tmp_path, env=AS_ROOT | SPREAD)
        assert result.stdout == f"passed on {images}\n"


def test_an_mpi_without_one_sided_access_is_told_apart(built, tmp_path):
    command = [*HOSTS, *OPEN_MPI, "--mca", "osc", "sm", "-H", "10.0.0.1,10.0.0.2", built("sharing", "openmpi")]
    result = run(command, tmp_path, env=AS_ROOT, check=False)
    assert result.returncode != 0
    assert "this MPI offers no one-sided access here" in result.stderr


def test_images_that_may_not_make_a_large_file_still_work(built, tmp_path):
    command = ["bash", "-c", 'ulimit -f 1000000 && exec "$0" -n 2 "$1"', MPIEXEC, built("sharing", "mpich")]
    assert run(command, tmp_path).stdout == "passed on 2\n"


@pytest.mark.parametrize(
    ("choice", "sharing", "status", "message"),
    [
        ("error stop", "on", 7, "ERROR STOP 7"),
        ("error stop", "off", 7, "ERROR STOP 7"),
        ("deadlock", "on", 2, r"deadlock.*\n.*:50:\d+: note: image 1 waits here"),
        ("mismatch", "off", 2, r":5[23]:\d+: error: on image \d: this statement does not match"),
        ("extension", "off", 2, "on image 1: a value whose dynamic type is an extension"),
        ("stopped", "off", 2, r"error: on image [12]: image 3 has stopped"),
        ("private", "off", 2, r":63:\d+: error: on image 1: the target of this pointer is in memory that other images"),
    ],
)
def test_an_error_ends_the_job_and_loses_no_output(built, tmp_path, choice, sharing, status, message):
    command = [MPIEXEC, "-n", "3", built("endings", "mpich"), choice]
    result = run(command, tmp_path, env={"LOOPWRIGHT_NODE_SHARING": sharing}, check=False)
    assert result.returncode == status
    assert re.search(message, result.stderr), result.stderr
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["buffered\n"] * 3


@pytest.mark.parametrize("environment", [{}, SPREAD])
def test_a_process_that_dies_ends_the_job(built, tmp_path, environment):
    command = [MPIEXEC, "-n", "3", built("endings", "mpich"), "signal"]
    result = run(command, tmp_path, env=environment, check=False)
    assert result.returncode != 0
    assert "error: image 2 was ended by a signal: Aborted" in result.stderr


def failing_job(built, folder, room):
    """With a `/dev/shm` of its own, which it lists afterwards."""
    script = f'mount -t tmpfs -o size={room} none /dev/shm && ! "$@" >&2 && ls /dev/shm'
    job = [MPIEXEC, "-n", "3", built("endings", "mpich"), "error stop"]
    return run(["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *job], folder)


def test_a_job_that_fails_leaves_no_segment(built, tmp_path):
    result = failing_job(built, tmp_path, "64m")
    assert "ERROR STOP 7" in result.stderr
    assert result.stdout == ""


def test_killing_the_launcher_of_open_mpi_leaves_no_segment(tmp_path):
    text = "sync all\nif (this_image() == 1) open (1, file='started')\ncall sleep(30)\nend\n"
    (tmp_path / "idle.f90").write_text(text)
    loopwright("build", "idle.f90", "--comm", "mpi", "-o", "idle", folder=tmp_path, env={"MPICC": "mpicc.openmpi"})
    script = """mount -t tmpfs none /dev/shm || exit
        soon() { for _ in $(seq 400); do eval "$1" && break; sleep 0.05; done; }
        mpiexec.openmpi --oversubscribe -n 2 ./idle &
        soon '[ -e started ]'; ls /dev/shm; echo killed; kill -9 $!; soon '[ -z "$(ls /dev/shm)" ]'; ls /dev/shm"""
    alone = ["unshare", "--map-root-user", "--mount", "--pid", "--kill-child", "--mount-proc"]
    before, after = run([*alone, "sh", "-c", script], tmp_path, env=AS_ROOT).stdout.split("killed\n")
    assert (before.count("vader_segment"), after) == (2, "")


def test_a_full_dev_shm_is_named(built, tmp_path):
    assert "/dev/shm may be full" in failing_job(built, tmp_path, "4k").stderr


@pytest.mark.parametrize("environment", [{}, SPREAD])
def test_a_failed_image_releases_its_lock(built, tmp_path, environment):
    command = [MPIEXEC, "-n", "3", built("endings", "mpich"), "failed holder"]
    assert run(command, tmp_path, env=environment).stdout == "T\nT\n"


@pytest.mark.parametrize("transport", ["shm", "mpi"])
def test_run_starts_the_images_and_a_volatile_coarray_is_seen_to_change(tmp_path, transport):
    (tmp_path / "spin.f90").write_text(
        """integer, volatile :: flag[*] = 0, answer[*] = 0
        if (this_image() == 1) flag[2] = 1
        do while (flag[2] == 0); end do
        if (this_image() == 2) call execute_command_line("sleep 0.1")
        if (this_image() == 2) answer = 5
        do while (answer[2] == 0); end do
        print '(i0)', answer[2]
        end"""
    )
    result = loopwright("run", "spin.f90", "--comm", transport, "-n", 2, folder=tmp_path, env=SPREAD)
    assert result.stdout == "5\n5\n"


@pytest.mark.parametrize(("wrapper", "message"), [("no-such-mpicc", "cannot find"), ("true", "names no library")])
def test_a_wrapper_that_is_of_no_use_is_refused(built, tmp_path, wrapper, message):
    given = built("sharing", "shm").with_name("sharing.o")
    result = loopwright("build", given, "--comm", "mpi", folder=tmp_path, env={"MPICC": wrapper}, check=False)
    assert result.returncode == 1
    assert re.search(rf"{message}.*\[no-mpi\]", result.stderr)
