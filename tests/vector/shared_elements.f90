! Iterations that run at the same time each set their own elements of one array. Prints how many updates were lost.
module turns
  implicit none
  integer, parameter :: rounds = 400000
contains
  subroutine add_where_mine(a, owners, me)
    real(8) :: a(64)
    integer :: owners(64), me
    where (owners == me) a = a + 1
  end
  pure subroutine add_to_one(a, me)
    real(8), intent(inout) :: a(2)
    integer, intent(in) :: me
    a(me) = a(me) + 1
  end
end

program shared_elements
  use turns
  implicit none
  real(8) :: a(64) = 0, b(64) = 0, pairs(2, rounds) = 0
  integer :: owners(64), i, me, round
  owners = [(mod(i, 2) + 1, i = 1, 64)]
  !$omp parallel do private(round)
  do me = 1, 2
    do round = 1, rounds
      call add_where_mine(a, owners, me)
    end do
  end do
  do concurrent (me = 1:2) local(round)
    do round = 1, rounds
      where (owners == me) b = b + 1
    end do
  end do
  !$omp parallel do private(round)
  do me = 1, 2
    do round = 1, rounds
      call add_to_one(pairs(:, round), me)
    end do
  end do
  print *, nint(sum(rounds - a)), nint(sum(rounds - b)), count(pairs /= 1)
end
