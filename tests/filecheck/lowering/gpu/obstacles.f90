! RUN: xopt %s -s target=gpu -s fp_model=strict -p to-scheduled,gpu-outline-kernels --decisions -o %t 2>&1 | filecheck %s
! RUN: filecheck %s --check-prefix=IR < %t
! IR-NOT: {{offload[.]launch}}
! IR: prog.procedure

! CHECK: stays on the host: an iteration may depend on an earlier one through `a`
subroutine recurrence(n, a)
  real :: a(n)
  do i = 2, n
    a(i) = a(i - 1)/2
  end do
end

! CHECK: stays on the host, because it calls `elsewhere`, whose body is out of sight
subroutine unseen(n, a)
  real :: a(n)
  interface
    pure real function elsewhere(i)
      integer, intent(in) :: i
    end
  end interface
  do concurrent(i=1:n)
    a(i) = elsewhere(i)
  end do
end

! CHECK: stays on the host, because `deep` is recursive
subroutine recursion(n, a)
  real :: a(n)
  do concurrent(i=1:n)
    a(i) = deep(i)
  end do
contains
  pure recursive real function deep(i) result(r)
    integer, intent(in) :: i
    r = 1
    if (i > 1) r = deep(i/2) + deep(i/3)
  end
end

! CHECK: stays on the host, because its threads would each follow their own way to `rows%v`
subroutine ragged(n, a)
  type row
    real, allocatable :: v(:)
  end type
  type(row), save :: rows(1000)
  real :: a(n)
  do concurrent(i=1:n)
    a(i) = rows(i)%v(1)
  end do
end

! CHECK: stays on the host, because neither the size of `x` nor the range of its subscripts is known
subroutine unbounded(n, a, x, index)
  real :: a(n), x(*)
  integer :: index(n)
  a = x(index)
end

! CHECK: stays on the host, because the size of `w` is not known before the loop
subroutine uneven(n, a, lengths)
  real :: a(n)
  integer :: lengths(n)
  do concurrent(i=1:n)
    block
      real :: w(lengths(i))
      w = i
      a(i) = w(int(a(i)))
    end block
  end do
end

! CHECK: stays on the host, because the device's maths functions round differently
subroutine strict(n, a)
  real :: a(n)
  a = exp(a)
end

! CHECK: stays on the host, because the device has no complex `sqrt`
subroutine complex_root(n, z)
  complex :: z(n)
  z = sqrt(z)
end

! CHECK: stays on the host, because the device has no numbers of 16 bytes
subroutine quadruple(n, a)
  real(16) :: a(n)
  a = a*a
end
