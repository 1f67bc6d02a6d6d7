// The RFC's six directives, after the nest and in reading order, on sizes that no tile divides.
#include <stdio.h>
#include <stdlib.h>

void matmul(int M, int N, int K, double C[M][N], double A[M][K], double B[K][N])
{
    for (int i = 0; i < M; i += 1)
        for (int j = 0; j < N; j += 1) {
            #pragma clang section id(zero)
            { C[i][j] = 0; }
            for (int k = 0; k < K; k += 1)
                C[i][j] += A[i][k] * B[k][j];
        }

    #pragma clang loop(i,j) distribute sections(zero,k)
    #pragma clang loop(i,j,k) tile sizes(131,23,21) \
        pit_ids(ip,jp,kp) tile_ids(it,jt,kt)
    #pragma clang loop(ip,..,jt) interchange \
        permutation(jp,kp,ip,jt,it)
    #pragma clang loop(it,kt) pack array(A)
    #pragma clang loop(jt,kt) pack array(B)
    #pragma clang loop(it) vectorize
}

int main(void)
{
    static const int shapes[][3] = {{270, 50, 45}, {262, 46, 42}, {1, 1, 1}, {5, 70, 3}, {140, 2, 64}};
    for (int s = 0; s < 5; s++) {
        int m = shapes[s][0], n = shapes[s][1], depth = shapes[s][2];
        double (*left)[depth] = malloc(sizeof(double[m][depth]));
        double (*right)[n] = malloc(sizeof(double[depth][n]));
        double (*product)[n] = malloc(sizeof(double[m][n]));
        for (int p = 0; p < m * depth; p++)
            left[p / depth][p % depth] = p % 13 + 1;
        for (int p = 0; p < depth * n; p++)
            right[p / n][p % n] = p % 7 - 2.5;
        for (int p = 0; p < m * n; p++)
            product[p / n][p % n] = 99.0;

        matmul(m, n, depth, product, left, right);

        unsigned digest = 0;
        for (int p = 0; p < m * n; p++)
            digest = digest * 31u + (unsigned)(long)(2.0 * product[p / n][p % n]);
        printf("%d x %d x %d: last %.1f digest x%08x\n", m, n, depth, product[m - 1][n - 1], digest);
        free(left); free(right); free(product);
    }
    return 0;
}
