// Quotients and exponentials of every pairing of zeros, infinities, NaNs and numbers near the ends of the range.
#include <complex.h>
#include <math.h>
#include <stdio.h>

static void show(double x)
{
    if (isfinite(x) && fabs(x) > 1e-300) printf(" %.9e", x);
    else printf(" %s", isnan(x) ? "unknown" : isinf(x) ? (x > 0 ? "above" : "below") : "zero");
}

int main(void)
{
    enum { KINDS = 9, COUNT = KINDS * KINDS };
    volatile double parts[KINDS] = {0, 1.5, -3, 1e-200, -1e200, 1.7e308, INFINITY, -INFINITY, NAN};
    volatile double powers[KINDS] = {0, 1.5, -3, 709.9, -720, 2000, INFINITY, -INFINITY, NAN};
    static double complex z[COUNT], w[COUNT], quotients[COUNT][COUNT], exponentials[COUNT];
    static float complex narrow[COUNT];
    for (int k = 0; k < COUNT; k++) z[k] = CMPLX(parts[k / KINDS], parts[k % KINDS]), w[k] = CMPLX(powers[k / KINDS], powers[k % KINDS]);
    for (int i = 0; i < COUNT; i++) // lifted
        for (int j = 0; j < COUNT; j++) quotients[i][j] = z[i] / z[j];
    for (int k = 0; k < COUNT; k++) exponentials[k] = cexp(w[k]), narrow[k] = 2.0f / (float complex)w[k]; // lifted
    for (int i = 0; i < COUNT; i++) {
        show(creal(exponentials[i])), show(cimag(exponentials[i])), show(crealf(narrow[i])), show(cimagf(narrow[i])), puts("");
        for (int j = 0; j < COUNT; j++) printf("%d %d", i, j), show(creal(quotients[i][j])), show(cimag(quotients[i][j])), puts("");
    }
}
