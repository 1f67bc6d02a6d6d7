! A Monte Carlo estimate from single draws, and from whole arrays.
program random_numbers
  implicit none
  integer :: i, inside, seed(8)
  real(8) :: x, y, batch(10000)
  seed = [(i, i=1, 8)]
  call random_seed(put=seed)
  inside = 0
  do i = 1, 20000000
    call random_number(x)
    call random_number(y)
    if (x * x + y * y < 1) inside = inside + 1
  end do
  do i = 1, 5000
    call random_number(batch)
    inside = inside + count(batch < 0.5d0)
  end do
  print *, inside
end program
