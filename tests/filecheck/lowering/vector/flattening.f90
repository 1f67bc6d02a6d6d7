! RUN: xopt %s -p to-scheduled,outline-parallel,flatten-rows | filecheck %s

module m
contains
  ! CHECK-LABEL: MOD_whole_rows"
  ! CHECK:       prog.variable "is_flat"
  ! CHECK:       prog.inquire "stride"(%x) <dimension = 1>
  subroutine whole_rows(x, v)
    real :: x(:, :), v(:, :)
    x = x + v
  end

  ! CHECK-LABEL: MOD_others"
  ! CHECK-NOT:   is_flat
  ! CHECK:       prog.call "done_"
  subroutine others(n, a, b, c, d, row)
    real :: a(n, n), b(n + 1, n), c(n, n), d(n, n), row(n)
    a = b(:n, :) - b(2:, :)
    call wait
    do j = 1, n
      c(:, j) = c(:, j)*row
    end do
    call wait
    do j = 1, n
      do i = 1, n
        d(i, j) = i
      end do
    end do
    call done
  end
end
