"""A model in several files, with a model file, a header and macros, by each of the commands."""

import shutil
from pathlib import Path

import pytest
from programs import assert_agree, loopwright, run

FILES = ["kernel.F90", "physics.f90", "main.f90"]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(Path(__file__).with_name("model"), tmp_path, dirs_exist_ok=True)
    return tmp_path


def output_of(files, folder, *flags):
    run(["gfortran", "-fcheck=bounds", "-fopenmp", "-fopenacc", "-foffload=disable", "-I.", *flags, *files], folder)
    return run([folder / "a.out"], folder).stdout


def test_files_that_are_compiled_one_by_one(folder):
    for name in FILES:
        loopwright("build", "-c", name, "-DSTRONG", "--model-config", "model.toml", folder=folder)
    loopwright("build", "kernel.o", "physics.o", "main.o", "-o", "native", folder=folder)
    assert_agree(run([folder / "native"], folder).stdout, output_of(FILES, folder, "-DSTRONG"), 1e-6)


def test_translation_keeps_what_the_preprocessor_needs(folder):
    loopwright("translate", *reversed(FILES), "--model-config", "model.toml", "-o", "out", folder=folder)
    text = (folder / "out/kernel.F90").read_text()
    assert "subroutine condense(this, klev, t, q, table, klon, kidia, kfdia)" in text
    assert all(line in text for line in ('#include "saturation.h"', "#ifdef STRONG", "!DIR$ NOFUSION", "! temperature"))
    for flags in ([], ["-DSTRONG"]):
        assert_agree(output_of([f"out/{name}" for name in FILES], folder, *flags), output_of(FILES, folder, *flags))


def test_clawfc_preprocesses_and_finds_the_sources_of_modules(folder):
    for name in reversed(FILES):
        loopwright(
            "clawfc", "-m", "model.toml", "-D", "STRONG", "-MD", "-o", f"out/{name.lower()}", name, folder=folder
        )
    assert "!$acc parallel loop" in (folder / "out/kernel.f90").read_text()
    assert "saturation.h" in (folder / "out/kernel.d").read_text()
    translated = [f"out/{name.lower()}" for name in FILES]
    assert_agree(output_of(translated, folder), output_of(FILES, folder, "-DSTRONG"))


def test_clawfc_names_the_line_that_was_written(folder):
    result = loopwright("clawfc", "kernel.F90", "-o", "out.f90", folder=folder, check=False)
    assert result.returncode == 1 and not (folder / "out.f90").exists()
    assert result.stderr.startswith("kernel.F90:23:5: error: `sca` has no dimension")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('id = "default"', 'id = "other"', "model.toml:1:1: error: bad model file: there is no layout with the id"),
        ('["JL", ":"]', '["JK", ":"]', "a layout names `jk`, which is not a dimension"),
        ('"KLON"', '"KLON + 1"', "`upper` must be a name or an integer"),
        ('name = "test"', "name = ", "model.toml:2:8: error: bad model file"),
    ],
)
def test_bad_model_files(folder, old, new, message):
    model = folder / "model.toml"
    model.write_text(model.read_text().replace(old, new))
    result = loopwright("clawfc", "-m", "model.toml", "kernel.F90", folder=folder, check=False)
    assert result.returncode == 1 and message in result.stderr
