// RUN: xopt %s | filecheck %s
// RUN: xopt %s --verify-diagnostics > /dev/null
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

// Neighbours are one procedure. Dead counters are its own, and subscripts go fastest first.
// CHECK-LABEL: spelling = "neighbours"
// CHECK-DAG:   prog.variable "a" <{{.*}}flags = [assumed_size, may_overlap, live_out]>{{.*}}!prog.array<[?, ?], f64>
// CHECK-DAG:   prog.variable "sum" <{{.*}}passing = "reference", flags = [unshared, live_out]>
// CHECK-DAG:   prog.variable "scratch" <storage = "local">
// CHECK-DAG:   prog.variable "sole" <{{.*}}flags = [assumed_size, live_out]>
// CHECK-DAG:   prog.variable "other_type" <{{.*}}flags = [assumed_size]>
// CHECK:       prog.loop
// CHECK:         prog.loop
// CHECK:       prog.loop
// CHECK-NOT:   spelling = "neighbours"
double neighbours(int n, double a[n][n], const double *b, double *restrict sole, const float *other_type) {
  int i, j;
  double sum = 0, scratch;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      scratch = b[j] + other_type[i];
      a[i][j] = scratch;
    }
  sole[0] = 0;
  for (i = 1; i < n; i++) sum += sole[i] = a[i][0];
  return sum;
}

// Unsigned arithmetic becomes signed, behind a test that it does not wrap.
// CHECK-LABEL: spelling = "widened"
// CHECK:       prog.statement <flags = [precondition]>
// CHECK:         prog.constant 0x41F0000000000000
// CHECK:       prog.loop
// CHECK-NOT:     ui32
// CHECK:         prog.store
void widened(unsigned rows, unsigned columns, float *a) {
  for (unsigned r = 0; r < rows; r++)
    for (unsigned c = columns; c-- > 0;) a[r * columns + c] = 1;
}

// A pointer into an array is that array; a choice between two integers is their maximum.
// CHECK-LABEL: spelling = "aliases"
// CHECK-NOT:   prog.view
// CHECK:       prog.apply "max"
// CHECK-NOT:   prog.view
// CHECK:       prog.store
void aliases(int n, int *a) {
  for (int i = 1; i < n; i++) {
    int *row = a + i * n;
    for (int j = 0; j < n; j++) row[j] = row[j - n] > j ? row[j - n] : j;
  }
}

// Sizes that every caller passes are constants, which the call site tests.
// CHECK-LABEL: spelling = "known_size"
// CHECK:       prog.apply "eq"
// CHECK:       prog.loop
// CHECK:         prog.constant 2999 : i32
static void known_size(int n, double *a) {
  for (int i = 0; i < n; i++) a[i] = i;
}

// CHECK-NOT: prog.procedure
void left_alone(int n, double *a) {
  int size = 1000;
  known_size(3 * size, a);
  for (int i = 0; i < 8; i++) a[i] = 0; // expected-decision {{too short to pay for a call}}
  for (int i = 0; i < n; i++) printf("%g", a[i]); // expected-decision {{it has a call of `printf`}}
  for (int i = 0; i < n; i++) if (a[i] < 0) break; // expected-decision {{it may stop early}}
  for (int i = 0; i < n; i++) *(a = a + 1) = 0; // expected-decision {{it moves a pointer}}
}
