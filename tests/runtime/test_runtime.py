"""Programs in the runtime's Python, the allocator, and the cache of compiled modules."""

import subprocess
import sys
from pathlib import Path

from programs import loopwright, run

from loopwright.driver.runtime_library import compile_module, objects_for

PROGRAMS = Path(__file__).parent / "programs"


def output_of(name, folder):
    content = compile_module(PROGRAMS / f"{name}.py")
    (folder / "module.o").write_bytes(content)
    (folder / "main.c").write_text(f"void lw_{name}_run(void); int main(void) {{ lw_{name}_run(); }}")
    run(["cc", "main.c", "module.o", *objects_for([content]), "-pthread", "-lm"], folder)
    return run([folder / "a.out"], folder).stdout.splitlines()


def test_subset(tmp_path):
    assert output_of("subset", tmp_path) == [
        "-4 1 -4",
        "15 249 1",
        "-3 49 6",
        "3 61 1065353216",
        "0 1 5",
        "0 1 42",
        "2 -56 48",
        "25 14 56",
        "1 3 2",
        "1 11 1",
        "5 9 3",
    ]


def test_allocator(tmp_path):
    assert output_of("allocator", tmp_path) == ["done"]


def test_a_module_is_compiled_once_even_by_builds_that_race(tmp_path):
    script = (
        "import sys; from loopwright.driver.runtime_library import objects_for;"
        "print(*sorted(path.name.partition('-')[0] for path in objects_for([b'lw_clocks_time_intrinsic'])),"
        "'xdsl' in sys.modules)"
    )
    command = ["env", f"LOOPWRIGHT_CACHE={tmp_path}", sys.executable, "-c", script]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    outputs, messages = zip(*(racer.communicate() for racer in racers), strict=True)
    assert all(output.startswith("clocks scalars ") for output in outputs)
    assert max(message.count("compiling the runtime") for message in messages) == 1
    warm = run(command, tmp_path)
    assert (warm.stdout, warm.stderr) == ("clocks scalars False\n", "")


LIBRARY = """
subroutine work(choice) bind(c)
  integer, value :: choice
  character(3) :: text = 'x'
  print *, 'start', value_of()
  print *, 'done'
contains
  integer function value_of()
    value_of = 0
    if (choice == 1) error stop 9
    if (choice == 2) read (text, *) value_of
  end function
end subroutine
"""
HOST = """
import ctypes
class Ending(ctypes.Structure):
    _fields_ = [("exit_status", ctypes.c_int64), ("message", ctypes.c_char * 1000)]
library = ctypes.CDLL("./work.so")
library.lw_control_take_ending.restype = ctypes.POINTER(Ending)
library.lw_control_catch_endings()
for choice in (1, 2, 0):
    library.work(choice)
    if ending := library.lw_control_take_ending():
        print(ending[0].exit_status, ending[0].message.decode(), flush=True)
"""


def test_a_host_can_catch_endings_and_go_on(tmp_path):
    (tmp_path / "work.f90").write_text(LIBRARY)
    loopwright("build", "work.f90", "-shared", "-o", "work.so", folder=tmp_path)
    assert run([sys.executable, "-c", HOST], tmp_path).stdout.splitlines() == [
        "9 ERROR STOP 9",
        "2 work.f90:11:22: error: Bad integer for item 1 in list input",
        " start           0",
        " done",
    ]
