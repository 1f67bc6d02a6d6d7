"""Connects a unit to a file."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import U8, buffer, c_string
from loopwright.runtime import libc
from loopwright.runtime.io.statement import Statement
from loopwright.runtime.io.units import Unit

PERMISSIONS = 0o666


def look_up(path: str, facts: libc.Statx) -> bool:
    return libc.statx(libc.AT_FDCWD, path, 0, libc.STATX_BASIC_STATS, facts) == 0


def connect(statement: Statement, unit: Unit, status: int, action: int) -> None:
    """To the statement's file, or else to `fort.N`. An absent action is the widest that the file allows."""
    made_name = buffer(U8, libc.PATH_MAX)
    path = c_string(statement.file_name.start if statement.has(Specifier.FILE) else made_name)
    if status == Word.SCRATCH:
        folder = libc.getenv("TMPDIR")
        libc.snprintf(made_name, libc.PATH_MAX, "%s/loopwright.XXXXXX", c_string(folder) if folder else "/tmp")
        descriptor, action = libc.mkostemp(made_name, libc.O_CLOEXEC), action or Word.READWRITE
        if descriptor >= 0:
            libc.unlink(path)
    else:
        libc.snprintf(made_name, libc.PATH_MAX, "fort.%ld", unit.number)
        if look_up(path, facts := libc.Statx()) and facts.mode & libc.S_IFMT == libc.S_IFDIR:
            _cannot_open(statement, path, libc.EISDIR)
            return
        descriptor, action = _open(path, status, action)
    if descriptor < 0:
        _cannot_open(statement, path, libc.errno())
        return
    unit.attach(descriptor, path.encode())
    unit.settings[Specifier.STATUS], unit.settings[Specifier.ACTION] = status, action


def _cannot_open(statement: Statement, path: str, error: int) -> None:
    statement.fail(error, "Cannot open file '$': %", 0, path.encode(), libc.strerror(error).encode())


def _open(path: str, status: int, action: int) -> tuple[int, int]:
    flags = libc.O_CLOEXEC
    if status == Word.NEW:
        flags |= libc.O_CREAT | libc.O_EXCL
    elif status == Word.REPLACE:
        flags |= libc.O_CREAT | libc.O_TRUNC
    elif status == Word.UNKNOWN and action != Word.READ:
        flags |= libc.O_CREAT
    mode = libc.O_RDONLY if action == Word.READ else libc.O_WRONLY if action == Word.WRITE else libc.O_RDWR
    descriptor = libc.open(path, flags | mode, PERMISSIONS)
    if descriptor >= 0 or action or libc.errno() not in (libc.EACCES, libc.EPERM, libc.EROFS):
        return descriptor, action or Word.READWRITE
    if status != Word.NEW and status != Word.REPLACE and (descriptor := libc.open(path, libc.O_CLOEXEC)) >= 0:
        return descriptor, Word.READ
    return libc.open(path, flags | libc.O_WRONLY, PERMISSIONS), Word.WRITE
