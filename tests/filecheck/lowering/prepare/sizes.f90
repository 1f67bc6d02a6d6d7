! RUN: xopt %s -p to-core,forward-sizes,infer-density -s whole-program | filecheck %s

module m
contains
  ! CHECK-LABEL: "__m_MOD_set_once"
  ! CHECK:       %a = prog.variable {{.*}}dense
  ! CHECK:       prog.loop
  ! CHECK-NOT:   prog.load(%n)
  ! CHECK:       prog.inquire "extent"(%a)
  subroutine set_once(a)
    real :: a(:, :)
    n = size(a, 1)
    do i = 2, n
      a(i, 1) = 0
    end do
  end

  ! CHECK-LABEL: "__m_MOD_its_source_changes"
  ! CHECK-NOT:   dense
  ! CHECK:       prog.loop
  ! CHECK:       prog.load(%n{{.*}})
  subroutine its_source_changes(a, m)
    real :: a(:)
    n = m
    m = 0
    do i = 2, n
      a(i) = 0
    end do
  end

  ! CHECK-LABEL: "__m_MOD_a_length_is_no_upper_bound"
  ! CHECK:       prog.inquire "extent"
  subroutine a_length_is_no_upper_bound(names, n, count)
    integer, intent(in) :: n
    character(n) :: names(2:)
    count = size(names)
  end
end

use m
real :: a(99, 9)
call set_once(a(2:, :))
call its_source_changes(a(:, 2), k)
call its_source_changes(a(2, :), k)
end

! CHECK-LABEL: "same_shapes_"
! CHECK-COUNT-2: prog.allocate
! CHECK-NOT:   prog.allocate
subroutine same_shapes(total)
  real, allocatable :: old(:), new(:)
  read *, n
  allocate (old(0:n), new(n + 1))
  new = 1
  old = new
  new = old
  total = sum(new)
end

! CHECK-LABEL: "size_read_again_"
! CHECK-COUNT-3: prog.allocate
subroutine size_read_again(total)
  real, allocatable :: old(:), new(:)
  read *, n
  allocate (old(n))
  read *, n
  allocate (new(n))
  new = 1
  old = new
  total = sum(old)
end

! CHECK-LABEL: "freed_in_between_"
! CHECK-COUNT-3: prog.allocate
subroutine freed_in_between(total)
  real, allocatable :: old(:), new(:)
  read *, n
  allocate (old(n), new(n))
  new = 1
  deallocate (old)
  old = new
  total = sum(old)
end
