! RUN: xopt %s --split-input-file --verify-diagnostics
print '(i3, q)', 1 ! expected-error {{unexpected element in format [format]}}
end
! -----
print '(f5)', 1.0 ! expected-error {{period required}}
end
! -----
print 'i3', 1 ! expected-error {{missing initial left parenthesis}}
end
! -----
print '(2(i3)', 1 ! expected-error {{unexpected end of format}}
end
! -----
print '("abc)' ! expected-error {{unterminated character constant}}
end
! -----
print '(0i3)', 1 ! expected-error {{zero is not a valid count}}
end
! -----
print '(*(1x))' ! expected-error {{requires at least one associated data}}
end
! -----
print '(t0)' ! expected-error {{positive width required}}
end
! -----
print '(i99999999999)', 1 ! expected-error {{number too large}}
end
! -----
print '('//repeat('(', 40)//'a' ! expected-error {{nested too deeply}}
end
! -----
10 print 10 ! expected-error {{label 10 is not a format}}
end
! -----
print 1.5 ! expected-error {{a format must be character}}
end
! -----
integer :: f
print f ! expected-error {{format that is held in an integer [not-covered]}}
end
! -----
10 write (6, *, end=10) 1 ! expected-error {{'write' has no specifier 'end'}}
end
! -----
open (1, readonly='x') ! expected-error {{the specifier 'readonly' [not-covered]}}
end
! -----
open (file='x') ! expected-error {{needs exactly one of unit, newunit}}
end
! -----
inquire (iolength=n, iostat=i) x ! expected-error {{goes with no other specifier}}
end
! -----
open (1, status='delete') ! expected-error {{'status' must be one of old, new, scratch, replace, unknown}}
end
! -----
open (1, recl='x') ! expected-error {{'recl' must be integer}}
end
! -----
write (6, *, iostat=1) 2 ! expected-error {{not a variable}}
end
! -----
write (1.5, *) 1 ! expected-error {{the unit must be integer}}
end
! -----
close (*) ! expected-error {{cannot be '*'}}
end
! -----
read ('12', *) i ! expected-error {{an internal file must be a variable}}
end
! -----
character(9) :: s
write (s) 1 ! expected-error {{an internal file needs a format}}
end
! -----
write (6, *, advance='no') 1 ! expected-error {{without an explicit format}}
end
! -----
write (1, *, rec=1) 1 ! expected-error {{list-directed or namelist}}
end
! -----
10 read (1, '(a)', eor=10) i ! expected-error {{'eor' cannot be used without 'advance'}}
end
! -----
write (1, decimal='comma') 1 ! expected-error {{in an unformatted transfer}}
end
! -----
read (1, err=i) j ! expected-error {{'err' must be a label}}
end
! -----
write (1, nml=x) ! expected-error {{must name a namelist group}}
end
! -----
namelist /g/ x
write (1, g) x ! expected-error {{has no list of items}}
end
! -----
namelist /g/ x
write (1, fmt=*, nml=g) ! expected-error {{cannot be used with a format}}
end
! -----
read *, i + 1 ! expected-error {{not a variable}}
end
! -----
subroutine s(a)
real :: a(*)
print *, a ! expected-error {{assumed size}}
end
! -----
type t
real, pointer :: p
end type
type(t) :: x
print *, x ! expected-error {{component 'p' is allocatable or a pointer}}
end
! -----
type t
end type
class(t), pointer :: x
print *, x ! expected-error {{a polymorphic item needs a procedure}}
end
! -----
pure subroutine s
print *, 1 ! expected-error {{'print' on an external file is not allowed}}
end
! -----
pure subroutine s
stop ! expected-error {{'stop' is not allowed}}
end
! -----
stop 1.5 ! expected-error {{a stop code must be integer or character}}
end
! -----
pause i ! expected-error {{the code must be a constant}}
end
