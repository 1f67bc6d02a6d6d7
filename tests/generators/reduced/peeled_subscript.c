/* A peeled iteration holds y[j + 2] in a variable, where j has become 1. */
#include <stdio.h>
typedef double number;
enum { ROOM = 64 };
static number results[1], pool[3][ROOM][ROOM], rows[3][ROOM];
void sweep(int n, int m, int steps, int width, number (*restrict a)[width], number (*restrict b)[width],
           number (*restrict c)[width], number *restrict x, number *restrict y, number *restrict z) {
  int i = -1, j = -1, k = -1, t;
  number r = 1, s = 2, work[ROOM] = {0};
  for (t = 1; t <= steps; t += 1) {
    for (i = 0; i <= n - 1; i += 1) {
      for (j = m - 1; j >= 0; j += -1) {
        b[i + 2][j + 2] = 0.3*a[i + 1 + 2][j + 1 + 2] + 0.3*a[i + 1 + 2][j + 2] + 0.3*c[i + 2][j + 2];
      }
    }
    for (i = 0; i <= n - 1; i += 1) {
      for (j = 1; j <= m - 2; j += 1) {
        c[i + 2][j + 2] = 0.9*b[i + 2][j + 1 + 2];
        r = 0.45*c[i + 2][1 + 2] + 0.45*a[1 + 2][j + 2];
        y[j + 2] = 0.9*a[1 + 2][j + 2];
      }
    }
    for (i = 0; i <= n - 1; i += 1) {
      for (j = 1; j <= m - 2; j += 1) {
        a[i + 2][j + 2] = 0.225*a[i + 2][j + 2] + 0.225*a[i + 2][j + 1 + 2] + 0.225*c[i + 2][j + 2] + 0.225*a[i + 2][j + 2];
      }
    }
  }
  results[0] = s;
}
int main(void) {
  for (volatile int k = 0; k < ROOM; k++) pool[0][3][k] = k;
  sweep(5, 7, 1, ROOM, pool[0], pool[1], pool[2], rows[0], rows[1], rows[2]);
  for (volatile int k = 0; k < 9; k++) printf("%g\n", rows[1][k]);
}
