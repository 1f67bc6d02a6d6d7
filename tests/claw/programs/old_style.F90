! Column code as models have it: old declarations, statement functions, macros, labels, and threads of its own.
module scheme
  implicit none
  integer, parameter :: wp = kind(1.0d0)
contains
  subroutine col(nz, q, t, ierr)
    integer nz, ierr
    real(wp) q, t
    dimension q(nz), t(0:nz)
    intent(in) nz
    real(wp) :: w(nz), sq, x, tmp
    character(len=4) :: tag
    integer :: k
    sq(x) = x*x
    !$claw define dimension i(1:n) &
    !$claw parallelize
    ierr = 0
    tag = 'abcd'
#ifdef FAST
    w = 1
#else
    w = q
#endif
    do 20 k = 1, nz
      tmp = sq(w(k))
#ifdef FAST
      tmp = 2*tmp
#endif
      !$claw kcache data(t) offset(-1) init
      t(k) = t(k-1) + tmp
      if (t(k) < -1.0) then
        print *, 'bad', k, t(k)
        stop 3
      end if
      if (t(k) > 20) tag = 'high'
20  continue
    tmp = 0
    !$omp parallel do reduction(+: tmp)
    do k = 1, nz
      tmp = tmp + w(k)
    end do
    t(0) = tmp
!DIR$ IVDEP
    do k = 1, nz; q(k) = t(k); if (tag == 'high') q(k) = -q(k); end do
    forall (k=1:nz) q(k) = q(k) + t(nz-k)
    do concurrent (k=1:nz)
      t(k) = 0.5*t(k)
    end do
  end subroutine
end module
program old_style
  use scheme
  implicit none
  real(wp) :: q(40,5,3), t(40,0:5,3), z(6)
  integer :: i, b, errs(40), count
  q = reshape([(0.01*i, i=1,600)], shape(q)); t = 1
  !$omp parallel do private(i)
  do b = 1, 3
    !$claw parallelize forward
    do i = 1, 40
      call col(5, q(i,:,b), t(i,:,b), errs(i))
    end do
  end do
  !$omp parallel do
  !$claw parallelize forward
  do i = 1, 40
    call col(5, q(i,:,1), t(i,:,1), errs(i))
  end do
  !$omp end parallel do
  print *, sum(q), sum(t)
  z = [1,2,3,4,5,6]; count = 0
  !$claw expand
30 z(2:6) = z(1:5) + z(3)
  count = count + 1
  if (count < 3) go to 30
  print *, z
end
