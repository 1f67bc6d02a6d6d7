! An argument without an intent stays one value for all columns, though a loop passes it to another column routine.
module physics
contains
  subroutine inner(nz, q)
    integer :: nz
    real(8), intent(inout) :: q(nz)
    !$claw define dimension col(1:ncol) parallelize
    q(nz) = q(nz) + q(1)
  end subroutine
  subroutine outer(nz, top, q)
    integer :: nz, top, k
    real(8), intent(inout) :: q(nz)
    !$claw define dimension col(1:ncol) parallelize
    top = min(top, nz)
    do k = nz, top, -1
      q(k) = q(k) + nz
      !$claw parallelize forward
      call inner(nz, q)
    end do
    q(1) = q(1) + k
    do k = 1, nz
      q(k) = 2*q(k)
    end do
  end subroutine
end module
use physics
real(8) :: q(40, 4)
integer :: top(40), p
q = reshape([(mod(p, 7), p = 1, size(q))], shape(q))
top = [(1 + mod(p, 5), p = 1, 40)]
!$claw parallelize forward
do p = 1, 40
  call outer(4, top(p), q(p, :))
end do
print '(i0)', nint(q)
end
