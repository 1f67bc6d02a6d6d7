! Loops over the components of polymorphic objects, which the scheduler reorders like any others.
module fields
  implicit none
  type grid
    integer :: n
    real(8) :: total = 0, sums(300) = 0
    real(8), allocatable :: u(:, :), v(:, :)
  contains
    procedure :: step, gather, decayed, source
  end type
  type, extends(grid) :: heated
    real(8) :: extra(300) = 2
  contains
    procedure :: source => heating
  end type
  type, extends(grid) :: cooled
    integer :: unused(5) = 0
    real(8) :: extra(0:299) = -1
  end type
contains
  ! No type overrides this one, so a whole program calls it directly.
  pure real(8) function decayed(self, x)
    class(grid), intent(in) :: self
    real(8), intent(in) :: x
    decayed = exp(-x*300/self%n)
  end function

  pure real(8) function source(self)
    class(grid), intent(in) :: self
    source = self%total
  end function

  pure real(8) function heating(self)
    class(heated), intent(in) :: self
    heating = self%extra(1) + self%grid%decayed(1d0)
  end function

  subroutine step(self)
    class(grid), intent(inout) :: self
    integer :: i, j
    do j = 2, self%n - 1
      do i = 2, self%n - 1
        self%v(i, j) = 0.25d0*(self%u(i - 1, j) + self%u(i + 1, j) + self%u(i, j - 1)) &
          + self%decayed(self%u(i, j + 1))
      end do
    end do
    self%u = matmul(self%v, self%v)/self%n + self%source()
  end subroutine

  subroutine gather(self, other)
    class(grid), intent(inout) :: self
    class(grid), allocatable, intent(in) :: other
    integer :: i, j
    self%sums = sum(self%u, 2)
    do concurrent(j=1:self%n)
      self%sums(j) = self%sums(j) + sum(self%v(:, j))
    end do
    do j = 1, self%n
      do i = 2, self%n - 2
        select type (self)
        type is (heated)
          self%extra(i) = self%extra(i - 1)/2 + self%u(i, j)
        type is (cooled)
          self%extra(i) = self%extra(i + 1)/2 - self%u(i, j)
        end select
        if (allocated(other)) self%total = self%total + other%sums(other%n)
      end do
    end do
  end subroutine
end module

program bound_loops
  use fields
  implicit none
  class(grid), allocatable :: model, previous
  integer :: turn, i
  do turn = 1, 2
    if (turn == 1) allocate (heated :: model)
    if (turn == 2) allocate (cooled :: model)
    model%n = 300
    model%u = reshape([(mod(i, 11)/10d0, i = 1, 300**2)], [300, 300])
    model%v = model%u
    call model%step()
    call model%gather(previous)
    print *, sum(model%u), sum(model%sums), model%total
    select type (model)
    type is (heated)
      print *, sum(model%extra)
    type is (cooled)
      print *, sum(model%extra)
    end select
    call move_alloc(model, previous)
  end do
end program
