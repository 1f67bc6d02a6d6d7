"""Outputs that appear whole or not at all, and never in the place of an input."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from loopwright.support.diagnostics import Refusal

_OPEN_FILES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch path to write, which becomes `path` if the block ends well."""
    is_stream = _is_stream(path)
    final = path if is_stream else Path(os.path.realpath(path))
    folder = _scratch_folder() if is_stream else final.parent
    scratch = folder / f".{os.urandom(8).hex()}{path.suffix}"
    try:
        if final.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        yield scratch
        if is_stream:
            with final.open("ab") as sink:
                sink.write(scratch.read_bytes())
        else:
            scratch.replace(final)
    except OSError as error:
        raise Refusal("cannot-write", None, f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _scratch_folder() -> Path:
    from tempfile import gettempdir  # A cached run need not wait for this import.

    return Path(gettempdir())


def _is_stream(path: Path) -> bool:
    """Renaming over /dev/null, a pipe, or the file behind standard output would destroy it."""
    return str(path).startswith(_OPEN_FILES) or (path.exists() and not path.is_file() and not path.is_dir())


def write_whole(path: Path, content: bytes, make_folder: bool = False) -> None:
    write_all({path: content}, make_folder)


def write_all(files: Mapping[Path, bytes], make_folder: bool = False) -> None:
    with writing(files, make_folder):
        pass


@contextmanager
def writing(files: Mapping[Path, bytes], make_folder: bool = False) -> Iterator[None]:
    """None appears unless all can be written and the block ends well. One that is replaced keeps its permissions."""
    with ExitStack() as stack:
        for path, content in files.items():
            scratch = stack.enter_context(replacing(path))
            if make_folder:
                scratch.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(content)
            if path.is_file():
                with suppress(OSError):  # Some file systems have none.
                    scratch.chmod(path.stat().st_mode & 0o777)
        yield


def protect_inputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """The inputs are looked at only if some output exists already."""
    names: dict[str, Path] = {}
    for output in (each for each in outputs if not _is_stream(each)):
        if (name := os.path.realpath(output)) in names:
            raise Refusal("output-is-input", None, f"the output {output} would overwrite another output")
        names[name] = output
    existing = {identity: each for each in names.values() if (identity := _identity(each))}
    for path in inputs if existing else ():
        if (identity := _identity(path)) in existing:
            raise Refusal("output-is-input", None, f"the output {existing[identity]} would overwrite the input {path}")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same under every link, and under every spelling where case does not count."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
