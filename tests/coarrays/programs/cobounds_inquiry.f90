! THIS_IMAGE, IMAGE_INDEX, LCOBOUND and UCOBOUND on a corank-3 coarray whose last plane is incomplete.
program cobounds_inquiry
  implicit none
  integer :: cell(2)[-1:0, 3:5, -4:*]
  integer :: place(4)[*]
  integer :: i

  cell = [this_image(), -this_image()]
  place(1:3) = this_image(cell)
  place(4) = this_image(cell, dim=2)
  sync all
  if (this_image() == 1) then
    print '(a,3(1x,i0))', 'lcobound', lcobound(cell)
    print '(a,3(1x,i0))', 'ucobound', ucobound(cell)
    print '(a,2(1x,i0))', 'by dim', lcobound(cell, 2), ucobound(cell, dim=3)
    do i = 1, num_images()
      print '(i0,a,4(1x,i0))', i, ' at', place(:)[i]
    end do
    print '(a,1x,i0)', 'index', image_index(cell, [0, 4, -4])
    print '(a,1x,i0)', 'last', image_index(cell, [-1, 3, -3])
    print '(a,1x,i0)', 'past the end', image_index(cell, [0, 3, -3])
    print '(a,3(1x,i0))', 'values', cell(1)[0, 5, -4], cell(2)[-1, 3, -3], cell(2)[-1, 4, -4]
  end if
end program cobounds_inquiry
