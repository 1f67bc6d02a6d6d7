"""SaC programs on integer arrays of one to three axes, each with what a model in NumPy says that it prints.

An expression is made for a given shape, as its text and a function from the variables' values to its own.
"""

import numpy as np

from generators import Chooser, Program

SHAPES = [(3,), (12,), (40,), (4, 3), (9, 4), (6, 11), (17, 16), (20, 2), (3, 4, 5), (5, 9, 3), (2, 3, 10)]
SHAPES += [(5, 5), (3, 3, 3), (12, 10)]
PRELUDE = """
use StdIO: all;
use Array: all;
noinline int hidden(int n) { return n; }
noinline int[*] bumped(int[*] m, int k) { if (k > 1) m[0 * shape(m)] += k; return m; }
noinline int[*], int[*] swapped(int[*] m, int[*] n) { return (n, m); }
noinline int[*] either(bool is_first, int[*] m, int[*] n) { return is_first ? m : n; }
int[*] unranked(int[*] m) { return reshape(take([hidden(dim(m))], shape(m)), m); }
int[+] halved(int[+] m, int k) { return k == 0 ? m : halved(m / 2 + k, k - 1); }
int[*] mixed(int[*] m, int[*] n) { return (m + 3 * n) % 101; }
struct Pair { int count; double weight; };
int[*] unpaired(struct Pair[*] p) { p.count += toi(p.weight); return p.count - toi(reverse(p).weight); }
noinline int digest(int[*] m)
{
  return with { (0 * shape(m) <= iv < shape(m)) : m[iv] % 1000 * (1 + sum(iv * iv) + iv[0]); } : fold(+, 0);
}
"""


def block_of(array, shape, offset):
    result = np.zeros(shape, int)
    for index in np.ndindex(shape):
        source = np.add(index, offset)
        if all(source >= 0) and all(source < array.shape):
            result[index] = array[tuple(source)]
    return result


def changed(array, index, value):
    result = array.copy()
    result[index] = value
    return result


def halved(array, count):
    return halved(np.trunc(array / 2).astype(int) + count, count - 1) if count else array


def digest(array):
    index = np.indices(array.shape)
    return (np.fmod(array, 1000) * (1 + (index * index).sum(0) + index[0])).sum()


def replaced(shape, axis, extent):
    return (*shape[:axis], extent, *shape[axis + 1 :])


class Expressions(Chooser):
    def __init__(self, *seed):
        super().__init__(*seed)
        self.between = self.random.randint
        self.secrecy = self.pick(0, 0, 0.1, 0.5)
        self.forgetfulness = self.pick(0, 0, 0, 0, 0.3)
        shapes = self.random.sample(SHAPES, 2)
        self.shapes = {"a": shapes[0], "b": shapes[0], "c": shapes[0], "d": shapes[1]}
        self.forms = [getattr(self, name) for name in dir(self) if name.startswith("form_")]

    def number(self, value):
        return f"hidden({value})" if self.chance(self.secrecy) else str(value)

    def vector(self, values):
        return f"[{', '.join(map(self.number, values))}]"

    def table(self, shape):
        factors, names = [self.between(1, 9) for _ in shape], "ijklmn"[: len(shape)]
        terms = " + ".join(f"{factor} * {name}" for factor, name in zip(factors, names, strict=True))
        index = np.indices(shape)
        value = (np.tensordot(factors, index, 1) + index[-1] * index[0]) % 41
        pattern = f"[{','.join(names)}]"
        return (
            f"{{ {pattern} -> ({terms} + {names[-1]} * i) % 41 | {pattern} < {self.vector(shape)} }}",
            lambda _: value,
        )

    def ranked(self, text, shape):
        return f"((int[{','.join('.' * len(shape))}]) {text})" if self.forgetfulness else text

    def expression(self, shape, depth):
        text, model = self.plain_expression(shape, depth)
        return f"unranked({text})" if self.chance(self.forgetfulness) else text, model

    def plain_expression(self, shape, depth):
        if depth > 0 and len(shape) <= 3:
            return self.pick(*self.forms)(shape, depth - 1)
        if names := [name for name, own in self.shapes.items() if own == shape]:
            name = self.pick(*names)
            return name, lambda v: v[name]
        if (names := [name for name, own in self.shapes.items() if len(own) == len(shape)]) and self.chance(0.7):
            name = self.pick(*names)
            return f"take({self.vector(shape)}, {name})", lambda v: block_of(v[name], shape, 0)
        return self.table(shape)

    def two(self, shape, depth):
        return *self.expression(shape, depth), *self.expression(shape, self.between(0, depth))

    def form_arithmetic(self, shape, depth):
        x, f, y, g = self.two(shape, depth)
        return self.pick(
            (f"mixed({x}, {y})", lambda v: np.fmod(f(v) + 3 * g(v), 101)),
            (f"max({x} - 7, {y} / 3)", lambda v: np.maximum(f(v) - 7, np.trunc(g(v) / 3).astype(int))),
            (f"where({x} > 20, {y}, 4)", lambda v: np.where(f(v) > 20, g(v), 4)),
        )

    def form_movement(self, shape, depth):
        (x, f), counts = self.expression(shape, depth), [self.pick(0, 1, -1, 2, -7) for _ in shape]
        axis = self.random.randrange(len(shape))
        return self.pick(
            (f"rotate({self.vector(counts)}, {x})", lambda v: np.roll(f(v), counts, range(len(shape)))),
            (f"shift({self.vector(counts)}, {x})", lambda v: block_of(f(v), shape, np.negative(counts))),
            (f"reverse({self.number(axis)}, {x})", lambda v: np.flip(f(v), axis)),
        )

    def form_cut(self, shape, depth):
        counts = [self.pick(0, 0, 1, -1, 2) for _ in shape]
        x, f = self.expression(tuple(map(int, np.add(shape, np.abs(counts)))), depth)
        wanted = [-extent if count > 0 else extent for extent, count in zip(shape, counts, strict=True)]
        offset = np.maximum(counts, 0)
        return self.pick(
            (f"drop({self.vector(counts)}, {x})", lambda v: block_of(f(v), shape, offset)),
            (f"take({self.vector(wanted)}, {x})", lambda v: block_of(f(v), shape, offset)),
            (f"tile({self.vector(shape)}, {self.vector(counts)}, {x})", lambda v: block_of(f(v), shape, counts)),
        )

    def form_catenation(self, shape, depth):
        axis = self.random.randrange(min(2, len(shape)))
        if shape[axis] < 2:
            return self.expression(shape, depth)
        cut = self.pick(1, self.between(1, shape[axis] - 1))
        x, f = self.expression(replaced(shape, axis, cut), depth)
        y, g = self.expression(replaced(shape, axis, shape[axis] - cut), 0)
        text = f"{{ [r] -> ({x})[r] ++ ({y})[r] | [r] < [{shape[0]}] }}" if axis else f"({x} ++ {y})"
        return text, lambda v: np.concatenate([f(v), g(v)], axis)

    def form_rearrangement(self, shape, depth):
        x, f = self.expression(shape[::-1], depth)
        return self.pick(
            (f"transpose({x})", lambda v: f(v).T),
            (f"reshape({self.vector(shape)}, {x})", lambda v: f(v).reshape(shape)),
        )

    def form_slice(self, shape, depth):
        axis, extent = self.between(0, len(shape)), self.pick(2, 3, 9)
        x, f = self.expression(larger := (*shape[:axis], extent, *shape[axis:]), depth)
        x = self.ranked(x, larger)
        index = ",".join(["."] * axis + ["@"] + ["."] * (len(shape) - axis))
        total = f"with {{ ([0] <= [s] < [{self.number(extent)}]) : ({x})[{index.replace('@', 's')}]; }}"
        return self.pick(
            (f"({x})[{index.replace('@', self.number(1))}]", lambda v: f(v).take(1, axis)),
            (f"({total} : fold(+, genarray({self.vector(shape)}, 1)) % 97)", lambda v: np.fmod(1 + f(v).sum(axis), 97)),
        )

    def form_call(self, shape, depth):
        (x, f, y, g), count = self.two(shape, depth), self.between(1, 2)
        first = (0,) * len(shape)
        return self.pick(
            (f"bumped({x}, {count})", lambda v: changed(f(v), first, f(v)[first] + count * (count > 1))),
            (f"halved({x}, {count})", lambda v: halved(f(v), count)),
            (f"either({count} > 1, {x}, {y})", f if count > 1 else g),
            (f"(hidden({count}) > 1 ? {x} : {y})", f if count > 1 else g),
        )

    def form_periodic(self, shape, depth):
        (x, f), counts = self.expression(shape, 0), [self.between(-2, 2) for _ in shape]
        moved, extents = f"iv + {self.vector(counts)}", self.vector(shape)
        index = self.pick(f"mod({moved}, {extents})", f"({moved} + 2 * {extents}) % {extents}")
        text = f"{{ iv -> ({x})[{index}] | iv < {extents} }}"
        return text, lambda v: np.roll(f(v), np.negative(counts), range(len(shape)))

    def form_stencil(self, shape, depth):
        (x, f, y, g), names = self.two(shape, 0), self.vector(shape)
        inner = tuple(slice(1, -1) for _ in shape)
        cells = f"iv -> ({x})[iv - 1] * ({x})[iv + 1] % 7 | 0 * {names} < iv < {names} - 1; iv -> 3 | iv < {names}"

        def model(values):
            before, after = (np.roll(f(values), count, range(len(shape))) for count in (1, -1))
            return changed(np.full(shape, 3), inner, np.fmod(before * after, 7)[inner]) - g(values)

        return f"({{ {cells} }} - {y})", model

    def form_chosen_rows(self, shape, depth):
        (x, f, y, g), cut = self.two(shape, 0), self.between(0, shape[0])
        text = f"{{ [r] -> r < {self.number(cut)} ? ({x})[r] : ({y})[r] - ({x})[0] | [r] < [{shape[0]}] }}"
        return text, lambda v: np.concatenate([f(v)[:cut], (g(v) - f(v)[0])[cut:]])

    def form_ravel(self, shape, depth):
        (x, f), size = self.expression(shape, depth), self.vector([int(np.prod(shape))])
        return f"reshape({self.vector(shape)}, rotate(1, reshape({size}, {x})))", lambda v: np.roll(f(v), 1)

    def form_struct(self, shape, depth):
        (x, f, y, g), names = self.two(shape, 0), self.vector(shape)
        x, y = self.ranked(x, shape), self.ranked(y, shape)
        pairs = f"{{ iv -> Pair{{({x})[iv], tod(({y})[iv])}} | iv < {names} }}"
        return f"unpaired({pairs})", lambda v: f(v) + g(v) - np.flip(g(v), 0)

    def generator(self, frame):
        """Its text, and which indices it has."""
        lower = [self.pick(0, 0, 1, self.between(0, extent)) for extent in frame]
        upper = [self.pick(extent, extent, extent - 1, self.between(0, extent)) for extent in frame]
        text, steps, widths = f"{self.vector(lower)} <= iv < {self.vector(upper)}", [1] * len(frame), [1] * len(frame)
        if self.chance(0.3):
            steps, widths = zip(*(self.pick((1, 1), (2, 1), (2, 1), (3, 2)) for _ in frame), strict=True)
            text += f" step {self.vector(steps)} width {self.vector(widths)}"
        axes = zip(np.indices(frame), lower, upper, steps, widths, strict=True)
        inside = np.all([(i >= low) & (i < up) & ((i - low) % step < width) for i, low, up, step, width in axes], 0)
        return text, inside, lower, upper

    def part(self, shape, length, source):
        text, inside, lower, upper = self.generator(shape[:length])
        x, f = self.pick(source, self.expression(shape, 0))
        ends = zip(lower, upper, shape, strict=False)
        offset = [self.pick(0, self.between(-min(low, 1), min(extent - up, 1))) for low, up, extent in ends]
        added = self.between(0, 2)
        cell = f"({x})[iv + {offset}]" + f" + {added}" * bool(added)
        return f"({text})", cell, inside, lambda v: np.roll(f(v), np.negative(offset), range(length)) + added

    def form_with_loop(self, shape, depth):
        length, (x, f) = self.pick(len(shape), self.between(1, len(shape))), self.expression(shape, depth)
        source = (x, f) if x in self.shapes else self.expression(shape, 0)
        parts = [self.part(shape, length, source) for _ in range(self.pick(1, 1, 2, 3))]
        is_new = self.chance(0.3)

        def model(values):
            result = np.full(shape, 5) if is_new else f(values).copy()
            for _, _, inside, cells in reversed(parts):
                result[inside] = cells(values)[inside]
            return result

        default = f"genarray({self.vector(shape[length:])}, 5)" if shape[length:] else "5"
        operation = f"genarray({self.vector(shape[:length])}, {default})" if is_new else f"modarray({x})"
        return f"(with {{ {' '.join(f'{each[0]} : {each[1]};' for each in parts)} }} : {operation})", model

    form_another_with_loop = form_with_loop


class Statements(Expressions):
    def block(self, count, depth):
        texts, steps = zip(*(self.statement(depth) for _ in range(count)), strict=True)
        return "\n".join(texts), lambda values: [step(values) for step in steps]

    def statement(self, depth):
        simple = [self.assignment] * 4 + [self.update, self.exchange, self.two_operations, self.overwriting]
        kind = self.pick(*simple, *[self.branch, self.loop, self.loop] * bool(depth))
        return kind(self.pick(*self.shapes), depth)

    def assignment(self, name, _):
        text, model = self.expression(self.shapes[name], self.between(0, 3))
        return f"{name} = {self.ranked(text, self.shapes[name])};", lambda v: v.update({name: model(v)})

    def update(self, name, _):
        shape = self.shapes[name]
        length = self.between(1, len(shape))
        here, there = (tuple(self.random.randrange(extent) for extent in shape[:length]) for _ in "12")
        one, other = (f"{name}[{self.vector(each)}]" for each in (here, there))
        return self.pick(
            (
                f"{one} = ({one} - 2 * {other}) % 89;",
                lambda v: v.update({name: changed(v[name], here, np.fmod(v[name][here] - 2 * v[name][there], 89))}),
            ),
            (
                f"kept = {one}; {one} = {other}; {other} = kept;",
                lambda v: v.update({name: changed(changed(v[name], here, v[name][there]), there, v[name][here])}),
            ),
        )

    def exchange(self, *_):
        one, other = self.random.sample("abc", 2)
        text = self.pick(f"{one}, {other} = swapped({one}, {other});", f"t = {one}; {one} = {other}; {other} = t;")
        return text, lambda v: v.update({one: v[other], other: v[one]})

    def two_operations(self, name, _):
        shape = self.shapes[name]
        head, cell, inside, cells = self.part(shape, len(shape), (name, lambda v: v[name]))
        loop = f"with {{ {head} {{ cell = {cell}; }} : (cell, 2 * cell); }} : (modarray({name}), fold(+, 0))"

        def model(values):
            new = cells(values)
            values[name] = np.where(inside, new, values[name]) + np.fmod(2 * new[inside].sum(), 7)

        return f"{name}, total = {loop}; {name} += total % 7;", model

    def overwriting(self, name, _):
        """Two updates that set all of an array, or all but one row."""
        shape = self.shapes[name]
        (x, f, y, g), cut, gap = self.two(shape, 0), self.between(1, shape[0] - 1), self.pick(0, 0, 1)
        ranges = [(0 * np.array(shape), replaced(shape, 0, cut)), (replaced([0] * len(shape), 0, cut + gap), shape)]
        texts = [
            f"{name} = with {{ ({self.vector(lower)} <= iv < {self.vector(upper)}) : ({z})[iv]; }} : modarray({name});"
            for (lower, upper), z in zip(ranges, (x, y), strict=True)
        ]

        def model(values):
            for rows, cells in ((slice(cut), f), (slice(cut + gap, None), g)):
                values[name] = changed(values[name], rows, cells(values)[rows])

        return " ".join(texts), model

    def branch(self, name, depth):
        (first, f), (second, g) = self.block(2, depth - 1), self.block(1, depth - 1)
        corner = (1,) * len(self.shapes[name])
        text = f"if ({name}[{list(corner)}] % 2 == 0) {{\n{first}\n}} else {{\n{second}\n}}"
        return text, lambda v: f(v) if v[name][corner] % 2 == 0 else g(v)

    def loop(self, _, depth):
        (body, f), trips = self.block(3, depth - 1), self.between(0, 4)
        text = f"for (k{depth} = 0; k{depth} < {self.number(trips)}; k{depth}++) {{\n{body}\n}}"
        return text, lambda v: [f(v) for _ in range(trips)]


def routine(name, *seed):
    maker = Statements(*seed)
    tables = {each: maker.table(shape) for each, shape in maker.shapes.items()}
    values = {each: model(None) for each, (_, model) in tables.items()}
    body, run = maker.block(maker.between(2, 4), 2)
    run(values)
    shown = [each for each in values if maker.chance(0.7)] or ["a"]
    start = "\n".join(f"{each} = {text};" for each, (text, _) in tables.items())
    output = f'printf("{name}{" %d" * len(shown)}\\n", {", ".join(f"digest({each})" for each in shown)});'
    expected = " ".join([name, *(str(digest(values[each])) for each in shown)])
    return f"noinline void {name}()\n{{\n{start}\n{body}\n{output}\n}}\n", expected


def program(seed, count):
    names = [f"routine_{number}" for number in range(count)]
    texts, lines = zip(*(routine(name, seed, name) for name in names), strict=True)
    main = f"int main() {{ {' '.join(f'{name}();' for name in names)} return 0; }}\n"
    return Program(".sac", PRELUDE + "".join(texts) + main, ("default",), expected="\n".join(lines) + "\n")
