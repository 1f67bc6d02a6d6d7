! RUN: xopt %s -p describe-rows | filecheck %s

module m
contains
  ! CHECK-LABEL: prog.procedure "__m_MOD_clear.rows0"
  ! CHECK:       prog.variable "x" {{.*}}passing = "descriptor"
  ! CHECK:       prog.associate "x"
  subroutine clear(n, x)
    real :: x(n)
    x = 0
  end
  subroutine copy(n, x, y)
    real :: x(n), y(n)
    y = x(n:1:-1)
  end
  subroutine clear_the_rest(n, x)
    real :: x(n)
    call clear(n - 1, x(2))
  end

  ! CHECK-LABEL: prog.procedure "__m_MOD_rows"
  ! CHECK:       prog.call "__m_MOD_clear.rows0"{{.*}}passing = [reference, descriptor]
  ! CHECK:       prog.call "__m_MOD_copy"(
  ! CHECK:       prog.call "__m_MOD_clear_the_rest"(
  subroutine rows(n, a)
    real :: a(n, n)
    do i = 1, n
      call clear(n, a(i, :))
      call copy(n, a(i, :), a(i, :))
      call clear_the_rest(n, a(i, :))
    end do
  end
end
