// Fission separates a recurrence from work that vectorizes; assume_safety covers a permutation.
#include <stdio.h>

void integrate(int n, const double *restrict density, double *restrict flux,
               double *restrict total, double *restrict share)
{
    for (int cell = 1; cell < n; cell++) {
        flux[cell] = 0.5 * (density[cell] + density[cell - 1]);
        total[cell] = total[cell - 1] + flux[cell];
        share[cell] = flux[cell] / total[cell];
    }
    #pragma clang loop(cell) fission split_at(1,2) fissioned_ids(fluxes,running,shares)
    #pragma clang loop(fluxes) vectorize
    #pragma clang loop(shares) vectorize width(4)
}

void scatter(int n, const int *slot, const double *from, double *to)
{
    #pragma clang loop vectorize assume_safety width(16)
    for (int i = 0; i < n; i++)
        to[slot[i]] += from[i];
}

int main(void)
{
    static const int sizes[] = {101, 17, 2, 1};
    for (int s = 0; s < 4; s++) {
        int n = sizes[s], slot[101];
        double density[101], flux[101] = {0}, total[101] = {1}, share[101] = {0}, sum = 0;
        for (int p = 0; p < n; p++) {
            density[p] = 1 + p * p % 7;
            slot[p] = (5 * p + 3) % n;
        }
        integrate(n, density, flux, total, share);
        scatter(n, slot, share, density);
        for (int p = 0; p < n; p++)
            sum += density[p] * (p + 1);
        printf("n %d: %.9f %.9f\n", n, total[n - 1], sum);
    }
    return 0;
}
