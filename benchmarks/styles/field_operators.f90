! A field type with an allocatable component, and operators that each give a new field.
module fields
  implicit none
  type fld
    real(8), allocatable :: a(:)
  contains
    procedure :: add, mul, xx
    procedure, pass(b) :: scal
    generic :: operator(+) => add
    generic :: operator(*) => mul, scal
  end type
contains
  pure function add(a, b) result(c)
    class(fld), intent(in) :: a, b
    type(fld) :: c
    c%a = a%a + b%a
  end function
  pure function mul(a, b) result(c)
    class(fld), intent(in) :: a, b
    type(fld) :: c
    c%a = a%a*b%a
  end function
  pure function scal(s, b) result(c)
    real(8), intent(in) :: s
    class(fld), intent(in) :: b
    type(fld) :: c
    c%a = s*b%a
  end function
  pure function xx(a) result(c)
    class(fld), intent(in) :: a
    type(fld) :: c
    c = fld(cshift(a%a, 1) + cshift(a%a, -1) - 2*a%a)
  end function
end module
program field_operators
  use fields
  type(fld) :: u, h
  n = 20000 + command_argument_count()
  u = fld([(sin(i*.01d0), i=1, n)])
  do it = 1, 2000
    h = u + 0.05d0*(u%xx() + (-0.01d0)*(u*u*u))
    u = u + 0.1d0*(h%xx() + (-0.01d0)*(h*h*h))
  end do
  print '(es16.8)', sum(u%a**2)
end program
