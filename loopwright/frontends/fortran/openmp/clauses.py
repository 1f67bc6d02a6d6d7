"""What the clauses of an OpenMP construct ask for."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NoReturn

from xdsl.ir import SSAValue

from loopwright.frontends.directives.clauses import Clause, Fragment
from loopwright.frontends.fortran.loop_directives.clauses import clauses_of, name_of, parse_fragment
from loopwright.frontends.fortran.openmp import sharing
from loopwright.frontends.fortran.semantics.datatypes import NUMERIC, Category
from loopwright.frontends.fortran.semantics.symbols import Variable
from loopwright.frontends.fortran.semantics.typed import Designator, Expression, ProcedureDesignator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LISTS = ("private", "firstprivate", "lastprivate", "shared", "copyin", "copyprivate", "reduction")
_PRIVATE = "private firstprivate"
_TEAM = f"{_PRIVATE} shared default reduction copyin if num_threads proc_bind"
_SECTIONS = f"{_PRIVATE} lastprivate reduction nowait"
_LOOP = f"{_SECTIONS} schedule collapse ordered order linear"
_SIMD = "private lastprivate reduction collapse order linear if simdlen safelen aligned nontemporal"
_TASK = f"{_PRIVATE} shared default if final priority untied mergeable"
_TASKLOOP = f"{_TASK} lastprivate reduction collapse grainsize num_tasks nogroup"
_DEVICE = (
    f"{_PRIVATE} lastprivate shared default reduction collapse order if nowait depend device map defaultmap to from "
    "is_device_ptr has_device_addr use_device_ptr use_device_addr num_teams thread_limit dist_schedule"
)
_KNOWN = {
    "task": f"{_TASK} depend",
    "taskloop": _TASKLOOP,
    "taskloopsimd": f"{_TASKLOOP} {_SIMD}".replace("linear", ""),
    "parallel": _TEAM,
    "paralleldo": f"{_TEAM} {_LOOP}",
    "parallelloop": f"{_TEAM} {_LOOP}",
    "paralleldosimd": f"{_TEAM} {_LOOP} {_SIMD}",
    "parallelsections": f"{_TEAM} {_SECTIONS}",
    "parallelworkshare": _TEAM,
    "do": _LOOP,
    "dosimd": f"{_LOOP} {_SIMD}",
    "simd": _SIMD,
    "sections": _SECTIONS,
    "single": f"{_PRIVATE} copyprivate nowait",
    "workshare": "nowait",
    "masked": "filter",
    "ordered": "threads",
    "atomic": "read write update capture seq_cst acq_rel acquire release relaxed hint",
}
_REDUCED = {
    **dict.fromkeys(["+", "-", "*"], NUMERIC),
    **dict.fromkeys(["min", "max"], (Category.INTEGER, Category.REAL)),
    **dict.fromkeys(["iand", "ior", "ieor"], (Category.INTEGER,)),
    **dict.fromkeys([".and.", ".or.", ".eqv.", ".neqv."], (Category.LOGICAL,)),
}


class Clauses:
    def __init__(self, lifter: Lifter, *constructs: nodes.OpenMP) -> None:
        self.lifter = lifter
        self.lists: dict[str, list[SSAValue]] = {name: [] for name in _LISTS}
        self.operators: dict[SSAValue, str] = {}
        """Of the variables in `reduction`."""
        self.dependences: list[tuple[bool, Expression]] = []
        """Whether each is written."""
        self.others: dict[str, tuple[Clause, nodes.Directive]] = {}
        for construct in constructs:
            is_for_device = name_of(construct.directive).startswith(("target", "teams", "distribute"))
            known = f"{_KNOWN.get(construct.kind, '')} {_DEVICE * is_for_device}".split()
            for line in filter(None, (construct.directive, construct.ending)):
                for clause in clauses_of(line, lifter.parsed):
                    self._read(clause, line, known)
        if constructs[-1].kind.endswith("simd"):
            self._keep_counters(constructs[-1])

    def _keep_counters(self, construct: nodes.OpenMP) -> None:
        """After a `simd` construct, the counters of its loops have their final values."""
        body = construct.body
        for _ in range(self.depth):
            if (loop := next((each for each in body if isinstance(each, nodes.Do)), None)) is None:
                return
            counter, body = self.lifter.counter(loop.counter).locate(), loop.body
            if counter not in (*self.lists["private"], *self.lists["lastprivate"]):
                self.lists["lastprivate"].append(counter)

    @property
    def depth(self) -> int:
        """How many loops the construct is for."""
        given = self.scalar("collapse", Category.INTEGER)
        return self.lifter.integer_constant(given, "`collapse`") if given else 1

    def __contains__(self, name: str) -> bool:
        return name in self.others

    def items(self, name: str) -> list[Fragment]:
        """Without modifiers, such as the `parallel:` of a condition."""
        return [each.split(":")[-1] for each in self.others[name][0].items] if name in self else []

    def word(self, name: str) -> str | None:
        """The first value of a clause, such as the kind of a schedule."""
        argument = self.others[name][0].argument if name in self else None
        return argument.split(":")[-1].split()[0].text if argument else None

    def scalar(self, name: str, category: Category, position: int = 0) -> Expression | None:
        if len(items := self.items(name)) <= position:
            return None
        return self.lifter.scalar(self.parsed(items[position], self.others[name][1]), category, f"`{name}`")

    def parsed(self, fragment: Fragment, line: nodes.Directive) -> nodes.Expression:
        return parse_fragment(fragment, line, self.lifter.parsed)

    def not_covered(self, name: str) -> NoReturn:
        _not_covered(self.others[name][0], "this use of the OpenMP clause")

    def _read(self, clause: Clause, line: nodes.Directive, known: Collection[str]) -> None:
        if clause.name not in known:
            _not_covered(clause, "this OpenMP clause")
        if clause.name == "depend":
            self._depend(clause, line)
            return
        if clause.name not in _LISTS:
            self.others[clause.name] = clause, line
            return
        assert clause.items and clause.argument is not None
        *modifiers, listed = clause.argument.split(":")
        operator = ":".join(each.text for each in modifiers)
        if (operator not in _REDUCED if clause.name == "reduction" else operator) or "(" in listed.text:
            _not_covered(clause, "this form of the OpenMP clause")
        for item in Clause(clause.word, listed).items:
            for variable in self._common(item) if item.text.startswith("/") else [self._named(item, line)]:
                if isinstance(variable, Designator) or clause.name != "shared":
                    self._list(clause, operator, variable)

    def _depend(self, clause: Clause, line: nodes.Directive) -> None:
        assert clause.items and clause.argument is not None
        way, *listed = clause.argument.split(":")
        if way.text not in ("in", "out", "inout", "mutexinoutset") or len(listed) != 1:
            _not_covered(clause, "this form of the OpenMP clause")
        for item in Clause(clause.word, listed[0]).items:
            if not isinstance(variable := self.lifter.expression(self.parsed(item, line)), Designator):
                raise item.malformed("expected a variable")
            self.dependences.append((way.text != "in", variable))

    def _named(self, item: Fragment, line: nodes.Directive) -> Expression:
        if not isinstance(written := self.parsed(item, line), nodes.Name):
            self.lifter.refuse(written, "bad-directive", "expected the name of a variable")
        return self.lifter.expression(written)

    def _common(self, item: Fragment) -> list[Expression]:
        symbol = f"{item.text.strip('/ ')}_"
        visible = [each for scope in self.lifter.scope.chain() for each in scope.names.values()]
        members = [each for each in visible if isinstance(each, Variable) and each.static]
        members = [each for each in members if each.has("common") and each.static and each.static.symbol == symbol]
        if not members:
            raise item.malformed(f"there is no common block {item.text}")
        return [self.lifter.variable(each, each.node) for each in members]

    def _list(self, clause: Clause, operator: str, variable: Expression) -> None:
        lifter = self.lifter
        if isinstance(variable, ProcedureDesignator) and variable.is_pointer:
            lifter.not_covered(variable.node, "a private copy of a procedure pointer")
        if not isinstance(variable, Designator) or variable.root is None:
            lifter.refuse(variable.node, "bad-directive", "expected the name of a variable")
        place, is_threadprivate = variable.locate(), variable.root.has("threadprivate")
        if clause.name == "copyin" and not is_threadprivate:
            lifter.refuse(variable.node, "bad-directive", "`copyin` takes only `threadprivate` variables")
        if clause.name != "shared" and (not sharing.can_be_copied(place) or variable.root.has("other_result")):
            lifter.not_covered(variable.node, "a private copy of this kind of variable")
        if clause.name == "reduction":
            if variable.has("pointer") or variable.type.derived:
                lifter.not_covered(variable.node, "a reduction of this kind of variable")
            lifter.expect(variable, *_REDUCED[operator], rank=None, what=f"a variable that `{operator}` reduces")
            self.operators[place] = operator
        if clause.name in ("private", "lastprivate") and _starts_allocated(lifter, variable):
            self.lists["firstprivate"].append(place)
        self.lists[clause.name].append(place)


def _starts_allocated(lifter: Lifter, variable: Designator) -> bool:
    """A private copy has its components allocated as the original's are, which copying it all brings about."""
    definition = variable.type.derived
    if definition is None or not definition.has_allocatables or variable.has("pointer"):
        return False
    if definition.default:
        lifter.not_covered(variable.node, "a private copy of a variable with allocatable components and defaults")
    return True


def _not_covered(clause: Clause, what: str) -> NoReturn:
    raise NotCovered(clause.word.locate(clause.word.offset), f"{what} `{clause.name}`")
