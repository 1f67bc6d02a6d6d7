! RUN: xopt %s -p to-core,separate-counters | filecheck %s

! CHECK-LABEL: "read_through_a_pointer_"
! CHECK:       prog.variable "k"
! CHECK:       prog.variable "k"
! CHECK:       prog.loop
subroutine read_through_a_pointer(a, p)
  integer :: a(99)
  integer, pointer :: p
  integer, target, save :: k
  do k = 1, 99
    a(k) = p
  end do
end

! CHECK-LABEL: "one_name_"
! CHECK:       prog.variable "k"
! CHECK-NOT:   prog.variable "k"
! CHECK:       prog.loop
subroutine one_name(a)
  integer :: a(99)
  integer, target, save :: k
  do k = 1, 99
    a(k) = k
  end do
end
