! Arrays of unknown strides reach dummies of explicit shape, as they are or through a copy.
module passing_on
  implicit none
contains
  subroutine number(n, a)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n)
    integer :: i
    a = 2*a + [(i, i=1, n)]
  end subroutine

  subroutine cube(a)
    real(8), intent(inout) :: a(:, :, :)
    call number(size(a), a)
    if (size(a) > 0) call number(size(a(:, :, 1)), a(:, :, 1))
  end subroutine

  integer function weighted(n, bytes, waves)
    integer, intent(in) :: n
    integer(1), intent(in) :: bytes(n)
    complex(8), intent(in) :: waves(n)
    integer :: i
    weighted = sum([(i*bytes(i) + i*i*nint(aimag(waves(i))), i=1, n)])
  end function

  subroutine others(bytes, waves)
    integer(1), intent(in) :: bytes(:, :)
    complex(8), pointer, intent(in) :: waves(:)
    print *, weighted(size(bytes), bytes, waves)
  end subroutine
end module

program scattered_arguments
  use passing_on
  implicit none
  real(8) :: a(9, 4, 3)
  integer(1) :: bytes(6, 5)
  complex(8), target :: waves(30)
  complex(8), pointer :: some(:)
  integer :: i
  a = reshape([(i, i=1, size(a))], shape(a))
  call cube(a)
  call cube(a(2:8, 2:3, :))
  call cube(a(9:1:-4, :, 3:1:-2))
  call cube(a(1:0, ::2, :))
  print '(9f8.0)', a
  bytes = reshape([(int(i, 1), i=1, 30)], shape(bytes))
  waves = [(cmplx(0, i, 8), i=1, 30)]
  some => waves(30:1:-3)
  call others(bytes(::5, :), some)
end program
