! RUN: xopt %s -s target=gpu -p to-scheduled,gpu | filecheck %s --check-prefix=IR
! RUN: xopt %s -s target=gpu -p to-native -t ptx | filecheck %s

! IR-NOT: {{offload[.]}}
! IR:     prog.call "lw_gpu_launch_run"
! IR:     prog.procedure "triad_line_{{[0-9]+}}.emulated"
! IR:     gpu.module
! IR:     llvm.nvvm.read.ptx.sreg.ctaid.x

! A thread's four elements are a warp apart, and what is only read takes the path for constants.
! CHECK-LABEL: .entry triad_line_
! CHECK:       .maxntid 256
! CHECK:       ld.global.nc.b64 {{.*}}+768]
! CHECK:       fma.rn.f64
subroutine triad(n, a, b, c)
  real(8) :: a(n), b(n), c(n)
  a = b + 3*c
end

! CHECK-LABEL: .entry growth_line_
! CHECK-NOT:   call
! CHECK:       ex2.approx
subroutine growth(n, a)
  real :: a(n)
  a = exp(a)
end
