! Complex values in lanes: under masks, gathered, scattered, strided, carried and summed.
module samples
  implicit none
  integer, parameter :: n = 37
contains
  subroutine fill(z, seed)
    complex(8), intent(out) :: z(:)
    integer, intent(in) :: seed
    integer :: i
    z = [(cmplx(mod(i * seed, 11) - 5, mod(i * i + seed, 7) - 3, 8) / 4, i = 1, size(z))]
  end subroutine

  subroutine show(name, z)
    character(*), intent(in) :: name
    complex(8), intent(in) :: z(:)
    print *, name
    print '(2es18.9)', z
  end subroutine

  subroutine arithmetic(a, b, c, k)
    complex(8), intent(in) :: a(:), b(:)
    complex(8), intent(inout) :: c(:)
    integer, intent(in) :: k(:)
    complex(8) :: t
    integer :: i
    do i = 1, size(c)
      t = conjg(a(i)) * b(k(i)) - 1 / (b(i) + (0.1d0, 0))
      if (abs(t) > 2 .or. a(i) == b(i)) then
        c(i) = c(i) + t**3
      else if (aimag(t) > 0) then
        c(i) = -t**(k(i) / 10) * real(a(size(a) + 1 - i))
      end if
    end do
  end subroutine

  subroutine functions(a, c, single)
    complex(8), intent(in) :: a(:)
    complex(8), intent(out) :: c(:)
    complex, intent(out) :: single(:)
    c = exp(a) + sqrt(a) * sin(a) + sqrt(a * 1d-300) * 1d150 + sqrt(a * 1d308) / 1d154
    single = exp(cmplx(a)) * sqrt(cmplx(a))
  end subroutine

  subroutine scatter(a, c, k)
    complex(8), intent(in) :: a(:)
    complex(8), intent(inout) :: c(:)
    integer, intent(in) :: k(:)
    integer :: i
    do concurrent (i = 1:size(a))
      if (real(a(i)) > 0) c(k(i)) = sqrt(a(i))
    end do
    c(1::2) = c(1::2) * exp(a(:(size(a) + 1) / 2))
  end subroutine

  subroutine recurrence(z, total)
    complex(8), intent(inout) :: z(:)
    complex(8), intent(out) :: total
    complex(8) :: g
    integer :: i, level
    do i = 1, size(z)
      g = 0
      do level = 1, 50
        g = 1 / (z(i) + (0, 3) - g)
      end do
      z(i) = g
    end do
    total = dot_product(z, z * (1, 2)) + sum(z) + product(z + 1)
  end subroutine
end module

program complex_lanes
  use samples
  implicit none
  complex(8) :: a(n), b(n), c(n), total
  complex(8), allocatable :: left(:, :), right(:, :)
  complex :: single(n)
  integer :: k(n), i, j, m
  k = [(mod(i * 5, n) + 1, i = 1, n)]
  call fill(a, 3)
  call fill(b, 4)
  call fill(c, 5)
  a(9) = 0
  call arithmetic(a, b, c, k)
  call show('arithmetic', c)
  call functions(a, c, single)
  call show('functions', c)
  print '(2f9.3)', sum(single)
  call scatter(b, c, k)
  call show('scatter', c)
  call recurrence(a, total)
  call show('recurrence', [a, total])
  m = 67 + command_argument_count()
  allocate (left(m, m), right(m, m))
  do j = 1, m
    call fill(left(:, j), j)
    call fill(right(j, :), j + 1)
  end do
  left = matmul(left, conjg(right))
  call show('product', sum(left, dim=2))
end program
