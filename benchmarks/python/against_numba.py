"""Times `loopwright.load` beside Numba on the procedures of `benchmarks/kernels`, and the cost of a call.

Both sides get the same arrays and must leave the same values. Each figure is the fastest of interleaved runs.
"""

import argparse
import os
import statistics
import time
import timeit
from pathlib import Path

import numpy

import loopwright

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
RANDOM = numpy.random.default_rng(1)


def reals(*shape, dtype="float64", order="C"):
    return numpy.asarray(RANDOM.random(shape) + 0.5, dtype, order)


def integers(limit, *shape, dtype="int32"):
    return RANDOM.integers(1, limit, shape, dtype)


def cases():
    """Each is a file, a procedure in it, and arguments."""
    yield (
        "alignment_score.c",
        "align",
        (1501, 1790, *(integers(5, n, dtype="int8") for n in (1501, 1790)), 2, integers(2, 1502, 1791)),
    )
    yield (
        "clustering.c",
        "assign",
        (60001, 50, 21, *(reals(n, 21, dtype="float32") for n in (60001, 50)), integers(2, 60001)),
    )
    yield (
        "convolution_layer.c",
        "convolve",
        (30, 22, 70, 90, 3, reals(22, 72, 92), reals(30, 22, 3, 3), reals(30), reals(30, 70, 90)),
    )
    yield (
        "covariance_propagation.c",
        "propagate",
        (503, 610, reals(503, 610), reals(610, 610), reals(503, 503), reals(503, 610), reals(503, 503)),
    )
    yield "escape_time.c", "draw", (601, 699, 200, integers(2, 601, 699))
    yield "filter_bank.c", "filter", (400009, 127, *(reals(n, dtype="float32") for n in (400136, 127, 400009)))
    yield "gravity.f90", "accelerate", (5003, *(reals(5003) for _ in range(7)))
    yield "knapsack.c", "pack", (501, 150001, integers(900, 501), integers(900, 501), integers(2, 150002))
    yield "ldl_factorisation.c", "ldl", (811, reals(811, 811) + 1622 * numpy.eye(811), reals(811, 811), reals(811))
    yield "matrix_chain.f90", "multiply", tuple(reals(703, 703, order="F") for _ in range(3))
    yield "membrane_wave.c", "advance", (40, 1901, 1700, 0.1, reals(1901, 1700), reals(1901, 1700))
    yield (
        "option_prices.c",
        "price",
        (600003, 0.03, *(reals(600003) for _ in range(4)), integers(3, 600003, dtype="int8") - 1, reals(600003)),
    )
    yield "relaxation.f90", "relax", (reals(1205, 999, order="F"), reals(1203, 997, order="F"), 1.8, 24)


def timed(function, arguments):
    """Gives the seconds, and the arrays as the call leaves them."""
    copies = [each.copy("K") if isinstance(each, numpy.ndarray) else each for each in arguments]
    start = time.perf_counter()
    function(*copies)
    return time.perf_counter() - start, [each for each in copies if isinstance(each, numpy.ndarray)]


def race(ours, theirs, arguments, runs):
    times = []
    for _ in range(runs + 1):
        (our_seconds, our_arrays), (their_seconds, their_arrays) = timed(ours, arguments), timed(theirs, arguments)
        times.append((our_seconds, their_seconds))
    for one, other in zip(our_arrays, their_arrays, strict=True):
        # A choice that hangs on the last bit, such as a point's nearest centre, may go either way.
        assert numpy.isclose(one, other, rtol=1e-5 if one.dtype == "float32" else 1e-9).mean() > 0.9999
    return map(min, zip(*times[1:], strict=True))


def microseconds(function, *arguments):
    function(*arguments)
    return min(timeit.repeat(lambda: function(*arguments), number=1000, repeat=30)) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(options.threads)
    import numba_kernels  # Numba reads its number of threads as it is imported.

    gains = []
    print("| Kernel | Loopwright, ms | Numba, ms | Gain |\n|---|--:|--:|--:|")
    for file, name, arguments in cases():
        function = getattr(loopwright.load(KERNELS / file), name)
        ours, theirs = race(function, getattr(numba_kernels, name), arguments, options.runs)
        gains.append(theirs / ours)
        print(f"| `{file}` | {ours * 1000:.1f} | {theirs * 1000:.1f} | {gains[-1]:.1f} |", flush=True)
    print(f"\nGeometric mean gain {statistics.geometric_mean(gains):.2f}, worst {min(gains):.2f}.")
    tiny = (reals(3, 3, order="F"), reals(1, 1), 1.8, 1)
    ours, theirs = (
        microseconds(each.relax, *tiny) for each in (loopwright.load(KERNELS / "relaxation.f90"), numba_kernels)
    )
    print(f"A call with two arrays and two scalars takes {ours:.1f} us, and under Numba {theirs:.1f} us.")


if __name__ == "__main__":
    main()
