"""Stencils over time give the same results in tiles, whatever stands in their loops."""

import re
from pathlib import Path

from programs import assert_agree, loopwright, native_output, reference_output, run

HERE = Path(__file__).parent


def test_fortran_time_loops_are_tiled_and_keep_their_results(tmp_path):
    source = HERE / "stencils.f90"
    output = native_output(source, tmp_path)
    assert_agree(output, reference_output(source, tmp_path))
    assert run([tmp_path / "native"], tmp_path, env={"OMP_NUM_THREADS": "3"}).stdout == output
    decisions = loopwright("explain", source, folder=tmp_path).stdout
    assert len(re.findall(r"\) slant ", decisions)) == source.read_text().count("do t = ")


SWAPPED = """\
#include <stdio.h>
#include <stdlib.h>
float *diffuse(int steps, int ny, int nx, float *now, float *next) {
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++)
        next[y * nx + x] = 0.25f * (now[y * nx + x - 1] + now[y * nx + x + 1] + now[(y - 1) * nx + x]);
    float *swap = now;
    now = next;
    next = swap;
  }
  return now;
}
int main(int argc, char **argv) {
  int ny = 130 + argc, nx = 2700 + argc;
  float *grids = malloc(sizeof(float) * 2 * ny * nx);
  for (int steps = 0; steps < 70; steps += 1 + steps * 2)
    for (int gap = 7; gap <= ny * nx; gap += ny * nx - 7) { /* First the buffers overlap. */
      for (int point = 0; point < 2 * ny * nx; point++) grids[point] = point % 101;
      float *last = diffuse(steps, ny, nx, grids, grids + gap);
      double total = 0;
      for (int point = 0; point < ny * nx; point++) total += last[point] * (point % 13);
      printf("%d %.17g\\n", last == grids, total);
    }
}
"""


def test_swapped_pointers_in_c(tmp_path):
    source = tmp_path / "swapped.c"
    source.write_text(SWAPPED)
    assert native_output(source, tmp_path) == reference_output(source, tmp_path)
    assert ") slant " in loopwright("explain", source, folder=tmp_path).stdout
