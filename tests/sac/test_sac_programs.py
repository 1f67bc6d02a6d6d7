"""Whole SaC programs, by every route."""

from pathlib import Path

import pytest
from programs import assert_agree, loopwright, run

from loopwright.cli.options import parse
from loopwright.driver.build import build
from loopwright.support.diagnostics import Refusal
from loopwright.targets import mutc

PROGRAMS = Path(__file__).parent / "programs"
LEAK_CHECKED = ["growing_vectors", "recursive_merge_sort", "run_time_ranks", "shared_arrays", "strings"]
NAMES = sorted({path.stem for path in PROGRAMS.glob("*.expected")} - {"run_time_ranks", "strings"})
"""Those two take long to compile, so they run only under valgrind."""
HEAD = "use StdIO: all;\nuse Array: all;\nnoinline int hidden(int n) { return n; }\n"
NESTED = """int main() {
  a = { [i,j] -> sum({ [k] -> i * j + k | [k] < [hidden(5)] }) | [i,j] < [20,30] };
  printf("%d %d %d\\n", with { ([0,0] <= iv < [20,30]) : a[iv]; } : fold(+, 0), maxval(a), minval(tod(a)) > 9d);
  return 0;
}"""


def built(source, folder, *flags):
    build(parse(["build", str(source), "-o", str(folder / "program"), *flags])[1])
    return folder / "program"


def written(text, folder):
    (folder / "main.sac").write_text(text)
    return folder / "main.sac"


@pytest.mark.parametrize("name", NAMES)
def test_native_route(name, tmp_path):
    printed = run([built(PROGRAMS / f"{name}.sac", tmp_path)], tmp_path).stdout
    assert printed == (PROGRAMS / f"{name}.expected").read_text()


@pytest.mark.parametrize(
    "name", ["language_corners", "shared_arrays", "nonscalar_cells", "integer_types", "growing_vectors"]
)
def test_source_route(name, tmp_path):
    printed = run([built(PROGRAMS / f"{name}.sac", tmp_path, "--route", "source")], tmp_path).stdout
    assert_agree(printed, (PROGRAMS / f"{name}.expected").read_text())


@pytest.mark.parametrize("name", LEAK_CHECKED)
def test_nothing_leaks(name, tmp_path):
    program = built(PROGRAMS / f"{name}.sac", tmp_path, "-march=x86-64", "-O1", "-DN=300")
    command = ["valgrind", "--leak-check=full", "--error-exitcode=9", program]
    report = run(command, tmp_path, env={"OMP_NUM_THREADS": "1"})
    assert "ERROR SUMMARY: 0 errors" in report.stderr
    assert report.stdout == (PROGRAMS / f"{name}.expected").read_text()


def test_run_time_errors_name_their_line(tmp_path):
    failures = {
        "x = sum({ [i] -> a[i + 1] | [i] < [n] });": "the index 30 is outside an axis of extent 30",
        "x = sum(a + iota(hidden(31)));": "'+': the shapes [30] and [31] differ",
        "a[n - 31] = 1; x = a[0];": "the index -1 is outside an axis of extent 30",
        "x = 1 / (n - 30);": "division by zero",
        "x = sum(reshape([n, 2], a));": "reshape: 60 elements are asked of 30",
        "x = sum(genarray([29 - n], 1));": "an array cannot have the extent -1",
        "x = reshape(genarray([n / 10], 2), iota(8))[[0,0]];": "'x' has the rank 1, not 0",
        "x = sum(with { ([0] <= iv < [n + 1]) : 1; } : modarray(a));": "the index 30 is outside an axis of extent 30",
    }
    cases = "".join(f"if (argc() == {count}) {{ {text} }}\n" for count, text in enumerate(failures, 1))
    text = f"use CommandLine: all;\n{HEAD}int main() {{ int x; n = hidden(30); a = iota(n); x = 0;\n{cases}return x; }}"
    program = built(written(text, tmp_path), tmp_path)
    for number, message in enumerate(failures.values()):
        result = run([program, *"x" * number], tmp_path, check=False)
        assert result.returncode == 2
        assert f"main.sac:{6 + number}:" in result.stderr
        assert message in result.stderr


def test_a_mistake_where_main_never_goes_is_a_warning(tmp_path):
    text = "double mean(double[n] v) { return sum(v) / n; }\nint last(int[n] v) { return v[n - 1]; }\n"
    result = loopwright(
        "build", written(f"{HEAD}{text}int main() {{ return 0; }}", tmp_path), "-o", "a", folder=tmp_path
    )
    assert "main.sac:4:42: warning: no instance of '/' takes (double, int); 'mean' is never called" in result.stderr
    assert result.stderr.count("warning") == 1


def test_a_shape_that_a_loop_keeps_is_checked_when_compiling(tmp_path):
    text = "int first(int[9] v) { return v[0]; }\nint main() { a = [1, 2]; while (a[0] < 50) a += first(a); return 0; }"
    with pytest.raises(Refusal, match=r"no instance of 'first' takes \(int\[2\]\)"):
        built(written(HEAD + text, tmp_path), tmp_path)


def test_sac2c_flags_arguments_files_and_exit_status(tmp_path):
    text = """use CommandLine: all; use RTimer: all; use File: all;
    int main() {
      timer = createRTimer(); startRTimer(timer); stopRTimer(timer);
      error, file = fopen(argv(1), "w");
      fprintf(file, "%d %d %d %d", error, argc(), N, toi(getRTimerDbl(timer) >= 0d));
      fclose(file); destroyRTimer(timer);
      return 7;
    }"""
    flags = ["-t", "mt_pth", "-v1", "-O", "2", "-Xc", "-O3", "-check", "c", "-nowlf", "-enforceIEEE", "-maxwlur", "9"]
    loopwright("sac2c", *flags, "-DN=5", written(text, tmp_path), folder=tmp_path)
    assert run([tmp_path / "a.out", "-mt", "2", "out.txt"], tmp_path, check=False).returncode == 7
    assert (tmp_path / "out.txt").read_text() == "0 2 5 1"


def test_sac2c_stops_after_a_phase_and_leaves_passes_out(tmp_path):
    source = written(f"{HEAD}int main() {{ return sum(iota(hidden(50)) * 2); }}", tmp_path)
    folded, kept = (
        loopwright("sac2c", "-bopt", *flags, source, folder=tmp_path).stdout for flags in ([], ["-nowlf", "-nowlfs"])
    )
    assert 'withloop.with "genarray"' not in folded
    assert 'withloop.with "genarray"' in kept
    assert not (tmp_path / "a.out").exists()


def test_a_recursion_past_the_stack_is_reported_on_any_thread(tmp_path):
    text = """use CommandLine: all;
    int[.] down(int[.] a, int n) { return n == 0 ? a : (down(a + 1, n - 1) + a) % 97; }
    int main() { return sum({ [i] -> down(iota(argc()), i < 63 ? 0 : String::toi(argv(1)))[0] | [i] < [64] }); }"""
    program = built(written(HEAD + text, tmp_path), tmp_path)
    for threads in "12":
        assert run([program, "200002", "-mt", threads], tmp_path, check=False).returncode == sum(range(200003)) % 97
        result = run([program, "2000000000", "-mt", threads], tmp_path, check=False)
        assert result.returncode == 2
        assert "main.sac:5: error: this recursion is too deep" in result.stderr


def run_mutc(folder, threads, families):
    header = Path(mutc.__file__).parent / "svp.h"
    run(
        ["gcc", "-w", "-include", header, f"-DSVP_THREADS={threads}", f"-DSVP_FAMILIES={families}", "-c", "sl.c"],
        folder,
    )
    return run([built(folder / "sl.o", folder)], folder, check=False)


@pytest.mark.parametrize(("threads", "families"), [(16, 8), (2, 8), (64, 1)])
def test_distributed_families_finish(threads, families, tmp_path):
    limits = ["--max-threads", threads, "--max-families", families]
    loopwright("translate", written(HEAD + NESTED, tmp_path), "--emit", "mutc", *limits, "-o", "sl.c", folder=tmp_path)
    total = sum(5 * i * j + 10 for i in range(20) for j in range(30))
    assert run_mutc(tmp_path, threads, families).stdout == f"{total} {5 * 19 * 29 + 10} 1\n"


def test_undistributed_families_deadlock(tmp_path):
    command = ["xopt", written(HEAD + NESTED, tmp_path), "-p", "withloop,svp-lift-threads", "-t", "mutc"]
    (tmp_path / "sl.c").write_text(run(command, tmp_path).stdout)
    result = run_mutc(tmp_path, 16, 8)
    assert result.returncode == 3
    assert "deadlock" in result.stderr
