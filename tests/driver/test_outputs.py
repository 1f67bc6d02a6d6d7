"""No command writes over what it reads, and its outputs appear together or not at all."""

import shlex
import sys
from pathlib import Path

import pytest

from loopwright.cli import compilers
from loopwright.cli.main import dispatch
from loopwright.cli.xopt import xopt
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import write_whole

TEXTS = {
    "uses.f90": "subroutine s\ninclude 'part.inc'\nend\n",
    "part.inc": "include 'deep.inc'\n",
    "folder/deep.inc": "real :: x\n",
    "macros.F90": '#ifdef NEVER\n#include "part.h"\n#endif\nend\n',
    "m.f90": "module m\nend\n",
    "user.f90": "use m\nend\n",
    "uses.c": '#include "part.h"\nint main(void) { return x; }\n',
    "uses.tuned.c": "int y;\n",
    "part.h": "#include <deep.h>\n",
    "folder/deep.h": "int x;\n",
    "uses.sac": "use Part: all;\nint main() { return zero(); }\n",
    "Part.sac": 'module Part;\nexport all;\n#include "zero.mac"\n',
    "zero.mac": "int zero() { return 0; }\n",
    "model.toml": "",
    "data": "",
    "compile_commands.json": '[{"directory": ".", "file": "uses.c", "command": "cc -isystem folder uses.c"}]',
}


def contents():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file() and not path.is_symlink()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in TEXTS.items():
        write_whole(Path(name), text.encode(), make_folder=True)
    Path("link.f90").symlink_to("uses.f90")
    Path("linked").symlink_to("folder")
    Path("loop").symlink_to("loop")


@pytest.mark.parametrize(
    "command",
    [
        "build -c uses.f90 -I folder -o part.inc",
        "build -c uses.f90 -MD -MF uses.f90",
        "build -c uses.c -I folder -MD -MF part.h",
        "build -c uses.c -isystem folder -MD -MF folder/deep.h",
        "build -c m.f90 --model-config model.toml -o model.toml",
        "build -o m.f90 macros.F90",
        "translate uses.f90 -o link.f90",
        "translate uses.f90 -I folder -o linked/deep.inc",
        "translate macros.F90 -o part.h",
        "translate uses.c -isystem folder -o folder/deep.h",
        "translate uses.c -p . -o folder/deep.h",
        "translate uses.c -p . -o compile_commands.json",
        "translate uses.c -include data -o data",
        "translate uses.sac -o Part.sac",
        "translate uses.f90 m.f90 -o .",
        "explain uses.c -o part.h",
        "tune uses.c -o part.h",
        "tune uses.c uses.tuned.c",
        "tune uses.c --input data -o data",
        "clawfc uses.f90 --skip-pp -o part.inc",
        "clawfc user.f90 -o m.f90",
        "clawfc m.f90 -m model.toml -o model.toml",
        "clawfc m.f90 -MD -o m.d",
        "sac2c uses.sac -o zero.mac",
        "sac2c uses.sac -t mutc -o zero.mac",
    ],
)
def test_no_output_replaces_what_was_read(command):
    with pytest.raises(Refusal, match="output-is-input"):
        dispatch(shlex.split(command))
    assert contents() == TEXTS


@pytest.mark.parametrize("flags", ["uses.f90 user.f90 -o part.inc", "uses.c -MD -MF uses.c"])
def test_nor_does_one_of_the_stand_in_compilers(flags, monkeypatch):
    Path("user.f90").write_text("end\n")
    before = contents()
    monkeypatch.setattr(sys, "argv", ["loopwright-fc", "-Ifolder", *flags.split()])
    with pytest.raises(Refusal, match="output-is-input"):
        compilers.stand_in_for("FC")
    assert contents() == before


def test_nor_that_of_xopt(capsys):
    assert xopt(["uses.f90", "-I", "folder", "-o", "part.inc"]) == 1
    assert "output-is-input" in capsys.readouterr().err and contents() == TEXTS


@pytest.mark.parametrize(
    "command",
    [
        "build -c m.f90 -MD -MF absent/m.d",
        "build -c m.f90 -J absent",
        "build m.f90 user.f90 -MD -MF folder",
        "build m.f90 user.f90 -MD -J . -o folder",
        "build macros.F90 -MD -o .",
        "translate macros.F90 -o loop/out.f90",
    ],
)
def test_one_output_that_cannot_be_written_leaves_none(command):
    with pytest.raises(Refusal, match="cannot-write"):
        dispatch(command.split())
    assert contents() == TEXTS


def test_a_file_that_is_replaced_keeps_its_permissions():
    Path("data").chmod(0o640)
    dispatch(["translate", "macros.F90", "-o", "data"])
    assert Path("data").read_text() == TEXTS["macros.F90"] and Path("data").stat().st_mode & 0o777 == 0o640


def test_an_open_file_is_added_to():
    with Path("data").open("a") as log:
        print("! before", file=log, flush=True)
        dispatch(["translate", "macros.F90", "-o", f"/dev/fd/{log.fileno()}"])
    assert Path("data").read_text() == "! before\n" + TEXTS["macros.F90"]
