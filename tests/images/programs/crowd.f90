! Barriers and collectives of several levels, while ever more images fail. It checks itself.
program crowd
  use iso_fortran_env
  implicit none
  type affine
    integer(8) :: scale, shift
  end type
  integer(8), parameter :: prime = 1000003
  type(team_type) :: survivors, thirds
  integer :: me, n, round, image, status, stamp[*]
  logical, allocatable :: is_gone(:)

  me = this_image()
  n = num_images()
  call collectives
  form team (1 + mod(me, 3), thirds)
  change team (thirds)
    call collectives
  end team

  ! First those that others would listen to, and then whole parts.
  allocate (is_gone(n), source=.false.)
  do round = 1, 3
    is_gone = is_gone .or. [(image < n .and. (mod(image, 5) == round .or. image < round**2), image=1, n)]
    if (is_gone(me)) fail image
    stamp = round
    sync all (stat=status)
    if ((status == stat_failed_image) .neqv. any(is_gone)) error stop 'status'
    if (any([(stamp[image] /= round, image=1, n)] .neqv. is_gone)) error stop 'the survivors did not meet'
    if (size(failed_images()) /= count(is_gone)) error stop 'failed images'
    sync images (*, stat=status)
    if ((status == stat_failed_image) .neqv. any(is_gone)) error stop 'status of pairs'
    form team (1, survivors, stat=status)
    change team (survivors)
      if (num_images() /= count(.not. is_gone)) error stop 'survivors'
      call collectives
    end team
  end do
  if (me == n) print '(a, i0)', 'passed on ', n

contains

  pure type(affine) function composed(first, second)
    type(affine), intent(in) :: first, second
    composed = affine(mod(first%scale * second%scale, prime), mod(first%shift * second%scale + second%shift, prime))
  end function

  subroutine collectives
    integer, parameter :: lengths(4) = [1, 14, 300, 3001]
    type(affine), allocatable :: maps(:)
    type(affine) :: wanted
    integer, allocatable :: numbers(:), places(:)
    real(8) :: rounded, highest
    integer :: me, n, each, i
    me = this_image()
    n = num_images()
    wanted = affine(1, 0)
    do i = 1, n
      wanted = composed(wanted, affine(i + 1, i))
    end do
    do each = 1, size(lengths)
      maps = spread(affine(me + 1, me), 1, lengths(each))
      call co_reduce(maps, composed)
      if (any(maps%scale /= wanted%scale .or. maps%shift /= wanted%shift)) error stop 'order'
      places = [(i, i=1, lengths(each))]
      numbers = me + places
      call co_sum(numbers, result_image=(n + 1) / 2)
      if (any(numbers /= merge(n * (n + 1) / 2 + n * places, me + places, me == (n + 1) / 2))) error stop 'sum'
      numbers = me * places
      call co_broadcast(numbers, max(n - each, 1))
      if (any(numbers /= max(n - each, 1) * places)) error stop 'broadcast'
    end do
    rounded = 1d0 / me
    call co_sum(rounded)
    highest = rounded
    call co_max(highest)
    if (highest /= rounded) error stop 'bits'
  end subroutine
end program
