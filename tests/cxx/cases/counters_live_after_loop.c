// Counters and temporaries declared outside the nest keep the values the original nest leaves.
#include <stdio.h>

static int table[30][30];

void weigh(int rows, int cols)
{
    int i = 77, j = 88, last = 99;
    #pragma clang loop(i,j) tile sizes(12,5)
    for (i = 2; i < rows; i++)
        for (j = i; j <= cols; j += 2) {
            last = 3 * i + j;
            table[i][j] += last;
        }
    printf("weigh %d %d: i %d j %d last %d\n", rows, cols, i, j, last);
}

void mark(int limit)
{
    int k;
    #pragma clang loop reverse
    for (k = 1; k < limit; k += 4)
        table[0][k] += k;
    printf("mark %d: k %d\n", limit, k);
}

int main(void)
{
    unsigned digest = 0;
    int p;
    weigh(20, 29);
    weigh(27, 16);
    weigh(9, 0);
    weigh(1, 9);
    mark(30);
    mark(29);
    mark(0);
    for (p = 0; p < 900; p++)
        digest = digest * 31u + table[p / 30][p % 30];
    printf("table x%08x\n", digest);
    return 0;
}
