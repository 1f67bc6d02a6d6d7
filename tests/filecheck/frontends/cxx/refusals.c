// RUN: xopt %s --split-input-file --verify-diagnostics > /dev/null

void f(int n, double *a) {
  for (int row = 0; row < n; row++) a[row] = 0;
// expected-error@+1 {{no loop of this function is called `rows` [unknown-loop]}}
#pragma clang loop(rows) reverse
}
// -----
void f(int n, double *a) {
  for (int i = 0; i < n; i++) a[i] = 0; // expected-note {{this loop counts with `i`}}
  for (int i = 0; i < n; i++) a[i] = 1;
// expected-error@+1 {{2 loops of this function are called `i` [ambiguous-loop]}}
#pragma clang loop(i) reverse
}
// -----
void f(void) {
// expected-error@+1 {{these directives name only each other's loops}}
#pragma clang loop(a) reverse reversed_id(a)
}
// -----
// expected-error@+1 {{this directive is in no function [no-loop]}}
#pragma clang loop reverse
void f(void) {}
// -----
void f(int n) {
// expected-error@+1 {{expected a `for` loop after this directive [no-loop]}}
#pragma clang loop reverse
  while (n) n--;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{function that does not compile [does-not-compile]}}
#pragma clang loop reverse
  for (int i = 0; i < n; i++) a[i] = 0;
  a[0] = missing; // expected-note {{undeclared identifier 'missing'}}
}
// -----
#include "missing.h" // expected-note {{'missing.h' file not found}}
void f(int n, double *a) {
// expected-error@+1 {{[does-not-compile]}}
#pragma clang loop reverse
  for (int i = 0; i < n; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{iterations is not known when it starts [uncounted-loop]}}
#pragma clang loop reverse
  for (int i = 0; i < n; i++) n -= a[i] > 0; // expected-note {{its body may change its bound}}
}
// -----
void f(unsigned n, double *a) {
// expected-error@+1 {{[uncounted-loop]}}
#pragma clang loop reverse
  for (unsigned i = n; i >= 0; i--) a[i] = 0; // expected-note {{its counter might wrap around}}
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{cannot transform this loop [cannot-lift]}}
#pragma clang loop reverse
  for (volatile int i = 0; i < n; i++) a[i] = 0; // expected-note {{a variable of type `volatile int`}}
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{cannot transform this nest [cannot-lift]}}
#pragma clang loop unrolling factor(2)
  for (int i = 0; i < n; i++) {
    static int calls; // expected-note {{a label or a static variable}}
    a[i] = calls++;
  }
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{[cannot-lift]}}
#pragma clang loop reverse
  for (int i = 0; i < n; i++) {
#define ZERO 0 // expected-note {{the nest has a `#define`}}
    a[i] = ZERO;
  }
}
// -----
void f(int n, double a[n][n]) {
#pragma omp parallel for // expected-note {{this construct takes the loop as it is written}}
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j++) a[i][j] += a[i][j - 1];
// expected-error@+1 {{put the directives between the parallel construct and its loop [parallel-construct]}}
#pragma clang loop(i, j) interchange
}
// -----
void f(int n, double a[n][n]) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
// expected-error@+1 {{cannot transform a loop that is collapsed [parallel-construct]}}
#pragma omp unroll partial(2)
    for (int j = 0; j < n; j++) a[i][j] = 0;
}
