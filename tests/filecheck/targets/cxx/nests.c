// RUN: xopt %s -p to-source -t cxx | grep -v '^//' | filecheck %s
#include <stddef.h>
#define DIAGONAL a[i][i]
#define AT(r, c) a[(r)][(c)]

// Statements keep their spelling and comments, except where a macro hides a counter that has changed.
// CHECK-LABEL: void spelling(
// CHECK-NEXT:    /* first */
// CHECK-NEXT:    AT(0, 1 - 0)  +=  0x10; /* same line */
// CHECK-NEXT:    a[0][0] = 0;
// CHECK-NEXT:    /* first */
// CHECK-NEXT:    AT(1, 1 - 1)  +=  0x10; /* same line */
// CHECK-NEXT:    a[1][1] = 0;
// CHECK-NEXT:  }
void spelling(double a[2][2]) {
#pragma clang loop unrolling full
  for (int i = 0; i < 2; i++) {
    /* first */
    AT(i, 1 - i)  +=  0x10; /* same line */
    DIAGONAL = 0;
  }
}

// A wider counter is cast back wherever its type could matter, and the original runs if it might wrap.
// CHECK-LABEL: void wide(
// CHECK-NEXT:    if ((long)n >= 0) {
// CHECK-NEXT:      for (long i = (long)n - 1; i >= 0; i--)
// CHECK-NEXT:        a[i] = (size_t)i - 1;
// CHECK-NEXT:    } else {
// CHECK-NEXT:      for (size_t i = 0; i < n; ++i) a[i] = i - 1;
// CHECK-NEXT:    }
void wide(size_t n, double *a) {
#pragma clang loop reverse
  for (size_t i = 0; i < n; ++i) a[i] = i - 1;
}

// The user's construct takes each resulting loop, and a hint stays above its own.
// CHECK-LABEL: void pragmas(
// CHECK:         #pragma omp parallel for schedule(static)
// CHECK-NEXT:    for (int i = 0;
// CHECK:           #pragma GCC unroll 2
// CHECK-NEXT:      while (a[i] > 1)
// CHECK:         #pragma omp parallel for schedule(static)
// CHECK-NEXT:    for (int i = 4;
void pragmas(double *a) {
#pragma omp parallel for schedule(static)
#pragma omp split counts(4, omp_fill)
  for (int i = 0; i < 9; i++)
#pragma GCC unroll 2
    while (a[i] > 1) a[i] /= 2;
}

// CHECK-LABEL: void threads(
// CHECK:         #pragma omp parallel for
// CHECK-NEXT:    for (int i = 0; i < n; i++)
void threads(int n, double *a) {
#pragma clang loop parallelize_thread
  for (int i = 0; i < n; i++) a[i] = i;
}
