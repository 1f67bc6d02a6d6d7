! Loops whose counter has another name: through an association, a pointer, shared storage or a procedure that is inlined.
module counting
  implicit none
  integer :: level
  real(8), parameter :: weight(3) = [1, 2, 4]
contains
  real(8) function height()
    height = 2*level
  end function

  subroutine through_other_names(a)
    real(8), intent(out) :: a(64)
    real(8) :: t(3)
    integer :: i, m, pair(2)
    integer, target :: k
    integer, pointer :: p
    equivalence (m, pair(2))
    do i = 1, 64
      do level = 1, 3
        t(level) = weight(level)*height()
      end do
      a(i) = t(1) + t(2)*i + t(3)
    end do
    do level = 1, 64
      a(level) = a(level) + height()
    end do
    print *, sum(a), level
    nullify (p)
    p => k
    do k = 1, 64
      a(k) = p
    end do
    do m = 1, 64
      a(m) = a(m)*pair(2)
    end do
    print *, sum(a), p, pair(2)
  end subroutine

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
  call through_other_names(a)
end program
