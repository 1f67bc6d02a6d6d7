// Work arrays that a nest may have for its own, and some that it may not. Each nest marked `lifted` must be.
#include <cstdio>
#include <cstdlib>
#include <vector>

enum { N = 24 };
static double a[N][N];

struct Pair {
    double x, y;
    Pair(double x, double y) : x(x), y(y) {}
    Pair(const Pair &other) : x(other.x) { this->y = other.y; }
    Pair &operator=(const Pair &other) { x = other.x; y = other.y; return *this; }
    ~Pair() {}
    Pair operator+(const Pair &other) const { return Pair(x + other.x, y + other.y); }
};

struct Crossed {
    double x, y;
    Crossed(double x, double y) : x(x), y(y) {}
    Crossed(const Crossed &other) : x(other.y), y(other.x) {}
};

static double limited(double x) {
    double y;
    return x > 9 && (y = 9) ? y : x;
}

static void show(double extra) {
    for (volatile int k = 0; k < N * N; k = k + 1) extra += a[k / N][k % N] * (k % 13 + 1);
    std::printf("%.17g\n", extra);
}

static void sweeps(int n) {
    double forward[N], *backward, seed[2] = {1, 2};
    std::vector<double> sums(n, 0.5);
    backward = static_cast<double *>(std::calloc(n + 1, sizeof *backward));
    if (!backward) return;
    for (int i = 0; i < n; i++) { // lifted
        forward[0] = seed[i % 2] += 1;
        for (int j = 1; j < n; j++) forward[j] = forward[j - 1] / 2 + a[i][j];
        for (int j = n - 1; j >= 0; j--) a[i][j] = limited(backward[j] = backward[j + 1] / 2 + forward[j] + sums[j]);
        sums[i] += forward[n - 1];
    }
    std::free(backward);
    show(0);
}

static void blocks(int n, void *matrix) {
    double (*rows)[n] = (double (*)[n])matrix;
    for (int i = 0; i < n; i++) { // lifted
        double *one = (double *)std::malloc(n * sizeof(double)), *other = new double[n];
        for (int j = 0; j < n; j++) one[j] = other[n - 1 - j] = rows[i][j];
        for (int j = 0; j < n; j++) {
            Pair p(one[j], other[j]), q = p;
            q = q + p;
            rows[i][j] = q.x - q.y / 4 + j;
        }
        std::free(one);
        delete[] other;
    }
    for (int i = 0; i < n; i++) {
        Crossed p(i, 1), q = p;
        a[i][i] += q.x;
    }
    show(0);
}

static void outliving(int n) {
    double carried[N] = {}, leaked[N], later[N], *found = a[0], *kept[N];
    for (volatile int turn = 0; turn < 3; turn = turn + 1) {
        for (int j = 0; j < n; j++) a[turn][j] = carried[j] += j;
        show(0);
    }
    for (int j = 0; j < n; j++) leaked[j] = j + 0.5, found = &leaked[j / 2];
    show(*found);
    for (int j = 0; j < n; j++) later[j] = a[1][j];
    show(later[n - 1]);
    for (int j = 0; j < n; j++) {
        double *block = (double *)std::malloc(2 * sizeof(double));
        block[1] = j, kept[j] = block;
    }
    show(kept[n - 1][1] + kept[0][1]);
    double *given = a[2];
    if (n < 0) given = (double *)std::malloc(n * sizeof(double));
    else for (int j = 0; j < n; j++) given[j] = 7;
    show(0);
}

int main() {
    for (volatile int n = N; n > 0; n = n - 23) sweeps(n), blocks(n, a), outliving(n);
}
