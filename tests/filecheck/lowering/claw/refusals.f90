! RUN: xopt %s -p claw --split-input-file --verify-diagnostics > /dev/null
! RUN: xopt %s -p claw -s output=source --split-input-file --verify-diagnostics > /dev/null

subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{there is no array assignment}}
  !$claw expand
  n = 1
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{one counter for each of the 2 dimensions}}
  !$claw expand induction(i)
  c = 0
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{without vector subscripts}}
  !$claw expand
  a([1, 2]) = 0
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real, external :: f
  ! expected-error@+1 {{free of side effects}}
  !$claw expand
  a = f(n)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real, allocatable :: d(:)
  ! expected-error@+1 {{allocated anew while it is read}}
  !$claw expand
  d = d(2:)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real, allocatable :: d(:)
  ! expected-error@+1 {{allocated anew; write it as a section}}
  !$claw expand
  d = cshift(a, 1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  character(n) :: d(3)
  ! expected-error@+1 {{no constant length}}
  !$claw expand
  d = "x"
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$claw loop-fusion
  do i = 1, n
    a(i) = 0
  end do
  ! expected-error@+1 {{must have the same range}}
  !$claw loop-fusion
  do i = 2, n
    b(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$claw loop-fusion
  do i = 1, n
    a(i) = 0
  end do
  ! expected-error@+1 {{break a dependence}}
  !$claw loop-fusion
  do i = 1, n
    b(i) = a(i + 1)
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$claw loop-fusion
  do i = 1, n
    a(i) = 0
  end do
  ! expected-error@+1 {{the same `collapse`}}
  !$claw loop-fusion collapse(2)
  do i = 1, n
    b(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{as many tightly nested loops}}
  !$claw loop-fusion collapse(2)
  do i = 1, n
    a(i) = 0
  end do
  !$claw loop-fusion collapse(2)
  do i = 1, n
    b(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  !$claw loop-fusion
  do i = 1, n
    a(i) = 0
  end do
  c = 0
  ! expected-error@+1 {{allows no statement between}}
  !$claw loop-fusion constraint(direct)
  do i = 1, n
    b(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-warning@+1 {{nothing is fused}}
  !$claw loop-fusion
  do i = 1, n
    a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{needs 2 tightly nested loops}}
  !$claw loop-interchange
  do i = 1, n
    a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{an order of the counters i, j}}
  !$claw loop-interchange(j, k)
  do i = 1, n
    do j = 1, n; c(i, j) = 0; end do
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{break a dependence}}
  !$claw loop-interchange
  do i = 2, n
    do j = 1, 8; c(i, j) = c(i - 1, j + 1); end do
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{dependence}}
  !$claw loop-interchange parallel
  do i = 1, n
    do j = 2, n; c(i, j) = c(i, j - 1); end do
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{one `if` and nothing else}}
  !$claw if-extract
  do i = 1, n
    a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{uses the counter `i`}}
  !$claw if-extract
  do i = 1, n
    if (i > 2) a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{may change its condition}}
  !$claw if-extract
  do i = 1, n
    if (a(2) > 0) a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  logical, external :: f
  ! expected-error@+1 {{may have side effects}}
  !$claw if-extract
  do i = 1, n
    if (f()) a(i) = 0
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{it is left by `exit`}}
  !$claw if-extract
  do i = 1, n
    t: if (n > 2) then
      exit t
    end if t
  end do
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{so it needs 2 offsets}}
  !$claw kcache data(c) offset(1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-warning@+1 {{reads no element of `a`}}
  !$claw kcache data(a) offset(1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{does not have the type of `a`}}
  !$claw call a=abs(n)
  b(1) = a(1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-warning@+1 {{no element of `a` is read}}
  !$claw call a=real(n)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{is changed before it is read}}
  !$claw call a=real(n)
  a(n) = 0
  b(1) = a(n)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{cannot stand for different elements}}
  !$claw call a=real(n)
  b(1) = a(n) - a(n + 1)
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{no tight nest over i}}
  !$claw loop-hoist(i)
  a = 0
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{would change `k` again}}
  !$claw loop-hoist(i)
  k = k + 1
  do i = 1, n
    a(i) = k
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{a statement between them depends on them}}
  !$claw loop-hoist(i)
  do i = 1, n
    a(i) = 0
  end do
  x = a(n)
  do i = 1, n
    b(i) = x
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{break a dependence}}
  !$claw loop-hoist(i)
  do i = 1, n
    a(i) = 0
  end do
  do i = 1, n
    b(i) = a(i + 1)
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{an `if` without `else`}}
  !$claw loop-hoist(i)
  if (n > 2) then
    do i = 1, n; a(i) = 0; end do
  else
    b = 0
  end if
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{may change its condition}}
  !$claw loop-hoist(i)
  if (a(2) > 0) then
    do i = 1, n; a(i) = 0; end do
  end if
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must not start unless}}
  !$claw loop-hoist(i)
  if (n > 0) then
    do i = 1, int(b(n)); a(i) = 0; end do
  end if
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{must be a local array}}
  !$claw loop-hoist(i) reshape(a(0))
  do i = 1, n
    a(i) = 0
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real :: w(9)
  ! expected-error@+1 {{must keep fewer}}
  !$claw loop-hoist(i) reshape(w(1))
  do i = 1, n
    w(i) = 0
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real :: w(9)
  ! expected-error@+1 {{only inside the hoisted loops}}
  !$claw loop-hoist(i) reshape(w(0))
  do i = 1, n
    w(i) = 0
  end do
  !$claw end loop-hoist
  a = w
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  real :: w(0:9)
  ! expected-error@+1 {{last from one iteration to another}}
  !$claw loop-hoist(i) reshape(w(0))
  do i = 1, n
    w(i) = a(i)
  end do
  do i = 1, n
    b(i) = w(i - 1)
  end do
  !$claw end loop-hoist
end
! -----
subroutine s(n, a, b, c)
  real :: a(9), b(9), c(9, 9)
  ! expected-error@+1 {{another subroutine of this file}}
  !$claw loop-extract range(i) map(a/x : i)
  call unknown(n, a)
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{exactly one outermost loop}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    x = 0
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{would be repeated}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
    n = n + 1
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{may end early}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      if (x(i) > 0) exit
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{`t` may carry a value}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      t = t + x(i); x(i) = t
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{does not always have the subscript `i`}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = x(i + 1)
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{is not given `a`}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, c(:, 1))
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{of its own rank}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a(2))
  end
  subroutine f(n, x)
    real :: x(2)
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{would not be the same each time}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(int(a(1)), a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{which the caller cannot know}}
    !$claw loop-extract range(i) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    k = n
    do i = 1, k
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{`2` in the `range` clause}}
    !$claw loop-extract range(i=2,n) map(a/x : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{not one of its array arguments}}
    !$claw loop-extract range(i) map(a : i)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{neither the counter nor an argument}}
    !$claw loop-extract range(i) map(a/x : j)
    call f(n, a)
  end
  subroutine f(n, x)
    real :: x(9), t
    do i = 1, n
      x(i) = 0
    end do
  end
end
! -----
module m
contains
  subroutine s(n, a, c)
    real :: a(9), c(9, 9)
    ! expected-error@+1 {{does not have the shape}}
    !$claw loop-extract range(i) map(c/x : i)
    call f(n, c)
  end
  subroutine f(n, x)
    real :: x(3, 3)
    do i = 1, n
      x(i, 1) = 0
    end do
  end
end
