! The registry of coarrays, and their allocation.

  ! How many coarrays begin at or before an address.
  pure integer function caf_before(coarrays, address) result(low)
    type(caf_coarray), intent(in) :: coarrays(:)
    integer(caf_word), intent(in) :: address
    integer :: high, middle
    low = 0
    high = size(coarrays)
    do while (low < high)
      middle = (low + high + 1)/2
      if (coarrays(middle)%first <= address) then
        low = middle
      else
        high = middle - 1
      end if
    end do
  end function

  function caf_holder(address, bytes) result(coarray)
    integer(caf_word), intent(in) :: address, bytes
    type(caf_coarray), pointer :: coarray
    type(caf_registry), pointer :: registry
    integer :: k
    registry => caf_known()
    k = registry%latest
    if (k <= size(registry%coarrays)) then
      coarray => registry%coarrays(k)
      if (coarray%depth /= caf_ended .and. coarray%first <= address .and. address < coarray%first + coarray%bytes) return
    end if
    do k = caf_before(registry%coarrays, address), 1, -1
      coarray => registry%coarrays(k)
      registry%latest = k
      if (coarray%depth /= caf_ended .and. address + bytes <= coarray%first + coarray%bytes) return
    end do
    call caf_fail(0, 'a coindexed object lies outside every allocated coarray')
  end function

  type(prif_coarray_handle) function caf_handle(data)
    class(*), intent(in), target :: data
    type(caf_coarray), pointer :: coarray
    coarray => caf_holder(caf_location(data), 1_caf_word)
    caf_handle = coarray%handle
  end function

  integer(c_size_t) function caf_offset(data)
    class(*), intent(in), target :: data
    type(caf_coarray), pointer :: coarray
    coarray => caf_holder(caf_location(data), 1_caf_word)
    caf_offset = caf_location(data) - coarray%first
  end function

  pure logical function caf_allocated(coarray)
    class(*), intent(in), optional, target :: coarray(..)
    integer(caf_word) :: answer
    call caf_ask(caf_ask_live, caf_address(coarray), 0_caf_word, 0, 0, answer)
    caf_allocated = answer /= 0
  end function

  logical function caf_may_allocate(address, line, stat, errmsg)
    integer(caf_word), intent(in) :: address
    integer, intent(in) :: line
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    registry => caf_known()
    caf_may_allocate = .not. any(registry%coarrays%first == address .and. registry%coarrays%depth /= caf_ended)
    if (caf_may_allocate) registry%coarrays = pack(registry%coarrays, registry%coarrays%first /= address)
    if (.not. caf_may_allocate) call caf_fail(line, 'this coarray is already allocated', stat, errmsg)
  end function

  ! Makes a coarray to stand for an ordinary allocation. Its content is 'copied', 'zero' or 'undefined'.
  subroutine caf_share(home, bytes, content, cobounds, memory, stat, errmsg)
    integer(caf_word), intent(in) :: home, bytes, cobounds(:)
    character(len=*), intent(in) :: content
    type(c_ptr), intent(out) :: memory
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(prif_coarray_cleanup_interface), pointer :: no_cleanup
    type(caf_registry), pointer :: registry
    type(caf_coarray) :: made
    integer(c_int8_t), pointer, contiguous :: raw(:)
    integer :: clashes, k
    registry => caf_known()
    nullify (no_cleanup)
    ! A stale pointer must not come back to life, so memory at an address that has ended is left unused.
    do
      call prif_allocate_coarray(int(cobounds(1::2), c_int64_t), int(cobounds(2::2), c_int64_t), &
                                 int(max(bytes, 1_caf_word), c_size_t), no_cleanup, made%handle, memory, stat, errmsg)
      if (failed()) return
      made%first = transfer(memory, made%first)
      clashes = count(registry%coarrays%first == made%first)
      call prif_co_max(clashes, stat=stat, errmsg=errmsg)
      if (failed()) return
      if (clashes == 0) exit
    end do
    made%bytes = bytes
    made%cobounds(:size(cobounds)) = cobounds
    associate (usual => caf_usual(:size(cobounds)))
      usual = merge(cobounds, caf_varied, usual == cobounds .or. usual == caf_unset)
    end associate
    made%home = home
    made%depth = registry%depth
    k = caf_before(registry%coarrays, made%first)
    registry%coarrays = [registry%coarrays(:k), made, registry%coarrays(k + 1:)]
    if (content == 'undefined') return
    call c_f_pointer(memory, raw, [bytes])
    if (content == 'zero') raw = 0
    if (content == 'copied') call caf_copy(made%first, home, bytes)
    call prif_sync_all(stat, errmsg)
  contains
    logical function failed()
      failed = .false.
      if (present(stat)) failed = stat /= 0 .and. stat /= prif_stat_failed_image  ! The other images still allocate.
      if (failed) memory = c_null_ptr
    end function
  end subroutine

  recursive subroutine caf_release(address, line, stat, errmsg)
    integer(caf_word), intent(in) :: address
    integer, intent(in) :: line
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    type(caf_coarray) :: coarray
    registry => caf_known()
    if (.not. any(registry%coarrays%first == address .and. registry%coarrays%depth /= caf_ended)) then
      call caf_fail(line, 'this coarray is not allocated', stat, errmsg)
      return
    end if
    call caf_finalise(address, stat, errmsg)
    coarray = registry%coarrays(caf_before(registry%coarrays, address))
    registry%coarrays = pack(registry%coarrays, registry%coarrays%first /= address)
    call prif_deallocate_coarray(coarray%handle, stat, errmsg)
  end subroutine

  ! An ordinary allocation that was kept gets the content back, and is deallocated in the ordinary way.
  recursive subroutine caf_finalise(address, stat, errmsg)
    integer(caf_word), intent(in) :: address
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_coarray), pointer :: coarray
    class(*), pointer :: owner
    coarray => caf_holder(address, 0_caf_word)
    if (.not. associated(coarray%owner)) return
    call prif_sync_all(stat, errmsg)
    call caf_copy(coarray%home, address, coarray%bytes)
    owner => coarray%owner
    nullify (coarray%owner)
    deallocate (owner)
  end subroutine
