! The stress of many points, through functions of 3 x 3 tensors.
module mat
  implicit none
  real(8), parameter :: eye(3, 3) = reshape([1, 0, 0, 0, 1, 0, 0, 0, 1], [3, 3])
contains
  pure real(8) function trace(a)
    real(8), intent(in) :: a(3, 3)
    trace = a(1, 1) + a(2, 2) + a(3, 3)
  end function
  pure function dev(a)
    real(8), intent(in) :: a(3, 3)
    real(8) :: dev(3, 3)
    dev = a - trace(a)/3*eye
  end function
  subroutine update(l, s, ep, dt)
    real(8), intent(in) :: l(3, 3), dt
    real(8), intent(inout) :: s(3, 3), ep
    real(8) :: d(3, 3), w(3, 3), sd(3, 3), q
    d = (l + transpose(l))/2
    w = l - d
    s = s + dt*(matmul(w, s) - matmul(s, w) + 80*dev(d) + 100*trace(d)*eye)
    sd = dev(s)
    q = sqrt(1.5d0*sum(sd*sd))
    if (q > 1 + ep) then
      s = s - sd*(1 - (1 + ep)/q)
      ep = ep + (q - 1 - ep)/240
    end if
  end subroutine
end module
program plasticity
  use mat
  real(8), allocatable :: l(:, :, :), s(:, :, :), ep(:)
  n = 5000 + command_argument_count()
  allocate (l(3, 3, n), s(3, 3, n), ep(n))
  s = 0
  ep = 0
  l = reshape([(sin(1.7d0*i*i), i=1, 9*n)], shape(l))
  do it = 1, 1000
    do i = 1, n
      call update(l(:, :, i), s(:, :, i), ep(i), 1d-4)
    end do
  end do
  print '(2es16.8)', sum(s**2), sum(ep)
end program
