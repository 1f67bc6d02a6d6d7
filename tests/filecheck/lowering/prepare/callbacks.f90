! RUN: xopt %s -p to-core,specialise-callbacks | filecheck %s

module m
contains
  real function total(f)
    total = 0
    do i = 1, 99
      total = total + f(0.1*i)
    end do
  end

  real function once(f)
    once = f(1.0)
  end

  real function square(x)
    square = x*x
  end

  ! CHECK-LABEL: "__m_MOD_caller"
  ! CHECK:       prog.call "__m_MOD_total.0.__m_MOD_square"
  ! CHECK:       prog.call "__m_MOD_total"
  ! CHECK:       prog.call "__m_MOD_once"
  real function caller(unknown)
    external unknown
    caller = total(square) + total(unknown) + once(square)
  end
end

! CHECK-LABEL: prog.procedure "__m_MOD_total.0.__m_MOD_square"
! CHECK:       prog.call "__m_MOD_square"
