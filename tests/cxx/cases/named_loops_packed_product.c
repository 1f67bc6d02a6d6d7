// The prototype's spelling: explicit ids, floor_ids, directives above the nest read bottom to top.
#include <stdio.h>
#include <stdlib.h>

void accumulate(long rows, long cols, long depth, long ld, double gain, double *restrict out,
                const double *restrict input, const double *restrict weight)
{
    #pragma clang loop(r2) unrollingandjam factor(4)
    #pragma clang loop(r1) pack array(weight) allocate(malloc)
    #pragma clang loop(r1,c1,d1,r2,c2,d2) interchange permutation(c1,d1,r1,r2,d2,c2)
    #pragma clang loop(down,across,along) tile sizes(20,48,36) floor_ids(r1,c1,d1) tile_ids(r2,c2,d2)
    #pragma clang loop id(down)
    for (long r = 0; r < rows; ++r)
        #pragma clang loop id(across)
        for (long c = 0; c < cols; ++c)
            #pragma clang loop id(along)
            for (long d = 0; d < depth; ++d)
                out[r * ld + c] += gain * input[r * depth + d] * weight[d * cols + c];
}

int main(void)
{
    static const long shapes[][3] = {{63, 101, 77}, {40, 96, 72}, {3, 5, 1}, {9, 0, 4}, {7, 50, 0}};
    for (int s = 0; s < 5; s++) {
        long rows = shapes[s][0], cols = shapes[s][1], depth = shapes[s][2], ld = cols + 3;
        double *out = malloc(sizeof(double) * rows * ld);
        double *input = malloc(sizeof(double) * (rows * depth + 1));
        double *weight = malloc(sizeof(double) * (depth * cols + 1));
        for (long p = 0; p < rows * ld; p++) out[p] = p % 5;
        for (long p = 0; p < rows * depth; p++) input[p] = p % 17 - 6;
        for (long p = 0; p < depth * cols; p++) weight[p] = p % 11 + 1;

        accumulate(rows, cols, depth, ld, 2.0, out, input, weight);

        unsigned digest = 0;
        for (long p = 0; p < rows * ld; p++)
            digest = digest * 31u + (unsigned)(long)out[p];
        printf("%ld x %ld x %ld: first %.1f digest x%08x\n", rows, cols, depth, out[0], digest);
        free(out); free(input); free(weight);
    }
    return 0;
}
