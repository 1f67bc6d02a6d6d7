! Saturation adjustment by Newton's method, which each level of each column iterates until it has converged,
! and a search for the cloud top: 20011 columns, 60 levels, 12 steps.
module mo_adjustment
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  real(dp), parameter :: heating = 2490.0_dp, tolerance = 1.0e-9_dp
contains
  pure real(dp) function saturation(t, p)
    real(dp), intent(in) :: t, p
    saturation = 380.0_dp/p*exp(17.27_dp*(t - 273.16_dp)/(t - 35.86_dp))
  end function saturation

  subroutine adjust_column(nlev, cooling, p, t, vapour, cloud, top)
    integer, intent(in) :: nlev
    real(dp), intent(in) :: cooling, p(nlev)
    real(dp), intent(inout) :: t(nlev), vapour(nlev), cloud(nlev)
    integer, intent(out) :: top
    real(dp) :: total, dry, guess, qs, change
    integer :: k, iterations

    !$claw define dimension col(1:ncol) &
    !$claw parallelize

    do k = 1, nlev
      total = vapour(k) + cloud(k)
      dry = t(k) - cooling - heating*cloud(k)
      guess = dry
      qs = saturation(guess, p(k))
      if (total > qs) then
        iterations = 0
        change = 1.0_dp
        do while (abs(change) > tolerance .and. iterations < 20)
          change = (dry + heating*(total - qs) - guess)/(1.0_dp + heating*qs*4098.0_dp/(guess - 35.86_dp)**2)
          guess = guess + change
          qs = saturation(guess, p(k))
          iterations = iterations + 1
        end do
      end if
      t(k) = guess
      vapour(k) = min(total, qs)
      cloud(k) = total - vapour(k)
    end do

    top = 0
    do k = 1, nlev
      if (cloud(k) > 2.0e-4_dp) then
        top = k
        exit
      end if
    end do
    if (top == 0) return
    do k = top, min(top + 3, nlev)
      t(k) = t(k) - 0.1_dp/(1 + k - top)
    end do
  end subroutine adjust_column
end module mo_adjustment

program column_saturation
  use mo_adjustment
  implicit none
  integer, parameter :: nsteps = 12
  real(dp), allocatable :: p(:,:), t(:,:), vapour(:,:), cloud(:,:)
  integer, allocatable :: top(:)
  real(dp) :: x, s
  integer :: ncol, nlev, i, k, step

  ncol = 20011
  nlev = 60
  allocate(p(ncol,nlev), t(ncol,nlev), vapour(ncol,nlev), cloud(ncol,nlev), top(ncol))
  do k = 1, nlev
    s = real(k, dp)/nlev
    do i = 1, ncol
      x = mod(41*i + 13*k, 103)/103.0_dp
      p(i,k) = 2.0e4_dp + 8.0e4_dp*s
      t(i,k) = 225.0_dp + 70.0_dp*s + 2.0_dp*x
      vapour(i,k) = (0.7_dp + 0.5_dp*x)*saturation(t(i,k), p(i,k))
      cloud(i,k) = 0.0_dp
    end do
  end do

  do step = 1, nsteps
    !$claw parallelize forward
    do i = 1, ncol
      call adjust_column(nlev, 0.2_dp, p(i,:), t(i,:), vapour(i,:), cloud(i,:), top(i))
    end do
  end do

  print '(a,2es20.11)', 'temperature', sum(t(:,nlev/2) - 250.0_dp), sum(t(:,nlev) - 280.0_dp)
  print '(a,es20.11,i10)', 'cloud      ', sum(cloud), sum(top)
end program column_saturation
