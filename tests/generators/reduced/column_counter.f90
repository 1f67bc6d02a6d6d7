! `m` outlasts a forwarded call and so gets a value for each column. Then `k` needs one too, but it counts.
module physics
contains
  subroutine inner(q)
    integer, intent(inout) :: q(:)
    !$claw define dimension column(1:columns) parallelize
    q(1) = q(1) + q(2)
  end subroutine
  subroutine outer(nz, q, w)
    integer, intent(in) :: nz, w(:)
    integer, intent(inout) :: q(:)
    integer :: k, m
    !$claw define dimension column(1:columns) parallelize
    q(1) = 1
    m = 2
    do k = nz - 1, 1, -1
      q(k) = q(k) + q(k + 1)
    end do
    q(2) = q(2) + k
    do k = nz, m, -1
      q(k) = 2*q(k) + w(k)
    end do
    !$claw parallelize forward
    call inner(q)
    q(m) = q(m) + 1
  end subroutine
end module

use physics
integer :: q(5, 4), w(5, 4), p
q = reshape([(p, p=1, 20)], shape(q))
w = 3*q
!$claw parallelize forward
do p = 1, 5
  call outer(4, q(p, :), w(p, :) + 1)
end do
print *, q
end
