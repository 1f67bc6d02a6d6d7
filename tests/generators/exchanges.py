"""Coarray programs whose images exchange data without a race, and a model that works out what they print.

In each step every image does the same statement. It reads one coarray and writes another, and its partners are given by
permutations, so no element has two writers. A synchronisation ends the step, and image 1 prints a checksum.
"""

from math import prod

import numpy as np

from generators import Chooser, Program
from generators.coarrays import DESIGNATORS, THROUGH_DESCRIPTORS, TYPES, Coarray

MODULUS = 97


class Exchanges(Chooser):
    def __init__(self, seed):
        super().__init__("exchanges", seed)
        self.images = self.pick(2, 3, 4, 5)
        self.procedures = []
        self.is_large = self.chance(0.4)
        """Enough for vectors, offered halos and the transfers that pass MPI's cache."""
        self.coarrays = [self.coarray(f"c{index}") for index in range(5)]

    def coarray(self, name):
        rank = self.pick(1, 1, 2, 2, 3)
        least, most = {1: (700, 3000), 2: (40, 70), 3: (18, 24)}[rank] if self.is_large else (3, 7)
        shape = [self.random.randint(least, most) for _ in range(rank)]
        low = self.random.randint(-2, 2)
        cobounds = self.pick([1], [1], [low], [low, low + self.pick(0, 1, 2), self.pick(0, 1, 4)])
        values = (np.arange(1, prod(shape) + 1) * 7 + 13 * np.arange(1, self.images + 1)[:, None]) % MODULUS
        values = np.array([each.reshape(shape, order="F") for each in values])
        return Coarray(
            name, self.pick(*TYPES), self.pick(*DESIGNATORS), [self.pick(1, 1, 0, -3) for _ in shape], cobounds, values
        )

    def partner(self):
        """A permutation of the team, whatever its size, as text and as a function of an image and its team."""
        sign, shift = self.pick(1, 1, -1), self.pick(0, 1, 1, 2, 3)
        text = f"(modulo({'-' * (sign < 0)}me + {shift}, np) + 1)"
        return text, lambda image, team: team[(sign * (team.index(image) + 1) + shift) % len(team)]

    def extents(self, *coarrays):
        rank = self.random.randint(1, min(len(each.shape) for each in coarrays))
        return [self.pick(0, 1, 2, 3, *[self.length(*coarrays)] * 4) for _ in range(rank)]

    def length(self, *coarrays):
        """One that fits in every dimension."""
        most = min(min(each.shape) for each in coarrays)
        return self.random.randint(max(most // 3, 2), most)

    def section(self, coarray, extents, vectors=True):
        """Its subscripts, and numpy's."""
        ranged = sorted(self.random.sample(range(len(coarray.shape)), len(extents)))
        texts, chosen = [], []
        for dimension, (low, size) in enumerate(zip(coarray.lowers, coarray.shape, strict=True)):
            count = extents[ranged.index(dimension)] if dimension in ranged else None
            if count is None:
                chosen.append([self.random.randrange(size)])
                texts.append(str(low + chosen[-1][0]))
            elif vectors and 0 < count < 8 and self.chance(0.2):
                chosen.append(self.random.sample(range(size), count))
                texts.append(str([low + each for each in chosen[-1]]))
            else:
                step = self.pick(*(each for each in (1, 1, 1, 2, 3) if each * (count - 1) < size))
                first = self.random.randrange(size - step * max(count - 1, 0))
                if self.chance(0.25):
                    first, step = first + step * max(count - 1, 0), -step
                chosen.append([first + step * k for k in range(count)])
                texts.append(f"{low + first}:{low + first + step * (count - 1)}" + f":{step}" * (step != 1))
        return ", ".join(texts), np.ix_(*(np.array(each, dtype=int) for each in chosen))

    def line(self, coarray, count):
        """Subscripts that depend on `i`, which counts from 1, and numpy's."""
        along = self.random.randrange(len(coarray.shape))
        fixed = [self.random.randrange(size) for size in coarray.shape]
        first = self.random.randint(0, coarray.shape[along] - count)
        is_reversed = self.chance(0.3)
        texts = [str(low + each) for low, each in zip(coarray.lowers, fixed, strict=True)]
        low = coarray.lowers[along] + first
        texts[along] = f"{low + count} - i" if is_reversed else f"i + ({low - 1})"
        chosen = [[each] for each in fixed]
        chosen[along] = list(range(first, first + count))[:: -1 if is_reversed else 1]
        return ", ".join(texts), np.ix_(*chosen)

    def sides(self):
        """Who is written and who is read. At least one is another image."""
        own = (None, lambda image, team: image)
        return self.pick((self.partner(), own), (own, self.partner()), (self.partner(), self.partner()))

    def formula(self):
        amount = self.random.randint(1, 9)
        return self.pick(
            ("{}", lambda x: x),
            ("same(int({}))", lambda x: x),
            (f"mod(int({{}}) + {amount}, {MODULUS})", lambda x: (x + amount) % MODULUS),
        )

    # Each step gives its statements, the coarray that it writes, and what does the same to the model for one team.

    def assignment(self, goal, source, subscripts, statement):
        (to, writes), (of, reads) = self.sides()
        (left, into), (right, out_of) = subscripts
        formula, apply = self.formula()
        is_masked, otherwise = "> 40" in statement, "elsewhere" in statement

        def model(team):
            for image in team:
                target = goal.values[writes(image, team)]
                given = source.values[reads(image, team)][out_of]
                given = given.reshape(target[into].shape) if given.size == target[into].size else given.item()
                kept = 7 if otherwise else target[into]
                target[into] = np.where(given > 40, apply(given), kept) if is_masked else apply(given)

        value = source.text(right, of)
        return statement.format(
            goal=goal.text(left, to), value=formula.format(value), source=f"int({value})"
        ).splitlines(), model

    def sections(self, goal, source):
        extents = self.extents(goal, source)
        statement = self.pick(
            *["{goal} = {value}"] * 5,
            "where ({source} > 40) {goal} = {value}",
            "where ({source} > 40)\n  {goal} = {value}\nelsewhere\n  {goal} = 7\nend where",
            "{goal} = reshape([{value}], shape({source}))",
            "associate (held => ({value}))\n  {goal} = held\nend associate",
        )
        return self.assignment(goal, source, [self.section(each, extents) for each in (goal, source)], statement)

    def spread(self, goal, source):
        subscripts = [self.section(goal, self.extents(goal)), self.section(source, [])]
        return self.assignment(goal, source, subscripts, "{goal} = {value}")

    def loop(self, goal, source):
        count, forms = self.length(goal, source), ["do i = 1, N\n  {goal} = {value}\nend do"] * 3
        forms += [
            "i = 0\ndo while (i < N)\n  i = i + 1\n  if ({source} >= 0) {goal} = {value}\nend do",
            "do i = N, 1, -1\n  if ({source} > 40) {goal} = {value}\nend do",
            "do concurrent (i = 1:N)\n  {goal} = {value}\nend do",
        ]
        # Translated source does not cover a counter that selects whose components are followed.
        if source.storage not in THROUGH_DESCRIPTORS:
            forms += ["forall (i = 1:N) {goal} = {value}", "forall (i = 1:N, {source} > 40) {goal} = {value}"]
        subscripts = [self.line(each, count) for each in (goal, source)]
        return self.assignment(goal, source, subscripts, self.pick(*forms).replace("N", str(count)))

    def overlap(self, goal, source):
        """Both sides are on one image, which only this one touches."""
        extents, (at, partner) = self.extents(goal), self.partner()
        (left, into), (right, out_of) = (self.section(goal, extents) for _ in range(2))

        def model(team):
            for image in team:
                values = goal.values[partner(image, team)]
                values[into] = values[out_of].reshape(values[into].shape)

        return [f"{goal.text(left, at)} = {goal.text(right, at)}"], model

    def gather(self, goal, source):
        (left, into), (right, out_of) = self.section(goal, []), self.section(source, self.extents(source))
        each = f"int({source.text(right, 'i')})"
        total = self.pick(f"sum([({each}, i = 1, np)])", f"sum([(sum({each}), i = np, 1, -1)])")
        if self.chance(0.2):
            total = f"added([({each}, i = 1, np)])"

        def model(team):
            for image in team:
                goal.values[image][into] = (
                    source.values[team][(slice(None), *out_of)].sum() + team.index(image) + 1
                ) % MODULUS

        return [*self.counting(total), f"{goal.text(left)} = mod(n + me, {MODULUS})"], model

    def counting(self, number):
        """Sets `n` to a number, modulo the modulus, from wherever an expression can stand."""
        number = f"mod({number}, {MODULUS})"
        return self.pick(
            [f"n = {number}"],
            ["n = 0", f"do j = 1, {number}", "  n = n + 1", "end do"],
            ["n = 0", f"do while (n < {number})", "  n = n + 1", "end do"],
            searching("if (n < 0) then", f"else if (n == {number}) then", "  exit", "end if"),
            searching(f"select case ({number} - n)", "case (0)", "  exit", "end select"),
            [f"associate (found => {number})", "  n = found", "end associate"],
            [f"allocate (room({number}))", "n = size(room)", "deallocate (room)"],
            [f"write (text, *) {number}", "read (text, *) n"],
        )

    def argument(self, goal, source):
        """A procedure does the work: on a dummy coarray, or on a copy of another image's section."""
        extents, (at, partner) = self.extents(goal), self.partner()
        (left, into), name = self.section(goal, extents, vectors=False), f"work{len(self.procedures)}"
        colons, is_coarray = ", ".join(":" * len(extents)), goal.storage in ("static", "module", "allocatable", "held")
        is_coarray = is_coarray and self.chance(0.7)
        part = f"part({colons})" + "[image]" * is_coarray
        self.procedures += [
            f"subroutine {name}(part, image)",
            f"  {goal.type}, intent(inout) :: part({colons})" + "[*]" * is_coarray,
            "  integer, intent(in) :: image",
            f"  {part} = mod(int({part}) + me, {MODULUS})",
            "end subroutine",
        ]

        def model(team):
            for image in team:
                values = goal.values[partner(image, team)]
                values[into] = (values[into] + team.index(image) + 1) % MODULUS

        return [f"call {name}({goal.text(left, None if is_coarray else at)}, {at})"], model

    def relay(self, goal, source):
        """Each image waits for the one before, and passes on what it got."""
        left, into = self.section(goal, self.extents(goal))
        wait, post = self.pick(
            ("event wait (posts)", "event post (posts[me + 1])"), ("sync images (me - 1)", "sync images (me + 1)")
        )
        put = f"{goal.text(left, '(me + 1)')} = {self.pick(goal.text(left), goal.text(left, 'me'))}"

        def model(team):
            for image in team:
                goal.values[image][into] = goal.values[team[0]][into]

        return [f"if (me > 1) {wait}", f"if (me < np) {put}", f"if (me < np) {post}"], model

    def whole(self, goal, source):
        """A structure is copied or broadcast with its component, or that moves."""
        if goal.storage not in ("component", "inline"):
            return self.relay(goal, source)
        (at, partner), name = self.partner(), goal.name
        copied = [f"copy = {name}{goal.cosubscripts(at)}", "sync all", f"{name} = copy"]
        is_broadcast = self.chance(0.5)

        def model(team):
            goal.values[team] = goal.values[[team[-1] if is_broadcast else partner(each, team) for each in team]]

        lines = [f"call co_broadcast({name}, np)"] if is_broadcast else copied
        return ["block", f"type({name}_type) :: copy", *lines, "end block"], model

    def collective(self, goal, source):
        subscripts, chosen = self.section(goal, self.extents(goal), vectors=False)
        orders = ["min", "max"] * (not goal.type.startswith("complex"))
        name, data = self.pick("broadcast", *["sum"] * (goal.type != "integer(1)"), *orders), goal.text(subscripts)
        to_last = name != "broadcast" and self.chance(0.3)

        def model(team):
            parts = goal.values[team][(slice(None), *chosen)]
            result = parts[-1] if name == "broadcast" else getattr(parts, name)(axis=0) % MODULUS
            for image in team:
                goal.values[image][chosen] = result if image == team[-1] or not to_last else 0

        image = ", np" if to_last or name == "broadcast" else ""
        cleared = [f"if (me /= np) {data} = 0"] * to_last
        return [f"call co_{name}({data}{image})", *cleared, f"{data} = mod(int({data}), {MODULUS})"], model

    def exclusion(self, goal, source):
        """All add to one element, in some order."""
        (left, into), (right, out_of) = self.section(goal, []), self.section(source, [])
        total, own = goal.text(left, "np"), f"int({source.text(right)})"
        update = f"{total} = mod(int({total}) + {own}, {MODULUS})"
        counted = [
            "call atomic_define(atom, 0)",
            "sync all",
            f"call atomic_add(atom[np], {own})",
            "event post (posts[np])",
            "if (me == np) then",
            "  event wait (posts, until_count=np)",
            "  call atomic_ref(i, atom)",
            f"  {total} = mod(int({total}) + i, {MODULUS})",
            "end if",
        ]

        def model(team):
            added = sum(source.values[image][out_of] for image in team).item()
            goal.values[team[-1]][into] = (goal.values[team[-1]][into] + added) % MODULUS

        return self.pick(
            ["critical", update, "end critical"], ["lock (door[1])", update, "unlock (door[1])"], counted
        ), model

    def step(self, number):
        goal, source = self.random.sample(self.coarrays, 2)
        kinds = (
            *[self.sections] * 4,
            *[self.loop] * 2,
            self.spread,
            self.overlap,
            self.gather,
            self.collective,
            self.exclusion,
            self.gather,
            self.argument,
            self.relay,
            self.whole,
        )
        lines, model = self.pick(*kinds)(goal, source)
        lines.append(self.pick("sync all", "sync all", "sync images (*)", "sync images ([(i, i = 1, np)])"))
        teams = [list(range(self.images))]
        if self.chance(0.2):
            teams = [each for each in (teams[0][::2], teams[0][1::2]) if each]
            lines = ["change team (half)", "call ask", *lines, "end team", "call ask", "sync all"]
        for team in teams:
            model(team)
        weights = np.arange(1, prod(goal.shape) + 1)
        checksum = sum((image + 1) * (each.ravel(order="F") * weights).sum() for image, each in enumerate(goal.values))
        return [*lines, f"call show({number}, [int({goal.text()})])"], f"{number} {checksum}\n"

    def program(self, count):
        in_module, in_program, start = (
            [line for each in parts for line in each]
            for parts in zip(*(each.declarations() for each in self.coarrays), strict=True)
        )
        for each in self.coarrays:
            values = f"[(mod(7*i + 13*me, {MODULUS}), i = 1, {prod(each.shape)})]"
            start.append(f"{each.text()} = reshape({values}, {list(each.shape)})")
        steps, printed = zip(*map(self.step, range(count)), strict=True)
        parts = {
            "in_module": in_module,
            "in_program": in_program,
            "procedures": self.procedures,
            "body": [*start, "sync all", *(line for each in steps for line in each)],
        }
        text = TEMPLATE.format(**{key: "\n  ".join(map(continued, lines)) for key, lines in parts.items()})
        routes = ("images", "images-by-source", "images-by-mpi")
        return Program(".f90", text, routes, expected="".join(printed), images=self.images)


def searching(*body):
    return [f"do n = 0, {MODULUS}", *(f"  {line}" for line in body), "end do"]


def continued(line):
    return "&\n      &".join(line[start : start + 110] for start in range(0, len(line), 110))


TEMPLATE = """\
module fields
  implicit none
  {in_module}
end module

program exchanges
  use, intrinsic :: iso_fortran_env
  use fields
  implicit none
  type(team_type) :: half
  type(lock_type) :: door[*]
  type(event_type) :: posts[*]
  integer(atomic_int_kind) :: atom[*]
  integer :: me, np, i, j, n
  integer, allocatable :: room(:)
  character(20) :: text
  {in_program}
  call ask
  form team (2 - mod(me, 2), half, new_index=(me + 1)/2)
  {body}
contains
  subroutine ask
    me = this_image()
    np = num_images()
  end subroutine

  elemental integer function same(value)
    integer, intent(in) :: value
    same = value
  end function

  integer function added(values)
    integer, intent(in) :: values(:)
    added = sum(values)
  end function

  {procedures}

  subroutine show(step, values)
    integer, intent(in) :: step, values(:)
    integer(int64) :: checksum, k
    checksum = me*sum(values*[(k, k = 1, size(values))])
    call co_sum(checksum)
    if (me == 1) print *, step, checksum
    sync all
  end subroutine
end program
"""


def program(seed, count):
    return Exchanges(seed).program(count)
