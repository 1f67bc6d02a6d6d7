"""Random nests must give the same bits however they are scheduled."""

from pathlib import Path

import pytest
from programs import loopwright, reference_output, run, translated_output

FLAGS = ("-ffp-model=strict",)


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    from random_loops import program

    def write(seed):
        text, suffix = program(seed, 8)
        source = tmp_path / f"kernels{suffix}"
        source.write_text(text)
        return source, reference_output(source, tmp_path, "-w", "-ffp-contract=off")

    return write


@pytest.mark.parametrize("seed", range(4))
def test_native_code_on_any_number_of_threads(seed, generate, tmp_path):
    source, expected = generate(seed)
    loopwright("build", source, "--route", "native", *FLAGS, "-o", "native", folder=tmp_path)
    for threads in ("1", "3"):
        assert run([tmp_path / "native"], tmp_path, env={"OMP_NUM_THREADS": threads}).stdout == expected


@pytest.mark.parametrize("seed", [4, 5])
def test_source_output(seed, generate, tmp_path):
    source, expected = generate(seed)
    assert translated_output(source, tmp_path, "--auto", *FLAGS) == expected
