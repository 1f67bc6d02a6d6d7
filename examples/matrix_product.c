// The plain matrix product, scheduled by pragmas alone in the way that BLAS libraries are written by hand.
#ifdef __AVX512F__
#define LANES 32    // 32 registers of 8 doubles
#define COLUMNS 256
#else
#define LANES 8     // 16 registers of 4
#define COLUMNS 128
#endif

void scheduled_product(int m, int n, int p, double c[m][n], const double a[m][p], const double b[p][n])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < p; k++)
                c[i][j] += a[i][k] * b[k][j];

    // A block of b stays in the second cache, and 6 rows of a in the first.
    #pragma clang loop(i,j,k) interchange permutation(j,k,i)
    #pragma clang loop(j,k,i) tile sizes(COLUMNS,256,6) floor_ids(jc,kc,rows) tile_ids(columns,step,row)
    // 6 rows of LANES results stay in registers while their sums run.
    #pragma clang loop(columns) tile sizes(LANES) floor_ids(panel) tile_ids(lane)
    #pragma clang loop(lane) vectorize width(LANES)
    #pragma clang loop(row) unrolling full
    // The block of b is copied in the order in which it is read.
    #pragma clang loop(rows) pack array(b)
    #pragma clang loop(rows) parallelize_thread
}
