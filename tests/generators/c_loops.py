"""Writes C programs whose loops mix every type of counter, form of header and kind of subscript."""

import random

from generators import Program

TYPES = ["int", "unsigned", "long", "size_t", "short", "unsigned char", "signed char", "unsigned short"]
FUEL = 300
MAIN = """
int main(void)
{
    static const long values[] = {0, 1, 2, 5, 17, 126, 127, 128, 254, 255, -1, -3};
    unsigned seed = 1;
    for (volatile unsigned f = 0; f < sizeof functions / sizeof *functions; f++) {
        unsigned digest = 0;
        for (volatile int round = 0; round < 200; round++) {
            long given[3];
            for (volatile int k = 0; k < 3; k++) given[k] = values[((seed = seed * 1664525u + 1013904223u) >> 16) % 12];
            for (volatile int p = 0; p < 1024; p++) pool[p] = (p + given[2]) & 15;
            const unsigned *other = pool + (round % 3 ? 512 : round % 8);
            digest = digest * 31u + functions[f](given[0], given[1], given[2], pool, other);
            for (volatile int p = 0; p < 1024; p++) digest = digest * 31u + pool[p];
        }
        printf("%u x%08x\\n", f, digest);
    }
    return 0;
}
"""


def header(draw, counter, kind, outer, is_declared):
    def term():
        name = draw.choice(["n", "m", "n", "m", "3", "0", "*b", *outer])
        return draw.choice([name, name, f"{name} + 2", f"{name} - 1", f"{name} / 2", f"({draw.choice(TYPES)}){name}"])

    start = f"{kind} " * is_declared + f"{counter} = {term()}"
    step = draw.choice("23m")
    side = draw.choice([counter] * 4 + [f"{counter} + 1", f"{counter} - 2"])
    return draw.choice(
        [
            f"{start}; {side} {draw.choice(['<', '<', '<=', '!='])} {term()}; {counter}++",
            f"{start}; {side} < {term()} && {term()} > {counter}; {counter} += {step}",
            f"{start}; {side} {draw.choice(['>', '>=', '!='])} {term()}; --{counter}",
            f"{start}; {side} {draw.choice(['>', '>='])} {term()}; {counter} -= 3",
            f"{start}; {counter}-- {draw.choice(['', '> 0', '> 2', '> m'])};",
        ]
    )


def function(draw, number):
    kinds = {name: draw.choice(TYPES) for name in "ijnm"}
    is_declared = {name: draw.random() < 0.6 for name in "ij"}
    # Each loop stops when its fuel is spent, so none runs for ever or leaves its array.
    stop = f"if (++fuel > {FUEL}) break;"
    value = draw.choice(["i - j", "i * 3u + j", "(i < j) + (j - 1 < n)", "i / 2 + j % 3", "(i - 1) >> 1", "b[fuel]"])
    index = draw.choice(
        ["i", "j", "i + 1u * j", "i - 1", "n - j", "i * (unsigned)m + j", "(unsigned char)(i + 200)", "k"]
    )
    access = f"if ((unsigned long)({index}) < 400) a[{index}] = a[{index}] * 3u + ({value});"
    return f"""
static unsigned f{number}(long first, long second, long third, unsigned *a, const unsigned *b)
{{
    {kinds["n"]} n = first;
    {kinds["m"]} m = second;
    {kinds["i"]} i = third;
    {kinds["j"]} j = 9;
    int fuel = 0;
    for ({header(draw, "i", kinds["i"], [], is_declared["i"])}) {{
        {stop}
        for ({header(draw, "j", kinds["j"], ["i"], is_declared["j"])}) {{
            {stop}
            const {draw.choice(TYPES)} k = i + 2u * j;
            {access}
        }}
    }}
    return fuel{draw.choice(["", " + 7u * i", " + 7u * i + 11u * j"])};
}}
"""


def program(seed, count):
    draw = random.Random(seed)
    table = ", ".join(f"f{number}" for number in range(count))
    text = "".join(
        [
            "#include <stddef.h>\n#include <stdio.h>\nstatic unsigned pool[1024];\n",
            *(function(draw, number) for number in range(count)),
            f"static unsigned (*const functions[])(long, long, long, unsigned *, const unsigned *) = {{{table}}};\n",
            MAIN,
        ]
    )
    return Program(".c", text, ("other-machine", "translated"))
