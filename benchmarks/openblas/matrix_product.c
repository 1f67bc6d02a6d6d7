// Times the plain triple loop, and the same loop under pragmas, beside OpenBLAS:
//   loopwright run benchmarks/openblas/matrix_product.c examples/matrix_product.c -lopenblas
// An OpenBLAS that does not know the processor falls back to AVX2; OPENBLAS_CORETYPE=SkylakeX gives it AVX-512.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void Product(int m, int n, int p, double c[m][n], const double a[m][p], const double b[p][n]);
Product scheduled_product;
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

static void plain_product(int m, int n, int p, double c[m][n], const double a[m][p], const double b[p][n])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < p; k++)
                c[i][j] += a[i][k] * b[k][j];
}

static void library_product(int m, int n, int p, double c[m][n], const double a[m][p], const double b[p][n])
{
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    cblas_dgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, p, 1.0, a[0], p, b[0], n, 1.0, c[0], n);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static double *filled(size_t count)
{
    double *numbers = malloc(count * sizeof(double));
    for (size_t index = 0; index < count; index++)
        numbers[index] = index % 17 - 8.0;
    return numbers;
}

// The best GFLOP/s of several runs.
static double speed_of(Product *product, int m, int n, int p, double *c, double *a, double *b)
{
    // Idle threads spin for a while, and would take the cores from the other library's.
    nanosleep(&(struct timespec){0, 200000000}, NULL);
    double best = INFINITY, end = seconds() + 0.15;
    for (int run = 0; run < 3 || seconds() < end; run++) {
        memset(c, 0, sizeof(double) * m * n);
        double start = seconds();
        product(m, n, p, (void *)c, (void *)a, (void *)b);
        best = fmin(best, seconds() - start);
    }
    return 2e-9 * m * n * p / best;
}

int main(void)
{
    static const int sizes[][3] = {
        {97, 101, 103}, {257, 257, 257}, {703, 703, 703}, {1024, 1024, 1024}, {1000, 1100, 1200}, {1999, 2003, 517},
        {3001, 67, 1501},
    };
    puts("| m x n x p | OpenBLAS, GFLOP/s | plain loops | with pragmas |\n|---|---|---|---|");
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++) {
        int m = sizes[index][0], n = sizes[index][1], p = sizes[index][2];
        double *a = filled(m * p), *b = filled(p * n), *c = filled(m * n), *expected = filled(m * n);
        double library = speed_of(library_product, m, n, p, expected, a, b);
        printf("| %d x %d x %d | %.0f |", m, n, p, library);
        Product *ours[] = {plain_product, scheduled_product};
        for (int version = 0; version < 2; version++) {
            printf(" %.0f%% |", 100 * speed_of(ours[version], m, n, p, c, a, b) / library);
            if (memcmp(c, expected, sizeof(double) * m * n))
                return puts(" wrong result"), 1;
        }
        puts("");
        free(a), free(b), free(c), free(expected);
    }
}
