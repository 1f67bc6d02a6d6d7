! Each nest prints its iterations, so the order shows whether the new loops ran or the original ones.
module guarded
  implicit none
  type row
    integer, pointer :: cells(:)
  end type
contains
  subroutine overlap(to, from)
    integer, pointer :: to(:), from(:)
    integer :: i
    !$loop reverse
    do i = 1, 3
      to(i) = from(i) + 1
      print '(i0)', i
    end do
  end subroutine

  subroutine rows(a, ld)
    integer :: a(0:*), ld, i, j
    !$loop interchange
    do j = 0, 1
      do i = 0, 1
        a(j * ld + i) = 2 * a(j * ld + i) + i
        print '(i0)', 1 + 2 * j + i
      end do
    end do
  end subroutine

  subroutine rows_of_pointers(table)
    type(row) :: table(3)
    integer :: i
    !$loop reverse
    do i = 1, 3
      table(i)%cells(1) = 2 * table(i)%cells(1) + i
      print '(i0)', i
    end do
  end subroutine

  subroutine bound_in_the_array(a, length)
    integer, pointer :: a(:), length
    integer :: i, j
    !$loop(j) reverse
    do j = 1, 2
      do i = 1, length
        a(j) = 1
        print '(i0)', j
      end do
    end do
  end subroutine

  subroutine bound_that_may_fault(n, parts)
    integer :: n, parts, i, j
    !$loop interchange
    do j = 1, n
      do i = 1, 4 / parts
        print '(i0)', 2 * j + i - 2
      end do
    end do
  end subroutine
end module

program guards
  use guarded
  implicit none
  integer, target :: pool(9) = [1, 2, 3, 4, 5, 6, 7, 8, 9]
  integer, pointer :: to(:), from(:), length
  type(row) :: table(3)
  from => pool(1:3)
  to => pool(6:4:-1); call overlap(to, from); print '(a)', ';'
  to => pool(5:3:-1); call overlap(to, from); print '(a)', ';'
  call rows(pool, 2); print '(a)', ';'
  call rows(pool, 1); print '(a)', ';'
  table(1)%cells => pool(7:); table(2)%cells => pool(1:); table(3)%cells => pool(4:)
  call rows_of_pointers(table); print '(a)', ';'
  table(3)%cells => pool(7:)
  call rows_of_pointers(table); print '(a)', ';'
  to => pool(8:9); length => pool(7); length = 2
  call bound_in_the_array(to, length); print '(a)', ';'
  length => pool(8); length = 2
  call bound_in_the_array(to, length); print '(a)', ';'
  call bound_that_may_fault(2, 2); print '(a)', ';'
  call bound_that_may_fault(0, 0); print '(a)', ';'
  print '(9(i0, 1x))', pool
end program
