"""Random CLAW column routines, with the loops that call them. The reference ignores the directives."""

from generators import Program
from generators.fortran import Writer, continued

SIZES = ["0, 3", "1, 2", "5, 9", "37, 4", "1203, 7"]
"""Columns and levels. There are always two levels."""
ARGUMENTS = ["nz", "dt", "table", "q", "t", "w", "c", "top", "s"]
SCALARS = ["x", "y", "s"]
CHANGED = ["q", "t", "work", "half"]
"""`t` and `half` start at 0."""

HELPERS = """\
  pure subroutine relax(v, by)
    {kind}, intent(inout) :: v(:)
    {kind}, intent(in) :: by
    integer :: l
    !$claw sca routine
    do l = 2, size(v)
      v(l) = (v(l) + v(l - 1) + by)/3
    end do
  end subroutine
  pure subroutine order(low, high)
    {kind}, intent(inout) :: low, high
    {kind} :: kept
    if (low <= high) return
    kept = low; low = high; high = kept
  end subroutine
  pure {kind} function slope(count, v)
    integer, intent(in) :: count
    {kind}, intent(in) :: v(count)
    slope = v(count) - v(1)
  end function
  subroutine sweep(count, v, by)
    integer :: count, l
    {kind} :: v(0:count - 1), by
    {kind}, allocatable :: old(:)
    old = v
    do l = 1, count - 1
      if (v(l) > by) go to 10
      if (count > 99) error stop 'too many levels'
      v(l) = (old(l) + v(l - 1))/2
    end do
    v(0) = (by + maxval(v))/2
10  call order(v(0), v(count - 1))
  end subroutine
  pure function smoothed(v)
    {kind}, intent(in) :: v(:)
    {kind} :: smoothed(size(v))
    smoothed = (v + v(size(v):1:-1))/2
  end function
"""


class Body(Writer):
    """One column's statements. `top` is a level or far out of range, and `m` is always a level."""

    def __init__(self, *seed, callee=None):
        super().__init__(*seed)
        self.callee, self.labels = callee, 0
        self.oddness = self.pick(0, 0.3, 1)

    def level(self, counters):
        usual = [*counters[-1:] * 6, *counters, "1", "nz"]
        odd = ["m", *(f"nz + 1 - {each}" for each in counters), *(f"max(1, {each} - 1)" for each in counters)]
        return self.pick(*(odd if self.chance(0.25 * self.oddness) else usual))

    def element(self, counters, names):
        name, level = self.pick(*names), self.level(counters)
        if name == "c":
            return f"c({level}, {self.pick(1, 2)})"
        return f"{name}({level}{' - 1' * (name in ('t', 'half') and self.chance(0.5))})"

    def operand(self, counters):
        elements = [self.element(counters, [*CHANGED, "w", "table", "c"])] * 6
        return self.pick(*elements, *SCALARS, "dt", self.typed(self.pick("m", "nz", *counters)))

    def value(self, counters):
        one = self.reduction() if self.chance(0.06) else self.operand(counters)
        return one if self.chance(0.1) and "(" not in one else self.blend(one, self.operand(counters))

    def section(self, is_short, names):
        name = self.pick(*names)
        ends = self.pick("1:nz - 1", "2:nz", "nz:2:-1") if is_short else self.pick(*["1:nz"] * 4, "nz:1:-1")
        if name == "c":
            return f"c({ends}, {self.pick(1, 2)})"
        if name in ("t", "half"):
            return f"{name}({self.pick(ends, ':nz - 2' if is_short else ':nz - 1')})"
        return self.pick(name, f"{name}(:)") if ends == "1:nz" else f"{name}({ends})"

    def any_section(self, is_short=False):
        return self.section(is_short, [*CHANGED, "w", "table", "c"])

    def reduction(self):
        one, other = self.any_section(), self.any_section()
        return self.pick(
            f"(sum({one})/nz)",
            f"maxval({one})",
            f"(sum({one}, mask={other} > 0)/nz)",
            f"(dot_product({one}, table)/99)",
            self.typed(f"count({one} > {other})"),
            self.typed(f"size({one}) + ubound(t, 1) + lbound(half, 1) + size(c, 2) + size(c)"),
            f"slope(nz, {one})",
        )

    def test(self, counters):
        varying = f"{self.operand(counters)} > {self.operand(counters)}"
        odd = [f"any({self.any_section()} > {self.pick(*SCALARS)})", f"wet .and. {varying}"]
        return self.pick(*[varying] * 4, "wet", "nz > 3", "dt > table(2)", f"{self.level(counters)} > 2", *odd)

    def target(self, counters):
        return self.pick(*SCALARS, *[self.element(counters, [*CHANGED, "c"])] * 4)

    def assignment(self, counters, *_):
        return [f"{self.target(counters)} = {self.value(counters)}"]

    def setting(self, counters, *_):
        return [
            self.pick(
                f"wet = {self.test(counters)}",
                f"m = {self.level(counters)}",
                f"m = {self.pick('maxloc', 'minloc')}({self.any_section()}, 1)",
                f"if ({self.test(counters)}) m = {self.level(counters)}",
                f"if (top >= 1 .and. top <= nz) {self.target(counters)} = {self.pick('q', 'work', 'table')}(top)",
                f"if (x /= 0 .and. abs(x) > abs(y)) {self.target(counters)} = y/x",
            )
        ]

    def array_statement(self, counters, *_):
        is_short = self.chance(0.4)

        def assignment():
            other = self.pick(self.any_section(is_short), self.operand(counters))
            return f"{self.section(is_short, [*CHANGED, 'c'])} = {self.blend(self.any_section(is_short), other)}"

        mask = f"{self.any_section(is_short)} > {self.operand(counters)}"
        return self.pick(
            *[[assignment()]] * 3,
            [f"{self.pick(*CHANGED, 'c')} = {self.operand(counters)}"],
            [f"where ({mask})", assignment(), "elsewhere", assignment(), "end where"],
            [f"{self.pick('q', 'work')} = {self.pick('cshift', 'eoshift')}({self.any_section()}, {self.pick(1, 'm')})"],
        )

    def call(self, counters, *_):
        forward = self.pick(*[["!$claw parallelize forward"]] * 3, [])
        profiles = f"{self.pick('q', 'work')}, {self.pick('t', 'half')}, w, c"
        return self.pick(
            [f"call relax({self.section(False, CHANGED)}, {self.pick('dt', *SCALARS)})"],
            [f"call order({self.pick(*SCALARS)}, {self.element(counters, CHANGED)})"],
            [f"call sweep(nz{self.pick('', ' - 1')}, {self.section(False, CHANGED)}, {self.pick('dt', *SCALARS)})"],
            [f"call sweep(nz - 1, {self.pick('work(2)', 'half(1)', 'work')}, dt)"],
            [f"{self.section(False, CHANGED)} = smoothed({self.any_section()})"],
            *[[*forward, f"call {self.callee}(nz, dt, table, {profiles}, top, {self.pick(*SCALARS)})"]]
            * (4 if self.callee else 0),
        )

    def jump(self, counters, loops, _):
        jumps = [f"{verb} {label}" for label in loops for verb in ("exit", "cycle")]
        return [f"if ({self.test(counters)}) {self.pick('return', *jumps)}"]

    def branch(self, counters, loops, depth):
        def block():
            return self.block(counters, loops, depth + 1)

        if self.chance(0.15):
            return ["select case (m)", "case (1)", *block(), "case (3:4, 7)", *block(), "end select"]
        second = [f"else if ({self.test(counters)}) then", *block()] if self.chance(0.2) else []
        last = ["else", *block()] if self.chance(0.5) else []
        return [f"if ({self.test(counters)}) then", *block(), *second, *last, "end if"]

    def scope(self, counters, loops, depth):
        inside = self.block(counters, loops, depth + 1)
        use = f"{self.target(counters)} = {self.blend('z', self.operand(counters))}"
        return self.pick(
            [f"associate (z => {self.operand(counters)})", *inside, use, "end associate"],
            ["block", f"{self.kind} :: z", f"z = {self.value(counters)}", *inside, use, "end block"],
        )

    def loop(self, counters, loops, depth):
        self.labels += 1
        label, counter = f"loop{self.labels}", "kl"[len(counters)]
        body = self.block([*counters, counter], [*loops, label], depth + 1)
        if self.chance(0.15 * self.oddness):
            head = f"{label}: do while ({counter} < nz .and. {self.test(counters)})"
            return [f"{counter} = 0", head, f"{counter} = {counter} + 1", *body, f"end do {label}"]
        odd = ["m, nz", "1, m", "max(top, 1), nz", "1, nz, 2", "nz, m, -1", *(f"1, {each}" for each in counters)]
        ends = self.pick(*(odd if self.chance(0.4 * self.oddness) else ["1, nz", "1, nz", "2, nz", "nz - 1, 1, -1"]))
        after = [f"{self.pick(*SCALARS)} = {self.typed(counter)}"] * self.chance(0.15)
        return [f"{label}: do {counter} = {ends}", *body, f"end do {label}", *after]

    def block(self, counters, loops, depth, count=None):
        forms = [self.assignment] * (8 if counters else 2) + [self.setting, self.array_statement]
        forms += [self.loop] * [6, 1, 0][len(counters)] * (depth < 3) + [self.branch] * 2 * (depth < 3)
        forms += [self.call] * (1 + bool(self.callee))
        if self.chance(self.oddness):
            forms += [self.jump, self.jump, self.call, *[self.scope] * (depth < 3)]
        chosen = [self.pick(*forms) for _ in range(count or self.pick(1, 1, 2, 3))]
        return [line for form in chosen for line in form(counters, loops, depth)]

    def routine(self, name, directive):
        def shape(explicit):
            return self.pick(explicit, ",".join(f"{each[:2] * (':' in each)}" or ":" for each in explicit.split(",")))

        jumps = self.chance(0.15)
        return [
            f"subroutine {name}({', '.join(ARGUMENTS)})",
            self.pick("integer, intent(in) :: nz, top", "integer :: nz, top"),
            f"{self.kind}, intent(in) :: dt, table(nz), w({shape('nz')})",
            f"{self.kind}, intent(inout) :: q({shape('nz')}), t({shape('0:nz')}), c({shape('nz,2')}), s",
            f"{self.kind} :: x, y, work(nz), half(0:nz)",
            "integer :: k, l, m",
            "logical :: wet",
            *directive,
            *["if (nz < 0) go to 99"] * jumps,
            f"x = {self.pick('dt', 'q(1)')}; y = {self.pick('1', 's')}; m = {self.pick('2', 'min(max(top, 1), nz)')}",
            f"wet = {self.pick('.true.', 'w(1) > 0')}",
            f"work = {self.pick('0', 'w', 'table')}; half = {self.pick(1, 't')}",
            *self.block([], [], 0, self.pick(2, 3, 4)),
            f"s = {self.blend(self.blend('s', 'x'), self.blend('y', 'work(m)'))}",
            *["if (x > y) go to 99"] * jumps,
            "t(0) = half(m)",
            *["99 continue"] * jumps,
            "end subroutine",
        ]


class Case(Writer):
    """A column routine, perhaps one that it forwards to, and a routine that runs it on a field."""

    def __init__(self, seed, number):
        super().__init__(seed, number)
        self.seed, self.number = seed, number
        self.layout = self.pick("first", "first", "first", "last", "two")

    def directive(self):
        dimensions = ["col(1:ncol)", *["row(1:nrow)"] * (self.layout == "two")]
        clauses = "data(q, t, w, c) over(:, col) scalar(top, s)" if self.layout == "last" else ""
        return [f"!$claw {' '.join(f'define dimension {each}' for each in dimensions)} parallelize {clauses}"]

    def routines(self):
        if not self.chance(0.3):
            return Body(self.seed, self.number, 0).routine(f"column{self.number}", self.directive())
        inner = f"inner{self.number}"
        return [
            *Body(self.seed, self.number, 1).routine(inner, self.directive()),
            *Body(self.seed, self.number, 0, callee=inner).routine(f"column{self.number}", self.directive()),
        ]

    def field(self, name, columns, *own):
        return f"{name}({', '.join([*own, columns] if self.layout == 'last' else [columns, *own])})"

    def runner(self):
        field, is_plane = self.field, self.layout == "two"
        whole, at = ("n + 1, 3", "p, r") if is_plane else ("n + 1", "p")
        read = self.pick(*[field("w", at, ":")] * 3, field("w", at.replace("p", "n + 1 - p"), "nz:1:-1"))
        actuals = [
            *["nz", "dt", "table", field("q", at, self.pick("1:nz", "2:", "nz:1:-1"))],
            field("t", at, ":"),
            self.pick(read, read, read, f"{read} + 1"),
            field("c", at, ":", ":"),
            self.pick(*[f"top({at})"] * 3, "p"),
            f"s({at})",
        ]
        if self.chance(0.2):
            actuals[3:] = [f"{name}={actual}" for name, actual in zip(ARGUMENTS, actuals, strict=True)][:2:-1]
        shapes = {"q": ["nz + 1"], "t": ["0:nz"], "w": ["nz"], "c": ["nz", "2"], "s": []}
        loop = [
            f"do p = {self.pick('1, n', '1, n', '2, n')}",
            f"call column{self.number}({', '.join(actuals)})",
            "end do",
        ]
        return [
            f"subroutine run{self.number}(n, nz)",
            f"integer :: n, nz, p, r, top({whole})",
            f"{self.kind} :: dt, table(nz), {', '.join(field(name, whole, *own) for name, own in shapes.items())}",
            *(f"call fill({name}, size({name}), {salt})" for salt, name in enumerate([*shapes, "table"])),
            "top = reshape([(merge(-99999999, mod(p*p, nz + 2), mod(p, 5) == 0), p=1, size(top))], shape(top))",
            "dt = 2",
            "!$claw parallelize forward",
            *(["do r = 1, 2", *loop, "end do"] if is_plane else loop),
            f"print '(2i5,4z17)', {self.number}, n, {', '.join(f'digest({x}, size({x}))' for x in 'qtcs')}",
            "end subroutine",
        ]


def program(seed, count):
    writer, cases = Writer(seed), [Case(seed, number) for number in range(count)]
    text = "".join(
        [
            writer.base_module(),
            "module physics\nuse base\nimplicit none\ncontains\n",
            HELPERS.format(kind=writer.kind),
            *(continued([*case.routines(), *case.runner()]) for case in cases),
            "end module\nuse physics\n",
            *(f"call run{case.number}({sizes})\n" for case in cases for sizes in SIZES),
            "end\n",
        ]
    )
    other = writer.pick("openacc-source", "offload-source", "sequential-source")
    native = ("strict", writer.pick("default", "other-machine")) if writer.is_real else ("default",)
    return Program(".f90", text, (*native, "translated", other), is_exact=not writer.is_real)
