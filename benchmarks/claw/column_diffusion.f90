! Implicit vertical diffusion of wind, heat and moisture: 30011 columns, 91 levels, 30 steps.
module mo_vdiff
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  real(dp), parameter :: grav = 9.80665_dp, mixlen = 30.0_dp, kmin = 0.05_dp
contains
  subroutine diffuse_column(nlev, dt, dz, u, theta, q)
    integer, intent(in) :: nlev
    real(dp), intent(in) :: dt
    real(dp), intent(inout) :: dz(:), u(:), theta(:), q(:)
    real(dp) :: exch(0:nlev), upper(nlev)
    real(dp) :: rdz, shear2, ri, stab, rmass, below, pivot
    integer :: k

    !$claw define dimension col(1:ncol) &
    !$claw parallelize

    ! exchange coefficients between layers, from the Richardson number
    exch(0) = 0.0_dp
    exch(nlev) = 0.0_dp
    do k = 1, nlev - 1
      rdz = 2.0_dp/(dz(k) + dz(k+1))
      shear2 = ((u(k+1) - u(k))*rdz)**2 + 1.0e-6_dp
      ri = grav*(theta(k+1) - theta(k))*rdz/(theta(k)*shear2)
      if (ri > 0.0_dp) then
        stab = 1.0_dp/(1.0_dp + 5.0_dp*ri)**2
      else
        stab = sqrt(1.0_dp - 16.0_dp*ri)
      end if
      exch(k) = dt*rdz*(kmin + mixlen**2*sqrt(shear2)*stab)
    end do

    ! elimination upwards; the three fields share one matrix
    pivot = 1.0_dp/(dz(1) + exch(1))
    upper(1) = exch(1)*pivot
    u(1) = 0.98_dp*u(1)*dz(1)*pivot
    theta(1) = (theta(1)*dz(1) + 0.02_dp*dt)*pivot
    q(1) = (q(1)*dz(1) + 2.0e-5_dp*dt)*pivot
    do k = 2, nlev
      rmass = dz(k)
      below = exch(k-1)
      pivot = 1.0_dp/(rmass + exch(k) + below*(1.0_dp - upper(k-1)))
      upper(k) = exch(k)*pivot
      u(k) = (rmass*u(k) + below*u(k-1))*pivot
      theta(k) = (rmass*theta(k) + below*theta(k-1))*pivot
      q(k) = (rmass*q(k) + below*q(k-1))*pivot
    end do

    ! substitution downwards
    do k = nlev - 1, 1, -1
      u(k) = u(k) + upper(k)*u(k+1)
      theta(k) = theta(k) + upper(k)*theta(k+1)
      q(k) = q(k) + upper(k)*q(k+1)
    end do
  end subroutine diffuse_column
end module mo_vdiff

program column_diffusion
  use mo_vdiff
  implicit none
  integer, parameter :: nsteps = 30
  real(dp), allocatable :: dz(:,:), u(:,:), theta(:,:), q(:,:)
  real(dp) :: x, s
  integer :: ncol, nlev, p, k, step

  ncol = 30011
  nlev = 91
  allocate(dz(ncol,nlev), u(ncol,nlev), theta(ncol,nlev), q(ncol,nlev))
  do k = 1, nlev
    s = real(k, dp)/nlev
    do p = 1, ncol
      x = mod(37*p + 11*k, 101)/101.0_dp
      dz(p,k) = 30.0_dp + 350.0_dp*s + 4.0_dp*x
      u(p,k) = 4.0_dp + 30.0_dp*s + 1.5_dp*x
      theta(p,k) = 285.0_dp + 70.0_dp*s*s + 0.6_dp*x
      q(p,k) = 0.012_dp*(1.0_dp - s)**3*(0.7_dp + 0.3_dp*x) + 1.0e-6_dp
    end do
  end do

  do step = 1, nsteps
    !$claw parallelize forward
    do p = 1, ncol
      call diffuse_column(nlev, 20.0_dp, dz(p,:), u(p,:), theta(p,:), q(p,:))
    end do
  end do

  print '(a,2es20.11)', 'wind ', sum(u(:,1)), sum(u(:,nlev/2))
  print '(a,2es20.11)', 'theta', sum(theta(:,1) - 280.0_dp), sum(theta(:,nlev) - 350.0_dp)
  print '(a,2es20.11)', 'q    ', sum(q(:,3)), sum(q(ncol,:))
end program column_diffusion
