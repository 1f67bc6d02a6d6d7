! RUN: xopt %s -s whole-program=true -p lower-arrays | filecheck %s

module m
contains
  ! CHECK-LABEL: "__m_MOD_always_three"
  ! CHECK:       prog.variable "x" {{.*}}contiguous{{.*}}!prog.array<[3, ?], f32>
  ! CHECK:       prog.variable "work" {{.*}}!prog.array<[3], f32>
  subroutine always_three(x)
    real :: x(:, :), work(size(x, 1))
    work = x(:, 1)
    call two_or_three(x)
  end

  ! CHECK-LABEL: "__m_MOD_two_or_three"
  ! CHECK:       prog.variable "x" <storage = "argument", position = 0, passing = "descriptor"> : {{.*}}[?, ?]
  subroutine two_or_three(x)
    real :: x(:, :)
  end
end

! CHECK-LABEL: "MAIN__"
! CHECK-DAG:   prog.variable "fixed" {{.*}}!prog.array<[3, ?], f32>
! CHECK-DAG:   prog.variable "reshaped" {{.*}}!prog.array<[?, ?], f32>
use m
real, allocatable :: fixed(:, :), reshaped(:, :)
n = command_argument_count()
allocate (fixed(3, n), reshaped(3, n))
call always_three(fixed)
call two_or_three(fixed(:2, :))
reshaped = fixed(:2, :)
end
