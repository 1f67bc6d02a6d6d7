module helpers
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  type :: counter
    integer :: total = 0
  contains
    procedure :: add
  end type
contains
  subroutine add(self, amount, twice)
    class(counter), intent(inout) :: self
    integer, intent(in) :: amount
    logical, intent(in), optional :: twice
    self%total = self%total + amount
    if (present(twice)) self%total = self%total + amount  ! once more
  end subroutine add

  pure function weighted(x, w) result(total)
    real(dp), dimension(0:), intent(in) :: x, w
    real(dp) :: total
    integer :: i
    total = 0; i = 0
    do while (i < size(x)); total = total + x(i)*w(i); i = i + 1; end do
  end function
end module helpers

program free_form
  use helpers
  implicit none
  real(dp) :: a(6, 5), b(6), &   ! work arrays
              s
  integer :: i, j, k
  integer(8) :: big
  character(len=200) :: text
  type(counter) :: tally
  do 10 j = 1, 5
  do 10 i = 1, 6
10 a(i, j) = -i**2 + (j - (i - 1))*2.0_dp**(-j) - 1/(3*real(i, dp)/j)
  k = 0
  rows: do i = 6, 1, -1
    do j = 1, 5
      if (a(i, j) < -30) cycle rows
      if (j > i) exit
      if (i == 1) then
        exit rows
      else if (mod(i + j, 2) == 0 .and. .not. (i > 3 .or. j > 3)) then
        call tally%add(i, twice=.true.)
      else
        call tally%add(j)
      end if
      k = k + 1
    end do
  end do rows
  b = a(:, 2)
  where (b < -10) b = 0
  where (b > -2)
    b = b + 1
  elsewhere (b > -5)
    b = 2*b
  elsewhere
    b = -b
  end where
  forall (i = 1:5:2, i /= 3) b(i) = b(i + 1)
  do concurrent (i = 1:6, j = 1:5, i /= j)
    a(i, j) = a(i, j) + i
  end do
  big = 3000000000_8*k + k
  s = a(1, 1) + a(2, 1)*a(3, 1) + a(4, 1)*a(5, 1) + a(6, 1)*a(1, 2) + a(2, 2)*a(3, 2) + a(4, 2)*a(5, 2) + &
      ! A comment between continued lines.
      a(6, 2)*a(1, 3) + a(2, 3)*a(3, 3) + a(4, 3)*a(5, 3) + a(6, 3)*a(1, 4) + a(2, 4)*a(3, 4) + weigh&
      &ted(a(:, 5), b)
  text = 'a long string, with "quotes", an & and a ! in it, which has to be broken somewhere in the middle because it &
         &is longer than any line may be; it''s really very long indeed'
  block
    integer :: local(2)
    local = k
    k = sum(local)
  end block
  print *, k, i, tally%total, big
  print '(7f12.4)', s, b
  print '(a)', trim(text)
end program free_form
