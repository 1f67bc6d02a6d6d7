"""`xopt --verify-diagnostics`: comments that say which diagnostics a file must cause.

x = y + 1   ! expected-error {{no implicit type}}
// expected-note@+1 {{written here}}
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from loopwright.driver.remarks import Remark
from loopwright.support.diagnostics import Refusal, render
from loopwright.support.source import SourceFile

_EXPECTATION = re.compile(rb"expected-(error|warning|note|decision)(?:@([-+]\d+))? *\{\{(.*?)\}\}")


def remarks_in(refusal: Refusal) -> list[Remark]:
    error = Remark("error", refusal.position, f"{refusal.text} [{refusal.code}]")
    return [error, *(Remark("note", note.position or refusal.position, note.text) for note in refusal.notes)]


def mismatches(file: SourceFile, remarks: Iterable[Remark]) -> list[str]:
    """Each expectation must be met, and each error and warning expected."""
    left = list(remarks)
    problems = []
    for match in _EXPECTATION.finditer(file.content):
        position = file.position(match.start())
        severity, line, text = match[1].decode(), position.line + int(match[2] or 0), match[3].decode(errors="replace")
        met = [
            each
            for each in left
            if each.severity == severity and text in each.text and (each.position is None or each.position.line == line)
        ]
        if met:
            left.remove(met[0])
        else:
            problems.append(render(position, "error", f"the expected {severity} did not appear"))
    return problems + [f"unexpected: {each}" for each in left if each.severity in ("error", "warning")]
