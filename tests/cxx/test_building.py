"""How a file's nests and the rest of it come together in a native build."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from programs import loopwright, reference_output, run

from loopwright.driver.build import build
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Settings

SCALE = """\
void scale(int n, int *to, const int *from)
{
#pragma clang loop reverse
    for (int i = 0; i < n; i++)
        to[i] = FACTOR * from[i];
}
"""
MAIN = """\
#include <stdio.h>
void scale(int n, int *to, const int *from);
int main(void)
{
    int a[4] = {1, 2, 3, 4}, b[4];
    scale(4, b, a);
    printf("%d %s:%d\\n", b[3], __FILE__, __LINE__);
    return 0;
}
"""


def written(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_files_as_people_save_them(tmp_path, built, translated):
    written(tmp_path, 'it\'s "here" é/factor.h', "#define FACTOR 3\n")
    text = ('#include "factor.h"\n// caf\xe9\n' + SCALE + MAIN).replace("\n", "\r\n").encode("latin-1")
    source = written(tmp_path, 'it\'s "here" é/my file.c', b"\xef\xbb\xbf" + text)
    assert built(source)[0] == built(source, route="source")[0] == f"12 {source}:15\n"
    translation = translated(source).read_bytes()
    assert translation.startswith(source.read_bytes().partition(b"#pragma")[0])
    assert translation.endswith(b"}\r\n" + MAIN.replace("\n", "\r\n").encode())
    assert translation.count(b"\n") == translation.count(b"\r\n")


def test_one_object_for_each_file(tmp_path):
    written(tmp_path, "include/factor.h", "#define FACTOR 5\n")
    written(tmp_path, "scale.c", "#include <factor.h>\n" + SCALE)
    written(tmp_path, "main.c", MAIN)
    loopwright(
        "build", "-c", "-MD", "-Iinclude", "-Wall", "-Wcast-qual", "-Werror", "scale.c", "main.c", folder=tmp_path
    )
    run(["gcc", "scale.o", "main.o", "-o", "program", "-fopenmp"], tmp_path)
    assert run(["./program"], tmp_path).stdout == "20 main.c:7\n"
    rule = (tmp_path / "scale.d").read_text()
    assert "factor.h" in rule and "calls.h" not in rule


def test_the_system_compiler_reports_the_users_lines(tmp_path):
    source = written(tmp_path, "late.c", "#define FACTOR 2\n" + SCALE + "int broken(void) { return missing; }\n")
    with pytest.raises(Refusal, match=r"late\.c:8:\d+: error: .missing"):
        build(Request((source,), tmp_path / "late.o", product="object"))


def test_a_nest_sees_the_system_compilers_identity(tmp_path, built):
    written(
        tmp_path,
        "factor.h",
        "#if defined __clang__ || __GNUC__ < 5\n#define FACTOR 1\n#else\n#define FACTOR 7\n#endif\n",
    )
    source = written(tmp_path, "identity.c", '#include "factor.h"\n' + SCALE + MAIN)
    assert built(source)[0] == reference_output(source, tmp_path)


def test_both_branches_of_a_precondition(tmp_path):
    """The linker puts a function that prints in the place of the compiled nest."""
    source = written(
        tmp_path,
        "clear.c",
        """void clear(const int *count, int *to) {
            #pragma clang loop reverse
            for (int k = 0; k < *count; k++) to[k] = 2;
        }""",
    )
    build(Request((source,), tmp_path / "clear.o", product="object"))
    symbol = next(
        word for word in run(["nm", "clear.o"], tmp_path).stdout.split() if word.startswith("loopwright_nest")
    )
    run(["objcopy", f"--weaken-symbol={symbol}", "clear.o"], tmp_path)
    driver = f"""#include <stdio.h>
        void clear(const int *, int *);
        int {symbol}(void) {{ return puts("nest") >= 0; }}
        int main(void) {{
            int a[9] = {{0, 5}}, n = 5;
            clear(&n, a);
            clear(a + 1, a);
            printf("%d %d\\n", a[1], a[2]);
        }}"""
    assert reference_output(written(tmp_path, "driver.c", driver), tmp_path, "clear.o", "-fopenmp") == "nest\n2 0\n"


def test_pragmas_that_macros_and_callees_hide(tmp_path, built):
    source = written(
        tmp_path,
        "hidden.c",
        """#include <stdio.h>
        #define PARALLEL _Pragma("omp parallel for")
        #define UNROLL _Pragma("GCC unroll 4")
        static int a[4000], total;
        static void add(int value) {
            #pragma omp atomic
            total += value;
        }
        static void work(void) { for (int k = 0; k < 200; k++) for (int i = 0; i < 4000; i++) add(a[i]); }
        int main(void) {
            PARALLEL for (int i = 0; i < 4000; i++) a[i] = i % 3;
            UNROLL for (int i = 0; i < 4000; i++) a[i] += 1;
            #pragma omp parallel num_threads(2)
            work();
            printf("%d\\n", total);
        }""",
    )
    output, messages = built(source, settings=Settings(openmp=True, explain=True))
    assert output == f"{400 * 7999}\n"
    assert any("a call of `add`" in each for each in messages)


def test_libclang_is_loaded_only_for_loops(tmp_path):
    source = written(tmp_path, "plain.c", "void f(int n, int *a) { for (int i = 0; i < n; i++) a[i] = 0; }\n")
    command = [sys.executable, "-X", "importtime", "-m", "loopwright", "translate", source]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == source.read_text()
    assert "libclang" not in result.stderr


def test_a_source_tree(tmp_path):
    written(tmp_path, "src/include/factor.h", "#define FACTOR BASE\n")
    written(tmp_path, "src/kernels/scale.c", '#include "factor.h"\n' + SCALE)
    written(tmp_path, "src/main.c", MAIN)
    commands = [
        {
            "directory": str(tmp_path / "src"),
            "file": "kernels/scale.c",
            "command": "cc -I include '-DBASE=(1 + 1)' -c kernels/scale.c",
        },
        {"directory": "..", "file": "src/main.c", "arguments": ["cc", "-c", "src/main.c"]},
    ]
    written(tmp_path, "build/compile_commands.json", json.dumps(commands))
    progress = loopwright("translate", "-p", "build", "-o", "out", folder=tmp_path).stderr
    assert "rewritten src/kernels/scale.c" in progress and "unchanged src/main.c" in progress and "[2/2]" in progress
    assert (tmp_path / "out/main.c").read_text() == MAIN
    assert "i--" in (tmp_path / "out/kernels/scale.c").read_text()

    written(tmp_path, "src/main.c", "#pragma clang loop tile\n")
    result = loopwright("translate", "-p", "build", "-o", "refused", folder=tmp_path, check=False)
    assert result.returncode == 1 and "main.c:1:20: error:" in result.stderr
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize("content", ["[{", "[1]", '[{"file": "a.c"}]', "[]"])
def test_a_bad_database(content, tmp_path):
    written(tmp_path, "compile_commands.json", content)
    with pytest.raises(Refusal, match="bad-database"):
        build(Request((written(tmp_path, "a.c", MAIN),), Path("/dev/null"), compile_commands=tmp_path))


def test_a_program_that_watches_floating_point_exceptions_sees_only_its_own(built, tmp_path):
    (source := tmp_path / "flags.c").write_text("""
        #include <fenv.h>
        #include <stdio.h>
        double a[9999];
        int main(int count, char **values) {
            a[count] = 2;
            for (int i = 0; i < 9999; i++) if (a[i] > 0) a[i] = 1 / a[i];
            printf("%g %d", a[1], fetestexcept(FE_DIVBYZERO));
        }""")
    assert built(source, ("-fno-tree-vectorize",))[0] == "0.5 0"


def test_a_program_that_sets_the_rounding_mode_is_obeyed(built, tmp_path):
    (source := tmp_path / "upward.c").write_text("""
        #include <fenv.h>
        #include <math.h>
        #include <stdio.h>
        double a[9999];
        int main(int count, char **values) {
            a[count] = 2.25;
            fesetround(FE_UPWARD);
            for (int i = 0; i < 9999; i++) a[i] = nearbyint(a[i]);
            printf("%g", a[1]);
        }""")
    assert built(source, ())[0] == "3"
