"""The model file, which names the dimensions and layouts that all of a model's column routines share."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loopwright.dialects.claw import OWN, Dimension
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.source import SourceFile

_BOUND = re.compile(r"[a-z]\w*|-?\d{1,9}", re.ASCII)


@dataclass(frozen=True)
class Model:
    dimensions: dict[str, Dimension]
    layouts: dict[str, list[str]]


class _Fault(Exception):
    pass


def read_model(path: Path) -> Model:
    try:
        document = tomllib.loads(SourceFile.read(path).content.decode("utf-8-sig", errors="replace"))
        dimensions = {each.name: each for each in map(_dimension, _tables(document, "dimensions"))}
        layouts = {_word(each, "id"): _layout(each, dimensions) for each in _tables(document, "layouts")}
        if "default" not in layouts:
            raise _Fault("there is no layout with the id `default`")
    except (tomllib.TOMLDecodeError, _Fault, RecursionError) as error:
        at = re.search(r"line (\d+), column (\d+)", str(error))
        position = Position(str(path), *((int(at[1]), int(at[2])) if at else (1, 1)))
        raise Refusal("bad-model", position, f"bad model file: {error}") from None
    return Model(dimensions, layouts)


def _tables(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = document.get(key)
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise _Fault(f"expected tables [[{key}]]")
    return tables


def _word(table: object, key: str, default: str | None = None) -> str:
    value = table.get(key, default) if isinstance(table, dict) else default
    if not isinstance(value, str | int) or not _BOUND.fullmatch(str(value).lower()):
        raise _Fault(f"`{key}` must be a name or an integer")
    return str(value).lower()


def _dimension(table: dict[str, Any]) -> Dimension:
    size, iteration = table.get("size"), table.get("iteration")
    lower, upper = _word(size, "lower", "1"), _word(size, "upper")
    first, last = _word(iteration, "lower", lower), _word(iteration, "upper", upper)
    if _word(iteration, "step", "1") != "1":
        raise _Fault("`step` must be 1")
    return Dimension(_word(table, "id"), lower, upper, first, last)


def _layout(table: dict[str, Any], dimensions: dict[str, Dimension]) -> list[str]:
    position = table.get("position")
    if not isinstance(position, list):
        raise _Fault("a layout needs a `position` list")
    layout = [str(each).lower() for each in position]
    for each in layout:
        if each != OWN and each not in dimensions:
            raise _Fault(f"a layout names `{each}`, which is not a dimension")
    return layout
