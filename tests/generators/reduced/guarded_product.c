#include <stdio.h>

enum { N = 70 };
static double a[N][N], b[N][N], c[N][N];

void multiply(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                if (k <= j + 3) c[i][j] += a[i][k] * b[k][j];
}

void convolve(int n, int reach) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < 9; k++)
                for (int u = 0; u < reach; u++)
                    if (j + u >= 1 && j + u <= n) c[i][j] += a[k][j + u - 1] * b[i][k * reach + u];
}

int main(void) {
    for (int i = 0; i < N * N; i++) a[i / N][i % N] = i % 7, b[i / N][i % N] = i % 11;
    multiply(67);
    convolve(67, 3);
    double total = 0;
    for (int i = 0; i < N * N; i++) total += c[i / N][i % N] * (i % 5);
    printf("%.0f\n", total);
}
