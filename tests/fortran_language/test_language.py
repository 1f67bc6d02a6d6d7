"""Whole programs, built natively."""

from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output

from loopwright.driver import languages
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.f*"))


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_native_code_prints_what_the_reference_does(source, tmp_path):
    recorded = source.with_suffix(".expected")
    expected = recorded.read_text() if recorded.exists() else reference_output(source, tmp_path)
    assert_agree(native_output(source, tmp_path), expected, 1e-6)


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_a_lifted_file_comes_back_byte_for_byte(source):
    module = languages.read(SourceFile.read(source), Settings(output="source", auto=True), Reading())
    module.verify()
    assert languages.emit("fortran", module) == source.read_bytes()


def test_long_chains_choose_as_short_ones_do(tmp_path):
    cases = "".join(f"case ({n})\nj = {n * n}\n" for n in range(40))
    branches = "".join(f"else if (i > {40 - n}) then\nif (i == 7) exit named\nj = j + {n}\n" for n in range(40))
    source = tmp_path / "chains.f90"
    source.write_text(
        f"do i = -1, 42\nselect case (i)\ncase default\nj = -1\n{cases}end select\n"
        f"named: if (i > 41) then\n{branches}else\nj = -j\nend if named\nprint *, j\nend do\nend\n"
    )
    assert_agree(native_output(source, tmp_path), reference_output(source, tmp_path))
