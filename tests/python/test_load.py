"""`loopwright.load`: results, checks of arguments, run-time errors and the cache."""

import inspect
import sys
import threading

import numpy
import pytest
from programs import run

import loopwright

MODEL = """module model
contains
  subroutine axpy(n, a, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: a, x(n)
    real(8), intent(inout) :: y(n)
    y = y + a * x
  end
  subroutine number(grid, first, last, is_wide)
    integer, intent(out) :: grid(:, :), last
    integer, intent(in), optional :: first
    logical, intent(out) :: is_wide
    last = 0
    if (present(first)) last = first - 1
    do j = 1, size(grid, 2)
      do i = 1, size(grid, 1)
        last = last + 1
        grid(i, j) = last
      end do
    end do
    is_wide = size(grid, 2) > size(grid, 1)
  end
  real function corner(a, b, m)
    real, intent(in) :: a(:), b(0:size(a), m * 2)
    value :: m
    corner = b(size(a), m * 2)
  end
  real(8) function pick(x, k)
    real(8), intent(in) :: x(:)
    if (k == 0) error stop 7
    pick = x(k)
    k = -k
  end
  subroutine linger(flags)
    integer, volatile :: flags(2)
    flags(1) = 1
    do while (flags(2) == 0)
    end do
  end
  subroutine named(text)
    character(*) :: text(3)
  end
end
"""
KERNELS = """#include <stdbool.h>
static int twice(int n) { return 2 * n; }
bool step(unsigned char n) { return twice(n) > 10; }
void transpose(int n, int m, const double a[n][m], double b[restrict m][n]) {
  for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) b[j][i] = a[i][j];
}
float total(const float *x, long n) { float s = 0; for (long i = 0; i < n; i++) s += x[i]; return s * SCALE; }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "model.f90").write_text(MODEL)
    (folder / "kernels.c").write_text(KERNELS)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return loopwright.load(folder / "model.f90", check_bounds=True)


def test_arrays_are_changed_in_place(model):
    both = numpy.arange(8.0)
    assert model.axpy(4, 2, both[:4], y=both[4:]) is None
    assert both.tolist() == [0, 1, 2, 3, 4, 7, 10, 13]


def test_assumed_shapes_take_any_strides_and_scalars_come_back(model):
    grid = numpy.zeros((2, 6), "int32")
    assert model.number(grid[::-1, ::2]) == (6, True)
    assert grid.tolist() == [[2, 0, 4, 0, 6, 0], [1, 0, 3, 0, 5, 0]]
    assert model.number(grid.T, first=10) == (21, False)


def test_explicit_shapes_follow_the_other_arguments(model):
    a, b = numpy.zeros(2, "float32"), numpy.arange(12, dtype="float32").reshape((3, 4), order="F")
    assert model.corner(a, b, 2) == 11
    with pytest.raises(ValueError, match=r"`b` must have shape \(2, 4\), not \(3, 4\)"):
        model.corner(a[:1], b, 2)
    with pytest.raises(ValueError, match="contiguous in F order"):
        model.corner(a, b.copy("C"), 2)


X, Y = numpy.ones(4), numpy.ones(4)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((4, 1, [1.0] * 4, Y), TypeError, "`x` must be a NumPy array of float64, not list"),
        ((4, 1, X.astype(">f8"), Y), TypeError, "must have dtype float64, not >f8"),
        ((4, 1, X.reshape(2, 2), Y), ValueError, "must have rank 1, not 2"),
        ((2, 1, X[::2], Y), ValueError, "must be contiguous"),
        ((5, 1, X, Y), ValueError, r"must have shape \(5\), not \(4\)"),
        ((4, 1, X, numpy.frombuffer(bytes(32))), ValueError, "read-only"),
        ((3, 1, Y[1:], Y), ValueError, "`x` and `y` overlap"),
        ((4.0, 1, X, Y), TypeError, "`n` must be an integer, not float"),
        ((2**32 + 4, 1, X, Y), OverflowError, "does not fit in int32"),
        ((4, 1, X), TypeError, "missing 1 required positional argument: 'y'"),
    ],
)
def test_wrong_arguments_are_refused(model, arguments, error, message):
    with pytest.raises(error, match=message):
        model.axpy(*arguments)


def test_errors_become_exceptions_and_the_library_goes_on(model):
    with pytest.raises(loopwright.RunTimeError, match="ERROR STOP 7") as caught:
        model.pick(X, 0)
    assert caught.value.exit_status == 7
    with pytest.raises(loopwright.RunTimeError, match=r"model.f90:31: error: subscript 5"):
        model.pick(X, 5)
    index = numpy.array(3, "int32")
    assert (model.pick(numpy.arange(4.0), index), index) == (2, -3)


def test_other_threads_run_during_a_call(model):
    flags = numpy.zeros(2, "int32")
    thread = threading.Thread(target=model.linger, args=[flags])
    thread.start()
    while not flags[0]:
        thread.join(0.001)
    assert thread.is_alive()
    flags[1] = 1
    thread.join()


def test_a_cached_library_loads_without_the_compiler(folder):
    script = "import loopwright, sys; loopwright.load('small.f').greet(3); print('xdsl' in sys.modules)"
    (folder / "small.f").write_text("      subroutine GREET(n)\n      print '(i0)', n\n      end\n")
    assert [run([sys.executable, "-c", script], folder).stdout for _ in range(2)] == ["3\nTrue\n", "3\nFalse\n"]


def test_what_cannot_be_called_or_compiled_says_why(model, folder):
    with pytest.raises(AttributeError, match="cannot use `named`: `text` is not a number"):
        model.named("x")
    (folder / "bad.f90").write_text("subroutine s\nx = (\nend\n")
    with pytest.raises(loopwright.Refusal) as caught:
        loopwright.load(folder / "bad.f90")
    assert caught.value.position.line == 2


def test_a_module_that_is_gone_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user = "integer function level()\nuse sizes\nlevel = levels\nend\n"
    (tmp_path / "a.f90").write_text(f"module sizes\ninteger, parameter :: levels = 3\nend\n{user}")
    assert loopwright.load("a.f90").level() == 3
    (tmp_path / "a.f90").write_text(user)
    with pytest.raises(loopwright.Refusal, match="sizes"):
        loopwright.load("a.f90")
    assert [each.name for each in tmp_path.iterdir()] == ["a.f90"]


STATE = """module state
  real(8) :: rate = 0.5d0, table(2, 3) = 1
  real, allocatable :: field(:, :)
  logical, protected :: is_ready = .false.
  integer, parameter :: levels = 60, offsets(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  integer, private :: hidden
  real(16) :: wide = 1
  interface twice
    module procedure scaled
  end interface
contains
  subroutine prepare(n, copy)
    real, allocatable, intent(out) :: copy(:, :)
    if (n > 0) field = spread([(real(i), i = 1, n)], 2, 2)
    if (n > 0) copy = 2 * field
    is_ready = .true.
  end
  function scaled(x, count) result(y)
    real(8), intent(in) :: x(:)
    integer, intent(out) :: count
    real(8) :: y(size(x))
    y = rate * x + sum(table)
    count = size(x)
  end
  complex function turned(name, z, label, word)
    character(*), intent(in) :: name
    complex(8), intent(inout) :: z
    character(8), intent(out) :: label
    character(3), optional :: word
    label = name // '!'
    if (present(word)) label = word // name
    turned = z * (0, 1)
    z = z * len(name)
  end
end
"""


@pytest.fixture(scope="module")
def state(folder):
    (folder / "state.f90").write_text(STATE)
    return loopwright.load(folder / "state.f90")


def test_module_variables_are_attributes(state):
    assert (state.rate, state.levels, state.offsets.tolist()) == (0.5, 60, [[1, 3], [2, 4]])
    state.rate, state.table = 2, 0
    state.table[1, 2] = 10
    result, count = state.scaled(numpy.arange(3.0))
    assert (result.tolist(), count) == ([10, 12, 14], 3)
    assert (state.field, state.is_ready, state.prepare(0)) == (None, False, None)
    assert state.prepare(3).tolist() == (2 * state.field).tolist() == [[2, 2], [4, 4], [6, 6]]
    assert state.is_ready is True
    for name in ("levels", "is_ready", "hidden", "rates", "wide"):
        with pytest.raises(AttributeError):
            setattr(state, name, 1)
    with pytest.raises(AttributeError, match="generic, and stands for `scaled`"):
        state.twice()


def test_strings_and_complex_numbers(state):
    assert state.turned("é", 1 + 2j) == (-2 + 1j, 2 + 4j, "é!")
    assert state.turned("abc", 1, word="x") == (1j, 3, "x  abc")
    with pytest.raises(ValueError, match="`word` has room for 3 bytes, not 4"):
        state.turned("", 0, "four")
    with pytest.raises(TypeError, match="`z` must be a number, not str"):
        state.turned("", "1")


def test_c(folder):
    kernels = loopwright.load(folder / "kernels.c", defines=["SCALE=2"])
    assert (kernels.step(5), kernels.step(6), hasattr(kernels, "twice")) == (False, True, False)
    assert [kernels.total(numpy.full(n, 0.25, "float32"), n) for n in (1, 3)] == [0.5, 1.5]
    assert kernels.total(numpy.ones((2, 3), "float32"), 6) == 12
    a, b = numpy.arange(6.0).reshape(2, 3), numpy.zeros((3, 2))
    a.flags.writeable = False
    kernels.transpose(2, 3, a, b)
    assert (b == a.T).all()
    with pytest.raises(ValueError, match=r"`a` must have shape \(3, 2\), not \(2, 3\)"):
        kernels.transpose(3, 2, a, b)
    with pytest.raises(ValueError, match="overlap"):
        kernels.transpose(2, 2, b, b)


REPEATED = """subroutine mix(n, x, weight, shift, step, y, is_odd, tiny)
  integer, value :: n
  real(8), intent(in) :: x(n), shift
  real, value :: weight
  integer(2), intent(inout) :: step
  real(8), intent(inout) :: y(:, :)
  logical, intent(out) :: is_odd
  real, intent(out) :: tiny
  if (step == 99) stop 5
  y(2, size(y, 2)) = weight * x(n) + shift
  step = -step
  is_odd = mod(n, 2) == 1
  tiny = weight / 4
end
"""


def test_a_repeated_call_runs_no_python_and_is_checked_all_the_same(folder):
    (folder / "repeated.f90").write_text(REPEATED)
    mix, x, y, entered = loopwright.load(folder / "repeated.f90").mix, numpy.arange(3.0), numpy.zeros((4, 6)), []
    assert mix(3, x, 2.0, 0.5, 1, y) == (-1, True, 0.5)
    sys.setprofile(lambda frame, event, _: entered.append(frame) if event == "call" else None)
    outcome = mix(3, x + 1, 3.0, x[1], 7, y[::-2, :2])
    sys.setprofile(None)
    assert (outcome, y[1, 1], y[1, 5], y.sum(), entered) == ((-7, True, 0.75), 10, 4.5, 14.5, [])
    for arguments, error in [
        ((4, x, 2.0, 0.5, 1, y), ValueError),
        ((3, x[:2], 2.0, 0.5, 1, y), ValueError),
        ((3, y[1, :3], 2.0, 0.5, 1, y[::-1]), ValueError),
        ((3, y[:3, 0], 2.0, 0.5, 1, y.copy()), ValueError),
        ((3, x, 2.0, 0.5, 1, x), ValueError),
        ((3, x, 2.0, 0.5, 1, numpy.broadcast_to(y, y.shape)), ValueError),
        ((3, x.astype("int64"), 2.0, 0.5, 1, y), TypeError),
        ((3, x, 2.0, 0.5, 2**15, y), OverflowError),
        ((3, x, 2.0, 0.5, 2**64, y), OverflowError),
        ((3, x, 2.0, 0.5, 99, y), loopwright.RunTimeError),
    ]:
        for _ in range(2):
            with pytest.raises(error):
                mix(*arguments)
    assert str(inspect.signature(mix)) == "(n, x, weight, shift, step, y)" and "x: float64" in mix.__doc__
