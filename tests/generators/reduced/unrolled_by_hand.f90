program unrolled_by_hand
  integer :: x(-9:120), y(-9:120), k(-9:120)
  x = [(i*i, i=-9, 120)]
  k = mod(x, 50)
  y = 0
  do n = -7, 100, 3 + command_argument_count()
    do i = -2, n, 4
      y(i) = y(i - 1)/2 + x(k(i))
      y(i + 1) = y(i)/2 + x(k(i + 1))
      y(i + 2) = y(i + 1)/2 + x(k(i + 2))
      y(i + 3) = y(i + 2)/2 + x(k(i + 3))
    end do
    do j = 1, n, 2
      m = x(j) + j
      y(j) = mod(y(j) + m, 1000)
      m = x(j + 1) + j + 1
      y(j + 1) = mod(y(j + 1) + m, 1000)
    end do
    print *, i, j, sum(y)
  end do
end
