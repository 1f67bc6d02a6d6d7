"""The exponentials, logarithms and powers that vector code computes itself, against the C library's wider ones."""

import numpy as np
import pytest

import loopwright

SOURCE = "\n".join(
    f"""
subroutine maths_{kind}(x, y, exps, logs, powers, roots)
  real({kind}), intent(in), contiguous :: x(:), y(:)
  real({kind}), intent(out), contiguous :: exps(:), logs(:), powers(:), roots(:)
  !$loop vectorize width(8)
  do i = 1, size(x)
    exps(i) = exp(y(i))
    logs(i) = log(x(i))
    powers(i) = x(i)**y(i)
    roots(i) = x(i)**0.375
  end do
end subroutine"""
    for kind in (4, 8)
)
COUNT = 50_000


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = tmp_path_factory.mktemp("maths") / "maths.f90"
    source.write_text(f"module maths\ncontains{SOURCE}\nend module\n")
    return loopwright.load(source)


def operands(kind):
    """Bases of every size and near 1, exponents that reach both ends of the range, and all pairs of special values."""
    random, limits = np.random.default_rng(1), np.finfo(kind)
    low, high = np.log([limits.smallest_subnormal, limits.max], dtype=float)
    bases = np.exp(random.uniform(low, high, COUNT) * random.choice([1, 1e-2, 1e-3, 1e-5], COUNT)).astype(kind)
    reaching = random.uniform(low - 2, high + 2, COUNT)
    special = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 2.5, 3, 1 / limits.eps + 1, limits.max, np.inf]
    pairs = np.meshgrid(*2 * [np.array([*special, *(-each for each in special), np.nan], kind)])
    x = np.concatenate([bases, bases, -bases, pairs[0].ravel()])
    y = np.concatenate([reaching, reaching / np.log(bases), random.integers(-9, 9, COUNT), pairs[1].ravel()])
    return x, y.astype(kind)


def computed(library, x, y):
    results = np.empty((4, len(x)), x.dtype)
    getattr(library, f"maths_{x.itemsize}")(x, y, *results)
    return results


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_errors_are_small_and_special_values_exact(library, kind):
    x, y = operands(kind)
    wide_x, wide_y = x.astype(np.longdouble), y.astype(np.longdouble)
    exact = np.array([np.exp(wide_y), np.log(wide_x), wide_x**wide_y, wide_x**0.375])
    got, rounded = computed(library, x, y), exact.astype(kind)
    is_number = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~is_number], rounded[~is_number])
    np.testing.assert_array_equal(np.signbit(got[is_number]), np.signbit(rounded[is_number]))
    errors = np.where(is_number, abs(got - exact) / np.spacing(abs(rounded)), 0)
    assert errors.max() < 2
    assert not errors[exact == 1].any()


@np.errstate(all="ignore")
def test_bits_depend_on_neither_lane_nor_neighbours(library):
    x, y = operands(np.float64)
    order = np.random.default_rng(2).permutation(len(x))[:1003]
    np.testing.assert_array_equal(computed(library, x[order], y[order]), computed(library, x, y)[:, order])
