// Fusion pairs iterations by their number, so loops may differ in start, step and length.
#include <stdio.h>

static unsigned samples[64], coarse[32], detail[40];
static unsigned warm[12][15], cold[12][15];

void pipeline(int length, int wanted)
{
    #pragma clang loop(average,difference) fuse
    #pragma clang loop id(average)
    for (int i = 0; i + 1 < length; i += 2)
        coarse[i / 2] = samples[i] + samples[i + 1];
    #pragma clang loop id(difference)
    for (int i = 1; i <= wanted; i++)
        detail[i] = coarse[i - 1] * 3u + detail[i - 1];
}

void layers(int rows, int cols)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < cols; c++)
            warm[r][c] += samples[r + c];
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < cols; x++)
            cold[y][x] += warm[y][x] * warm[y][0];
    #pragma clang loop(r,y) fuse fused_id(both)
    #pragma clang loop(c,x) fuse
    #pragma clang loop(both) reverse
}

int main(void)
{
    static const int shapes[][4] = {{64, 32, 12, 15}, {63, 9, 1, 4}, {11, 30, 7, 0}, {0, 5, 0, 3}, {8, 0, 5, 5}};
    for (int s = 0; s < 5; s++) {
        unsigned first = 0, second = 0;
        for (unsigned p = 0; p < 64; p++)
            samples[p] = p * p + s;
        pipeline(shapes[s][0], shapes[s][1]);
        layers(shapes[s][2], shapes[s][3]);
        for (int p = 0; p < 40; p++)
            first = first * 31u + detail[p] + coarse[p % 32];
        for (int p = 0; p < 180; p++)
            second = second * 31u + cold[p / 15][p % 15];
        printf("round %d: x%08x x%08x\n", s, first, second);
    }
    return 0;
}
