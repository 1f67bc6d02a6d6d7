"""Random directives on the nests of `nests.py`, in C for even seeds and in Fortran for odd ones."""

import re
from functools import cache
from itertools import count
from random import Random

from generators import Program
from generators.nests import Generator, c_program, fortran_procedure, fortran_program, loops_of
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.schedule import original_schedule
from loopwright.dialects import looptransform, prog
from loopwright.driver import languages
from loopwright.lowering.looptransform.naming import resolve
from loopwright.lowering.looptransform.transformations import transform
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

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
def explored(seed, nests):
    """The nests with their accepted directives; and with each refused one, the schedule that it would have made."""
    accepted, refused = [], []
    for index in range(nests):
        random = Random(f"{seed} {index}")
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


def program(seed, routines):
    cases, _ = explored(seed, routines)
    suffix, text = (".f90", fortran_program(cases)) if seed % 2 else (".c", c_program(cases))
    return Program(suffix, text, ("default", "translated"))
