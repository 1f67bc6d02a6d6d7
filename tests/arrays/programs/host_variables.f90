! Procedures that reach their caller's variables by themselves: through the host or a pointer.
module hosts
  implicit none
  integer, parameter :: n = 40000
  type cursor
    integer :: at, calls
  end type
  type links
    integer, pointer :: at
    real(8), pointer :: weight
  end type
contains
  subroutine two_fields(a)
    real(8), intent(inout) :: a(:)
    type(cursor) :: c
    c = cursor(1, 0)
    associate (x => a(c%at))
      call advance
      x = -5
    end associate
  contains
    subroutine advance
      c%at = c%at + 1
      c%calls = c%calls + 1
    end subroutine
  end subroutine

  subroutine follow(l)
    type(links), intent(in) :: l
    l%at = l%at + 1
    l%weight = 2
  end subroutine

  subroutine two_pointers(a)
    real(8), intent(inout) :: a(:)
    integer, target :: k
    real(8), target :: y
    type(links) :: l
    k = 3
    l = links(k, y)
    associate (x => a(k))
      call follow(l)
      x = -7
    end associate
  end subroutine

  subroutine two_elements(a)
    real(8), intent(inout) :: a(n)
    real(8) :: c(2)
    integer :: i
    c = 1
    do i = 1, n
      c(1) = abs(a(i))
      a(i) = series()
    end do
  contains
    real(8) function series()
      integer :: k
      k = 0
      series = 0
10    k = k + 1
      series = series + sqrt(c(1) + k) + c(2)
      if (k < 5) go to 10
    end function
  end subroutine

  subroutine counter_by_both_ways(a)
    real(8), intent(out) :: a(400, 400)
    integer :: i, j
    do i = 1, 400
      do j = 1, 400
        a(i, j) = series(j)
      end do
    end do
  contains
    real(8) function series(m)
      integer, intent(in) :: m
      integer :: k
      k = 0
      series = 0
10    k = k + 1
      series = series + sqrt(real(j + k, 8)) + m
      if (k < 5) go to 10
    end function
  end subroutine

  subroutine array_by_both_ways()
    real(8) :: w(4)
    w = [1, 2, 3, 4]
    w = share(w)
    print *, w
  contains
    elemental real(8) function share(x)
      real(8), intent(in) :: x
      share = x/sum(w)
    end function
  end subroutine
end module

program host_variables
  use hosts
  implicit none
  real(8) :: a(n), grid(400, 400)
  integer :: i
  a = [(i*i, i=1, n)]
  call two_fields(a)
  call two_pointers(a)
  print *, a(:5)
  call two_elements(a)
  print *, a(:5), a(n)
  call counter_by_both_ways(grid)
  print *, grid(1, 1), grid(17, 300), grid(400, 400)
  call array_by_both_ways
end program
