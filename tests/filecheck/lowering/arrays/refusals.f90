! RUN: xopt %s -p lower-arrays --split-input-file --verify-diagnostics

subroutine polymorphic(a)
  class(*), allocatable :: a(:)
  a = cshift(a, 1)  ! expected-error {{a temporary copy of a polymorphic array}}
end
! -----
subroutine no_end(a, n)
  real :: a(4, *)
  forall (i=1:n) a(:, i) = a(:, n + 1 - i)  ! expected-error {{a `forall` that reads what it writes in this way}}
end
