// Skewing the tile loops and swapping them exposes a wavefront whose tiles run on threads.
#include <stdio.h>
#include <stdlib.h>

static inline int smaller(int a, int b) { return a < b ? a : b; }

void distance(int n, int m, const char *restrict s, const char *restrict t, int cost[restrict][m + 1])
{
    int change;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            change = cost[i - 1][j - 1] + (s[i - 1] != t[j - 1]);
            cost[i][j] = smaller(change, 1 + smaller(cost[i - 1][j], cost[i][j - 1]));
        }
    #pragma clang loop(i,j) tile sizes(28,44) floor_ids(bi,bj) tile_ids(ti,tj)
    #pragma clang loop(bi,bj) skew factor(1) skewed_id(wave)
    #pragma clang loop(bi,wave) interchange permutation(wave,bi)
    #pragma clang loop(bi) parallelize_thread
}

int main(void)
{
    static const int shapes[][2] = {{301, 257}, {56, 88}, {1, 200}, {90, 0}};
    char s[301], t[257];
    for (int p = 0; p < 301; p++) s[p] = 'a' + p * p % 7;
    for (int p = 0; p < 257; p++) t[p] = 'a' + (p * 3 + p / 5) % 7;
    for (int k = 0; k < 4; k++) {
        int n = shapes[k][0], m = shapes[k][1];
        int (*cost)[m + 1] = calloc(n + 1, sizeof *cost);
        for (int p = 0; p <= n; p++) cost[p][0] = p;
        for (int p = 0; p <= m; p++) cost[0][p] = p;
        distance(n, m, s, t, cost);
        unsigned digest = 0;
        for (int p = 0; p < (n + 1) * (m + 1); p++)
            digest = digest * 31u + cost[p / (m + 1)][p % (m + 1)];
        printf("%d x %d: distance %d digest x%08x\n", n, m, cost[n][m], digest);
        free(cost);
    }
    return 0;
}
