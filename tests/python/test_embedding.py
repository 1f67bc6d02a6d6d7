"""The compiler as a library, and the manual's examples of that."""

import re
import runpy
from pathlib import Path

import pytest

from loopwright import Refusal, embedding
from loopwright.support.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "examples" / "array_language.py")


def test_the_manual():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "embedding.md").read_text(), re.DOTALL)
    assert "assert" in code
    exec(code, {})


def test_the_example_gets_vectors_and_threads(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    output = capsys.readouterr().out
    assert output.endswith("[0.5 1.5 4.5 9.5] True\n")
    assert "vector" in output and "thread" in output


def test_a_pass_of_ones_own_runs_on_parsed_ir():
    example = runpy.run_path(EXAMPLE)
    module = embedding.parse("again.mlir", embedding.emit(example["lift"]("a ** 2", ["a"])))
    assert '"pow"' in embedding.emit(module)
    embedding.transform(module, example["MultiplySquares"]())
    assert '"pow"' not in embedding.emit(module)
    with pytest.raises(Refusal, match="no pass is called `nothing`"):
        embedding.transform(module, "nothing")


def test_c_goes_to_source_but_not_to_an_object():
    text = "void f(int *a) {\n#pragma omp unroll full\n  for (int i = 0; i < 2; i++) a[i] = 7;\n}\n"
    module = embedding.parse("f.c", text, Settings(output="source", auto=False))
    with pytest.raises(Refusal, match="holds only loop nests"):
        embedding.object_code(module)
    embedding.transform(module, "to-source")
    assert embedding.emit(module, "cxx").count("= 7;") == 2
