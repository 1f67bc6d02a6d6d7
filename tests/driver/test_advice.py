"""What a slip on the command line is answered with."""

import pytest
from programs import loopwright

from loopwright.cli.options import parse
from loopwright.cli.xopt import xopt
from loopwright.driver.build import build
from loopwright.driver.host_tools import host_compiler
from loopwright.support.diagnostics import Refusal


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("model.f90", "try `loopwright run model.f90`"),
        ("exlpain a.c", "did you mean `explain`?"),
        ("run a.c --profil", "did you mean `--profile`?"),
        ("build a.c --profile", "it is a flag of `run`"),
        ("run a.c --steps", "the program's own arguments go after `--`"),
        ("run a.c 100", "a program's own arguments go after `--`"),
        ("run a.c -n two", "see `loopwright run --help`"),
        ("build a.c -D 1=2", "write -DNAME or -DNAME=VALUE"),
        ("build wide.c", "save it as UTF-8"),
        ("build .", "name the source files in it"),
        ("build a.c", "build with -c or -shared"),
    ],
)
def test_slips(line, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.c").write_text("int unused;\n")
    (tmp_path / "wide.c").write_text("int unused;\n", "utf-16")
    with pytest.raises(Refusal) as caught:
        build(parse(line.split()).request)
    assert advice in caught.value.help


def test_a_compiler_that_cannot_be_read_is_named(monkeypatch):
    monkeypatch.setenv("CC", " ")
    assert host_compiler("CC") == ["cc"]
    monkeypatch.setenv("CC", "gcc '")
    with pytest.raises(Refusal, match=r"the command in \$CC"):
        host_compiler("CC")


@pytest.mark.parametrize("setting", ["triple=z80", "vector_bytes=0", "l1_bytes=0", "target=moon"])
def test_a_setting_that_means_nothing_is_refused(setting, tmp_path, capsys):
    (tmp_path / "a.f90").write_text("end\n")
    assert xopt([str(tmp_path / "a.f90"), "-s", setting]) == 1
    assert f"`{setting.partition('=')[0]}` must be" in capsys.readouterr().err


def test_help(tmp_path):
    assert "  tune " in loopwright(folder=tmp_path).stdout
    assert "--time-limit" in loopwright("help", "tune", folder=tmp_path).stdout
