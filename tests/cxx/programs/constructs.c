// Loops with every kind of statement, pointer and conversion that the frontend lifts or has to leave alone.
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 40
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define AT(m, r, c) (m)->cells[(r) * (m)->columns + (c)]
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define SWAP(a, b) do { double kept = a; a = b; b = kept; } while (0)
#define TWO_TERMS 1 + 2
#define NEIGHBOUR whole[i + 1]

typedef struct { int rows, columns; double *cells; } Matrix;
typedef struct { unsigned width, height; unsigned char *pixels; } Image;
struct particle { float position[3]; double mass; struct { short a, b; } pair; bool is_alive; };
union either { int whole; float real; };
struct flags { unsigned low : 3, high : 5; };
enum colour { RED = 1, GREEN = 5 };

static int whole[N + 2], limit = N, i_global;
static double real[N + 2], other[N + 2], square[N][N];
static unsigned char bytes[N * N];

static void show(const char *name)
{
    unsigned digest = 0;
    double sum = 0;
    for (volatile int p = 0; p < N * N; p++) {
        digest = digest * 31u + bytes[p] + (unsigned)whole[p % (N + 2)];
        sum += (real[p % (N + 2)] + other[p % (N + 2)] + square[p / N][p % N]) * (p % 7 + 1);
    }
    printf("%s x%08x %.9e\n", name, digest, sum);
    for (volatile int p = 0; p < N * N; p++) {
        whole[p % (N + 2)] = p * 7 % 23 - 5;
        real[p % (N + 2)] = p % 11 * 0.25 + 1;
        other[p % (N + 2)] = p % 5 - 1.5;
        square[p / N][p % N] = p % 13;
        bytes[p] = (unsigned char)(p * 37);
    }
}

static inline int clamp(int value, int low, int high)
{
    if (value < low) value = low;
    else if (value > high) value = high;
    return value;
}

static double sign(double value)
{
    if (value > 0) return 1;
    if (value < 0) return -1;
    return 0;
}

static void add_row(int n, double *to, const double *from, double factor)
{
    int k;
    if (factor == 0) return;
    for (k = 0; k < n; k++) to[k] += factor * from[k];
}

static double dot(int n, const double *x, const double *y)
{
    double sum = 0;
    for (int k = 0; k < n; k++) sum += x[k] * y[k];
    return sum;
}

static int find(int n, const int *values, int wanted)
{
    for (int k = 0; k < n; k++)
        if (values[k] == wanted) return k;
    return -1;
}

static int first(int kept, int dropped) { (void)dropped; return kept; }
static int twice(int value) { return 2 * value; }

void conversions(int n)
{
    for (int i = 0; i < n; i++) {
        signed char narrow = (signed char)(i * 29);
        unsigned short wide = (unsigned short)(narrow * 517);
        bool is_odd = i & 1;
        narrow += 100;
        wide <<= 3;
        is_odd += 2;
        whole[i] += narrow / 3 + wide % 7 + is_odd + (-i < 1u) + (narrow >> 2) + (int)(real[i] * -2.7) + ~i + !whole[i];
        bytes[i] = bytes[i] * 3 + (bytes[i + 1] >> 1);
        bytes[i + n] *= 0.6;
        real[i] = (float)real[i] / 3 + i / 2 + (unsigned)-i * 1e-9 + 'a' + GREEN + sizeof whole[i] + (1 << 31 - i % 2) * 1e-9;
        other[i] = i * TWO_TERMS + NEIGHBOUR - -i + (uint64_t)i * 0x9E3779B97F4A7C15u % 1000;
    }
}

void short_circuits(int n, const int *maybe)
{
    int calls = 0;
    for (int i = 0; i < n; i++) {
        whole[i] = (maybe && maybe[i] > 0) + (i == 0 || 100 / i > 7) + (i % 3 == 0 && calls++ > 4);
        real[i] = i > 0 ? real[i - 1] + 1 : (calls += 2, 5);
        other[i] = MAX(other[i], real[i] - 9) + MAX(i - 3, 0) + first(1, i);
    }
    whole[n] = calls;
}

void calls(int n)
{
    for (int i = 0; i < n; i++) {
        whole[i] = clamp(whole[i] * 2, -3, 11) + abs(whole[i + 1]) + __builtin_popcount(i) + (int)lround(real[i]);
        real[i] = sign(other[i]) * sqrt(real[i]) + fmax(other[i], NAN) + pow(real[i], 1.5) + fmod(i, 3.5) + floorf(i / 3.f);
        other[i] = isnan(real[i]) ? 0 : exp(-fabs(other[i]));
    }
    for (int row = 1; row < n; row++)
        add_row(n - row, square[row] + row, &square[row - 1][1], row % 3);
    double *line;
    for (int i = 0; i < n; i++) {
        real[i] += i && find(i, whole, 1) > 0;
    }
    for (int i = 0; i < n; i++) {
        double length = dot(n, square[i], square[i]) / dot(2, real, real);
        if (find(n, whole, i) > 3) other[i] += length;
        line = square[i] + 1;
        memcpy(line, real, sizeof(double) * (i / 3));
        memset(line + 20, 0, i / 4 * sizeof *line);
        line[0] += find(n, whole, find(n, whole, 2));
    }
}

void jumps(int n)
{
    int i, j = -1;
    for (i = 0; i < n; i++) {
        if (whole[i] == 2) continue;
        for (j = 0; j < n; j++) {
            if (j > 3) {
                if (square[i][j] > 11) break;
                if (j % 2) continue;
            }
            square[i][j] += j;
        }
        int steps = 0, value = i + 1;
        while (value != 1) {
            value = value % 2 ? 3 * value + 1 : value / 2;
            steps++;
        }
        do {
            if (--steps % 4 == 0) continue;
            real[i] += 1;
        } while (steps > 20);
        for (int k = 1; k < n; k *= 2) {
            if (k == 4) continue;
            other[i] += k;
        }
    }
    whole[0] = 100 * i + j;
}

int left_alone(int n, int (*function)(int), volatile int *port)
{
    union either value[N];
    struct flags packed[N];
    for (int i = 0; i < n; i++) whole[i] = function(i);
    for (int i = 0; i < n; i++) *port = *port + i;
    for (int i = 0; i < n; i++) { value[i].real = i; whole[i] += value[i].whole % 7; }
    for (int i = 0; i < n; i++) { packed[i].low = i; whole[i] += packed[i].low; }
    for (int i = 0; i < n; i++) real[i] = (long double)real[i] / 3;
    for (int i = 0; i < n; i++)
        switch (i % 3) {
        case 0: for (int j = 0; j < n; j++) square[i][j] = 1;
        case 1: break;
        default: continue;
        }
again:
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) square[i][j] *= 2;
        if (square[i][i] < 4 && square[i][i] > 0) goto again;
        if (i == n - 2) return i;
    }
    return -1;
}

void structures(Matrix *m, Image *image, int n)
{
    struct particle swarm[N];
    for (int r = 0; r < m->rows; r++)
        for (int c = 0; c < m->columns; c++)
            AT(m, r, c) += r - c;
    for (unsigned y = 0; y < image->height; y++)
        for (unsigned x = 0; x < image->width; x++)
            if (x > 0) image->pixels[y * image->width + x] += image->pixels[y * image->width + x - 1];
    EACH(i, n) {
        struct particle *one = &swarm[i];
        EACH(d, 3) one->position[d] = i + d;
        one->mass = real[i];
        one->pair.a = one->pair.b = (short)i;
        one->is_alive = i % 3;
    }
    EACH(i, n) {
        struct particle copy = swarm[n - 1 - i];
        const double weights[4] = {1, 0.5};
        other[i] = copy.position[i % 3] * copy.mass + copy.pair.b + copy.is_alive + weights[i % 4];
    }
}

void pointers(int n, double *a, double *b, double **rows)
{
    for (int step = 0; step < 3; step++) {
        for (int i = 1; i < n; i++) b[i] = a[i - 1] + *(a + i);
        double *kept = a;
        a = b;
        b = kept;
    }
    for (int i = 0; i < n; i++) {
        double *row = rows[i], *end = row + n;
        const int k = n - 1 - i;
        for (int j = 0; j < n; j++) row[j] += end[-1 - j] * a[k];
        SWAP(row[0], i[b]);
    }
    double *cursor = a;
    for (int i = 0; i < n; i++) *cursor++ += i;
    for (int i = 0; i < n; i++) {
        int k = 1;
        double *fixed = b + k;
        k++;
        fixed[0] += k + (cursor - a);
    }
}

void shapes(int n, int m, double flat[n][m])
{
    double scratch[n][m + 1], (*rows)[m] = flat;
    int original = m;
    m = 3;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < original; j++) {
            scratch[i][j] = rows[i][j] + m;
            flat[i][j] = scratch[i][j / 2];
        }
    for (int i = 0; i < n; i++) {
        double line[n];
        for (int j = 0; j < n; j++) line[j] = i * j;
        real[i] = line[n - 1 - i];
    }
}

void counters(int n, size_t size, unsigned count, int stride)
{
    int i, k;
    unsigned char small;
    size_t last;
    for (i = 0, k = n - 1; i < k; i++, k--) whole[i] += whole[k];
    whole[i] = k;
    for (; i + 1 < n; i += stride) real[i] += i;
    for (last = size; last-- > 0;) other[last] += last;
    whole[1] += last == SIZE_MAX;
    for (size_t j = size - 1; j < size; j--) other[j] *= 2;
    for (size_t j = size - 5; j < size; j++) other[j] += 3;
    for (unsigned j = count; j >= 1; j--) bytes[j - 1] += j;
    for (unsigned j = 0; j + 2 < count; j += 2) bytes[j + 1] ^= (j - 1) >> 28;
    for (small = 250; small != 4; small++) bytes[small]++;
    for (short j = -3; j <= n / 2; j++) whole[j + 3] -= j;
    for (int j = 0; j < size; j++) real[j] -= 1;
    for (long j = n - 1; 0 <= j; j = j - 3) square[j][j] = 9;
    for (int j = 0; j < n; j++) { whole[j] += 1; if (whole[j] % 4 == 0) j++; }
    for (int j = 0; j < n; j++) { whole[j] += 1; n -= j == 5; }
    for (i_global = 0; i_global < limit; i_global++) whole[i_global] += i_global;
    whole[0] += i_global + small;
}

void bounds_in_memory(int *to, const int *count, const int *starts)
{
    for (int i = 0; i < *count; i++) to[i] = 3;
    for (int i = 0; i < limit; i++) { to[i] += 1; if (to == &limit) break; }
    for (int item = 0; item < 6; item++)
        for (int w = 30; w >= count[item % 1] % 7 + item; w--) to[w] += item;
    for (int row = 0; row < 4; row++)
        for (int k = starts[row]; k < starts[row + 1]; k++) real[row] += other[k];
}

int main(void)
{
    static const int sizes[] = {N, 7, 2, 0}, starts[] = {0, 3, 3, 9, 20};
    show("start");
    for (volatile int s = 0; s < 4; s++) {
        int n = sizes[s], port = 0, count = n;
        double *rows[N];
        Matrix m = {n, n / 2, &square[0][0]};
        Image image = {n, n / 3, bytes};
        for (int i = 0; i < N; i++) rows[i] = square[(i * 3) % N / 2];
        conversions(n);                                 show("conversions");
        short_circuits(n, s ? NULL : whole + 1);        show("short circuits");
        calls(n);                                       show("calls");
        jumps(n);                                       show("jumps");
        whole[N] = left_alone(n, twice, &port) + 1;     show("left alone");
        structures(&m, &image, n);                      show("structures");
        pointers(n, real, s == 1 ? real + 1 : other, rows); show("pointers");
        shapes(n + !n, 5, (void *)square);              show("shapes");
        counters(n, n, n, s + 1);                       show("counters");
        whole[5] = 20;
        bounds_in_memory(whole, s % 2 ? &count : whole + 5, starts); show("bounds");
    }
    return 0;
}
