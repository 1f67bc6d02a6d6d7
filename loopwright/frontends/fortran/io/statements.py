"""Checks each input, output or `stop` statement, and builds its ops."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from loopwright.dialects import io, prog
from loopwright.frontends.fortran.io import formats, specifiers
from loopwright.frontends.fortran.io.items import Items
from loopwright.frontends.fortran.semantics import symbols
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Note, Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_STANDARD_INPUT, _STANDARD_OUTPUT = 5, 6
_TESTS = {"err": ("gt", 0), "end": ("eq", -1), "eor": ("eq", -2)}


def lift(lifter: Lifter, node: nodes.InputOutput | nodes.Stop) -> None:
    lifter.builder.location = lifter.location(node)
    if isinstance(node, nodes.Stop):
        _stop(lifter, node)
    else:
        _Statement(lifter, node).build()


def _stop(lifter: Lifter, node: nodes.Stop) -> None:
    if node.kind != "error stop":
        lifter.require_impure(node, f"'{node.kind}'")
    code = lifter.expression(node.code) if node.code else None
    if code:
        lifter.expect(code, Category.INTEGER, Category.CHARACTER, what="a stop code")
    if node.kind == "pause":
        _pause(lifter, node, code)
        return

    def build(*flags: str) -> None:
        with lifter.statement(node):
            value = lifter.value(code) if code else None
            lifter.builder.add(io.StopOp(value, flags if node.kind == "stop" else ("error", *flags)))

    if node.quiet:
        quiet = lifter.scalar(node.quiet, Category.LOGICAL, "'quiet'")
        with lifter.builder.if_(lambda: lifter.value(quiet)):
            build("quiet")
    build()


def _pause(lifter: Lifter, node: nodes.Stop, code: Expression | None) -> None:
    with lifter.statement(node):
        if code and code.type.category is Category.CHARACTER:
            text = lifter.operand(code)
        else:
            text = lifter.builder.literal(b"%d" % lifter.integer_constant(code, "the code") if code else b"")
        lifter.builder.add(prog.IntrinsicOp("pause", {"message": text}, None, ["impure"]))


def check_format(lifter: Lifter, text: bytes, node: nodes.Node) -> list[int]:
    """The fields of each edit descriptor in turn."""
    edits: Any = defaultdict(formats.Edit)
    parser = formats.Parser()
    parser.parse(text, edits)
    if not parser.problem:
        return [int(getattr(edits[index], field)) for index in edits for field in formats.Edit.__annotations__]
    problem = parser.problem.decode()
    written = lifter.text(node).encode()
    if (start := written.find(text)) >= 0:
        position, notes = lifter.parsed.position(node.start + start + min(parser.position, len(text))), []
    else:
        position, notes = lifter.position(node), [Note(None, f"at character {parser.position + 1} of the format")]
    raise Refusal("format", position, problem[0].lower() + problem[1:], notes)


class _Statement:
    def __init__(self, lifter: Lifter, node: nodes.InputOutput) -> None:
        self.lifter = lifter
        self.builder = lifter.builder
        self.node = node
        self.given = specifiers.collect(lifter, node)
        self.is_input = node.kind == "read"
        self.is_transfer = node.kind in ("read", "write", "print")
        self.unit = self._unit()
        self.group = self._group()
        self.handled = [name for name in specifiers.BRANCHES if name in self.given or "iostat" in self.given]
        is_formatted = "fmt" in self.given or "nml" in self.given
        self.items = Items(lifter, node, self.is_input, is_formatted, bool(self.handled))

    def _unit(self) -> Expression | None:
        lifter, given = self.lifter, self.given.get("unit")
        unit = None if given is None or isinstance(given.value, nodes.Star) else lifter.expression(given.value)
        if unit and self.is_transfer and unit.type.category is Category.CHARACTER:
            if not isinstance(unit, Designator) or unit.has("vector_subscript") or unit.has("assumed_size"):
                lifter.refuse(unit.node, "io-specifier", "an internal file must be a variable of known size")
            return unit if self.is_input else lifter.definable(unit)
        lifter.require_impure(self.node, f"'{self.node.kind}' on an external file")
        if given and not unit and not self.is_transfer:
            lifter.refuse(given, "io-specifier", f"the unit of '{self.node.kind}' cannot be '*'")
        return unit and lifter.expect(unit, Category.INTEGER, what="the unit")

    def _group(self) -> symbols.Namelist | None:
        if "nml" in self.given and "fmt" in self.given:
            self.lifter.refuse(self.given["nml"], "io-specifier", "'nml' cannot be used with a format")
        given = self.given.get("nml") or self.given.get("fmt")
        found = self.lifter.scope.lookup(given.value.name) if given and isinstance(given.value, nodes.Name) else None
        if not isinstance(found, symbols.Namelist):
            if "nml" in self.given:
                self.lifter.refuse(self.given["nml"].value, "io-specifier", "'nml' must name a namelist group")
            return None
        if self.node.items:
            self.lifter.refuse(self.node.items[0], "io-item", "a namelist transfer has no list of items")
        return found.settle()

    def _action(self) -> io.Action:
        if not self.is_transfer:
            return io.Action.MEASURE if "iolength" in self.given else io.Action(self.node.kind)
        style = "namelist" if self.group else "unformatted"
        if not self.group and "fmt" in self.given:
            style = "list" if isinstance(self.given["fmt"].value, nodes.Star) else "formatted"
        specifiers.check_transfer(self.lifter, self.given, style, self._is_internal)
        return io.Action(f"{style}_{'read' if self.is_input else 'write'}")

    @property
    def _is_internal(self) -> bool:
        return self.unit is not None and self.unit.type.category is Category.CHARACTER

    def build(self) -> None:
        lifter, builder, kind = self.lifter, self.builder, self.node.kind
        action = self._action()
        plain = [each for name, each in self.given.items() if name not in specifiers.STRUCTURAL]
        values = {each.name: specifiers.analyse(lifter, kind, each) for each in plain}
        branches = {name: self.given[name].value for name in specifiers.BRANCHES if name in self.given}
        status = builder.variable("io_status", i32) if branches else None
        with lifter.statement(self.node):
            with builder.statement():
                builder.add(io.BeginOp(self._unit_operand(), self.handled))
                for name, value in values.items():
                    if not specifiers.is_answer(kind, name):
                        builder.add(io.SpecifyOp(name, lifter.value(value)))
                if action.startswith("formatted"):
                    self._format(self.given["fmt"].value)
                self._members()
                builder.add(io.PerformOp(action, self.group.name if self.group else None))
            self.items.build(self.node.items)
            with lifter.statement(self.node):
                # Any other answer may still fail, so the status comes last.
                for name in sorted(values, key=lambda name: name in ("iostat", "iomsg")):
                    if specifiers.is_answer(kind, name):
                        builder.add(io.QueryOp(name, lifter.place(values[name])))
                outcome = builder.value(io.EndOp())
                if status:
                    builder.store(outcome, status)
        for name, label in branches.items():
            assert status is not None
            self._branch(status, name, label)

    def _unit_operand(self) -> SSAValue | None:
        if self.unit:
            return self.lifter.place(self.unit) if self._is_internal else self.lifter.index(self.unit)
        if "unit" not in self.given:
            return None
        return self.builder.constant(_STANDARD_INPUT if self.is_input else _STANDARD_OUTPUT)

    def _branch(self, status: SSAValue, condition: str, label: nodes.Expression) -> None:
        if not isinstance(label, nodes.IntegerLiteral):
            self.lifter.refuse(label, "io-specifier", f"'{condition}' must be a label")
        comparison, number = _TESTS[condition]
        with self.builder.if_(lambda: self.builder.apply(comparison, self.builder.load(status), number)):
            self.lifter.goto(label.value, label)

    def _format(self, node: nodes.Expression) -> None:
        lifter, builder = self.lifter, self.builder
        if isinstance(node, nodes.IntegerLiteral):
            labelled = lifter.labelled(node.value, node)
            if not isinstance(labelled, nodes.Format):
                lifter.refuse(node, "format", f"the statement with the label {node.value} is not a format")
            if lifter.choices.has_escapes and b"\\" in labelled.text:
                lifter.not_covered(labelled, "a backslash in a `format` statement under -fbackslash")
            builder.add(io.FormatOp(builder.literal(labelled.text), check_format(lifter, labelled.text, labelled)))
            return
        given = lifter.expression(node)
        if given.type.category is Category.INTEGER and isinstance(given, Designator):
            lifter.not_covered(node, "a format that is held in an integer")
        lifter.expect(given, Category.CHARACTER, rank=None, what="a format")
        if isinstance(given, Constant):
            text = b"".join(each for each in given.elements if isinstance(each, bytes))
            builder.add(io.FormatOp(builder.literal(text), check_format(lifter, text, node)))
        else:
            builder.add(io.FormatOp(lifter.operand(given)))

    def _members(self) -> None:
        for member in self.group.members if self.group else ():
            variable = self.items.member(self.lifter.variable(member, self.node))
            self.builder.add(io.MemberOp(member.name, self.lifter.place(variable)))
