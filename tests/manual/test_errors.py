"""`docs/errors.md` has each code, and each of its examples causes the code that it stands for."""

import re
from pathlib import Path

import pytest
from programs import installed_commands, run

from loopwright.cli.options import parse
from loopwright.driver.build import compile_only, translations
from loopwright.support.diagnostics import Refusal

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "errors.md").read_text()
BLOCKS = re.findall(r"### `(\S+)`\n[^#]*?```(\w+)\n(.*?)```", PAGE, re.DOTALL)
RAISED = re.compile(
    r"""(?:[Rr]efusal\(\s*(?:[\w.\[\]*, ]+,\s*)??|(?<!call)(?<!self)\.refuse\(\s*[^,\n]+,\s*)"([a-z-]+)","""
)


def rows(heading):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [pytest.param(*row, id=row[0]) for row in re.findall(r"(?m)^\| `(\S+)` \|.*\| `([^`]*)` \|$", section)]


def code_from(work, command, path, text):
    path.write_text(text + "\n")
    with pytest.raises(Refusal) as caught:
        work(parse([*command.split(), str(path)]).request)
    return caught.value.code


def test_the_page_has_the_codes_that_are_raised():
    raised = {code for path in (ROOT / "loopwright").rglob("*.py") for code in RAISED.findall(path.read_text())}
    assert raised == set(re.findall(r"(?m)^(?:###|\|) `([a-z-]+)`", PAGE))


@pytest.mark.parametrize(("code", "language", "text"), BLOCKS, ids=[each[0] for each in BLOCKS])
def test_directives(code, language, text, tmp_path):
    assert code_from(translations, "translate", tmp_path / {"c": "a.c", "fortran": "a.F90"}[language], text) == code


@pytest.mark.parametrize(("code", "text"), rows("Invalid Fortran"))
def test_fortran(code, text, tmp_path):
    assert code_from(compile_only, "build --route native", tmp_path / "a.f90", text) == code


@pytest.mark.parametrize(("code", "text"), rows("Invalid SaC"))
def test_sac(code, text, tmp_path):
    assert code_from(compile_only, "build", tmp_path / "a.sac", text) == code


@pytest.mark.parametrize(("code", "command"), rows("Files and surroundings"))
def test_surroundings(code, command, tmp_path):
    for name in ("a.f90", "b.f90"):
        (tmp_path / name).write_text("module m; end\n")
    (tmp_path / "a.c").write_text("int main(void) { for (int i = 0; i < 2; i++); }\n")
    result = run(["bash", "-c", command], tmp_path, env=installed_commands(tmp_path / "bin"), check=False)
    assert result.returncode == 1 and f" [{code}]\n" in result.stderr
