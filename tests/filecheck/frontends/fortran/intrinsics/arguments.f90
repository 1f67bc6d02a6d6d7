! RUN: xopt %s --split-input-file --verify-diagnostics

subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the argument 'x' of 'sqrt' must be real or complex, not integer(4)}}
  x = sqrt(i)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{'sin' takes at most 1 argument, not 2}}
  x = sin(x, x)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{'atan2' needs its argument 'x'}}
  x = atan2(y=x)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be of the type and kind of 'a', real(4), not real(8)}}
  x = sign(x, 1d0)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the arguments of 'dsin' must be real(8), not real(4)}}
  x = dsin(x)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be real like the first, not integer(4)}}
  x = max(x, i)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the argument 'p' of 'mod' must not be zero}}
  i = mod(i, 0)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be a kind of integer: 1, 2, 4, 8, 16}}
  i = int(x, 3)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be a constant}}
  i = int(x, i)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{an argument is out of range}}
  x = log(-1.0)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be from 0 to 31, not 32}}
  i = ibset(i, 32)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be integer(4), not integer(8)}}
  i = iand(i, 1_8)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must have length 1, not 2}}
  i = ichar('ab')
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be an array}}
  x = sum(x)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be from 1 to 2, not 3}}
  v = sum(m, dim=3)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{ranks 1 and 2 do not conform}}
  x = sum(v, mask=m > 0)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must have 4 elements in its first dimension, not 3}}
  v = matmul(m, v)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be of rank 2, not 1}}
  m = transpose(v)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must have at least 12 elements, not 3}}
  m = reshape(v, [3, 4])
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be a permutation of 1 to 2}}
  m = reshape(m, [3, 4], order=[1, 1])
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the argument 'shift' of 'cshift' must be a scalar}}
  v = cshift(v, [1, 2])
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the last dimension of an assumed-size array has no upper bound}}
  i = size(w)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be allocatable}}
  if (allocated(v)) i = 1
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be an optional dummy argument}}
  if (present(w)) i = 1
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{must be a pointer}}
  if (associated(x)) i = 1
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{the argument 'from' of 'move_alloc' must be allocatable}}
  call move_alloc(v, w)
end
! -----
subroutine s(w)
  real :: v(3), m(3, 4), w(*)
  ! expected-error@+1 {{not a variable that can be changed}}
  call cpu_time(1.0)
end
! -----
subroutine flags(raised)
  use, intrinsic :: ieee_exceptions
  logical :: raised
  call ieee_get_flag(ieee_overflow, raised)  ! expected-error {{reading a floating-point exception flag}}
end
! -----
subroutine rare
  call kill(1, 0)  ! expected-error {{native code does not cover the intrinsic procedure 'kill'}}
end
! -----
subroutine rounding
  use, intrinsic :: ieee_arithmetic
  call ieee_set_rounding_mode(ieee_up)  ! expected-error {{a mode other than the default}}
end
