"""Builds C and C++ in this process, with every nest that can be lifted taken however small it is."""

import shutil
import subprocess
from pathlib import Path

import pytest
from differential import taking_every_nest
from programs import reference_output, run

from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.driver.build import build, translate
from loopwright.driver.request import Request
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


@pytest.fixture
def every_nest():
    with taking_every_nest():
        yield


@pytest.fixture
def built(tmp_path):
    """Gives what a program prints, and what the build said."""

    def output(source, flags=(), **options):
        messages = []
        request = Request(
            (Path(source),), tmp_path / "built", reading=Reading(host_flags=flags), report=messages.append, **options
        )
        build(request)
        return run([tmp_path / "built"], tmp_path).stdout, [str(each) for each in messages]

    return output


@pytest.fixture
def reprinted(tmp_path):
    """Gives what a program prints once its nests are lifted and written back, and how many there were."""

    def output(source, keeps_spelling):
        def print_again():
            module = languages.read(SourceFile.read(source), Settings(output="source"), Reading())
            procedures = list(prog.procedures_in(module))
            for op in prog.walk(module):
                op.attributes.pop("seal", None)
                if not keeps_spelling and prog.procedure_of(op):
                    op.attributes.pop("span", None)
            return languages.emit("cxx", module), len(procedures)

        text, count = with_deep_stack(print_again)
        path = tmp_path / f"reprinted{Path(source).suffix}"
        path.write_bytes(text)
        if shutil.which("clang-19"):
            subprocess.run(["clang-19", "-fsyntax-only", "-w", path], check=True)
        return reference_output(path, tmp_path), count

    return output


@pytest.fixture
def translated(tmp_path):
    """Gives the path of a file's translation."""

    def path_of(source, auto=False):
        path = tmp_path / f"translated{Path(source).suffix}"
        translate(Request((Path(source),), path, settings=Settings(auto=auto), report=print))
        return path

    return path_of
