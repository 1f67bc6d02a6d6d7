! RUN: xopt %s -p fuse-multiply-add | filecheck %s
! RUN: xopt %s -p fuse-multiply-add -s has-fma=false | filecheck %s --check-prefix=PLAIN

! PLAIN-NOT: "fma"
subroutine forms(a, b, c)
  ! CHECK:      %[[NEGATED:.*]] = prog.apply "neg"
  ! CHECK-NEXT: prog.apply "fma"(%[[NEGATED]],
  c = c - a*b
  ! CHECK:      %[[NEGATED:.*]] = prog.apply "neg"
  ! CHECK-NEXT: prog.apply "fma"(%{{.*}}, %{{.*}}, %[[NEGATED]])
  c = a*b - c
  ! CHECK-NOT:  "fma"
  c = (a*b) + c
end

! CHECK-LABEL: "complex_sums_"
! CHECK:       prog.apply "fma"({{.*}}) : complex<f32>
subroutine complex_sums(a, b, c)
  complex :: a, b, c
  c = c + a*b
end
