"""Settles conditions on integers from the generators, loops and tests around a statement, with isl."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Range, Term, apply
from loopwright.lowering.withloop.facts import counters_of, index_of, ranges_of

_BUDGET = 50_000
"""In isl's own unit. What is harder stays open."""
_LEAST, _MOST = terms.constant(-(1 << 31)), terms.constant((1 << 31) - 1)
_RELATIONS = {"eq": "=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SUMS = ("add", "sub", "mul", "neg")


@dataclass(frozen=True)
class Facts:
    """Conditions that hold. In them, and in the questions, sums are those of mathematics, as they are in indices."""

    conditions: tuple[Term, ...] = ()

    @classmethod
    def at(cls, op: Operation) -> Facts:
        facts, path = cls(), [op, *prog.ancestors(op)]
        for outer, inner in zip(path[:0:-1], path[-2::-1], strict=True):
            region = inner.parent_region()
            facts = facts if region is outer.regions[0] else facts.inside(outer, region is outer.regions[1])
        return facts

    def inside(self, construct: Operation, is_then: bool = True) -> Facts:
        if isinstance(construct, withloop.GeneratorOp):
            return self.given(terms.membership(counters_of(construct), ranges_of(construct)))
        if isinstance(construct, prog.LoopOp):
            first, last, step = map(terms.term_of, construct.range)
            low, high = (last, first) if (step.known or 0) < 0 else (first, last)
            return self.given(terms.membership([terms.load(construct.counter)], [Range(low, terms.plus(high, 1))]))
        if isinstance(construct, prog.IfOp):
            test = terms.term_of(construct.condition)
            return self.given(*filter(self.never_wraps, terms.conjuncts(test if is_then else apply("not", test))))
        return self

    def given(self, *conditions: Term) -> Facts:
        """An element may change while an array is built, so nothing is kept that mentions one."""
        parts = (part for each in conditions for part in terms.conjuncts(each))
        return Facts((*self.conditions, *(each for each in parts if not terms.reads_memory(each))))

    def allow(self, *conditions: Term) -> bool:
        """False only if the conditions certainly cannot hold together."""
        asked = tuple(terms.conjuncts(terms.all_of(conditions)))
        return terms.FALSE not in asked and _can_hold(asked, self.conditions)

    def prove(self, condition: Term) -> bool:
        return not any(self.allow(apply("not", each)) for each in terms.conjuncts(condition))

    def settled(self, condition: Term) -> Term:
        """The condition, without the parts that are known."""
        if not self.allow(condition):
            return terms.FALSE
        parts = terms.conjuncts(condition)
        unproved = [each for each in parts if not self.prove(each)]
        return condition if unproved == parts else terms.all_of(unproved)

    def bear_on(self, term: Term) -> bool:
        variables = terms.variables_of(term)
        return any(not variables.isdisjoint(terms.variables_of(each)) for each in self.conditions)

    def never_wraps(self, term: Term) -> bool:
        """Whether the machine's sums in a term are those of mathematics."""
        sums = [each for each in terms.parts_of(term) if each.kind == "int" and each.function in _SUMS]
        known = (part for each in (term, *self.conditions) for part in terms.parts_of(each)) if sums else ()
        exact = [each for each in known if each.function == "load"]
        # What the conditions compare is a bound of a loop, or has passed this test.
        exact += [side for each in self.conditions if sums and each.function in _RELATIONS for side in each.arguments]
        typed = self.given(*(_fits(each) for each in exact if each.kind == "int" and each.known is None))
        return all(typed.prove(_fits(each)) for each in sums)


def meeting(
    one: withloop.SelectOp | withloop.PutOp,
    other: withloop.SelectOp | withloop.PutOp,
    scope: Operation,
    facts_at: Callable[[Operation], Facts] = Facts.at,
) -> tuple[Facts | None, dict[SSAValue, object]]:
    """What holds if two accesses reach one element in one run of `scope`, or None if they cannot.

    They may be in different iterations, so `other` has its own copies of the variables inside, which are given too.
    """
    known, index = facts_at(other).conditions, index_of(other)
    variables = {variable for each in (*known, *index) for variable in terms.variables_of(each)}
    copies: dict[SSAValue, object] = {each: (each,) for each in variables if scope.is_ancestor(each.owner)}
    facts = facts_at(one).given(*(terms.renamed(each, copies) for each in known))
    equal = [apply("eq", at, terms.renamed(each, copies)) for at, each in zip(index_of(one), index, strict=True)]
    return (facts.given(*equal) if facts.allow(*equal) else None), copies


def _fits(term: Term) -> Term:
    return apply("and", apply("ge", term, _LEAST), apply("le", term, _MOST))


@lru_cache(maxsize=1 << 10)
def _can_hold(asked: tuple[Term, ...], known: tuple[Term, ...]) -> bool:
    """Axes seldom depend on each other, and small questions are both quick and often asked again."""
    rest = {each: terms.variables_of(each) for each in (*asked, *known)}
    return not any(_is_empty(_Text().set_of(_take_related(each, rest))) for each in asked if each in rest)


def _take_related(first: Term, rest: dict[Term, set[SSAValue]]) -> Iterator[Term]:
    variables = rest.pop(first)
    yield first
    while near := [each for each, own in rest.items() if not variables.isdisjoint(own)]:
        for each in near:
            variables |= rest.pop(each)
            yield each


@lru_cache(maxsize=1 << 14)
def _is_empty(text: str) -> bool:
    # A program without loops need not wait for isl.
    import islpy as isl

    from loopwright.analysis.polyhedral.sets import TooHard, budget

    try:
        with budget(_BUDGET):
            return bool(isl.Set(text).is_empty())
    except TooHard:
        return False


class _Text:
    """Terms in isl's syntax. What is not a sum becomes a variable, with as much of its meaning as isl can hold."""

    def __init__(self) -> None:
        self.names: dict[Term, str] = {}
        self.meanings: list[str] = []

    def set_of(self, conditions: Iterable[Term]) -> str:
        clauses = [self.condition(each) for each in conditions]
        return f"{{ [{', '.join(self.names.values())}] : {' and '.join(clauses + self.meanings)} }}"

    def condition(self, term: Term) -> str:
        function, arguments = term.function, term.arguments
        if term.known is not None:
            return "0 = 0" if term.known else "0 = 1"
        if function in ("and", "or"):
            return f"({self.condition(arguments[0])} {function} {self.condition(arguments[1])})"
        if function == "not":
            return f"(not ({self.condition(arguments[0])}))"
        if function in _RELATIONS and arguments[0].kind == "int":
            return f"{self.sum(arguments[0])} {_RELATIONS[function]} {self.sum(arguments[1])}"
        return f"{self.variable(term)} > 0"

    def sum(self, term: Term) -> str:
        factors, offset = terms.linear(term)
        return " + ".join([*(f"{factor}*{self.variable(part)}" for part, factor in factors.items()), str(offset)])

    def variable(self, term: Term) -> str:
        if term not in self.names:
            name = self.names[term] = f"v{len(self.names)}"
            meaning = self._meaning(name, term) if term.kind == "int" else None
            self.meanings += [f"({meaning})"] if meaning else []
        return self.names[term]

    def _meaning(self, name: str, term: Term) -> str | None:
        function, arguments = term.function, term.arguments
        if function in ("min", "max"):
            return f"{name} = {function}({self.sum(arguments[0])}, {self.sum(arguments[1])})"
        if function == "abs":
            return f"{name} = max({self.sum(arguments[0])}, -({self.sum(arguments[0])}))"
        if function == "select":
            # The test may be the user's, whose sums wrap round.
            return f"{name} = {self.sum(arguments[1])} or {name} = {self.sum(arguments[2])}"
        if function not in ("div", "floordiv", "rem", "mod", "wrap"):
            return None
        divisor = arguments[1].known or 0
        if function in ("mod", "wrap"):
            return f"0 <= {name} < {self.sum(arguments[1])} or {self.sum(arguments[1])} <= 0"
        if divisor <= 0:
            return None
        if function == "rem":
            whole = self.sum(arguments[0])
            return f"(0 <= {name} < {divisor} and {whole} >= 0) or (-{divisor} < {name} <= 0 and {whole} < 0)"
        whole, part = self.sum(arguments[0]), f"{divisor}*{name}"
        down = f"{part} <= {whole} < {part} + {divisor}"
        up = f"{part} - {divisor} < {whole} <= {part}"
        return down if function == "floordiv" else f"({whole} >= 0 and {down}) or ({whole} < 0 and {up})"
