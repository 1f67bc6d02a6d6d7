// Rows that are pointers or vectors: apart, in any order, shared, and leading into the nest's own sizes and tables.
#include <cstdio>
#include <cstdlib>
#include <vector>

enum { N = 40 };
template <class T> using Table = std::vector<std::vector<T>>;
struct Image { int height, width; unsigned char **rows; };

void transpose(int n, int **to, int **from) {
    for (int i = 0; i < n; i++) // scheduled
        for (int j = 0; j < n; j++) to[j][i] = from[i][j] + 1;
}

void brighten(Image *image, unsigned char **by) {
    for (int j = 0; j < image->width; j++) // scheduled
        for (int i = 0; i < image->height; i++) image->rows[i][j] += by[i][j] / 2;
}

void mark(int n, char **to, char **from) {
    for (int j = 1; j < n; j++) // scheduled
        for (int i = 0; i < n; i++)
            if (from[i][j - 1] % 3) to[i][j] = 5; else to[i][j] = 3;
}

void smooth(Table<float> &to, const Table<float> &from, const Table<char> &inside, int n) {
    for (int i = 0; i < n; i++) // scheduled
        for (int j = 1; j < n; j++)
            if (inside[i][j]) to[i][j] = from[i - 1][j] + from[i + 1][j] - from[i][j - 1];
}

void scale(Table<float> &to, const std::vector<float> &by, int n) {
    for (int j = 0; j < n; j++) // scheduled
        for (int i = 0; i < n; i++)
            if (by[j] > 1) to[i][j] *= by[j] - 2;
}

void cube(int n, float ***to, float ***from) {
    for (int k = 1; k < n; k++) // scheduled
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++) to[i][j][k] = from[i][j][k - 1] + 1;
}

template <class T> struct Rows {
    T pool[2 * N * N], *one[N], *other[N];
    // Interleaved; shuffled; with a row twice; with a row of the other.
    explicit Rows(int layout) {
        for (volatile int k = 0; k < 2 * N * N; k = k + 1) pool[k] = k * 7 % 11;
        for (volatile int i = 0; i < N; i = i + 1) other[i] = N + (one[i] = pool + 2 * N * (layout ? i * 7 % N : i));
        if (layout == 2) one[3] = one[30] + 1;
        if (layout == 3) other[9] = one[20];
    }
    ~Rows() {
        double total = 0;
        for (volatile int k = 0; k < 2 * N * N; k = k + 1) total += pool[k] * (k % 17 + 1);
        std::printf("%.17g\n", total);
    }
};

int main(int count, char **) {
    int n = N - 1 + count;
    for (volatile int layout = 0; layout < 4; layout = layout + 1) {
        Rows<int> numbers(layout);
        transpose(n, numbers.one, numbers.other);
        Rows<unsigned char> bytes(layout);
        Image image{n, n, bytes.one};
        brighten(&image, bytes.other);
        Rows<char> marks(layout);
        mark(n, marks.one, marks.other);
        Rows<float> reals(layout);
        float **to[6], **from[6];
        for (volatile int i = 0; i < 6; i = i + 1) to[i] = reals.one + 6 * i, from[i] = reals.other + 6 * i;
        cube(5 + count, to, from);
    }
    {
        Rows<unsigned char> bytes(0);
        struct { Image image; unsigned char rest[N]; } whole{{n - 10, n - 10, bytes.one}, {}};
        bytes.one[5] = reinterpret_cast<unsigned char *>(&whole);
        for (volatile int j = 0; j < N; j = j + 1) bytes.other[5][j] = j == 0 || j == 4 ? 6 : 0;
        brighten(&whole.image, bytes.other);
        std::printf("%d %d\n", whole.image.height, whole.image.width);
    }
    Table<float> a(n, std::vector<float>(n)), b = a;
    Table<char> inside(n, std::vector<char>(n));
    for (volatile int k = 0; k < n * n; k = k + 1) {
        a[k / n][k % n] = k % 5, b[k / n][k % n] = k % 3;
        inside[k / n][k % n] = k > n && k < n * n - n && k % 4;
    }
    smooth(a, b, inside, n), smooth(b, b, inside, n);
    scale(a, b[0], n), scale(a, a[0], n);
    for (volatile int i = 0; i < n; i = i + 1) std::printf("%g %g\n", a[i][i * 3 % n], b[i][i * 3 % n]);
}
