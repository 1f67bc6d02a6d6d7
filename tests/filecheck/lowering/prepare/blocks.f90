! RUN: xopt %s -p to-core,inline-calls,fold-associations,open-blocks | filecheck %s

module m
  real :: scale
contains
  real function scaled(x)
    scaled = scale*x
  end
  real function clipped(x)
    clipped = 0
    if (x < 0) return
    clipped = x
  end

  ! CHECK-LABEL: "__m_MOD_a_global_has_one_name"
  ! CHECK:       prog.variable "scale"
  ! CHECK-NOT:   {{prog.block|prog.variable "scale"}}
  subroutine a_global_has_one_name(a)
    real :: a(99)
    do i = 1, 99
      a(i) = scaled(a(i)) + scaled(1.0)
    end do
  end

  ! CHECK-LABEL: "__m_MOD_a_block_that_is_left_stays"
  ! CHECK:       prog.block
  subroutine a_block_that_is_left_stays(a)
    real :: a(99)
    do i = 1, 99
      a(i) = clipped(a(i))
    end do
  end

  ! CHECK-LABEL: "__m_MOD_so_does_one_that_frees_memory"
  ! CHECK:       prog.block
  subroutine so_does_one_that_frees_memory(a, n)
    real :: a(n)
    block
      real :: work(n)
      work = a(n:1:-1)
      a = work
    end block
  end
end
