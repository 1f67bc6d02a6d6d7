/* Empty ranges whose ends are those of their type, as in the bounding box of no points. */
#include <limits.h>
#include <stdio.h>

enum { N = 300 };
static int cells[N][N], lows[N], highs[N];
static double sums[N];

void upwards(int low, int high) { for (int j = low; j < high; j++) sums[j] += 1; }

void downwards(int low, int high)
{
    for (int i = 0; i < N; i++)
        for (int j = high; j > low; j--) cells[i][j] += 2;
}

void uneven(void)
{
    for (int i = 0; i < N; i++) {
        double sum = 0;
        for (int j = lows[i]; j < highs[i]; j++) sum = sum / 3 + j;
        sums[i] += sum;
    }
}

void wide(long low, long high) { for (long j = low; j <= high; j++) sums[j] += 4; }

int main(void)
{
    static volatile int least = INT_MIN, greatest = INT_MAX;
    double total = 0;
    for (volatile int i = 0; i < N; i++) lows[i] = i % 3 ? i : greatest, highs[i] = i % 3 ? i + 100 : least;
    upwards(greatest, least), upwards(0, least), upwards(0, N);
    downwards(greatest, least), downwards(greatest, 0), downwards(0, N - 1);
    uneven();
    wide(LONG_MAX, -2), wide(2, LONG_MIN + 3), wide(0, N - 1);
    for (int i = 0; i < N; i++)
        for (int j = 0; j > INT_MAX; j--) cells[i][j] = 9;
    for (volatile int i = 0; i < N; i++) total += sums[i] + cells[i][i];
    printf("%.17g\n", total);
}
