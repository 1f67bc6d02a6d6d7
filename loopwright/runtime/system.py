"""The intrinsics for the command line, the environment and the file system. `lowering/io/system.py` lists them."""

from __future__ import annotations

from loopwright.frontends.python.native import U8, Pointer, buffer, c_string, start_of
from loopwright.runtime import control, libc, scalars

TRUNCATED, NO_SUCH_VARIABLE, NO_SUCH_ARGUMENT = -1, 1, 42
CANNOT_START, NOT_FOUND = 1, 3
SHELL_REFUSALS = (126, 127)


def _terminated(text: bytes) -> Pointer[U8]:
    """A copy for C, which the caller frees."""
    return libc.strndup(start_of(text), len(text))


def _answer(text: bytes, value: bytes, length: bytes, status: bytes) -> None:
    scalars.set_text(value, text)
    scalars.set_integer(length, len(text))
    scalars.set_integer(status, TRUNCATED if start_of(value) and len(value) < len(text) else 0)


def command_argument_count_intrinsic() -> int:
    return max(control.argument_count - 1, 0)


def iargc_intrinsic() -> int:
    return command_argument_count_intrinsic()


def _argument(number: int) -> bytes:
    return control.arguments[number].encode() if 0 <= number < control.argument_count else b""


def get_command_argument_intrinsic(which: bytes, value: bytes, length: bytes, status: bytes, message: bytes) -> None:
    number = scalars.integer_in(which)
    _answer(_argument(number), value, length, status)
    if not 0 <= number < control.argument_count:
        scalars.set_integer(status, NO_SUCH_ARGUMENT)
        scalars.set_text(message, b"There is no such argument")


def getarg_intrinsic(which: bytes, value: bytes) -> None:
    scalars.set_text(value, _argument(scalars.integer_in(which)))


def get_command_intrinsic(command: bytes, length: bytes, status: bytes) -> None:
    scalars.set_text(command, b"")
    total = 0
    for number in range(control.argument_count):
        total += number > 0
        if start_of(command) and total < len(command):
            scalars.set_text(command[total:], _argument(number))
        total += len(_argument(number))
    scalars.set_integer(length, total)
    scalars.set_integer(status, TRUNCATED if start_of(command) and len(command) < total else 0)


def _variable(name: bytes) -> Pointer[U8]:
    copy = _terminated(name)
    found = libc.getenv(c_string(copy))
    libc.free(copy)
    return found


def get_environment_variable_intrinsic(name: bytes, value: bytes, length: bytes, status: bytes, trims: bytes) -> None:
    found = _variable(scalars.trimmed(name) if scalars.integer_or(trims, True) else name)
    _answer(c_string(found).encode() if found else b"", value, length, status)
    if not found:
        scalars.set_integer(status, NO_SUCH_VARIABLE)


def getenv_intrinsic(name: bytes, value: bytes) -> None:
    found = _variable(scalars.trimmed(name))
    scalars.set_text(value, c_string(found).encode() if found else b"")


def _run(template: str, command: bytes) -> int:
    """Gives the shell's wait status."""
    control.flush_output()
    size = len(command) + len(template.encode())
    if not (line := libc.malloc(size)):
        return -1
    libc.snprintf(line, size, template, len(command), start_of(command))
    outcome = libc.system(c_string(line))
    libc.free(line)
    return outcome


def execute_command_line_intrinsic(
    command: bytes, wait: bytes, exit_status: bytes, status: bytes, message: bytes, where: bytes
) -> None:
    waits = scalars.integer_or(wait, True)
    outcome = _run("%.*s" if waits else "(%.*s\n) &", command)
    code = outcome if outcome & 127 else outcome >> 8 & 255
    if waits and outcome != -1:
        scalars.set_integer(exit_status, code)
    failure = CANNOT_START if outcome == -1 else NOT_FOUND if code in SHELL_REFUSALS else 0
    scalars.set_integer(status, failure)
    if failure:
        text = b"Invalid command line" if failure == NOT_FOUND else b"The command could not be started"
        scalars.set_text(message, text)
        if not start_of(status):
            control.error(where, text)


def system_intrinsic(command: bytes, status: bytes) -> int:
    outcome = _run("%.*s", command)
    scalars.set_integer(status, outcome)
    return outcome


def exit_intrinsic(status: bytes) -> None:
    control.end(False, scalars.integer_or(status, 0), "", b"")


def abort_intrinsic() -> None:
    control.flush_output()
    libc.abort()


def getpid_intrinsic() -> int:
    return libc.getpid()


def _outcome(has_failed: bool, status: bytes) -> int:
    error = libc.errno() if has_failed else 0
    scalars.set_integer(status, error)
    return error


def getcwd_intrinsic(folder: bytes, status: bytes) -> int:
    text = buffer(U8, libc.PATH_MAX)
    error = _outcome(not libc.getcwd(text, min(len(folder) + 1, libc.PATH_MAX)), status)
    scalars.set_text(folder, b"" if error else c_string(text).encode())
    return error


def hostnm_intrinsic(name: bytes, status: bytes) -> int:
    text = buffer(U8, libc.PATH_MAX)
    error = _outcome(libc.gethostname(text, libc.PATH_MAX) != 0, status)
    scalars.set_text(name, b"" if error else c_string(text).encode())
    return error


def chdir_intrinsic(name: bytes, status: bytes) -> int:
    path = _terminated(scalars.trimmed(name))
    error = _outcome(libc.chdir(c_string(path)) != 0, status)
    libc.free(path)
    return error


def access_intrinsic(name: bytes, letters: bytes) -> int:
    mode = 0
    for letter in letters:
        mode |= libc.R_OK if letter in b"rR" else libc.W_OK if letter in b"wW" else libc.X_OK if letter in b"xX" else 0
    path = _terminated(scalars.trimmed(name))
    error = libc.errno() if libc.access(c_string(path), mode) else 0
    libc.free(path)
    return error


def unlink_intrinsic(name: bytes, status: bytes) -> int:
    path = _terminated(scalars.trimmed(name))
    error = _outcome(libc.unlink(c_string(path)) != 0, status)
    libc.free(path)
    return error


def rename_intrinsic(old_name: bytes, new_name: bytes, status: bytes) -> int:
    old, new = _terminated(scalars.trimmed(old_name)), _terminated(scalars.trimmed(new_name))
    error = _outcome(libc.rename(c_string(old), c_string(new)) != 0, status)
    libc.free(old)
    libc.free(new)
    return error
