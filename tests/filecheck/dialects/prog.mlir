// RUN: xopt %s --locations | xopt --generic | xopt | filecheck %s
// RUN: xdsl-opt %s | filecheck %s

// CHECK:      prog.procedure "axpy_" <spelling = "axpy"> {
// CHECK-NEXT:   %n = prog.variable "n" <storage = "argument", position = 0, passing = "reference", flags = [intent_in]>
// CHECK:        prog.loop(%i) {
// CHECK:        } {
// CHECK-NEXT:     prog.if {
// CHECK:            prog.apply "gt"(%{{.*}}, %{{.*}}) : i1
// CHECK:      prog.source "fortran" <path = "\C3\A9.f90", content = "! caf\E9\0D\0A">
// CHECK-NEXT: prog.source "fortran" <path = "a.f90", content = "end\0A">
builtin.module {
  prog.procedure "axpy_" <spelling = "axpy"> {
    %n = prog.variable "n" <storage = "argument", position = 0, passing = "reference", flags = [intent_in]> : !prog.ref<i32>
    %x = prog.variable "x" <storage = "argument", position = 1, passing = "descriptor"> : !prog.ref<!prog.array<[?], f64>> {
      %0 = prog.constant 1 : i64
      prog.yield(%0)
    }
    %y = prog.variable "y" <storage = "argument", position = 2, passing = "reference"> : !prog.ref<!prog.array<[?], f64>> {
      %1 = prog.load(%n) : i32
      %2 = prog.constant 1 : i64
      prog.yield(%2, %1)
    }
    %i = prog.variable "i" <storage = "local"> : !prog.ref<i32>
    prog.loop(%i) {
      %3 = prog.load(%n) : i32
      %4 = prog.constant 1 : i32
      %5 = prog.constant 1 : i32
      prog.yield(%4, %3, %5)
    } {
      prog.if {
        %6 = prog.load(%i) : i32
        %7 = prog.element(%x, %6) : !prog.ref<f64>
        %8 = prog.load(%7) : f64
        %9 = prog.constant 0.000000e+00 : f64
        %10 = prog.apply "gt"(%8, %9) : i1
        prog.yield(%10)
      } {
        prog.statement {
          %11 = prog.load(%i) : i32
          %12 = prog.element(%x, %11) : !prog.ref<f64>
          %13 = prog.load(%12) : f64
          %14 = prog.constant 2.000000e+00 : f64
          %15 = prog.apply "mul"(%14, %13) : f64
          %16 = prog.load(%i) : i32
          %17 = prog.element(%y, %16) : !prog.ref<f64>
          prog.store(%15, %17)
        }
      }
    }
  }
  prog.source "fortran" <path = "\C3\A9.f90", content = "! caf\E9\0D\0A">
  prog.source "fortran" <path = "a.f90", content = "end\0A">
}
