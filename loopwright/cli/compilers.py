"""`loopwright-fc`, `loopwright-cc` and `loopwright-c++`: gcc's command line, for projects that do not know us."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from loopwright.cli.ending import exit_after
from loopwright.cli.options import parse, respelled
from loopwright.driver.drop_in import Invocation, Rules, carry_out, hand_to_host
from loopwright.driver.languages import language_of
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import read_bytes

_JOINED = ("-D", "-I", "-J", "-U", "-L", "-l", "-o", "-x", "-MF", "-MT", "-MQ")
"""Their values may be joined to them, or follow."""
_OWN_WITH_A_VALUE = ("--route", "--target", "--directive", "--model-config")
_HOST_WITH_A_VALUE = ("-isystem", "-include", "-iquote", "-idirafter", "-imacros", "-isysroot", "--param")
_LINK_WITH_A_VALUE = ("-Xlinker", "-u", "-z", "-T", "-e")
_OWN = re.compile(
    r"-[DIJ].+|-O([0-3]|fast)|-g|-f(PIC|pic|openmp|(no-)?fast-math|fp-contract=off|fp-model=.*|check=(bounds|all))|-march=.*"
    r"|--(no-auto|assume-safety|route|target|directive|model-config)(=.*)?",
    re.DOTALL,
)
_RESPELLED_IN_FORTRAN = {"-fbounds-check": "-fcheck=bounds", "-x.*-cpp-input": "-cpp"}
_IDLE_IN_FORTRAN = re.compile(r"-v|-g0|-pthread|-fpreprocessed|-fvisibility.*|-x(f77|f95|none)")
_ONLY_FOR_LINKING = re.compile(r"-[Ll].+|-Wl,.*|-shared.*|-static.*|-rdynamic|-(no-)?pie|-s|-fuse-ld=.*")
_NOT_FOR_LINKING = re.compile(
    r"-[DIJU].+|-W.*|-std=.*|-(no)?cpp|-ffp-model=.*|-f(check|free|fixed).*|--no-auto|--assume-safety"
)
_NOT_COMPILING = re.compile(r"-E|-S|-MM?|-|-###|-fsyntax-only|-x.*|--version|--help.*|--?print-.*|-dump[a-z]+")
_AS_GFORTRAN = ("__GFORTRAN__=1", "__GNUC__=12", "__GNUC_MINOR__=0", "__GNUC_PATCHLEVEL__=0", "__linux__=1")
"""Build systems choose their flags by these macros, and the flags that we take are gfortran's."""
_HELP = """usage: {own} [flags] FILE...

Loopwright with the command line of gfortran, gcc or g++, for Make, CMake and fpm: make {variable}={own}

It also takes the flags that `loopwright build --help` lists under "optimising", and --route. The defaults are -O3 and
-march=native. What it does not compile, and queries such as --version, go to $LOOPWRIGHT_{variable} or GCC."""


def fortran() -> NoReturn:
    exit_after(partial(stand_in_for, "FC"))


def c() -> NoReturn:
    exit_after(partial(stand_in_for, "CC"))


def cplusplus() -> NoReturn:
    exit_after(partial(stand_in_for, "CXX"))


def stand_in_for(compiler: str) -> int:
    if sys.argv[1:] == ["--help"]:
        print(_HELP.format(own=Path(sys.argv[0]).name, variable=compiler))
        return 0
    _name_real_compilers()
    options = list(_options(_expanded(sys.argv[1:]), compiler))
    has_inputs = any(not each[0].startswith("-") for each in options)
    if not has_inputs or any(_NOT_COMPILING.fullmatch(each[0]) for each in options):
        hand_to_host(compiler, [word for each in options if not _is_only_ours(each[0]) for word in each])
    carry_out(_invocation(options, compiler))
    return 0


def _name_real_compilers() -> None:
    """`$CC` and its like now name these commands, which must not call themselves."""
    for variable in ("CC", "CXX", "FC"):
        if real := os.environ.get(f"LOOPWRIGHT_{variable}"):
            os.environ[variable] = real
        if re.search(r"loopwright-(fc|gfortran|cc|c\+\+)", os.environ.get(variable, "")):
            del os.environ[variable]


def _expanded(arguments: Sequence[str]) -> Iterator[str]:
    for argument in arguments:
        if argument.startswith("@"):
            try:
                yield from shlex.split(os.fsdecode(read_bytes(Path(argument[1:]))))
            except ValueError as error:
                raise Refusal("bad-option", None, f"cannot read the flags in {argument[1:]}: {error}") from None
        else:
            yield argument


def _options(arguments: Iterator[str], compiler: str) -> Iterator[list[str]]:
    """Each option with its value, in one spelling."""
    spellings = _RESPELLED_IN_FORTRAN if compiler == "FC" else {}
    for argument in arguments:
        # fpm says this to a compiler whose name it does not know.
        argument = "-J" if argument == "-module" else argument
        words = [argument]
        if argument in (*_JOINED, *_OWN_WITH_A_VALUE, *_HOST_WITH_A_VALUE, *_LINK_WITH_A_VALUE):
            if not (value := next(arguments, "")):
                raise Refusal("bad-option", None, f"{argument} needs a value")
            if compiler == "FC" and argument == "-isystem":
                argument = "-I"
            is_one_word = argument in (*_JOINED, *_OWN_WITH_A_VALUE)
            words = [argument + "=" * argument.startswith("--") + value] if is_one_word else [argument, value]
        words[0] = next((new for old, new in spellings.items() if re.fullmatch(old, words[0])), words[0])
        if not (compiler == "FC" and words[0].startswith("-x") and _IDLE_IN_FORTRAN.fullmatch(words[0])):
            yield words


def _is_only_ours(flag: str) -> bool:
    return flag.startswith(("--", "-ffp-model=")) and _OWN.fullmatch(flag) is not None


def _invocation(options: Sequence[list[str]], compiler: str) -> Invocation:
    call = Invocation(compiler)
    own, host, rules = list[str](), list[str](), Rules()
    for given in options:
        words = [flag := respelled(given[0]), *given[1:]]
        if not flag.startswith("-"):
            call.link_line.append(Path(flag))
        elif flag == "-c":
            call.links = False
        elif flag.startswith("-o"):
            call.output = Path(flag[2:])
        elif flag in ("-MD", "-MMD"):
            call.rules = rules
        elif flag == "-MP":
            rules.has_empty_rules = True
        elif flag.startswith("-MF"):
            rules.file = Path(flag[3:])
        elif flag.startswith(("-MT", "-MQ")):
            rules.targets.append(flag[3:] if flag.startswith("-MT") else Path(flag[3:]))
        elif flag in _LINK_WITH_A_VALUE or _ONLY_FOR_LINKING.fullmatch(flag):
            call.link_line += words
        else:
            if _OWN.fullmatch(flag):
                own += words
            elif not (compiler == "FC" and _IDLE_IN_FORTRAN.fullmatch(flag)):
                host += words
                own += ["-fcheck=bounds"] * bool(re.fullmatch(r"-fcheck=(.*,)?(all|bounds)(,.*)?", flag))
            if not (len(words) > 1 or _is_only_ours(flag) or _NOT_FOR_LINKING.fullmatch(flag)):
                call.link_line += words
    is_shared = "-shared" in call.link_line
    call.request_for = partial(_request, compiler, [*own, *["-fPIC"] * is_shared], host)
    return call


def _request(compiler: str, own: list[str], host: list[str], source: Path) -> Request:
    request = parse(["build", "-c", *own, str(source.absolute())]).request
    is_native_fortran = language_of(source) == "fortran" and request.route != "source"
    language = ["-x", "c++"] if compiler == "CXX" and source.suffix == ".c" else []
    defines = (*(_AS_GFORTRAN if is_native_fortran else ()), *request.reading.defines)
    reading = replace(request.reading, defines=defines, host_flags=(*language, *host))
    return replace(request, inputs=(source,), reading=reading)
