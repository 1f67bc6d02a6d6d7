! Every kind of statement, for the parser. It is not a valid program.
module kinds; implicit none (type, external)
  use, intrinsic :: iso_c_binding, only: c_int, plus => operator(+), assignment(=), read(formatted)
  use other, only => that
  private
  public :: operator(.cross.), operator(/), write(unformatted)
  integer, parameter :: dp = kind(1.0d0), big = selected_int_kind(18)
  character(len=*, kind=1), parameter :: quote = 'it''s', path = "c:\"
  character*(*), label*8, names(3)*(2 + 1)
  double precision, dimension(0:3, *), codimension[2, 0:*], target :: grid
  doubleprecision x; double complex z; real*8 old /1.5/, pair(2) /2*0./
  type(real(dp)), pointer, contiguous :: view(:, :) => null()
  class(*), allocatable :: any
  type(*) :: blob(..)
  type, extends(base), abstract, public :: shape(k, n)
    integer, kind :: k = 4
    integer, len :: n
    sequence
    procedure(area), pointer, nopass :: measure => null()
  contains
    private
    procedure(area), deferred, pass(self) :: area
    procedure :: a, b => c
    procedure d
    generic, public :: operator(==) => a, b
    final :: finish
  end type shape
  type(shape(4, n=:)), allocatable :: thing
  enum, bind(c)
    enumerator :: red = 1, green
  endenum
  abstract interface
    pure real(dp) function area(self) result(value) bind(c, name='area')
      import :: dp
      import, none
    end
  end interface
  interface operator (.eq.)
    module procedure :: same, other
    module subroutine later()
    end subroutine
  end interface operator(==)
  generic :: norm => norm1, norm2
  bind(c, name="c") :: /block/, x
  save /block/, x
  common a, b(2) /block/ c, // d /e/ f
  namelist /in/ a, b, /out/ c
  equivalence (a, b(1)), (c(1:2), d)
  data a, (b(i), i = 1, 2) /-1, 2*z'ff'/, c /(1., -2.)/ d /.true./
  dimension :: a(3); codimension b[*]; allocatable c(:)[:]; intent(in out) d; parameter (n = 3, m = n**2)
  pointer (address, pointee(10))
  external f; intrinsic :: sin; optional x; protected y; value z; volatile v; asynchronous w
end module kinds

submodule (kinds:parent) child
contains
  module procedure later
  end procedure later
end submodule

block data setup
  implicit double precision (a-h), integer*2 (i, j), character(4) (c), type(shape) (s), real (x)
end block data setup

recursive subroutine everything(a, *) bind(c)
  entry second(b)
  if = 1; do = 2; end = 3; real(if) = do; call%x = 1; where(1) = 2; format(1) = data(2)
  p(1:2, 1:2) => q; x[1]%y(::2, 1::3) = [real(8) :: 1, (i*2, i = 1, 4, 2)] + (/ character*2 :: 'ab'(1:1) /)
  l = 1.eq.n .and. .not. .inverse. m .or. a*-b**-c >= 1.e-3_dp .neqv. 1_'x' // "y" .cross. w
  call thing%method(1, key=2, *10); call plain
  allocate (character(len=n) :: s, t(0:n)[*], stat=i, source=x); deallocate (s, stat=i); nullify (p, q)
  outer: do i = 1, 10, 2
    do while (while > 0); do; exit outer; enddo; cycle; end do
    do concurrent (integer :: j = 1:n, k = 1:m:2, j /= k) local(t) local_init(u) shared(v) default(none) reduce(+: s)
    end do
  end do outer
  do 10, i = 1, 2
  do 10 j = 1, 2
10 x = 1
  do 20 while (.true.)
20 continue
  test: if (a) then
  elseif (b) then test
  else test
  endif test
  if (a) where (m) x = 0
  if (a) then = 1
  if (x) 10, 20, 30
  where (m)
    x = 1
  else where (n)
  elsewhere
  end where
  forall (i = 1:n) local(i) = 0
  forall (i = 1:n, i > 2)
    p(i)%q => r
  end forall
  select case (k)
  case (:0, 2, 4:5)
  case default
  end select
  select type (y => x)
  type is (character(*))
  type is (double precision)
  class is (shape(4, *))
  class default
  end select
  select rank (x)
  rank (1)
  rank (*)
  rank default
  end select
  associate (y => x + 1, z => a(1:2))
    block
      integer :: inner
    end block
  end associate
  critical (stat=i)
  end critical
  change team (team, c[2, *] => d, stat=i)
    sync all; sync images (*); sync memory (stat=i); sync team (team)
  end team (stat=i)
  event post (e[1]); event wait (e, until_count=2); lock (l, acquired_lock=got); unlock (l); form team (1, team)
  open (10, file='x'); close (unit=10); inquire (iolength=n) a, b; rewind 10; backspace (10); end file 10
  flush (10); wait (10); read *, a; read (5, 30, end=20) (a(i), i = 1, n); print '(a)', 'x'; write (*, nml=out)
30 format (1x, 'a;b!', 3(f6.1, /), -2pe10.3)
  go to 10; goto (10, 20), i; assign 10 to i; go to i (10, 20)
  continue; x = (1)
  pause; fail image; error stop 'no', quiet=.true.; stop 1; return 1
contains
  character*8 function text(x)
  end function
end

program main
end program main
