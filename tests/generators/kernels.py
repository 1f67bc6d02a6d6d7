"""Seeded random loop nests in C and Fortran.

Even seeds are C. Elements are masked integers, or reals whose bits `-ffp-model=strict` must keep. Each kernel runs on
several sizes, in C also on arrays that overlap, and each run prints a hash of all that it may have changed.
"""

from generators import Chooser, Program
from generators.languages import C, Fortran

SMALL = [(0, 3, 2), (1, 1, 1), (2, 5, 0), (9, 7, 3), (37, 34, 11)]
LARGE = {2: (421, 398, 27), 3: (141, 133, 2)}
"""`n`, `m` and `steps`, by how many loops run over a size: enough for tiles and threads."""
MATRICES, VECTORS = "abc", "xyz"


class Kernel(Chooser):
    """Counters stay from 0 to the greater size, and arrays have room for two more either way."""

    def __init__(self, seed, number, language):
        super().__init__(seed, number)
        self.language = language
        self.depth = 2
        self.lines = self.pick(self.nests, self.nests, self.in_time, self.in_time, self.contraction, self.work_array)()

    # Expressions

    def near(self, counter):
        return self.pick(counter, counter, counter, f"{counter} {self.pick('+', '-')} {self.pick(1, 1, 2)}")

    def subscript(self, counters, usual):
        if self.chance(0.85):
            return self.near(usual)
        counter = self.pick(*counters)
        return self.pick(
            counter, "0", "1", f"n + m - {counter}", f"{counter}/2", self.language.element("picks", counter)
        )

    def element(self, counters, names=MATRICES):
        if not counters:
            return self.language.element(self.pick(*VECTORS), self.pick("0", "1"))
        if len(counters) == 1 or self.chance(0.2):
            if self.chance(0.75):
                along = self.pick(*counters)
                return self.language.element(
                    self.pick(*VECTORS), self.pick(*[self.subscript(counters, along)] * 5, " + ".join(counters[-2:]))
                )
            counters = self.pick([counters[0], "1"], ["0", counters[0]], counters[:1] * 2)
        rows, columns = self.pick(*[counters[-2:]] * 3, self.random.sample(counters, 2))
        return self.language.element(
            self.pick(*names), self.subscript(counters, rows), self.subscript(counters, columns)
        )

    def value(self, counters, scalars=("r",)):
        terms = [
            self.pick(*[self.element(counters)] * 4, *scalars, *counters[-1:]) for _ in range(self.pick(1, 2, 2, 3))
        ]
        return self.language.blend(terms)

    def condition(self, counters):
        one, other = self.pick(*counters), self.pick(*counters, "m", "3", "n/2")
        return self.pick(
            f"{one} {self.pick('<', '>', '==', '>=')} {other}",
            f"{self.language.remainder(one, self.pick(2, 3))} == 0",
            *[f"{self.element(counters)} > {self.element(counters)}"] * 2,
        )

    # Statements

    def statement(self, counters):
        language, target, value = self.language, self.element(counters), self.value(counters)
        forms = [
            *[[language.assign(target, value)]] * 4,
            *[[language.accumulate(target, value)]] * 2,
            [language.assign("r", self.value(counters, ())), language.assign(target, self.value(counters, ("r", "r")))],
            [language.assign("r", value)],
            [language.accumulate("s", self.value(counters, ()))],
            [language.assign("s", language.greater("s", value))],
        ]
        if counters:
            otherwise = self.pick([], [language.assign(self.pick(target, "r"), self.value(counters))])
            forms += [language.branch(self.condition(counters), self.pick(*forms), otherwise)] * 2
        return self.pick(*forms)

    def loop(self, counters, body, is_plain=False):
        *outer, counter = counters
        size = self.pick("n", "m")
        ranges = [("0", f"{size} - 1")] * 4 + [("1", f"{size} - 2")]
        ranges += [] if is_plain else [(("0", "2"))]
        ranges += [self.pick(("0", each), ("0", f"{each} - 1"), (f"{each} + 1", f"{size} - 1")) for each in outer] * 2
        step = 1 if is_plain else self.pick(*[1] * 8, -1, 2)
        return self.language.loop(counter, *self.pick(*ranges), step, body)

    def nest(self, outer, depth):
        counters = [*outer, "ijk"[len(outer)]]
        body = []
        for _ in range(self.pick(1, 1, 1, 2, 2, 3) if depth == 1 else self.pick(0, 0, 1)):
            body += self.statement(counters)
        for _ in range(self.pick(1, 1, 1, 2) * (depth > 1)):
            body += self.nest(counters, depth - 1) + self.statement(counters) * self.chance(0.2)
        if self.chance(0.02):
            body += self.language.branch(self.condition(counters), [self.language.LEAVE], [])
        return self.loop(counters, body)

    # Families

    def nests(self):
        self.depth = self.pick(2, 2, 3)
        depths = [self.depth] + [self.pick(1, 2, 2) for _ in range(self.pick(0, 1, 2) * (self.depth == 2))]
        return [line for depth in depths for line in self.nest([], depth) + self.statement([]) * self.chance(0.2)]

    def sweep(self, counters, target, sources):
        def at(name, subscripts):
            return self.language.element(name, *subscripts)

        reads = [at(self.pick(*sources), map(self.near, counters)) for _ in range(self.pick(1, 3, 4))]
        body = [self.language.assign(at(target, counters), self.language.blend(reads))]
        body += self.statement(counters) if self.chance(0.08) else []
        for depth in range(len(counters), 0, -1):
            body = self.language.loop(
                counters[depth - 1], *self.pick(("1", "{} - 2"), ("0", "{} - 1")), self.pick(*[1] * 15, -1), body
            )
            body[0] = body[0].replace("{}", "nm"[depth - 1])
        return body

    def in_time(self):
        counters, (one, other, third) = self.pick((["i"], VECTORS), *[(["i", "j"], MATRICES)] * 3)
        sweeps = self.pick(
            [(other, one), (one, other)],
            [(one, one + one + third)],
            [(other, one + third), (third, other + third), (one, one + third)],
        )
        body = []
        for target, sources in sweeps:
            body += self.sweep(counters, target, sources)
            body += self.pick(self.statement([]), self.nest([], 1)) if self.chance(0.15) else []
        return self.language.loop("t", "1", "steps", 1, body)

    def contraction(self):
        self.depth, language = 3, self.language
        result, left, right = self.pick("cab", "cab", "caa", "aaa", "bab")
        target = language.element(result, "i", "j")
        factors = [language.element(name, *self.pick(at, at, at[::-1])) for name, at in ((left, "ik"), (right, "kj"))]
        is_scalar = self.chance(0.3)
        order = ["i", "j", "k"] if is_scalar else self.random.sample("ijk", 3)
        body = self.loop(order, [language.add_product("r" if is_scalar else target, *factors)], is_plain=True)
        if order[2] == "k":
            start = self.pick(
                [], [language.assign("r" if is_scalar else target, self.pick("0", self.value(order[:2], ())))]
            )
            body = [*start, *body, *[language.assign(target, language.blend(["r", target]))] * is_scalar]
        return self.loop(order[:1], self.loop(order[:2], body, is_plain=True), is_plain=True)

    def work_array(self):
        language, counters = self.language, ["i", "j"]
        name, size = self.pick("work", "z"), self.pick("n - 1", "m - 1")
        filled = [language.assign(language.element(name, "j"), self.value(counters))]
        filled = language.branch(self.condition(counters), filled, []) if self.chance(0.15) else filled
        reads = [language.element(name, self.near("j")), self.element(counters)]
        used = [language.assign(self.element(counters), language.blend(reads))]
        ranges = self.pick(("0", size), ("2", f"{size} - 2"))
        return self.loop(["i"], language.loop("j", "0", size, 1, filled) + language.loop("j", *ranges, 1, used))


def program(seed, count, family=Kernel):
    language = (Fortran if seed % 2 else C)(is_real=seed % 4 >= 2)
    routines, calls = [], []
    for number in range(count):
        kernel = family(seed, number, language)
        routine, call = language.kernel(number, kernel.lines, kernel.random)
        routines += routine
        calls += [line for sizes in (*SMALL, LARGE[kernel.depth]) for line in call(*sizes)]
    routes = ("default", "other-machine", "translated", *["strict"] * language.is_real)
    return Program(language.SUFFIX, language.program(routines, calls), routes, is_exact=not language.is_real)
