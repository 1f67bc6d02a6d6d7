// RUN: xopt %s -p to-source -t cxx | grep -v '^//' | filecheck %s

// CHECK-LABEL: void whole_vectors(
// CHECK:       typedef double double_x4 __attribute__((vector_size(32),
// CHECK:       for (i_lanes = 0; i_lanes <= {{.*}} - 3; i_lanes += 4)
// CHECK-NEXT:    *(double_x4 *)&y[i_lanes] = *(double_x4 *)&y[i_lanes] + a * *(double_x4 *)&x[i_lanes];
// CHECK-NEXT:  for (int i = (int)i_lanes; i < n; i++)
// CHECK-NEXT:    y[i] += a * x[i];
void whole_vectors(int n, double a, const double *restrict x, double *restrict y) {
#pragma clang loop vectorize width(4)
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

// CHECK-LABEL: void sums_in_registers(
// CHECK:       double_x4 [[FIRST:[a-z_0-9]+]] = *(double_x4 *)&sums[
// CHECK-NEXT:  double_x4 [[SECOND:[a-z_0-9]+]] = *(double_x4 *)&sums[
// CHECK-NEXT:  for (int k = 0; k < n; k++) {
// CHECK-NEXT:    [[FIRST]] += *(double_x4 *)&rows[k][
// CHECK-NEXT:    [[SECOND]] += *(double_x4 *)&rows[k][
// CHECK-NEXT:  }
void sums_in_registers(int n, const double rows[restrict][8], double *restrict sums) {
  for (int k = 0; k < n; k++)
#pragma clang loop vectorize width(4)
    for (int j = 0; j < 8; j++) sums[j] += rows[k][j];
}

// CHECK-LABEL: void needs_a_mask(
// CHECK-NOT:   vector_size
// CHECK:       #pragma omp simd simdlen(4)
void needs_a_mask(int n, double *x) {
#pragma clang loop vectorize width(4)
  for (int i = 0; i < n; i++)
    if (x[i] < 0) x[i] = 0;
}
