"""Random loop bodies whose iterations branch, leave and repeat in their own ways."""

import random

from generators import Program

LEVELS = 6


class Body:
    """Integer statements on column `i`, so that results are exact. `x`, `y`, `k`, `m` and `work` are its own."""

    def __init__(self, generator):
        self.random = generator
        self.labels = 0

    def level(self, counters):
        return self.random.choice([*counters, *counters, "2", f"1 + modulo(x, {LEVELS})"])

    def operand(self, counters):
        level = self.level(counters)
        choices = ["x", "y", "i", "k", "7", f"a(i, {level})", f"b(i + 1, {level})", f"work({level})", f"table({level})"]
        return self.random.choice([*choices, *counters, f"b(n + 1 - i, {level})", "b(1 + modulo(y, n), 1)"])

    def value(self, counters):
        one, other, third = (self.operand(counters) for _ in range(3))
        forms = [f"{one} + {other}", f"{one}*3 - {other}", f"max({one}, {other})", f"{one}/(1 + abs({other}))", one]
        return f"modulo({self.random.choice(forms)} + merge(1, {third}, wet(i)), 23)"

    def test(self, counters):
        varying = f"{self.operand(counters)} > {self.operand(counters)}"
        return self.random.choice([varying, varying, f"mod({self.operand(counters)}, 3) == 0", "wet(i)", "n > 9"])

    def block(self, depth, counters, loops):
        return [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, counters, loops)]

    def statement(self, depth, counters, loops):
        kind = self.random.choice(["set", "set", "jump"] + ["if", "if", "do", "do", "while"] * (depth < 3))
        if kind == "jump":
            target = self.random.choice([*loops, *loops, "columns"])
            verb = "cycle" if target == "columns" else self.random.choice(["exit", "cycle"])
            return [f"if ({self.test(counters)}) {verb} {target}"]
        if kind == "if":
            otherwise = ["else", *self.block(depth + 1, counters, loops)] * self.random.randint(0, 1)
            return [f"if ({self.test(counters)}) then", *self.block(depth + 1, counters, loops), *otherwise, "end if"]
        if kind in ("do", "while") and len(loops) < 2:
            return self.loop(kind, depth, counters, loops)
        level = self.level(counters)
        return [f"{self.random.choice(['x', 'y', f'a(i, {level})', f'work({level})'])} = {self.value(counters)}"]

    def loop(self, kind, depth, counters, loops):
        self.labels += 1
        label, counter = f"loop{self.labels}", "km"[len(loops)]
        body = self.block(depth + 1, [*counters, counter], [*loops, label])
        if kind == "while":
            head = [
                f"{counter} = 0",
                f"{label}: do while ({counter} < modulo(x, {LEVELS}))",
                f"{counter} = {counter} + 1",
            ]
            return [*head, *body, f"end do {label}"]
        first, last = (self.random.choice([usual, f"1 + modulo({self.operand(counters)}, {LEVELS})"]) for usual in "16")
        bounds = self.random.choice([f"{first}, {last}", f"{last}, {first}, -1", f"1, {last}, 2"])
        return [f"{label}: do {counter} = {bounds}", *body, f"end do {label}"]


def program(seed, routines):
    generator, lines = random.Random(seed), ["module kernels", "implicit none", "contains"]
    for index in range(routines):
        lines += [
            f"subroutine kernel{index}(n, a, b, table, wet)",
            "integer, intent(in) :: n, b(:, :), table(:)",
            "integer, intent(inout) :: a(:, :)",
            "logical, intent(in) :: wet(n)",
            f"integer :: i, k, m, x, y, work({LEVELS})",
            f"!$omp simd simdlen({generator.choice([4, 8, 16, 24])}) private(k, m, x, y, work)",
            f"columns: do i = {generator.choice(['1, n', '1, n', 'n, 1, -1', '1, n, 3'])}",
            *["x = b(i, 1)", "y = 3", "k = 0", "work = i"],
            *Body(generator).block(0, [], []),
            "a(i, 1) = a(i, 1) + x + 2*y + 3*k + 5*work(2)",
            "end do columns",
            "end subroutine",
        ]
    lines += [
        "end module",
        "use kernels",
        "integer :: a(80, 6), b(41, 6), table(6) = [3, 1, 4, 1, 5, 9], n, j",
        "logical :: wet(40)",
    ]
    lines += ["b = reshape([(mod(j*j, 19), j = 1, 246)], shape(b))", "wet = b(:40, 3) > 6", "do n = 0, 40, 5"]
    for index in range(routines):
        columns = "::2" if index % 5 == 0 else ":"
        lines += ["a = 2", f"call kernel{index}(n, a({columns}, :), b, table, wet)"]
        lines += [f"print *, {index}, n, sum(a*reshape([(j, j = 1, 480)], shape(a)))"]
    return Program(".f90", "\n".join([*lines, "end do", "end\n"]), ("default", "other-machine"), ("-fopenmp",))
