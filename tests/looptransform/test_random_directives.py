"""Random directives on random nests: what is applied keeps the result, and what is refused breaks a dependence.

LOOPWRIGHT_TEST_SEED picks other nests.
"""

import math
import os
import re
from functools import cache
from itertools import count
from random import Random

import pytest
from programs import native_output, reference_output, translated_output
from random_nests import Generator, c_program, fortran_procedure, fortran_program, loops_of, runs_of, statements_of

from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.model import spelling_of
from loopwright.analysis.polyhedral.schedule import Band, original_schedule
from loopwright.dialects import looptransform, prog
from loopwright.driver import languages
from loopwright.driver.pipelines import run_pipeline
from loopwright.lowering.looptransform.naming import resolve
from loopwright.lowering.looptransform.transformations import transform
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

SEED = int(os.environ.get("LOOPWRIGHT_TEST_SEED", "1"))
NESTS = 12
SETTINGS = Settings(output="source", auto=False)


def read(index, nest, directives):
    text = "\n".join(fortran_procedure(index, nest, directives)) + "\n"
    return languages.read(SourceFile("nest.f90", text.encode()), SETTINGS, Reading())


class Proposer:
    """Makes up directives for the loops that a schedule has, each as an op and as text."""

    def __init__(self, random):
        self.random, self.numbers = random, count()

    def ids(self, count):
        return [f"g{next(self.numbers)}" for _ in range(count)]

    def propose(self, schedule):
        pick, named = self.random.choice, [band for band in schedule.bands if self.name(band)]
        chain = [pick(named)] if named else []
        while chain and (inner := [node for node in chain[-1].body if node in named]) and self.random.random() < 0.8:
            chain.append(pick(inner))
        following = [node for node in schedule.siblings(chain[0]) if node in named] if chain else []
        names = list(map(self.name, chain))
        choices = [self.tile, self.reverse, self.unroll, self.distribute, self.split, self.mark, self.pack] * bool(
            chain
        )
        choices += [self.interchange, self.interchange, self.skew, self.tile] * (len(chain) > 1)
        if len(following) > 1 and self.random.random() < 0.5:
            return self.fuse(list(map(self.name, following[:2])))
        self.band = chain[0] if chain else None
        return pick(choices)(names) if choices else None

    @staticmethod
    def name(band):
        return next((name for name in band.names if re.fullmatch(r"[lg]\d+", name)), None)

    @staticmethod
    def both(op, verb, **clauses):
        listed = (f"{key}({', '.join(map(str, values))})" for key, values in clauses.items())
        return op, f"({', '.join(op.words_of('loops'))}) {verb} {' '.join(listed)}"

    def tile(self, names):
        sizes, ids, peel = (
            self.random.choices([2, 3, 4], k=len(names)),
            self.ids(2 * len(names)),
            self.random.random() < 0.2,
        )
        op = looptransform.TileOp(names, ids, ["peel"] * peel, sizes=sizes)
        return self.both(
            op,
            "tile" + " peel(rectangular)" * peel,
            sizes=sizes,
            floor_ids=ids[: len(names)],
            tile_ids=ids[len(names) :],
        )

    def interchange(self, names):
        order = self.random.sample(names, len(names))
        return self.both(looptransform.InterchangeOp(names, permutation=order), "interchange", permutation=order)

    def skew(self, names):
        factor = self.random.choice([1, 1, 2, -1])
        return self.both(looptransform.SkewOp(names[:2], factor=factor), "skew", factor=[factor])

    def reverse(self, names):
        return self.both(looptransform.ReverseOp(names[:1]), "reverse")

    def unroll(self, names):
        factor, jam, ids = self.random.choice([2, 3]), self.random.random() < 0.6, self.ids(1)
        op = looptransform.UnrollOp(names[:1], ids, ["jam"] * jam, factor=factor)
        return self.both(op, "unrollingandjam" if jam else "unrolling", factor=[factor], unrolled_ids=ids)

    def distribute(self, names):
        ids = self.ids(2)
        return self.both(
            looptransform.DistributeOp(names, ids, split_at=[1]), "fission", split_at=[1], fissioned_ids=ids
        )

    def fuse(self, names):
        ids = self.ids(1)
        return self.both(looptransform.FuseOp(names, ids), "fuse", fused_id=ids)

    def split(self, names):
        op, at = looptransform.SplitOp(names[:1], ids := self.ids(2)), self.random.choice([1, 3, 6])
        prog.Builder.at_end(op.at).fill(op.at, lambda: [at])
        return self.both(op, "split", at=[at], split_ids=ids)

    def mark(self, names):
        if self.random.random() < 0.5:
            return self.both(looptransform.ParallelizeOp(names[-1:]), "parallelize_thread")
        name = [self.random.choice(names)]
        return self.both(looptransform.VectorizeOp(name, width=4), "vectorize", width=[4])

    def pack(self, names):
        array = self.random.choice(
            [each.array for statement in self.band.statements for each in statement.references] or [None]
        )
        op = looptransform.PackOp(names[:1], operands=[array.root]) if array else None
        return op and self.both(op, "pack", array=[array.spelling])


def first_schedule(index, nest):
    module = read(index, nest, [])
    for op in list(prog.walk(module)):
        if isinstance(op, looptransform.RequestOp):
            prog.erase(op)
    loops = [op for op in next(prog.procedures_in(module)).body.block.ops if isinstance(op, prog.LoopOp)]
    schedule = original_schedule(model_nest(loops, SETTINGS))
    for key, loop in zip([band.key for band in schedule.bands], loops_of(nest), strict=True):
        schedule = transform(schedule, looptransform.NameOp([key], [loop.name]))
    return schedule


@cache
def explored():
    """The nests with their accepted directives; and with each refused one, the schedule that it would have made."""
    accepted, refused = [], []
    for index in range(NESTS):
        random = Random(f"{SEED} {index}")
        nest, proposer, directives = Generator(random).nest(), Proposer(random), []
        schedule, wanted = first_schedule(index, nest), random.randint(1, 4)
        for _ in range(12):
            if not (proposal := proposer.propose(schedule)):
                continue
            op, text = proposal
            try:
                candidate = transform(schedule, op, resolve(schedule, op, op.words_of("loops")))
            except Refusal:
                continue
            finally:
                op.drop_all_references() if op.operands else None
            if any(
                band.packings and any(each.width or each.packings for each in candidate.paths[band])
                for band in candidate.bands
            ):
                continue
            if not check(candidate).is_legal:
                refused.append((index, nest, [*directives, text], candidate))
            elif len(directives) < wanted:
                schedule, directives = candidate, [*directives, text]
        accepted.append((nest, directives))
    return accepted, refused


@pytest.mark.parametrize("route", [translated_output, native_output])
@pytest.mark.parametrize(("suffix", "program"), [("c", c_program), ("f90", fortran_program)])
def test_what_is_applied_keeps_the_result(tmp_path, suffix, program, route):
    cases, _ = explored()
    assert sum(len(directives) for _, directives in cases) > NESTS
    source = tmp_path / f"nests.{suffix}"
    source.write_text(program(cases))
    assert route(source, tmp_path).splitlines() == reference_output(source, tmp_path).splitlines()


def test_what_is_refused_breaks_a_dependence():
    _, refused = explored()
    assert len(refused) > NESTS
    for index, nest, directives, schedule in refused:
        with pytest.raises(Refusal) as caught:
            run_pipeline("to-source", read(index, nest, directives))
        if caught.value.code == "broken-dependence":
            sizes = {name: int(size) for name, size in re.findall(r"\b([nm]) = (-?\d+)", caught.value.notes[-1].text)}
            assert has_conflict(
                nest, schedule, re.findall("`(.*)`", caught.value.text)[0], {"n": 5, "m": 5, **sizes}
            ), (index, directives)
        else:
            assert caught.value.code == "cannot-tell" and "`q`" in str(caught.value)


def has_conflict(nest, schedule, array, sizes):
    """Whether two runs that touch one element, one to write it, are swapped or run at once; without isl."""
    model = {id(node): each for node, each in zip(statements_of(nest), schedule.nest.statements, strict=True)}
    values = {"ld": 100, "x": 2, **sizes}
    known = {"floor": math.floor}
    for name, parameter in schedule.nest.invariants.parameters.items():
        known[name] = values.get(spelling_of(parameter.value), 0)
    earlier = {}
    for node, counters, reads, writes in runs_of(nest, values):
        now = time_of(schedule, model[id(node)], known | {f"c{depth}": each for depth, each in enumerate(counters)})
        for cell in (each for each in reads | writes if each[0] == array):
            if any(is_out_of_order(then, now) for then, wrote in earlier.get(cell, ()) if wrote or cell in writes):
                return True
            earlier.setdefault(cell, []).append((now, cell in writes))
    return False


def time_of(schedule, statement, symbols):
    def value(text):
        return eval(str(text).replace(" = ", " == "), {}, symbols)

    (leaf,) = (each for each in schedule.leaves if each.statement is statement and value(each.only))
    nodes = (*schedule.paths[leaf], leaf)
    counters = [value(each) * band.step for each, band in zip(leaf.values, nodes, strict=False)]
    return [
        (schedule.siblings(node).index(node), counter, node)
        for node, counter in zip(nodes, [*counters, 0], strict=True)
    ]


def is_out_of_order(then, now):
    for (old_place, old_counter, node), (place, counter, _) in zip(then, now, strict=False):
        if old_place != place:
            return place < old_place
        if old_counter != counter:
            return counter < old_counter or (isinstance(node, Band) and bool(node.parallel or node.width))
    return False
