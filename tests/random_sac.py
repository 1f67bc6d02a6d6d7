"""Random SaC programs on integer matrices, each with what a model in NumPy says that it prints."""

import random

import numpy as np

NAMES = "abcd"
PRELUDE = """
use StdIO: all;
use Array: all;
noinline int hidden(int n) { return n; }
noinline int[.,.] bumped(int[.,.] m, int k) { m[1,2] = m[1,2] + k; return m; }
noinline int[.,.], int[.,.] swapped(int[.,.] m, int[.,.] n) { return (n, m); }
int[.,.] halved(int[.,.] m, int k) { return k == 0 ? m : halved(m / 2 + k, k - 1); }
noinline void show(int[.,.] m)
{
  printf("%d\\n", with { ([0,0] <= [i,j] < shape(m)) : m[i,j] % 1000 * (1 + 7 * i + j); } : fold(+, 0));
}
"""


def remainder(matrix, divisor):
    return np.fmod(matrix, divisor)


def shifted(matrix, counts):
    result = np.zeros_like(matrix)
    for index in np.ndindex(matrix.shape):
        source = np.subtract(index, counts)
        if all(source >= 0) and all(source < matrix.shape):
            result[index] = matrix[tuple(source)]
    return result


def changed(matrix, index, value):
    result = matrix.copy()
    result[index] = value
    return result


def halved(matrix, count):
    return halved(np.trunc(matrix / 2).astype(int) + count, count - 1) if count else matrix


class Generator:
    def __init__(self, seed, shape):
        self.random, self.shape = random.Random(seed), shape

    def with_loop(self):
        pick, (rows, columns) = self.random, self.shape
        source, parts, text = pick.choice(NAMES), [], ""
        for _ in range(pick.randint(1, 3)):
            lower = [pick.randint(1, 2), pick.randint(0, 1)]
            upper = [pick.randint(1, rows - 1), pick.randint(1, columns)]
            step, width = pick.choice([(1, 1), (1, 1), (2, 1), (3, 2)])
            read, offset, added = pick.choice([source, *NAMES]), pick.choice([-1, 0, 0, 1]), pick.randint(1, 9)
            parts.append((lower, upper, step, width, read, offset, added))
            text += (
                f"({lower} <= [i,j] < {upper} step [{step},1] width [{width},1]) : {read}[i + {offset}, j] + {added}; "
            )
        is_new = pick.random() < 0.3

        def model(values):
            result = np.full(self.shape, 5) if is_new else values[source].copy()
            for lower, upper, step, width, read, offset, added in reversed(parts):
                for i in (i for i in range(lower[0], upper[0]) if (i - lower[0]) % step < width):
                    result[i, lower[1] : upper[1]] = values[read][i + offset, lower[1] : upper[1]] + added
            return result

        return f"with {{ {text}}} : " + (f"genarray(shape({source}), 5)" if is_new else f"modarray({source})"), model

    def expression(self, depth):
        pick = self.random
        if depth == 0:
            name = pick.choice(NAMES)
            return name, lambda values: values[name]
        (x, f), (y, g) = self.expression(depth - 1), self.expression(pick.randrange(depth))
        counts, cut = [pick.randint(-7, 7), pick.randint(-2, 2)], pick.randint(1, 3)
        other = pick.choice(NAMES)
        return pick.choice(
            [
                (f"({x} + 3 * {y}) % 101", lambda v: remainder(f(v) + 3 * g(v), 101)),
                (f"rotate({counts}, {x})", lambda v: np.roll(f(v), counts, (0, 1))),
                (f"rotate(1, hidden({counts[0]}), {x})", lambda v: np.roll(f(v), counts[0], 1)),
                (f"shift({counts}, {x})", lambda v: shifted(f(v), counts)),
                (f"reverse({x})", lambda v: f(v)[::-1]),
                (f"(drop([{cut}], {x}) ++ take([{cut}], {y}))", lambda v: np.vstack([f(v)[cut:], g(v)[:cut]])),
                (f"where({other} > 20, {x}, {y})", lambda v: np.where(v[other] > 20, f(v), g(v))),
                (f"reshape(shape(a), transpose({x}))", lambda v: f(v).T.reshape(self.shape)),
                (f"bumped({x}, {cut})", lambda v: changed(f(v), (1, 2), f(v)[1, 2] + cut)),
                (f"halved({x}, {cut})", lambda v: halved(f(v), cut)),
                self.with_loop(),
                self.with_loop(),
            ]
        )

    def block(self, count, depth):
        texts, steps = zip(*(self.statement(depth) for _ in range(count)), strict=True)
        return "\n".join(texts), lambda values: [step(values) for step in steps]

    def statement(self, depth):
        pick = self.random
        (one, other), kind, row = pick.sample(NAMES, 2), pick.randrange(9 if depth else 7), pick.randrange(4)
        if kind < 4:
            text, model = self.expression(pick.randrange(3))
            return f"{one} = {text};", lambda v: v.update({one: model(v)})
        if kind == 4:
            return f"{one}[{row}] = {other}[3 - {row}];", lambda v: v.update(
                {one: changed(v[one], row, v[other][3 - row])}
            )
        if kind == 5:
            return f"{one}[hidden({row}),1] += 4;", lambda v: v.update(
                {one: changed(v[one], (row, 1), v[one][row, 1] + 4)}
            )
        if kind == 6:
            text = pick.choice(
                [f"{one}, {other} = swapped({one}, {other});", f"t = {one}; {one} = {other}; {other} = t;"]
            )
            return text, lambda v: v.update({one: v[other], other: v[one]})
        (first, f), (second, g) = self.block(3, depth - 1), self.block(1, depth - 1)
        if kind == 7:
            text = f"if ({one}[1,1] % 2 == 0) {{ {first} }} else {{ {second} }}"
            return text, lambda v: f(v) if v[one][1, 1] % 2 == 0 else g(v)
        text = f"for (k{depth} = 0; k{depth} < hidden({row}); k{depth}++) {{ {first} }}"
        return text, lambda v: [f(v) for _ in range(row)]


def program(seed):
    """The text, and the numbers that it prints."""
    shape = [(4, 3), (9, 4), (6, 11)][seed % 3]
    extents = f"[hidden({shape[0]}), {shape[1]}]" if seed % 2 else list(shape)
    i, j = np.indices(shape)
    values = {name: (i * (5 + number) + j * j + number) % 41 for number, name in enumerate(NAMES)}
    start = [f"{x} = {{ [i,j] -> (i * {5 + k} + j * j + {k}) % 41 | [i,j] < size }};" for k, x in enumerate(NAMES)]
    body, run = Generator(seed, shape).block(8, 2)
    run(values)
    shown = " ".join(f"show({name});" for name in NAMES)
    text = f"{PRELUDE}int main() {{\nsize = {extents};\n{' '.join(start)}\n{body}\n{shown}\nreturn 0;\n}}\n"
    return text, [str((remainder(values[name], 1000) * (1 + 7 * i + j)).sum()) for name in NAMES]
