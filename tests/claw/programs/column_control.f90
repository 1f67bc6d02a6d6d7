! Columns that take their own paths, and variables that must stay with their column.
module schemes
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  real(dp) :: table(3) = [0.5_dp, 0.25_dp, 0.125_dp]
  type constants
    real(dp) :: gain = 1.5_dp
    integer :: mode = 2
  end type constants
contains
  subroutine jumps(nz, q, found)
    integer, intent(in) :: nz
    real(dp), intent(inout) :: q(0:nz)
    integer, intent(out) :: found
    integer :: k, pass
    real(dp) :: x
    !$claw define dimension col(1:ncol) &
    !$claw parallelize
    found = -1
    if (nz < 2) return
    do k = 1, nz
      if (q(k) > 2.4_dp) exit
    end do
    found = k
    do k = 1, nz
      if (q(k) < 1.0_dp) cycle
      q(k) = q(k) + 0.01_dp*found
    end do
    passes: do pass = 1, 3
      do k = 1, nz
        if (k > pass + 2) exit
        q(k) = q(k) + 0.1_dp*q(k-1)
      end do
      do k = nz, 1, -1
        if (q(k) > 3.1_dp) cycle passes
      end do
      q(0) = q(0) + k + 1
    end do passes
    x = q(1)
    k = 0
    do while (x > 0.3_dp)
      x = 0.5_dp*x
      k = k + 1
    end do
    if (k > 2) return
    q(nz) = x + k + lbound(q, 1) + ubound(q, 1)
  end subroutine jumps

  subroutine branches(nz, set, q, flux)
    integer, intent(in) :: nz
    type(constants), intent(in) :: set
    real(dp), intent(inout) :: q(:)
    real(dp), intent(out) :: flux(:)
    real(dp) :: a, b, weights(4), work(size(q)), scale
    logical :: wet
    integer :: k, above
    !$claw define dimension col(1:ncol) &
    !$claw sca
    weights = [0.4_dp, 0.3_dp, 0.2_dp, 0.1_dp]
    scale = 1.0_dp
    wet = .false.
    associate (gain => set%gain)
      do k = 1, nz
        a = q(k) - 1.5_dp
        above = max(k - 1, 1)
        scale = scale*gain
        if (a > 0.5_dp) then
          b = sqrt(a - 0.5_dp)
          flux(k) = log(b + 1.0_dp)/a
        else if (a < 0.0_dp) then
          b = 1.0_dp/a
          flux(k) = q(k)
        else
          b = 0.0_dp
          flux(k) = 0.0_dp
        end if
        if (k == 1) then
          work(k) = b
        else if (wet) then
          work(k) = b + q(above)/scale
        else
          work(k) = -b
        end if
        wet = wet .or. a > 0.9_dp
        select case (set%mode)
        case (1)
          flux(k) = 0.0_dp
        case (2)
          flux(k) = flux(k) + table(1 + mod(k, 3))
        end select
        select case (int(q(k)))
        case (0)
          flux(k) = flux(k) + 7.0_dp
        case default
          flux(k) = flux(k) - size(weights)
        end select
      end do
    end associate
    q(2:nz) = q(1:nz-1) + 0.5_dp*work(2:nz)
    where (flux > 1.0_dp) flux = flux + maxval(work)
    q(1) = dot_product(weights, work(1:4)) + size(work) + maxloc(q, 1)
    block
      real(dp) :: total
      total = 0.0_dp
      do k = 1, size(q)
        total = total + q(k)
      end do
      call smooth(nz, total, flux)
    end block
  end subroutine branches

  subroutine smooth(nz, offset, x)
    integer, intent(in) :: nz
    real(dp), intent(in) :: offset
    real(dp), intent(inout) :: x(nz)
    integer :: k
    !$claw sca routine
    do k = 2, nz
      x(k) = 0.5_dp*(x(k) + x(k-1)) + 0.01_dp*offset
    end do
  end subroutine smooth

  ! What follows cannot be put in loops over columns as it stands.
  subroutine hosts(nz, q)
    integer, intent(in) :: nz
    real(dp), intent(inout) :: q(nz)
    real(dp), allocatable :: work(:)
    type(constants) :: own
    !$claw define dimension col(1:ncol) &
    !$claw sca
    allocate (work(nz))
    own%gain = own%gain + q(1)
    call fill()
10  q = 0.5_dp*q + work
    if (q(2) > 9.0_dp .and. own%mode < 5) then
      own%mode = own%mode + 1
      go to 10
    end if
  contains
    subroutine fill()
      work = own%gain*q
    end subroutine fill
  end subroutine hosts

  subroutine reports(q)
    real(dp), intent(in) :: q(:)
    integer :: k
    !$claw define dimension col(1:ncol) &
    !$claw sca
    do k = 1, 2
      if (q(k) > 5.0_dp) print '(i2, f12.6)', k, q(k)
    end do
  end subroutine reports
end module schemes

program column_control
  use schemes
  implicit none
  integer, parameter :: n = 150, nz = 7
  real(dp) :: q(n, 0:nz), flux(n, nz)
  integer :: found(n), p, k
  q = reshape([((0.1_dp + 0.029_dp*mod(17*p + 31*k*k, 97), p = 1, n), k = 0, nz)], shape(q))
  !$claw parallelize forward
  do p = 1, n
    call jumps(nz, q(p, :), found(p))
  end do
  print '(i5, (4es20.11))', p, sum(q, dim=1)
  print '(30i3)', found
  !$claw parallelize forward
  do p = 1, n
    call branches(nz, constants(), q(p, 1:), flux(p, :))
  end do
  print '(4es20.11)', sum(q, dim=1), sum(flux, dim=1)
  !$claw parallelize forward
  do p = 1, n
    call hosts(nz, q(p, 1:))
  end do
  print '(4es20.11)', sum(q, dim=1)
  !$claw parallelize forward
  do p = 1, 9
    call reports(q(p, :))
  end do
end program column_control
