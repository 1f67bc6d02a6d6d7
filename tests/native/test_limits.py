"""Programs at the edges: huge static data, failure inside a library, and other machines."""

import shutil
from pathlib import Path

import pytest
from programs import loopwright, run

from loopwright.driver import languages
from loopwright.driver.ir_text import check_ir
from loopwright.driver.pipelines import run_pipeline
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile
from loopwright.targets.llvm.entry import compile_object

PROGRAMS = Path(__file__).parent / "programs"

STORE = """\
module store
  real(8) :: first(200000000), second(200000000)
  integer :: small = 3
end module
"""
USER = """\
program user
  use store
  real(8) :: shared(200000000), own(200000000)
  common /block/ shared
  n = size(first) - command_argument_count()
  first(n) = 1; second(n) = 2; shared(n) = 4; own(n) = 8
  print '(i0)', nint(first(n) + second(n) + shared(n) + own(n)) + small
end
"""


def test_static_data_beyond_two_gigabytes(tmp_path):
    (tmp_path / "store.f90").write_text(STORE)
    (tmp_path / "user.f90").write_text(USER)
    assert loopwright("run", "--route", "native", "store.f90", "user.f90", folder=tmp_path).stdout == "18\n"


LIBRARY = """\
subroutine outer(n, progress) bind(c)
  integer, value :: n
  integer :: progress
  type :: bag
    real, allocatable :: items(:)
  end type
  type(bag) :: held(2)
  real :: automatic(n)
  allocate (held(2)%items(n))
  do progress = 1, 5
    block
      character(100*n) :: text
      text = 'x'
      automatic = progress
      call inner(held(2)%items, text)
    end block
  end do
contains
  subroutine inner(items, text)
    real, allocatable :: items(:)
    character(*) :: text
    if (automatic(n) == n .and. text == 'x') allocate (items(1))
  end subroutine
end
"""
HOST = """\
#include <stdio.h>
void outer(int, int *), lw_control_catch_endings(void), *lw_control_take_ending(void);
extern _Thread_local int lw_control_status;
int main(void) {
  lw_control_catch_endings();
  for (int n = 3, progress; n < 10; n += 6) {
    outer(n, &progress);
    printf("%d %d\\n", progress, lw_control_status != 0);
    if (lw_control_status) lw_control_take_ending();
  }
}
"""


def test_a_library_frees_its_memory_and_returns_after_an_error(tmp_path):
    (tmp_path / "library.f90").write_text(LIBRARY)
    (tmp_path / "host.c").write_text(HOST)
    loopwright("build", "-shared", "-march=x86-64-v3", "library.f90", "-o", "library.so", folder=tmp_path)
    run(["gcc", "host.c", "./library.so", "-o", "host"], tmp_path)
    checker = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=1"] if shutil.which("valgrind") else []
    assert run([*checker, "./host"], tmp_path).stdout == "3 1\n6 0\n"


def lowered(name, settings):
    module = languages.read(SourceFile.read(PROGRAMS / name), settings, Reading())
    run_pipeline("to-native", module)
    return module


@pytest.mark.parametrize("name", ["interop.f90", "lists.f90"])
def test_aarch64_compiles(name):
    settings = Settings(triple="aarch64-unknown-linux-gnu", cpu="generic", vector_bytes=16, shared=True, debug=True)
    module = lowered(name, settings)
    check_ir(module)
    assert compile_object(module)[18] == 183
