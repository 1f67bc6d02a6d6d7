"""Diagnostics as text, in colour and as JSON."""

import json
import os
import pty
import sys

from loopwright.cli.reporting import reporter_for
from loopwright.support.diagnostics import Position, render

WARNING = render(Position("a b.c", 3, 2, "\tx;"), "warning", "odd: very")


def test_warnings_as_json(capsys):
    reporter_for(["--json-diagnostics"])(WARNING)
    wanted = {"severity": "warning", "file": "a b.c", "line": 3, "column": 2, "text": "odd: very"}
    assert json.loads(capsys.readouterr().err) == wanted
    reporter_for(["--json-diagnostics"])(render(Position("a.c", 1, 1, "for"), "decision", "scheduled:\n  tile"))
    assert json.loads(capsys.readouterr().err)["text"] == "scheduled:\n  tile"
    reporter_for(["run", "--", "--json-diagnostics"])(WARNING)
    assert capsys.readouterr().err == WARNING + "\n"


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    def shown(*flags):
        screen, terminal = pty.openpty()
        with os.fdopen(screen, "rb", 0) as seen, os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stream)
            reporter_for(flags)(WARNING)
            return seen.readline().decode().rstrip()

    plain, coloured = "a b.c:3:2: warning: odd: very", "\033[1ma b.c:3:2: \033[35mwarning:\033[0m odd: very"
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert (shown(), shown("-fdiagnostics-color=never")) == (coloured, plain)
    monkeypatch.setenv("NO_COLOR", "1")
    assert (shown(), shown("-fdiagnostics-color=always")) == (plain, coloured)
