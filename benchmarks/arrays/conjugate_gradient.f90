! Conjugate gradients for a Helmholtz problem: an array-valued function, and sums between updates.
module solver
  implicit none
contains
  pure function applied(p) result(q)
    real(8), intent(in) :: p(:, :)
    real(8) :: q(size(p, 1), size(p, 2))
    integer :: nx, ny
    nx = size(p, 1)
    ny = size(p, 2)
    q = 0
    q(2:nx - 1, 2:ny - 1) = 4.0001d0*p(2:nx - 1, 2:ny - 1) - p(:nx - 2, 2:ny - 1) - p(3:, 2:ny - 1) &
                            - p(2:nx - 1, :ny - 2) - p(2:nx - 1, 3:)
  end function
  subroutine solve(b, x, steps)
    real(8), intent(in) :: b(:, :)
    real(8), intent(out) :: x(:, :)
    integer, intent(in) :: steps
    real(8), dimension(size(b, 1), size(b, 2)) :: r, p, q
    real(8) :: alpha, old, new
    integer :: step
    x = 0
    r = b
    p = r
    old = sum(r*r)
    do step = 1, steps
      q = applied(p)
      alpha = old/sum(p*q)
      x = x + alpha*p
      r = r - alpha*q
      new = sum(r*r)
      if (new < 1d-30) exit
      p = r + new/old*p
      old = new
    end do
  end subroutine
end module

program conjugate_gradient
  use solver
  implicit none
  real(8), allocatable :: b(:, :), x(:, :)
  integer :: n
  n = 500 + command_argument_count()
  allocate (b(n, n), x(n, n), source=0d0)
  b(n/4:n/2, n/3:n/2) = 1
  call solve(b, x, 700)
  print '(es14.5)', sum(x)
end program
