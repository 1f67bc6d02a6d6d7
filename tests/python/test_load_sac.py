"""`loopwright.load` of SaC."""

import numpy
import pytest

import loopwright

MODULE = """module Fields;
use Array: all;
export all;

double[*], double scaled(double[*] field, double by) { return (field * by, sum(field)); }
int[.,.] marked(int[.,.] grid, int row) { grid[row, 0] = -1; return grid; }
double[2,3] corner(double[n,m] field) { return take([2,3], field); }
bool[.] positive(float[.] x) { return x > 0f; }
bool positive(long x) { return x > 0l; }
"""


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    path = tmp_path_factory.mktemp("a folder") / "Fields.sac"
    path.write_text(MODULE)
    return loopwright.load(path)


def test_a_function_of_any_rank_gives_several_results(fields):
    for field in (numpy.arange(5.0), numpy.arange(24.0).reshape(2, 3, 4), numpy.empty(0)):
        result, total = fields.scaled(field, 2)
        assert (result.tolist(), result.shape, total) == ((2 * field).tolist(), field.shape, field.sum())


def test_arguments_are_values_and_errors_are_exceptions(fields):
    grid = numpy.arange(6, dtype="int32").reshape(2, 3)
    assert fields.marked(grid, 1).tolist() == [[0, 1, 2], [-1, 4, 5]]
    assert grid[1, 0] == 3
    with pytest.raises(loopwright.RunTimeError, match=r"Fields.sac:6.*index 2"):
        fields.marked(grid, 2)
    with pytest.raises(ValueError, match="contiguous in C order"):
        fields.marked(grid.T, 0)


def test_a_result_of_fixed_shape_owns_its_memory(fields):
    field = numpy.arange(20.0).reshape(4, 5)
    first = fields.corner(field)[1]
    for _ in range(3):
        fields.corner(-field)
    assert first.tolist() == [5, 6, 7]
    assert len({fields.corner(field).ctypes.data for _ in range(50)}) == 1


def test_overloading(fields):
    assert fields.positive(numpy.float32([1, -1])).tolist() == [True, False]
    assert fields.positive(numpy.int64(1 << 40)) is True
    with pytest.raises(TypeError, match=r"no instance of 'positive' takes \(double\[\.\]\); this one takes"):
        fields.positive(numpy.ones(2))
    with pytest.raises(TypeError, match=r"`x` must be a number or an array of float64, .* not list"):
        fields.positive([1])
    with pytest.raises(TypeError, match="takes 1 arguments, not 0"):
        fields.positive()
