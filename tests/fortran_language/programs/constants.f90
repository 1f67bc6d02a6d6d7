! Constant expressions, and the static data that they initialise.
module tables
  use, intrinsic :: iso_fortran_env, only: int8, int64, real64
  implicit none
  integer, private :: k
  integer, parameter :: dp = selected_real_kind(12), quad = selected_real_kind(30)
  real(quad), parameter :: never_used = 1.0_quad
  integer, parameter :: squares(-2:*) = [(k*k, k=-2, 3)], grid(2, 0:2) = reshape(squares, [2, 3])
  integer(int64), parameter :: lowest = -huge(0_int64) - 1, powers(4) = [2**(-1), (-1)**(-3), (-7)/2, -7**2]
  real, parameter :: third = 1./3, rounded = 16777217
  real(dp), parameter :: widened = third, own_kind = epsilon(own_kind)
  complex(dp), parameter :: turn = (0, 1)**2*(1.5, -2.5d0)
  character(*), parameter :: words(3) = [character(5) :: 'one', 'seventy', ''], part = words(2)(2:4)//'!'
  type :: point
    real :: x = 1, y(2) = [2, 3]
    character(3) :: tag = 'a'
  end type
  type, extends(point) :: marked
    logical(1) :: on = .true.
  end type
  type(marked), parameter :: marks(2) = [marked(x=5), marked(point(6, 7, 'long'), .false.)]
  type(marked) :: defaults(2), chosen = marks(2)
  enum, bind(c)
    enumerator :: red, green = 4, blue
    enumerator :: black = blue*2, white
  end enum
  integer(int8) :: bits = int(z'7f', int8)
  integer, target :: anchor = 42
  integer, pointer :: at_anchor => anchor
end module tables

program constants
  use tables
  implicit none
  integer, allocatable :: copy(:, :)
  integer :: i
  print *, squares, lbound(squares), grid(2, :), grid(:, 2:0:-2), squares([3, -2])
  print *, lowest, powers, red, green, blue, black, white, bits, at_anchor
  print *, third, rounded, widened, own_kind, turn, turn%im, turn%kind
  print '(5("[",a,"]"))', words, part
  print *, marks%x, marks(2)%y(2), marks(1)%point, marks(2)%on, chosen, defaults
  copy = grid
  print *, lbound(copy), [(squares(i), i=3, -2, -2)], [(words(i) (i:i), i=1, 2)], [(marks(i)%tag, i=1, 2)]
  print *, 'ab' < 'ab ', 'ab' == 'ab  ', 'b' > 'ab', (1, 2) /= (1, 2.5), 1 == 1.0, .true. .neqv. .false._1
end program constants
