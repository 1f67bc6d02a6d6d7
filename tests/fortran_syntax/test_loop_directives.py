"""`!$omp` and `!$loop` lines."""

from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output, translated_output

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"


def lift(content, **settings):
    return languages.read(SourceFile("input.f90", content), Settings(**settings), Reading())


def test_transformed_loops_give_the_same_result(tmp_path):
    source = PROGRAMS / "transformed.f90"
    expected = reference_output(source, tmp_path)
    assert_agree(native_output(source, tmp_path, "-fopenmp"), expected)
    assert_agree(translated_output(source, tmp_path), expected)
    directives = [line.strip() for line in (tmp_path / "translated.f90").read_text().splitlines() if "!$" in line]
    assert directives == ["!$omp parallel do"]


@pytest.mark.parametrize("name", ["openmp", "openmp_regions", "openmp_shares", "openmp_tasks"])
def test_openmp_gives_the_same_result(name, tmp_path):
    source = PROGRAMS / f"{name}.f90"
    assert_agree(native_output(source, tmp_path, "-fopenmp"), reference_output(source, tmp_path, "-fopenmp"))


@pytest.mark.parametrize(("openmp", "parallel", "widths"), [(True, 4, [8, 4]), (False, 0, [])])
def test_openmp_loops_are_marked_only_when_asked(openmp, parallel, widths):
    module = lift((PROGRAMS / "openmp.f90").read_bytes(), openmp=openmp)
    loops = [op for op in prog.walk(module) if isinstance(op, prog.LoopOp)]
    assert sum(loop.has("parallel") for loop in loops) == parallel
    assert [loop.width.data for loop in loops if loop.width] == widths


LOOP = "do i = 1, 9\na(i) = 0\nend do\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("!$omp cancel do\n", "2:1: error: native code does not cover `!$omp cancel do` here"),
        ("save x\n!$omp target\nx = 1\n!$omp end target\n", "3:1: error: native code does not cover a `target`"),
        (f"!$omp taskloop firstprivate(x) lastprivate(x)\n{LOOP}", "2:1: error: native code does not cover a var"),
        ("!$omp single allocate(x)\n!$omp end single\n", "2:14: error: native code does not cover this OpenMP"),
        (f"!$omp do ordered(1)\n{LOOP}", "2:10: error: native code does not cover this use of the OpenMP clause"),
        ("!$omp atomic\nx = sin(x)\n", "3:5: error: native code does not cover this form of an atomic update"),
        ("!$omp atomic\ncall s\n", "2:1: error: an assignment must follow this directive"),
        ("!$omp atomic capture\nx = x + 1\ny = z\n", "4:1: error: one statement must change a variable"),
        ("!$omp end critical\n", "2:1: error: no directive before this one opens such a construct"),
        ("!$omp threadprivate(/c/)\n", "2:21: error: there is no common block /c/"),
        ("!$omp parallel copyin(a)\n!$omp end parallel\n", "2:23: error: `copyin` takes only `threadprivate`"),
        ("!$omp parallel reduction(ior: x)\n!$omp end parallel\n", "2:31: error: a variable that `ior` reduces"),
        ("!$omp critical\ngo to 1\n!$omp end critical\n1 continue\n", "3:1: error: nothing may leave an OpenMP"),
        ("!$omp do\ndo i = 1, 9\nexit\nend do\n", "4:1: error: nothing may leave an OpenMP construct"),
        (f"!$omp parallel do reduction(mine: x)\n{LOOP}", "2:19: error: native code does not cover this form"),
        (f"!$omp parallel do private(3)\n{LOOP}", "2:27: error: expected the name of a variable"),
        ("!$omp parallel do\nx = 1\n", "2:1: error: a counted `do` loop must follow this directive"),
        (f"!$omp parallel\n!$omp do\n{LOOP}", "2:1: error: this has no `!$omp end parallel`"),
        (f"!$omp tile &\n!$omp sizes(n)\n{LOOP}", "3:13: error: `n` is not an integer constant"),
        (f"!$loop tile sizes(1 +)\n{LOOP}", "2:22: error: the statement ends too early"),
        (f"!$loop pack array(x)\n{LOOP}", "2:19: error: `x` is not the name of an array"),
        (f"!$loop tilt\n{LOOP}", "2:8: error: `tilt` is not a transformation"),
        (f"{LOOP}!$omp end fuse\n", "5:7: error: this has no `!$omp fuse` before it"),
    ],
)
def test_refusal(text, message):
    with pytest.raises(Refusal) as caught:
        lift(f"real a(9)\n{text}end\n".encode(), openmp=True)
    assert str(caught.value).startswith(f"input.f90:{message}")
