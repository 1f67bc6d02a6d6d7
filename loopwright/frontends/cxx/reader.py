"""Parses a file once, and lifts the nests of each of its functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.callers.constants import Constants
from loopwright.frontends.cxx.callers.mentions import Mentions
from loopwright.frontends.cxx.callers.provenance import Provenance
from loopwright.frontends.cxx.files import flags
from loopwright.frontends.cxx.files.text import Text
from loopwright.frontends.cxx.functions import Function, definitions_in, functions_in
from loopwright.frontends.cxx.lifter import Lifted
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.nests import Nest
from loopwright.frontends.cxx.pragmas import Pragma, Role, pragmas_in
from loopwright.frontends.cxx.selection import Selection
from loopwright.frontends.cxx.syntax.tree import Kind, Node, TooManyNodes
from loopwright.frontends.cxx.syntax.unit import Error, Hidden, Unit
from loopwright.frontends.cxx.timing import timed_spans
from loopwright.support.cache import digest
from loopwright.support.diagnostics import Note, Refusal
from loopwright.support.identity import knows_identity
from loopwright.support.limits import DEEPEST_EXPRESSION
from loopwright.support.settings import Reading, Settings

_USING_FENV = (b"fetestexcept", b"feenableexcept", b"fegetexceptflag", b"fesetround", b"FENV_ACCESS")
"""Idle lanes raise floating-point exceptions that the source does not, and other threads keep their own
flags and rounding."""


class Reader:
    def __init__(
        self,
        builder: prog.Builder,
        text: Text,
        pragmas: Sequence[Pragma],
        settings: Settings,
        reading: Reading,
        needs_trial: bool,
    ) -> None:
        self.builder, self.file, self.settings, self.reading = builder, text.file, settings, reading
        # clang would wrap a loop with a hint in another node, and refuse some of gcc's.
        hidden = [Hidden(p.span, [each.text for each in p.expressions]) for p in pragmas if p.role is not Role.PARALLEL]
        arguments = flags.parser_flags(text, settings, reading)
        self.unit = Unit(
            text, hidden, arguments, flags.is_cplusplus(text, reading), knows_identity(reading.defines), needs_trial
        )
        self.pragmas = [each for each in pragmas if not self.unit.is_skipped(each.span.start)]
        self.directives = [each for each in self.pragmas if each.role is Role.DIRECTIVE]
        self.rules = Rules(
            keeps_text=settings.output == "source",
            signed_wraps=flags.is_on(reading, "wrapv", False) or not flags.is_on(reading, "strict-overflow", True),
            strict_aliasing=flags.is_on(reading, "strict-aliasing", True) and not self.unit.mentions(b"may_alias"),
            has_limited_range=settings.fp_model == "fast"
            or any(flags.is_on(reading, name, False) for name in ("cx-limited-range", "cx-fortran-rules")),
            follows_parallel=settings.output == "source" or flags.enables_parallel(settings, reading),
            may_reassociate=settings.fp_model == "fast",
            may_round_otherwise=settings.fp_model != "strict",
            keeps_arrays=(settings.target, settings.output) == ("gpu", "native"),
            may_guess=settings.output != "source",
            directives=[each.span.start for each in self.directives],
            is_trusted=settings.assume_safety,
            may_compile=flags.unfollowed_flag(reading) is None and not any(map(self.unit.mentions, _USING_FENV)),
        )
        self.definitions = definitions_in(self.unit)
        if not self.rules.keeps_text:
            mentions = Mentions(self.unit, self.definitions, settings.whole_program)
            self.rules = replace(self.rules, likely_value=Constants(mentions).value_of, provenance=Provenance(mentions))
        self._prefix = (
            f"loopwright_nest_{digest(str(Path(self.file.path).absolute()), self.file.content, *arguments)[:12]}"
        )
        self._consumed = {each.span for each in self.directives}
        self._count, self._writes_back = 0, False
        self._tables: set[str] = set()
        self._spans: dict[Node, set[prog.Span]] = {}

    def read(self) -> None:
        for pragma in self.directives:
            if pragma.problem is not None:
                raise pragma.problem
        try:
            self._read_functions()
        except TooManyNodes as excess:
            text = "macros or templates make too much code of this"
            if self.directives:
                raise Refusal("limit", self.file.position(excess.offset), text) from None
            self._decide(excess.offset, f"the rest of the file is left to the system's compiler: {text}")
        if self._writes_back:
            self._at(0).add(cxx.RewrittenOp())
        for span in sorted(self._consumed):
            self._at(span.start).add(cxx.ConsumedOp(span))
        self._warn_of_headers()

    def _read_functions(self) -> None:
        functions, unused = functions_in(self.definitions, self.pragmas, self.rules)
        self._check_homes([*(each.written for each in functions), *unused], unused)
        # An error outside any function may have changed what every one of them means.
        bodies = [range(*each.extent) for each in self.definitions if self.unit.errors and each.body and each.extent]
        is_sound = all(not each.is_fatal and any(each.offset in body for body in bodies) for each in self.unit.errors)
        for function in functions:
            self._read_function(function, is_sound)

    def _at(self, offset: int) -> prog.Builder:
        self.builder.location = prog.location_at(self.file, offset)
        return self.builder

    def _check_homes(self, functions: Sequence[Node], unused: Sequence[Node]) -> None:
        for pragma in self.directives:
            start = pragma.span.start
            home = next(
                (each for each in functions if each.extent and each.extent.start < start < each.extent.end), None
            )
            if home is None:
                self._refuse_for_errors(pragma, self.unit.errors)
                raise Refusal("no-loop", self.file.position(start), "this directive is in no function")
            if home in unused:
                text = (
                    "nothing in this file instantiates the template, so the directive cannot be checked; it is dropped"
                )
                self._at(start).add(prog.RemarkOp("warning", text))

    def _refuse_for_errors(self, pragma: Pragma, errors: Sequence[Error]) -> None:
        if not errors:
            return
        error = errors[0]
        position = None if error.offset is None else self.file.position(error.offset)
        culprit = next((each for each in self.directives if each.span.start == error.offset), None)
        if culprit is not None:
            raise Refusal("bad-directive", position, error.text)
        help = (
            "give the build's -I and -D flags, or -p with the folder of compile_commands.json"
            if error.is_fatal
            else None
        )
        text = "cannot transform a nest in a function that does not compile"
        raise Refusal(
            "does-not-compile", self.file.position(pragma.span.start), text, [Note(position, error.text)], help
        )

    def _read_function(self, function: Function, is_sound: bool) -> None:
        extent = function.written.extent
        assert extent is not None
        errors = [
            each for each in self.unit.errors if each.offset is not None and extent.start <= each.offset <= extent.end
        ]
        if not is_sound:
            errors = [each for each in self.unit.errors if each.is_fatal] or errors or self.unit.errors
        for pragma in (each for each in function.pragmas if each.role is Role.DIRECTIVE):
            self._refuse_for_errors(pragma, errors)
        if errors:
            if self.settings.auto:
                self._decide(extent.start, f"left to the system's compiler: clang reports: {errors[0].text}")
            return
        if any(node.depth > DEEPEST_EXPRESSION for node in function.node.walk()):
            text = f"this function nests more than {DEEPEST_EXPRESSION} deep"
            if any(each.role is Role.DIRECTIVE for each in function.pragmas):
                raise Refusal("limit", self.file.position(extent.start), text)
            self._decide(extent.start, f"left to the system's compiler: {text}")
            return
        selection = Selection(function, self.rules)
        selection.lift_directed()
        if self.settings.auto:
            selection.lift_automatic()
        for lifted in sorted(selection.lifted, key=lambda each: each.lifter.nest.span):
            if self._fits(lifted.lifter.nest):
                self._add(lifted)
        for offset, text in selection.decisions:
            self._decide(offset, text)
        if self.settings.profile:
            for span in timed_spans(function, [each.lifter.nest.span for each in selection.lifted]):
                self._at(span.start).add(cxx.TimedOp(span))

    def _fits(self, nest: Nest) -> bool:
        """The instantiations of a template must agree on the text that each nest stands for."""
        span = nest.span
        others = self._spans.setdefault(nest.function.written, set())
        if any(each != span and each.start < span.end and span.start < each.end for each in others):
            if nest.is_automatic:
                return False
            raise nest.refusal(nest.directives[0], "cannot-lift", "the nest differs between instantiations")
        others.add(span)
        return True

    def _decide(self, offset: int, text: str) -> None:
        self._at(offset).add(prog.RemarkOp("decision", text))

    def _add(self, lifted: Lifted) -> None:
        procedure, nest = lifted.procedure, lifted.lifter.nest
        lifted.completion.finish()
        self._count += 1
        self._writes_back |= lifted.lifter.rules.keeps_text
        procedure.add_flags(*[cxx.DIRECTED] * (not nest.is_automatic))
        procedure.set(symbol=f"{self._prefix}_{self._count}")
        prog.set_span(procedure, nest.span)
        if nest.function.node is not nest.function.written:
            cxx.set_text(procedure, instance=" && ".join(nest.function.instance[0]) or "true")
        holder, above = nest.statements[0].parent, nest.function.pragmas_before(nest.statements[0])
        if (
            holder is not None
            and holder.kind == Kind.COMPOUND
            and all(each.role is not Role.PARALLEL for each in above)
        ):
            procedure.add_flags(cxx.IN_BLOCK)
        leading = [each for each in nest.function.pragmas_before(nest.statements[0]) if each.role is Role.HINT]
        if lifted.lifter.rules.keeps_text and nest.worksharing:
            leading += nest.worksharing
            prog.set_span(procedure, *(each.span for each in nest.worksharing), key="worksharing")
        if leading:
            prog.set_span(procedure, *sorted(each.span for each in leading), key="leading")
        for symbol, content in lifted.lifter.tables.contents.items():
            if symbol not in self._tables:
                self._tables.add(symbol)
                self._at(nest.span.start).add(prog.GlobalOp(symbol, len(content), content, ["constant", "private"]))
        self.builder.move(procedure)
        if nest.is_automatic and self.rules.keeps_text:
            prog.seal(procedure, nest.span)

    def _warn_of_headers(self) -> None:
        for header in (each for each in self.unit.headers if b"ragma" in each.content):
            if found := [each for each in pragmas_in(Text(header)) if each.role is Role.DIRECTIVE]:
                self.builder.location = prog.location_at(header, found[0].span.start)
                text = "directives in an included file are not followed; translate that file itself"
                self.builder.add(prog.RemarkOp("warning", text))
