"""What a slip on the command line is answered with."""

import pytest
from programs import loopwright

from loopwright.cli.options import parse
from loopwright.driver.build import build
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
        ("build .", "name the source files in it"),
        ("build a.c", "build with -c or -shared"),
    ],
)
def test_slips(line, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.c").write_text("int unused;\n")
    with pytest.raises(Refusal) as caught:
        build(parse(line.split()).request)
    assert advice in caught.value.help


def test_help(tmp_path):
    assert "  tune " in loopwright(folder=tmp_path).stdout
    assert "--time-limit" in loopwright("help", "tune", folder=tmp_path).stdout
