! Conduction on an array of patches, with a deferred binding for the material.
module amr
  implicit none
  type patch
    integer :: lo(2), hi(2)
    real(8), allocatable :: u(:, :), r(:, :)
  end type
  type, abstract :: eos
  contains
    procedure(cond), deferred :: kappa
  end type
  abstract interface
    elemental real(8) function cond(self, t)
      import
      class(eos), intent(in) :: self
      real(8), intent(in) :: t
    end function
  end interface
  type, extends(eos) :: spitzer
    real(8) :: k0 = 0.05d0
  contains
    procedure :: kappa
  end type
contains
  elemental real(8) function kappa(self, t)
    class(spitzer), intent(in) :: self
    real(8), intent(in) :: t
    kappa = self%k0*t*t*sqrt(t)
  end function
  subroutine sweep(ps, e)
    type(patch), intent(inout) :: ps(:)
    class(eos), intent(in) :: e
    integer :: b, i, j
    do b = 1, size(ps)
      do j = ps(b)%lo(2), ps(b)%hi(2)
        do i = ps(b)%lo(1), ps(b)%hi(1)
          ps(b)%r(i, j) = e%kappa(ps(b)%u(i, j))*(ps(b)%u(i - 1, j) + ps(b)%u(i + 1, j) &
                                                  + ps(b)%u(i, j - 1) + ps(b)%u(i, j + 1) - 4*ps(b)%u(i, j))
        end do
      end do
      ps(b)%u = ps(b)%u + ps(b)%r
    end do
  end subroutine
end module
program patches
  use amr
  type(patch), allocatable :: ps(:)
  class(eos), allocatable :: e
  allocate (spitzer :: e)
  allocate (ps(40 + command_argument_count()))
  do k = 1, size(ps)
    ps(k)%lo = [k, 1]
    ps(k)%hi = [k + 31, 32]
    allocate (ps(k)%u(k - 1:k + 32, 0:33), ps(k)%r(k - 1:k + 32, 0:33), source=0d0)
    do j = 1, 32
      ps(k)%u(k:k + 31, j) = 1 + 0.1d0*mod(j + k, 3)
    end do
  end do
  do it = 1, 1500
    call sweep(ps, e)
  end do
  print '(es16.8)', sum([(sum(ps(k)%u), k=1, size(ps))])
end program
