"""For `--profile`: the file with marks around its loops, which tell `runtime/profile.py` where the program is."""

from __future__ import annotations

from loopwright.dialects import cxx, prog
from loopwright.support.sites import site_name
from loopwright.targets.cxx.edits import Edit
from loopwright.targets.cxx.nests import Rewriting

_HEADER = """long lw_profile_enter(const char *);
void lw_profile_leave(long *);
"""
_MARK = """#define LOOPWRIGHT_TIME(at, name) \\
  long loopwright_outer_##at __attribute__((__cleanup__(lw_profile_leave))) = lw_profile_enter(name);
"""


def with_timing(rewriting: Rewriting, header: str, edits: list[Edit]) -> tuple[str, list[Edit]]:
    file = rewriting.file
    marked = {prog.span_of(op) for op in rewriting.module.body.block.ops if isinstance(op, cxx.TimedOp)}
    found = sorted(filter(None, marked))
    ends = {span.end for span in found}
    # Where one loop starts at the very end of another, their insertions would mingle.
    spans = [span for span in found if span.start not in ends]
    openings = [
        Edit(prog.Span(start, start), f'{{ LOOPWRIGHT_TIME({start}, "{site_name(file.position(start))}") ')
        for start, _ in spans
    ]
    closings = [Edit(prog.Span(end, end), " }") for _, end in spans]
    declarations = f'extern "C" {{\n{_HEADER}}}\n' if rewriting.source.has(cxx.CPLUSPLUS) else _HEADER
    return header + declarations + _MARK, [*openings, *closings, *edits]
