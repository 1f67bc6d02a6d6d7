"""Turns directives into ops of the `claw` dialect."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import claw, prog
from loopwright.frontends.fortran.claw.grammar import Clause, Request
from loopwright.frontends.fortran.claw.selection import Items, Line
from loopwright.frontends.fortran.semantics.typed import Designator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.parser import parse_expression
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LOOP = ((nodes.Do,), "a counted `do` loop")
_SUBJECTS: dict[str, tuple[tuple[type[nodes.Item], ...], str]] = {
    **dict.fromkeys(["loop-fusion", "loop-interchange", "if-extract", "nodep"], _LOOP),
    "expand": ((nodes.Assignment,), "an array assignment"),
    "loop-extract": ((nodes.Call,), "a `call` statement"),
    "sca forward": ((nodes.Call, nodes.Assignment, nodes.Do, nodes.If), "a call, or the loops around one"),
}
_MAKE_LOOPS = ("expand", "loop-extract", "loop-hoist")


def lift_items(lifter: Lifter, items: Items) -> None:
    index = 0
    while index < len(items):
        item = items[index]
        if isinstance(item, Line):
            index = _Directive(lifter, item).lift(items, index + 1)
        else:
            lifter.lift(item)
            index += 1


class _Directive:
    def __init__(self, lifter: Lifter, line: Line) -> None:
        self.lifter = lifter
        self.line = line
        self.request = line.request

    def lift(self, items: Items, start: int) -> int:
        """Gives the index of the first item that is left to lift."""
        kind, builder = self.request.kind, self.lifter.builder
        closer = self.line.closer if kind != "sca" else None
        if closer and closer not in items:
            raise self.request.refusal(f"this `{kind}` block overlaps that of another directive")
        end = items.index(closer, start) if closer else None
        subject = self.subject(items, start) if kind in _SUBJECTS and end is None else None
        builder.location = self.lifter.location(self.line)
        if kind == "nodep":
            return self.lift_independent(items, start, subject or start)
        if self.request.clause("fusion"):
            builder.add(self.fusion())
        if interchange := self.request.clause("interchange"):
            builder.add(claw.InterchangeOp(interchange.items))
        if kind in (*_MAKE_LOOPS, "loop-interchange"):
            self.lift_final_clauses()
        op = self.op()
        builder.location = self.lifter.location(self.line)
        builder.add(op)
        if isinstance(op, claw.Accelerated):
            self.accelerate(op)
        if isinstance(op, claw.OnTheFlyOp) or not op.regions:
            return start
        last = end if subject is None else subject
        assert last is not None
        with builder.inside(op.regions[0]):
            lift_items(self.lifter, items[start : last + (end is None)])
        return last + 1

    def lift_final_clauses(self) -> None:
        """Those that wait until fusion and interchange are over."""
        if any(map(self.request.clause, ("parallel", "acc", "update", "savepoint"))):
            self.accelerate(self.lifter.builder.add(claw.AccelerateOp()))
        if clause := self.request.clause("reshape"):
            for name, listed in re.findall(r"(\w+)\(([\d,]+)\)", clause.compact):
                rank, *kept = map(int, listed.split(","))
                if kept and len(set(kept)) != rank:
                    raise self.request.refusal(f"`{name}` is to have rank {rank}, but keeps {len(set(kept))}")
                array = self.variable(name, clause)
                self.lifter.builder.add(claw.ReshapeOp(array, sorted(kept) or range(1, rank + 1)))

    def subject(self, items: Items, start: int) -> int:
        kinds, what = _SUBJECTS[self.request.kind]
        for index in range(start, len(items)):
            item = items[index]
            if isinstance(item, kinds):
                return index
            if isinstance(item, Line) and item.request.kind in _MAKE_LOOPS and kinds == _LOOP[0]:
                return index
            if isinstance(item, nodes.Unparsed):
                raise item.error
            is_include = isinstance(item, nodes.Preprocessor) and item.keyword == "include"
            if is_include or not isinstance(item, nodes.Comment | nodes.Directive | nodes.Preprocessor):
                break
        raise self.request.refusal(f"`{self.request.kind}` must be followed by {what}")

    def lift_independent(self, items: Items, start: int, subject: int) -> int:
        if isinstance(items[subject], Line):
            raise self.request.refusal(f"`nodep` must be followed by {_LOOP[1]}")
        after, line = subject + 1, self.line
        self.lifter.lift(nodes.Comment(start=line.start, end=line.end, tile=line.tile))  # It stays true, so it stays.
        lift_items(self.lifter, items[start:after])
        loop = self.lifter.builder.block.last_op
        while loop is not None and not isinstance(loop, prog.LoopOp):
            loop = loop.regions[0].block.last_op if loop.regions else loop.prev_op
        if loop is not None:
            loop.add_flags("independent")
        return after

    def op(self) -> Operation:
        request = self.request
        match request.kind:
            case "sca":
                return self.columns()
            case "sca forward":
                return claw.ForwardOp()
            case "sca routine":
                return claw.RoutineOp()
            case "expand":
                return claw.ExpandOp(counters=prog.words(request.items("induction")))
            case "loop-extract":
                return self.extract()
            case "loop-hoist":
                return self.hoist()
            case "loop-fusion":
                return self.fusion()
            case "loop-interchange":
                return claw.InterchangeOp(request.head.items)
            case "call":
                return self.on_the_fly()
            case "kcache":
                return self.cache()
        return claw.IfExtractOp()

    def accelerate(self, op: claw.Accelerated) -> None:
        for clause in self.request.clauses:
            if clause.name in ("parallel", "create"):
                op.add_flags(clause.name)
            elif clause.name in ("copy", "update"):
                op.add_flags(*(f"{clause.name}_{way}" for way in clause.items or ("in", "out")))
            elif clause.name == "acc":
                op.set(acc=prog.ascii_text(" ".join(clause.text.split())))
            elif clause.name == "savepoint":
                prog.remark(op, "warning", "no Serialbox calls are generated for `savepoint`")

    def variable(self, name: str, clause: Clause) -> SSAValue:
        lifter = self.lifter
        mention = nodes.Name(name, name, start=clause.offset, end=clause.offset)
        found = lifter.expression(mention) if lifter.scope.lookup(name) is not None else None
        if not isinstance(found, Designator):
            lifter.refuse(mention, "bad-directive", f"`{name}` is not a variable here")
        with lifter.builder.statement() as scratch:
            place = found.locate()
        while isinstance(place.owner, prog.PartOp):
            place = place.owner.base
        prog.erase(scratch)
        return place

    def fusion(self) -> claw.FusionOp:
        group, depth = self.request.items("group") or [""], self.request.items("collapse") or ["1"]
        return claw.FusionOp(group[0], int(depth[0]), {"direct"}.intersection(self.request.items("constraint")))

    def extract(self) -> claw.ExtractOp:
        given = self.request.clause("range") or self.request.head
        if not given.text:
            raise self.request.refusal("`loop-extract` needs a `range` clause")
        counter, _, bounds = given.compact.partition("=")
        mapped = []
        for clause in self.request.clauses:
            if clause.name == "map":
                arrays, subscripts = ([_pair(item) for item in side.split(",")] for side in clause.compact.split(":"))
                mapped += [(*array, *(name for pair in subscripts for name in pair)) for array in arrays]
        stated = prog.words(bounds.split(",") if bounds else ())
        return claw.ExtractOp(counter=counter, range=stated, mapped=claw.joined(mapped))

    def hoist(self) -> claw.HoistOp:
        cleanup = self.request.clause("cleanup")
        languages = (cleanup.items or ("acc", "omp")) if cleanup else ()
        return claw.HoistOp(counters=prog.words(self.request.head.items), cleanup=prog.words(languages))

    def on_the_fly(self) -> claw.OnTheFlyOp:
        lifter, head = self.lifter, self.request.head
        assert self.request.call is not None
        op = claw.OnTheFlyOp(self.variable(head.compact, head))
        written = parse_expression(self.request.call, lifter.parsed)
        if len(self.request.call.cuts) > 1:  # Its text has a directive's continuation in it, so cannot be copied.
            for part in nodes.walk(written):
                part.end = part.start if isinstance(part, nodes.Apply) else part.end
        value = lifter.expect(lifter.expression(written), what="the function's result")
        lifter.builder.fill(op.value, lambda: [lifter.stored(value)])
        return op

    def cache(self) -> claw.CacheOp:
        data = [each for each in self.request.clauses if each.name == "data"]
        if not data:
            raise self.request.refusal("`kcache` needs a `data` clause")
        arrays = dict.fromkeys(self.variable(name, clause) for clause in data for name in clause.items)
        flags = [name for name in ("init", "private") if self.request.clause(name)]
        return claw.CacheOp(list(arrays), map(int, self.request.items("offset")), flags)

    def columns(self) -> claw.ColumnsOp:
        dimensions, default = self.dimensions()
        layouts: dict[SSAValue, list[str]] = {}
        for name, block in self.line.model_data.items():
            layouts[self.variable(name, block.request.head)] = self.model_layout(block.request, default)
        clauses = self.request.clauses
        for index, clause in enumerate(clauses):
            if clause.name == "over" and not any(each.name == "data" for each in clauses[:index]):
                default = clause.items
        for index, clause in enumerate(clauses):
            if clause.name in ("data", "scalar", "nopromote"):
                over = next((each.items for each in clauses[index:] if each.name == "over"), default)
                layout = {"data": over, "scalar": default, "nopromote": ["none"]}[clause.name]
                layouts.update({self.variable(name, clause): layout for name in clause.items})
        names = sorted(dimension.name for dimension in dimensions)
        for layout in (default, *layouts.values(), *(each.items for each in clauses if each.name == "over")):
            if layout != ["none"] and sorted(each for each in layout if each != claw.OWN) != names:
                raise self.request.refusal(
                    f"the layout ({', '.join(layout)}) must name each of {', '.join(names)} once"
                )
        op = claw.ColumnsOp(dimensions, default, dict(layouts))
        if self.line.model_data or self.request.clause("data"):
            op.add_flags("listed")
        return op

    def dimensions(self) -> tuple[list[claw.Dimension], list[str]]:
        """Those of `define dimension`, or else of the model's default layout; and that layout."""
        if self.request.dimensions:
            defined = [claw.Dimension(name, *each.compact.split(":") * 2) for name, each in self.request.dimensions]
            return defined, [*(dimension.name for dimension in defined), claw.OWN]
        if self.line.model is None:
            raise self.request.refusal(
                "`sca` has no dimension",
                help="begin it with `define dimension`, or name a model file with `--model-config`",
            )
        default = self.line.model.layouts["default"]
        return [self.line.model.dimensions[name] for name in dict.fromkeys(default) if name != claw.OWN], default

    def model_layout(self, block: Request, default: list[str]) -> list[str]:
        names = block.items("layout")
        if not names:
            return default
        if self.line.model is None or names[0] not in self.line.model.layouts:
            raise Refusal("bad-directive", block.position, f"the model file has no layout `{names[0]}`")
        return self.line.model.layouts[names[0]]


def _pair(item: str) -> tuple[str, str]:
    """`outer/inner`, or one name for both."""
    outer, _, inner = item.partition("/")
    return outer, inner or outer
