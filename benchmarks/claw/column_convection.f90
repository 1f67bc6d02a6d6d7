! A convective plume that leaves its loops at another level in each column: 12000 columns, 60 levels, 12 steps.
module thermo
  implicit none
  integer, parameter :: wp = selected_real_kind(12)
  real(wp), parameter :: rd = 287.04_wp, cp = 1004.6_wp, lv = 2.501e6_wp, grav = 9.81_wp, eps = 0.622_wp
contains
  pure function qsat(t, p) result(q)
    real(wp), intent(in) :: t, p
    real(wp) :: q, es
    es = 611.2_wp*exp(17.67_wp*(t - 273.15_wp)/(t - 29.65_wp))
    q = eps*es/(p - (1 - eps)*es)
  end function
end module

module convection
  use thermo
  implicit none
contains
  subroutine plume(nz, dt, p, t, q, rain, ktop)
    integer, intent(in) :: nz
    real(wp), intent(in) :: dt, p(nz)
    real(wp), intent(inout) :: t(nz), q(nz)
    real(wp), intent(out) :: rain
    integer, intent(out) :: ktop
    real(wp) :: tp(nz), qp(nz), cape, buoy, qs, dq, relax
    integer :: k, klcl
    !$claw define dimension col(1:ncol) &
    !$claw parallelize
    rain = 0; ktop = 0
    tp(1) = t(1) + 0.8_wp; qp(1) = q(1)
    klcl = 0
    do k = 2, nz/2
      tp(k) = tp(k-1)*(p(k)/p(k-1))**(rd/cp)
      qp(k) = qp(k-1)
      if (qp(k) >= qsat(tp(k), p(k))) then
        klcl = k
        exit
      end if
    end do
    if (klcl == 0) return
    cape = 0
    do k = klcl + 1, nz
      tp(k) = tp(k-1)*(p(k)/p(k-1))**(rd/cp)
      qs = qsat(tp(k), p(k))
      dq = max(qp(k-1) - qs, 0.0_wp)/(1 + lv*lv*qs/(cp*461.5_wp*tp(k)**2))
      tp(k) = tp(k) + lv/cp*dq
      qp(k) = qp(k-1) - dq
      buoy = (tp(k) - t(k))/t(k)
      if (buoy < -0.01_wp) exit
      cape = cape + rd*t(k)*buoy*log(p(k-1)/p(k))
      ktop = k
    end do
    if (cape < 50) return
    relax = dt/7200*min(1.0_wp, cape/2000)
    do k = klcl, ktop
      t(k) = t(k) + 0.05_wp*relax*(tp(k) - t(k))
      dq = 0.02_wp*relax*q(k)
      q(k) = q(k) - dq
      rain = rain + dq*(p(k-1) - p(k))/grav
    end do
  end subroutine
end module

program main
  use convection
  implicit none
  integer, parameter :: n = 12000, nz = 60
  real(wp), allocatable :: p(:,:), t(:,:), q(:,:), rain(:)
  integer, allocatable :: top(:)
  integer :: i, k, step
  real(wp) :: total
  allocate(p(n,nz), t(n,nz), q(n,nz), rain(n), top(n))
  do k = 1, nz
    do i = 1, n
      p(i,k) = (101000 + mod(i*7, 900))*(1 - 0.0152_wp*(k-1))
      t(i,k) = max(205.0_wp, 291 + mod(i, 1100)*0.01_wp + mod(i*13, 7)*0.2_wp - 0.85_wp*k - 0.013_wp*k*k)
      q(i,k) = (0.011_wp + mod(i, 1100)*7e-6_wp)*(1 - 0.016_wp*k)**3
    end do
  end do
  total = 0
  do step = 1, 12
    !$claw parallelize forward
    do i = 1, n
      call plume(nz, 600.0_wp, p(i,:), t(i,:), q(i,:), rain(i), top(i))
    end do
    total = total + sum(rain)
  end do
  print *, total, sum(top), sum(t)
end program
