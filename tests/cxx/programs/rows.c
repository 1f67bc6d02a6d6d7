/* Plain pointers that run from one row of an array into the next, or back. */
#include <stdio.h>

enum { N = 24, M = 40 };
typedef struct { double at[M]; } line;
static double a[N][M], b[N][M];
static line lines[N];
static int hops[M];

static double *at(double *start, int k) { return start + k; }

static void show(const char *name)
{
    double total = 0;
    for (volatile int k = 0; k < N * M; k++) {
        total += (a[k / M][k % M] + 3 * b[k / M][k % M] + 5 * lines[k / M].at[k % M]) * (k % 13 + 1);
        a[k / M][k % M] = lines[k / M].at[k % M] = k % 7, b[k / M][k % M] = k % 5, hops[k % M] = M + k % 3;
    }
    printf("%s %.17g\n", name, total);
}

static void given(int n, int m, double c[n][m], int by)
{
    for (int i = 0; i < n - 2; i++) {
        double *row = c[i];
        for (int j = 0; j < m; j++) row[j + by] = c[i][j] * 0.5 + 1;
    }
    show("given");
    for (int j = 0; j < m; j++)
        for (int i = 2; i < n; i++) {
            const double *row = c[i];
            if (j > 0) c[i][j - 1] = row[j - by] * 0.5 + row[j - 1];
        }
    show("backwards");
}

int main(int count, char **values)
{
    int far = M + count, near = count;
    double *row;
    show("start");
    for (int j = 0; j < M; j++)
        for (int i = 0; i < N - 2; i++) {
            row = &a[i][0];
            row[j + M + 1] = a[i][j] + 1;
        }
    show("assigned");
    for (int j = 0; j < M; j++)
        for (int i = 0; i < N - 2; i++) *(*(a + i) + j + far) = a[i][j] + 1;
    show("arithmetic");
    for (int k = 0; k < 3 * M; k++) *at(a[1], k + 1) = a[2][k % M] + 1;
    show("inlined");
    for (int k = 0; k < M - 1; k++) *at(a[1], k + M + 1) = a[2][k] + 1;
    show("next row");
    for (int i = 0; i < N - 2; i++) {
        double *target = a[i];
        for (int j = 0; j < M; j++) b[i][j] = a[i][j] * 2;
        for (int j = 0; j < M - 2; j++) target[hops[j] + j] += b[i][j];
    }
    show("from data");
    for (int i = 0; i < N - 2; i++) {
        double *target = lines[i].at;
        for (int j = 0; j < M - 1; j++) target[j + far] = lines[i + 1].at[j] + 1;
    }
    show("member");
    for (int i = 0; i < N; i++) {
        double t[2][M], *second = t[1];
        for (int j = 0; j < M; j++) t[0][j] = a[i][j];
        for (int j = 0; j < M - 1; j++) second[j - M + near] = t[0][j] + 1;
        for (int j = 0; j < M; j++) b[i][j] = t[0][j];
    }
    show("local");
    given(N, M, a, near);
    given(N, M, a, far);
}
