program main
  use physics, only: step
  implicit none
  real :: t(50, 3), q(3, 50), one_t(3), one_q(3)
  integer :: p
  t = reshape([(0.125*p, p = 1, 150)], shape(t))
  q = reshape([(0.25*mod(7*p, 60), p = 1, 150)], shape(q))
  !$claw sca forward
  do p = 4, 47
    call step(3, t(p, :), q(:, p), [1.0, 2.0, 4.0])
  end do
  one_t = 1.0
  one_q = 9.0
  call step(3, one_t, one_q, [1.0, 2.0, 4.0])
  print '(6f12.4)', sum(t, dim=1), sum(q, dim=2), t(3:4, :), q(:, 47:48), one_t, one_q
end program main
