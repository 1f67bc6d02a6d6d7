"""The bits of a result do not depend on the number of threads, and the strict model gives the unoptimised ones."""

from programs import loopwright, reference_output, run

PROGRAM = """
real(8), allocatable :: x(:), y(:), grid(:, :)
real(8) :: total
n = 300007 + command_argument_count()
x = [(0.3d0 + mod(i, 977)/311d0, i = 1, n)]
y = exp(-x)*sin(3*x) + x*x
grid = reshape(y, [613, 487])
do step = 1, 9
  grid(2:612, 2:486) = 0.3d0*(grid(:611, 2:486) + grid(3:, 2:486)) + 0.2d0*(grid(2:612, :485) + grid(2:612, 3:))
end do
total = 0
do i = 1, n
  total = total + y(i)*x(i)
end do
print '(z16)', total, sum(y), sum(log(x)*y), sum(grid), maxval(grid), y(n - 2), sum(sum(grid, dim=2)**2)
end
"""


def outputs(folder, *flags):
    (folder / "bits.f90").write_text(PROGRAM)
    loopwright("build", "bits.f90", "--route", "native", *flags, "-o", "bits", folder=folder)
    assert b"GOMP_parallel" in (folder / "bits").read_bytes()
    return {run([folder / "bits"], folder, env={"OMP_NUM_THREADS": threads}).stdout for threads in "127"}


def test_threads_do_not_change_a_bit(tmp_path):
    assert len(outputs(tmp_path)) == 1


def test_strict_gives_the_bits_of_the_unoptimised_program(tmp_path):
    assert outputs(tmp_path, "-ffp-model=strict") == {reference_output(tmp_path / "bits.f90", tmp_path)}


def test_a_team_that_is_smaller_than_asked_for_does_all_the_work(tmp_path):
    source = tmp_path / "roots.f90"
    source.write_text(
        "real :: a(40000)\na = 0\ndo i = 1, 40000\n  a(i) = sqrt(1.0*i)\nend do\nprint *, a(::999)\nend\n"
    )
    loopwright("build", source, "-o", "roots", folder=tmp_path)
    few = {"OMP_NUM_THREADS": "4", "OMP_THREAD_LIMIT": "2"}
    assert run([tmp_path / "roots"], tmp_path, env=few).stdout == reference_output(source, tmp_path)


UNAWARE = """\
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1000000 };
static double parts[N];
void round_upwards(int wanted);

void divide(int n, double by) {
    for (int i = 0; i < n; i++) parts[i] = i / by;
}

int main(int count, char **words) {
    divide(N, 2 + count);
    round_upwards(1);
    divide(N, 2 + count);
    for (int i = N / 2; i < N; i++) parts[i] = nearbyint(parts[i]) + lrint(parts[i] / 7);
    round_upwards(0);
    for (int i = 1; i < N; i += 30000) printf("%a\\n", parts[i]);
    fflush(stdout);
    if (fork() == 0) {
        alarm(60);
        divide(N, 6 + count);
        printf("%a\\n", parts[N - 1]);
        exit(0);
    }
    wait(NULL);
}
"""
ROUNDING = "#include <fenv.h>\nvoid round_upwards(int wanted) { fesetround(wanted ? FE_UPWARD : FE_TONEAREST); }\n"


def test_a_program_that_knows_of_no_threads_may_change_its_rounding_and_fork(tmp_path):
    (tmp_path / "unaware.c").write_text(UNAWARE)
    (tmp_path / "rounding.c").write_text(ROUNDING)
    loopwright("build", "unaware.c", "rounding.c", "-o", "unaware", "-lm", folder=tmp_path)
    run(["gcc", "unaware.c", "rounding.c", "-o", "reference", "-lm"], tmp_path)
    assert b"GOMP_parallel" in (tmp_path / "unaware").read_bytes()
    output = run([tmp_path / "unaware"], tmp_path, env={"OMP_NUM_THREADS": "3"}).stdout
    assert output == run([tmp_path / "reference"], tmp_path).stdout
