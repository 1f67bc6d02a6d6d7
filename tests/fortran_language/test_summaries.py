"""What one file learns of another's modules."""

import pickle
import re
from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.frontends.fortran import module_files
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"


def lift(text, folder, level=3):
    """Lifts a file, and leaves its summaries in the folder."""
    module = languages.read(
        SourceFile("input.f90", text.encode()), Settings(level=level), Reading(module_folder=folder)
    )
    for op in summaries_of(module):
        (folder / f"{op.module.data}.lwmod").write_bytes(module_files.encode({"": op.content.data}))
    return module


def summaries_of(module):
    return [op for op in module.body.block.ops if isinstance(op, prog.SummaryOp)]


def statements_of(modules):
    return {
        procedure.symbol: [(op.name, op.properties, op.result_types) for op in prog.walk(procedure)]
        for module in modules
        for procedure in prog.procedures_in(module)
    }


@pytest.mark.parametrize("name", ["arguments", "constants", "objects", "c_interoperability"])
def test_a_unit_lifts_alike_from_summaries_and_from_source(name, tmp_path):
    text = (PROGRAMS / f"{name}.f90").read_text()
    units = [unit for unit in re.split(r"(?m)^(?=module |submodule|program )", text) if not unit.startswith("!")]
    assert len(units) > 1
    apart = [lift(unit, tmp_path, level=0) for unit in units]
    assert statements_of(apart) == statements_of([lift(text, tmp_path)])


def test_a_summary_changes_only_with_the_interface(tmp_path):
    def summary(comment, kind, statement):
        text = f"{comment}\nmodule m\ninteger, parameter :: n = 2\ncontains\nsubroutine s(x)\n{kind} x(n)\n"
        return summaries_of(lift(f"{text}{statement}\nend\nend\n", tmp_path))[0].content

    original = summary("", "real", "x = 1")
    assert summary("! moved\n\n", "real", "y = 2; x = y") == original
    assert summary("", "integer", "x = 1") != original


def test_a_summary_needs_none_of_the_modules_behind_it(tmp_path):
    lift("module base\ntype t\nreal :: x = 1\nend type\nend\n", tmp_path)
    lift("module middle\nuse base\ntype(t) v\nend\n", tmp_path)
    lift("use base\nuse middle\nv = t(2)\nend\n", tmp_path)
    (tmp_path / "base.lwmod").unlink()
    assert "__middle_MOD_v" in str(lift("use middle\nv = t(2)\nend\n", tmp_path))


@pytest.mark.parametrize("content", [b"nonsense", pickle.dumps(print), pickle.dumps((1, 2))])
def test_a_damaged_summary_is_refused(content, tmp_path):
    (tmp_path / "m.lwmod").write_bytes(module_files.encode({"": content}))
    with pytest.raises(Refusal, match="summary is damaged"):
        lift("use m\nend\n", tmp_path)


THERMODYNAMICS = """
module air
  real :: scale = 2
contains
  elemental real function pressure(t)
    real, intent(in) :: t
    pressure = scale*exp(reduced(t))
  end function
  pure real function reduced(t)
    real, intent(in) :: t
    reduced = t/100
    if (t < 0) reduced = 0
  end function
  pure real function tabled(i)
    integer, intent(in) :: i
    real, parameter :: table(2) = [1, 5]
    tabled = table(i)
  end function
end module
"""
USER = """
use air
real :: t(99) = [(i - 9, i=1, 99)]
scale = 3
t = pressure(t)
do i = 1, 2
  print *, sum(t), tabled(i)
end do
end
"""


def test_small_pure_procedures_are_copied_to_the_loops_that_call_them(tmp_path):
    lift(THERMODYNAMICS, tmp_path)
    copies = {op.symbol.data for op in prog.procedures_in(lift(USER, tmp_path))} - {"MAIN__"}
    assert copies == {"__air_MOD_pressure.copy", "__air_MOD_reduced.copy"}


def test_copied_procedures_give_the_same_result(tmp_path):
    (tmp_path / "air.f90").write_text(THERMODYNAMICS)
    (tmp_path / "user.f90").write_text(USER)
    assert_agree(
        native_output("user.f90", tmp_path, "air.f90"), reference_output("user.f90", tmp_path, "air.f90"), 1e-5
    )


def test_a_copy_brings_what_it_had_copied_from_a_third_file(tmp_path):
    lift(THERMODYNAMICS, tmp_path)
    lift("module wet\nuse air\ncontains\npure function dew(t)\nintent(in) t\ndew = reduced(t)\nend\nend\n", tmp_path)
    module = lift("use wet\ndo i = 1, 9\nx = dew(x)\nend do\nend\n", tmp_path)
    called = {op.symbol.data for op in prog.walk(module) if isinstance(op, prog.CallOp)}
    assert called == {"__wet_MOD_dew.copy", "__air_MOD_reduced.copy"}
    assert called < {op.symbol.data for op in prog.procedures_in(module)}
