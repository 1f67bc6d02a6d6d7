// Legacy Clang and GCC hints stay accepted, are never errors, and mix with the new directives.
#include <stdio.h>

void axpy(int n, unsigned factor, const unsigned *x, unsigned *y)
{
    #pragma clang loop vectorize(assume_safety) vectorize_width(8) interleave_count(2)
    for (int i = 0; i < n; i++)
        y[i] += factor * x[i];
}

void prefix(int n, unsigned decay, unsigned *y)
{
    #pragma GCC unroll 4
    for (int i = 1; i < n; i++)
        y[i] += y[i - 1] * decay;
    // A hint that cannot be followed is dropped.
    #pragma clang loop vectorize(enable) distribute(enable)
    for (int i = 1; i < n; i++)
        y[i] ^= y[i - 1] >> 3;
}

void lag(int n, int ahead, unsigned *y)
{
    #pragma GCC ivdep
    for (int i = 0; i < n; i++)
        y[i] += y[i + ahead];
}

void sweep(int n, unsigned *y)
{
    #pragma clang loop(i) tile sizes(22)
    for (int i = 0; i < n; i++) {
        unsigned bits = y[i];
        #pragma clang loop unroll(disable)
        while (bits > 9)
            bits /= 3;
        y[i] += bits;
    }
}

int main(void)
{
    static const int sizes[] = {0, 1, 7, 67};
    for (int s = 0; s < 4; s++) {
        unsigned x[140], y[140], digest = 0;
        for (unsigned p = 0; p < 140; p++) {
            x[p] = p * p;
            y[p] = 3 * p + 1;
        }
        axpy(sizes[s], 3, x, y);
        prefix(sizes[s], 5, y);
        lag(sizes[s], 70, y);
        sweep(sizes[s], y);
        for (int p = 0; p < 140; p++)
            digest = digest * 31u + y[p];
        printf("n %d: x%08x\n", sizes[s], digest);
    }
    return 0;
}
