// Iteration to a limit that differs from point to point: the Mandelbrot set.
#include <stdio.h>
#include <stdlib.h>

void draw(int height, int width, int limit, int *counts)
{
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++) {
            double cr = -2.0 + 2.6 * column / width, ci = -1.2 + 2.4 * row / height;
            double zr = 0, zi = 0;
            int count = 0;
            while (count < limit && zr * zr + zi * zi < 4.0) {
                double next = zr * zr - zi * zi + cr;
                zi = 2 * zr * zi + ci;
                zr = next;
                count++;
            }
            counts[row * width + column] = count;
        }
}

int main(int argc, char **argv)
{
    int height = argc > 1 ? atoi(argv[1]) : 1301, width = argc > 2 ? atoi(argv[2]) : 1499;
    int *counts = malloc(sizeof(int) * height * width);
    draw(height, width, 600, counts);
    long total = 0;
    for (int point = 0; point < height * width; point++)
        total += counts[point];
    // The last bits of chaotic orbits depend on how multiply-adds are fused.
    printf("mean %.3e\n", (double)total / height / width);
    free(counts);
    return 0;
}
