program block_in_a_loop
  real :: a(300), total = 0
  a = [(i, i=1, 300)]
  do k = 1, 299 + command_argument_count()
    block
      real :: root
      root = 1/sqrt(a(k))
      total = total + root
    end block
  end do
  print *, total
end
