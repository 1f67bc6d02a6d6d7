/* A peeled iteration holds y[j + 2] in a variable, where j has become 1. */
#include <stdio.h>
void sweep(int n, int m, double (*restrict a)[64], double (*restrict c)[64], double *restrict y) {
  int i = -1, j = -1;
  double r;
  for (i = 0; i <= n - 1; i += 1)
    for (j = 1; j <= m - 2; j += 1) {
      c[i + 2][j + 2] = 0.5*a[i + 2][j + 3];
      r = c[i + 2][3] + a[3][j + 2];
      y[j + 2] = 2*a[3][j + 2];
    }
}
int main(void) {
  static double a[64][64], c[64][64], y[64];
  for (volatile int k = 0; k < 64; k++) a[3][k] = k;
  sweep(5, 7, a, c, y);
  for (volatile int k = 0; k < 9; k++) printf("%g\n", y[k]);
}
