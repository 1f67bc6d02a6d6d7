// Directives on loops with macros, comments, output, opaque statements and the user's own OpenMP.
#include <stdio.h>
#include <string.h>

#define N 23
#define CELL(r, c) grid[(r) * N + (c)]
#define DIAGONAL grid[i * N + i]
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define MAX(a, b) ((a) > (b) ? (a) : (b))

struct point { float x, y; };
struct field { int rows, columns; unsigned *cells; };

static unsigned grid[N * N], line[4 * N];
static struct point points[N];
static int calls;

static void report(const char *name)
{
    unsigned digest = calls;
    for (int p = 0; p < N * N; p++) digest = digest * 31u + grid[p] + line[p % (4 * N)] + (unsigned)points[p % N].y;
    printf("%s x%08x line %d\n", name, digest, __LINE__);
}

__attribute__((noinline)) static void count(const unsigned *value) { static int own; calls += *value % 3 + own++; }

void macros(int n)
{
#pragma clang loop unrolling factor(2)
    EACH(i, n) {
        /* A comment stays with its statement. */
        DIAGONAL += MAX(i - 2, 0) + sizeof grid[i]; // So does this one.
        CELL(i, n - 1 - i) ^= i * 2654435761u >> 7;
    }
    if (n > 3)
#pragma clang loop tile sizes(N / 5, 2 + 1)
        EACH(r, n) EACH(c, n) CELL(r, c) += r + (c < r);
    else
        line[0]++;
}

void output(unsigned n)
{
#pragma clang loop unrolling factor(3)
    for (unsigned i = 0; i < n && i < 5; i++) {
        printf("%u:%zu ", i - 1, strlen("abcde" + i));
        switch (i % 3) {
        case 0: line[i] += 1; break;
        default: line[i] += 2;
        }
        count(line + i);
        long double half = i / 2.0L;
        line[i] += half;
    }
    puts("");
}

void members(struct field *field)
{
#pragma clang loop(r,c) interchange
    for (int r = 0; r < field->rows; r++) {
        for (int c = 0; c < field->columns; c++) {
            unsigned *row = field->cells + r * N;
            if (row[c] % 2) continue;
            row[c] += c;
        }
    }
#pragma clang loop vectorize
    for (int k = 0; k < field->rows; k++) {
        float scaled = points[k].x + 2 * k;
        points[k].y = scaled > 7 ? scaled : 1;
    }
#pragma clang loop vectorize width(8)
    for (size_t p = 1; p < 4u * field->rows; p++) line[p] = MAX(line[p], grid[p]) % 1000 + (p > 9 ? p : 3);
}

int threads(int n)
{
    int i, j, last = -1, total = 0;
    unsigned scratch;
#pragma clang loop(i) parallelize_thread
    for (i = 0; i < n; i++)
        for (j = 0; j <= i; j++) {
            scratch = CELL(i, j) * 3;
            CELL(i, j) = scratch + 1;
            last = j;
        }
    int row, column;
#pragma omp parallel
    {
#pragma omp for reduction(+ : total)
#pragma omp tile sizes(4, 4)
        for (row = 0; row < n; row++)
            for (column = 0; column < n; column++) total += CELL(row, column) % 5;
#pragma omp for reduction(+ : total)
#pragma omp unroll partial(2)
        for (int k = 0; k < n; k++) total += line[k]++ % 3;
#pragma omp for
        for (int r = 0; r < n; r++) {
#pragma omp unroll partial(2)
            for (int c = 0; c < n; c++) {
#pragma omp atomic
                line[c] += r;
            }
        }
    }
    return 10000 * i + 100 * last + total;
}

int main(void)
{
    for (int n = N; n >= 0; n -= n > 3 ? 20 : 3) {
        struct field field = {n, n, grid};
        macros(n);        report("macros");
        output(n);        report("output");
        members(&field);  report("members");
        calls += threads(n); report("threads");
    }
    return 0;
}
