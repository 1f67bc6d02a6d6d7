// OpenMP 6.0 interchange, reverse, fuse, split, stripe and apply become plain loops.
#include <stdio.h>

static unsigned field[7][9][11], east[50], west[50];

void permute(int nlon, int nlat, int nlev)
{
    #pragma omp interchange permutation(3, 1, 2)
    for (int lon = 0; lon < nlon; lon++)
        for (int lat = 0; lat < nlat; lat++)
            for (int lev = 1; lev < nlev; lev++)
                field[lev][lon][lat] += 3u * field[lev - 1][lon][lat];
}

void merge(int n, int m)
{
    #pragma omp fuse
    {
        for (int i = 0; i < n; i++)
            east[i] += 2u * i;
        #pragma omp reverse
        for (int j = 0; j < m; j++)
            west[j] += field[6][j % 9][j % 11];
    }
}

void peel(int n, unsigned gain)
{
    #pragma omp split counts(1, omp_fill, 2)
    for (int i = 0; i < n; i++)
        east[i] = (i == 0 ? 1u : east[i - 1]) * gain + west[i];
}

void comb(int n, unsigned salt)
{
    #pragma omp stripe sizes(6)
    for (int i = 1; i < n; i++)
        west[i] += east[i];
    #pragma omp tile sizes(15) apply(grid: reverse) apply(intratile: unroll partial(2))
    for (int i = 0; i < n; i++)
        east[i] += west[i] ^ salt;
}

int main(void)
{
    static const int shapes[][2] = {{50, 31}, {13, 47}, {3, 0}};
    for (unsigned p = 0; p < 7 * 9 * 11; p++)
        field[p / 99][p / 11 % 9][p % 11] = p;
    for (int s = 0; s < 3; s++) {
        unsigned digest = 0;
        permute(9 - s, 11 - 4 * s, 7);
        merge(shapes[s][0], shapes[s][1]);
        peel(shapes[s][0], 5);
        comb(shapes[s][0], 77);
        for (int p = 0; p < 50; p++)
            digest = (digest * 31u + east[p]) * 31u + west[p];
        for (unsigned p = 0; p < 7 * 9 * 11; p++)
            digest = digest * 31u + field[p / 99][p / 11 % 9][p % 11];
        printf("round %d: x%08x\n", s, digest);
    }
    return 0;
}
