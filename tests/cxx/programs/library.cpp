// Algorithms, lambdas, ranges, structured bindings and tables. Each nest marked `lifted` must be.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>
using Row = std::vector<double>;
using Matrix = std::vector<Row>;

static void show(const char *name, std::span<const double> v)
{
    double total = 0;
    for (volatile size_t i = 0; i < v.size(); i = i + 1) total += v[i] * (1 + i % 7);
    std::printf("%s %a\n", name, total);
}

static void algorithms(Row &out, Row &other, Matrix &rows, int n)
{
    std::transform(out.begin(), out.end(), other.begin(), [n](double v) { return v * n; }); // lifted
    for (size_t i = 0; i < rows.size(); i++) { // lifted
        std::iota(rows[i].begin(), rows[i].end(), i + 0.5);
        out[i] = std::accumulate(rows[i].begin(), rows[i].end(), 0) - *std::min_element(other.begin(), other.end());
        out[i] += std::inner_product(rows[i].begin(), rows[i].end(), other.begin() + i, 0.0);
    }
    show("sums", out);
    for (int step = 0; step < 3; step++) { // lifted
        std::fill_n(other.begin(), 2, step);
        for (int i = 2; i < n; i++) other[i] = out[i - 1] + out[i];
        out = other;
    }
    for (int i = 0; i < 4; i++) { // lifted
        std::vector<int> work(n, 2.5);
        work[i] = 7;
        for (int each : work) out[i] += each;
    }
    for (int i = 0; i < 2; i++) std::copy(out.begin(), out.end() - 1, out.begin() + 1);
    Row longer(n + 3, 1);
    for (int i = 0; i < 2; i++) other = longer, other[i] = 4;
    show("copies", out), show("grown", other);
}

static void changing_arguments(Row &out)
{
    int table[12] = {3, 5, 1, 2, 2, 1, 7, 8, 9, 1, 2, 3}, *p = table, grid[3][3] = {{1, 2, 0}, {2, 0, 1}, {0, 1, 2}};
    for (int i = 0; i < 1; i++) std::memset(table, 0, table[0] * sizeof(int));
    for (int i = 0; i < 1; i++) std::memset(table + table[3] + 1, 0, 3 * sizeof(int));
    for (int i = 0; i < 2; i++) std::memcpy(p += 2, grid[i], 2 * sizeof(int));
    for (int i = 0, k = 0; i < 5; i++)
        for (int each : grid[k]) k = each, out[i] += k;
    for (int i = 0; i < 12; i++) out[i] += table[i];
    show("arguments", out);
}

static long moved_on(int *&p, int *to) { int *before = p; p = to; int *after = p; return after - before; }
extern "C" void copy(int *, int *, int *), move(int *);

static void namesakes(Row &out)
{
    int numbers[6] = {1, 2, 3, 4, 5, 6}, other[6] = {}, *slots[2] = {numbers, numbers};
    for (int i = 0; i < 2; i++) out[i] += moved_on(slots[i], numbers + 3);
    for (int i = 0; i < 2; i++) { copy(numbers, numbers + 2, other); move(other + i); }
    std::printf("%d %d %g\n", other[0], other[1], out[1]);
}
// What another file might define.
void own_copy(int *a, int *b, int *c) __asm__("copy"), own_move(int *a) __asm__("move");
void own_copy(int *a, int *b, int *c) { *c += *a + *b; }
void own_move(int *a) { *a += 7; }

static double halved(double x) { return x / 2; }
template <class F> static void over(int n, int m, F f) { for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) f(i, j); }
static double applied(double (*f)(double), int n) { double s = 0; for (int k = 0; k < n; k++) s += (*f)(k); return s; }
static auto scaling(double by) { return [by](double x) { return by * x; }; }

static void lambdas(Row &out, int n)
{
    over(n / 2, 2, [&](int i, int j) { out[2 * i + j] += i - j; }); // lifted
    for (int i = 0; i < n; i++) { // lifted
        auto shifted = [=](auto x) { return x + i; };
        out[i] += shifted(1) * shifted(0.5) + applied(halved, i);
    }
    double level = 1;
    for (int i = 0; i < n; i++) {
        auto stale = [=] { return level; };
        level += 1;
        out[i] += stale();
    }
    for (int i = 0; i < n; i++) {
        auto counting = [=]() mutable { return level += 1; };
        out[i] += counting();
        out[i] += level;
    }
    for (int i = 0; i < n; i++) { auto f = scaling(i); out[i] += f(2); }
    auto current = [&] { return level; };
    auto later = [=, &out] { for (int i = 0; i < n; i++) out[i] += current() - level; };
    auto earlier = [=] { return level; };
    level = 100;
    later();
    for (int i = 0; i < n; i++) out[i] += earlier();
    show("lambdas", out);
}

struct Point { double x; int k; };
static std::pair<double, int> parted(double v) { return {v - (int)v, (int)v}; }
static const int STEPS[3][2] = {{-1, 0}, {1}, {0, 2}};
static constexpr std::array<float, 3> WEIGHTS{0.1f, 2, -0.0f};

static void ranges(Row &out, Matrix &rows, int n)
{
    std::vector<Point> points(n, {1.5, 2});
    auto &[first_x, first_k] = points[0];
    for (auto &[x, k] : points) k += first_k, x += first_x; // lifted
    for (int i = 0; i < n; i++) { // lifted
        auto [x, k] = points[i];
        auto [fraction, whole] = parted(x * 0.3);
        k = 0;
        if (double r = fraction * 2; r > 1) out[i] = r + whole + points[i].k;
    }
    for (double &v : std::span(out).subspan(1, 3)) v += 1;
    std::span<double> all(out);
    for (double &v : all) v = std::rint(v * 0.5) + std::lround(v * 0.25) + std::signbit(-v); // lifted
    for (int i = 1; i < n - 2; i++) { // lifted
        using Real = double;
        static const Real near[] = {1, 0.5};
        for (int d = 0; d < 3; d++) out[i] += WEIGHTS[d] * out[i + STEPS[d][0] + STEPS[d][1]] + near[i % 2];
        for (int d : {-1, 1}) out[i] -= out[i + d];
    }
    const int *kept[3];
    for (int d = 0; d < 3; d++) kept[d] = &STEPS[d][1];
    out[0] += kept[2] == &STEPS[2][1];
    for (Row &row : rows) for (double &v : row) v *= 2; // lifted
    show("ranges", out), show("first row", rows[0]), show("last row", rows.back());
}

struct Force { double x, y; Force &operator+=(Force o) { x += o.x, y += o.y; return *this; } };

static void guarded_sums(Row &out, int n)
{
    Force total{};
    int taken = 0;
    for (int i = 0; i < n; i++) { // lifted
        { if (i % 3 == 0) continue; total.x += 1; }
        total.y += 1;
    }
    for (int i = 0; i < n; i++) // lifted
        if (out[i] > 3) total += {1 / out[i], std::sqrt(out[i])};
    for (int i = 0; i < n; i++) // lifted
        if (out[i] > 3) total.x += std::sqrt(std::abs(out[taken++]));
    for (int i = 0; i < n; i++) { // lifted
        Force own{};
        for (const double &other : out) if (&other != &out[i]) own += {1 / other, i / other};
        total.y += own.x - own.y;
    }
    std::printf("%a %a %d\n", total.x, total.y, taken);
}

static void flat_copies(int n, int m, int spare)
{
    Row u((n + 2) * m * 3 + spare, 1), v(u.size(), 2);
    for (int t = 0; t < 3; t++) { // lifted
        for (int i = 1; i <= n; i++) for (int j = 0; j < m; j++) v[i * m + j] = u[(i - 1) * m + j] + u[(i + 1) * m + j] + j;
        u = v;
    }
    for (int t = 0; t < 3; t++) { // lifted
        for (int k = 0; k < 3 * (n + 2) * m; k++) u[k] += v[k] + k;
        for (int p = 1; p < 3; p++) for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)
            v[(p * (n + 2) + i) * m + j] = u[((p - 1) * (n + 2) + i + 1) * m + j];
    }
    show("flat", u), show("by rows", v);
}

static void boundary_rows(int n)
{
    std::vector<std::vector<Force>> u(n, std::vector<Force>(n, {1, 2})), v = u;
    for (int t = 0; t < 3; t++) { // lifted
        for (int j = 0; j < n; j++) u[0][j].x = t + j, u[n - 1][j] = u[n - 2][j];
        for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) v[i][j] = {u[i - 1][j].x + u[0][j].y, u[i + 1][j].y + i};
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) u[i][j].x += v[i][j].y, u[i][j].y = v[i][j].x + u[1][j].x;
    }
    std::printf("%g %g %g\n", u[0][3].y, u[2][1].y, u[n - 1][n - 1].x);
}

// These ranges run on from one row or member into the next.
static void past_the_row()
{
    constexpr int n = 40;
    static double a[n][n], b[n][n];
    static struct { double u[n], v[n]; } pairs[n];
    for (int t = 1; t < 4; t++) {
        std::fill(&b[0][0], &b[0][0] + n * n, t);
        for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i][j] += a[i - 1][j] + a[i + 1][j] + j;
        std::memcpy(a[1], b[1], 2 * n * sizeof(double));
    }
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) pairs[i].v[j] = a[i][j];
        std::memset(pairs[i].u, 0, sizeof pairs[i]);
        for (int j = 0; j < n; j++) b[i][j] += 2 * pairs[i].v[j];
    }
    for (int i = 0; i < n - 1; i++) { // lifted
        double *all = &a[0][0];
        for (int j = 0; j < n; j++) b[i][j] += a[i][j];
        for (int j = 0; j < n; j++) all[(i + 1) * n + j] = b[i][j] / 2;
    }
    for (int i = 0; i < n - 1; i++) {
        for (int j = 0; j < n; j++) b[i][j] += a[i][j];
        std::transform(a[i], a[i] + 2 * n, a[i], [](double x) { return x / 2; });
    }
    show("past the row", {&b[0][0], n * n});
}

int main(int count, char **)
{
    for (volatile int is_ragged = 0; is_ragged < 2; is_ragged = is_ragged + 1) {
        const int n = 20 + count;
        Row out(n, 1.25), other(n);
        Matrix rows(6, Row(9));
        rows[5].resize(9 + 3 * is_ragged);
        algorithms(out, other, rows, n), changing_arguments(out), lambdas(out, n), ranges(out, rows, n);
        past_the_row();
        namesakes(out), boundary_rows(n), guarded_sums(out, n), flat_copies(n, 5, is_ragged), flat_copies(-1 - is_ragged, is_ragged, 4);
    }
}
