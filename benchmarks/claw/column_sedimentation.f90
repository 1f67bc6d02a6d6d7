! Falling rain, in as many sub-steps as the fastest drops of each column need: 20011 columns, 60 levels, 6 steps.
module mo_sedimentation
  implicit none
  integer, parameter :: dp = kind(1.0d0)
contains
  subroutine fall_column(nlev, dt, dz, density, source, rain, surface)
    integer, intent(in) :: nlev
    real(dp), intent(in) :: dt, dz(:), density(:), source(:)
    real(dp), intent(inout) :: rain(:), surface
    real(dp) :: thinning(nlev), speed, courant, small_step, inflow, outflow
    integer :: k, substep, substeps

    !$claw define dimension col(1:ncol) &
    !$claw parallelize

    courant = 0.0_dp
    do k = 1, nlev
      rain(k) = rain(k) + dt*source(k)
      thinning(k) = sqrt(1.2_dp/density(k))
      speed = 36.0_dp*thinning(k)*sqrt(sqrt(density(k)*rain(k)))
      courant = max(courant, speed*dt/dz(k))
    end do

    substeps = 1 + int(courant/0.7_dp)
    small_step = dt/substeps
    do substep = 1, substeps
      inflow = 0.0_dp
      do k = 1, nlev
        speed = min(36.0_dp*thinning(k)*sqrt(sqrt(density(k)*rain(k))), 0.9_dp*dz(k)/small_step)
        outflow = density(k)*rain(k)*speed
        rain(k) = rain(k) + small_step*(inflow - outflow)/(density(k)*dz(k))
        inflow = outflow
      end do
      surface = surface + small_step*inflow
    end do
  end subroutine fall_column
end module mo_sedimentation

program column_sedimentation
  use mo_sedimentation
  implicit none
  integer, parameter :: nsteps = 6
  real(dp), allocatable :: dz(:,:), density(:,:), source(:,:), rain(:,:), surface(:)
  real(dp) :: x, s
  integer :: ncol, nlev, i, k, step

  ncol = 20011
  nlev = 60
  allocate(dz(ncol,nlev), density(ncol,nlev), source(ncol,nlev), rain(ncol,nlev), surface(ncol))
  do k = 1, nlev
    s = real(k, dp)/nlev
    do i = 1, ncol
      x = mod(29*i, 107)/107.0_dp
      dz(i,k) = 300.0_dp - 220.0_dp*s + 10.0_dp*x
      density(i,k) = 0.4_dp + 0.8_dp*s
      source(i,k) = 4.0e-6_dp*(0.05_dp + x*x)*s*(1.0_dp - s)
      rain(i,k) = 1.0e-6_dp
    end do
  end do
  surface = 0.0_dp

  do step = 1, nsteps
    !$claw parallelize forward
    do i = 1, ncol
      call fall_column(nlev, 180.0_dp, dz(i,:), density(i,:), source(i,:), rain(i,:), surface(i))
    end do
  end do

  print '(a,2es20.11)', 'surface', sum(surface), surface(ncol)
  print '(a,2es20.11)', 'rain   ', sum(rain(:,nlev/2)), sum(rain(:,nlev))
end program column_sedimentation
