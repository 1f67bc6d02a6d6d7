// Only the directives that the preprocessor keeps apply, and macros expand inside clauses.
#include <stdio.h>

#define CACHE_KB 48
#define BLOCK_ROWS 37
#define WIDTH 45
#define HEIGHT 80
#define PIXEL(image, y, x) image[(y) * WIDTH + (x)]

static int source[HEIGHT * WIDTH], edges[HEIGHT * WIDTH];

void detect(int height, int width)
{
#ifdef __CUDACC__
    #pragma clang loop(y,x) tile sizes(53,53)
#elif CACHE_KB >= 32
    #pragma clang loop(y,x) tile sizes(BLOCK_ROWS,14)
#else
    #pragma clang loop(y,x) tile sizes(61,61)
#endif
#if 0
    #pragma clang loop(no_such_loop) reverse
#endif
    /* #pragma clang loop(y) no_such_transformation */
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int dy = PIXEL(source, y + 1, x) - PIXEL(source, y - 1, x);
            int dx = PIXEL(source, y, x + 1) - PIXEL(source, y, x - 1);
            PIXEL(edges, y, x) += dy * dy + dx * dx;
        }
}

int main(void)
{
    static const int shapes[][2] = {{HEIGHT, WIDTH}, {39, 16}, {2, WIDTH}, {3, 3}};
    for (int p = 0; p < HEIGHT * WIDTH; p++)
        source[p] = p * p % 251;
    for (int s = 0; s < 4; s++) {
        detect(shapes[s][0], shapes[s][1]);
        unsigned digest = 0;
        for (int p = 0; p < HEIGHT * WIDTH; p++)
            digest = digest * 31u + edges[p];
        printf("%d x %d: x%08x\n", shapes[s][0], shapes[s][1], digest);
    }
    puts("#pragma clang loop in a string is only text");
    return 0;
}
