// Stacked directives apply nearest first: each upper one is legal only on the lower one's result.
#include <stdio.h>

enum { ROWS = 43, COLS = 30 };

// The dependence has distance (1,-1), so the unskewed loops may not be swapped or tiled.
void shear(int nrow, int ncol, unsigned grid[][COLS])
{
    #pragma clang loop interchange
    #pragma clang loop skew factor(1) skewed_id(diag)
    for (int row = 1; row < nrow; row++)
        for (int col = 0; col < ncol - 1; col++)
            grid[row][col] += 3u * grid[row - 1][col + 1];
}

// Distances (1,-2) and (0,1).
void diffuse(int nrow, int ncol, unsigned grid[][COLS])
{
    #pragma clang loop tile sizes(19,11)
    #pragma clang loop skew factor(2)
    for (int row = 1; row < nrow; row++)
        for (int col = 1; col < ncol - 2; col++)
            grid[row][col] ^= grid[row - 1][col + 2] + 5u * grid[row][col - 1];
}

int main(void)
{
    static unsigned grid[ROWS][COLS];
    static const int shapes[][2] = {{ROWS, COLS}, {2, 4}, {1, COLS}, {ROWS, 1}, {7, 26}};
    for (int s = 0; s < 5; s++) {
        for (int p = 0; p < ROWS * COLS; p++)
            grid[p / COLS][p % COLS] = p * 7u + 1;
        for (int pass = 0; pass < 2; pass++) {
            (pass ? diffuse : shear)(shapes[s][0], shapes[s][1], grid);
            unsigned digest = 0;
            for (int p = 0; p < ROWS * COLS; p++)
                digest = digest * 31u + grid[p / COLS][p % COLS];
            printf("%s %d x %d: x%08x\n", pass ? "diffuse" : "shear", shapes[s][0], shapes[s][1], digest);
        }
    }
    return 0;
}
