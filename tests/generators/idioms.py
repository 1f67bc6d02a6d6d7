"""The kernels of `kernels.py`, with what models also have: index temporaries, periodic and clamped neighbours, maxima,
guarded sums, and small routines on work arrays. Even seeds are C."""

from generators import kernels
from generators.kernels import VECTORS, Kernel


class Idioms(Kernel):
    """`p` and `q` stay from 0 to one more than the counters."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        kept = [self.language.accumulate("s", "p + 2*q")] * self.chance(0.4)
        self.lines = self.language.branch("n > 0", [*self.lines, *kept], [])

    def neighbour(self, counter):
        language, size = self.language, self.pick("n", "m")
        return self.pick(
            language.remainder(f"({counter} + 1)", size),
            language.remainder(f"({counter} - 1 + {size})", size),
            f"{language.remainder(counter, size)} + 1",
            f"({language.greater(f'{counter} - 1', '0')})",
            f"({language.lesser(f'{counter} + 1', f'{size} - 1')})",
        )

    def near(self, counter):
        if self.chance(0.25):
            return self.pick(self.neighbour(counter), self.neighbour(counter), "p", "q")
        return super().near(counter)

    def condition(self, counters):
        about_temporary = f"{self.pick('p', 'q')} {self.pick('<', '>', '==')} {self.pick('n', 'm - 1', '3', *counters)}"
        return self.pick(about_temporary, super().condition(counters))

    def temporary(self, counter):
        language, name, size = self.language, self.pick("p", "q"), self.pick("n - 1", "m - 1")
        step = [language.assign(name, f"{counter} + 1")]
        return self.pick(
            step,
            step,
            [language.assign(name, self.neighbour(counter))],
            step + language.branch(f"{name} > {size}", [language.assign(name, self.pick("0", size))], []),
            [
                language.assign(name, f"{counter} - 1"),
                *language.branch(f"{name} < 0", [language.assign(name, size)], []),
            ],
        )

    def statement(self, counters):
        if not counters or self.chance(0.75):
            return super().statement(counters)
        language, element = self.language, self.element(counters)
        size = language.size_of(element)
        place = [language.assign("q", counters[-1])] * self.chance(0.3)
        root = language.root_of(f"1 + {size}")
        return self.pick(
            language.branch(f"{size} > s", [language.assign("s", size), *place], []),
            [language.assign("s", language.greater_number("s", size))],
            language.branch(self.condition(counters), [language.assign("s", f"s + 2/{root}")], []),
            self.temporary(counters[-1]),
        )

    def loop(self, counters, body, is_plain=False):
        *outer, counter = counters
        body = (self.temporary(counter) if self.chance(0.5) else []) + body
        if is_plain or not outer or self.chance(0.75):
            return super().loop(counters, body, is_plain)
        name = self.pick("p", "q")
        # The body may set the temporary, and C would then see another bound.
        ends = self.pick((name, self.pick("n - 1", "m - 1")), ("0", f"{name} - 1"))
        if any(line.strip().startswith(f"{name} =") for line in body):
            ends = name, "m - 1"
        return self.language.loop(counter, *ends, 1, body)

    def work_array(self):
        language, size = self.language, self.pick("n", "m")
        filled = [language.assign(language.element("work", "j"), self.value(["i", "j"]))]
        other = self.pick(*VECTORS)
        reads = [language.element(other, self.near("j")), "r"]
        used = [language.assign(self.element(["i", "j"]), language.blend(reads))]
        calls = self.pick([language.smooth(size, "work", other)], [language.assign("r", language.mean(size, "work"))])
        loops = [language.loop("j", "0", f"{size} - 1", 1, each) for each in (filled, used)]
        return self.loop(["i"], loops[0] + calls + loops[1])


def program(seed, count):
    return kernels.program(seed, count, Idioms)
