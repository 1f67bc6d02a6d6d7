/* Structures as values, complex numbers and assertions. Each nest marked `lifted` must be. */
#include <assert.h>
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { float x, y; _Bool is_set; const double *table; } point;
static point moved(point p, float by) { p.x += by; return (point){p.y, p.x, by, p.table}; }
static double *cell(double *a, int n, int i) { assert(i < n); return a + i; }

static void run(int n, double *out, double complex *z, point *points)
{
    static const double table[] = {1, 2, 4};
    for (int i = 0; i < n; i++) { // lifted
        point p = {i, 0.5f}, q;
        p.table = table;
        q = points[i] = moved(p, 0.25f * (i % 3));
        *cell(out, n, i) = q.x - q.y + q.is_set + q.table[i % 3];
    }
    for (int i = 0; i < n; i++) {
        point p = {.y = i};
        out[i] += p.y;
    }
    for (int i = 0; i < n; i++) { // lifted
        if (i > n) abort();
        float complex narrow = out[i] - 2 * I;
        z[i] = (i + I * out[i]) * conj(narrow) / 3 + 1;
        z[i] -= 2 - z[i] * __builtin_complex(0.5, 1.0 * i);
        __imag__ z[i] += cabs(z[i]);
        out[i] = creal(-z[i]) + cimag(z[i]) + (double)z[i];
    }
    for (int i = 0; i < n; i++) z[i] = 1 / z[i];
    for (volatile int i = 0; i < n; i++) printf("%.9e %.9e %d\n", out[i], cimag(z[i]), points[i].is_set);
}

int main(void)
{
    double out[19];
    double complex z[19];
    point points[19];
    run(19, out, z, points);
}
