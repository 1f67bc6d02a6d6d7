"""`stop`, failures that end the program, and behaviour for which gfortran is no reference."""

import resource
import signal
import subprocess
from pathlib import Path

import pytest
from programs import loopwright, run

SOURCE = Path(__file__).parent / "programs" / "endings.f90"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endings")
    loopwright("build", SOURCE, "--route", "native", "-fopenmp", "-o", "endings", folder=folder)
    return folder / "endings"


def place_of(choice, lines_after=1):
    line = SOURCE.read_text().split("\n").index(f"  case ('{choice}')") + 1 + lines_after
    return f"{SOURCE}:{line}:5: error: "


@pytest.mark.parametrize(
    ("choice", "status", "message"),
    [
        ("stop", 0, ""),
        ("stop number", 3, "STOP 3\n"),
        ("stop text", 0, "STOP so stop text\n"),
        ("error stop", 1, "ERROR STOP \n"),
        ("error stop number", 7, "ERROR STOP 7\n"),
        ("quiet", 1, ""),
        ("stop in a list", 5, "STOP 5\n"),
        ("missing file", 2, place_of("missing file") + "Cannot open file 'absent.txt': No such file or directory\n"),
        ("bad number", 2, place_of("bad number") + "Bad integer for item 1 in list input (unit 5, file 'stdin')\n"),
        ("end of file", 2, place_of("end of file") + "End of file (unit 5, file 'stdin')\n"),
        ("bad format", 2, place_of("bad format", 2) + "Unexpected element in format\n(i3, q)\n     ^\n"),
        ("full at write", 2, place_of("full at write", 2) + "No space left on device (unit 10, file '/dev/full')\n"),
    ],
)
def test_ending(program, tmp_path, choice, status, message):
    result = run([program, choice], tmp_path, stdin="1.5 2\n", check=False)
    assert (result.returncode, result.stderr, result.stdout) == (status, message, "before\n")


def test_recursion_on_one_unit_fails_rather_than_hangs(program, tmp_path):
    result = run([program, "recursion"], tmp_path, check=False)
    assert result.returncode == 2
    assert "error: Recursive I/O not allowed on unit 6" in result.stderr


def forbid_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("full at exit", (2, "before\n", "error: cannot write 'full': File too large\n")),
        ("full at close", (0, "before\n27 File too large\n", "")),
    ],
)
def test_buffered_output_that_cannot_be_written_is_reported(program, tmp_path, choice, expected):
    result = subprocess.run([program, choice], cwd=tmp_path, capture_output=True, text=True, preexec_fn=forbid_files)
    assert (result.returncode, result.stdout, result.stderr) == expected


def test_redirected_output_is_appended_and_flushed_before_a_message(program, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as file:
        subprocess.run([program, "stop number"], stdout=file, stderr=file)
    assert log.read_text() == "earlier\nbefore\nSTOP 3\n"


def test_threads_write_whole_records(program, tmp_path):
    lines = run([program, "threads"], tmp_path, env={"OMP_NUM_THREADS": "4"}).stdout.splitlines()
    assert sorted(lines[1:]) == sorted(f"{number} {number}" for number in range(1, 2001))


def test_hexadecimal_reals(program, tmp_path):
    lines = run([program, "hexadecimal"], tmp_path).stdout.splitlines()
    assert lines[1:] == ["    0X1.800P+0-0X1.4P-3   0X1.0P+010*****", "  3.00 -0.25  1.00"]


def test_rounding_sees_every_digit(program, tmp_path):
    assert run([program, "exact"], tmp_path).stdout.splitlines()[1] == " 0.01 -0.01999.9999E+00   0.9E-01"


def test_a_name_that_could_be_a_value_may_have_its_equals_sign_on_a_later_line(program, tmp_path):
    assert run([program, "late name"], tmp_path).stdout.splitlines()[1] == " T F T"


@pytest.mark.parametrize(("answers", "output"), [("go\ngo\n", "before\nafter\n"), ("go\nno\n", "before\n")])
def test_pause_waits_for_go(program, tmp_path, answers, output):
    result = run([program, "pause"], tmp_path, stdin=answers)
    assert result.stdout == output
    assert [line for line in result.stderr.splitlines() if "PAUSE" in line] == ["PAUSE look", "PAUSE 12"]
