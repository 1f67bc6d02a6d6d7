"""Contractions are tiled, and keep every bit of their results."""

from pathlib import Path

import pytest
from programs import native_output, reference_output, translated_output

SOURCE = Path(__file__).parent / "programs" / "contractions.c"
EXAMPLE = Path(__file__).parents[2] / "examples" / "matrix_product.c"
STRICT = "-ffp-model=strict"


@pytest.mark.parametrize("flags", [[], ["-march=x86-64-v3"]], ids=["host", "avx2"])
def test_native_code_keeps_every_bit(tmp_path, flags):
    if flags and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2")
    assert native_output(SOURCE, tmp_path, STRICT, *flags) == reference_output(SOURCE, tmp_path, "-ffp-contract=off")


def test_source_keeps_every_bit_and_is_packed(tmp_path):
    assert translated_output(SOURCE, tmp_path, "--auto", STRICT) == reference_output(SOURCE, tmp_path)
    functions = (tmp_path / "translated.c").read_text().split("static void ")[1:8]
    assert all("_packed" in function for function in functions)


def test_the_example_is_right_at_awkward_sizes(tmp_path):
    source = tmp_path / "product.c"
    source.write_text(
        EXAMPLE.read_text()
        + """
        #include <stdio.h>
        static double a[7 * 259], b[259 * 291], c[7 * 291];
        int main(void) {
            for (int i = 0; i < 259 * 291; i++) a[i % (7 * 259)] = i % 11, b[i] = i % 13;
            scheduled_product(7, 291, 259, (void *)c, (void *)a, (void *)b);
            for (int i = 0; i < 7 * 291; i++) printf("%.0f\\n", c[i]);
        }"""
    )
    assert native_output(source, tmp_path) == reference_output(source, tmp_path)
