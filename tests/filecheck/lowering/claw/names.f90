! RUN: xopt %s -p claw | filecheck %s

! CHECK:     prog.variable "a_k"
! CHECK-NOT: prog.name
subroutine s(a, b)
  real :: a(9), b(9)
  do k = 1, 9
    !$claw kcache data(a)
    a(k) = k
    b(k) = a(k)
  end do
end
