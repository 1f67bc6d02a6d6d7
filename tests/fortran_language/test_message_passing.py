"""Programs that use MPI's module are native too."""

from pathlib import Path

import pytest
from programs import loopwright, run

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.support.diagnostics import NotCovered
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

SOURCE = Path(__file__).parent / "libraries" / "message_passing.f90"


def test_two_ranks_pass_messages(tmp_path):
    flags = [each for each in run(["mpicc.openmpi", "-show"], tmp_path).stdout.split() if each.startswith("-I")]
    loopwright("build", "--route", "native", SOURCE, *flags, "-lmpi_mpifh", "-lmpi", "-o", "ring", folder=tmp_path)
    command = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", 2]
    assert run([*command, "./ring"], tmp_path).stdout == " 363 366 369 372 1 3 1 1 1\n"


def lifted(text, folder):
    (folder / "mpif.h").write_text("      integer, parameter :: mpi_real = 13\n")
    return languages.read(SourceFile("input.f90", text.encode()), Settings(), Reading(include_folders=(folder,)))


def test_buffers_that_outlive_a_call_are_targets(tmp_path):
    text = "use mpi\nreal a(2), b(2)\nasynchronous c\ncall mpi_irecv(a(1), mpi_real)\ncall mpi_recv(b, c)\nend\n"
    variables = [op for op in prog.walk(lifted(text, tmp_path)) if isinstance(op, prog.VariableOp)]
    assert sorted(op.spelling.data for op in variables if op.has("target")) == ["a", "c"]


def test_the_header_does_not_name_arguments(tmp_path):
    with pytest.raises(NotCovered, match="a keyword in a call of MPI"):
        lifted("use mpi\ncall mpi_init(ierror=i)\nend\n", tmp_path)
