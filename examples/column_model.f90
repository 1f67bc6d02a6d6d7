! A day of weather in 20,000 columns of air: sunshine, turbulent mixing, clouds and rain.
!
! The physics is written for one column. Two directives have it compute all columns at once,
! on every core and in every vector lane. Any Fortran compiler takes them for comments.
module physics
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  real(dp), parameter :: dz = 200.0_dp             ! thickness of a layer, m
  real(dp), parameter :: lapse = 0.0098_dp         ! cooling of rising air, K/m
  real(dp), parameter :: latent = 2490.0_dp        ! warming by condensation, K per kg/kg
contains
  subroutine step_column(levels, dt, sun, ground, theta, vapour, rain)
    integer, intent(in) :: levels
    real(dp), intent(in) :: dt, sun                ! time step, s; strength of the sunshine, 0 to 1
    real(dp), intent(in) :: ground                 ! temperature of the ground at night, K
    real(dp), intent(inout) :: theta(:)            ! potential temperature, K
    real(dp), intent(inout) :: vapour(:)           ! kg/kg
    real(dp), intent(inout) :: rain                ! mm so far
    real(dp) :: mixing(0:levels), factor(levels)
    real(dp) :: pivot, temperature, saturation, excess
    integer :: k

    !$claw define dimension column(1:columns) &
    !$claw parallelize

    ! The ground warms and moistens the lowest layer.
    theta(1) = theta(1) + 4.0e-4_dp*dt*(ground + 12.0_dp*sun - theta(1))
    vapour(1) = vapour(1) + 1.5e-6_dp*dt*sun

    ! Air that is warmer than the air above it mixes strongly.
    mixing(0) = 0.0_dp
    mixing(levels) = 0.0_dp
    do k = 1, levels - 1
      if (theta(k) > theta(k+1)) then
        mixing(k) = (1.0_dp + 150.0_dp*sqrt(theta(k) - theta(k+1)))*dt/dz**2
      else
        mixing(k) = 1.0_dp/(1.0_dp + theta(k+1) - theta(k))*dt/dz**2
      end if
    end do

    ! The mixing is implicit: eliminate upwards, then substitute downwards.
    pivot = 1.0_dp/(1.0_dp + mixing(1))
    factor(1) = mixing(1)*pivot
    theta(1) = theta(1)*pivot
    vapour(1) = vapour(1)*pivot
    do k = 2, levels
      pivot = 1.0_dp/(1.0_dp + mixing(k) + mixing(k-1)*(1.0_dp - factor(k-1)))
      factor(k) = mixing(k)*pivot
      theta(k) = (theta(k) + mixing(k-1)*theta(k-1))*pivot
      vapour(k) = (vapour(k) + mixing(k-1)*vapour(k-1))*pivot
    end do
    do k = levels - 1, 1, -1
      theta(k) = theta(k) + factor(k)*theta(k+1)
      vapour(k) = vapour(k) + factor(k)*vapour(k+1)
    end do

    ! Vapour beyond saturation condenses, warms the air, and falls out.
    do k = 1, levels
      temperature = theta(k) - lapse*dz*k
      saturation = 3.8e-3_dp*exp(17.6_dp*(temperature - 273.0_dp)/(temperature - 30.0_dp) + dz*k/8000.0_dp)
      if (vapour(k) > saturation) then
        excess = 0.25_dp*(vapour(k) - saturation)
        vapour(k) = vapour(k) - excess
        theta(k) = theta(k) + latent*excess
        rain = rain + excess*dz
      end if
    end do
  end subroutine step_column
end module physics

program column_model
  use physics
  implicit none
  integer, parameter :: columns = 20000, levels = 50, steps = 96
  real(dp), parameter :: dt = 86400.0_dp/steps, pi = acos(-1.0_dp)
  real(dp), allocatable :: theta(:, :), vapour(:, :), ground(:), rain(:)
  real(dp) :: sun
  integer :: i, k, step

  allocate (theta(columns, levels), vapour(columns, levels), ground(columns), rain(columns))
  do i = 1, columns
    ground(i) = 288.0_dp + 8.0_dp*sin(2.0_dp*pi*i/columns) + 2.0_dp*sin(0.37_dp*i)
  end do
  do k = 1, levels
    theta(:, k) = ground + 0.004_dp*dz*k
    vapour(:, k) = 6.0e-3_dp*exp(-dz*k/2000.0_dp)
  end do
  rain = 0.0_dp

  print '(a)', ' hour   air (C)   mean rain (mm)   most rain (mm)'
  do step = 1, steps
    sun = max(0.0_dp, -cos(2.0_dp*pi*step/steps))

    !$claw parallelize forward
    do i = 1, columns
      call step_column(levels, dt, sun, ground(i), theta(i, :), vapour(i, :), rain(i))
    end do

    if (mod(step, steps/6) == 0) then
      print '(i5, f10.2, 2f17.2)', 24*step/steps, sum(theta(:, 1))/columns - lapse*dz - 273.15_dp, &
        sum(rain)/columns, maxval(rain)
    end if
  end do
end program column_model
