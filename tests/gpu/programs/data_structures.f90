! Arrays behind components, pointers and arguments of every kind, and procedures that run on the device.
module fields
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp) :: gain = 1.5_dp, profile(40)
  type :: particle
    real(dp) :: position(3), mass
  end type particle
  type :: grid
    integer :: nx, nz
    real(dp) :: dt
    real(dp), allocatable :: t(:, :)
    real(dp) :: surface(600)
  contains
    procedure :: relax
  end type grid
contains
  subroutine relax(self, source, rate)
    class(grid), intent(inout) :: self
    real(dp), intent(in), optional :: source(:, :), rate
    integer :: i, k
    do concurrent(k=1:self%nz, i=1:self%nx)  ! kernel
      self%t(i, k) = self%t(i, k) + self%dt*(self%surface(i) - self%t(i, k))
      if (present(source)) self%t(i, k) = self%t(i, k) + source(i, k)
      if (present(rate)) self%t(i, k) = self%t(i, k)*rate
    end do
  end subroutine relax

  pure subroutine smooth_column(nz, t)
    integer, intent(in) :: nz
    real(dp), intent(inout) :: t(:)
    real(dp) :: below(0:nz), scaled(size(t))
    integer :: k
    below(0) = 0
    do k = 1, nz
      below(k) = 0.5_dp*below(k - 1) + t(k)*profile(k)
    end do
    call scale(nz, below(1:nz), scaled)
    t = scaled(nz:1:-1)
  end subroutine smooth_column

  pure subroutine scale(n, from, to)
    integer, intent(in) :: n
    real(dp), intent(in) :: from(n)
    real(dp), intent(out) :: to(n)
    to = from*gain/4
  end subroutine scale

  pure real(dp) function warmth(g, i)
    type(grid), intent(in) :: g
    integer, intent(in) :: i
    integer :: k
    k = 1
    do while (k < g%nz .and. g%t(i, k) < 3)
      k = k + 1
    end do
    warmth = k*g%dt
  end function warmth

  subroutine old_style(n, lda, a, x)
    integer :: n, lda, i, j
    real(dp) :: a(lda, *), x(1)
    do j = 1, n  ! kernel
      do i = 1, n
        if (j > 1) a(i, j) = a(i, j) + x(i + j - 2)
      end do
    end do
  end subroutine old_style

  function doubled(x) result(y)
    real(dp), intent(in) :: x(:)
    real(dp) :: y(size(x))
    y = 2*x  ! kernel
  end function doubled
end module fields

program data_structures
  use fields
  implicit none
  type(grid), target :: blocks(2)
  type(particle), allocatable :: swarm(:)
  real(dp), pointer :: old(:, :), new(:, :), other(:, :), unused(:)
  real(dp), allocatable :: depth(:), moved(:)
  integer :: b, i, step

  profile = [(1 + 0.01_dp*i, i=1, 40)]
  do b = 1, 2
    blocks(b)%nx = 300*b
    blocks(b)%nz = 20*b
    blocks(b)%dt = 0.1_dp*b
    allocate (blocks(b)%t(300*b, 20*b))
    blocks(b)%t = b
    blocks(b)%surface = [(mod(i, 17), i=1, 600)]
  end do
  do step = 1, 3
    call blocks(1)%relax(source=blocks(2)%t(::2, :20))
    call blocks(2)%relax(rate=0.9_dp)
    gain = gain + 0.25_dp
    do b = 1, 2
      do concurrent(i=1:blocks(b)%nx)  ! kernel
        call smooth_column(blocks(b)%nz, blocks(b)%t(i, :))
      end do
    end do
  end do
  print *, 'blocks', sum(blocks(1)%t), sum(blocks(2)%t)

  allocate (depth(600))
  do concurrent(i=1:600)  ! kernel
    depth(i) = warmth(blocks(2), i)
  end do
  call move_alloc(depth, moved)
  moved = doubled(moved(600:1:-1)) + moved
  print *, 'depth', sum(moved), moved(7)

  nullify (unused)
  old => blocks(2)%t(:, :20)
  new => blocks(2)%t(:, 21:)
  do step = 1, 3
    do concurrent(i=2:599, b=1:20)  ! kernel
      new(i, b) = (old(i - 1, b) + old(i + 1, b))/2
      if (associated(unused)) new(i, b) = unused(i)
    end do
    other => old
    old => new
    new => other
  end do
  call old_style(30, 600, blocks(2)%t(5, 11), moved)
  print *, 'pointers', sum(old), sum(new)

  allocate (swarm(500))
  do i = 1, 500
    swarm(i) = particle([1.0_dp*i, 2.0_dp, -0.5_dp*i], 1 + mod(i, 3))
  end do
  swarm(9)%mass = 10
  do concurrent(i=1:500)  ! kernel
    swarm(i)%position = swarm(i)%position/swarm(i)%mass
  end do
  swarm(1) = swarm(9)
  print *, 'records', sum(swarm%position(1)), swarm(1)%position
end program data_structures
