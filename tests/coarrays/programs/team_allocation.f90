! One team allocates a coarray that END TEAM releases, while the other reads its parent team through TEAM=.
program team_allocation
  use, intrinsic :: iso_fortran_env, only: team_type
  implicit none
  type(team_type) :: everyone, role
  real(8), allocatable :: ocean(:, :)[:]
  integer, allocatable :: after[:]
  integer :: forcing[*], outcome[*], me, k

  me = this_image()
  forcing = 7*me
  everyone = get_team()
  form team (merge(1, 2, me == 1), role, new_index=max(1, me - 1))
  change team (role)
    if (team_number() == 2) then
      allocate (ocean(3, 0:4)[*])
      ocean = me
      sync all
      outcome = nint(sum(ocean(:, 4)[modulo(this_image(), num_images()) + 1]))
    else
      outcome = forcing[4, team=everyone] + forcing[1]
    end if
  end team
  k = merge(1, 0, allocated(ocean))
  call co_sum(k)
  allocate (after[*])
  after = 100*me
  sync all
  if (me == 1) then
    print '(a,1x,i0)', 'still allocated', k
    do k = 1, num_images()
      print '(3(i0,:,1x))', k, outcome[k], after[k]
    end do
  end if
  sync all
end program team_allocation
