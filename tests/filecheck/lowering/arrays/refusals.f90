! RUN: xopt %s -p lower-arrays --split-input-file --verify-diagnostics

subroutine no_end(a, n)
  real :: a(4, *)
  forall (i=1:n) a(:, i) = a(:, n + 1 - i)  ! expected-error {{a `forall` that reads what it writes in this way}}
end
