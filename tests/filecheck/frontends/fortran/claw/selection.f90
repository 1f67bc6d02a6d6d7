! RUN: xopt %s -s output=source -s target=gpu -s directive=openacc -p claw -t fortran | grep -v '^ *! ' | filecheck %s

subroutine selection(n)
  ! CHECK:      subroutine selection
  ! CHECK-NEXT: !$acc routine seq
  ! CHECK-NEXT: integer :: n
  !$claw remove
  use debugging
  !$claw end remove
  !$claw acc routine seq
  !$claw omp declare target
  integer :: n
  !$acc claw-guard
  ! CHECK-NEXT: !$claw remove
  ! CHECK-NEXT: n = 1
  !$claw ignore
  !$claw remove
  n = 1
  !$claw end ignore
  ! CHECK-NEXT: n = 3
  ! CHECK-NEXT: n = 4
  !$claw remove target(cpu, gpu)
  if (n > 0) n = 2
  !$claw remove target(cpu)
  n = 3
  !$claw end remove
  !$claw verbatim n = 4
  ! CHECK-NEXT: !$claw nodep
  !$claw nodep
  do i = 1, n
  end do
end subroutine selection
