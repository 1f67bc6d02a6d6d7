"""`loopwright verify`."""

import re

from programs import loopwright

SUM = """use sizes
real(8) :: a(n)
read *, a(1)
a = [(a(1) / i, i = 1, n)]
print *, command_argument_count(), sum(a)
end
"""
REMOVED = """k = 1
!$claw remove
k = 2
!$claw end remove
print *, 'same'
print *, 'count', k
end
"""
FILES = (
    REMOVED.partition("print")[0]
    + """open (1, file='out/count'); write (1, '(i0)') k
open (2, file='log', position='append'); write (2, '(a)') 'ran'
open (3, file='data', form='unformatted'); write (3) k
end
"""
)


def test_reals_may_differ_only_within_the_tolerance(tmp_path):
    (tmp_path / "sum.f90").write_text(SUM)
    (tmp_path / "sizes.f90").write_text("module sizes\ninteger, parameter :: n = 5000\nend\n")
    (tmp_path / "input").write_text("3\n")
    command = ("verify", "sum.f90", "sizes.f90", "--input", "input")
    report = loopwright(*command, "--", "-x", folder=tmp_path).stdout
    assert re.fullmatch(r"the outputs agree: reals differ by at most \S+e-1\d of .*\n.*speed-up [\d.]+\n", report)
    assert loopwright(*command, "--tolerance", "0", folder=tmp_path, check=False).returncode == 1
    assert "identical" in loopwright(*command, "-ffp-model=strict", folder=tmp_path).stdout
    assert sorted(each.name for each in tmp_path.iterdir()) == ["input", "sizes.f90", "sum.f90"]


def test_written_files_are_compared(tmp_path):
    (tmp_path / "files.f90").write_text(FILES)
    (tmp_path / "out").mkdir()
    (tmp_path / "log").write_text("from an earlier run\n")
    result = loopwright("verify", "files.f90", folder=tmp_path, check=False)
    assert result.returncode == 1
    assert result.stdout.startswith(
        "DIFFERENT: the bytes of data\nthe files log are identical\n"
        "line 1 of out/count differs\n  original:  2\n  optimised: 1\nDIFFERENT: 1 of 1 lines of out/count\n"
    )


def test_sac_is_compared_with_its_plain_translation(tmp_path):
    text = "use Array: all; use StdIO: all; int main() { print(sum(iota(1000))); return 0; }"
    (tmp_path / "sum.sac").write_text(text)
    assert "the outputs are identical" in loopwright("verify", "sum.sac", folder=tmp_path).stdout


def test_a_directive_that_changes_the_result_is_found(tmp_path):
    (tmp_path / "removed.f90").write_text(REMOVED)
    result = loopwright("verify", "removed.f90", folder=tmp_path, check=False)
    assert result.returncode == 1
    assert re.match(r"line 2 differs\n  original: +count +2\n  optimised: +count +1\nDIFFERENT: 1 of 2", result.stdout)
    assert "identical" in loopwright("verify", "removed.f90", "--ignore", "^ count", folder=tmp_path).stdout


def test_two_failures_are_no_agreement(tmp_path):
    (tmp_path / "fail.c").write_text("int main(void) { return 3; }\n")
    result = loopwright("verify", "fail.c", folder=tmp_path, check=False)
    assert result.returncode == 1 and "both programs fail, with exit status 3" in result.stdout


def test_the_original_takes_its_flags_from_the_database_too(tmp_path):
    (tmp_path / "a.c").write_text('#include <stdio.h>\nint main(void) { printf("%d\\n", COUNT); }\n')
    (tmp_path / "compile_commands.json").write_text('[{"directory": ".", "file": "a.c", "command": "cc -DCOUNT=3"}]')
    assert "identical" in loopwright("verify", "a.c", "-p", ".", folder=tmp_path).stdout
