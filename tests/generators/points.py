"""Loops over points that each have a short vector and a tensor, through small procedures of every kind of dummy.

The values are whole numbers, so no result depends on rounding.
"""

from generators import Chooser, Program

_MODULE = """\
module base
  implicit none
  type :: point
    real(8) :: v({d}), mass
  end type
  real(8) :: gain = 2
contains
  elemental real(8) function small(x)
    real(8), intent(in) :: x
    small = modulo(x, 13d0) - 6
  end function
  subroutine show(x)
    real(8), intent(in) :: x(:)
    integer :: i
    print *, size(x), nint(sum([(x(i)*mod(i*i, 17), i = 1, size(x))]))
  end subroutine
end module
"""


class Points(Chooser):
    def __init__(self, seed, number, length):
        super().__init__(seed, number)
        self.name, self.length, self.helpers, self.count = f"r{number}", length, [], 0

    def vector(self, names, depth=2):
        one, other = self.pick(*names), self.pick(*names)
        if depth == 0:
            return one
        inner = self.vector(names, depth - 1)
        return self.pick(
            f"small({inner} + gain*{other})",
            f"small({inner}*sum({other}) - 1)",
            f"small({one}*dot_product({inner}, {other}))",
            f"merge({one}, {inner}, {other} > 0)",
            f"cshift({inner}, {self.pick(1, -1, 2)})",
            f"small(real(cmplx({inner}, {one}, 8)*conjg(cmplx({other}, 1, 8))**2))",
            f"small(matmul(spread({one}, 1, {self.length}), {inner}))",
        )

    def shape(self):
        lower = self.pick(1, 1, 0, -2)
        return self.pick(f"({lower}:{lower + self.length - 1})", f"({lower}:)")

    def helper(self, kind, declarations, body):
        self.count += 1
        name = f"{self.name}_{self.count}"
        head, result = ("(a, b)", " result(c)") if kind == "function" else ("(a, c, b)", "")
        self.helpers += [f"{kind} {name}{head}{result}", *declarations, *body, f"end {kind}"]
        return name

    def inputs(self):
        """Their declarations, and statements that set `w` from them."""
        is_optional = self.chance(0.4)
        declarations = [
            f"real(8), intent(in) :: a{self.shape()}",
            f"real(8), intent(in){', optional' * is_optional} :: b{self.shape()}",
            f"real(8) :: w({self.pick(self.length, 'size(a)')})",
        ]
        check = ["if (a(lbound(a, 1)) > 1d9) error stop 'too large'"] * self.chance(0.3)
        both = f"{'if (present(b)) ' * is_optional}w = {self.vector(['w', 'a', 'b'])}"
        return is_optional, declarations, [*check, f"w = {self.vector(['a'], 1)}", both]

    def function_call(self, names):
        is_optional, declarations, body = self.inputs()
        result = self.pick(f":: c({self.length})", ":: c(size(a))", ", allocatable :: c(:)")
        name = self.helper(
            "function", [*declarations, f"real(8){result}"], [*body, f"c = {self.vector(['w', 'a'], 1)}"]
        )
        second = "" if is_optional and self.chance(0.5) else f", {self.vector(names, self.pick(0, 0, 1))}"
        return f"{name}({self.pick(*names)}{second})"

    def subroutine_call(self, target, names):
        is_optional, declarations, body = self.inputs()
        intent = self.pick(", intent(out)", ", intent(inout)", "")
        body.append(f"c = {self.vector(['w', 'a'] + ['c'] * ('(out)' not in intent), 1)}")
        body += ["if (w(1) > 0) return", "c(ubound(c, 1)) = w(2)"] * self.chance(0.5)
        name = self.helper("subroutine", [*declarations, f"real(8){intent} :: c{self.shape()}"], body)
        second = "" if is_optional and self.chance(0.5) else f", {self.pick(*names)}"
        return f"call {name}({self.pick(*names)}, {target}{second})"

    def statement(self):
        places = ["x(:, i)", "y(i, :)", "t(:, 2, i)", "p(i)%v", "u", "alias(:, i)"]
        target = self.pick(*places)
        # A procedure must not see its result under another name.
        apart = [each for each in places if each != target and {each, target} != {"x(:, i)", "alias(:, i)"}]
        read = [*places, "x(:, i - 1)"] if self.chance(0.15) else places
        forms = (
            lambda: f"{target} = {self.vector(read)}",
            lambda: f"{target} = small({self.function_call(read)} + {self.pick(*read)})",
            lambda: self.subroutine_call(target, apart),
            lambda: f"{target} = small(matmul(t(:, :, i), {self.pick(*read)}))",
            lambda: "t(:, :, i) = small(matmul(transpose(t(:, :, i)), t(:, :, i)) + p(i)%mass)",
            lambda: f"where ({self.pick(*read)} > 0) {target} = {self.vector(read, 1)}",
            lambda: f"p(i) = point({self.vector(read, 1)}, small(sum({self.pick(*read)}**2)))",
        )
        return f"{'if (p(i)%mass > 0) ' * self.chance(0.2)}{self.pick(*forms)()}"

    def text(self):
        d, name = self.pick(self.length, f"{self.length} + zero"), self.name
        shapes = self.pick(("(:, :)", "(:, :)", "(:, :, :)"), ("(d, n)", "(n, d)", "(d, d, n)"))
        body = [self.statement() for _ in range(self.pick(1, 2, 3))]
        return [
            f"module {name}_module\nuse base\nimplicit none\ncontains",
            *self.helpers,
            f"subroutine {name}_loop(x, y, t, p, d, n)\ninteger, intent(in) :: d, n",
            f"real(8), target :: x{shapes[0]}\nreal(8) :: y{shapes[1]}, t{shapes[2]}, u({self.length})",
            "type(point) :: p(n)\nreal(8), pointer :: alias(:, :)\ninteger :: i\nalias => x",
            "do i = 2, n\nu = p(i)%mass",
            *body,
            "p(i)%mass = small(sum(u))\nend do\nend subroutine",
            f"subroutine {name}(zero)\ninteger :: zero, n, i\ntype(point), allocatable :: p(:)",
            "real(8), allocatable :: x(:, :), y(:, :), t(:, :, :)",
            f"n = {self.pick(1, 7, 23, 42)} + zero\nallocate (x({d}, n), y(n, {d}), t({d}, {d}, n), p(n))",
            "x(:, :) = reshape([(small(1d0*i*i), i = 1, size(x))], shape(x))\ny(:, :) = small(5*transpose(x) + 1)",
            "t(:, :, :) = reshape([(small(7d0*i), i = 1, size(t))], shape(t))",
            "do i = 1, n\np(i) = point(y(n + 1 - i, :), small(3d0*i))\nend do",
            f"call {name}_loop(x, y, t, p, size(x, 1), n)\nprint *, '{name}'",
            "call show([x, y, t, p%mass, (p(i)%v, i = 1, n)])\nend subroutine\nend module",
        ]


def program(seed, count):
    length = 2 + seed % 3
    lines = [line for number in range(count) for line in Points(seed, number, length).text()]
    lines += [f"use r{number}_module, only: r{number}" for number in range(count)]
    lines += [f"call r{number}(command_argument_count())" for number in range(count)]
    text = _MODULE.format(d=length) + "\n".join([*lines, "end\n"])
    return Program(".f90", text, ("default", "other-machine", "unoptimised"))
