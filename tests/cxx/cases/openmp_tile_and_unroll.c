// OpenMP 5.1 tile and unroll are carried out, and a worksharing directive takes the result.
#include <stdio.h>

#define H 52
#define W 39
static long before[H][W], after[H][W];

void smooth(int h, int w)
{
    #pragma omp parallel for
    #pragma omp tile sizes(17, 8)
    for (int y = 1; y < h - 1; y++)
        for (int x = w - 2; x >= 1; x--)
            after[y][x] += before[y - 1][x] + before[y + 1][x] + 2 * before[y][x + 1];
}

long dot(int n, const long *left, const long *right)
{
    long sum = 0;
    #pragma omp parallel for reduction(+ : sum)
    #pragma omp unroll partial(5)
    for (int i = 0; i < n; i++)
        sum += left[i] * right[i];
    return sum;
}

void corners(long mark)
{
    #pragma omp unroll full
    for (int k = 0; k < 9; k += 4)
        after[k][k] += mark;
}

int main(void)
{
    static const int shapes[][2] = {{H, W}, {19, 10}, {3, 3}, {2, W}};
    for (int p = 0; p < H * W; p++)
        before[p / W][p % W] = p * p % 23;
    for (int s = 0; s < 4; s++) {
        smooth(shapes[s][0], shapes[s][1]);
        corners(s + 1);
        unsigned digest = 0;
        for (int p = 0; p < H * W; p++)
            digest = digest * 31u + (unsigned)after[p / W][p % W];
        printf("%d x %d: x%08x dot %ld\n", shapes[s][0], shapes[s][1], digest,
               dot(shapes[s][1], before[1], after[1]));
    }
    return 0;
}
