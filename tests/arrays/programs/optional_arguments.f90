! Procedures with optional arguments, inlined into loops that give them, leave them out, or may do either.
! The output is gfortran's without its bounds checks, which fail on an unallocated array that stands for an absent one.
module physics
  implicit none
contains
  elemental real(8) function rate(t, factor, shifted)
    real(8), intent(in) :: t
    real(8), intent(in), optional :: factor
    logical, intent(in), optional :: shifted
    if (t > 1d6) error stop 'too hot'
    rate = t / 3
    if (present(factor)) rate = rate * factor
    if (.not. present(shifted) .or. t < 0) return
    if (shifted) rate = rate + 1
  end function

  elemental subroutine relax(t, factor, change)
    real(8), intent(inout) :: t
    real(8), intent(in), optional :: factor
    real(8), intent(out), optional :: change
    if (present(change) .and. present(factor)) change = rate(t, shifted=t > 2)
    t = t - rate(t, factor)
  end subroutine

  pure real(8) function mean(v, weights)
    real(8), intent(in) :: v(:)
    real(8), intent(in), optional :: weights(:)
    mean = sum(v) / size(v)
    if (present(weights)) mean = dot_product(v, weights)
  end function

  subroutine passes_on(t, table, factor, weights)
    real(8), intent(inout) :: t(:)
    real(8), intent(in) :: table(:, :)
    real(8), intent(in), optional :: factor, weights(:)
    integer :: i
    do i = 1, size(t)
      t(i) = rate(t(i), factor) + mean(table(i, :), weights) + mean(table(i, :))
    end do
  end subroutine
end module

program optional_arguments
  use physics
  implicit none
  real(8), allocatable :: t(:), change(:), table(:, :), factor
  integer :: n, i, round
  n = 45 + command_argument_count()
  t = [(4 * sin(1d0 * i), i = 1, n)]
  table = reshape([(cos(1d0 * i), i = 1, 3 * n)], [n, 3])
  do round = 1, 2
    call relax(t, factor, change)
    call relax(t, 0.5d0)
    t = rate(t, table(:, 1), .true.) + rate(t)
    call passes_on(t, table, factor)
    call passes_on(t, table, weights=[1d0, 2d0, 3d0])
    print *, sum(t**2)
    if (round == 1) allocate (change(n), source=2d0)
    factor = 2
  end do
  print *, sum(change**2)
end program
