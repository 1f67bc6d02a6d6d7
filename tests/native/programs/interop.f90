module bridge
  use iso_c_binding
  implicit none
  type, bind(c) :: mixed
    integer(c_int) :: count
    real(c_float) :: share
    real(c_double) :: total
  end type
  type, bind(c) :: triple
    real(c_float) :: parts(3)
  end type
  type, bind(c) :: large
    real(c_double) :: parts(5)
  end type
  interface
    type(mixed) function scaled(value, by) bind(c)
      import
      type(mixed), value :: value
      integer(c_signed_char), value :: by
    end function
    type(large) function widened(a, b) bind(c)
      import
      type(triple), value :: a
      type(large), value :: b
    end function
    complex(c_float) function crowded(a, b, c, d, e, f) bind(c)
      import
      complex(c_double), value :: a, b, c, e
      real(c_double), value :: d
      complex(c_float), value :: f
    end function
    logical(c_bool) function is_letter(c) bind(c)
      import
      character(kind=c_char), value :: c
    end function
    subroutine call_back(hook) bind(c)
      import
      type(c_funptr), value :: hook
    end subroutine
  end interface
contains
  type(triple) function turned(value, extra) bind(c)
    type(triple), value :: value
    type(large), value :: extra
    turned%parts = value%parts(3:1:-1) + real(extra%parts(5))
  end function
end module
program interop
  use bridge
  implicit none
  complex(c_double) :: z = (1, 2)
  integer :: heard
  print '(i4,2f7.2)', scaled(mixed(3, 0.5, 8d0), -2_c_signed_char)
  print '(5f7.2)', widened(triple([1, 2, 3]), large([10, 20, 30, 40, 50]))
  print '(2f7.2)', crowded(z, 2*z, 3*z, 0.5d0, 4*z, (7.0, 9.0))
  print '(2l2)', is_letter('q'), is_letter('1')
  heard = 0
  call call_back(c_funloc(hear))
  print '(i4)', heard
contains
  subroutine hear(number) bind(c)
    integer(c_int), value :: number
    heard = heard + number
  end subroutine
end program
