// Nests on pointers whose arrays have no known size, and which may overlap.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct field { int nx, ny; float *values; };

void diffuse(int steps, int ny, int nx, double *old, double *new) {
    for (int t = 0; t < steps; t++) {
        for (int y = 0; y < ny; y++)  // kernel
            for (int x = 0; x < nx; x++) {
                double sum = old[y * nx + x];
                if (y > 0) sum += old[(y - 1) * nx + x];
                if (y < ny - 1) sum += old[(y + 1) * nx + x];
                new[y * nx + x] = sum / 3;
            }
        double *other = old; old = new; new = other;
    }
}

void shift(int n, double *to, const double *from) {
    for (int i = 0; i < n; i++) to[i] = from[i] + sqrt(i);  // kernel
}

void masked(int n, const char *mask, double *a) {
    for (int i = 0; i < n; i++)  // kernel
        if (mask[i]) a[i] = exp(-a[i]);
}

void batched(int count, int n, int depth, float (*a)[n][depth], float (*b)[n][depth], float (*c)[n][n]) {
    for (int p = 0; p < count; p++)  // kernel
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                float sum = p;
                for (int k = 0; k < depth; k++) sum += a[p][i][k] * b[p][j][k];
                c[p][i][j] = sum > 40 ? sum : -1;
            }
}

void scale(struct field *f, float by) {
    for (int y = 0; y < f->ny; y++)
        for (int x = 0; x < f->nx; x++) f->values[y * f->nx + (x + 1) % f->nx] *= by * (x % 4);
}

long largest(unsigned n, const int *values) {
    long most = 0;
    for (unsigned i = 0; i < n; i++) most += values[i] > 3 ? values[i] : 0;
    return most;
}

static double checksum(int n, const double *a) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * (i % 7 + 1);
    return sum;
}

// Memory that cannot be touched lies on both sides.
static void *fenced(size_t size) {
    char *block = mmap(0, size + (2 << 16), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(block + (1 << 16), size, PROT_READ | PROT_WRITE);
    return block + (1 << 16);
}

int main(void) {
    enum { N = 1 << 13 };
    double *a = fenced(N * sizeof *a), *b = fenced(N * sizeof *b);
    for (int i = 0; i < N; i++) a[i] = i * i % 19;
    diffuse(5, 64, 128, a, b);
    printf("diffuse %.12e\n", checksum(N, b));
    shift(N, a, b);
    shift(N - 1, a + 1, a);
    shift(N / 2, b, b + N / 2);
    printf("shift %.12e %.12e\n", checksum(N, a), checksum(N, b));

    char *mask = calloc(2 * N, 1);
    for (int i = 0; i < N; i += 3) mask[i] = 1;
    masked(2 * N, mask, b);
    printf("masked %.12e\n", checksum(N, b));

    float (*x)[70][21] = malloc(3 * sizeof *x), (*z)[70][70] = malloc(3 * sizeof *z);
    for (int i = 0; i < 3 * 70 * 21; i++) ((float *)x)[i] = i % 5;
    batched(2, 70, 21, x, x + 1, z);
    struct field f = {70, 140, (float *)z};
    scale(&f, 0.5f);
    int *whole = malloc(9800 * sizeof *whole);
    for (int i = 0; i < 9800; i++) whole[i] = f.values[i];
    printf("batched %ld\n", largest(9800, whole));
    return 0;
}
