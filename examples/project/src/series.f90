module series
  implicit none
contains
  real(8) function basel(terms)
    integer, intent(in) :: terms
    integer :: k
    basel = sum([(1/real(k, 8)**2, k=1, terms)])
  end function
end module
