! RUN: xopt %s -s may_spread=true -p allow-spread-images --split-input-file --verify-diagnostics
subroutine own_mask(u, k)
  real :: u(9)[*]
  ! expected-error@+1 {{a `forall` with coindices that may change its own mask under MPI}}
  forall (i=1:9, u(10 - i)[k] > 0)
    u(i) = 0
    u(i)[k] = 1
  end forall
end subroutine
! -----
subroutine internal_file(line, k)
  character(9) :: line[*]
  ! expected-error@+1 {{changing another image's variable here under MPI}}
  write (line[k], '(i0)') k
end subroutine
