! Streaming kernels and stencils on arrays of n**3 elements. Prints the bytes that each must move in a second.
program streams
  implicit none
  integer, parameter :: dp = kind(1d0), repeats = 20
  real(dp), allocatable :: a(:, :, :), b(:, :, :), c(:, :, :), p(:, :), q(:, :)
  real, allocatable :: x(:), y(:)
  real(dp) :: total
  integer :: n, m, round, turn
  integer(8) :: started
  character(20) :: argument

  call get_command_argument(1, argument)
  read (argument, *) n
  m = nint(real(n, dp)**1.5_dp)
  allocate (a(n, n, n), b(n, n, n), c(n, n, n), p(m, m), q(m, m), source=1.0_dp)
  allocate (x(n**3), y(n**3), source=1.0)
  total = 0
  ! The first round pays for loading the kernels. Reading the clock keeps the compiler from joining the repeats.
  do round = 1, 2
    call start()
    do turn = 1, repeats
      c = a
      call tick()
    end do
    call report('copy', 16*size(a, kind=8))
    do turn = 1, repeats
      a = b + 0.25_dp*c
      call tick()
    end do
    call report('triad', 24*size(a, kind=8))
    do turn = 1, repeats
      y = y + 0.5*x
      call tick()
    end do
    call report('axpy_single', 12*size(x, kind=8))
    do turn = 1, repeats
      total = total + sum(a*b)
      call tick()
    end do
    call report('dot', 16*size(a, kind=8))
    do turn = 1, repeats
      q(2:m - 1, 2:m - 1) = 0.2_dp*(p(2:m - 1, 2:m - 1) + p(:m - 2, 2:m - 1) + p(3:, 2:m - 1) &
                                    + p(2:m - 1, :m - 2) + p(2:m - 1, 3:))
      call tick()
    end do
    call report('stencil_2d', 16*size(p, kind=8))
    do turn = 1, repeats
      b(2:n - 1, 2:n - 1, 2:n - 1) = 0.1_dp*(a(2:n - 1, 2:n - 1, 2:n - 1) &
                                             + a(:n - 2, 2:n - 1, 2:n - 1) + a(3:, 2:n - 1, 2:n - 1) &
                                             + a(2:n - 1, :n - 2, 2:n - 1) + a(2:n - 1, 3:, 2:n - 1) &
                                             + a(2:n - 1, 2:n - 1, :n - 2) + a(2:n - 1, 2:n - 1, 3:))
      call tick()
    end do
    call report('stencil_3d', 16*size(a, kind=8))
  end do
  print *, 'checksum', total + sum(b) + sum(q) + y(1)
contains
  subroutine start()
    call system_clock(started)
  end subroutine start

  subroutine tick()
    integer(8) :: now
    call system_clock(now)
  end subroutine tick

  subroutine report(name, bytes)
    character(*), intent(in) :: name
    integer(8), intent(in) :: bytes
    integer(8) :: now, rate
    call system_clock(now, rate)
    if (round == 2) print *, name, real(bytes, dp)*repeats*rate/(now - started)
    call start()
  end subroutine report
end program streams
