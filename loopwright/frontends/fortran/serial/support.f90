! What translated code needs beside PRIF. Each file gets its own copy of the declarations, and of the procedures that
! it uses. A coarray's handle is found from the address of any part of it, so no procedure gains arguments.
module caf_support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use prif
  implicit none
  character(len=*), parameter :: caf_file = ''
  integer, parameter :: caf_word = c_intptr_t, caf_bool = c_bool, caf_ended = -1
  enum, bind(c)
    enumerator :: caf_ask_image = 1, caf_ask_images, caf_ask_team_number, caf_ask_initial, caf_ask_cobound, caf_ask_live
  end enum
  type :: caf_coarray
    integer(caf_word) :: first, bytes, cobounds(29)
    type(prif_coarray_handle) :: handle
    type(c_ptr) :: home  ! The ordinary memory that it came from.
    integer :: depth     ! Of the team that allocated it, or caf_ended.
  end type
  type :: caf_registry
    type(caf_coarray), allocatable :: coarrays(:)  ! By address.
    type(prif_coarray_handle) :: anchor            ! For image indices, and for critical constructs.
    integer :: image, images, depth = 0
    integer :: latest = 1                          ! Where the last search ended.
    integer(c_int64_t) :: seed
  end type
  ! Shared by all files: the registry, the position of the current statement, and this image's index in the initial
  ! team. The count of that team's images is zero while another team is current.
  integer(caf_word) :: caf_registry_address, caf_position(2), caf_me, caf_initial_count
  ! Loopwright's runtime fills these in if the images share memory. With any other they stay zero.
  integer(caf_word) :: caf_coarrays(2), caf_memory(2), caf_stride
  common /caf_common/ caf_registry_address, caf_position, caf_me, caf_initial_count, caf_coarrays, caf_memory, caf_stride
  ! The cobounds that all coarrays have had alike, which spares the search for one.
  integer(caf_word), parameter :: caf_unset = -huge(0_caf_word), caf_varied = huge(0_caf_word)
  integer(caf_word) :: caf_usual(29)
  common /caf_common/ caf_usual
  bind(c, name='loopwright_coarrays') :: /caf_common/
  ! Fortran lets pure procedures read from other images, but no procedure of PRIF is pure.
  interface
    pure subroutine caf_ask(question, subject, sibling, number, line, answer) bind(c, name='caf_support_ask')
      import
      integer(c_int), value :: question, number, line
      integer(c_intptr_t), value :: subject, sibling
      integer(c_intptr_t), intent(out) :: answer
    end subroutine
    pure subroutine caf_move(is_put, image, corners, extents, rank, bytes, buffer) bind(c, name='caf_support_move')
      import
      integer(c_int), value :: is_put, image, rank
      integer(c_intptr_t), intent(in) :: corners(0:rank), extents(rank)
      integer(c_intptr_t), value :: bytes, buffer
    end subroutine
  end interface
contains
  subroutine caf_start()
    type(caf_registry), pointer :: registry
    procedure(prif_coarray_cleanup_interface), pointer :: no_cleanup
    type(prif_critical_type), pointer :: critical
    type(prif_critical_type) :: unlocked
    type(c_ptr) :: memory
    integer(c_int) :: stat
    integer(c_int64_t) :: none(0)
    call prif_init(stat)
    if (stat /= 0 .and. stat /= prif_stat_already_init) error stop 'cannot start the images'
    allocate (registry)
    allocate (registry%coarrays(0))
    caf_registry_address = transfer(c_loc(registry), caf_registry_address)
    call prif_this_image_no_coarray(this_image=registry%image)
    call prif_num_images(registry%images)
    caf_usual = caf_unset
    caf_me = registry%image
    caf_initial_count = registry%images
    nullify (no_cleanup)
    call prif_allocate_coarray([1_c_int64_t], none, storage_size(unlocked, c_size_t)/8, no_cleanup, registry%anchor, memory)
    call c_f_pointer(memory, critical)
    critical = unlocked
    call system_clock(registry%seed)
    call prif_co_broadcast(registry%seed, 1)
    call prif_sync_all()
  end subroutine

  function caf_known() result(registry)
    type(caf_registry), pointer :: registry
    if (caf_registry_address == 0) &
      error stop 'the main program starts no images: translate or compile it with -fcoarray=lib'
    call c_f_pointer(caf_pointer(caf_registry_address), registry)
  end function

  ! Notes the position that errors name. It must be a literal.
  subroutine caf_at(position)
    character(len=*), intent(in), target :: position
    caf_position = [transfer(c_loc(position), caf_position(1)), len(position, caf_word)]
  end subroutine

  subroutine caf_fail(line, problem, stat, errmsg)
    integer, intent(in) :: line
    character(len=*), intent(in) :: problem
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    if (present(stat)) then
      stat = 1
      if (present(errmsg)) errmsg = problem
      return
    end if
    registry => caf_known()
    write (error_unit, '(a)') caf_file//repeat(':'//caf_digits(line), min(line, 1))//': error: on image '// &
      caf_digits(registry%image)//': '//problem
    call prif_error_stop(.true._c_bool, 2)
  end subroutine

  ! Without an internal file, since another input or output statement may be under way.
  pure recursive function caf_digits(number) result(digits)
    integer, intent(in) :: number
    character(len=:), allocatable :: digits
    digits = achar(iachar('0') + abs(mod(number, 10)))
    if (number/10 /= 0) digits = caf_digits(abs(number/10))//digits
    if (number < 0) digits = '-'//digits
  end function

  pure type(c_ptr) function caf_pointer(address)
    integer(caf_word), intent(in) :: address
    caf_pointer = transfer(address, c_null_ptr)
  end function

  pure integer(caf_word) function caf_location(data)
    type(*), intent(in), target :: data(..)
    caf_location = transfer(c_loc(data), caf_location)
  end function

  ! Zero for a null pointer.
  pure integer(caf_word) function caf_address(data)
    class(*), intent(in), optional, target :: data(..)
    caf_address = 0
    if (present(data)) caf_address = caf_location(data)
  end function

  subroutine caf_copy(into, out_of, bytes)
    integer(caf_word), intent(in) :: into, out_of, bytes
    integer(c_int8_t), pointer, contiguous :: goal(:), origin(:)
    call c_f_pointer(caf_pointer(into), goal, [bytes])
    call c_f_pointer(caf_pointer(out_of), origin, [bytes])
    call copy(goal, origin)
  contains
    subroutine copy(goal, origin)
      integer(c_int8_t) :: goal(bytes), origin(bytes)
      goal = origin
    end subroutine
  end subroutine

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

  type(prif_coarray_handle) function caf_critical()
    type(caf_registry), pointer :: registry
    registry => caf_known()
    caf_critical = registry%anchor
  end function

  ! Questions about images. The subject is the address of a team or a coarray, or zero.
  subroutine caf_ask_impurely(question, subject, sibling, number, line, answer) bind(c, name='caf_support_ask')
    integer(c_int), value :: question, number, line
    integer(c_intptr_t), value :: subject, sibling
    integer(c_intptr_t), intent(out) :: answer
    type(caf_registry), pointer :: registry
    type(caf_coarray), pointer :: coarray
    type(prif_team_type), pointer :: team
    integer(c_int) :: image, images
    integer(c_int64_t) :: wide
    registry => caf_known()
    nullify (team)
    if (subject /= 0 .and. question <= caf_ask_initial) call c_f_pointer(caf_pointer(subject), team)
    select case (question)
    case (caf_ask_image)
      call prif_this_image_no_coarray(team, image)
      answer = image
    case (caf_ask_team_number)
      call prif_team_number(team, wide)
      answer = wide
    case (caf_ask_cobound)
      coarray => caf_holder(subject, 0_caf_word)
      answer = coarray%cobounds(number)
    case (caf_ask_live)
      answer = count(registry%coarrays%first == subject .and. registry%coarrays%depth /= caf_ended)
    case default
      images = registry%images
      if (associated(team)) then
        call prif_num_images_with_team(team, images)
      else if (sibling /= 0) then
        call prif_num_images_with_team_number(int(sibling, c_int64_t), images)
      else if (registry%depth > 0) then
        call prif_num_images(images)
      end if
      answer = images
      if (question == caf_ask_images) return
      if (number < 1 .or. number > images) &
        call caf_fail(line, 'image '//caf_digits(number)//' is not among the '//caf_digits(images)//' images of the team')
      image = number
      wide = number
      if (associated(team)) then
        call prif_initial_team_index_with_team(registry%anchor, [wide], team, image)
      else if (sibling /= 0) then
        call prif_initial_team_index_with_team_number(registry%anchor, [wide], int(sibling, c_int64_t), image)
      else if (registry%depth > 0) then
        call prif_initial_team_index(registry%anchor, [wide], image)
      end if
      answer = image
    end select
  end subroutine

  pure integer function caf_about_team(question, team, team_number, number, line)
    integer, intent(in) :: question, number, line
    type(prif_team_type), intent(in), optional, target :: team
    integer, intent(in), optional :: team_number
    integer(caf_word) :: subject, sibling, answer
    subject = 0
    sibling = 0
    if (present(team)) subject = transfer(c_loc(team), subject)
    if (present(team_number)) sibling = team_number
    call caf_ask(question, subject, sibling, number, line, answer)
    caf_about_team = int(answer)
  end function

  pure integer function caf_this_image(team)
    type(prif_team_type), intent(in), optional :: team
    caf_this_image = int(caf_me)
    if (present(team) .or. caf_initial_count == 0) caf_this_image = caf_about_team(caf_ask_image, team, number=0, line=0)
  end function

  pure integer function caf_num_images(team, team_number)
    type(prif_team_type), intent(in), optional :: team
    integer, intent(in), optional :: team_number
    caf_num_images = int(caf_initial_count)
    if (present(team) .or. present(team_number) .or. caf_initial_count == 0) &
      caf_num_images = caf_about_team(caf_ask_images, team, team_number, 0, 0)
  end function

  pure integer function caf_team_number(team)
    type(prif_team_type), intent(in), optional :: team
    caf_team_number = caf_about_team(caf_ask_team_number, team, number=0, line=0)
  end function

  ! An image's index in the initial team, by which PRIF knows it.
  pure integer function caf_image(index, line, team, team_number)
    integer, intent(in) :: index, line
    type(prif_team_type), intent(in), optional :: team
    integer, intent(in), optional :: team_number
    caf_image = index
    if (present(team) .or. present(team_number) .or. index < 1 .or. index > caf_initial_count) &
      caf_image = caf_about_team(caf_ask_initial, team, team_number, (index), line)
  end function

  integer function caf_own_image()
    caf_own_image = int(caf_me)
  end function

  type(prif_team_type) function caf_get_team(level)
    integer, intent(in), optional :: level
    call prif_get_team(level, caf_get_team)
  end function

  impure elemental integer function caf_image_status(image, team)
    integer, intent(in) :: image
    type(prif_team_type), intent(in), optional :: team
    call prif_image_status(image, team, caf_image_status)
  end function

  ! For stat= among cosubscripts.
  integer function caf_failure(image)
    integer, intent(in) :: image
    caf_failure = caf_image_status(image, caf_get_team(prif_initial_team))
    if (caf_failure /= prif_stat_failed_image) caf_failure = 0
  end function

  function caf_failed_images(team) result(images)
    type(prif_team_type), intent(in), optional :: team
    integer, allocatable :: images(:)
    call prif_failed_images(team, images)
  end function

  function caf_stopped_images(team) result(images)
    type(prif_team_type), intent(in), optional :: team
    integer, allocatable :: images(:)
    call prif_stopped_images(team, images)
  end function

  subroutine caf_change_team(team, stat, errmsg)
    type(prif_team_type), intent(in) :: team
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    call prif_change_team(team, stat, errmsg)
    registry => caf_known()
    registry%depth = registry%depth + 1
    caf_initial_count = 0
  end subroutine

  ! The pointers to the coarrays that end with the team are out of reach, so their addresses are remembered as ended.
  subroutine caf_end_team(stat, errmsg)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    call prif_end_team(stat, errmsg)
    registry => caf_known()
    where (registry%coarrays%depth == registry%depth) registry%coarrays%depth = caf_ended
    registry%depth = registry%depth - 1
    if (registry%depth == 0) caf_initial_count = registry%images
  end subroutine

  ! Cobounds are listed lower and upper in turn, without the last upper.
  pure integer(caf_word) function caf_cobound(address, position)
    integer(caf_word), value :: address
    integer, intent(in) :: position
    caf_cobound = caf_usual(position)
    if (caf_cobound == caf_varied) call caf_ask(caf_ask_cobound, address, 0_caf_word, position, 0, caf_cobound)
  end function

  pure function caf_lcobound(cobounds) result(lower)
    integer(caf_word), intent(in) :: cobounds(:)
    integer(caf_word) :: lower(size(cobounds)/2 + 1)
    lower = cobounds(1::2)
  end function

  pure function caf_coshape(cobounds) result(extents)
    integer(caf_word), intent(in) :: cobounds(:)
    integer(caf_word) :: extents(size(cobounds)/2 + 1)
    integer :: last
    last = size(extents)
    extents(:last - 1) = cobounds(2::2) - cobounds(1:2*last - 2:2) + 1
    extents(last) = (caf_num_images() - 1)/product(extents(:last - 1)) + 1
  end function

  pure function caf_ucobound(cobounds) result(upper)
    integer(caf_word), intent(in) :: cobounds(:)
    integer(caf_word) :: upper(size(cobounds)/2 + 1)
    upper = cobounds(1::2) + caf_coshape(cobounds) - 1
  end function

  pure function caf_cosubscripts(cobounds, team) result(cosubscripts)
    integer(caf_word), intent(in) :: cobounds(:)
    type(prif_team_type), intent(in), optional :: team
    integer(caf_word) :: cosubscripts(size(cobounds)/2 + 1), steps, extent
    integer :: k
    steps = caf_this_image(team) - 1
    do k = 1, size(cosubscripts) - 1
      extent = cobounds(2*k) - cobounds(2*k - 1) + 1
      cosubscripts(k) = cobounds(2*k - 1) + mod(steps, extent)
      steps = steps/extent
    end do
    cosubscripts(size(cosubscripts)) = cobounds(size(cobounds)) + steps
  end function

  pure integer(caf_word) function caf_pick(answers, dim)
    integer(caf_word), intent(in) :: answers(:)
    integer, intent(in) :: dim
    caf_pick = answers(dim)
  end function

  pure integer function caf_image_index(cobounds, sub, team, team_number)
    integer(caf_word), intent(in) :: cobounds(:), sub(:)
    type(prif_team_type), intent(in), optional :: team
    integer, intent(in), optional :: team_number
    integer(caf_word) :: steps
    integer :: k
    caf_image_index = 0
    if (any(sub < cobounds(1::2)) .or. any(sub(:size(sub) - 1) > cobounds(2::2))) return
    steps = sub(size(sub)) - cobounds(size(cobounds))
    do k = size(sub) - 1, 1, -1
      steps = steps*(cobounds(2*k) - cobounds(2*k - 1) + 1) + sub(k) - cobounds(2*k - 1)
    end do
    if (steps < caf_num_images(team, team_number)) caf_image_index = int(steps + 1)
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
    made%home = caf_pointer(home)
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

  ! If it is asked for the ordinary allocation, that gets the content back, to be finalised.
  subroutine caf_release(address, line, home, stat, errmsg)
    integer(caf_word), intent(in) :: address
    integer, intent(in) :: line
    type(c_ptr), intent(out), optional :: home
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    type(caf_coarray) :: coarray
    registry => caf_known()
    if (present(home)) home = c_null_ptr
    if (.not. any(registry%coarrays%first == address .and. registry%coarrays%depth /= caf_ended)) then
      call caf_fail(line, 'this coarray is not allocated', stat, errmsg)
      return
    end if
    coarray = registry%coarrays(caf_before(registry%coarrays, address))
    registry%coarrays = pack(registry%coarrays, registry%coarrays%first /= address)
    if (present(home)) then
      call prif_sync_all(stat, errmsg)
      home = coarray%home
      call caf_copy(transfer(home, address), address, coarray%bytes)
    end if
    call prif_deallocate_coarray(coarray%handle, stat, errmsg)
  end subroutine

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

  impure elemental subroutine caf_broadcast_structure(value, source_image)
    class(*), intent(inout), target :: value
    integer, intent(in) :: source_image
    call prif_co_broadcast_cptr(caf_pointer(caf_location(value)), storage_size(value, c_size_t)/8, source_image)
  end subroutine

  ! gfortran loses a length that is not constant on the way to a type(*).
  subroutine caf_broadcast_text(a, source_image, stat, errmsg)
    character(len=*), intent(inout), target :: a(..)
    integer, intent(in) :: source_image
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    if (is_contiguous(a)) then
      call prif_co_broadcast_cptr(c_loc(a), len(a, c_size_t)*size(a, kind=c_size_t), source_image, stat, errmsg)
    else
      call prif_co_broadcast(a, source_image, stat, errmsg)
    end if
  end subroutine

  ! No type(*) may be given a type with bound procedures. For that, a holds the bits of so many elements.
  subroutine caf_co_reduce(a, wrapper, operation, result_image, stat, errmsg, bits, count)
    type(*), intent(inout), target :: a(..)
    procedure(prif_operation_wrapper_interface) :: wrapper
    type(c_funptr), value :: operation
    integer, intent(in), optional :: result_image, bits, count
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    procedure(prif_operation_wrapper_interface), pointer :: pointed
    pointed => wrapper
    if (present(count)) then
      call prif_co_reduce_cptr(caf_pointer(caf_location(a)), int(bits/8, c_size_t), int(count, c_size_t), pointed, &
                               transfer(operation, c_null_ptr), result_image, stat, errmsg)
    else
      call prif_co_reduce(a, pointed, transfer(operation, c_null_ptr), result_image, stat, errmsg)
    end if
  end subroutine

  subroutine caf_check_atom(bits, line)
    integer, intent(in) :: bits, line
    if (bits /= storage_size(0_prif_atomic_int_kind)) call caf_fail(line, 'an atom must be of kind atomic_int_kind')
  end subroutine

  subroutine caf_random_init(repeatable, image_distinct)
    logical, intent(in) :: repeatable, image_distinct
    integer(c_int64_t), parameter :: modulus = 2147483647, multiplier = 48271
    type(caf_registry), pointer :: registry
    integer, allocatable :: seed(:)
    integer(c_int64_t) :: state
    integer :: k
    registry => caf_known()
    if (repeatable .and. (registry%image == 1 .or. .not. image_distinct)) then
      call random_init(.true., .false.)
      return
    end if
    if (.not. repeatable) registry%seed = registry%seed + 1
    call random_seed(size=k)
    allocate (seed(k))
    state = 0
    do k = 1, size(seed)
      state = mod(multiplier*state + merge(0_c_int64_t, modulo(registry%seed, modulus - k), repeatable) + k, modulus)
      state = mod(state*state + merge(registry%image, 0, image_distinct), modulus)
      seed(k) = int(state)
    end do
    call random_seed(put=seed)
  end subroutine
end module
