"""Outputs that appear whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loopwright.support.diagnostics import Refusal


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch path to write, which becomes `path` if the block ends well."""
    is_stream = path.exists() and not path.is_file() and not path.is_dir()
    final = path if is_stream else path.resolve()
    folder = Path(os.environ.get("TMPDIR", "/tmp")) if is_stream else final.parent
    scratch = folder / f".{os.urandom(8).hex()}{path.suffix}"
    try:
        yield scratch
        if is_stream:  # Renaming over /dev/null or a pipe would destroy it.
            with scratch.open("rb") as source, final.open("wb") as sink:
                shutil.copyfileobj(source, sink)
        else:
            scratch.replace(final)
    except OSError as error:
        raise Refusal("cannot-write", None, f"cannot write {path}: {error.strerror}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_whole(path: Path, content: bytes, make_folder: bool = False) -> None:
    with replacing(path) as scratch:
        if make_folder:
            scratch.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(content)


def protect_inputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    taken = {path.resolve(): "an input" for path in inputs}
    for output in outputs:
        if (what := taken.get(output.resolve())) is not None:
            raise Refusal("output-is-input", None, f"the output {output} would overwrite {what}")
        taken[output.resolve()] = "another output"
