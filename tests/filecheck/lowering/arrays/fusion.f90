! RUN: xopt %s -p lower-arrays | filecheck %s
! RUN: xopt %s -p lower-arrays | filecheck %s --check-prefix FUSED
! RUN: xopt %s -p lower-arrays -s fp_model=strict | filecheck %s --check-prefix STRICT

! FUSED-NOT:  {{temporar[y]}}
! STRICT:     prog.procedure "
! STRICT-NOT: prog.loop(%{{[a-z_0-9]+}}) <flags = [reassociate]

! CHECK-LABEL: "rearranged_"
! CHECK:       prog.loop(%{{.*}}) <flags = [reassociate]>
! CHECK:       prog.loop(%{{.*}}) <flags = [reassociate]>
! CHECK-NOT:   prog.loop
subroutine rearranged(a, v, s, n)
  real :: a(n, n), v(n*n)
  s = sum(transpose(a)*reshape(v, [n, n]) + spread([(real(i), i=1, n)], 2, n), mask=a > 0)
end

! The wrap-around has a loop of its own, and the rest has plain subscripts.
! CHECK-LABEL: "periodic_"
! CHECK-NOT:   select
! CHECK:       prog.loop
! CHECK-NOT:   select
! CHECK:       prog.loop
! CHECK-NOT:   select
subroutine periodic(a, b)
  real :: a(:), b(:)
  b = cshift(a, 1) - a
end

! CHECK-LABEL: "masked_"
! CHECK:       prog.loop
! CHECK:         prog.if
! CHECK-NOT:   prog.loop
subroutine masked(a, b)
  real :: a(:), b(:)
  where (a < 0)
    a = -a
    b = sqrt(a)
  elsewhere (b > 1)
    b = a
  end where
end

! CHECK-LABEL: "only_the_shape_"
! CHECK-NOT:   prog.loop
subroutine only_the_shape(a, b, n)
  real :: a(:, :), b(:, :)
  n = size(matmul(a, b), 2) + size(exp(a(2:, :)))
end
