! Loops over time in the shapes that programs give them. Each grid spans several tiles, and no extent is round.
module stencils
  implicit none
contains
  subroutine step(a, b, dt)
    real(8), intent(in) :: a(:, :), dt
    real(8), intent(inout) :: b(:, :)
    integer :: i, j
    do j = 2, size(a, 2) - 1
      do i = 2, size(a, 1) - 1
        b(i, j) = a(i, j) + dt*(a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1) - 4*a(i, j))
      end do
    end do
  end subroutine
  subroutine moved(a, b, steps)
    real(8), allocatable :: a(:, :), b(:, :), spare(:, :)
    integer :: steps, t
    do t = 1, steps
      call step(a, b, 0.2d0)
      call move_alloc(a, spare)
      call move_alloc(b, a)
      call move_alloc(spare, b)
    end do
  end subroutine
  subroutine walls(a, b, steps, heard)
    real(8) :: a(:, :), b(:, :), heard(:), clock, drive
    integer :: steps, t, nx, ny
    nx = size(a, 1)
    ny = size(a, 2)
    clock = 0
    do t = 1, steps
      drive = 1 + 1d0/t
      b(2:nx - 1, 2:ny - 1) = 0.25d0*(a(:nx - 2, 2:ny - 1) + a(3:, 2:ny - 1) + a(2:nx - 1, :ny - 2) + a(2:nx - 1, 3:))
      b(1, :) = b(2, :)
      b(:, ny) = drive
      a = b
      heard(t) = a(nx/2, ny - 3)
      clock = clock + 0.5d0
    end do
    print *, clock, t
  end subroutine
  subroutine rotated(x, y, z, steps)
    real(8), target :: x(:), y(:), z(:)
    real(8), pointer :: old(:), now(:), new(:), spare(:)
    integer :: steps, t, i
    old => x
    now => y
    new => z
    do t = steps, 1, -1
      do i = 3, size(x) - 2
        new(i) = 2*now(i) - old(i) + 0.1d0*(now(i - 2) + now(i + 2) - 2*now(i)) + 1d-6*t
      end do
      spare => old
      old => now
      now => new
      new => spare
    end do
    print *, associated(now, x), associated(now, y), t
  end subroutine
  subroutine watched(a, steps, every)
    real(8) :: a(:, :, :)
    integer :: steps, every, t, n
    n = size(a, 3)
    do t = 1, steps
      if (t == 3) print *, 'early', a(2, 2, 2)
      a(:, 2:20, 2:n - 1) = 0.25d0*(a(:, 2:20, :n - 2) + a(:, 2:20, 3:) + a(:, :19, 2:n - 1) + a(:, 3:21, 2:n - 1))
      if (mod(t + 1, every) == 0 .or. t == steps) then
        print *, t, a(3, 3, 3)
        if (t > 25) exit
      end if
    end do
    print *, t
  end subroutine
  subroutine grown(steps, n)
    integer :: steps, n, t, i
    real(8), allocatable :: a(:), b(:)
    a = [(mod(i, 17), i=1, n)]
    do t = 1, steps
      b = a
      a(2:n - 1) = (b(:n - 2) + b(3:))/2
    end do
    print *, sum(a*a), allocated(b), t
  end subroutine
  subroutine copied(a, b, steps, n)
    integer :: steps, n, t, i
    real(8), allocatable :: a(:), b(:)
    do t = 1, steps
      do i = 2, n - 2
        b(i) = (a(i - 1) + a(i + 1))/2
      end do
      a = b
    end do
    print *, sum(a*[(i, i=0, n)])
  end subroutine
  subroutine in_place(u, steps)
    real(8) :: u(0:, 0:)
    integer :: steps, t, i, j
    do t = 1, steps
      do j = 1, ubound(u, 2) - 1
        do i = 1, ubound(u, 1) - 1
          u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))/4
        end do
      end do
    end do
  end subroutine
end module
program time_loops
  use stencils
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), cube(:, :, :), lines(:, :), line(:), next(:)
  real(8) :: heard(60)
  integer :: i, steps, extra
  extra = command_argument_count()
  a = reshape([(mod(7*i, 23), i=1, (1403 + extra)*157)], [1403 + extra, 157])
  cube = reshape([(mod(5*i, 19), i=1, (37 + extra)*21*131)], [37 + extra, 21, 131])
  lines = reshape([(mod(3*i, 11), i=1, 3*(5003 + extra))], [5003 + extra, 3])
  b = a/2
  heard = 0
  do i = 0, 3
    steps = i**3 + i**2*2 + mod(i, 2)*(i - 1) + extra
    call moved(a, b, steps)
    print *, sum(a*a), sum(b*b)
    call walls(a, b, steps, heard)
    print *, sum(a*a), sum(heard)
    call rotated(lines(:, 1), lines(:, 2), lines(:, 3), steps)
    print *, sum(lines*lines, 1)
    call watched(cube, steps, 7 + i)
    call grown(steps, 3001 + extra)
    if (allocated(next)) deallocate (line, next)
    allocate (line(0:4001), next(i/3:4001 + i/3), source=lines(:4002, 1))
    call copied(line, next, steps, 4001 + extra)
    call in_place(b, steps)
    print *, sum(b*b), sum(cube*cube)
  end do
end program
