! RUN: xopt %s -p arrays,lower-objects | filecheck %s

module boxes
  type :: box
    real, allocatable :: content(:)
  end type
  type :: plain
    real :: x, y
  end type
contains
  ! CHECK-LABEL: <spelling = "copied">
  ! CHECK:         prog.call "lw.duplicate.{{.*}}box"(%new)
  ! CHECK:         prog.call "lw.destroy.{{.*}}box"(%a{{[_0-9]*}},
  subroutine copied(a, b)
    type(box) :: a, b
    a = b
  end subroutine

  ! CHECK-LABEL: <spelling = "moved">
  ! CHECK-NOT:     lw.duplicate
  ! CHECK:         prog.call "lw.destroy.{{.*}}box"(%a{{[_0-9]*}},
  subroutine moved(a, x)
    type(box) :: a
    real :: x(:)
    a = box(x)
  end subroutine

  ! CHECK-LABEL: <spelling = "only_bits">
  ! CHECK-NOT:     prog.call
  ! CHECK:         prog.store(%{{.*}}, %a{{[_0-9]*}})
  subroutine only_bits(a, b)
    type(plain) :: a, b
    a = b
  end subroutine

  ! CHECK-LABEL: <spelling = "scoped">
  ! CHECK:         %given = prog.variable
  ! CHECK-NEXT:    prog.statement
  ! CHECK-NEXT:      prog.deallocate(%given) <flags = [if_allocated, raw]>
  ! CHECK:         %own = prog.variable
  ! CHECK-NEXT:    prog.defer
  ! CHECK:           prog.deallocate(%own) <flags = [if_allocated, raw]>
  subroutine scoped(given)
    real, allocatable, intent(out) :: given(:)
    real, allocatable :: own(:)
    allocate (own(3), given(3))
  end subroutine
end module
