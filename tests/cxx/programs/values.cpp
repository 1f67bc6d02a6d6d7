// Small classes, complex numbers, checks, iterators and switches. Each nest marked `lifted` must be.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdio>
#include <stdexcept>
#include <vector>
using std::vector;
using Complex = std::complex<double>;

struct Vec {
    double x, y, z;
    Vec() : x(), y(0), z{0} {}
    Vec(double a, double b, double c = 7) : z(c), y(x + b), x(a) {}
    explicit Vec(double all) : Vec(all, 0, all) { z += 1; }
    Vec operator-(const Vec &o) const { return Vec(x - o.x, y - o.y, z - o.z); }
    Vec operator*(double s) const { return {x * s, y * s, z * s}; }
    Vec &operator+=(const Vec &o) { x += o.x, y += o.y, z += o.z; return *this; }
    double dot(const Vec &o) const { return x * o.x + y * o.y + z * o.z; }
    double operator[](int k) const { return (&x)[k]; }
    void limit() { if (x > 3) { x = 3; y = -y; } }
};
static Vec operator+(Vec a, const Vec &b) { return a += b; }
struct Body { Vec at, speed{2.0}; float mass = 1.5f; int tags[2] = {4, 5}; bool is_fixed = false; };
struct Plain { int a; double b[2]; };
static Plain flipped(Plain p) { p.a = -p.a; return {p.a, {p.b[1], p.b[0]}}; }
struct Counted { double v; Counted(double x) : v(x) {} Counted(const Counted &o) : v(o.v + 1) {} };
struct Odd { double v; Odd &operator=(const Odd &o) { v = 2 * o.v; return *this; } };
struct HasOdd { Odd odd; };
using Triple = std::array<double, 3>;
static Triple cross(const Triple &a, Triple b) { return {a[1] * b[2], a[2] * b[0], a[0] * b[1] + b.size()}; }

static void show(const char *name, const vector<double> &v)
{
    double total = 0;
    for (volatile size_t i = 0; i < v.size(); i = i + 1) total += v[i] * (1 + i % 7);
    std::printf("%s %.9e\n", name, total);
}

static void classes(vector<double> &out, int n)
{
    vector<Body> bodies(n);
    vector<HasOdd> odd(n, HasOdd{{3}});
    for (int i = 0; i < n; i++) { // lifted
        Body fresh;
        fresh.at = Vec(i, 0.5 * i) + Vec(1.0);
        fresh.at.limit();
        fresh.is_fixed = i % 3;
        bodies[i] = fresh;
    }
    for (int i = 0; i < n; i++) { // lifted
        Vec sum;
        for (const Body &other : bodies) {
            const Vec &d = other.at - bodies[i].at;
            sum += d * (other.mass / (1 + d.dot(d))) + other.speed;
        }
        Body copy = bodies[i];
        out[i] = sum[i % 3] + copy.tags[i % 2] + copy.is_fixed;
    }
    show("bodies", out);
    for (int i = 0; i < n; i++) { // lifted
        Plain p = {i, {1.5}}, q = flipped(p);
        Triple t{1, out[i], 3}, u = cross(t, {2, 3, 4});
        std::swap(p, q);
        out[i] = p.a + p.b[1] - q.a + u[0] + u[i % 3] + t.back();
    }
    show("plain", out);
    for (int i = 0; i < n; i++) {
        Counted one(i), other = one;
        out[i] = other.v;
    }
    for (int i = 1; i < n; i++) odd[i] = odd[i - 1], out[i] += odd[i].odd.v;
    show("own copies", out);
}

template <class T, int N> struct Small {
    T e[N];
    Small operator+(const Small &o) const { Small r; for (int k = 0; k < N; k++) r.e[k] = e[k] + o.e[k]; return r; }
    void halve() { for (int k = 0; k < N; k++) e[k] /= 2; }
};
struct View {
    double *p;
    int stride;
    double &operator[](int i) const { return p[i * stride]; }
    View from(int i) const { return {p + i, stride}; }
    void skip() { p++; }
};
struct Itself { Itself *p; int v; Itself(int x) : p(this), v(x) {} };
static int through(int x) { Itself s(x); s.v++; return s.p->v; }
static Vec longer(Vec a, const Vec &b) { if (a.x < 0) return Vec(); return a.dot(a) > b.dot(b) ? a : b; }
static Vec upwind(const Vec &s) { Vec f = s; if (s.x > 9) f.y = 1; else f.z += 2; return f; }

static void methods(vector<double> &out, int n)
{
    vector<Small<double, 3>> small(n, {{1, 2, 3}});
    for (int i = 1; i < n; i++) { // lifted
        small[i] = small[i] + small[i - 1];
        small[i].halve();
        out[i] = small[i].e[i % 3] + upwind(longer(Vec(i - 5, 1), Vec(3.0))).dot(upwind(Vec(i, 2)));
    }
    const View all{out.data(), 2};
    for (int i = 0; i < 2 && n > 9; i++) { // lifted
        View some = all.from(i);
        for (int j = 0; j < 4; j++) some[j] += j;
    }
    for (int i = 0; i < n - 9; i++) {
        View moving = all.from(i);
        moving[1] += 1;
        moving.skip();
        moving[1] *= 2;
    }
    for (int i = 0; i < n; i++) {
        Vec one, other;
        (i % 2 ? one : other).x = i;
        out[i] += one.x;
    }
    for (int i = 0; i < n; i++) out[i] += through(i) + Itself(i).v;
    int k = 0;
    for (int i = 0; i < n / 2; i++) small[k++].halve(), out[i] += small[i].e[0];
    show("methods", out);
}

static void complex_numbers(vector<double> &out, int n)
{
    const double odd[] = {0, -0.0, 2, -3, INFINITY, -INFINITY, NAN, 1e200};
    vector<Complex> a(4096), b(4096), c(4096);
    for (int i = 0; i < 4096; i++) a[i] = {odd[i % 8], odd[i / 8 % 8]}, b[i] = Complex(odd[i / 64 % 8], odd[i / 512]);
    for (int i = 0; i < 4096; i++) c[i] = a[i] * b[i]; // lifted
    unsigned digest = 0;
    for (volatile int i = 0; i < 4096; i = i + 1)
        for (double part : {c[i].real(), c[i].imag()})
            digest = 31 * digest + (std::isnan(part) ? 5 : 2 * std::isinf(part) + std::signbit(part));
    std::printf("products x%x\n", digest);
    const Complex turn = std::polar(1.0, 0.3);
    for (int i = 0; i < n; i++) { // lifted
        Complex z = 0, start(-1.2 + 0.05 * i, 0.3);
        int steps = 0;
        while (std::norm(z) < 4 && steps < 12) z = z * z + start, steps++;
        z *= turn;
        z = (2.0 - std::conj(z)) / 4.0 - start * 3.0 + std::polar(2.0, 0.1 * i);
        z.imag(z.imag() + 1);
        const std::complex<float> narrow(-z);
        out[i] = steps + std::abs(z) + std::arg(z) + narrow.real();
    }
    show("complex", out);
}

struct Grid {
    vector<double> &cells;
    int n;
    double &operator()(int i, int j) { assert(i >= 0 && i < n && "row"); return cells[2 * i + j]; }
    double checked(int i) const { if (i < 0 || i >= n) throw std::range_error("row"); return cells[i]; }
};

static void checks(vector<double> &out, int n, int past)
{
    vector<double> cells(2 * n, 1.5);
    Grid grid{cells, n};
    for (int i = 0; i < n; i++) // lifted
        for (int j = 0; j < 2; j++) grid(i, j) += i * j;
    try {
        for (int i = 0; i < n + past; i++) out.at(i) = cells.at(2 * i + 1) + cells.front(); // lifted
    } catch (const std::out_of_range &) { std::puts("out of range"); }
    try {
        for (int i = -past; i < n; i++) out[i + past] += grid.checked(i); // lifted
    } catch (const std::range_error &) { std::puts("no such row"); }
    show("checks", out);
}

static void steps(double *to, const double *from, vector<double> &out, int n)
{
    const double *other;
    for (int i = 0; i < n / 3; i++) { // lifted
        const double *p = from + i;
        other = from + 2 * i;
        for (int j = 0; j < 3; j++, p += 2) *to++ = *p + p[1] * *other++;
    }
    show("pointers", out);
    for (auto it = out.begin(), end = out.end(); it != end; ++it) *it = std::min({*it, 9.0, 0.5 * *it}); // lifted
    for (double *p = out.data() + 1; p < out.data() + n; p++) *p += p[-1] / 2; // lifted
    for (int i = 0; i < n; i++) {
        const double *p = from;
        if (i % 2) p = out.data();
        out[i] += *p++;
    }
    show("iterators", out);
}

static void waves(vector<double> &old, vector<double> &now, vector<double> &next, const vector<double> &speed, int steps)
{
    for (int t = 0; t < steps; t++) { // lifted
        for (size_t i = 1; i + 1 < now.size(); i++) next[i] = (now[i - 1] + now[i + 1]) / 4 - old[i] * speed[i] / 8;
        std::swap(old, now);
        now.swap(next);
    }
}

static void swaps(int n)
{
    for (int steps = 0; steps < 8; steps++) {
        vector<double> a(n, 1), b(n, 2), c(n + steps / 7, 3), speed(n + 1, 0.5);
        a.reserve(3 * n);
        waves(a, b, steps == 5 ? a : c, steps == 4 ? b : speed, steps);
        std::printf("%zu %zu %zu %zu\n", a.capacity(), b.capacity(), c.capacity(), b.size());
        show("old", a), show("now", b), show("next", c);
    }
}

static int weight(int k) { switch (k) { case 1: return 4; case 2: k += 5; [[fallthrough]]; default: return k; } }

static void switches(vector<double> &out, int n)
{
    for (int i = 0; i < n; i++) { // lifted
        switch (i % 7) {
        case 0: out[i] = 1;
        case 1: case 5: out[i] += 2; break;
        default: out[i] = weight(i % 4);
        case 3: { int k = std::max({i, 9, 2 * i - 9}); if (k > 12) break; out[i] -= k; break; }
        case 4: if (i > 10) continue;
            for (int j = 0; j < 9; j++) { if (j > i) break; out[i] += j; }
        }
        out[i] *= 2;
    }
    show("switches", out);
}

int main()
{
    for (int n : {37, 2, 0}) {
        vector<double> out(n), from(3 * n + 9, 2.5);
        for (int i = 0; i < 3 * n; i++) from[i] = i % 5;
        classes(out, n);
        methods(out, n);
        complex_numbers(out, n);
        checks(out, n, 0);
        checks(out, n, 1);
        steps(out.data(), from.data(), out, n);
        switches(out, n);
        swaps(n);
    }
}
