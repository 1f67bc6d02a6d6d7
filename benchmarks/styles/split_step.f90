! Schroedinger's equation by split steps: complex transforms and exponentials.
module f
  implicit none
contains
  subroutine fft(a, w)
    complex(8), intent(inout) :: a(:, 0:)
    complex(8), intent(in) :: w(0:)
    complex(8) :: t
    integer :: n, len, s, k, i
    n = size(a, 2)
    len = n/2
    do while (len >= 1)
      do s = 0, n - 1, 2*len
        do k = 0, len - 1
          do i = 1, size(a, 1)
            t = a(i, s + k) - a(i, s + k + len)
            a(i, s + k) = a(i, s + k) + a(i, s + k + len)
            a(i, s + k + len) = t*w(k*(n/(2*len)))
          end do
        end do
      end do
      len = len/2
    end do
  end subroutine
end module
program split_step
  use f
  complex(8), allocatable :: psi(:, :), w(:)
  complex(8), parameter :: im = (0, 1)
  real(8), allocatable :: v(:, :)
  n = 128 + command_argument_count()
  allocate (psi(n, n), v(n, n))
  w = exp(-im*6.283185307179586d0*[(k, k=0, n - 1)]/n)
  do j = 1, n
    do i = 1, n
      v(i, j) = 1d-3*((i - 64)**2 + (j - 64)**2)
      psi(i, j) = exp(-v(i, j))
    end do
  end do
  do it = 1, 300
    psi = psi*exp(-im*0.01d0*(v + abs(psi)**2))
    call fft(psi, w)
    psi = transpose(psi)
    call fft(psi, w)
    psi = psi/n
  end do
  print '(es16.6)', sum(abs(psi)**2)
end program
