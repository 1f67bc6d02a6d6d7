"""What a program does when the driver, the device or its memory is missing, or when a call of the driver fails."""

import pytest
from programs import loopwright, run

PROGRAM = """
program three_arrays
  implicit none
  integer, parameter :: n = 100000
  real(8), allocatable :: a(:), b(:), c(:)
  integer :: reach, i, step
  read *, reach
  allocate (a(n), b(n), c(n))
  a = 1
  do step = 1, 2
    call add(a, b)
    call add(b, c)
    call add(c, a)
  end do
  do concurrent(i=1:n)
    b(i) = a(i + reach)
  end do
  print '(f9.1)', sum(b)
contains
  recursive subroutine add(from, to)
    real(8) :: from(:), to(:)
    to = from(n:1:-1) + 1
  end subroutine add
end program three_arrays
"""
ARRAY_BYTES = 800_000


@pytest.fixture(scope="module")
def program(tmp_path_factory, on_mock_driver):
    """Runs it with some variables set. Its kernels are compiled for the stand-in only once."""
    folder = tmp_path_factory.mktemp("faults")
    (folder / "main.f90").write_text(PROGRAM)
    loopwright("build", "main.f90", "--route", "native", "--target", "gpu", "-o", "program", folder=folder)
    run([folder / "program"], folder, env=on_mock_driver, stdin="0")
    (folder / "kernels1.so").rename(folder / "compiled.so")
    usual = {**on_mock_driver, "MOCK_COMPILE": "cp compiled.so kernels.so"}
    return lambda reach=0, **more: run([folder / "program"], folder, env=usual | more, stdin=str(reach), check=False)


def assert_fails(result, *texts):
    assert (result.returncode, result.stdout) == (2, "")
    assert all(text in result.stderr for text in ("gpu: error: ", *texts)), result.stderr


def test_only_the_sum_is_copied(program):
    result = program()
    assert result.stdout.split() == ["700000.0"]
    assert [line.partition(",")[0] for line in result.stderr.splitlines() if "copy" in line] == [
        "gpu: copy total to host"
    ]


def test_no_driver(program, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    assert_fails(program(LD_LIBRARY_PATH=str(tmp_path)), "cannot load the CUDA driver", "LOOPWRIGHT_GPU=emulate")


def test_a_driver_without_a_function(program, tmp_path):
    run(["gcc", "-shared", "-x", "c", "-", "-o", "libcuda.so.1"], tmp_path, stdin="int cuInit;")
    assert_fails(program(LD_LIBRARY_PATH=str(tmp_path)), "lacks a function: cuGetErrorName")


def test_no_device(program):
    assert_fails(program(MOCK_DEVICES="0"), "finds no device")


def test_an_unknown_mode(program):
    assert_fails(program(LOOPWRIGHT_GPU="emulat"), "unknown value: emulat")


@pytest.mark.parametrize(
    ("failure", "text"),
    [
        ("cuInit 100", "cannot use a GPU: the mock refuses (CUDA_ERROR_OF_THE_MOCK, 100)"),
        ("cuInit 4000", "no description (unknown error, 4000)"),
        ("cuDevicePrimaryCtxRetain 46", "cannot use a GPU"),
        ("cuCtxSetCurrent 4", "cannot use the GPU"),
        ("cuModuleLoadDataEx 218", "help: ptxas says no"),
        ("cuModuleLoadDataEx 222", "need driver 530"),
        ("cuModuleGetFunction 500", "cannot load a kernel"),
        ("cuMemAlloc_v2 999", "cannot allocate device memory"),
        ("cuLaunchKernel 701", "cannot launch a kernel"),
        ("cuMemcpyDtoH_v2 719", "cannot copy from the GPU"),
    ],
)
def test_a_failed_call_ends_the_program(failure, text, program):
    assert_fails(program(MOCK_FAIL=failure), text)


def test_a_failure_at_the_very_end_shows_in_the_status(program):
    result = program(MOCK_FAIL="cuCtxSynchronize 719")
    assert result.returncode == 2 and "a kernel failed" in result.stderr


def test_a_fault_in_a_kernel(program):
    assert_fails(program(reach=5000), "CUDA_ERROR_ILLEGAL_ADDRESS", "the last kernel launched was three_arrays_line_15")


def test_arrays_make_room_for_each_other(program):
    result = program(MOCK_MEMORY=str(5 * ARRAY_BYTES // 2))
    assert result.stdout.split() == ["700000.0"] and "to device" in result.stderr


def test_too_little_memory(program):
    assert_fails(program(MOCK_MEMORY=str(3 * ARRAY_BYTES // 2)), "too little device memory", "800016 bytes")
