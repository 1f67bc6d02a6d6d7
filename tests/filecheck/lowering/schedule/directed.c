// RUN: xopt %s -p to-scheduled --decisions -o /dev/null 2>&1 | filecheck %s

// The sum keeps the innermost loop of a tile from having lanes, so the loop around it has them.
// CHECK:      decision: scheduled
// CHECK-NEXT: loop(j) vectorize
void product(int n, double c[restrict n][n], double a[n][n], double b[n][n]) {
  #pragma omp tile sizes(32, 32, 32)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
