"""C++ nests over classes, containers, views and lambdas, with directives, odd sizes and arguments that overlap."""

from pathlib import Path
from typing import NamedTuple

from generators import Chooser, Program

PRELUDE = Path(__file__).with_suffix(".hpp").read_text()
NUMBERS = ("double", "double", "double", "float", "int", "unsigned", "long", "short", "unsigned char", "signed char")
COUNTERS = ("int", "int", "size_t", "unsigned", "long", "short", "unsigned char")
PERMUTING = (
    "omp tile sizes(4,3)",
    "omp interchange",
    "clang loop tile sizes(5,8) peel(rectangular)",
    "clang loop unrollingandjam factor(2)",
)
KEEPING_ORDER = ("omp unroll partial(3)", "omp tile sizes(7)", "omp split counts(2,omp_fill)", "clang loop skew")
NEEDING_INDEPENDENCE = ("omp reverse", "clang loop vectorize width(4)", "omp stripe sizes(3)")


class Storage(NamedTuple):
    """How a routine is given a matrix or a row. `{}` are the number's type; or the name and the subscripts."""

    owner: str
    parameter: str
    element: str


MATRICES = (
    Storage("Rows<{}>", "std::vector<std::vector<{}>> &", "{}[{}][{}]"),
    Storage("Rows<{}>", "std::vector<std::vector<{}>> &", "{}[{}][{}]"),
    Storage("Grid<{}>", "Grid<{}> &", "{}({}, {})"),
    Storage("Columns<{}>", "Columns<{}> &", "{}({}, {})"),
    Storage("Square<{}>", "Arrays<{}> &", "{}[{}][{}]"),
    Storage("Pool<{}>", "View<{}>", "{}({}, {})"),
    Storage("Pool<{}>", "const View<{}> &", "{}[{}][{}]"),
    Storage("Cells<{}>", "std::vector<Cell<{}>> &", "{}[({}) * stride + {}].value"),
)
LINES = (
    Storage("Line<{}>", "std::vector<{}> &", "{}[{}]"),
    Storage("Line<{}>", "std::vector<{}> &", "{}[{}]"),
    Storage("Fixed<{}>", "std::array<{}, SIDE> &", "{}[{}]"),
    Storage("Pool<{}>", "Span<{}>", "{}[{}]"),
)


class Routine(Chooser):
    """`a` and `b` are matrices, and `x` and `y` rows. Each subscript stays below SIDE, and each number below 2^20."""

    def __init__(self, seed, number):
        super().__init__(seed, number)
        self.name, self.number = f"f{number}", self.pick(*NUMBERS)
        self.matrix, self.line = self.pick(*MATRICES), self.pick(*LINES)
        self.is_vector = "vector" in self.line.parameter
        self.has_rows = self.matrix.owner.startswith(("Rows", "Square"))
        self.is_template, self.lambdas = self.chance(0.4), []

    # Expressions

    def subscript(self, counters, is_affine):
        name = self.pick(*counters)
        forms = [name, name, name, f"{name} + 1", f"{name} + 2", "2", f"SIDE - 1 - {name}"]
        odd = [f"({name} + 1) % n", f"{name} / 2", f"order[{name}]", f"{name} + 1 + STEPS[{name} % 3]"]
        return self.pick(*forms, *([] if is_affine else odd))

    def at(self, name, *subscripts):
        return (self.matrix if name in "ab" else self.line).element.format(name, *subscripts)

    def read(self, counters, names, is_affine):
        name = self.pick(*names)
        return self.at(name, *(self.subscript(counters, is_affine) for _ in range(1 + (name in "ab"))))

    def value(self, counters, names="abxy", is_plain=False, depth=2):
        """A plain one has only what a directive can be checked for."""
        if not depth or self.chance(0.25):
            return self.read(counters, names, is_plain) if self.chance(0.8) else f"(int){self.pick(*counters)}"
        p, q = (self.value(counters, names, is_plain, depth - 1) for _ in range(2))
        plain = [f"({p} + {q})", f"({p} - {q})", f"(3 * {p} + {q})", f"std::max<T>(small({p}), 5)", f"mix({p}, {q})"]
        if is_plain or self.chance(0.5):
            return self.pick(*plain)
        counter, p, q = self.pick(*counters), f"small({p})", f"small({q})"
        return self.pick(
            f"({p} > 20 ? {q} : 1)",
            f"std::min({{(T){p}, (T){q}, (T)40}})",
            f"(Vec<T>({p}, {q}) + Vec<T>(2)).dot(Vec<T>(1, 2))",
            f"sorted<T>({p}, {q}).second",
            f"std::real(Complex({p}, 1) * std::conj(Complex(2, {q})))",
            f"chosen((int){counter}, {p})",
            f"horner({p})",
            f"({p} > 9 && horner({q}) % 2 ? chosen({p}, {q}) : &{self.at('x', counter)} == &{self.at('y', 2)})",
            f"folded(turned<T>({{(T){p}, (T){q}, 3}}), {self.pick(1, f'{counter} % 3')})",
            f"twice([&](int k) {{ return {p} + k; }}, 3)",
            f"twice([=](int k) {{ return (int){counter} * k; }}, 2)",
            f"twice(half, (int){q})",
            f"{self.closure()}({q})",
        )

    def closure(self):
        self.lambdas.append(f"g{len(self.lambdas)}")
        return self.lambdas[-1]

    def assignment(self, target, counters, **options):
        value = self.value(counters, **options)
        return f"{target} = small({self.pick(value, value, f'{target} + {value}')});"

    # Statements

    def loop(self, name, bound, may_fall=True):
        kind = self.pick(*COUNTERS)
        rising = f"for ({kind} {name} = {self.pick(0, 0, 1)}; {name} < ({kind}){bound}; {name}++)"
        falling = f"for ({kind} {name} = {bound}; {name}-- > 0;)"
        return self.pick(rising, rising, rising, falling) if may_fall else rising

    def inner_statement(self):
        ij, here = ("i", "j"), self.at("a", "i", "j")
        simple = self.assignment(self.read(ij, "aax", is_affine=self.chance(0.7)), ij)
        return self.pick(
            simple,
            self.assignment(here, ij),
            self.assignment(here, ij, names="bxy"),
            f"{self.at('x', 'i')} = small({self.at('x', 'i')} + {self.value(ij, 'aby')});",
            f"total += small({self.value(ij)});",
            f"if (small({self.value(ij)}) > 9) sums += Complex(1.0 * small({here}) / 4, total++ / 8.0 / (1 + j % 2));",
            f"{{ std::array<T, 3> s{{{here}, 2}}; for (int k = 0; k < 3; k++) for (int l = 0; l <= k; l++)"
            f" s[k] = small(s[l] + {self.at('y', 'j + STEPS[k] + 1')}); {here} = s[{self.pick(2, 'j % 3')}]; }}",
            f"std::swap({here}, {self.read(ij, 'ab', True)});",
            f"{{ T &r = {here}; const T old = r; {simple} r = small(r + old); }}",
            f"if (int k = small({self.value(ij)}); k > 30) {simple} else {here} = k;",
            f"{{ auto [low, high] = sorted<T>({here}, small({self.value(ij)})); high += 1;"
            f" {here} = small(high - low); }}",
            f"switch ((i + j) % 4) {{ case 0: {simple} case 2: total += 1; break; default: {here} = 7; }}",
            f"for (int d : {{0, 2, 1}}) {here} = small({here} + {self.at('b', 'i + d', 'j')});",
            f"{{ if (small({self.value(ij)}) > 50) {self.pick('continue', 'break')}; {simple} }}",
            f"{{ Vec<T> v({here}, 1), w = v; w += v; v.turn(); {here} = small(v.p + w.q); }}",
            f"{{ auto h = [{self.pick('&', '&, i', '&, j, total')}](T t) {{ return t + total + (int)j; }};"
            f" total += {self.pick(0, 1)}; {here} = small(h({here})); }}",
        )

    def range_of(self, name):
        if name in "ab":
            return f"{name}[i].begin()", self.pick(f"{name}[i].end()", f"{name}[i].begin() + m")
        return self.pick(f"{name}.begin()", f"std::begin({name})"), self.pick(f"{name}.end()", f"{name}.begin() + m")

    def row_statement(self):
        """In a loop over `i`."""
        names = "xy" + "ab" * self.has_rows
        one, other = self.pick(*names), self.pick(*names)
        (first, last), (start, _), i = self.range_of(one), self.range_of(other), ("i",)
        whole, own, given = f"{one}[i]" if one in "ab" else one, self.at("b", "i", 1), f"small({self.value(i)})"
        return self.pick(
            f"std::fill({first}, {last}, {given});",
            f"std::fill_n({first}, m, {self.pick(given, own)});",
            f"if (&*{first} != &*{start} && !overlaps) std::copy({first}, {first} + m, {start});",
            f"{own} = small(std::accumulate({first}, {last}, {self.pick('0', '0.0', 'T(1)')}));",
            f"{own} = small(std::inner_product({first}, {first} + m, {start}, 0L));",
            f"{own} = *std::{self.pick('min', 'max')}_element({first}, {first} + m + 1);",
            f"std::transform({first}, {first} + m, {start}, [&](T t) {{ return small(t + {given}); }});",
            f"std::transform({first}, {first} + m, {start}, {first}, std::bit_xor<int>());",
            f"std::for_each({first}, {last}, [=](T &t) {{ t = small(t + (int)i); }});",
            f"std::iota({first}, {last}, 1);",
            f"for (auto &t : {whole}) t = small(t + {given});",
            f"for (T t : {whole}) {own} = small({own} + t);",
            f"for (size_t j = 0; j < {whole}.size(); j++) {whole}[j] = small({whole}[j] + (int)i);",
            f"for (auto p = {first}; p != {last}; ++p) *p = small(*p * 2 + 1);",
            f"{{ std::vector<T> w(m + 1{self.pick('', ', 3')}); for (int j = 0; j < m; j++) w[j + 1] +="
            f" small({self.value(('i', 'j'))});"
            f" for (int j = 0; j < m; j++) {self.at('a', 'i', 'j')} = w[m - j] / 2; }}",
            f"{{ T w[SIDE][2] = {{}}; std::memset(w, 0, sizeof w[0] * m); w[i][1] = {given}; {own} = w[m][1]; }}",
            f"for (int k = 0; k < SIDE * m; k++) flat[k] = small(flat[k] + k + (int)i);"
            f" for (int j = 0; j < m; j++) {own} = flat[i * SIDE + j] = small(flat[j * SIDE + i] + {own});",
            f"each(m, [&](int j) {{ {self.assignment(self.at('a', 'i', 'j'), ('i', 'j'))} }});",
            self.pick("std::swap(x, y);", "x = y;", "x.swap(y);", "x.assign(x.size(), 2);") if self.is_vector else ";",
        )

    def plain_nest(self):
        inner = f"{self.loop('j', 'm')} {{ {' '.join(self.inner_statement() for _ in range(self.pick(1, 1, 2)))} }}"
        rows = [self.row_statement() for _ in range(self.pick(0, 1, 1, 2))]
        parts = [*rows, inner] if not rows or self.chance(0.6) else rows
        self.random.shuffle(parts)
        return "\n        ".join([f"{self.loop('i', 'n')} {{", *parts]) + "\n    }"

    def directed_nest(self):
        """Legal unless arguments overlap, which the compiler must test."""
        ij, here = ("i", "j"), self.at("a", "i + 1", "j + 1")
        value = self.value(ij, "bxy", is_plain=True)
        directive = self.pick(*PERMUTING, *KEEPING_ORDER, *NEEDING_INDEPENDENCE)
        body = f"{here} = small({value});"
        if directive in KEEPING_ORDER and "skew" not in directive:
            body = self.assignment(self.read(ij, "ax", False), ij, is_plain=True)
        elif directive not in NEEDING_INDEPENDENCE and self.chance(0.5):
            body = f"{here} = small({self.at('a', 'i', 'j + 1')} + {self.at('a', 'i + 1', 'j')} + {value});"
        loops = (self.loop(name, bound, may_fall=False) for name, bound in ("in", "jm"))
        return f"#pragma {directive}\n    {' '.join(loops)}\n        {body}"

    def text(self):
        may_change_rows = "char" in self.number and self.matrix.owner.startswith("Rows")
        nest = self.directed_nest() if self.chance(0.3) and not may_change_rows else self.plain_nest()
        captures = ("[](T t) { return t + 1; }", "[&](T t) { return t + total; }", "[=](auto t) { return t * n; }")
        is_template = self.is_template
        kind = "T" if is_template else self.number
        matrix, line = (each.parameter.format(kind) for each in (self.matrix, self.line))
        return "\n".join(
            [
                f"{'template <class T> ' * is_template}static long {self.name}({matrix} a, {matrix} b,",
                f"    {line} x, {line} y, int n, int m, bool overlaps)",
                "{",
                f"    {'' if is_template else f'using T = {kind}; '}long total = 0; Complex sums;",
                *(f"    auto {name} = {self.pick(*captures)};" for name in self.lambdas),
                f"    {nest}",
                "    return total + 16 * (sums.real() + 3 * sums.imag());",
                "}",
            ]
        )

    def call(self):
        owners = ", ".join(each.owner.format(self.number) for each in (self.matrix, self.line))
        instance = f"<{self.number}>" * self.is_template
        return f'    try_out<{owners}>("{self.name}", {self.name}{instance});'


def program(seed, count):
    routines = [Routine(seed, number) for number in range(count)]
    texts = [each.text() for each in routines]
    main = ["int main()", "{", *(each.call() for each in routines), "}", ""]
    return Program(".cpp", "\n".join([PRELUDE, *texts, *main]), ("other-machine", "default", "translated"), ("-w",))
