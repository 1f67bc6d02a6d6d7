! RUN: xopt %s -p claw --split-input-file --verify-diagnostics > /dev/null
! RUN: xopt %s -p claw -s output=source --split-input-file --verify-diagnostics > /dev/null

module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca data(q) over(:, i)
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{lays out `q` over (:, i), but the call has it over (i, :)}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca data(q)
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{`x` differs between columns, but `f` does not promote it}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), b(p))
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    x = x + q(1)
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{all of them write `b`}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), b(1))
end do
end
! -----
module scheme
  real :: total
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    total = total + q(1)
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{all of them write `total`}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0)
end do
end
! -----
module scheme
  real :: total
contains
  subroutine f(q, x)
    real :: q(:), x
    ! expected-error@+1 {{all of them write `total`}}
    !$claw define dimension i(1:m) sca
    total = total + q(1)
  end
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{one writes a part of `a` that another may use}}
!$claw sca forward
do p = 2, 9
  call f(a(p, :), a(p - 1, 1))
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{one writes a part of `a` that another may use}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), a(5, 1))
end do
end
! -----
module scheme
  integer :: p
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = p
  end
end
use scheme
real :: a(9, 9), b(9)
! expected-error@+1 {{`f` reads `p`, which the loop changes}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{nothing but the call}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0); b(p) = 0
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{needs one call to a column routine}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0); call f(a(p, :), 2.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{not followed by a call to a column routine}}
!$claw sca forward
do p = 1, 9
  call other(a(p, :))
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) define dimension j(1:n) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{needs a loop for each}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) define dimension j(1:n) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{the same for all columns}}
!$claw sca forward
do p = 1, 9
  do k = 1, p; call f(b, 1.0); end do
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:4) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{is not the number of columns here}}
!$claw sca forward
do p = 1, 9
  call f(a(p, :), 1.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(9), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{but is given another rank}}
!$claw sca forward
do p = 1, 9
  call f(a(1, p), 1.0)
end do
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{must be a procedure of a module}}
!$claw sca forward
call f(b, 1.0)
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    q(1) = x
  end
end
use scheme
real :: a(9, 9), b(9)
integer :: p
! expected-error@+1 {{cannot be passed or pointed at}}
call other(f)
end
! -----
module scheme
contains
  subroutine f(q, x)
    real, allocatable :: q(:)
    ! expected-error@+1 {{it is allocatable, a pointer or polymorphic}}
    !$claw define dimension i(1:m) sca data(q)
    q(1) = x
  end
end
! -----
module scheme
  real :: total
contains
  subroutine f(q, x)
    real :: q(:), x
    ! expected-error@+1 {{it is not an argument}}
    !$claw define dimension i(1:m) sca data(total)
    q(1) = x
  end
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    ! expected-error@+1 {{`x` bounds the columns}}
    !$claw define dimension i(1:x) sca
    q(1) = x
  end
end
! -----
module scheme
contains
  subroutine f(q, n)
    real :: q(n)
    ! expected-error@+1 {{the bounds of `q` would differ}}
    !$claw define dimension i(1:m) sca data(q, n)
    q(1) = x
  end
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(*), x
    ! expected-error@+1 {{has an assumed size}}
    !$claw define dimension i(1:m) sca data(q) over(:, i)
    q(1) = x
  end
end
! -----
module scheme
contains
  subroutine f(q)
    real, optional :: q(:)
    ! expected-error@+1 {{one column of it cannot be passed on}}
    !$claw define dimension i(1:m) sca data(q)
    call g(q)
  end
  subroutine g(q)
    real, optional :: q(:)
  end
end
! -----
module scheme
contains
  subroutine f(q, x)
    real :: q(:), x
    !$claw define dimension i(1:m) sca
    ! expected-error@+1 {{already has a `parallelize` directive}}
    !$claw define dimension j(1:n) sca
  end
end
! -----
module m
contains
  subroutine s(a, b, c, d, e, f, g)
    real, intent(out), optional :: a, b, c, d, e, f, g
    ! expected-error@+1 {{at most 6 optional promoted arguments}}
    !$claw define dimension i(1:n) sca
    print *, present(a)
  end
end
