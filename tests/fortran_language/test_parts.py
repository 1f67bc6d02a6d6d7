"""A large file is compiled in parts, which must behave as the whole does."""

from pathlib import Path

import pytest
from programs import assert_agree, reference_output, run

from loopwright.dialects import prog
from loopwright.driver import languages, parts
from loopwright.driver.build import build
from loopwright.driver.pipelines import run_pipeline
from loopwright.driver.request import Request
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"
BULK = "x = x*x + sin(x)\n" * 120
LAYERS = f"""
subroutine analysed(x)
{BULK}end
subroutine printing(x)
print *, x
{BULK}end
subroutine tiny(x)
x = 1
end
subroutine unused
end
real a(9)
do i = 1, 9
  call analysed(a(i))
end do
do i = 1, 9
  call printing(a(i))
end do
call tiny(a(1))
end
""".encode()


@pytest.fixture
def finest_cut(monkeypatch):
    monkeypatch.setattr(parts, "_LIGHTEST_TO_CUT", 0)
    monkeypatch.setattr(parts, "_WEIGHT_OF_A_PART", 1)


def procedures_by_part():
    module = languages.read(SourceFile("layers.f90", LAYERS), Settings(whole_program=True), Reading())
    run_pipeline("to-core", module)
    made = [make() for make in parts.parts_of(module)]
    return sorted(
        sorted((each.symbol.data, *each.words_of("flags")) for each in prog.procedures_in(part)) for part in made
    )


def test_a_small_file_only_loses_what_nothing_calls():
    assert procedures_by_part() == [[("MAIN__", "program"), ("analysed_",), ("printing_",), ("tiny_",)]]


@pytest.mark.usefixtures("finest_cut")
def test_a_caller_keeps_the_bodies_that_could_make_it_faster():
    assert procedures_by_part() == [
        [("MAIN__", "program"), ("analysed_",), ("tiny_", "private")],
        [("printing_", "exported")],
        [("tiny_",)],
    ]


@pytest.mark.usefixtures("finest_cut")
@pytest.mark.parametrize("name", ["objects.f90", "storage.f"])
def test_the_finest_cut_gives_the_same_result(name, tmp_path):
    build(Request((PROGRAMS / name,), output=tmp_path / "cut", route="native"))
    assert_agree(run([tmp_path / "cut"], tmp_path).stdout, reference_output(PROGRAMS / name, tmp_path), 1e-6)
