program shapes_kept
  integer, allocatable :: a(:), b(:), c(:), d(:)
  n = 5 + command_argument_count()
  m = n + 2
  allocate (a(0:n - 1), b(n), c(m), d(n))
  b = [(i, i=1, n)]
  c = 7
  do k = 1, 3
    a = b
    b = 2*a
    d = a
    print *, lbound(a), size(d), sum(a), sum(d)
    d = c
    print *, lbound(d), size(d), sum(d)
  end do
  n = 2
  print *, size(a), size(b), m
  do i = 1, 2*max(n - 9, 0) - max(n - 9, 0)
    print *, i
  end do
end
