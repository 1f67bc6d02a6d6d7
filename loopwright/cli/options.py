"""The request that a command line of `loopwright` states."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from loopwright.cli.flags import COMPILING, LINK_FLAG, RUNNING, SUMMARIES, overview, parser_for
from loopwright.cli.reporting import reporter_for
from loopwright.driver.languages import language_of
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings

_LINK_PREFIXES = ("-Wl,", "-pthread", "-static", "-rdynamic")
_HOST_PREFIXES = ("-std=", "-W", "-w", "-U", "-f", "-m", "-pedantic", "-cpp", "-nocpp", "-pipe")
_WITH_A_VALUE = ("-isystem", "-include", "-iquote", "-idirafter")
_RESPELLED = {
    r"-g(gdb)?[1-3]?|-gdwarf.*": "-g",
    "-Og?": "-O1",
    "-O[sz]": "-O2",
    "-O[4-9]": "-O3",
}


class Command(NamedTuple):
    name: str
    request: Request
    flags: argparse.Namespace
    """Also has those that concern only this command."""
    arguments: Sequence[str]
    """For the program that is run."""


def _take_host_flags(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Parts the arguments into ours, and those for the language's own compiler."""
    ours, host = list[str](), list[str]()
    own_flags = ("-march", "-ffp-model", "-ffast-math", "-fopenmp", "-fcheck", "-fPIC", "-fpic")
    remaining = iter(arguments)
    for argument in map(respelled, remaining):
        if argument in _WITH_A_VALUE:
            host += [argument, next(remaining, "")]
        elif argument == "-ffp-contract=off":
            ours.append("-ffp-model=strict")
        elif argument == "-fno-fast-math":
            ours = [each for each in ours if each != "-ffast-math"]
        elif argument.startswith(_LINK_PREFIXES):  # They keep their places among `-L` and `-l`.
            ours.append(f"{LINK_FLAG}={argument}")
        elif argument.startswith(_HOST_PREFIXES) and argument.partition("=")[0] not in own_flags:
            host.append(argument)
        else:
            ours += ["-O3", "-ffast-math"] if argument == "-Ofast" else [argument]
    return ours, host


def respelled(flag: str) -> str:
    """Ours for another of gcc's spellings."""
    return next((new for old, new in _RESPELLED.items() if re.fullmatch(old, flag)), flag)


def _suggestion(word: str, known: Sequence[str]) -> str | None:
    from difflib import get_close_matches

    return next((f"did you mean `{each}`?" for each in get_close_matches(word, known, n=1, cutoff=0.7)), None)


def _advice_on(flag: str, command: str) -> str:
    known = {each: list(parser_for(each)._option_string_actions) for each in COMPILING}
    if owners := [f"`{each}`" for each in COMPILING if flag.partition("=")[0] in known[each]]:
        return f"it is a flag of {', '.join(owners)}"
    own = "; the program's own arguments go after `--`" * (command in RUNNING)
    return _suggestion(flag, known[command]) or f"see `loopwright {command} --help`{own}"


def _without_a_command(arguments: Sequence[str]) -> NoReturn:
    parser = overview()
    if arguments[:1] == ["help"] and arguments[1:2] and arguments[1] in COMPILING:
        parser = parser_for(arguments[1])
    parser.parse_known_args(["--help"] if arguments[:1] in ([], ["help"]) else arguments)
    word = arguments[0]
    advice = f"try `loopwright run {word}`" if language_of(word) else _suggestion(word, list(SUMMARIES))
    raise Refusal("bad-option", None, f"`{word}` is not a command", help=advice or "see `loopwright --help`")


def parse(arguments: Sequence[str]) -> Command:
    if not arguments or arguments[0] not in COMPILING:
        _without_a_command(arguments)
    name, parser = arguments[0], parser_for(arguments[0])
    end = arguments.index("--") if name in RUNNING and "--" in arguments else len(arguments)
    ours, host_flags = _take_host_flags(arguments[1:end])
    # argparse takes only the first run of file names.
    flags, rest = parser.parse_known_args(ours)
    if unknown := [each for each in rest if each.startswith("-")]:
        raise Refusal("bad-option", None, f"unknown option {unknown[0]}", help=_advice_on(unknown[0], name))
    inputs = (*flags.inputs, *map(Path, rest))
    if not inputs and not (name == "translate" and flags.compile_commands):
        raise Refusal("bad-option", None, "no input files", help=f"see `{parser.prog} --help`")
    settings = Settings(
        target=flags.target,
        directive=flags.directive or {"cpu": "openmp", "gpu": "openacc", "none": "none"}[flags.target],
        level=int(flags.level),
        auto=flags.auto and int(flags.level) >= 2,
        fp_model=flags.fp_model,
        assume_safety=flags.assume_safety,
        openmp=flags.openmp,
        check_bounds=flags.check is not None,
        debug=flags.debug,
        shared=flags.shared,
        profile=flags.profile,
        emit=flags.emit,
        max_threads=flags.max_threads,
        max_families=flags.max_families,
    )
    reading = Reading(tuple(flags.defines), tuple(flags.includes), flags.modules, tuple(host_flags), flags.model_config)
    request = Request(
        inputs=inputs,
        output=flags.output,
        product=flags.product,
        route=flags.route,
        schedules_source=flags.schedules_source,
        settings=settings,
        reading=reading,
        march=flags.march,
        link_flags=tuple(flags.link_flags),
        write_dependencies=flags.write_dependencies,
        dependency_file=flags.dependency_file,
        compile_commands=flags.compile_commands,
        transport=flags.comm,
        images=flags.images,
        report=reporter_for(arguments),
    )
    return Command(name, request, flags, arguments[end + 1 :])
