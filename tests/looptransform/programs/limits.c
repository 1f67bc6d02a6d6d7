// Counters at the ends of their types, steps known only at run time, an index that wraps, and uneven lanes.
#include <limits.h>
#include <stdio.h>

static unsigned grid[40][40], line[300];

static int stepped(int n, int step)
{
    int i;
    #pragma clang loop tile sizes(3,4)
    for (i = 1; i < n; i += step)
        for (int j = 0; j < n; j += step)
            grid[i][j] += i + 2 * j;
    return i;
}

static void wide(long first, long end)
{
    #pragma clang loop tile sizes(4)
    for (long i = first; i < end; i++)
        line[i - first] += 3;
}

static void narrow(int first, int end)
{
    #pragma clang loop unrolling factor(4)
    for (int i = first; i < end; i++)
        line[i - first] += 5;
}

static unsigned running(unsigned index)
{
    #pragma clang loop interchange
    for (int i = 0; i < 4; i++)
        for (int j = 0; j <= i; j++)
            grid[i][j] += index++;
    return index;
}

// The scheduler may run j in lanes that feed each other, each with its own last k.
static void ragged(int m)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < j; k++)
                grid[i][j] += (line[i + k] & 7) * (grid[j][k] & 7);
}

int main(void)
{
    unsigned digest = 0;
    printf("%d %d\n", stepped(40, 3), stepped(0, 2));
    wide(3, 20), wide(LONG_MAX - 10, LONG_MAX);
    narrow(INT_MAX - 6, INT_MAX), narrow(INT_MIN, INT_MIN + 2);
    printf("%u %u\n", running(7), running(UINT_MAX - 3));
    ragged(digest + 37);
    for (int p = 0; p < 1600; p++)
        digest = digest * 31 + grid[p / 40][p % 40] + line[p % 300];
    printf("%u\n", digest);
}
