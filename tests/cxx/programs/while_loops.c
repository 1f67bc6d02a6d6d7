/* `while` loops that count, and some that only seem to. Each one marked `lifted` must be. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>

enum { N = 70 };
static double a[N], b[N][N];
static int calls;

static int old_style();
static int old_style(x, y) int x; float y; { return x + y; }

static void show(int one, long other)
{
    double total = 0;
    for (volatile int k = 0; k < N * N; k++) total += (a[k % N] + b[k / N][k % N]) * (k % 11 + 1);
    printf("%.12e %d %ld\n", total, one, other);
}

static void run(int n, size_t size, int r)
{
    int i = 0, j = 7, from = 2;
    while (i < n) { // lifted
        j = i;
        while (j < n) b[i][j] += j, j++;
        a[i++] += pow(j, 3) + pow(j + 0.5, 2);
    }
    show(i, j);
    size_t k = 1;
    while (k + 1 < size) { // lifted
        int left = n;
        const double *p = a;
        while (left--) b[k][left] += *p++;
        k += 2;
        a[N - 1] += 1;
    }
    show(0, k);
    for (i = 0; r + i + 2 <= n; i += 3) a[i + r] += old_style(calls++, 1.5f); // lifted
    show(i, calls);
    i = from;
    while (i < n) { a[i] += from; from = i / 2; i = i + 1; } // lifted
    show(i, 0);
    i = j = 3;
    i = j, j = 9;
    while (i < n && i < 50) { a[i] += j; if (a[i] > 343010) break; ++i; }
    show(i, 0);
    while (i > 0) { i--; a[i] += i; }
    while (i < n) { if (a[i] > 9) i++; a[i / 2] += 1; i++; }
    show(i, 0);
    j = 0, i = 0;
    while (i < n) { a[i] -= 1; if (++j % 3) continue; i++; }
    show(i, j);
    i = 0;
    while (i < n) { int step = 1 + i % 3; a[i] += step; i += step; }
    show(i, 0);
    i = 0;
    while (i < n) { a[i] += 1; i++; if (a[5] > 0) break; }
    show(i, 0);
    for (i = 0; i < n; i++) // lifted
        columns: for (j = 0; j < n; j++) b[i][j] += i;
    while (n-- > 4) a[n] *= 2; // lifted
    show(n, 0);
}

int main(void)
{
    static volatile int sizes[] = {N, 9, 1, 0};
    for (volatile int s = 0; s < 4; s++) run(sizes[s], sizes[s], s);
}
