"""`loopwright tune`. Programs really run, but the tests say how long they take."""

from pathlib import Path

import pytest
from in_process import request_for
from programs import loopwright, reference_output

from loopwright.driver.runs import Trial
from loopwright.driver.tuning import search
from loopwright.driver.tuning.space import neighbours, schedule_for, starts
from loopwright.driver.tuning.targets import targets_at
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.sites import site_name

C = """#include <stdio.h>
#define N 400
static long a[N][N], b[N][N], c[N][N];
int main(void) {
  for (int i = 0; i < N; i++) a[i][7 * i % N] = b[i][3 * i % N] = i;
  for (int i = 0; i < N; i++)
\tfor (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[i][j] += a[i][k] * b[k][j];
  printf("%ld %ld\\n", c[1][21], c[2][42]);
}
""".replace("\n", "\r\n")
FORTRAN = """subroutine slope(a, n, steps)
  real :: a(n, n)
  integer :: steps
  do i = 1, n
    a(i, 1) = i
  end do
  do k = 1, steps
    do i = 2, n
      do j = 1, n - 1
        a(i, j) = a(i - 1, j + 1)
      end do
    end do
  end do
end
"""


def test_the_fastest_that_prints_the_same_is_written(tmp_path, monkeypatch):
    class Staged(Trial):
        """The programs are the profiled one, the plain one, and then the candidates."""

        def run(self, program, most_seconds=None):
            outcome, number = super().run(program), int(program.name.removeprefix("program"))
            if log := self.variables.get("LOOPWRIGHT_PROFILE"):
                Path(log).write_text(f"0\n{10**12} {site_name(Position(str(source), 6, 3))}\n")
            return outcome._replace(seconds=[1, 1, 0.5, 0.4][number], lines=[] if number == 3 else outcome.lines)

    source, progress = tmp_path / "product.c", []
    source.write_bytes(C.encode())
    monkeypatch.setattr(search, "starts", lambda target: starts(target)[:2])
    monkeypatch.setattr(search, "neighbours", lambda *_: [])
    tuned = search.tune(request_for("tune", source, "--no-auto"), Staged("product"), 3600, progress.append)
    assert (tuned.untuned_seconds, tuned.seconds) == (1, 0.5)
    assert any("its output differs" in each for each in progress)
    lines = tuned.texts[source].decode().splitlines(keepends=True)
    added = [each for each in lines if each.lstrip().startswith("#pragma clang loop") and each.endswith("\r\n")]
    assert "".join(each for each in lines if each not in added) == C
    assert added[-2:] == [
        "  #pragma clang loop(i6,j,k) interchange permutation(j,k,i6)\r\n",
        "  #pragma clang loop id(i6)\r\n",
    ]
    (tmp_path / "tuned.c").write_bytes(tuned.texts[source])
    assert loopwright("run", "tuned.c", folder=tmp_path).stdout == reference_output(source, tmp_path) == "7 28\n"
    source.write_text(C + "// An edit.\n")
    with pytest.raises(Refusal, match="edited during the search"):
        _ = tuned.texts


def test_only_legal_schedules_are_candidates(tmp_path):
    source = tmp_path / "slope.f90"
    source.write_text(FORTRAN)
    ((target,),) = targets_at([Position(str(source), 7, 3)], request_for("tune", source))
    assert (target.lines, target.names) == ([8, 9], ["i8", "j"])
    choices = [each for start in starts(target) for each in (start, *neighbours(target, start))]
    legal = [each for each in choices if schedule_for(target, each)]
    assert {each.order for each in choices} > {each.order for each in legal} == {("i8", "j")}
    assert any(each.vector == "j" for each in legal) and not any(each.sizes for each in legal)


def test_the_search_starts_with_each_loop_in_vectors():
    source = Path(__file__).parents[2] / "examples" / "tracers.f90"
    ((target,),) = targets_at([Position(str(source), 13, 3)], request_for("tune", source))
    assert {each.vector for each in starts(target)} == {"cell", "kind"}


def test_a_nest_is_found_from_the_loop_that_it_was_inlined_in(tmp_path):
    source = tmp_path / "steps.c"
    source.write_text(
        "static void twice(int n, float a[n][n]) {\n"
        "  for (int i = 0; i < n; i++)\n    for (int j = 0; j < n; j++) a[i][j] *= 2;\n}\n"
        "void steps(int n, float a[n][n]) {\n  for (int t = 0; t < n; t++) twice(n, a);\n}\n"
    )
    ((target,),) = targets_at([Position(str(source), 6, 3)], request_for("tune", source))
    assert target.lines == [2, 3]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 0;", "prints nothing"),
        ('puts("x"); return 4;', "exit status 4"),
        ('printf("%d\\n", getpid());', "does not print the same twice"),
    ],
)
def test_a_program_that_cannot_be_checked_is_refused(body, message, tmp_path):
    (tmp_path / "a.c").write_text(f"#include <stdio.h>\n#include <unistd.h>\nint main(void) {{ {body} }}\n")
    result = loopwright("tune", "a.c", "--time-limit", "600", folder=tmp_path, check=False)
    assert result.returncode == 1 and message in result.stderr and "[cannot-tune]" in result.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["a.c"]
