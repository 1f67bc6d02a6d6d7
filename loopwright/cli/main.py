"""`loopwright`: picks the command."""

from __future__ import annotations

import sys
from pkgutil import resolve_name
from typing import NoReturn

from loopwright.cli.commands import COMMANDS
from loopwright.cli.ending import exit_after
from loopwright.cli.options import parse


def main() -> NoReturn:
    exit_after(lambda: dispatch(sys.argv[1:]))


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] in (["clawfc"], ["sac2c"], ["prif"]):
        return int(resolve_name(f"loopwright.cli.{arguments[0]}:main")(arguments[1:]))
    command = parse(arguments)
    return COMMANDS[command.name](command)
