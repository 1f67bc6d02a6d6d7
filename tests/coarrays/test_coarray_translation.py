"""Coarrays as calls of the module `prif`, built by the system's compiler."""

import re
from pathlib import Path

from programs import assert_agree, loopwright, run

from loopwright.dialects import prif

PROGRAMS = Path(__file__).parent / "programs"
COUNTER = """\
module counter
  private
  public :: bump
  integer :: hits[*] = 5
  interface
    integer module function bump()
    end function
  end interface
contains
  integer function first()
    first = hits[1]
  end function
end module

submodule (counter) bumping
  integer :: step[*] = 1
contains
  module procedure bump
    bump = hits[num_images()] + step[1]
  end procedure
end submodule
"""


def built(folder, *inputs):
    loopwright("build", *inputs, "--route", "source", "-O1", "-o", "program", folder=folder)
    return lambda images, **options: run(["./program"], folder, env={"LOOPWRIGHT_IMAGES": str(images)}, **options)


def written(folder, text, name="input.f90"):
    (folder / name).write_bytes(text.encode())
    return name


def test_another_build_system_needs_only_the_exported_files(tmp_path):
    flags = loopwright("prif", "-o", "library", folder=tmp_path).stdout.split()
    module = (tmp_path / "library" / "prif.f90").read_text()
    assert len(prif.PROCEDURES) == 109
    assert set(prif.PROCEDURES) <= set(re.findall(r"subroutine prif_(\w+)\(", module))
    loopwright("translate", PROGRAMS / "pointer_component_window.f90", "-o", "serial.f90", folder=tmp_path)
    run(["gfortran", "-std=f2018", "library/prif.f90", "serial.f90", "library/prif_runtime.o", *flags], tmp_path)
    output = run(["./a.out"], tmp_path, env={"LOOPWRIGHT_IMAGES": "3"}).stdout
    assert_agree(output, (PROGRAMS / "pointer_component_window.expected").read_text())


def test_a_main_program_without_coarrays_starts_those_of_its_modules(tmp_path):
    main = written(tmp_path, "use counter\nif (bump() < 6) error stop\nprint *, 'here'\nend\n", "main.f90")
    for name in (written(tmp_path, COUNTER, "counter.f90"), main):
        loopwright("build", "-c", "--route", "source", "-O0", name, folder=tmp_path)
    assert built(tmp_path, "main.o", "counter.o")(2).stdout.split() == ["here"] * 2


def test_errors_name_the_image_and_the_line(tmp_path):
    text = "integer :: x[*] = 1\nif (num_images() == 1) print *, x[3]\n"
    text += "if (this_image() == 1) call co_sum(x)\nsync all\nend\n"
    program = built(tmp_path, written(tmp_path, text))
    far, mismatched = program(1, check=False), program(2, check=False)
    assert (far.returncode, mismatched.returncode) == (2, 2)
    assert "input.f90:2: error: on image 1: image 3 is not among" in far.stderr
    assert re.search(r"input.f90:[34]:\d+: error: on image [12]: this statement does not match", mismatched.stderr)


def test_fixed_form_keeps_its_columns_and_its_output_its_order(tmp_path):
    lines = [
        "C     Takes turns.",
        "      integer turn[*]; turn = 0; sync all",
        "      do 10 i = 1, num_images()",
        "      if (i .eq. this_image()) print *, 'image',",
        "     &   i + turn[1]",
        "      sync all",
        "   10 continue",
        "      if (this_image() .eq. 1) print *, 'done'",
        "      end",
    ]
    built(tmp_path, written(tmp_path, "\r\n".join(lines), "turns.f"))
    run(["sh", "-c", "LOOPWRIGHT_IMAGES=2 ./program > log"], tmp_path)
    assert (tmp_path / "log").read_text().split() == ["image", "1", "image", "2", "done"]


def test_kinds_that_c_lacks_are_combined_too(tmp_path):
    text = "real(16) x(2)\nx = 1 + this_image()*1e-30_16\ncall co_sum(x(1))\ncall co_max(x(2))\n"
    text += "if (this_image() == 1) print *, nint((x - [3, 1])*1e30_16)\nend\n"
    assert built(tmp_path, written(tmp_path, text))(3).stdout.split() == ["6", "3"]


def test_macros_stay_macros(tmp_path):
    lines = [
        "#define LAST num",
        "#define CHECK(x) if (.not. (x)) error stop 3",
        "integer :: a(2)[*] = 7",
        "num = num_images()",
        "CHECK(a(1)[LAST] == 7 .and. this_image() > 0)",
        "#ifdef LOUD",
        "print *, a(2)[LAST]",
        "#endif",
        "end",
    ]
    assert built(tmp_path, "-DLOUD", written(tmp_path, "\n".join(lines), "macros.F90"))(2).stdout.split() == ["7", "7"]


LOOPS = {
    "x(i) = a(2*i - 1)[k] + b[k]%v(n - i)": ["get_section", "get_section"],
    "a(i + n)[k] = x(i)": ["put_section"],
    "a(i + 1)[k] = a(i)[k]": ["put", "get"],
    "a(i) = a(i + 1)[k]": ["get"],
    "x(i) = a(i*i)[k] + a(i)[i]": ["get", "get"],
    "if (i < 3) x(i) = a(i)[k]": ["get"],
    "x(i) = a(i)[k]; k = 1": ["get"],
    "p(i) = a(i)[k]": ["get"],
}


def test_the_elements_of_a_loop_move_together_where_nothing_can_tell(tmp_path):
    declarations = "type t\nreal, allocatable :: v(:)\nend type\ntype(t) b[*]\nreal a(9)[*], x(9)\n"
    declarations += "real, pointer :: p(:)\n"
    text = declarations + "".join(f"! next\ndo i = 1, n\n{body}\nend do\n" for body in LOOPS) + "end\n"
    loops = loopwright("translate", written(tmp_path, text), folder=tmp_path).stdout.split("! next")[1:]
    assert [re.findall(r"caf_((?:get|put)\w*)\(", each) for each in loops] == list(LOOPS.values())


def test_directives_come_first_and_leave_positions_as_they_were(tmp_path):
    text = "real u(8, 8)[*]\n!$omp tile sizes(4, 4)\ndo k = 1, 8\ndo j = 1, 8\nu(j, k) = j\n"
    text += "end do\nend do\nsync all\nend\n"
    translated = loopwright("translate", written(tmp_path, text), folder=tmp_path).stdout
    assert translated.partition("end module")[2].count("end do") == 4
    assert "call caf_at('input.f90:8:1')" in translated


def test_the_automatic_scheduler_knows_a_name_that_change_team_gives(tmp_path):
    text = "use iso_fortran_env\nimplicit none\ntype(team_type) t\nreal a(9)[*]\nform team (1, t)\n"
    text += "change team (t, b[2:*] => a)\nb = 1\nprint *, b(1)[2]\nend team\nend\n"
    assert "associate (b => a)" in loopwright("translate", "--auto", written(tmp_path, text), folder=tmp_path).stdout


def test_only_what_is_parallel_changes(tmp_path):
    serial = "real :: a(2)\ninteger, external :: num_images\na = [1, 2]  ! sync all\nstop num_images()\nend\n"
    assert loopwright("translate", written(tmp_path, serial), folder=tmp_path).stdout == serial
    text = loopwright(
        "translate", written(tmp_path, "real x[*]\nx  =  1 ! Kept.\nsync all\nend\n"), folder=tmp_path
    ).stdout
    assert "\nx  =  1 ! Kept.\n" in text
    assert "\ncall prif_sync_all()\n" in text
