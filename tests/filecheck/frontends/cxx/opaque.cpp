// RUN: xopt %s -s output=source -s auto=false --verify-diagnostics | filecheck %s
int printf(const char *, ...);
void unknown(int *);
struct Pair {
  double x, y;
  Pair operator*(double factor) const { return {x * factor, y * factor}; }
};

// CHECK-LABEL: spelling = "describe"
// CHECK:       prog.loop
// A function of plain records touches only what it is given.
// CHECK:         prog.statement <flags = [opaque]>
// CHECK-NOT:       prog.effect
// CHECK:           prog.access "may_write"
// CHECK-NOT:       prog.effect
// CHECK:         prog.statement <flags = [opaque]>
// CHECK:           prog.effect "unknown" <reason = "a call of `unknown`">
// CHECK:         prog.if
// CHECK:           prog.effect "jump"
// What follows a declaration that cannot be lifted stays with it.
// CHECK:         prog.statement <flags = [opaque, declares]>
// CHECK-NOT:     prog.statement
void describe(int n, Pair *pairs, int *counts) {
#pragma clang loop unrolling factor(2)
  for (int i = 0; i < n; i++) {
    pairs[i] = pairs[i] * 2;
    unknown(counts + i);
    if (counts[i] < 0) return;
    long double wide = counts[i];
    counts[i] = wide / 3;
  }
}

template <typename T> void unused(T *a) {
// expected-warning@+1 {{nothing in this file instantiates the template}}
#pragma clang loop reverse
  for (int i = 0; i < 4; i++) a[i] = 0;
}
