! Strided puts before a synchronisation, whether the receiver is there to take them, late, or not sending at all.
program halos
  implicit none
  integer, parameter :: n = 100
  integer :: fixed(0:21, n)[*], me, np, left, right, step, j
  real(8), allocatable :: moving(:, :)[:]
  real(8), volatile :: busy
  me = this_image()
  np = num_images()
  right = modulo(me, np) + 1
  left = modulo(me - 2, np) + 1
  allocate (moving(0:21, n)[*])
  do step = 1, 300
    fixed(1, :) = [(mark(me, j), j=1, n)]
    fixed(20, :) = -fixed(1, :)
    moving(1, :) = fixed(1, :)
    moving(0, :) = 0
    sync all
    do j = 1, merge(20000, 0, mod(step, 50) > 40 .and. me == 1)
      busy = j
    end do
    fixed(0, :)[right] = fixed(1, :)
    fixed(0, :)[right] = fixed(20, :)
    fixed(21, n:1:-1)[left] = fixed(1, :)
    if (me == 1 .or. step < 200) moving(0, :)[right] = moving(1, :)
    sync all
    if (any(fixed(0, :) /= [(-mark(left, j), j=1, n)])) error stop 1
    if (any(fixed(21, :) /= [(mark(right, j), j=n, 1, -1)])) error stop 2
    if (any(moving(0, :) /= [(merge(mark(left, j), 0, left == 1 .or. step < 200), j=1, n)])) error stop 3
    ! A third image may read the halo as soon as the images have met.
    if (fixed(0, n)[left] /= -mark(modulo(left - 2, np) + 1, n)) error stop 4
  end do
  sync all
  if (me == 1) print *, 'checked', np
contains
  pure integer function mark(image, j)
    integer, intent(in) :: image, j
    mark = 100000*image + 100*step + j
  end function
end program halos
