"""Each case is a program with `;` for line ends and `@` where the error must point, and how the message begins."""

import pytest

from loopwright.cli.options import parse
from loopwright.driver import build, languages
from loopwright.support.diagnostics import Refusal
from loopwright.support.source import SourceFile

PARTS = {
    "ENV": "use iso_fortran_env; ",
    "HOLDER": "type h; real, allocatable :: c[:]; end type; ",
    "BAG": "type b; real, allocatable :: a(:); real, pointer :: p; class(*), allocatable :: u; end type; "
    "type(b) x[*]; ",
}
BROKEN = """
subroutine s; real @x[*]; end | 'x' is a coarray, and must be saved, allocatable or an argument
real, pointer :: @x[*]; end | 'x' is a coarray, and cannot be a pointer
real @x[2]; end | each codimension needs an upper bound, and only the last is `*`
real, allocatable :: @x[*]; end | 'x' is a coarray, and must have cobounds such as [:]
type t; real, allocatable :: c[:]; end type; type(t) @x(2); end | 'x' has a coarray component
use iso_fortran_env; type(lock_type) @l; end | 'l' is type(lock_type), and must be a coarray
y = @x[1]; end | what is given cosubscripts must be a coarray
real x[2, *]; y = @x[1]; end | this coarray has corank 2, but is given 1 cosubscripts
real, allocatable :: x(:)[:]; allocate (@x(2)); end | this coarray has corank 1, and needs as many cobounds
real, target :: x[*]; real, pointer :: p; p => @x[1]; end | a pointer cannot point at another image
call s(@y); contains; subroutine s(x); real x[*]; end; end | the argument 'x' of 's' must be given a coarray
pure subroutine s(x); real, intent(inout) :: x[*]; @x[1] = 0; end | a pure procedure cannot change the data of another
pure subroutine s; @sync all; end | an image control statement is not allowed in a pure procedure
critical; @sync all; end critical; end | an image control statement is not allowed in `critical`
do; critical; @exit; end critical; end do; end | nothing may leave `critical`
critical; @go to 10; end critical; 10 end | nothing may leave `critical`
use iso_fortran_env; type(event_type) e[*]; event wait (@e[1]); end | an image can only wait for its own event
integer i[*]; lock (@i); end | the lock must be type(lock_type)
call atomic_add(@i, 1); end | the argument 'atom' of 'atomic_add' must be a coarray
real x[*]; call co_sum(@x[1]); end | the argument 'a' of 'co_sum' must be a variable of this image
call co_reduce(x, @f); contains; pure function f(a); intent(in) a; f = a; end; end | the argument 'operation' of
type t; real :: @c[*]; end type; end | 'c' is a coarray, and must be allocatable as a component
use iso_c_binding; type(c_ptr) @p[*]; end | 'p' is a coarray, and cannot
{ENV}type(team_type) @t[*]; end | 't' is a coarray, and cannot
{HOLDER}type(h) @x[*]; end | 'x' is a coarray, and cannot have components that are coarrays
{HOLDER}type(h), allocatable :: @x; end | 'x' has a coarray component
{HOLDER}type t; type(h), pointer :: @p; end type; end | 'p' has a coarray component
type t; end type; type, extends(t) :: u; real, allocatable :: @c[:]; end type; end | 'c' brings a coarray
{ENV}type t; end type; type, extends(t) :: u; type(lock_type) @l; end type; end | 'l' brings a lock or an event
{ENV}type t; type(event_type) e; end type; type(t) @x; end | 'x' is type(t), and must be a coarray
function f(); real @f[*]; end | 'f' is a coarray, and cannot be a function's result
real, parameter :: @x[*] = 1; end | 'x' is a coarray, and cannot be a constant
real @x[*]; common /c/ x; end | 'x' is a coarray, and cannot be in common
real @x[*], y; equivalence (x, y); end | 'x' is a coarray, and cannot be in an equivalence
real @x(1,1,1,1,1,1,1,1)[1,1,1,1,1,1,1,*]; end | 'x' is a coarray, and may have at most 15
real x[3:@2, *]; end | a codimension cannot be empty
subroutine s(n); real, save :: @x[n, *]; end | 'x' is a coarray, and must have constant cobounds
subroutine s(x); n = 1; block; real @y[*]; end block; end | 'y' is a coarray, and must be saved
subroutine s(x); integer n; real x[@n, *]; end | 'n' is local, and cannot give a bound
subroutine s(x); real, value :: @x[*]; end | 'x' is a coarray, and cannot be passed by value
subroutine s(x); real, allocatable, intent(out) :: @x[:]; end | 'x' is a coarray, and cannot be both allocatable and
subroutine s(x); real @x(..)[*]; end | 'x' is a coarray, and cannot have an assumed rank
subroutine s(x); type(*) @x[*]; end | 'x' is a coarray, and cannot have an assumed rank or type
subroutine s(x) bind(c); real @x[*]; end | 'x' cannot be a coarray in a procedure that is
elemental subroutine s(x); real, intent(in) :: @x[*]; end | 'x' cannot be a coarray in a procedure that is
subroutine s(e); {ENV}type(event_type), intent(out) :: @e[*]; end | 'e' has a lock or an event, and cannot be intent(out)
{ENV}type(event_type) e[*], f[*]; @e = f; end | only image control statements may change a lock or an event
{ENV}type(lock_type), allocatable :: l[:], m[:]; allocate (l[*], source=@m); end | a value that has a coarray, a lock or
{HOLDER}type(h) y; class(*), allocatable :: u; allocate (u, source=@y); end | a value that has a coarray, a lock or
real, allocatable :: x(:); allocate (@x(2)[*]); end | this must be a coarray
real, allocatable :: x[:]; allocate (@x[2]); end | each codimension needs an upper bound
{BAG}allocate (@x[1]%a(2)); end | only its own image can allocate or deallocate this
{BAG}deallocate (@x[1]%a); end | only its own image can allocate or deallocate this
{BAG}nullify (@x[1]%p); end | only its own image can associate a pointer
{BAG}@x[1] = x; end | only its own image can assign to a variable with allocatable components
{BAG}real, allocatable :: y(:); call move_alloc(y, @x[1]%a); end | only its own image can allocate or deallocate this
{BAG}call s(@x[1]); contains; subroutine s(y); type(b) y; end; end | the argument 'y' of 's' cannot be given pointers of
{BAG}select type (u => @x[1]%u); end select; end | the data of another image cannot be given a name
{BAG}call s(@x[1]%u); contains; subroutine s(y); class(*) y; end; end | the argument 'y' of 's' cannot be given a polymorphic
real x[*]; associate (y => @x[1]); end associate; end | the data of another image cannot be given a name
real x[*]; y = x[@1.5]; end | a cosubscript must be integer
real x[*]; y = x[@[1, 2]]; end | a cosubscript must be a scalar
real x[*]; y = x[@1:2]; end | expected an expression
real x[*]; integer s[*]; y = x[1, stat=@s[2]]; end | stat= cannot be on another image
real x[*]; y = x[1, stat=i, @stat=j]; end | stat= is repeated
real x[*]; y = x[1, team=@1]; end | the team must be type(team_type)
{ENV}type(team_type) t; real x[*]; y = x[1, team=t, @team_number=1]; end | expected one of team= and team_number=
real x[*]; call s(@x[1]); contains; subroutine s(y); real y[*]; end; end | the argument 'y' of 's' must be given a coarray
real x(4)[*]; call s(@x(::2)); contains; subroutine s(y); real y(2)[*]; end; end | the argument 'y' of 's' is a coarray, which
real x[*]; call s(@x); contains; subroutine s(y); real, volatile :: y[*]; end; end | the argument 'y' of 's' must be volatile if
real x[*]; contains; subroutine s; volatile @x; end; end | 'x' is a coarray of another scope
real x[*]; do concurrent (i = 1:2) local(@x); end do; end | 'x' is a coarray
do concurrent (i = 1:2); @sync all; end do; end | an image control statement is not allowed in
pure subroutine s(x); real, intent(inout) :: x; @call co_sum(x); end | 'co_sum' is not pure
pure subroutine s; real, allocatable :: x[:]; allocate (@x[*]); end | the allocation of a coarray is not allowed in a pure
sync images (@1.5); end | the set of images must be integer
sync images (@reshape([1], [1, 1])); end | the set of images must be an array of rank 1
sync all (stat=@x); end | stat= must be integer
integer s[*]; sync all (stat=@s[1]); end | stat= cannot be on another image
integer s[*]; real, allocatable :: x[:]; allocate (x[*], stat=@s[1]); end | stat= cannot be on another image
sync all (stat=i, @stat=j); end | 'stat=' is given twice
sync team (@1); end | the team must be type(team_type)
{ENV}type(team_type) t; form team (@1.5, t); end | the team number must be integer
{ENV}type(team_type) t; change team (t); @return; end team; end | nothing may leave `change team`
{ENV}type(team_type) t; change team (t); @go to 10; end team; 10 end | nothing may leave `change team`
{ENV}type(team_type) t; real x; change team (t, y[*] => @x); end team; end | the selector must be a coarray
{ENV}type(team_type) t; real x[*], z[*]; change team (t, y[*] => x, @y[*] => z); end team; end | 'y' is associated twice
{ENV}type(team_type) t; real x[*]; change team (t, y[*] => x, z[*] => @x); end team; end | 'x' is associated twice
{ENV}type(team_type) t; real x(2)[*]; change team (t, y[*] => @x(1)); end team; end | the selector must be the name of
{ENV}type(event_type) e(2)[*]; event post (@e); end | the event must be a scalar
{ENV}type(event_type) e[*]; call event_query(@e[1], n); end | the argument 'event' of 'event_query' must be this image's own
integer(8) i[*]; call atomic_add(@i, 1); end | the argument 'atom' of 'atomic_add' must be of kind atomic_int_kind
logical l; call co_sum(@l); end | the argument 'a' of 'co_sum' must be
call co_sum(@1); end | this is a constant
real x[*]; print *, lcobound(x, @2); end | the argument 'dim' of 'lcobound' must
real x[2, *]; print *, image_index(x, @[1]); end | the argument 'sub' of 'image_index' must have 2 elements
"""  # noqa: E501
UNTRANSLATED = """
real x[*]; data @x /1./; end | a coarray in a `data` statement
module m; type h; private; real, allocatable :: c[:]; real r; end type; end; use m; type(h) x, y; @x = y; end | the assignment of
{BAG}class(*), allocatable :: y; y = @x[1]%u; end | the dynamic type of an object on another image
{BAG}real y(2); @forall (i = 1:2) y(i) = x[i]%a(1); end | this access to another image's components
real x(2)[*], y(2); forall (i = 1:2); y(i) = 1; @x(i)[1] = 0; end forall; end | an assignment to another image beside others
real x[*]; read *, @(x[i], i = 1, 2); end | reading into another image in an implied `do`
real x(2)[*]; read *, i, @x(i)[1]; end | reading into another image at subscripts
{BAG}block; @real y(size(x[1]%a)); end block; end | components of another image in a declaration
class(*), allocatable :: x[:], y; @allocate (x[*], source=y); end | a polymorphic coarray whose type is not known here
type t; type(t), allocatable :: next; end type; type(t) x[*], y; y = @x[1]; end | a copy of type(t), which is recursive
"""  # noqa: E501


def cases(table):
    return [[part.strip() for part in line.format(**PARTS).split(" |")] for line in table.strip("\n").splitlines()]


def refusal_of(program, route, folder):
    """And the position of the mark."""
    text = program.replace("; ", "\n") + "\n"
    path = folder / "input.f90"
    path.write_text(text.replace("@", ""))
    request = parse(["translate" if route == "source" else "build", str(path)]).request
    with pytest.raises(Refusal) as caught:
        if route == "source":
            build.translations(request)
        else:
            languages.read(SourceFile.read(path), request.settings, request.reading)
    return caught.value, SourceFile.read(path).position(text.index("@"))


@pytest.mark.parametrize("route", ["native", "source"])
@pytest.mark.parametrize(("program", "message"), cases(BROKEN))
def test_a_broken_constraint_is_located(program, message, route, tmp_path):
    refusal, marked = refusal_of(program, route, tmp_path)
    assert refusal.text.startswith(message)
    assert refusal.position == marked


@pytest.mark.parametrize(("program", "construct"), cases(UNTRANSLATED))
def test_what_cannot_be_translated_is_named(program, construct, tmp_path):
    refusal, marked = refusal_of(program, "source", tmp_path)
    assert refusal.text.startswith(f"translated source does not cover {construct}")
    assert refusal.position == marked


def test_a_name_that_the_translation_needs_is_refused(tmp_path):
    refusal, marked = refusal_of("integer x[*], @caf_image; x[1] = 2; end", "source", tmp_path)
    assert (refusal.code, refusal.position) == ("ambiguous", marked)
