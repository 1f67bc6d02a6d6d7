// RUN: xopt %s --split-input-file --verify-diagnostics > /dev/null

// expected-error@+1 {{`tilt` is not a transformation [bad-directive]}}
#pragma clang loop tilt sizes(4)
// -----
// expected-error@+1 {{expected a transformation}}
#pragma clang loop(i)
// -----
// expected-error@+1 {{`size` is not a clause of `tile`}}
#pragma clang loop tile size(4)
// -----
// expected-error@+1 {{`tile` needs `sizes`}}
#pragma clang loop tile
// -----
// expected-error@+1 {{`sizes` has 2 values, but needs 3}}
#pragma clang loop(i,j,k) tile sizes(4,8)
// -----
// expected-error@+1 {{`sizes` needs a value between its commas}}
#pragma clang loop tile sizes(4,,8)
// -----
// expected-error@+1 {{this parenthesis is not closed}}
#pragma clang loop tile sizes(4
// -----
// expected-error@+1 {{`sizes` is given twice}}
#pragma clang loop tile sizes(4) sizes(4)
// -----
// expected-error@+1 {{`floor_ids` cannot go with `pit_ids`}}
#pragma clang loop tile sizes(4) pit_ids(a) floor_ids(b)
// -----
// expected-error@+1 {{`round` is not a choice of `peel`}}
#pragma clang loop tile sizes(4) peel(round)
// -----
// expected-error@+1 {{`i` is listed twice}}
#pragma clang loop(i,j) interchange permutation(i,i)
// -----
// expected-error@+1 {{expected a name, not `..`}}
#pragma clang loop(i,..) interchange
// -----
// expected-error@+1 {{`skew` takes two loops}}
#pragma clang loop(i) skew
// -----
// expected-error@+1 {{`fuse` takes two loops or more}}
#pragma clang loop(i) fuse
// -----
// expected-error@+1 {{`full` takes no value}}
#pragma clang loop unrolling full(2)
// -----
// expected-error@+1 {{`width` takes one value}}
#pragma clang loop vectorize width(4, 8)
// -----
// expected-error@+1 {{expected a clause, not `;`}}
#pragma clang loop reverse;
// -----
// expected-error@+1 {{`id` names one loop}}
#pragma clang loop id(a) reverse
// -----
// expected-error@+1 {{`isl_redirect` needs a map in quotes}}
#pragma clang loop pack array(a) isl_redirect(map)
// -----
// expected-error@+1 {{expected `id(name)`}}
#pragma clang section id(a) id(b)
// -----
// expected-error@+1 {{`permutation` must list each depth from 1 to 2 once}}
#pragma omp interchange permutation(1, 1)
// -----
// expected-error@+1 {{`counts` needs exactly one `omp_fill`}}
#pragma omp split counts(1, 2)
// -----
// expected-error@+1 {{`looprange` takes the first loop's number and a count}}
#pragma omp fuse looprange(1)
// -----
// expected-error@+1 {{this `unroll` leaves no loop for `apply`}}
#pragma omp unroll full apply(reverse)
// -----
// expected-error@+1 {{expected one of `grid:`, `intratile:` in `apply`}}
#pragma omp tile sizes(4) apply(reverse)
// -----
// expected-error@+1 {{`apply` has 1 value, but needs 2}}
#pragma omp tile sizes(4, 4) apply(grid: reverse)
// -----
// expected-error@+1 {{two directives apply to this loop}}
#pragma omp tile sizes(4) apply(grid: reverse) apply(grid(1): nothing)
// -----
// expected-error@+1 {{`interchange` needs 2 loops here}}
#pragma omp tile sizes(4) apply(intratile: interchange)
// -----
void f(int n, double *a) {
// expected-error@+1 {{expected a number from 1 to 2147483647, not 0}}
#pragma clang loop tile sizes(2 - 2)
  for (int i = 0; i < n; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{`n` is not an integer constant}}
#pragma clang loop unrolling factor(n)
  for (int i = 0; i < n; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{use of undeclared identifier 'BLOCK' [bad-directive]}}
#pragma clang loop tile sizes(BLOCK)
  for (int i = 0; i < n; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{a clause cannot have side effects}}
#pragma clang loop split at(n++)
  for (int i = 0; i < 9; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{`*a` is not an integer}}
#pragma clang loop split at(*a)
  for (int i = 0; i < n; i++) a[i] = 0;
}
// -----
void f(int n, double *a) {
// expected-error@+1 {{`n` is not an array}}
#pragma clang loop pack array(n)
  for (int i = 0; i < n; i++) a[i] = 0;
}
