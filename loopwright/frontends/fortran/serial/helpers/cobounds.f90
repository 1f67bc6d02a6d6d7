! Inquiries about cobounds, which are listed lower and upper in turn, without the last upper.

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
