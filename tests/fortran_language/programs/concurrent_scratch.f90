! Iterations of `do concurrent` that fill the same storage and then read it.
module scratch_users
  implicit none
  type layer
    real, allocatable :: work(:, :)
    real :: factor
  end type
contains
  pure subroutine smooth(x, work, y)
    real, intent(in) :: x(:)
    real, intent(out) :: work(:), y
    work = 2*x
    y = sum(work(2:)) - sum(work(:size(work) - 1)) + work(3)
  end subroutine
  subroutine through_components(self, a, b)
    class(layer), intent(inout) :: self
    real, intent(in) :: a(:, :)
    real, intent(out) :: b(:, :)
    integer :: s, i, j
    do concurrent(s=1:size(a, 2))
      do concurrent(i=1:size(a, 1), j=1:size(a, 1))
        self%work(i, j) = a(i, s) - 2*a(j, s)
      end do
      self%factor = a(1, s)
      b(:, s) = matmul(a(:, s), self%work*self%factor)
    end do
  end subroutine
end module

program concurrent_scratch
  use scratch_users
  implicit none
  integer, parameter :: n = 12, m = 40000
  real :: a(n, m), b(n, m), column(n), y(m), slots(3), row(m)
  real, allocatable :: grown(:)
  integer :: i, j, slot(m)
  character(4) :: word
  type(layer) :: one
  a = reshape([(mod(7*i, 11), i=1, n*m)], shape(a))
  slot = [(1 + mod(i/5, 3), i=1, m)]
  do concurrent(j=1:m)
    column = a(:, j) + 1
    b(:, j) = column(n:1:-1)*column
  end do
  call show([b])
  do concurrent(j=1:m)
    slots(slot(j)) = a(1, j)
    y(j) = 3*slots(slot(j))
  end do
  call show(y)
  do concurrent(j=1:m)
    call smooth(a(:, j), column, y(j))
  end do
  call show(y)
  do concurrent(i=1:n, j=1:m)
    row(j) = a(i, j) + i
    column(i) = a(i, j) - 1
    b(i, j) = row(j)*column(i)
  end do
  call show([b])
  do concurrent(j=1:m)
    grown = a(:slot(j), j)
    word = achar(48 + slot(j))//'abc'
    y(j) = sum(grown) + iachar(word(1:1))
  end do
  call show(y)
  allocate (one%work(n, n))
  call through_components(one, a, b)
  call show([b])
contains
  subroutine show(values)
    real, intent(in) :: values(:)
    print '(i0)', sum([(int(values(i), 8)*mod(i, 13), i=1, size(values))])
  end subroutine
end program
