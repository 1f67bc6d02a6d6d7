// What the routines of classes.py work on. Loops with volatile counters stay with the system's compiler.
#pragma GCC optimize("O0") // That compiler's work is not what is tested, and would take most of the time.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

constexpr int SIDE = 24;
static const int STEPS[3] = {-1, 1, 0};
static int order[SIDE], flat[SIDE * SIDE], stride = SIDE;
using Complex = std::complex<double>;

static int small(long v) { return v & 63; }
static int half(int v) { return v / 2; }
template <class P, class Q> static long mix(P p, const Q &q) { long both = small(p); both += small(q); return both; }
template <class T> static std::pair<T, T> sorted(T p, T q) { return p < q ? std::pair<T, T>(p, q) : std::pair<T, T>{q, p}; }
template <class F> static long twice(F f, int v) { return f(v) + f(v + 1); }
template <class F> static void each(int n, const F &f) { for (int k = 0; k < n; k++) f(k); }
static int chosen(int k, int v) { switch (k % 3) { case 0: return v; case 1: v += 2; } return v + 1; }
static int horner(int v) { static const int c[] = {1, 0, 3}; int s = 0; for (int each : c) s = s * v + each; return s; }

template <class T> static std::array<T, 3> turned(std::array<T, 3> v)
{
    std::array<T, 3> w;
    w.fill(1);
    for (size_t k = 0; k < v.size(); k++) w[(k + 1) % 3] += v[k];
    return w;
}
template <class T> static int folded(const std::array<T, 3> &v, int k) { return std::accumulate(v.begin(), v.end(), v[k] * 2); }

template <class T> struct Vec {
    T p, q;
    Vec(T first, T second = 1) : p(first), q(second) {}
    Vec &operator+=(const Vec &o) { p = small(p + o.p), q = small(q + o.q); return *this; }
    Vec operator+(const Vec &o) const { return Vec(*this) += o; }
    long dot(Vec o) const { return p * o.p + q * o.q; }
    void turn() { std::swap(p, q); }
};
template <class T> struct Cell { char tag; T value; };
template <class T> using Arrays = std::array<std::array<T, SIDE>, SIDE>;
template <class T> struct View {
    T *start;
    int stride;
    T &operator()(int i, int j) const { return start[i * stride + j]; }
    T *operator[](size_t i) const { return start + i * stride; }
};
template <class T> class Span {
    T *start;
    size_t length;
public:
    Span(T *p, size_t n) : start(p), length(n) {}
    T &operator[](size_t i) const { return start[i]; }
    T *begin() const { return start; }
    T *end() const { return start + length; }
    size_t size() const { return length; }
};

// Owners. Each has `count` numbers, and `given` is an argument; the second of a pair may be shifted.
template <class T> class Grid {
protected:
    size_t side = SIDE;
    std::vector<T> numbers = std::vector<T>(SIDE * SIDE);
public:
    static const int count = SIDE * SIDE;
    T &operator()(size_t i, size_t j) { return numbers[i * side + j]; }
    T &number(int k) { return numbers[k]; }
    Grid &given(int) { return *this; }
};
template <class T> struct Columns : Grid<T> {
    T &operator()(int i, int j) { return Grid<T>::operator()(j, i); }
    Columns &given(int) { return *this; }
};
template <class T> struct Rows {
    static const int count = SIDE * SIDE;
    std::vector<std::vector<T>> rows{SIDE, std::vector<T>(SIDE)};
    T &number(int k) { return rows[k / SIDE][k % SIDE]; }
    auto &given(int shift) { if (shift == 2) rows[2].resize(SIDE + 3, 1), rows[0].swap(rows[5]); return rows; }
};
template <class T> struct Square {
    static const int count = SIDE * SIDE;
    Arrays<T> rows;
    T &number(int k) { return rows[k / SIDE][k % SIDE]; }
    auto &given(int) { return rows; }
};
template <class T> struct Cells {
    static const int count = SIDE * SIDE;
    std::vector<Cell<T>> cells{count};
    T &number(int k) { return cells[k].value; }
    auto &given(int) { return cells; }
};
template <class T, class Numbers> struct Row {
    static const int count = SIDE;
    Numbers numbers;
    T &number(int k) { return numbers[k]; }
    auto &given(int) { return numbers; }
};
template <class T> struct Line : Row<T, std::vector<T>> { Line() { this->numbers.resize(SIDE); } };
template <class T> using Fixed = Row<T, std::array<T, SIDE>>;
template <class T> struct Pool {
    static const int count = SIDE * SIDE + 4;
    T numbers[count];
    T &number(int k) { return numbers[k]; }
    struct Part {
        T *start;
        int stride;
        operator View<T>() const { return {start, stride}; }
        operator Span<T>() const { return {start, SIDE}; }
    };
    Part given(int shift) { return {numbers + shift, shift == 2 ? 5 : SIDE}; }
};

template <class Owner> [[gnu::noinline]] static void scramble(Owner &owner, unsigned &seed)
{
    for (volatile int k = 0; k < Owner::count; k = k + 1) owner.number(k) = (seed = seed * 1664525u + 1013904223u) >> 26;
}
template <class Owner> [[gnu::noinline]] static void summarise(Owner &owner, unsigned long &digest)
{
    for (volatile int k = 0; k < Owner::count; k = k + 1) digest = digest * 31 + (long)owner.number(k);
}
template <class Matrix, class Vector, class Routine> [[gnu::noinline, gnu::cold]] static void try_out(const char *name, Routine *routine)
{
    static const int sizes[] = {0, 1, 2, 5, 8, 17, 21};
    unsigned long digest = 0;
    unsigned seed = 1;
    for (volatile int k = 0; k < SIDE; k = k + 1) order[k] = k * k % SIDE;
    for (volatile int round = 0; round < 98; round = round + 1) {
        Matrix a, b;
        Vector x, y;
        scramble(a, seed), scramble(b, seed), scramble(x, seed), scramble(y, seed);
        const int shared = round < 49 ? 0 : 1 + seed / 256 % 3, shift = seed / 4096 % 4;
        digest += routine(a.given(shift / 2 * 2 * (round % 2)), (shared & 1 ? a : b).given(shift), x.given(0),
                          (shared & 2 ? x : y).given(shift), sizes[round % 7], sizes[round / 7 % 7], shared);
        summarise(a, digest), summarise(b, digest), summarise(x, digest), summarise(y, digest);
    }
    std::printf("%s x%lx\n", name, digest);
}
