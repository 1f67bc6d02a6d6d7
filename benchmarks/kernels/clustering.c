// Nearest centres and scattered sums: Lloyd's k-means.
#include <stdio.h>
#include <stdlib.h>

void assign(int n, int k, int dims, float point[n][dims], float centre[k][dims], int *nearest)
{
    for (int p = 0; p < n; p++) {
        float best = 1e30f;
        int chosen = 0;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int d = 0; d < dims; d++)
                distance += (point[p][d] - centre[c][d]) * (point[p][d] - centre[c][d]);
            if (distance < best) {
                best = distance;
                chosen = c;
            }
        }
        nearest[p] = chosen;
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 60001, k = argc > 2 ? atoi(argv[2]) : 50, dims = argc > 3 ? atoi(argv[3]) : 21;
    float (*point)[dims] = malloc(sizeof(float[n][dims])), (*centre)[dims] = malloc(sizeof(float[k][dims]));
    int *nearest = malloc(n * sizeof(int)), *members = malloc(k * sizeof(int));
    unsigned seed = 1;
    for (int p = 0; p < n; p++)
        for (int d = 0; d < dims; d++)
            point[p][d] = p % k * (d + 3) % 53 + ((seed = seed * 1664525u + 1013904223u) >> 28) / 16.0f;
    for (int c = 0; c < k; c++)
        for (int d = 0; d < dims; d++)
            centre[c][d] = point[c][d];
    for (int round = 0; round < 25; round++) {
        assign(n, k, dims, point, centre, nearest);
        for (int c = 0; c < k; c++) {
            members[c] = 0;
            for (int d = 0; d < dims; d++)
                centre[c][d] = 0;
        }
        for (int p = 0; p < n; p++) {
            members[nearest[p]]++;
            for (int d = 0; d < dims; d++)
                centre[nearest[p]][d] += point[p][d];
        }
        for (int c = 0; c < k; c++)
            for (int d = 0; d < dims; d++)
                centre[c][d] /= members[c];
    }
    printf("members %d centres %.6e %.6e\n", members[3], centre[3][2], centre[k - 1][dims - 1]);
    return 0;
}
