"""Gives lifted ops the spans that the Fortran target reads. Only for source output."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Operation

from loopwright.dialects import prog
from loopwright.frontends.fortran.syntax import nodes


def source_op(parsed: nodes.ParsedFile) -> prog.SourceOp:
    """The op for the file that was read, which also tells the target its form."""
    flags = ["fixed_form", *([f"columns_{parsed.width}"] if parsed.width else [])] if parsed.fixed_form else []
    return prog.SourceOp("fortran", parsed.files[0], flags)


def extent(item: nodes.Item) -> tuple[int, int]:
    """All of an item's text, to the end of its closing statement."""
    last = item
    while isinstance(last, nodes.Construct) and last.closing is None:
        last = last.body[-1]
    if isinstance(last, nodes.Construct | nodes.Unit | nodes.DerivedType | nodes.Enum | nodes.Interface):
        last = last.closing or last
    return item.tile[0], last.tile[1]


def text_op(item: nodes.Item) -> prog.TextOp:
    """The op that keeps an item as it is: a comment, directive, declaration, `contains`, or a whole unit."""
    match item:
        case nodes.Comment():
            kind = "comment"
        case nodes.Preprocessor():
            kind = "preprocessor"
        case nodes.Directive(rewritten=str(text)):
            return prog.TextOp("directive", prog.ascii_text(text.encode("latin-1").decode(errors="surrogateescape")))
        case nodes.Directive():
            kind = "directive"
        case nodes.Unit() | nodes.Contains():
            kind = "unit"
        case _:
            kind = "declaration"
    op = prog.TextOp(kind)
    prog.set_span(op, extent(item))
    if isinstance(item, nodes.TypeDeclaration):
        _set_nodes(op, "heading", item.type, *item.attributes)
    if isinstance(item, nodes.TypeDeclaration | nodes.AttributeStatement) and item.entities:
        _set_nodes(op, "statement", item)
        _set_nodes(op, "entities", *item.entities)
    return op


def mark(op: Operation, written: nodes.Node) -> None:
    """Marks the op that gives an expression's value or place, or a variable that the source declares or implies."""
    prog.set_span(op, (written.start, written.end))


def mark_statement(op: Operation, item: nodes.Item) -> None:
    """Marks a statement, or the opaque statement that stands for one line of a `prog.construct`."""
    prog.set_span(op, item.tile)


def mark_construct(op: Operation, construct: nodes.Construct, branch: int | None = None) -> None:
    """Marks a loop, `if`, `where`, `forall` or `block`; with `branch`, that `else if` or masked `elsewhere`."""
    prog.set_span(op, construct.tile if branch is None else _branches(construct)[branch].tile)
    if construct.closing is None:
        return
    following = _branches(construct)[0 if branch is None else branch + 1 :]
    match following:
        case [nodes.Else(None) | nodes.ElseWhere(None) as otherwise]:
            prog.set_span(op, otherwise.tile, construct.closing.tile, key="closing")
        case _:
            prog.set_span(op, construct.closing.tile, key="closing")


def mark_unit(op: prog.ProcedureOp | prog.NamespaceOp, unit: nodes.Unit, imported: Iterable[str] = ()) -> None:
    """`imported` are the names that the unit's own `use` statements bring in, which no new variable may take."""
    if names := prog.words(sorted(imported)):
        op.attributes["imported"] = names
    prog.set_span(op, unit.tile)
    prog.set_span(op, unit.closing.tile, key="closing")
    if isinstance(unit, nodes.Subprogram):
        _set_nodes(op, "heading", unit.name, *unit.arguments)


def _branches(construct: nodes.Construct) -> list[nodes.Branch]:
    return list(construct.branches) if isinstance(construct, nodes.If | nodes.Where) else []


def _set_nodes(op: Operation, key: str, *parts: nodes.Node) -> None:
    prog.set_span(op, *((part.start, part.end) for part in parts), key=key)
