! Stores under a test, in loops that run downwards and read the same array elsewhere, before or after the store.
subroutine pack_items(n, m, load, worth, best)
  integer :: load(n), worth(n), best(0:m)
  do i = 1, n
    do k = m, load(i), -1
      if (best(k - load(i)) + worth(i) > best(k)) best(k) = best(k - load(i)) + worth(i)
    end do
  end do
end

subroutine read_again(m, a, b)
  integer :: a(0:m), b(0:m)
  do k = m - 40, 1, -1
    if (mod(a(k), 3) == 0) then
      a(k) = a(k - 1) + 2
      b(k) = a(k + 40) - a(k)
    else if (b(k) > 9) then
      b(k) = a(k + 33)
    end if
  end do
  do k = m, 2, -1
    if (a(k) > b(k)) then
      a(k) = a(k - 2) - 1
    else
      a(k) = a(k) + b(k)
    end if
  end do
end

integer :: a(0:999), b(0:999), load(60), worth(60)
load = [(mod(7*i, 61), i = 1, 60)]
worth = [(mod(11*i, 17), i = 1, 60)]
do m = 990, 999
  a = [(mod(5*k, 23), k = 0, 999)]
  b = [(mod(3*k, 19), k = 0, 999)]
  call read_again(m, a, b)
  call pack_items(60, m, load, worth, b)
  print *, sum(a*[(mod(k, 13), k = 0, 999)]), sum(b*[(mod(k, 13), k = 0, 999)])
end do
end
