"""Effects, overlap, linear forms and liveness, on small Fortran procedures."""

import pytest

from loopwright.analysis.effects import effects_of
from loopwright.analysis.linear import difference
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import may_overlap, root_of
from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

DECLARATIONS = """
type pair
  real :: x(4), y(4)
end type
type(pair) :: r
real :: a(9), b(9)
real, target :: t(9)
real, pointer :: p(:)
integer, pointer :: q(:)
"""


def body_of(statements, rest=""):
    text = f"subroutine s(n)\n{DECLARATIONS}\n{statements}\n{rest}\nend subroutine\n"
    module = languages.read(SourceFile("s.f90", text.encode()), Settings(), Reading())
    return next(each for each in prog.procedures_in(module) if each.symbol.data == "s_")


def first(procedure, kind):
    return next(op for op in prog.walk(procedure) if isinstance(op, kind))


def stored_places(statements):
    return [op.place for op in prog.walk(body_of(statements)) if isinstance(op, prog.StoreOp | prog.AssignOp)][-2:]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("a(n)", "a(n + 1)", True),
        ("a(1)", "a(2)", False),
        ("a(n)", "b(n)", False),
        ("r%x(n)", "r%y(n)", False),
        ("p(1)", "t(2)", True),
        ("p(1)", "a(1)", False),
        ("p(1)", "q(1)", False),
    ],
)
def test_overlap(one, other, expected):
    assert may_overlap(*stored_places(f"{one} = 0\n{other} = 0")) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"), [("2 * (n + 1)", "n + n - 1", 3), ("n * n + 1", "n * n", 1), ("n", "2 * n", None)]
)
def test_difference(one, other, expected):
    places = stored_places(f"a({one}) = 0\na({other}) = 0")
    assert difference(*(place.owner.subscripts[0] for place in places)) == expected


def test_a_visible_call_has_the_effects_of_its_body():
    callee = "contains\nsubroutine copy(to, from)\nreal :: to(9), from(9)\nto = from + t\nend subroutine"
    effects = effects_of(first(body_of("call copy(a, b)", callee), prog.CallOp))
    assert {root_of(each.place).owner.spelling.data for each in effects.writes} == {"a"}
    assert {root_of(each.place).owner.spelling.data for each in effects.reads} == {"b", "t"}
    assert not effects.others


def test_an_unseen_call_may_write_its_arguments_and_what_pointers_reach():
    procedure = body_of("call elsewhere(a)\nb = t")
    effects = effects_of(first(procedure, prog.CallOp))
    written = {each.spelling.data for each in procedure.variables if effects.may_write(each.place)}
    assert written & {"a", "b", "t"} == {"a", "t"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("", "n = i", True),
        ("", "i = 0\nn = i", False),
        ("", "if (n > 0) i = 0\nn = i", True),
        ("", "do i = 1, 2\nend do\nn = i", False),
        ("i = 0\ndo while (n > 0)\nn = n - i", "end do", True),
        ("do while (n > 0)", "if (n > 5) exit\ni = 0\nend do\nn = i", True),
        ("i = 0\n10 n = n - i", "if (n > 0) goto 10", True),
    ],
)
def test_liveness(before, after, expected):
    loop = first(body_of(f"{before}\ndo i = 1, 9\na(i) = 0\nend do\n{after}"), prog.LoopOp)
    assert is_read_after(loop.counter, loop) == expected
