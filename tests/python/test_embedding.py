"""The compiler as a library."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from programs import run
from xdsl.ir import Dialect

from loopwright import Refusal, RunTimeError, embedding
from loopwright.support.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "examples" / "array_language.py")


def test_a_dialect_and_a_pass_of_ones_own():
    example = runpy.run_path(EXAMPLE)
    text = """%x = prog.variable "x" <storage = "local"> : !prog.ref<f64>
    prog.statement {
      %0 = prog.load(%x) : f64
      %1 = "formula.square"(%0) : (f64) -> f64
      prog.store(%1, %x)
    }"""
    module = embedding.parse("own.mlir", text, dialects=[Dialect("formula", [example["SquareOp"]])])
    embedding.transform(module, example["LowerSquares"]())
    assert 'prog.apply "mul"(%0, %0)' in embedding.emit(module)
    with pytest.raises(Refusal, match=r"formula.square is not registered"):
        embedding.parse("own.mlir", text)
    with pytest.raises(Refusal, match="no pass is called `nothing`"):
        embedding.transform(module, "nothing")


def test_the_example_language_reports_errors():
    lift = runpy.run_path(EXAMPLE)["lift"]
    with pytest.raises(Refusal) as caught:
        lift("i: a[i, k] % 2")
    assert str(caught.value.position) == "<formula>:1:4"
    product = embedding.load_module(lift("i: a[i, k] * x[k]")).evaluate
    assert product(numpy.arange(6.0).reshape(2, 3), numpy.ones(3)).tolist() == [3, 12]
    with pytest.raises(RunTimeError, match="disagree on the extent of k"):
        product(numpy.ones((2, 3)), numpy.ones(2))


def test_threads_take_turns_and_leave_the_interpreter_as_it_was():
    def lowered(factor):
        module = embedding.parse("a.f90", f"subroutine s(a, n)\nreal a(n, n)\na = {factor} * transpose(a)\nend\n")
        embedding.transform(module, "to-scheduled")
        return embedding.emit(module)

    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lowered, [2, 3, 4])) == [lowered(each) for each in (2, 3, 4)]
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize("path", ["examples/column_model.f90", "benchmarks/fortran/allocation.f90"])
def test_mlir_opt_accepts_a_lowered_module(path, tmp_path):
    module = embedding.parse(ROOT / path)
    embedding.transform(module, "to-native")
    assert "llvm.func" in run(["mlir-opt-22"], tmp_path, stdin=embedding.emit(module, "generic")).stdout


def test_c_goes_to_source_but_not_to_an_object():
    text = "void f(int *a) {\n#pragma omp unroll full\n  for (int i = 0; i < 2; i++) a[i] = 7;\n}\n"
    module = embedding.parse("f.c", text, Settings(output="source", auto=False))
    with pytest.raises(Refusal, match="holds only loop nests"):
        embedding.object_code(module)
    embedding.transform(module, "to-source")
    assert embedding.emit(module, "cxx").count("= 7;") == 2


def test_the_process_of_an_embedding_compiler_stays_as_it_was(tmp_path):
    assert run([sys.executable, Path(__file__).with_name("host_state.py")], tmp_path).stdout == "the caller's context\n"
