! Loops that vectorise only once their edges, extrema, sums, branches or calls are rewritten, at every short length.
module idioms
  implicit none
contains
  subroutine periodic(n, u, v)
    integer, intent(in) :: n
    real(8) :: u(n, n), v(n, n)
    integer :: i, j, d, right, left
    do j = 1, n
      do i = 1, n
        v(i, j) = u(mod(i, n) + 1, j) - 2*u(mod(i - 2 + n, n) + 1, j) + u(modulo(i - 3, n) + 1, mod(j, n) + 1)
      end do
    end do
    do j = 1, n
      do i = 1, n
        right = i + 1
        if (right > n) right = 1
        left = merge(n, i - 1, i == 1)
        u(i, j) = v(right, j) - 3*v(left, j) + v(max(i - 2, 1), j)*v(min(i + 2, n), j)/64
        do d = -1, 1
          u(i, j) = u(i, j) + d*v(modulo(i + d - 1, n) + 1, j)
        end do
      end do
    end do
    print *, i, j, right, left, sum(u*reshape([(i, i=1, n*n)], [n, n]))
  end subroutine

  subroutine extrema(n, a, start)
    integer, intent(in) :: n
    real(8) :: a(n), start, top, least, d
    integer :: i, most
    top = start
    least = start
    most = -5
    do i = 1, n
      d = abs(a(i) - 3)
      if (d > top) top = d
      if (least >= a(i)**2) least = a(i)**2
      if (i*7 - n > most) most = i*7 - n
    end do
    print *, top, least, most
  end subroutine

  real(8) function terms(n, a) result(total)
    integer, intent(in) :: n
    real(8) :: a(n), part, d
    integer :: i
    total = -0d0
    part = 1
    do i = 1, n
      if (a(i) > 2) then
        d = sqrt(a(i))
        total = total + d*d
      end if
      part = part - 1/(2 + exp(a(i)))
    end do
    total = total*part
  end function

  subroutine columns(n, u)
    integer, intent(in) :: n
    real(8) :: u(n, n), work(0:n)
    integer :: i, k
    do i = 1, n
      work(0) = i
      do k = 1, n
        work(k) = u(i, k)
      end do
      call smooth(n + 1, work)
      u(i, :) = work(1:)
    end do
    print *, sum(u), u(n, 1)
  end subroutine

  subroutine smooth(n, x)
    integer, intent(in) :: n
    real(8) :: x(2:n + 1)
    integer :: k
    do k = 3, n + 1
      x(k) = (x(k) + x(k - 1))/3
    end do
  end subroutine

  subroutine branches(n, a)
    integer, intent(in) :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    c = 1
    do i = 1, n
      if (a(i) > 3) then
        b(i) = a(i)
        c(i) = c(i) + b(i)
      else if (c(i) > a(i)) then
        b(i) = 2
        c(i) = b(i)*5
      else
        b(i) = -1
      end if
      if (a(i) > 50) a(i) = 0
    end do
    print *, sum(b*[(i, i=1, n)]), sum(c*[(i, i=1, n)])
  end subroutine

  subroutine intervals(n, weights)
    integer, intent(in) :: n
    real(8) :: weights(n), cost(n, n), best
    integer :: length, i, j, k
    cost = 0
    do length = 2, n
      do i = 1, n - length + 1
        j = i + length - 1
        best = huge(best)
        do k = i, j - 1
          best = min(best, cost(k, i) + cost(j, k + 1) + weights(k))
        end do
        cost(j, i) = best + weights(i)*weights(j)
      end do
    end do
    print *, cost(n, 1), sum(cost)
  end subroutine

  subroutine reflect(n, u, v)
    integer, intent(in) :: n
    real(8) :: u(n, n), v(n), s
    integer :: i, j
    do j = 1, n
      s = 0
      do i = 1, n
        s = s + v(i)*u(i, j)
      end do
      do i = 1, n
        u(i, j) = u(i, j) - s*v(i)/1024
      end do
    end do
    print *, s, sum(u)
  end subroutine
end module

subroutine doubled(n, from, to)
  integer :: n, i
  real(8) :: from(n), to(n)
  do i = 1, n
    to(i) = 2*from(i)
  end do
end subroutine

program main
  use idioms
  implicit none
  real(8), allocatable :: u(:, :), v(:, :), a(:)
  real(8) :: zero
  integer :: n, i
  real(8), parameter :: table(40) = [(mod(i, 5), i=1, 40)]
  zero = command_argument_count()
  do n = 1, 150
    if (n > 40 .and. n < 149) cycle
    a = [(mod(i*i, 7), i=1, n)]
    u = reshape([(mod(i*i, 11), i=1, n*n)], [n, n])
    v = u
    call periodic(n, u, v)
    call extrema(n, a, 2.5d0)
    call extrema(n, a, zero/zero)
    call extrema(n, a*0 + 3, -zero)
    print *, terms(n, a)
    call columns(n, u)
    call branches(n, a)
    if (n == 40) call branches(n, table)
    call intervals(n, a)
    call reflect(n, u, a)
    ! Not allowed, but widely relied on.
    call doubled(n, a, a)
    print *, sum(a)
  end do
end program
