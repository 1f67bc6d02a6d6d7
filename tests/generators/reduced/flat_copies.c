#include <stdio.h>

enum { ROOM = 60000 };
static int one[ROOM], other[ROOM];

void relax(int n, int m, int steps, int *u, int *v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++) v[i * m + j] = (u[(i - 1) * m + j] + 3 * u[i * m + j + 1] + t) % 1009;
        for (int k = 0; k < n * m; k++) u[k] = v[k] + k % 3;
    }
}

void relax_in_depth(int n, int m, int steps, int *u, int *v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++)
            for (int j = 0; j < m; j++)
                for (int k = 1; k < 9; k++) v[(i * m + j) * 9 + k] = (u[((i - 1) * m + j) * 9 + k - 1] + i) % 1009;
        for (size_t k = 0; k < (size_t)(n * m) * 9; k++) u[k] = v[k] + 1;
    }
}

int main(int count, char **words) {
    static const int sizes[][2] = {{70, 90}, {-5, -7}, {0, 4}, {1, 1}, {3, 200}};
    for (int each = 0; each < 5; each++) {
        unsigned long total = 0;
        for (int k = 0; k < ROOM; k++) one[k] = k % 101, other[k] = k % 13;
        relax(sizes[each][0] * count, sizes[each][1], 9, one, other);
        relax_in_depth(sizes[each][0] * count, sizes[each][1], 5, one, other);
        for (int k = 0; k < ROOM; k++) total = total * 31 + one[k];
        printf("%lu\n", total);
    }
}
