"""Products, convolutions and sweeps as `kernels.py` has them, but with tests on their counters, rows that are skipped,
searches for the best element, and updates of a table. Even seeds are C."""

from generators import kernels
from generators.kernels import VECTORS, Kernel


class Guarded(Kernel):
    def test_of(self, counters):
        one, other = self.random.sample([*counters, self.pick("m", "3", "n/2", "steps", "steps")], 2)
        parity = f"{self.language.remainder('(' + ' + '.join(counters[-2:]) + ')', 2)} == {self.pick(0, 1)}"
        return self.pick(*[f"{self.near(one)} {self.pick('<', '>', '>=', '<=')} {other}"] * 4, parity)

    def guarded(self, counters, body):
        language, test = self.language, self.test_of(counters)
        return self.pick(
            language.branch(test, body, []),
            language.branch(test, body, self.statement(counters) * self.chance(0.3)),
            [*language.branch(test, [language.SKIP], []), *body],
        )

    def loop(self, counters, body, is_plain=False):
        is_innermost = not any(line.startswith(("for", "do ")) for line in body)
        return super().loop(
            counters, self.guarded(counters, body) if self.chance(0.5 if is_innermost else 0.15) else body, is_plain
        )

    def nests(self):
        return self.pick(self.convolution, self.search, self.table, self.relaxation, self.contraction)()

    def in_time(self):
        return self.nests() if self.chance(0.7) else self.language.loop("t", "1", "steps", 1, self.relaxation())

    def work_array(self):
        return self.contraction()

    def convolution(self):
        self.depth, language = 3, self.language
        reach, shift = self.pick("steps", "2"), self.pick("", " - 1")
        at = f"j + k{shift} + {self.pick('t', '0')}"
        product = language.add_product(
            language.element("c", "i", "j"), language.element("a", "t", at), language.element("b", "i", "k + t")
        )
        body = self.pick([product], language.branch(f"{at} < {self.pick('n', 'm')}", [product], []))
        body = language.loop("t", "0", "1", 1, language.loop("k", "0", f"({language.lesser(reach, str(1))})", 1, body))
        return self.loop(["i"], self.loop(["i", "j"], body, is_plain=True), is_plain=True)

    def search(self):
        language, counters = self.language, ["i", "j"]
        value = self.pick(self.element(counters), language.root_of(language.size_of(self.element(counters))))
        found = [language.assign("s", "r"), language.assign("q", "j"), *[language.assign("p", "i")] * self.chance(0.5)]
        test = f"r {self.pick('<', '>', '<=', '>=')} s"
        body = [language.assign("r", value), *language.branch(test, found, [])]
        body = self.statement(counters) * self.chance(0.3) + body
        kept = language.assign(language.element(self.pick(*VECTORS), "i"), "s + q + 2*p")
        start = [language.assign("s", self.pick("0", "1", "200"))] * self.chance(0.7)
        return self.loop(["i"], [*start, *self.loop(counters, body), kept])

    def table(self):
        language, counters, name = self.language, ["i", "j"], self.pick(*VECTORS)
        slot = language.element("picks", self.pick("j", "i", "(i + j)/2"))
        term = language.root_of(f"1 + {language.size_of(self.element(counters, 'ab'))}")
        body = [language.assign("q", slot), language.accumulate(language.element(name, "q"), term)]
        body += [language.accumulate(language.element(name, "q + 1"), self.value(counters))] * self.chance(0.4)
        body = self.pick(body, language.branch(self.condition(counters), body, []))
        return self.loop(["i"], self.loop(counters, body))

    def relaxation(self):
        language, counters = self.language, ["i", "j"]
        around = [
            language.element("a", i, j) for i, j in (("i - 1", "j"), ("i", "j - 1"), ("i", "j + 1"), ("i + 1", "j"))
        ]
        body = [
            language.assign("r", language.blend([*around, language.element("b", "i", "j")])),
            language.assign(language.element("a", "i", "j"), "r"),
            *[language.add_product("s", "r", "r")] * self.chance(0.6),
        ]
        coloured = language.loop("j", language.remainder("(i + k)", 2), "m - 1", 2, body)
        return self.pick(
            self.loop(["i"], self.loop(counters, body, is_plain=True), is_plain=True),
            language.loop("k", "0", "1", 1, language.loop("i", "0", "n - 1", 1, coloured)),
        )


def program(seed, count):
    return kernels.program(seed, count, Guarded)
