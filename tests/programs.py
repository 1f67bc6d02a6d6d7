"""Builds and runs whole programs, under Loopwright and under a reference compiler."""

import math
import os
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from itertools import count
from pathlib import Path

from warm import MOST_SECONDS, run_warm

REFERENCES = {
    ".f90": ["gfortran", "-O0", "-fcheck=bounds"],
    ".f": ["gfortran", "-O0", "-fcheck=bounds"],
    ".c": ["gcc", "-O1"],
    ".cpp": ["g++", "-O1", "-std=c++17"],
}
NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
COLD_CALLS = 3
_calls = count()


def run(command, folder, *, env=None, stdin=None, check=True):
    result = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=_variables(env),
        input=stdin or "",
        capture_output=True,
        errors="replace",
        timeout=MOST_SECONDS,
    )
    return _checked(result, check)


def loopwright(*arguments, folder, env=None, stdin=None, check=True):
    """The first few calls start Python afresh, as a user does, which a single test finds quicker too."""
    if next(_calls) < COLD_CALLS or threading.current_thread() is not threading.main_thread():
        return run([sys.executable, "-m", "loopwright", *arguments], folder, env=env, stdin=stdin, check=check)
    return _checked(run_warm(list(map(str, arguments)), folder, _variables(env), stdin or ""), check)


def _variables(own):
    variables = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive", **(own or {})}
    return {name: str(value) for name, value in variables.items()}


def _checked(result, must_succeed):
    assert "Traceback" not in result.stderr, result.stderr
    assert not must_succeed or result.returncode == 0, f"{result.args} gave {result.returncode}\n{result.stderr}"
    return result


def installed_commands(folder):
    """Writes the commands as an installer would, so that they also work in a bare checkout. Gives their `PATH`."""
    scripts = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["scripts"]
    folder.mkdir()
    for name, target in scripts.items():
        code = f"import pkgutil, sys; sys.exit(pkgutil.resolve_name('{target}')())"
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", code])} "$@"\n')
        (folder / name).chmod(0o755)
    return {"PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])}


def reference_output(source, folder, *flags):
    compiler = REFERENCES[Path(source).suffix.lower()]
    run([*compiler, *flags, source, "-o", "reference", "-lm"], folder)
    return run([folder / "reference"], folder).stdout


def native_output(source, folder, *flags):
    loopwright("build", source, "--route", "native", *flags, "-o", "native", folder=folder, env={"FC": "false"})
    return run([folder / "native"], folder).stdout


def translated_output(source, folder, *flags):
    translated = folder / f"translated{Path(source).suffix}"
    loopwright("translate", source, *flags, "-o", translated, folder=folder)
    defines = [flag for flag in flags if flag.startswith(("-D", "-I"))]
    return reference_output(translated, folder, "-fopenmp", "-fopenacc", "-foffload=disable", *defines)


def assert_agree(actual, expected, tolerance=1e-9):
    """Words and integers must be equal, and reals close."""
    got, wanted = (
        [piece for word in text.split() for piece in NUMBER.split(word) if piece] for text in (actual, expected)
    )
    assert wanted, "the reference printed nothing"
    for index, (one, other) in enumerate(zip(got, wanted, strict=False)):
        is_real = NUMBER.fullmatch(one) and NUMBER.fullmatch(other) and not other.lstrip("+-").isdigit()
        if is_real and math.isclose(float(one), float(other), rel_tol=tolerance):
            got[index] = other
    assert got == wanted
