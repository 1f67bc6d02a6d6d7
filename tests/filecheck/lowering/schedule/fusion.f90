! RUN: xopt %s -p to-scheduled --decisions -o /dev/null 2>&1 | filecheck %s
! RUN: xopt %s -p to-scheduled | filecheck %s --check-prefix IR

! The extents conform, the scalar statement moves out of the way, and the work array becomes a scalar.
! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i,i_2) fuse{{$}}
! CHECK-NEXT: loop(i) vectorize
! IR-LABEL:   prog.procedure "chain_"
! IR:         prog.loop
! IR:           prog.variable "t" <storage = "local"> : !prog.ref<f32>
! IR-NOT:     prog.loop
subroutine chain(a, b, x); real :: a(:), b(:), t(size(a))
  t = a*a
  y = 1/x
  b = y*t
end

! The copy back trails the stencil by a row, and seams keep the threads.
! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j,j_2) fuse offsets(0,1)
! CHECK-NEXT: loop(j) seam size(32) margins(0,2)
! CHECK:      loop(j_block) parallelize_thread
! IR-LABEL:   prog.procedure "in_place_"
subroutine in_place(n, a); real :: a(n, n)
  a(:, 2:n - 1) = a(:, :n - 2) + a(:, 3:)
end

! Only the two ends of each row are still cleared, in a buffer of one row.
! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(j,j_2,j_3) fuse{{$}}
! IR-LABEL:   prog.procedure "fluxes_"
! IR:         prog.loop
! IR:           prog.variable "f" {{.*}} : !prog.ref<!prog.array<[?], f32>>
subroutine fluxes(n, a); real :: a(n, n), f(0:n, n)
  f = 0
  f(1:n - 1, :) = a(2:, :) - a(:n - 1, :)
  a = a + f(1:, :) - f(:n - 1, :)
end

! A work array that is read afterwards stays whole.
! CHECK:      decision: scheduled:
! CHECK-NEXT: loop(i,i_2) fuse{{$}}
! IR-LABEL:   prog.procedure "kept_"
! IR:         prog.element(%t
subroutine kept(n, a, b); real :: a(n), b(n), t(n)
  t = a*a
  b = t + 1
  call use(t)
end

! No delay brings a reversal into order, and the second loop needs all of the sum.
! CHECK-NOT:  fuse
subroutine apart(n, a, b); real :: a(n, n), b(n, n)
  a = 2*b
  b = a(:, n:1:-1)
  b = b/sum(b(:, n:1:-1))
end
