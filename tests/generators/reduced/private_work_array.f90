! The loop over columns calls a promoted routine, so it is left to the scheduler, which must keep `work` private.
module m
contains
  subroutine inner(q, by)
    real, intent(in), optional :: by
    real, intent(inout) :: q(:)
    !$claw define dimension column(1:columns) parallelize data(q) over(:, column)
    q = q + 1
    if (present(by)) q = q*by
  end subroutine
  subroutine outer(n, q)
    real, intent(inout) :: q(n)
    real :: work(n)
    !$claw define dimension column(1:columns) parallelize data(q) over(:, column)
    x = q(1)
    work = 2*q
    do k = 1, n
      q(k) = max(x, q(k))
      do l = 1, n
        call inner(q)
      end do
    end do
    q(1) = work(1 + mod(int(x), n))
  end subroutine
end module
use m
real :: q(4, 300)
q = reshape([(mod(i, 17), i=1, size(q))], shape(q))
!$claw parallelize forward
do i = 1, 300
  call outer(4, q(:, i))
end do
print *, sum(q, 2), q(:, 7)
end
