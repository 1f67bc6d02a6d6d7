// RUN: xopt %s -p to-source -t cxx | grep -v '^//' | filecheck %s

// Instantiations that need the same loops share them. Any other keeps the original.
// CHECK-LABEL: void fill(
// CHECK-NEXT:    if constexpr (({{.*}}(long)N == 2) || ({{.*}}(long)N == 2)) {
// CHECK-NEXT:      a[0] = T(0);
// CHECK-NEXT:      a[1] = T(1);
// CHECK-NEXT:    } else if constexpr (__is_same(T, int) && (long)N == 1) {
// CHECK-NEXT:      a[0] = T(0);
// CHECK-NEXT:    } else {
// CHECK-NEXT:      for (int i = 0; i < N; i++) a[i] = T(i);
template <typename T, int N> void fill(T *a) {
#pragma clang loop unrolling full
  for (int i = 0; i < N; i++) a[i] = T(i);
}

void use(float *x, double *y, int *z) { fill<float, 2>(x), fill<double, 2>(y), fill<int, 1>(z); }
