"""Fortran loops and array statements that reach the same storage by a second path: a pointer, an associate name,
an equivalence, a common block, or a procedure. Each routine has a module of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from generators import Program
from generators.claw_loops import is_accepted
from generators.fortran import Writer, continued

SIDE = 72
"""Of every array. Counters run from 3 to at most 66, which leaves room for shifts."""
_SHAPE = f"({SIDE}, {SIDE})"
_HOMES = ("local", "saved", "module", "common", "dummy", "field", "records")


@dataclass(frozen=True)
class Path:
    """A way to an array's elements, or to a scalar. Its functions take subscripts, and `write` a value before them."""

    read: Callable | None = None
    write: Callable | None = None
    takes_ranges: bool = False
    is_elemental: bool = False


def subscripted(name, subscripts):
    return f"{name}({', '.join(subscripts)})" if subscripts else name


def named(name, takes_ranges=True):
    return Path(
        lambda *at: subscripted(name, at), lambda value, *at: f"{subscripted(name, at)} = {value}", takes_ranges
    )


class Variable:
    def __init__(self, name, kind, is_array):
        self.name, self.kind, self.is_array = name, kind, is_array
        self.designator, self.home, self.is_target, self.is_allocatable = name, "local", False, False
        self.others = []

    def shaped(self, shape):
        return shape * self.is_array

    def part(self, *subscripts):
        """In an array of records, they come before the field."""
        base, _, field = self.designator.partition("%") if self.home == "records" else (self.designator, "", "")
        return subscripted(base, subscripts * self.is_array) + f"%{field}" * bool(field)

    @property
    def is_contiguous(self):
        return self.home not in ("dummy", "records")

    @property
    def path(self):
        return Path(self.part, lambda value, *at: f"{self.part(*at)} = {value}", takes_ranges=True)

    @property
    def indices(self):
        return ["x", "y"] * self.is_array


class Routine(Writer):
    def __init__(self, seed, number, is_staged=False):
        """gfortran misses some overlaps in array statements, unless their values are staged in a temporary."""
        super().__init__(seed, "aliases", number)
        self.is_staged = is_staged
        self.number, self.serial = number, count()
        self.in_module, self.declarations, self.in_caller, self.setup, self.associations = [], [], [], [], []
        self.internal, self.siblings = [], []
        self.arrays = [Variable(name, self.kind, True) for name in "abc"]
        self.scalar, self.shift = Variable("t", self.kind, False), Variable("k", "integer", False)
        self.variables = [*self.arrays, self.scalar, self.shift]
        self.actuals = {}
        self.declarations += [f"{self.kind} :: stage{_SHAPE}"] * is_staged
        for variable in self.variables:
            self.declare(variable)
        self.pick(self.declarations, self.declarations, self.in_module).append("integer :: i, j")
        self.internal += ["pure integer function here()", *self.obstacle(), "here = mod(i + 2*j, 5)", "end function"]
        for variable in self.random.choices(self.variables, [4, 2, 0, 3, 1], k=self.pick(1, 2, 2, 3)):
            variable.others.append(self.second_path(variable))

    def fresh(self, prefix):
        return f"{prefix}{self.number}_{next(self.serial)}"

    def declare(self, variable):
        name, home = variable.name, self.pick(*_HOMES, "local")
        variable.home, variable.is_target = home, self.chance(0.5)
        variable.is_allocatable = home in ("local", "module", "field") and self.chance(0.3)
        attributes = ", target" * variable.is_target + ", save" * (home == "saved")
        shape = variable.shaped("(:, :)" if variable.is_allocatable else _SHAPE)
        declared = f"{variable.kind}{', allocatable' * variable.is_allocatable}"
        if home == "field":
            self.in_module += [f"type {name}_type", f"{declared} :: {name}{shape}", "end type"]
            self.declarations.append(f"type({name}_type){attributes} :: {name}_record")
            variable.designator = f"{name}_record%{name}"
        elif home == "records":
            self.in_module += [f"type {name}_type", f"{declared} :: before, {name}", "end type"]
            self.declarations.append(f"type({name}_type){attributes} :: {name}_record{shape}")
            variable.designator = f"{name}_record%{name}"
        elif home == "dummy":
            self.declare_dummy(variable, attributes)
        else:
            lines = self.in_module if home == "module" else self.declarations
            lines.append(f"{declared}{attributes} :: {name}{shape}")
            lines += [f"common /{name}{self.number}/ {name}"] * (home == "common")
        if variable.is_allocatable:
            self.setup.append(f"allocate ({variable.designator}{variable.shaped(_SHAPE)})")

    def declare_dummy(self, variable, attributes):
        """Two targets of assumed shape may be given the same array."""
        name, may_share = variable.name, variable.is_array and variable.is_target
        shape = "(:, :)" if may_share else self.pick("(:, :)", _SHAPE)
        self.declarations.append(f"{variable.kind}{attributes} :: {name}{variable.shaped(shape)}")
        self.in_caller.append(f"{variable.kind}{attributes}, save :: {name}{variable.shaped(_SHAPE)}")
        earlier = [each for each in self.arrays if each.name in self.actuals and each.is_target]
        self.actuals[name] = self.actuals[earlier[0].name] if may_share and earlier and self.chance(0.7) else name

    def second_path(self, variable):
        ways = [self.association, self.procedures, self.procedures, self.argument, self.argument]
        ways += [self.pointer] * 5 * variable.is_target
        is_static = variable.home in ("local", "saved", "common") and not variable.is_allocatable
        ways += [self.equivalence] * 2 * (is_static and not variable.is_target)
        return self.pick(*ways)(variable)

    def part(self, variable):
        return variable.part(*self.pick((), ("2:", ":"), (":", "2:"), (f"{SIDE}:1:-1", ":")))

    def association(self, variable):
        name = self.fresh("named")
        self.associations.append(f"{name} => {self.part(variable)}")
        return named(name)

    def equivalence(self, variable):
        name = self.fresh("same")
        start = variable.shaped(self.pick("(1, 1)", "(2, 1)", "(1, 2)"))
        self.declarations += [
            f"{variable.kind} :: {name}{variable.shaped(_SHAPE)}",
            f"equivalence ({name}, {variable.name}{start})",
        ]
        return named(name)

    def pointer(self, variable):
        name, target = self.fresh("p"), self.part(variable)
        declaration = f"{variable.kind}, pointer :: {name}{variable.shaped('(:, :)')}"
        way = self.pick("local", "chosen", "module", "component", "table", "address", "hidden")
        if way in ("component", "table"):
            self.in_module += [f"type {name}_type", declaration, "end type"]
            self.declarations.append(f"type({name}_type) :: {name}_box(0:1)")
            self.setup += [f"{name}_box({at})%{name} => {self.part(variable)}" for at in (0, 1)]
            return named(f"{name}_box({'0' if way == 'component' else 'mod(j, 2)'})%{name}")
        (self.in_module if way in ("module", "hidden") else self.declarations).append(declaration)
        if way == "address" and variable.is_contiguous:
            shape = variable.shaped(f", [{SIDE}, {SIDE}]")
            self.setup.append(f"call c_f_pointer(c_loc({variable.designator}), {name}{shape})")
        else:
            self.setup.append(f"{name} => {target}")
        self.setup += [f"if (n > 0) {name} => {self.part(variable)}"] * (way == "chosen")
        return self.accessors(variable, named(name), self.siblings, []) if way == "hidden" else named(name)

    def procedures(self, variable):
        if variable.home == "common" and self.chance(0.7):
            shape = variable.shaped(_SHAPE)
            common = [f"{variable.kind}{', target' * variable.is_target} :: z{shape}"]
            return self.accessors(
                variable, named("z"), self.siblings, [*common, f"common /{variable.name}{self.number}/ z"]
            )
        home = self.siblings if variable.home == "module" and self.chance(0.7) else self.internal
        return self.accessors(variable, variable.path, home, [])

    def obstacle(self):
        """Keeps a procedure from being inlined."""
        return ["9 continue", "if (never) go to 9"] * self.chance(0.35)

    def accessors(self, variable, path, home, declarations):
        """A function that reads an element, and a subroutine that sets one."""
        getter, setter, indices = self.fresh("get"), self.fresh("set"), variable.indices
        element, prefix = path.read(*indices), self.pick("", "pure ", "elemental " * variable.is_array)
        given = [*declarations, *[f"integer, intent(in) :: {each}" for each in indices]]
        home += [f"{prefix}{variable.kind} function {getter}({', '.join(indices)})", *given, *self.obstacle()]
        home += [f"{getter} = {element}", "end function"]
        home += [f"subroutine {setter}({', '.join(['v', *indices])})", *given, f"{variable.kind}, intent(in) :: v"]
        home += [*self.obstacle(), f"{element} = v", "end subroutine"]
        if "elemental" not in prefix and home is self.siblings and self.chance(0.3):
            getter, setter = self.pointer_to(getter), self.pointer_to(setter)
        return Path(
            lambda *at: f"{getter}({', '.join(f'({each})' for each in at)})",
            lambda *given: f"call {setter}({', '.join(f'({each})' for each in given)})",
            is_elemental="elemental" in prefix,
        )

    def pointer_to(self, procedure):
        self.declarations.append(f"procedure({procedure}), pointer :: {procedure}_pointer")
        self.setup.append(f"{procedure}_pointer => {procedure}")
        return f"{procedure}_pointer"

    def argument(self, variable):
        """A subroutine that is given the variable, and sets an element by a path of its own."""
        name, indices = self.fresh("give"), variable.indices
        way = self.pick("plain", "pointer", "chosen", "callback", *["sequence"] * variable.is_array)
        is_sequence = way == "sequence" and variable.is_contiguous
        shape, at = ("(*)", ["2"]) if is_sequence else (variable.shaped("(:, :)"), indices)
        has_pointer = way in ("pointer", "chosen")
        lines = [f"subroutine {name}({', '.join(['z', 'v', *indices])})", f"{variable.kind}, intent(in) :: v"]
        lines += [f"integer, intent(in) :: {each}" for each in indices]
        lines.append(f"{variable.kind}{', target' * has_pointer} :: z{shape}")
        lines += [f"{variable.kind}, pointer :: q{shape}", "q => z"] * has_pointer
        lines += ["if (never) nullify (q)"] * (way == "chosen")
        setting = f"{subscripted('q' if has_pointer else 'z', at)} = v"
        callback = ["call apply(inner)", "contains", "subroutine inner()", setting, "end subroutine"]
        self.siblings += [*lines, *self.obstacle(), *(callback if way == "callback" else [setting]), "end subroutine"]

        def write(value, *at):
            actual = variable.part(*[f"({each})" for each in at] * is_sequence)
            return f"call {name}({', '.join([actual, *(f'({each})' for each in (value, *at))])})"

        return Path(write=write)

    def path(self, variable, ability):
        others = [each for each in variable.others if getattr(each, ability)]
        return self.pick(*others) if others and self.chance(0.45) else variable.path

    def at(self):
        shifts = ("", "", "", " - 1", " + 1")
        moved = f" + {self.path(self.shift, 'read').read()}" * self.chance(0.6 if self.shift.others else 0.05)
        return f"i{moved or self.pick(*shifts)}", f"j{self.pick(*shifts)}"

    def some_array(self):
        return self.pick(*self.arrays, *(each for each in self.arrays if each.others))

    def element(self):
        return self.path(self.some_array(), "read").read(*self.at())

    def operand(self):
        if self.chance(0.03):
            return self.typed("here()")
        return self.path(self.scalar, "read").read() if self.chance(0.35) else self.element()

    def statement(self):
        value, scalar = self.blend(self.operand(), self.operand()), self.scalar
        store = self.path(self.some_array(), "write").write(value, *self.at())
        choices = [store] * 5 + [f"if ({self.operand()} > 0) {store}"]
        put, total, element = self.path(scalar, "write").write, self.path(scalar, "read").read(), self.element()
        updates = [put(f"{total} + sign({self.typed(1)}, {element})"), f"if ({element} > {total}) {put(element)}"]
        choices += [self.pick(*updates)] * (1 + bool(scalar.others))
        return self.pick(*choices)

    def body(self):
        lines = [self.statement() for _ in range(self.pick(1, 2, 2, 3))]
        if self.chance(0.7 if self.scalar.others else 0.3):
            lines.insert(0, self.path(self.scalar, "write").write(self.blend(self.element(), self.element())))
        if self.shift.others and self.chance(0.7):
            setting = self.path(self.shift, "write").write(self.pick("mod(i + j, 2)", "mod(i/3, 2)", "1"))
            lines.insert(self.random.randrange(len(lines) + 1), setting)
        if self.chance(0.1):
            lines.insert(self.random.randrange(len(lines)), f"if ({self.operand()} > 1) {self.pick('cycle', 'exit')}")
        return lines

    def loop(self, counter, body):
        moved = f"3 + {self.path(self.shift, 'read').read()}, n"
        ranges = self.pick("3, n", "3, n", "3, 66", "n, 3, -1", *[moved] * 2 * bool(self.shift.others))
        return [f"do {counter} = {ranges}", *body, "end do"]

    def product(self):
        """Its factors are signs, so that the sums stay small."""
        result, *factors = self.random.sample(self.arrays, 3)
        path, one = self.path(result, "write"), self.typed(1)
        signs = (self.path(each, "read").read(*at) for each, at in zip(factors, ("il", "lj"), strict=True))
        term = "*".join(f"min(max({each}, -{one}), {one})" for each in signs)
        body = [path.write(f"{(path if path.read else result.path).read('i', 'j')} + {term}", "i", "j")]
        for counter in self.random.sample("ijl", 3):
            body = self.loop(counter, body)
        return body

    def forall(self):
        target, sources = (self.path(self.some_array(), "takes_ranges") for _ in range(2))
        value = self.blend(
            sources.read(*self.pick("ij", "ji", ("i - 1", "j"))), target.read("i", self.pick("j", "j + 1"))
        )
        header = "forall (i = 3:n, j = 3:n)"
        if not self.is_staged:
            return [f"{header} {target.write(value, 'i', 'j')}"]
        return [f"{header} stage(i, j) = {value}", target.write("stage(3:n, 3:n)", "3:n", "3:n")]

    def section(self, ranges):
        return self.path(self.some_array(), "takes_ranges").read(*(self.pick(*each) for each in ranges))

    def array_statement(self, columns):
        ranges = ("3:n", "3:n", "2:n - 1", "4:n + 1"), columns
        other = self.path(self.scalar, "read").read() if self.chance(0.3) else self.section(ranges)
        if columns[0] == "j" and self.chance(0.3):
            path, rows = self.path(self.some_array(), "read"), self.pick("i - 1", "i + 1")
            other = (
                path.read(f"[({rows}, i = 3, n)]", "j")
                if path.is_elemental
                else f"[({path.read(rows, 'j')}, i = 3, n)]"
            )
        elif self.chance(0.3):
            moves = ["cshift({}, 1)", "eoshift({}, -1)", "maxval({})", *["transpose({})"] * (columns[0] != "j")]
            other = self.pick(*moves).format(self.section(ranges))
        target, value = self.section(ranges), self.blend(self.section(ranges), other)
        mask = f"{self.section(ranges)} > 0" if self.chance(0.25) else None
        if not self.is_staged:
            return [f"where ({mask}) {target} = {value}"] if mask else ["!$claw expand", f"{target} = {value}"]
        stage = f"stage(3:n, {columns[0]})"
        return [f"{stage} = {f'merge({value}, {target}, {mask})' if mask else value}", f"{target} = {stage}"]

    def cache(self):
        return f"!$claw kcache data({self.some_array().name}) offset({self.pick(0, -1)} 0)"

    def nest(self):
        outer, inner = self.pick("ji", "ji", "ij")
        match self.pick("plain", "plain", "plain", "two", "two", "rows", "whole", "product", "forall"):
            case "plain":
                return ["!$claw loop-interchange", *self.loop(outer, self.loop(inner, [self.cache(), *self.body()]))]
            case "two":
                first, second = (self.loop(inner, body) for body in (self.body(), [self.statement()]))
                return self.loop(outer, ["!$claw loop-fusion", *first, "!$claw loop-fusion", *second])
            case "product":
                return self.product()
            case "forall":
                return self.forall()
            case "rows":
                return self.loop("j", [line for _ in range(2) for line in self.array_statement(("j", "j", "j - 1"))])
        return [line for _ in range(2) for line in self.array_statement(("3:n", "3:n", "4:n + 1"))]

    def blend(self, one, other):
        """Multiplies only by small numbers, since sums of thousands of terms are among the operands."""
        blended = super().blend("{0}", "{1}")
        return blended.replace("{0}*{1}", "{0}*mod({1}, 5)").format(one, other)

    def text(self):
        body = [line for _ in range(self.pick(1, 1, 2)) for line in self.nest()]
        body = ["do step = 1, 2", *body, "end do"] if self.chance(0.2) else body
        if self.associations:
            body = [f"associate ({', '.join(self.associations)})", *body, "end associate"]
        arrays, scalar, size = [each.designator for each in self.arrays], self.scalar.designator, SIDE * SIDE
        start = [f"call fill({each}, {size}, {salt})" for salt, each in enumerate(arrays, self.number)]
        start += [f"{scalar} = 1", f"{self.shift.designator} = 0", "j = 0"]
        results = [f"digest({each}, {size})" for each in arrays] + [f"digest([{scalar}], 1)"] * self.chance(0.5)
        return [
            *(f"module routine{self.number}", "use base", "use iso_c_binding", "use callbacks", "implicit none"),
            *(*self.in_module, "contains", f"subroutine work({', '.join(['n', *self.actuals])})"),
            *("integer, intent(in) :: n", "integer :: step, l", *self.declarations, *self.setup, *start, *body),
            *(f"print *, {self.number}, {', '.join(results)}", "contains", *self.internal, "end subroutine"),
            *(f"subroutine run{self.number}(n)", "integer, intent(in) :: n", *self.in_caller),
            *(f"call work({', '.join(['n', *self.actuals.values()])})", "end subroutine", *self.siblings, "end module"),
        ]


_CALLBACKS = """\
module callbacks
  implicit none
  logical :: never = .false.
contains
  subroutine apply(action)
    interface
      subroutine action()
      end subroutine
    end interface
    call action()
  end subroutine
end module
"""


def _with_some_directives(routine, opening):
    """Those of one kind, unless they are refused."""
    lines, kind = routine.text(), routine.pick(None, None, "expand", "kcache", "loop-fusion", "loop-interchange")
    chosen = continued(line for line in lines if not line.startswith("!$claw") or line.split()[1] == kind)
    is_kept = "!$claw" in chosen and is_accepted(opening + chosen)
    return chosen if is_kept else continued(line for line in lines if not line.startswith("!$claw"))


def _text(routines):
    numbers, opening = range(len(routines)), routines[0].base_module() + _CALLBACKS
    main = ["program main", "use callbacks", *(f"use routine{each}, only: run{each}" for each in numbers)]
    main += ["never = command_argument_count() > 0"]
    main += [*(f"call run{each}(65 + command_argument_count())" for each in numbers), "end program"]
    return "".join([opening, *(_with_some_directives(each, opening) for each in routines), continued(main)])


def program(seed, count):
    text, plainer = (_text([Routine(seed, each, is_staged) for each in range(count)]) for is_staged in (False, True))
    return Program(".f90", text, ("strict", "translated", "emulated-gpu"), is_exact=seed % 2 == 0, plainer=plainer)
