"""Each case is a program with `;` for line ends and `@` where the error must point, and how the message begins."""

import pytest

from loopwright.driver import languages
from loopwright.support.diagnostics import NotCovered, Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

TYPE = "type t; integer i; end type; "
CLASS = "module m; type t; contains; procedure :: p; end type; "
BOUND = "contains; subroutine p(x); class(t) x; end; "

ERRORS = """
implicit none; real total; total = @totl; end | 'totl' is not declared
implicit none (external); call @s(); end | the procedure 's' is not declared
real x; integer @x; end | 'x' is already declared
real a(2); dimension @a(3); end | 'a' already has dimensions
type(@t) x; end | there is no type 't'
integer(@3) i; end | there is no integer of kind 3
real, allocatable, pointer :: @a; end | 'a' cannot be both pointer and allocatable
real, intent(in) :: @x; end | 'x' is not an argument
real, allocatable :: @a(3); end | 'a' is allocatable or a pointer, and must have a deferred shape
real @a(:); end | 'a' has no bounds
real @a(*); end | 'a' can have `*` only
character(:) @s; end | 's' has a deferred length
character(*) @s; end | 's' has an assumed length
{TYPE}class(t) @x; end | 'x' is class(t), and must be
type t; type(t) @x; end type; end | 'x' has type(t), which is not yet defined
integer n; real @a(n); end | 'a' must have a constant size
subroutine s; integer n; real a(@n); end | 'n' is local
subroutine s(a, b); real @a(size(b)), b(size(a) + 1); end | the declaration of 'a' depends on itself
integer, parameter :: @n; end | the constant 'n' needs a value
integer i; integer, parameter :: n = @i; end | the value of 'n' must be a constant
integer :: a(2) = @[1, 2, 3]; end | the extents 3 and 2 differ
real, pointer :: @p = 1; end | 'p' is a pointer, and needs `=>`
real @a(2000000000, 2000000000); end | 'a' is larger than any machine's memory
integer, parameter :: a(*) = [@(i, i = 1, 2000000000)]; end | a constant may have at most
i = @1/0; end | this constant expression divides by zero
i = @2147483648; end | this value does not fit in integer(4)
i = @9**999999999; end | this value does not fit
x = @1e30*1e30; end | this value does not fit in real(4)
x = @(-1.0)**0.5; end | this constant expression has no value
x = @'a'; end | cannot assign character to real(4)
real a(2); x = @a; end | cannot assign an array of rank 1 to one of rank 0
real a(2), b(2, 2); a = @a + b; end | arrays of ranks 1 and 2 do not conform
logical l; l = @l == l; end | the operator == is not defined for logical(4) and logical(4)
if (@1) stop; end | the condition must be logical
real a(2); x = @a(1, 1); end | this array has rank 1, but is given 2 subscripts
real a(2); x = a(@.true.); end | a subscript must be integer
real a(2); a(1:2:@0) = 0; end | a stride cannot be zero
character(2) s; s = @s(1:3); end | this substring lies outside its string
{TYPE}type(t) x; x%@j = 1; end | type(t) has no component 'j'
type t; real a(2); end type; type(t) x(2); @x%a = 1; end | a component of an array cannot be an array
print *, [1, @2.0]; end | this item is real(4)
print *, ['a', @'bc']; end | this string has length 2
{TYPE}print *, @t(); end | the component 'i' has no default
{TYPE}print *, @t(1, 2); end | the type t has only 1 components
subroutine s(a); real a(*); print *, @a + 1; end | an assumed-size array cannot be used whole
integer, parameter :: n = 1; @n = 2; end | this is a constant
subroutine s(x); real, intent(in) :: x; @x = 1; end | 'x' has intent(in)
do i = 1, 2; @i = 3; end do; end | 'i' is the counter of a loop
associate (y => x + 1); @y = 2; end associate; end | 'y' names a value
module m; real, protected :: x; end; use m; @x = 1; end | 'x' is protected
module m; real x; contains; pure subroutine s; @x = 1; end; end | a pure procedure cannot change 'x'
pure subroutine s; @call other; end | 'other' is not pure
pure subroutine s; real :: @x = 1; end | 'x' is saved
pure function f(x); real @x; f = x; end | the argument 'x' of a pure function must have intent(in)
real a(2); do concurrent (i = 1:2); a(i) = @f(i); end do; end | 'f' is not pure, and cannot be used in `do concurrent`
elemental subroutine s(a); real, intent(in) :: @a(2); end | 'a' must be a plain scalar
call s(@1); contains; subroutine s(x); end; end | the argument 'x' of 's' is real(4), but is given integer(4)
@call s(); contains; subroutine s(x); end; end | 's' needs its argument 'x'
@call s(1., 2.); contains; subroutine s(x); end; end | 's' takes at most 1 argument
@call s(y=1.); contains; subroutine s(x); end; end | 's' has no argument 'y'
call s(@1.); contains; subroutine s(x); real, intent(out) :: x; end; end | this is a constant
call s(@y); contains; subroutine s(x); real x(:); end; end | the argument 'x' of 's' has rank 1
real a(2); call s(@a); contains; subroutine s(x); real x(3); end; end | the argument 'x' of 's' has 3 elements
call s(@y); contains; subroutine s(x); real, allocatable :: x; end; end | the argument 'x' of 's' must be given an alloc
real, pointer :: p(:); call s(@p(1)); contains; subroutine s(x); real x(2); end; end | the argument 'x' of 's' is an arr
x = @s(); contains; subroutine s; end; end | 's' is a subroutine
@call f(); contains; function f(); end; end | 'f' is a function
call s(k=@1); end | this argument needs an explicit interface
real a(2); @call s(a); end; subroutine s(a); real a(:); end | 's' needs an explicit interface
@call s(1); end; subroutine s(x); end | 's' takes real(4) as 'x', but is given integer(4)
x = @f(); end; real(8) function f(); end | 'f' returns real(8)
subroutine s; end; @subroutine s; end | 's' is already defined in this file
subroutine a() bind(c); end; @subroutine b() bind(c, name='a'); end | something else in this file has the same global
interface g; subroutine s(x); end; end interface; call @g(1); end | no specific procedure of 'g' takes (integer(4))
interface g; subroutine s(x); end; subroutine r(y); end; end interface; call @g(1.); end | several specific procedures
interface g; procedure @s; end interface; end | there is no procedure 's'
real, pointer :: p; p => @x; end | a pointer can only point at a variable that is a target
real, pointer :: p; integer, target :: i; p => @i; end | a pointer to real(4) cannot point at integer(4)
real, target :: y; @x => y; end | this is not a pointer
procedure(a), pointer :: p; p => @b; contains; subroutine a(x); end; subroutine b; end; end | the pointer cannot point
allocate (@x); end | 'x' is not an allocatable or a pointer
real, allocatable :: a(:); allocate (@a); end | this array has rank 1, but is given 0 bounds
class(*), allocatable :: a; allocate (@a); end | this allocation needs a type
real, allocatable :: a; allocate (a, source=@1); end | cannot allocate real(4) from integer(4)
@go to 10; end | no statement has the label 10
@exit; end | this `exit` is not inside a loop
do concurrent (i = 1:2); @exit; end do; end | nothing may leave a `do concurrent` loop
do i = 1, 2, @0; end do; end | the step cannot be zero
real a(2, 2); forall (i = 1:2, j = 1:@i) a(i, j) = 0; end | the bounds cannot use 'i'
real a(2); where (a > 0) @x = 1; end | a variable under `where` must be an array of rank 1
select case (i); case (1:3); case (@2); end select; end | this case overlaps another
select type (@x); end select; end | the selector must be polymorphic
select rank (@x); end select; end | the selector must be an assumed-rank array
use @absent; end | cannot find the module absent
module m; real, private :: x; end; use m, only: @x; end | the module m has no public 'x'
module a; real x; end; module b; real x; end; use a; use b; y = @x; end | 'x' comes from two modules
module m; type t; real, private :: x; end type; end; use m; type(t) v; v%@x = 1; end | the component 'x' is private
module m; type t; contains; procedure :: @p; end type; contains; subroutine p(x); end; end | the passed object of 'p'
{CLASS}type, extends(t) :: u; contains; procedure :: @p => q; end type; {BOUND}subroutine q(x, y); class(u) x; end; end | 'p' does not match
module m; type @t; contains; procedure(p), deferred :: d; end type; {BOUND}end | the type t must be abstract
integer a(2); data @a /3*0/; end | there are more values than variables
integer a(2); data @a(3) /0/; end | these subscripts must be constants within
real a(2), b(2); equivalence (a, b), (a(1), @b(2)); end | this contradicts another equivalence
"""  # noqa: E501

UNCOVERED = """
@real(10) x; x = 1; end | values of type real(10)
integer(16) i; @do i = 1, 2; end do; end | a counter of type integer(16)
integer(16) i; @call system_clock(i); end | 'system_clock' of integer(16)
real(16) x; x = @spacing(x); end | 'spacing' of real(16)
real(16), parameter :: x = sum([1q0]); y = @x; end | 'sum' of quadruple precision in a constant
subroutine s; @entry e; contains; subroutine r; end; end | `entry` in a procedure that contains others
@go to 10; do i = 1, 2; 10 x = 1; end do; end | a jump into a construct
use omp_lib; i = @omp_sync_hint_none; end | 'omp_sync_hint_none' of the module omp_lib
subroutine s(f); character(*) f; print *, @f(1); end | a function that is given a length
use @netcdf; end | the module netcdf
"""


def cases(table):
    rows = [line.format(TYPE=TYPE, CLASS=CLASS, BOUND=BOUND).split(" | ") for line in table.strip().splitlines()]
    return [pytest.param(*row, id=row[1]) for row in rows]


def refusal_of(program):
    text = program.replace("; ", "\n")
    file = SourceFile("input.f90", text.replace("@", "").encode())
    with pytest.raises(Refusal) as caught:
        languages.read(file, Settings(), Reading())
    return caught.value, file.position(text.index("@"))


@pytest.mark.parametrize(("program", "message"), cases(ERRORS))
def test_a_broken_rule_is_a_located_error(program, message):
    refusal, marked = refusal_of(program)
    assert refusal.text.startswith(message)
    assert refusal.position == marked
    assert not isinstance(refusal, NotCovered)


@pytest.mark.parametrize(("program", "construct"), cases(UNCOVERED))
def test_what_is_not_covered_is_named(program, construct):
    refusal, marked = refusal_of(program)
    assert refusal.construct.startswith(construct)
    assert refusal.position.line == marked.line


def test_a_misspelt_name_gets_a_suggestion():
    assert refusal_of("implicit none; real total; total = @totl; end")[0].help == "did you mean 'total'?"


def test_old_programs_may_ask_for_mismatched_arguments():
    file = SourceFile("input.f90", b"call s(1)\nend\nsubroutine s(x)\nend\n")
    module = languages.read(file, Settings(), Reading(host_flags=("-fallow-argument-mismatch",)))
    assert 'prog.call "s_"' in str(module)


def test_statement_functions_that_double_each_other_meet_a_limit():
    functions = "".join(f"f{n + 1}(x) = f{n}(x) + f{n}(x); " for n in range(40))
    assert refusal_of(f"f0(x) = x; {functions}y = @f40(1.); end")[0].code == "limit"
