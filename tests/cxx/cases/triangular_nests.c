// Interchange and tiling of triangular and banded nests need new bounds, not swapped headers.
#include <stdio.h>

#define N 41
static long matrix[N][N], input[N], output[N];

void lower_times(int n)
{
    #pragma clang loop interchange
    for (int row = 0; row < n; row++)
        for (int col = 0; col <= row; col++)
            output[row] = output[row] * 3 % 1009 + matrix[row][col] * input[col];
}

void band_update(int n, int below, int above)
{
    #pragma clang loop(i,j) tile sizes(13,6)
    for (int i = 0; i < n; i++)
        for (int j = i - below > 0 ? i - below : 0; j < n && j <= i + above; j++)
            matrix[i][j] += input[i] * output[j];
}

int main(void)
{
    static const int shapes[][3] = {{N, 9, 4}, {N, 0, 0}, {1, 5, 5}, {0, 1, 1}, {27, 50, -2}};
    for (int p = 0; p < N * N; p++)
        matrix[p / N][p % N] = p % 19 + 1;
    for (int p = 0; p < N; p++)
        input[p] = p % 4 + 1;
    for (int s = 0; s < 5; s++) {
        lower_times(shapes[s][0]);
        band_update(shapes[s][0], shapes[s][1], shapes[s][2]);
        unsigned vector = 0, band = 0;
        for (int p = 0; p < N; p++)
            vector = vector * 31u + (unsigned)output[p];
        for (int p = 0; p < N * N; p++)
            band = band * 31u + (unsigned)matrix[p / N][p % N];
        printf("n %d: x%08x x%08x\n", shapes[s][0], vector, band);
    }
    return 0;
}
