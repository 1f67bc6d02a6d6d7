"""The reference of our dialects and passes, written from their definitions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module

from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from loopwright import dialects, lowering
from loopwright.driver import registry
from loopwright.driver.pipelines import PIPELINES

_PREFACE = """# Dialects and passes

`xopt --reference` writes this page from the definitions. [The IR](ir.md) has the rules that hold between ops. In a list
of parts, `?` marks an optional one and `*` any number."""


def reference() -> str:
    return "\n\n".join([_PREFACE, *_dialects(), *_passes(), *_pipelines()]) + "\n"


def _prose(documented: object) -> str:
    """A docstring as Markdown. Lines that are indented, or show a rewrite with an arrow, are code."""
    paragraphs = inspect.cleandoc(vars(documented).get("__doc__") or "").split("\n\n")
    is_code = re.compile(r"\A[ %]|  ->  ").search
    return "\n\n".join(f"```text\n{each}\n```" if is_code(each) else each for each in paragraphs)


def _dialects() -> Iterator[str]:
    for name, load in sorted(registry.own_dialects().items()):
        dialect = load()
        yield from (f"## Dialect `{name}`", _prose(import_module(f"{dialects.__name__}.{name}")))
        defined: list[type[Operation | Attribute]] = [*dialect.operations, *dialect.attributes]
        for each in sorted(defined, key=lambda each: (issubclass(each, Attribute), each.name)):
            sigil = "" if issubclass(each, Operation) else "!" if "Type" in each.__name__ else "#"
            yield from filter(None, [f"### `{sigil}{each.name}`", _prose(each), _parts(each)])


def _parts(kind: type) -> str:
    if not issubclass(kind, IRDLOperation):
        return ""
    definition = kind.get_irdl_definition()
    groups: dict[str, Sequence[tuple[str, object]]] = {
        "Operands": definition.operands,
        "Results": definition.results,
        "Properties": list(definition.properties.items()),
        "Regions": definition.regions,
    }
    lines = (
        f"- {title}: {', '.join(f'`{name}{_how_many(part)}`' for name, part in parts)}"
        for title, parts in groups.items()
        if parts
    )
    return "\n".join(lines)


def _how_many(part: object) -> str:
    return "?" if isinstance(part, OptionalDef) else "*" if isinstance(part, VariadicDef) else ""


def _passes() -> Iterator[str]:
    for stage in registry.stages():
        yield from (f"## Stage `{stage}`", _prose(import_module(f"{lowering.__name__}.{stage}")))
        for name, load in registry.stage_passes(stage).items():
            options = [f"`{each.name}`" for each in fields(kind)] if is_dataclass(kind := load()) else []
            yield from (f"### `{name}`", _prose(kind), *[f"- Options: {', '.join(options)}"] * bool(options))


def _pipelines() -> Iterator[str]:
    rows = (f"| `{name}` | {', '.join(f'`{each}`' for each in stages)} |" for name, stages in PIPELINES.items())
    yield from ("## Pipelines", "\n".join(["| Pipeline | Stages |", "|---|---|", *rows]))
