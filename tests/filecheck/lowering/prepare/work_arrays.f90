! RUN: xopt %s -p to-core,make-automatic,forward-sizes | filecheck %s

! CHECK-LABEL: "allocated_once_"
! CHECK-NOT:   prog.{{(de)?}}allocat
subroutine allocated_once(a, n)
  real :: a(n)
  real, allocatable :: w(:)
  allocate (w(n))
  w(:) = a(n:1:-1)
  a = w
  deallocate (w)
end

! CHECK-LABEL: "freed_to_make_room_"
! CHECK:       prog.allocate
subroutine freed_to_make_room(a, n)
  real :: a(n)
  real, allocatable :: w(:)
  w = a(n:1:-1)
  a = w
  deallocate (w)
  call hungry(a)
end

! CHECK-LABEL: "its_size_stays_after_its_declaration_"
! CHECK-NOT:   prog.inquire
! CHECK:       prog.variable "w"
subroutine its_size_stays_after_its_declaration(a, m, k)
  real :: a(m)
  real, allocatable :: w(:)
  if (m < 0) k = n
  allocate (w(m))
  n = size(w, 1)
  w(:) = a(n:1:-1)
  a = w
end
