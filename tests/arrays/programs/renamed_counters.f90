! Loops whose counter is another name: an associate name, or a dummy of a procedure that is inlined.
module counting
  implicit none
contains
  subroutine add_three(x, k)
    real(8), intent(inout) :: x
    integer, intent(out) :: k
    do k = 1, 3
      x = x + k
    end do
  end subroutine

  subroutine find(x, k)
    real(8), intent(in) :: x(:)
    integer, intent(out) :: k
    do k = 1, size(x)
      if (x(k) > 90) return
    end do
  end subroutine
end module

program renamed_counters
  use counting
  implicit none
  type cursor
    integer :: at = 0
  end type
  type(cursor) :: c
  real(8) :: a(64)
  integer :: last(64), i, j
  a = 0
  do i = 1, 64
    call add_three(a(i), last(i))
  end do
  do i = 1, 64
    call add_three(a(i), c%at)
  end do
  print *, sum(a), sum(last), c%at
  associate (k => last(2))
    do k = 1, 64
      a(k) = k + last(2)
    end do
  end associate
  print *, sum(a), last(2)
  associate (k => j)
    do k = 1, 64
      a(k) = 2*k + j
    end do
  end associate
  print *, sum(a), j
  do i = 1, 64
    call find(a(2:i), last(i))
  end do
  print *, last
end program
