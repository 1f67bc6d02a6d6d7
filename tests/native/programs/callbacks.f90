! Loops that call a procedure argument, which is a module's function, a host's, or a pointer's.
module rules
  implicit none
  abstract interface
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function
  end interface
contains
  recursive real(8) function midpoints(f, n, weight) result(total)
    procedure(curve) :: f
    procedure(curve), optional :: weight
    integer, intent(in) :: n
    integer, save :: calls = 0
    integer :: i
    calls = calls + 1
    total = calls
    do i = 1, n
      if (present(weight)) total = total + weight(1d0 * i)
      total = total + f((i - 0.5d0) / n)
    end do
    if (n > 20) total = total + midpoints(f, n / 2)
  end function

  real(8) function cube(x)
    real(8), intent(in) :: x
    cube = x**3
  end function

  real(8) function with_host(scale)
    real(8), intent(in) :: scale
    with_host = midpoints(scaled, 50, cube) + midpoints(cube, 9, scaled)
  contains
    real(8) function scaled(x)
      real(8), intent(in) :: x
      scaled = scale * x
    end function
  end function
end module

program callbacks
  use rules
  implicit none
  procedure(curve), pointer :: chosen
  integer :: visits = 0
  chosen => cube
  print '(f16.6)', midpoints(cube, 100)
  print '(f16.6)', midpoints(chosen, 100)
  print '(f16.6)', with_host(2d0)
  print '(f16.6)', with_host(3d0)
  print '(f16.6)', midpoints(counting, 30, counting)
  print *, visits
contains
  real(8) function counting(x)
    real(8), intent(in) :: x
    visits = visits + 1
    counting = x * visits
  end function
end program
