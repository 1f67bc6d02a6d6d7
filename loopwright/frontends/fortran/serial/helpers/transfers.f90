! Gets and puts. Those of numbers and strings are made for each type by support.py.

  ! The corners are the addresses of a section's first element, and of the next in each dimension. They are this
  ! image's, unless the image is negated: then they are the other image's own, and were read from a descriptor there.
  ! Image 0 stands for an element that a mask leaves out.
  subroutine caf_move_impurely(is_put, image, corners, extents, rank, bytes, buffer) bind(c, name='caf_support_move')
    integer(c_int), value :: is_put, image, rank
    integer(c_intptr_t), intent(in) :: corners(0:rank), extents(rank)
    integer(c_intptr_t), value :: bytes, buffer
    type(caf_coarray), pointer :: coarray
    integer(c_ptrdiff_t) :: strides(15), packed(15)
    integer(c_size_t) :: counts(15), offset, element, total
    integer(c_int8_t), allocatable, target :: copy(:)
    type(c_ptr) :: own
    integer :: k, used
    used = 0
    element = bytes
    total = bytes
    do k = 1, rank
      if (used == 0 .and. corners(k) - corners(0) == element) then
        element = element*extents(k)
      else if (extents(k) > 1) then
        used = used + 1
        strides(used) = corners(k) - corners(0)
        packed(used) = total
        counts(used) = extents(k)
      end if
      total = total*extents(k)
    end do
    if (total == 0 .or. image == 0) return
    own = caf_pointer(buffer)
    if (is_put /= 0 .and. (rank > 0 .or. bytes > 8)) then
      if (abs(image) == caf_own_image()) then  ! The two sides may overlap.
        allocate (copy(total))
        own = c_loc(copy)
        call caf_copy(transfer(own, buffer), buffer, int(total, caf_word))
      end if
    end if
    if (image > 0) then
      coarray => caf_holder(corners(0), bytes)
      offset = corners(0) - coarray%first
      if (used == 0 .and. is_put == 0) then
        call prif_get(image, coarray%handle, offset, own, total)
      else if (used == 0) then
        call prif_put(image, coarray%handle, offset, own, total)
      else if (is_put == 0) then
        call prif_get_strided(image, coarray%handle, offset, strides(:used), own, packed(:used), element, counts(:used))
      else
        call prif_put_strided(image, coarray%handle, offset, strides(:used), own, packed(:used), element, counts(:used))
      end if
    else if (used == 0 .and. is_put == 0) then
      call prif_get_indirect(-image, corners(0), own, total)
    else if (used == 0) then
      call prif_put_indirect(-image, corners(0), own, total)
    else if (is_put == 0) then
      call prif_get_strided_indirect(-image, corners(0), strides(:used), own, packed(:used), element, counts(:used))
    else
      call prif_put_strided_indirect(-image, corners(0), strides(:used), own, packed(:used), element, counts(:used))
    end if
  end subroutine

  ! Where plain loads and stores reach another image's place, or zero. The image is given as to caf_move.
  pure integer(caf_word) function caf_nearby(place, image)
    integer(caf_word), value :: place
    integer, value :: image
    caf_nearby = 0
    if (image > 0) then
      if (caf_coarrays(1) <= place .and. place < caf_coarrays(2)) caf_nearby = place + (image - caf_me)*caf_stride
    else if (image < 0) then
      if (caf_memory(1) <= place .and. place < caf_memory(2)) caf_nearby = place
    end if
  end function

  pure subroutine caf_move_one(is_put, image, place, bits, buffer)
    integer, value :: is_put, image
    integer(c_intptr_t), value :: place, bits, buffer
    integer(caf_word) :: none(0)
    call caf_move(is_put, image, [place], none, 0, bits/8, buffer)
  end subroutine

  elemental subroutine caf_get_structure(value, place, image)
    class(*), intent(inout), target :: value
    class(*), intent(in), target :: place
    integer, intent(in) :: image
    call caf_move_one(0, image, caf_location(place), storage_size(value, caf_word), caf_location(value))
  end subroutine

  elemental subroutine caf_put_structure(place, image, value)
    class(*), intent(in), target :: place, value
    integer, intent(in) :: image
    call caf_move_one(1, image, caf_location(place), storage_size(place, caf_word), caf_location(value))
  end subroutine

  pure function caf_bits(place, image) result(bits)
    class(*), intent(in), target :: place
    integer, intent(in) :: image
    integer(c_int64_t), allocatable, target :: bits(:)
    allocate (bits(storage_size(place, caf_word)/64 + 1))
    call caf_move_one(0, image, caf_location(place), storage_size(place, caf_word), caf_location(bits))
  end function

  ! Gives an address at which another image's structure can be read: its own, or that of a copy.
  pure subroutine caf_mirror(place, image, bits, address)
    class(*), intent(in), target :: place
    integer, value :: image
    integer(c_int64_t), allocatable, intent(inout), target :: bits(:)
    integer(caf_word), intent(out) :: address
    address = caf_nearby(caf_location(place), image)
    if (address /= 0) return
    bits = caf_bits(place, (image))
    address = caf_location(bits)
  end subroutine

  pure function caf_redirected(pointer, address) result(words)
    integer(caf_word), intent(in) :: pointer(:), address
    integer(caf_word) :: words(size(pointer))
    words = pointer
    words(1) = address
  end function

  subroutine caf_check_atom(bits, line)
    integer, intent(in) :: bits, line
    if (bits /= storage_size(0_prif_atomic_int_kind)) call caf_fail(line, 'an atom must be of kind atomic_int_kind')
  end subroutine
