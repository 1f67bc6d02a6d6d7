"""How the kernels of `kernels.py` are spelled in C and in Fortran. Subscripts are given slowest first."""

import re
import textwrap


class Language:
    def __init__(self, is_real):
        self.is_real = is_real

    def blend(self, terms):
        """A value that stays as small as its terms."""
        if self.is_real:
            return " + ".join(f"{self.real(0.9 / len(terms))}*{term}" for term in terms)
        return self.masked(" + ".join(f"{2 * index + 1}*{term}" for index, term in enumerate(terms)) + " + 1")

    def accumulate(self, target, value):
        return self.assign(
            target,
            f"{target} + {self.real(0.001)}*({value})" if self.is_real else f"{target} + {self.masked(value, 3)}",
        )

    def root_of(self, value):
        return f"{'sqrt' * self.is_real}({value})"

    def add_product(self, target, left, right):
        product = (
            f"{self.real(0.001)}*{left}*{right}" if self.is_real else f"{self.masked(left, 7)}*{self.masked(right, 7)}"
        )
        return self.assign(target, f"{target} + {product}")


def indented(lines):
    return [f"  {line}" for line in lines]


class C(Language):
    SUFFIX, LEAVE, SKIP = ".c", "break;", "continue;"
    PROGRAM = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef {kind} number;
enum {{ ROOM = 830 }};
static number pool[3][ROOM*ROOM], rows[3][2*ROOM], results[5];
static int choices[ROOM];
static unsigned long hash(const number *x, int count) {{
  unsigned long total = 0, bits = 0;
  while (count--) {{
    if (x[count] == x[count]) memcpy(&bits, x + count, sizeof(number));
    total = total*1000003 + bits + (bits >> 31);
  }}
  return total;
}}
static void fill(number *x, int count, int salt) {{
  while (count--) x[count] = count*(long)(count + salt) % 97{scale};
}}
static void reset(int n, int m) {{
  for (int k = 0; k < 3; k++) fill(pool[k], (n + m + 7)*(n + m + 7), k), fill(rows[k], 2*ROOM, k + 3);
  for (int k = 0; k < ROOM; k++) choices[k] = k*k % (n + 1);
}}
static void report(int kernel, int n, int m) {{
  printf("%d %d %lx", kernel, n, hash(results, 5));
  for (int k = 0; k < 3; k++) printf(" %lx %lx", hash(rows[k], 2*ROOM), hash(pool[k], (n + m + 7)*(n + m + 7)));
  printf("\\n");
}}
static void smooth(int count, const number *from, number *to) {{
  for (int k = 1; k < count; k++) to[k] = (from[k] + from[k - 1])/2;
}}
static number mean(int count, const number *from) {{
  number total = 0;
  for (int k = 0; k < count; k++) total += from[k];
  return total/count;
}}
{routines}
int main(void) {{
{calls}
}}
"""

    def real(self, value):
        return f"{value:.4}"

    def masked(self, value, mask=255):
        return f"(({value}) & {mask})"

    def remainder(self, value, divisor):
        return f"{value} % {divisor}"

    def greater(self, one, other):
        return f"{other} > {one} ? {other} : {one}"

    def lesser(self, one, other):
        return f"{other} < {one} ? {other} : {one}"

    def greater_number(self, one, other):
        return f"fmax({one}, {other})" if self.is_real else self.greater(one, other)

    def size_of(self, value):
        return f"{'f' * self.is_real}abs({value})"

    def smooth(self, count, source, target):
        return f"smooth({count}, {source} + 2, {target} + 2);"

    def mean(self, count, source):
        return f"mean({count}, {source} + 2)"

    def element(self, name, *subscripts):
        return name + "".join(f"[{subscript} + 2]" for subscript in subscripts)

    def assign(self, target, value):
        return f"{target} = {value};"

    def branch(self, condition, then, otherwise):
        return [
            f"if ({condition}) {{",
            *indented(then),
            *(["} else {", *indented(otherwise)] if otherwise else []),
            "}",
        ]

    def loop(self, counter, first, last, step, body):
        head = f"{counter} = {first}; {counter} <= {last}" if step > 0 else f"{counter} = {last}; {counter} >= {first}"
        return [f"for ({head}; {counter} += {step}) {{", *indented(body), "}"]

    def kernel(self, number, lines, random):
        is_flat, is_restricted = random.random() < 0.5, random.random() < 0.3
        qualifier, text = "restrict " * is_restricted, "\n".join(indented(lines))
        subscript = r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]"
        text = re.sub(rf"\b([abc]){subscript}{subscript}", r"\1[(\2)*width + \3]", text) if is_flat else text
        matrix = f"number *{qualifier}{{}}" if is_flat else f"number (*{qualifier}{{}})[width]"
        arrays = [*map(matrix.format, "abc"), *(f"number *{qualifier}{name}" for name in "xyz")]
        kept = random.choice(["sr", "s", "srijk"])
        routine = [
            f"void kernel{number}(int n, int m, int steps, int width, {', '.join(arrays)}, const int *picks) {{",
            "  int i = -1, j = -1, k = -1, t, p = 1, q = 0;",
            "  number r = 1, s = 2, work[ROOM] = {0};",
            text,
            *(f"  results[{index}] = {name};" for index, name in enumerate(kept)),
            "}",
        ]
        apart = "(void *)pool[0], (void *)pool[1], (void *)pool[2], rows[0], rows[1], rows[2]"
        far, near = (random.choice([0, 1, 9]) for _ in range(2))
        overlaps = [
            f"(void *)pool[0], (void *)(pool[0] + {far}), (void *)pool[2], rows[0], rows[0] + {near}, rows[2]",
            f"(void *)pool[0], (void *)pool[1], (void *)(pool[1] + {far}), pool[0] + 7, rows[1], rows[1] + {near}",
        ]

        def call(n, m, steps):
            placings = [apart] + overlaps * (n == 37 and not is_restricted)
            return [
                f"reset({n}, {m}); kernel{number}({n}, {m}, {steps}, {n + m + 6}, {each}, choices); "
                f"report({number}, {n}, {m});"
                for each in placings
            ]

        return routine, call

    def program(self, routines, calls):
        kind, scale = ("double", "/97.0") if self.is_real else ("int", "")
        return self.PROGRAM.format(
            kind=kind, scale=scale, routines="\n".join(routines), calls="\n".join(indented(calls))
        )


class Fortran(Language):
    SUFFIX, LEAVE, SKIP = ".f90", "exit", "cycle"
    PROGRAM = """\
module kernels
  {kind}, allocatable :: pool(:, :, :), rows(:, :)
  {kind} :: results(5) = 0
  integer :: choices(-2:830)
contains
  integer(8) function hash(x, count)
    integer :: count, i
    {kind} :: x(count)
    hash = 0
    do i = 1, count
      if (x(i) == x(i)) hash = ieor(ishftc(hash, 7), int(transfer(x(i), {bits}), 8))
    end do
  end function
  subroutine fill(x, count)
    integer :: count, i
    {kind} :: x(count)
    do i = 1, count
      x(i) = mod(i*(i + 5_8), 97_8){scale}
    end do
  end subroutine
  subroutine reset(n, m, stride)
    integer :: n, m, stride, i
    if (allocated(pool)) deallocate (pool, rows)
    allocate (pool(stride*(n + m + 6), n + m + 6, 3), rows(1660, 3))
    call fill(pool, size(pool))
    call fill(rows, size(rows))
    choices = [(mod(i*i, n + 1), i=-2, 830)]
  end subroutine
  subroutine report(kernel, n)
    integer :: kernel, n
    print '(2i4,3z17)', kernel, n, hash(results, 5), hash(rows, size(rows)), hash(pool, size(pool))
  end subroutine
  subroutine smooth(count, from, to)
    integer :: count, k
    {kind} :: from(count), to(count)
    do k = 2, count
      to(k) = (from(k) + from(k - 1))/2
    end do
  end subroutine
  {kind} function mean(count, from)
    integer :: count, k
    {kind} :: from(count)
    mean = 0
    do k = 1, count
      mean = mean + from(k)
    end do
    mean = mean/count
  end function
{routines}
end module
use kernels
{calls}
end
"""

    @property
    def kind(self):
        return "real(8)" if self.is_real else "integer"

    def real(self, value):
        return f"{value:.4}d0"

    def masked(self, value, mask=255):
        return f"iand({value}, {mask})"

    def remainder(self, value, divisor):
        return f"mod({value}, {divisor})"

    def greater(self, one, other):
        return f"max({one}, {other})"

    greater_number = greater

    def lesser(self, one, other):
        return f"min({one}, {other})"

    def size_of(self, value):
        return f"abs({value})"

    def smooth(self, count, source, target):
        return f"call smooth({count}, {source}(0), {target}(0))"

    def mean(self, count, source):
        return f"mean({count}, {source}(0))"

    def element(self, name, *subscripts):
        return f"{name}({', '.join(reversed(list(subscripts)))})"

    def assign(self, target, value):
        return " &\n".join(textwrap.wrap(f"{target} = {value}", 90))

    def branch(self, condition, then, otherwise):
        return [
            f"if ({condition}) then",
            *indented(then),
            *(["else", *indented(otherwise)] if otherwise else []),
            "end if",
        ]

    def loop(self, counter, first, last, step, body):
        ends = f"{first}, {last}" if step > 0 else f"{last}, {first}"
        return [f"do {counter} = {ends}, {step}", *indented(body), "end do"]

    def kernel(self, number, lines, random):
        is_assumed = random.random() < 0.5
        stride = random.choice([1, 1, 2]) if is_assumed else 1
        kept = random.choice(["s, r", "s", "s, r, i, j, k"])
        routine = [
            f"subroutine kernel{number}(n, m, steps, a, b, c, x, y, z, picks)",
            "  integer :: n, m, steps, picks(-2:*), i, j, k, t, p, q",
            f"  {self.kind}, dimension({'-2:, -2:' if is_assumed else '-2:n + m + 3, -2:*'}) :: a, b, c",
            f"  {self.kind} :: x(-2:*), y(-2:*), z(-2:1657), r, s, work(-2:n + m + 3)",
            "  i = -1; j = -1; k = -1; p = 1; q = 0; r = 1; s = 2; work = 0",
            *indented(lines),
            f"  results(:{len(kept.split())}) = [{self.kind} :: {kept}]",
            "end subroutine",
        ]
        arrays = ", ".join([*(f"pool(::{stride}, :, {k})" for k in (1, 2, 3)), *(f"rows(:, {k})" for k in (1, 2, 3))])

        def call(n, m, steps):
            return [
                f"call reset({n}, {m}, {stride})",
                f"call kernel{number}({n}, {m}, {steps}, &",
                f"  {arrays}, choices)",
                f"call report({number}, {n})",
            ]

        return routine, call

    def program(self, routines, calls):
        bits, scale = ("0_8", "/97d0") if self.is_real else ("0", "")
        routines, calls = "\n".join(indented(routines)), "\n".join(calls)
        return self.PROGRAM.format(kind=self.kind, bits=bits, scale=scale, routines=routines, calls=calls)
