"""What the driver promises whatever the program: the cache, whole outputs, and clear refusals."""

import sys
from pathlib import Path

import pytest
from in_process import request_for
from programs import assert_agree, loopwright, reference_output, run

EXAMPLE = Path(__file__).parents[2] / "examples" / "column_model.f90"
GREETING = """#include "count.h"
character(9) :: name
call get_command_argument(1, name)
print '(i0,a)', COUNT, trim(name)
end
"""


@pytest.fixture
def folder(tmp_path):
    spaced = tmp_path / "it's a földer"
    spaced.mkdir()
    (spaced / "greet.F90").write_text(GREETING)
    (spaced / "count.h").write_text("#define COUNT 1\n")
    return spaced


def test_the_example_runs_without_a_fortran_compiler(tmp_path):
    output = loopwright("run", EXAMPLE, folder=tmp_path, env={"FC": "false"}).stdout
    assert_agree(output, reference_output(EXAMPLE, tmp_path, "-O2"), tolerance=1e-6)


def test_run_builds_again_only_after_a_change(folder):
    assert loopwright("run", "greet.F90", "--", "-x", folder=folder).stdout == "1-x\n"
    again = run([sys.executable, "-X", "importtime", "-m", "loopwright", "run", "greet.F90"], folder)
    assert again.stdout == "1\n"
    assert "xdsl" not in again.stderr and "llvmlite" not in again.stderr
    (folder / "count.h").write_text("#define COUNT 2\n")
    assert loopwright("run", "greet.F90", folder=folder).stdout == "2\n"


def test_objects_link_later_and_make_learns_what_they_need(folder):
    loopwright("build", "-c", "greet.F90", "-MD", folder=folder)
    assert (folder / "greet.d").read_text().replace("\\\n", "").split() == ["greet.o:", "greet.F90", "count.h"]
    loopwright("build", "greet.o", "-o", "./-greet", folder=folder)
    assert run([folder / "-greet"], folder).stdout == "1\n"


def test_a_refusal_leaves_the_old_output(folder):
    (folder / "bad.f90").write_text("implicit none\n\tx = 1\nend\n")
    (folder / "out").write_text("old")
    before = set(folder.iterdir())
    result = loopwright("build", "bad.f90", "-o", "out", folder=folder, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("bad.f90:2:2: error: ") and "\n\tx = 1\n\t^" in result.stderr
    assert (folder / "out").read_text() == "old" and set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build", "no input files"),
        ("build missing.f90", "cannot read missing.f90"),
        ("build notes.txt", "cannot tell the language of notes.txt"),
        ("build greet.F90 -o ./greet.F90", "would overwrite the input"),
        ("translate greet.F90 -o greet.F90", "would overwrite the input"),
        ("build -c one/a.c other/a.c", "would overwrite another output"),
        ("build -c a.c b.c -o a.o", "exactly one input"),
        ("build -c a.o", "does not link"),
        ("build greet.F90 -march=z80", "unknown processor"),
        ("build greet.F90 -lnowhere", "cc failed"),
        ("translate greet.F90 -o no/such/folder.F90", "cannot write"),
        ("translate greet.F90 -o /dev/full", "No space left"),
    ],
)
def test_bad_requests_are_refused(folder, arguments, message):
    result = loopwright(*arguments.split(), folder=folder, check=False)
    assert result.returncode == 1 and message in result.stderr


def test_a_missing_compiler_is_named(folder):
    result = loopwright("build", "greet.F90", folder=folder, env={"CC": "no-such-cc"}, check=False)
    assert "cannot run no-such-cc" in result.stderr


def test_a_file_past_the_limit_is_refused(folder):
    with (folder / "huge.f90").open("wb") as file:
        file.truncate(65 << 20)
    assert "larger than 64 MiB [limit]" in loopwright("build", "huge.f90", folder=folder, check=False).stderr


@pytest.mark.parametrize(("march", "machine"), [("x86-64", 62), ("haswell", 62), ("neoverse-v2", 183)])
def test_other_processors_compile(tmp_path, march, machine):
    loopwright("build", "-c", EXAMPLE, f"-march={march}", "-o", "model.o", folder=tmp_path)
    assert (tmp_path / "model.o").read_bytes()[18] == machine


def test_flags_mean_what_they_do_in_gcc():
    request = request_for("build", "a.c", "-O4", "-g3", "-Wl,-Bstatic", "-l", "one", "-Wl,-Bdynamic", "-ltwo")
    assert (request.settings.level, request.settings.debug) == (3, True)
    assert request.link_flags == ("-Wl,-Bstatic", "-lone", "-Wl,-Bdynamic", "-ltwo")


@pytest.mark.parametrize(("flags", "model"), [("-ffp-contract=off", "strict"), ("-Ofast -fno-fast-math", "default")])
def test_flags_that_keep_rounding_reach_our_code_too(flags, model):
    assert request_for("build", "a.c", *flags.split()).settings.fp_model == model
