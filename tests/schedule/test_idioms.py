from pathlib import Path

import pytest
from programs import assert_agree, loopwright, native_output, reference_output

HERE = Path(__file__).parent
TORUS = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double step(int n, const double *a, double *b) {
    double change = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            b[i * n + j] = (a[(i + 1) % n * n + j] + a[i * n + (j - 1 + n) % n] + a[i * n + (j + 1) % n]) / 2;
            change = fmax(change, fabs(b[i * n + j] - a[i * n + j]));
        }
    return change;
}

int main(void) {
    for (int n = 1; n < 70; n++) {
        double *a = malloc(2 * n * n * sizeof *a), total = 0;
        for (int i = 0; i < 2 * n * n; i++) a[i] = i * i % 13;
        printf("%g", step(n, a, a + n * n));
        printf(" %g", step(n, a, a + (n * n - 1) / 2));
        for (int i = 0; i < 2 * n * n; i++) total += a[i] * (i % 7);
        printf(" %.12g\\n", total);
    }
}
"""


@pytest.mark.parametrize("march", ["native", "x86-64"])
def test_rewritten_loops_keep_their_results(march, tmp_path):
    source = HERE / "idioms.f90"
    assert_agree(native_output(source, tmp_path, f"-march={march}"), reference_output(source, tmp_path))


def test_periodic_subscripts_of_pointers_are_bounded_for_the_overlap_test(tmp_path):
    source = tmp_path / "torus.c"
    source.write_text(TORUS)
    assert_agree(native_output(source, tmp_path), reference_output(source, tmp_path))
    decisions = loopwright("explain", "--brief", source, folder=tmp_path).stdout
    assert "a, b do not overlap:\n    loop(j) vectorize" in decisions


SHIFTS = """\
#include <stdio.h>

void shift(int n, int which, const int *distance, int *row) {
    for (int i = n; i >= 40; i--)
        row[i] = row[i - distance[which]] + i;
}

int main(void) {
    static int row[2000], distances[] = {7, 0, -3, -40};
    for (int which = 0; which < 4; which++) shift(1900, which, distances, row);
    // Here the loop changes the distance itself, from 5 to 2.
    row[999] = 5, row[994] = 2 - 999;
    shift(1900, 999, row, row);
    long total = 0;
    for (int i = 0; i < 2000; i++) total += (long)row[i] * (i % 9);
    printf("%ld\\n", total);
}
"""


def test_an_offset_from_an_array_is_tested_before_the_loop(tmp_path):
    source = tmp_path / "shifts.c"
    source.write_text(SHIFTS)
    assert native_output(source, tmp_path) == reference_output(source, tmp_path)
    assert "loop(i) split" in loopwright("explain", "--brief", source, folder=tmp_path).stdout
