// RUN: xopt %s --split-input-file -p 'fuse-multiply-add' --time-passes --print-after-all 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REPORT < %t
// RUN: xopt %s --split-input-file -p prepare -s fp-model=strict | filecheck %s --check-prefix=STRICT
// RUN: xopt --list-passes | filecheck %s --check-prefix=LIST
// RUN: not xopt %s --split-input-file -p nonesuch 2>&1 | filecheck %s --check-prefix=UNKNOWN
// RUN: not xopt %s --split-input-file -p 'vectorize{speed=11}' 2>&1 | filecheck %s --check-prefix=OPTION
// RUN: not xopt %s --split-input-file -s level=high 2>&1 | filecheck %s --check-prefix=SETTING
// RUN: not xopt %s --split-input-file --verify-diagnostics 2>&1 | filecheck %s --check-prefix=ABSENT
// RUN: echo 'prog.nonsense' | not xopt 2>&1 | filecheck %s --check-prefix=SYNTAX
// RUN: xdsl-opt %s --split-input-file -p fuse-multiply-add | filecheck %s

// LIST:    vector:
// LIST:    vectorize {{ +}}Turns each loop with a width into explicit vectors
// LIST:    to-native = {{.*}}claw,
// UNKNOWN: error: no pass is called `nonesuch` [bad-option]
// OPTION:  error: bad pipeline: {{.*}}speed
// SETTING: error: cannot set `level=high`
// SYNTAX:  <stdin>:{{.*}}: error: Operation prog.nonsense is not registered [bad-ir]

// CHECK:  prog.apply "fma"
// REPORT: ms fuse-multiply-add
// REPORT-NEXT: // after fuse-multiply-add
// REPORT: prog.apply "fma"
// STRICT: fp_model = "strict"
// STRICT: prog.apply "mul"
%x = prog.variable "x" <storage = "local"> : !prog.ref<f64>
prog.statement {
  %0 = prog.load(%x) : f64
  %1 = prog.apply "mul"(%0, %0) : f64
  %2 = prog.apply "add"(%1, %0) : f64
  prog.store(%2, %x)
}

// -----

// CHECK:      {{// -+$}}
// CHECK-NEXT: builtin.module
// ABSENT: xopt.mlir:39:4: error: the expected error did not appear
// expected-error {{anything}}
prog.label "10"
