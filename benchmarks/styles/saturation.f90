! Elemental thermodynamics with optional arguments, a choice of scheme and an `error stop`.
module th
  implicit none
  integer :: scheme = 2
contains
  elemental real(8) function esat(t, ice)
    real(8), intent(in) :: t
    logical, intent(in), optional :: ice
    logical :: li
    li = .false.
    if (present(ice)) li = ice
    select case (scheme)
    case (1)
      esat = 611*exp(17.67d0*(t - 273.15d0)/(t - 29.65d0))
    case (2)
      esat = 611*exp(merge(21.87d0, 17.27d0, li)*(t - 273.15d0)/(t - merge(7.66d0, 35.86d0, li)))
    case default
      error stop 'no such scheme'
    end select
  end function
  elemental subroutine adjust(t, q, p, ql)
    real(8), intent(inout) :: t, q
    real(8), intent(in) :: p
    real(8), intent(out), optional :: ql
    real(8) :: qs, d
    integer :: it
    do it = 1, 3
      qs = 0.622d0*esat(t, t < 260)/p
      d = (q - qs)/(1 + 1.35d7*qs/t**2)*0.01d0
      t = t + 2490*d
      q = q - d
    end do
    if (present(ql)) ql = max(0d0, q - 0.622d0*esat(t)/p)
  end subroutine
end module
program saturation
  use th
  real(8), allocatable, dimension(:, :) :: t, q, pr, ql
  n = 2000 + command_argument_count()
  scheme = 2 + command_argument_count()
  allocate (t(n, 50), q(n, 50), pr(n, 50), ql(n, 50))
  do k = 1, 50
    do i = 1, n
      t(i, k) = 295 - k + mod(i, 7)
      q(i, k) = 1d-2*exp(-k/12d0)
      pr(i, k) = 1d5 - 1500*k
    end do
  end do
  do it = 1, 15
    call adjust(t, q, pr)
    call adjust(t, q, pr, ql)
  end do
  print '(2es16.7)', sum(t), sum(ql)
end program
