! Images and teams.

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
  recursive subroutine caf_end_team(stat, errmsg)
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(caf_registry), pointer :: registry
    integer :: k
    registry => caf_known()
    do
      do k = size(registry%coarrays), 1, -1
        if (registry%coarrays(k)%depth == registry%depth .and. associated(registry%coarrays(k)%owner)) exit
      end do
      if (k == 0) exit
      call caf_finalise((registry%coarrays(k)%first), stat, errmsg)
    end do
    call prif_end_team(stat, errmsg)
    where (registry%coarrays%depth == registry%depth) registry%coarrays%depth = caf_ended
    registry%depth = registry%depth - 1
    if (registry%depth == 0) caf_initial_count = registry%images
  end subroutine

  type(prif_coarray_handle) function caf_critical()
    type(caf_registry), pointer :: registry
    registry => caf_known()
    caf_critical = registry%anchor
  end function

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
