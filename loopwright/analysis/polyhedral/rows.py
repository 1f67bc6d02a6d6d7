"""Makes subscripts affine: `a[i*n + j]` becomes a row and a column, and `a[i*(i+1)/2 + j]` becomes (i, j)."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import gcd

from xdsl.ir import Operation

from loopwright.analysis.polyhedral.expressions import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Condition,
    Expr,
    Monomial,
    all_of,
    at_least,
    at_most,
    cases_of,
    constant,
    counter,
    symbol,
    symbols_in,
)
from loopwright.analysis.polyhedral.model import Array, Loop, Nest, Reference, Statement
from loopwright.analysis.polyhedral.sets import condition_of, image, implies, pairs_of, union
from loopwright.dialects import prog

_SHORTEST_ROW = 4
"""A smaller constant stride is taken for interleaving, and analysed as it stands."""


def resolve_subscripts(nest: Nest) -> None:
    for array in nest.arrays:
        for reference in array.references:
            reference.subscripts = tuple(map(nest.invariants.affine, reference.written))
            reference.piecewise = tuple(_piecewise(nest, each) for each in reference.written)
        last = [step for step in array.steps if not isinstance(step, prog.ComponentOp)][-1:]
        if last == [1] and not _delinearise(nest, array) and array.steps[-1] == 1:
            _number_by_counters(array)
        for reference in array.references:
            if None in reference.subscripts and reference.subscripts.count(None) > reference.written.count(None):
                reference.is_exact = reference.is_certain = False
        array.has_sure_rows = bool(array.rows) and _has_sure_rows(nest, array)


def _has_sure_rows(nest: Nest, array: Array) -> bool:
    alike: dict[tuple[Statement, int, Condition, tuple[Expr, ...]], list[Reference]] = defaultdict(list)
    for each in array.references:
        if None in (rows := each.subscripts[: array.rows]):
            return False
        alike[each.statement, each.depth, each.domain, tuple(filter(None, rows))].append(each)

    def is_sure(statement: Statement, references: list[Reference]) -> bool:
        if any(each.is_certain for each in references):
            return True
        first, accesses = statement.core[0], {each.access.op for each in references}
        context = nest.symbolic.contexts.get(first.parent)
        is_reached = context is not None and context.is_certain and not statement.effects.others
        return is_reached and all(each.depth == statement.depth for each in references) and _meets(first, accesses)

    sure = [key for key, references in alike.items() if is_sure(key[0], references)]
    if len(sure) in (0, len(alike)):
        return bool(sure)
    reached = union(image(*key[1:]) for key in sure)
    return all(image(*key[1:]).is_subset(reached) for key in alike)


def _meets(op: Operation, accesses: set[Operation]) -> bool:
    """Whether every way through a statement has one of them."""
    if not isinstance(op, prog.IfOp | prog.StatementOp):
        return op in accesses
    branches = (op.then, op.otherwise) if isinstance(op, prog.IfOp) else (op.body,)
    return all(any(_meets(each, accesses) for each in branch.block.ops) for branch in branches)


def _piecewise(nest: Nest, subscript: Expr | None) -> Expr | None:
    return nest.invariants.affine(subscript) or (subscript if cases_of(subscript) else None)


def _delinearise(nest: Nest, array: Array) -> bool:
    known = [(each, last) for each in array.references if (last := each.written[-1]) is not None]
    coefficients = [_coefficients(last) for _, last in known]
    if None in coefficients:
        return False
    strides = _strides([each for each in coefficients if each is not None], array.is_written)
    ratios = [nest.invariants.affine(_quotient(longer, shorter)) for shorter, longer in pairwise(strides)]
    lengths = [each for each in ratios if each is not None]
    if not ratios or None in ratios:
        return False
    digits = {each: _digits(nest, each, last, strides, lengths) for each, last in known}
    rows = {reference: each for reference, each in digits.items() if each is not None}
    is_affine = all(digit.is_affine for each in rows.values() for digit in each)
    if len(rows) < len(digits) or (array.is_written and not is_affine):
        return False
    holds = all_of(_fits(rows, index, length) for index, length in enumerate(lengths)) if array.is_written else None
    if holds == FALSE or (holds is not None and _runs_through_rows(rows, lengths, holds)):
        return False
    array.strides, array.rows_hold = tuple(strides), holds or array.rows_hold
    for reference in array.references:
        reference.piecewise = (*reference.piecewise[:-1], *rows.get(reference, [None] * len(strides)))
        reference.subscripts = tuple(map(nest.invariants.affine, reference.piecewise))
    return True


def _runs_through_rows(rows: dict[Reference, list[Expr]], lengths: Sequence[Expr], holds: Condition) -> bool:
    """Whether a reference that has no row may well go past the first, as in a loop over all of the array."""
    others = {reference: digits for reference, digits in rows.items() if any(each != ZERO for each in digits[1:])}
    if not others or holds == TRUE or not any(rows[each][0].counters for each in rows.keys() - others.keys()):
        return False
    return not holds.symbols <= _fits(others, 0, lengths[0]).symbols.union(*(each.symbols for each in lengths))


def row_lengths(array: Array) -> list[Expr]:
    return [_divided(longer, shorter)[0] for shorter, longer in pairwise(array.strides)]


def _coefficients(subscript: Expr) -> list[Expr] | None:
    """What each counter, or division of one, is multiplied by. None if counters are multiplied with each other."""
    found: dict[Monomial, Expr] = {}
    for atoms, by in subscript.terms.items():
        moving = tuple(atom for atom in atoms if any(name[0] == "c" for name in symbols_in(atom)))
        if len(moving) > 1 or (moving and not isinstance(by, int)):
            return None
        if moving:
            found[moving] = found.get(moving, ZERO) + Expr({tuple(a for a in atoms if a not in moving): by})
    return list(found.values())


def _leading(stride: Expr) -> tuple[Monomial, int]:
    atoms = max(stride.terms, key=len)
    return atoms, int(stride.terms[atoms])


def _strides(coefficients: list[list[Expr]], is_written: bool) -> list[Expr]:
    """From 1 upwards."""
    multiples: dict[Expr, int] = {}
    uses: Counter[Expr] = Counter()
    for one in coefficients:
        for each in (each for each in one if each.number is None):
            content = gcd(*map(int, each.terms.values()))
            shape = each // (content if _leading(each)[1] > 0 else -content)
            multiples[shape] = gcd(multiples.get(shape, 0), content)
            # A subscript with one counter may well walk the diagonal, by a row and one more.
            uses[shape] += len(one) > 1
    strides = [ONE]
    for shape in sorted(multiples, key=lambda each: (len(_leading(each)[0]), -uses[each], len(each.terms))):
        if _leading(shape)[0] not in (_leading(stride)[0] for stride in strides):
            strides.append(shape * multiples[shape])
    if multiples or not is_written:
        return strides
    sizes = [sorted(abs(each.constant) for each in one) for one in coefficients]
    for size in sorted({size for one in sizes for size in one if size > one[0]}):
        if size % strides[-1].constant == 0 and size >= _SHORTEST_ROW * strides[-1].constant:
            strides.append(constant(size))
    return strides


def _divided(dividend: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    lead, size = _leading(divisor)
    quotient = ZERO
    while True:
        for atoms, by in dividend.terms.items():
            if Counter(lead) <= Counter(atoms) and by % size == 0:
                part = Expr({tuple(sorted((Counter(atoms) - Counter(lead)).elements())): by // size})
                quotient, dividend = quotient + part, dividend - part * divisor
                break
        else:
            break
    if divisor.number:
        nearest = (dividend.constant + size // 2) // size
        return quotient + nearest, dividend - nearest * size
    return quotient, dividend


def _quotient(dividend: Expr, divisor: Expr) -> Expr | None:
    quotient, remainder = _divided(dividend, divisor)
    return quotient if remainder == ZERO else None


def _digits(
    nest: Nest, reference: Reference, subscript: Expr, strides: Sequence[Expr], lengths: Sequence[Expr]
) -> list[Expr] | None:
    digits: list[Expr] = []
    for stride in reversed(strides):
        quotient, subscript = (subscript, ZERO) if stride == ONE else _divided(subscript, stride)
        if (digit := _piecewise(nest, quotient)) is None:
            return None
        digits.insert(0, digit)
    for index, length in enumerate(lengths):
        # `i*n + n - 1 - j` is the end of row i, and not what lies before row i + 1.
        if min(digits[index].terms.values(), default=0) < 0 and implies(reference.domain, at_most(digits[index], -1)):
            digits[index], digits[index + 1] = digits[index] + length, digits[index + 1] - 1
    return digits


def _fits(rows: dict[Reference, list[Expr]], index: int, length: Expr) -> Condition:
    """That no two values of one subscript are a whole row apart."""
    values = union({image(each.depth, each.domain, [digits[index]]): None for each, digits in rows.items()})
    far = (
        pairs_of(1, 1, at_least(counter(0) - symbol("d0"), length).text)
        .intersect_domain(values)
        .intersect_range(values)
    )
    return condition_of(
        values.params().subtract(far.range().params()).from_params(), given=values.params().from_params()
    )


def _number_by_counters(array: Array) -> None:
    """If one subscript that is not affine grows with every iteration, iterations do not meet."""
    sample = array.references[0]
    base = sample.written[-1]
    if len(sample.written) > 1 or base is None or sample.subscripts[0] is not None:
        return
    offsets = [(each.written[0] - base).number if each.written[0] else None for each in array.references]
    loops = sample.statement.loops
    if None in offsets or any(each.statement.loops != loops or each.depth != len(loops) for each in array.references):
        return
    numbers = [each or 0 for each in offsets]
    if _grows(base, loops, max(numbers) - min(numbers) + 1):
        array.is_packed = True
        for reference, offset in zip(array.references, numbers, strict=True):
            reference.subscripts = reference.piecewise = (constant(offset), *(loop.counter for loop in reversed(loops)))


def _grows(form: Expr, loops: Sequence[Loop], least: int) -> bool:
    """Whether each iteration's value is at least so much above that of the one before."""
    at_start = at_end = form
    for loop in reversed(loops):
        name, trips = f"c{loop.depth}", (loop.last - loop.first) * loop.step + 1
        gap = at_start.substitute({name: loop.counter + loop.step}) - at_end
        # Empty inner loops add nothing to the gap, as long as their trip count is not negative.
        if abs(loop.step) != 1 or not implies(loop.parts[0].domain, at_least(gap, least)):
            return False
        if loop.depth and trips.counters and not implies(loop.domain, at_least(trips, 0)):
            return False
        at_start, at_end = at_start.substitute({name: loop.first}), at_end.substitute({name: loop.last})
    return True
