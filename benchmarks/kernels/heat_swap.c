// A stencil on flat arrays whose two buffers swap at each step.
#include <stdio.h>
#include <stdlib.h>

double *diffuse(int steps, int ny, int nx, double rate, double *now, double *next)
{
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < ny - 1; y++)
            for (int x = 1; x < nx - 1; x++)
                next[y * nx + x] = (1 - 4 * rate) * now[y * nx + x]
                                   + rate * (now[y * nx + x - 1] + now[y * nx + x + 1] + now[(y - 1) * nx + x]
                                             + now[(y + 1) * nx + x]);
        double *swap = now;
        now = next;
        next = swap;
    }
    return now;
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 301, ny = argc > 2 ? atoi(argv[2]) : 2203, nx = argc > 3 ? atoi(argv[3]) : 1999;
    double *first = malloc(sizeof(double) * ny * nx), *second = malloc(sizeof(double) * ny * nx), total = 0;
    for (int point = 0; point < ny * nx; point++)
        first[point] = second[point] = 1 + point % 1009 / 100.0;
    double *last = diffuse(steps, ny, nx, 0.2, first, second);
    for (int point = 0; point < ny * nx; point++)
        total += last[point] * last[point];
    printf("total %.10e probe %.10e\n", total, last[ny / 2 * nx + 77]);
    return 0;
}
