"""Constructs. What their opening statements need is declared in a `block` around them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.frontends.fortran.coarrays.declarations import pairs_of
from loopwright.frontends.fortran.semantics.statements import parts_of
from loopwright.frontends.fortran.semantics.symbols import Variable
from loopwright.frontends.fortran.serial import expressions, loops, masked, statements
from loopwright.frontends.fortran.serial.control import options_of
from loopwright.frontends.fortran.serial.rewriter import Block, Lines, Rewriter, guarded, listed
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.serial.statements import Walker


def _condition(rewriter: Rewriter, node: nodes.Expression) -> str | None:
    """Arguments that it has changed are put back before the branch."""
    text, block = rewriter.changed(node), rewriter.block
    if not block.after:
        return text
    holds = rewriter.declare("holds", "logical")
    block.before += [f"{holds} = {text}", *block.after]
    block.after = []
    return holds


def one_line(walker: Walker, node: nodes.Construct) -> Lines | None:
    rewriter = walker.rewriter
    if not isinstance(node, nodes.If):
        return masked.lines(rewriter, node)
    condition = _condition(rewriter, node.condition)
    action = walker.lines(node.body[0])
    if condition is None and action is None:
        return None
    action = action or [rewriter.written(node.body[0])]
    return guarded(condition or rewriter.written(node.condition), action)


def translate(walker: Walker, node: nodes.Construct) -> None:
    rewriter, closing = walker.rewriter, node.closing
    assert closing is not None
    frame = statements.Frame(node, node.specification if isinstance(node, nodes.Block) else ())
    was_pure = rewriter.is_pure
    with walker.inside(frame), rewriter.new_block() as block:
        opening, ending = _ends(walker, node, block)
        if opening is not None:
            rewriter.replace(node, [*block.opening, *opening])
        rewriter.is_pure |= isinstance(node, nodes.DoConcurrent)
        if isinstance(node, nodes.Block):
            ending = _block(walker, frame, node)
        elif isinstance(node, nodes.If):
            ending = _branches(walker, node)
        elif not isinstance(node, nodes.Where | nodes.Forall):
            for part in parts_of(node):
                if part is not node and (text := rewriter.changed(part)):
                    rewriter.replace(part, [text])
                walker.items(part.body)
        rewriter.is_pure = was_pure
    if ending is not None:
        rewriter.replace(closing, ending)
    rewriter.insert(closing.tile[1], block.closing)


def _named(node: nodes.Construct, opening: str) -> str:
    return f"{node.name}: {opening}" if node.name else opening


def _ends(walker: Walker, node: nodes.Construct, block: Block) -> tuple[Lines | None, Lines | None]:
    """The new opening and closing statements."""
    rewriter = walker.rewriter
    match node:
        case nodes.Where() | nodes.Forall():
            return masked.translate(rewriter, node), None
        case nodes.Critical() | nodes.ChangeTeam():
            return _image_control(walker, node)
        case nodes.If(condition):
            text = _condition(rewriter, condition)
            return ([rewriter.spliced(node, [(condition, text)])] if text else None), None
        case nodes.DoWhile(nodes.Expression() as condition):
            with rewriter.new_block() as test:
                text = _condition(rewriter, condition)
            if not test.opening:
                return ([rewriter.spliced(node, [(condition, text)])] if text else None), None
            loop = _named(node, f"do {node.terminal or ''}".strip())
            return [loop, *(f"  {line}" for line in test.around([f"if (.not. ({text})) exit"]))], None
        case nodes.Do() if not rewriter.is_pure and node.terminal is None:
            loops.merge_transfers(rewriter, node)
    counters = [each.counter for each in node.header.ranges] if isinstance(node, nodes.DoConcurrent) else []
    with expressions.varying(rewriter, counters):
        text = rewriter.changed(node)
    return ([text or rewriter.written(node)] if text or block.opening else None), None


def _image_control(walker: Walker, node: nodes.Critical | nodes.ChangeTeam) -> tuple[Lines, Lines]:
    """The body becomes a block, which an `exit` may name."""
    rewriter, block, closing = walker.rewriter, walker.rewriter.block, node.closing
    names = []
    with rewriter.new_block() as entry:
        reports = rewriter.reports(options_of(node.options))
        if isinstance(node, nodes.Critical):
            call = f"call prif_critical({listed('caf_critical()', reports)})"
        else:
            call = f"call caf_change_team({listed(rewriter.text(node.team), reports)})"
    for each in node.associations if isinstance(node, nodes.ChangeTeam) else ():
        names.append(f"{each.name.spelling} => {rewriter.text(each.selector)}")
        inner = next((rewriter.survey.scopes[item] for item in node.body if item in rewriter.survey.scopes), None)
        if inner is not None and isinstance(variable := inner.find(each.name.name), Variable):
            statements.hold_cobounds(rewriter, variable, pairs_of(each.cobounds or ()))
    block.before += entry.around([rewriter.at(node), call])
    with rewriter.new_block() as leaving:
        reports = rewriter.reports(options_of(closing.options if isinstance(closing, nodes.EndTeam) else ()))
    call = (
        "call prif_end_critical(caf_critical())"
        if isinstance(node, nodes.Critical)
        else f"call caf_end_team({reports})"
    )
    block.after += leaving.around([*[rewriter.at(closing or node)] * isinstance(node, nodes.ChangeTeam), call])
    opening = _named(node, f"associate ({listed(*names)})" if names else "block")
    return [opening], [f"end {'associate' if names else 'block'} {node.name or ''}".strip()]


def _block(walker: Walker, frame: statements.Frame, node: nodes.Block) -> Lines | None:
    rewriter, closing = walker.rewriter, node.closing
    assert closing is not None
    if not node.specification:
        walker.items(node.body)
        return None
    with walker.scope_of(node.specification):
        declared, entry = walker.specify(frame)
        rewriter.insert(
            statements.start_of_execution(rewriter.scope, node.specification, node.body, node), [*declared, *entry]
        )
        walker.items(node.body)
        leaving = walker.leaving([frame], closing)
    return [*leaving, rewriter.written(closing)] if leaving else None


def _branches(walker: Walker, node: nodes.If) -> Lines | None:
    """An `else if` that needs statements first becomes an `if` inside an `else`."""
    rewriter = walker.rewriter
    ending: Lines = []
    walker.items(node.body)
    for branch in node.branches:
        with rewriter.new_block() as block:
            text = branch.condition and _condition(rewriter, branch.condition)
        test = branch.condition and f"if ({text or rewriter.written(branch.condition)}) then"
        if block.opening:
            rewriter.replace(branch, ["else", *block.opening, str(test)])
            ending[:0] = ["end if", *block.closing]
        elif text or ending:
            rewriter.replace(branch, [f"else {test or ''}".strip()])
        walker.items(branch.body)
    return [*ending, rewriter.written(node.closing)] if ending and node.closing else None
