! Condensation and diffusion on pointer components.
module st
  implicit none
  type state
    real, pointer :: t(:, :, :) => null(), q(:, :, :) => null(), p(:, :, :) => null(), tend(:, :, :) => null()
  end type
contains
  subroutine adjust(s, dt)
    type(state), intent(inout) :: s
    real, intent(in) :: dt
    real, pointer :: t(:, :, :), q(:, :, :)
    real :: qs, c
    integer :: i, j, k
    t => s%t
    q => s%q
    do k = 1, size(t, 3)
      do j = 1, size(t, 2)
        do i = 1, size(t, 1)
          qs = 380.0/s%p(i, j, k)*(1 + (t(i, j, k) - 273)*(0.07 + 0.002*(t(i, j, k) - 273)))
          if (q(i, j, k) > qs) then
            c = (q(i, j, k) - qs)/(1 + 1.3e7*qs/t(i, j, k)**2)*dt
            q(i, j, k) = q(i, j, k) - c
            t(i, j, k) = t(i, j, k) + 2500*c
          end if
        end do
      end do
    end do
  end subroutine
  subroutine diffuse(s)
    type(state), intent(inout) :: s
    integer :: i, j, k
    do k = 1, size(s%t, 3)
      do j = 2, size(s%t, 2) - 1
        do i = 2, size(s%t, 1) - 1
          s%tend(i, j, k) = s%t(i - 1, j, k) + s%t(i + 1, j, k) + s%t(i, j - 1, k) + s%t(i, j + 1, k) - 4*s%t(i, j, k)
        end do
      end do
    end do
    s%t = s%t + 0.1*s%tend
  end subroutine
end module
program pointer_fields
  use st
  type(state) :: s
  n = 96 + command_argument_count()
  allocate (s%t(n, n, 40), s%q(n, n, 40), s%p(n, n, 40), s%tend(n, n, 40))
  s%tend = 0
  do k = 1, 40
    do j = 1, n
      do i = 1, n
        s%t(i, j, k) = 290 - k*.5 + mod(i*j, 5)
        s%q(i, j, k) = 0.002*mod(i + j + k, 7)
        s%p(i, j, k) = 1e5 - 1500*k
      end do
    end do
  end do
  do it = 1, 150
    call adjust(s, 0.01)
    call diffuse(s)
  end do
  print '(2es14.5)', sum(real(s%t, 8)), sum(real(s%q, 8))
end program
