"""Whole programs, built natively."""

from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output, run

from loopwright.dialects import prog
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


@pytest.mark.parametrize(
    ("header", "body", "promises"),
    [
        ("(i=1:n, j=1:n)", "a(i, j) = 1; b(i, j) = a(i, j)", [True, True]),
        ("(i=1:n, j=1:n)", "w(i) = j; b(i, j) = w(i)", [True, False]),
        ("(i=1:n)", "w(k(i)) = w(k(i)) + 1", [True]),
        ("(i=1:n)", "w(k(i)) = i; a(i, 1) = w(k(i))", [False]),
        ("(i=1:n) shared(w)", "w(k(i)) = i; a(i, 1) = w(k(i))", [True]),
        ("(i=1:n) local(w)", "w = i; a(:, i) = w", [True]),
        ("(i=1:n) local(p)", "p => w; p(1) = i; a(1, i) = p(1)", [False]),
        ("(i=1:n)", "w(i) = 1; w(i + 1) = 2; a(i, 1) = w(i)", [False]),
        ("(i=1:n)", "call fill(w(i))", [True]),
        ("(i=1:n)", "call fill(w(1))", [False]),
    ],
)
def test_do_concurrent_is_independent_unless_it_may_share_scratch(header, body, promises):
    text = f"""
    subroutine s(n, a, b, w, k)
      real, target :: a(n, n), b(n, n), w(n)
      real, pointer :: p(:)
      integer k(n)
      interface; pure subroutine fill(x); intent(out) x; end; end interface
      do concurrent {header}
        {body}
      end do
    end
    """
    module = languages.read(SourceFile("input.f90", text.encode()), Settings(), Reading())
    assert [op.has("independent") for op in prog.walk(module) if isinstance(op, prog.LoopOp)] == promises


def test_string_functions_of_gfortran_can_be_called(tmp_path):
    (tmp_path / "library.f90").write_text("character(6) function told(n, a)\ncharacter(*) a\ntold = a(n:n)//a\nend\n")
    (tmp_path / "main.f90").write_text("character(6) told\nprint '(2a)', told(2, 'abc'), '|'\nend\n")
    run(["gfortran", "-c", "library.f90"], tmp_path)
    assert native_output(tmp_path / "main.f90", tmp_path, "library.o", "-lgfortran") == "babc  |\n"
