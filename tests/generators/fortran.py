"""What the generators of CLAW programs share: values that stay small, and a module that fills and digests arrays."""

import textwrap

from generators import Chooser

_MODULE = """\
module base
  implicit none
contains
  subroutine fill(x, count, salt)
    integer :: count, salt, i
    {kind} :: x(count)
    do i = 1, count
      x(i) = (mod(i*(i + 7_8*salt) + salt, 29_8) - 9){scale}
    end do
  end subroutine
  integer(8) function digest(x, count)
    integer :: count, i
    {kind} :: x(count)
    digest = count
    do i = 1, count
      digest = ishftc(digest, 7)
      if (x(i) /= 0) digest = ieor(digest, int(transfer(x(i), {bits}), 8))
    end do
  end function
  elemental {kind} function mixed(x, y)
    {kind}, intent(in) :: x, y
    mixed = x - y
    if (x > y) mixed = y/2
  end function
end module
"""


class Writer(Chooser):
    """Even seeds compute with integers, and odd ones with reals."""

    def __init__(self, seed, *more):
        super().__init__(seed, *more)
        self.is_real = seed % 2 == 1
        self.kind = "real(8)" if self.is_real else "integer"

    def typed(self, integer):
        return f"real({integer}, 8)" if self.is_real else f"({integer})"

    def blend(self, one, other):
        """Works on arrays too."""
        forms = [f"{one} + {other}", f"{one} - 2*{other}", f"max({one}, {other}) + 1", f"mixed({one}, {other})"]
        forms.append(f"{one}/(1 + abs({other}))")
        if not self.is_real:
            return f"(modulo({self.pick(*forms, f'{one}*{other} + 1')}, 23) - 7)"
        forms += [f"sqrt(abs({one})) - {other}", f"exp(-abs({one}))*{other}", f"merge({one}, -{one}, {other} > 0)"]
        return f"(0.3d0*({self.pick(*forms)}) + 0.1d0)"

    def base_module(self):
        bits, scale = ("0_8", "/7d0") if self.is_real else ("0", "")
        return _MODULE.format(kind=self.kind, bits=bits, scale=scale)


def continued(lines):
    def wrapped(line):
        pieces = textwrap.wrap(line, 110, break_long_words=False, break_on_hyphens=False)
        return (" &\n!$claw " if line.startswith("!$claw") else " &\n    ").join(pieces)

    return "".join(f"{wrapped(line)}\n" for line in lines)
