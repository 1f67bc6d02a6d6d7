"""Runs each page of the manual from top to bottom, in a folder of its own.

A block whose first line is a comment with a file's name is written to that file. `sh` and `python` blocks must succeed.
A `console` block also has each command's output, in which `...` is any text. Other source must be accepted.
"""

import argparse
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from programs import installed_commands, run

from loopwright.cli.flags import COMPILING, parser_for
from loopwright.driver.reference import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
FILE_NAME = re.compile(r"(?:!|//|#) ([\w/.-]+\.\w+|Makefile)\n")
SUFFIXES = {"fortran": "f90", "c": "c", "cpp": "cpp", "sac": "sac", "mlir": "mlir"}
NOT_HERE = re.compile(r"pip install|scripts/test")
"""These are how the tests themselves were started."""


def quick(script):
    """Benchmarks take minutes, so only their flags are tried."""
    return re.sub(r"(?m)^((?:\w+=\S+ )*python3? benchmarks/[^#\n]*?)( *#.*)?$", r"\1 --help", script)


def check_console(text, folder, variables):
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
        output = run(["bash", "-c", f"exec 2>&1; {command}"], folder, env=variables, check=False).stdout
        output = re.sub(r"(?m)^loopwright: compiling the runtime.*\n", "", output)
        pattern = ".*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n|\.\.\.", expected)))
        assert re.fullmatch(pattern, output, re.DOTALL), f"`{command}` prints\n{output}"


def check_block(language, text, folder, variables):
    if named := FILE_NAME.match(text):
        (folder / named[1]).parent.mkdir(exist_ok=True)
        (folder / named[1]).write_text(text)
    elif language == "console":
        check_console(text, folder, variables)
    elif language == "sh":
        run(["bash", "-ec", "" if NOT_HERE.search(text) else quick(text)], folder, env=variables)
    elif language == "python":
        (folder / "example.py").write_text(text)
        run([sys.executable, "example.py"], folder, env=variables)
    elif language == "toml":
        tomllib.loads(text)
    elif language != "text":
        assert language in SUFFIXES, f"say what this block is:\n{text}"
        (folder / f"example.{SUFFIXES[language]}").write_text(text)
        command = ["xopt"] if language == "mlir" else ["loopwright", "translate"]
        run([*command, f"example.{SUFFIXES[language]}"], folder, env=variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(page, tmp_path):
    folder, text = tmp_path / "a folder", page.read_text()
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    variables = installed_commands(tmp_path / "bin")
    assert not re.findall(r"(?m)^    (?:loopwright|xopt|python|gcc) .*", BLOCK.sub("", text)), "commands need a fence"
    # The examples that cause errors have their own tests.
    for language, block in BLOCK.findall(text.partition("\n## ")[0] if page.stem == "errors" else text):
        check_block(language, block, folder, variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_reference_is_current():
    is_current = (ROOT / "docs" / "reference.md").read_text() == reference()
    assert is_current, "run `xopt --reference > docs/reference.md`"


@pytest.mark.parametrize("command", COMPILING)
def test_each_flag_is_in_the_manual_and_has_help(command):
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("command-line.md", "tools.md"))
    for action in (each for each in parser_for(command)._actions[2:] if each.help != argparse.SUPPRESS):
        assert action.help and re.search(rf"[` \[]{action.option_strings[0]}(?![a-z])", manual), action.option_strings
