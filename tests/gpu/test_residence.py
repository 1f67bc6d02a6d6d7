"""Arrays stay on the device for as long as they can, and come back whenever other code may look."""

import re
import sys

import pytest
from programs import assert_agree, loopwright, reference_output, run

EMULATED = {"LOOPWRIGHT_GPU": "emulate", "LOOPWRIGHT_TRACE": "gpu"}
STEPS = """
module steps
  type :: model
    real(8), allocatable :: u(:)
  contains
    procedure :: advance
  end type
contains
  subroutine advance(self)
    class(model), intent(inout) :: self
    self%u = 2*self%u + 1
  end subroutine
  subroutine halve(n, a) bind(c)
    integer, value :: n
    real(8) :: a(n)
    a = a/2
  end subroutine
end module
"""
MAIN = """
use steps
class(model), allocatable :: m
allocate (m)
allocate (m%u(100000), source=0d0)
do step = 1, 10
  call m%advance()
  call halve(100000, m%u)
end do
print '(f4.1)', m%u(70000)
end
"""


def build(folder, *arguments, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    loopwright("build", *arguments, "--route", "native", folder=folder)


def copies(result):
    return [(way, int(size)) for way, size in re.findall(r"gpu: copy \S+ to (\w+), (\d+) bytes", result.stderr)]


def test_calls_between_objects_move_nothing_and_one_element_moves_one_chunk(tmp_path):
    build(tmp_path, "-c", "steps.f90", "--target", "gpu", steps_f90=STEPS)
    build(tmp_path, "main.f90", "steps.o", "--target", "gpu", "-o", "resident", main_f90=MAIN)
    result = run([tmp_path / "resident"], tmp_path, env=EMULATED)
    assert result.stdout.split() == ["5.0"]
    assert result.stderr.count("gpu: launch") == 21 and copies(result) == [("host", 32768)]


@pytest.mark.parametrize(("callee", "caller"), [("gpu", "cpu"), ("cpu", "gpu")])
def test_code_for_the_cpu_finds_its_arrays_on_the_host(callee, caller, tmp_path):
    build(tmp_path, "-c", "steps.f90", "--target", callee, steps_f90=STEPS)
    build(tmp_path, "main.f90", "steps.o", "--target", caller, "-o", "mixed", main_f90=MAIN)
    result = run([tmp_path / "mixed"], tmp_path, env=EMULATED)
    assert result.stdout.split() == ["5.0"] and "gpu: launch" in result.stderr


THREADS = """
#include <pthread.h>
#include <stdio.h>
static double a[100000];
void fill(int n, double *from, int value) {
    for (int i = 0; i < n; i++) from[2 * i] += value;
}
static void *work(void *odd) {
    for (int step = 0; step < 50; step++) fill(50000, a + !!odd, odd ? 3 : 1), sched_yield();
    return 0;
}
int main(void) {
    pthread_t other;
    pthread_create(&other, 0, work, a);
    work(0);
    pthread_join(other, 0);
    double sum = 0;
    for (int i = 0; i < 100000; i++) sum += a[i];
    printf("%.0f\\n", sum);
}
"""


def test_threads_may_write_between_each_others_elements(tmp_path):
    build(tmp_path, "main.c", "--target", "gpu", "-o", "threads", main_c=THREADS)
    result = run([tmp_path / "threads"], tmp_path, env=EMULATED)
    assert result.stdout.split() == ["10000000"] and result.stderr.count("gpu: launch") == 100


IMAGES = """
real(8) :: u(0:1001)[*]
u = 0
do step = 1, 5
  sync all
  u(1:1000) = u(1:1000) + this_image()
  u(0)[3 - this_image()] = u(1000)
  sync all
end do
if (this_image() == 1) print '(3f6.0)', u(0), u(1), sum(u(:)[2])
end
"""


def test_an_image_may_write_to_a_halo_while_its_neighbour_has_a_kernel(tmp_path):
    build(tmp_path, "main.f90", "--target", "gpu", "-o", "images", main_f90=IMAGES)
    result = run([tmp_path / "images"], tmp_path, env={**EMULATED, "LOOPWRIGHT_IMAGES": "2"})
    assert result.stdout.replace(".", " ").split() == ["10", "5", "10005"] and "gpu: launch" in result.stderr


ENDINGS = """
real(8) :: a(1000), b(1000)
integer :: index(1000), bad
read *, bad
index = [(i, i=1, 1000)]
a = 1
if (bad > 1000) index(500) = bad
do concurrent(i=1:1000)
  b(i) = a(index(i))
  if (i == bad) error stop 'a bad column'
end do
print '(f6.0)', sum(b)
end
"""


def test_a_kernel_ends_the_program_as_the_loop_would(tmp_path):
    build(tmp_path, "main.f90", "--target", "gpu", "-fcheck=bounds", "-o", "ends", main_f90=ENDINGS)
    fine, stopped, failed = (
        run([tmp_path / "ends"], tmp_path, env=EMULATED, stdin=bad, check=False) for bad in ("0", "77", "1234")
    )
    assert fine.stdout.split() == ["1000."] and "_line_8" in fine.stderr
    assert (stopped.returncode, stopped.stdout) == (1, "") and "ERROR STOP a bad column" in stopped.stderr
    assert (failed.returncode, failed.stdout) == (2, "") and re.search(r"main.f90:9.*1234", failed.stderr)


PYTHON = """
import numpy, loopwright
library = loopwright.load("steps.f90", target="gpu")
a = numpy.full(5000, 8.0)
try:
    library.halve(5000, a)
    print(a.sum())
except loopwright.RunTimeError as error:
    print(error)
"""


def test_python_gets_its_arrays_back_or_an_exception(on_mock_driver, tmp_path):
    (tmp_path / "steps.f90").write_text(STEPS)
    assert run([sys.executable, "-c", PYTHON], tmp_path, env=EMULATED).stdout.split() == ["20000.0"]
    refused = run([sys.executable, "-c", PYTHON], tmp_path, env={**on_mock_driver, "MOCK_DEVICES": "0"})
    assert "finds no device" in refused.stdout


TALL = """
integer(1), allocatable :: a(:, :)
read *, m, n
allocate (a(m, n))
do concurrent(j=1:n, i=1:m)
  a(i, j) = mod(i + j, 5)
end do
print *, a(1, 1), a(m, n - 1), a(m, n)
end
"""


def test_more_rows_than_one_grid_can_have(tmp_path):
    build(tmp_path, "main.f90", "--target", "gpu", "-o", "tall", main_f90=TALL)
    result = run([tmp_path / "tall"], tmp_path, env=EMULATED, stdin="32 600001")
    assert result.stdout.split() == ["2", "2", "3"] and result.stderr.count("grid 1x65535x1") == 2


SOLVER = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static void step(int n, const double *from, double *to) {
    for (int i = 1; i < n - 1; i++) to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}
static double change(int n, const double *u, const double *v) {
    double most = 0;
    for (int i = 0; i < n; i++) most = fmax(most, fabs(u[i] - v[i]));
    return most;
}
int main(void) {
    int n = 100000, steps = 0;
    double *u = calloc(n, sizeof *u), *v = calloc(n, sizeof *v), last = 1;
    u[500] = 1;
    while (last > 0.001) {
        step(n, u, v);
        step(n, v, u);
        last = change(n, u, v);
        if (++steps % 10 == 0) printf("%s %d %.6f\\n", "step", steps, u[500]);
    }
}
"""


def test_arrays_stay_through_a_loop_of_c_that_converges_and_prints(tmp_path):
    build(tmp_path, "main.c", "--target", "gpu", "-o", "solver", main_c=SOLVER)
    result = run([tmp_path / "solver"], tmp_path, env=EMULATED)
    assert_agree(result.stdout, reference_output("main.c", tmp_path))
    assert result.stderr.count("gpu: launch") >= 40 and sum(size for _, size in copies(result)) < 8 * 800_000


NESTED = """
program nested
  real :: x(4)
  read *, n
  do concurrent(j=1:n)
    block
      real :: b(2000)
      call fill(b, j)
      x(j) = b(7)
    end block
  end do
  print *, x(:n)
contains
  pure recursive subroutine fill(b, j)
    real, intent(out) :: b(2000)
    integer, intent(in) :: j
    do concurrent(i=1:2000)
      b(i) = i + j
    end do
    if (j < 0) call fill(b, -j)
  end subroutine
end
"""


def test_a_short_loop_of_the_hosts_threads_launches_nothing(tmp_path):
    build(tmp_path, "main.f90", "--target", "gpu", "-o", "nested", main_f90=NESTED)
    result = run([tmp_path / "nested"], tmp_path, env=EMULATED, stdin="1")
    assert float(result.stdout) == 8 and "the host's threads are at work" in result.stderr
