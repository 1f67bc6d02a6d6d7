! CO_REDUCE with user functions: by reference, by value, on logicals, on an array and on a derived type.
module reducers
  implicit none
  type :: located
    real(8) :: value
    integer :: image
  end type located
contains
  pure function gcd(a, b) result(g)
    integer, intent(in) :: a, b
    integer :: g, h, t
    g = a
    h = b
    do while (h /= 0)
      t = mod(g, h)
      g = h
      h = t
    end do
  end function gcd

  pure real(8) function times(a, b)
    real(8), value :: a, b
    times = a*b
  end function times

  pure logical function both(a, b)
    logical, intent(in) :: a, b
    both = a .and. b
  end function both

  pure type(located) function larger(a, b)
    type(located), intent(in) :: a, b
    larger = b
    if (a%value > b%value) larger = a
  end function larger
end module reducers

program co_reduce_operations
  use reducers
  implicit none
  integer :: me, divisors(3), st
  real(8) :: prod
  logical :: ok(2)
  type(located) :: peak

  me = this_image()
  divisors = [12*me, 35*(me + 1), 2**(8 - me)]
  call co_reduce(divisors, gcd)
  prod = 0.5d0*me
  call co_reduce(prod, times, result_image=1, stat=st)
  ok = [me > 0, me /= 5]
  call co_reduce(ok, both)
  peak = located(real(mod(5*me, 7), 8), me)
  call co_reduce(peak, larger)
  if (me == 1) then
    print '(a,3(1x,i0))', 'gcd', divisors
    print '(a,f8.3,1x,i0)', 'product', prod, st
    print '(a,2(1x,l1))', 'all', ok
    print '(a,f5.1,1x,i0)', 'peak', peak%value, peak%image
  end if
end program co_reduce_operations
