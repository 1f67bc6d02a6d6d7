! RUN: xopt %s -s output=source --split-input-file --verify-diagnostics > /dev/null

subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{unknown CLAW directive `loop-fussion`}}
  !$claw loop-fussion
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{the directive has no name}}
  !$claw
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`kcache` has no clause `ofset`}}
  !$claw kcache data(a) ofset(1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{the clause `init` is given twice}}
  !$claw kcache data(a) init init
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`kcache` needs a `data` clause}}
  !$claw kcache init
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{this parenthesis is not closed}}
  !$claw kcache data(a
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{expected a clause}}
  !$claw kcache data(a) ?
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`missing` is not a variable here}}
  !$claw kcache data(missing)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{expected something like `collapse(2)`}}
  !$claw loop-fusion collapse(0)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{expected something like `target(gpu)`}}
  !$claw remove target(tpu)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{the clause `group` must follow `fusion`}}
  !$claw expand group(g)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{takes nothing in parentheses}}
  !$claw end remove(a)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{expected `call array=function(arguments)`}}
  !$claw call a
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{expected `define dimension column(1:n)`}}
  !$claw define i(1:n) sca
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must be continued by `sca`}}
  !$claw define dimension i(1:n)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must be continued by `sca`}}
  !$claw define dimension i(1:n) nodep
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`i` cannot name another dimension}}
  !$claw define dimension i(1:n) define dimension i(1:m) sca
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must name each of i once}}
  !$claw define dimension i(1:n) sca data(a) over(j, :)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`sca` has no dimension}}
  !$claw sca
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  if (n > 0) then
    ! expected-error@+1 {{outside any construct}}
    !$claw sca routine
  end if
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`ignore` has no `end ignore`}}
  !$claw ignore
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{`end ignore` closes nothing}}
  !$claw end ignore
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{closes nothing in this block}}
  !$claw end expand
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{has no `end loop-hoist`}}
  !$claw loop-hoist(i)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{needs an `end remove`}}
  !$claw remove
  a = 0
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{only a part of a preprocessor conditional}}
  !$claw remove
  #ifdef X
  !$claw end remove
  #endif
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{needs `sca` in the same procedure}}
  !$claw model-data
  !$claw end model-data
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{has no layout `x`}}
  !$claw model-data layout(x)
  real :: d
  !$claw end model-data
  !$claw define dimension i(1:n) sca
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must be followed by a counted `do` loop}}
  !$claw loop-interchange
  a = 0
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{needs a `range` clause}}
  !$claw loop-extract map(a:i)
  call f(a)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{is to have rank 1, but keeps 2}}
  !$claw loop-hoist(i) reshape(c(1,1,2))
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$claw loop-hoist(i)
  ! expected-error@+1 {{overlaps that of another directive}}
  !$claw expand
  a = 0
  !$claw end loop-hoist
  !$claw end expand
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-warning@+1 {{no Serialbox calls}}
  !$claw expand savepoint=here
  a = 0
end
! -----
module m
  ! expected-error@+1 {{must be among the statements of a procedure}}
  !$claw nodep
end
