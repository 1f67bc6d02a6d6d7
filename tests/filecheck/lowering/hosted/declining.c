// RUN: xopt %s -s auto=false -p looptransform,hosted | filecheck %s

// CHECK-LABEL: spelling = "copy"
// CHECK:       %[[DONE:.*]] = prog.variable "done" <storage = "result">
// CHECK:       prog.if
// CHECK:         prog.loop
// CHECK:         %[[NO:.*]] = prog.constant 0 : i32
// CHECK-NEXT:    prog.store(%[[NO]], %[[DONE]])
// CHECK-NEXT:  }
// CHECK-NEXT:  prog.jump "return"
// CHECK-NOT:   prog.loop
// CHECK:       %[[YES:.*]] = prog.constant 1 : i32
// CHECK-NEXT:  prog.store(%[[YES]], %[[DONE]])
void copy(int n, double *to, const double *from) {
#pragma clang loop reverse
  for (int i = 0; i < n; i++) to[i] = from[i];
}

// Once an iteration has stored, the caller cannot start again.
// CHECK-LABEL: spelling = "too_late"
// CHECK-NOT:   prog.jump
// CHECK-NOT:   fallback
void too_late(int n, double *to, const double *from) {
  for (int step = 0; step < n; step++) {
    to[step] += 1;
#pragma clang loop reverse
    for (int i = 0; i < n; i++) to[i] += from[i];
  }
}
