! RUN: xopt %s -p to-core,standard -t llvm -s whole_program -s debug | filecheck %s
! RUN: xopt %s -p to-core,standard -t llvm -s fp_model=fast | filecheck %s --check-prefix FAST

! CHECK:      define internal dso_local void @arguments_(ptr noalias {{.*}}, ptr %
! CHECK:        fadd float {{.*}}, !dbg ![[SUM:.*]]
! FAST:       define dso_local void @arguments_(
! FAST:         fadd afn arcp contract nsz reassoc float
subroutine arguments(plain, aimed_at)
  real, target :: aimed_at
  plain = plain + aimed_at
end

! CHECK:      define internal dso_local void @{{.*}}() #0 noinline
! CHECK:        load float, {{.*}} !tbaa ![[A:[0-9]+]]
! CHECK-NOT:    !tbaa ![[A]],
! CHECK:        store float {{.*}} !tbaa
! CHECK:      define dso_local i32 @main(
! CHECK:      ![[SUM]] = !DILocation(line: 10,
program owners
  real, save :: a(100), b(100)
  do i = 1, 100
    b(i) = a(i)
  end do
end
