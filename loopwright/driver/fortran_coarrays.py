"""Translates the coarrays of a program's files, after their directives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain

from loopwright.driver.fortran_files import Parts, ProgramFile, Summaries
from loopwright.frontends.fortran.serial import starters
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.source import SourceFile

OUR_COARRAYS = "-fcoarray=lib"
"""Says that a file belongs to a parallel program. Any other value leaves coarrays to the system's compiler."""
_PART = "coarrays"
"""A summary has it if its module belongs to a parallel program. It names the starters of all that the module uses."""
_MAY_BE_PARALLEL = re.compile(
    rb"[\w)][\s&]*\[|codimension|sync|critical|_image|image_|fail|team|lock_type|event_type|atomic_|\bco_",
    re.IGNORECASE,
)
"""Spares most serial files a second parse."""


class Coarrays:
    def __init__(self, files: Sequence[ProgramFile], summaries: Summaries) -> None:
        self.summaries, flags = summaries, summaries.given.host_flags
        self.is_wanted = not any(each.startswith("-fcoarray=") and each != OUR_COARRAYS for each in flags)
        found = {file: self._starters_of(file) for file in files}
        self.starters = {file: names for file, names in found.items() if names is not None}
        """Of the files that have parallel syntax."""
        self.is_one_program = sum(file.has_main for file in files) <= 1
        self.is_parallel = OUR_COARRAYS in flags or (self.is_one_program and bool(self.starters))

    def _starters_of(self, file: ProgramFile) -> list[str] | None:
        if not self.is_wanted or not _MAY_BE_PARALLEL.search(file.source.content):
            return None
        request = self.summaries.request
        parsed = parse_file(file.source, request.settings, request.reading, trusts_macros=True)
        return starters.starters_in(parsed) if starters.is_parallel(parsed) else None

    def translated(self, file: ProgramFile, text: bytes, parts: Parts) -> bytes:
        """`text` is the file as its directives have left it. Adds to the parts of its summaries."""
        summaries = self.summaries
        inherited = summaries.parts_for(file, _PART)
        if not self.is_wanted or not (self.is_parallel or inherited or file in self.starters):
            return text
        from loopwright.frontends.fortran.serial import units
        from loopwright.frontends.fortran.serial.survey import Survey
        from loopwright.targets.fortran.revisions import revised
        from loopwright.targets.fortran.source_text import SourceText

        needed = [*(name for each in inherited for name in each.decode().split()), *self.starters.get(file, ())]
        for own in parts.values():
            own[_PART] = " ".join(dict.fromkeys(needed)).encode()
        settings, reading = summaries.request.settings, summaries.request.reading
        survey = Survey(file.source, settings, reading)
        if text != file.source.content:
            survey = Survey(SourceFile(file.source.path, text), settings, reading, file.source)
        source = SourceText(spans.source_op(survey.parsed))

        def starters_for(unit: nodes.Unit) -> list[str]:
            knows_all = self.is_one_program and isinstance(unit, nodes.Program)
            return list(dict.fromkeys(chain(needed, *(self.starters.values() if knows_all else ()))))

        return revised(source, units.revisions(survey, source.flat, starters_for))
