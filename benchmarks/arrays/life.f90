! Conway's game: small integers, end-off shifts and masks.
program life
  implicit none
  integer, parameter :: n = 700
  integer :: cells(n, n), rows(n, n), around(n, n), i, j, generation, births
  forall (i=1:n, j=1:n) cells(i, j) = merge(1, 0, mod(i*i + 3*i*j + j/5, 7) < 2)
  births = 0
  do generation = 1, 600
    rows = cells + eoshift(cells, 1, dim=1) + eoshift(cells, -1, dim=1)
    around = rows + eoshift(rows, 1, dim=2) + eoshift(rows, -1, dim=2) - cells
    births = births + count(around == 3 .and. cells == 0)
    where (around == 3)
      cells = 1
    elsewhere (around /= 2)
      cells = 0
    end where
  end do
  print *, sum(cells), births
end program
