// Contractions of many shapes, at sizes on both sides of every tile's edge. The digests hold every bit.
#include <stdio.h>
#include <string.h>

#define N 300
#define EACH(i, first, end) for (int i = first; i < end; i++)
static double a[N][N], b[N][N], c[N][N];
static float x[N][N], y[N][N], z[N][N];

static void flat_product(int m, int n, int p, double alpha, const double *left, const double *right, double *out)
{
    EACH(i, 0, m) EACH(j, 0, n) {
        double sum = out[i * N + j];
        EACH(k, 0, p) sum += alpha * left[i * p + k] * right[j * p + k];
        out[i * N + j] = sum > 0 ? sum : 0;
    }
}

static void upper_triangle(int m, int n, int p)
{
    EACH(k, 0, p) EACH(i, 0, m) EACH(j, i, n) z[i][j] -= x[k][i] * y[k][j];
}

static void triangular_factor(int m, int n)
{
    EACH(i, 0, m) EACH(j, 0, n) EACH(k, i + 1, m) c[i][j] += a[k][i] * c[k][j] * 0.125;
}

static void triangular_right(int m, int n)
{
    EACH(i, 0, m) EACH(j, 0, n) EACH(k, 0, j + 1) c[i][j] += a[i][k] * b[k][j];
}

static void elimination(int n)
{
    EACH(k, 0, n) EACH(i, k + 1, n) {
        double factor = c[i][k] / c[k][k];
        EACH(j, k + 1, n) c[i][j] -= factor * c[k][j];
        c[i][k] = factor;
    }
}

static void crout(int n)
{
    EACH(j, 0, n) {
        EACH(k, 0, j) c[j][j] -= c[j][k] * c[j][k] * a[k][k];
        EACH(i, j + 1, n) {
            double rest = c[i][j];
            EACH(k, 0, j) rest -= c[i][k] * c[j][k] * a[k][k];
            c[i][j] = rest / c[j][j];
        }
    }
}

static void forward_solve(int m, int n)
{
    EACH(i, 0, m) EACH(j, 0, n) {
        EACH(k, 0, i) c[i][j] -= a[i][k] * c[k][j];
        c[i][j] /= a[i][i];
    }
}

static void convolution(int filters, int n, int channels, int window)
{
    EACH(f, 0, filters) EACH(i, 0, n - window) EACH(channel, 0, channels) EACH(w, 0, window)
        c[f][i] += a[f][channel * window + w] * b[channel][i + w];
}

static void shortest_paths(int m, int n, int p)
{
    EACH(i, 0, m) EACH(j, 0, n) EACH(k, 0, p) {
        float length = x[i][k] + y[k][j];
        if (length < z[i][j])
            z[i][j] = length;
    }
}

static void report(const char *name)
{
    unsigned long digest = 0, bits;
    EACH(i, 0, N) EACH(j, 0, N) {
        double both = c[i][j] + z[i][j];
        memcpy(&bits, &both, sizeof bits);
        digest = digest * 1000003 + bits + (bits >> 40);
        a[i][j] = 1.0 / (1 + (i * 7 + j * 3) % 23) + 40 * (i == j);
        b[i][j] = (i * 5 + j * j) % 17 / 7.0 - 1;
        c[i][j] = (i * i + j) % 13 / 11.0 + 9000 * (i == j);
        x[i][j] = a[i][j], y[i][j] = b[i][j], z[i][j] = 0.5f;
    }
    printf("%s x%lx\n", name, digest);
}

int main(void)
{
    static const int sizes[][3] = {{0, 40, 40}, {3, 2, 4}, {6, 32, 50}, {13, 71, 9}, {101, 17, 290}, {199, 299, 33}};
    report("start");
    EACH(s, 0, 6) {
        int m = sizes[s][0], n = sizes[s][1], p = sizes[s][2];
        flat_product(m, n, p, 0.3, a[0], b[0], c[0]), report("flat");
        flat_product(m, n, p, 1e-7, a[0], c[0], c[0]), report("overlapping");
        upper_triangle(m, n, p), report("upper");
        triangular_factor(m, n), report("factor");
        triangular_right(m, n), report("right");
        elimination(m), report("elimination");
        crout(m), report("crout");
        forward_solve(m, n), report("solve");
        shortest_paths(m, n, p), report("paths");
        convolution(m, n, p / 4, 3), report("convolution");
    }
}
